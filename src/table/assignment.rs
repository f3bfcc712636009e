//! Tables of who serves whom.

use super::rows::{Rows, quoted};
use super::{Error, Names, Table};

impl Table {
    /// Reads `node` and `super_peer`, as `assign` writes them, and gives the super-peer of each of
    /// `nodes` by its place among them. It is `None` if either of the two is missing.
    pub fn assignment(&self, nodes: &[String]) -> Result<Vec<Option<usize>>, Error> {
        let is_known = |name: &str| name == "node" || name == "super_peer";
        let mut rows = Rows::with_columns(self, "the columns node and super_peer", is_known)?;
        let (node_column, head_column) = (rows.required("node")?, rows.required("super_peer")?);
        let (present, mut listed) = (Names::of(nodes), Names::default());
        rows = rows.keyed_by(node_column);
        let mut heads = vec![None; nodes.len()];
        while rows.advance()? {
            let (name, head) = (rows.name(node_column)?, rows.name(head_column)?);
            if !listed.insert(name) {
                return Err(rows.error(node_column, format!("{} is listed twice", quoted(name))));
            }
            if let Some(node) = present.find(name) {
                heads[node] = present.find(head);
            }
        }
        match heads.iter().flatten().find(|&&head| heads[head] != Some(head)) {
            Some(&head) => {
                let name = quoted(&nodes[head]);
                Err(self.error(format!("{name} serves other nodes, so it must name itself")))
            }
            None => Ok(heads),
        }
    }
}
