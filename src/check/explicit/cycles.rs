//! Fair cycles, from the strongly connected components of the graph.

use super::graph::{Graph, RowId};
use crate::check::findings::Findings;
use crate::check::lasso::close_fair_loop;
use crate::check::limits::{Guard, Stop};
use crate::system::goal::Kind;
use crate::system::row::Row;
use crate::system::rules::Rules;
use petgraph::graph::DiGraph;

impl Graph {
    /// Finds the open liveness goals that a cycle among the expanded rows reaches.
    pub fn find_fair_cycles(
        &self,
        rules: &mut Rules,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        if findings.open(|kind| kind == Kind::Liveness).is_empty() {
            return Ok(());
        }
        for component in self.cyclic_components(guard)? {
            guard.poll()?;
            let is_member = |row: RowId| component.binary_search(&row).is_ok();
            let steps = || {
                component.iter().flat_map(|&row| self.edges(row)).filter(|&(to, _)| is_member(to))
            };

            // A component has a fair cycle exactly if the cycle that takes all its steps is fair.
            let mut neglected = rules.duties(&self.row(component[0]));
            for step in steps().map(|(_, step)| rules.step(step)) {
                neglected.retain(|&duty| step.discharges().all(|it| it != duty));
            }
            let mut rows = component.iter();
            while let Some(&row) = rows.next().filter(|_| !neglected.is_empty()) {
                let enabled = rules.duties(&self.row(row));
                neglected.retain(|duty| enabled.contains(duty));
            }

            for (goal, target) in
                findings.open(|kind| kind == Kind::Liveness && neglected.is_empty())
            {
                let meets = |&row: &RowId| rules.meets(target, self.row(row).locals());
                if steps().any(|(_, step)| target.is_met_by(rules.step(step)))
                    || component.iter().any(meets)
                {
                    findings.reach(goal, None);
                    let is_inside = |row: &Row| self.id(row).is_some_and(is_member);
                    let run = close_fair_loop(
                        rules,
                        guard,
                        self.run_to(component[0]),
                        target,
                        &is_inside,
                    )?;
                    findings.reach(goal, Some(run));
                }
            }
        }
        Ok(())
    }

    /// The components that have a cycle, each in order, and the nearest first.
    fn cyclic_components(&self, guard: &Guard) -> Result<Vec<Vec<RowId>>, Stop> {
        let rows = self.rows_after_cycles(guard)?;
        let index =
            |row| rows.binary_search(&row).expect("what follows such a row is one too") as u32;
        let edges = rows
            .iter()
            .zip(0..)
            .flat_map(|(&row, from)| self.edges(row).map(move |(to, _)| (from, index(to))));
        let graph = DiGraph::<(), ()>::from_edges(edges);
        guard.poll()?;
        let mut components = petgraph::algo::kosaraju_scc(&graph);
        components.retain(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]));
        let as_rows = |mut nodes: Vec<petgraph::graph::NodeIndex>| {
            nodes.sort_unstable();
            nodes.into_iter().map(|node| rows[node.index()]).collect()
        };
        let mut components: Vec<_> = components.into_iter().map(as_rows).collect();
        components.sort_unstable();
        Ok(components)
    }

    /// Peels off rows with no predecessor until none is left. In most models that is every row.
    fn rows_after_cycles(&self, guard: &Guard) -> Result<Vec<RowId>, Stop> {
        let rows = 0..self.expanded();
        let mut predecessors = vec![0_u32; rows.len()];
        rows.clone()
            .flat_map(|row| self.edges(row))
            .for_each(|(to, _)| predecessors[to as usize] += 1);
        let mut free: Vec<_> =
            rows.clone().filter(|&row| predecessors[row as usize] == 0).collect();
        while let Some(row) = free.pop() {
            if row.is_multiple_of(1 << 12) {
                guard.poll()?;
            }
            for (to, _) in self.edges(row) {
                predecessors[to as usize] -= 1;
                free.extend((predecessors[to as usize] == 0).then_some(to));
            }
        }
        Ok(rows.filter(|&row| predecessors[row as usize] > 0).collect())
    }
}
