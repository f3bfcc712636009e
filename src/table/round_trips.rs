//! Square matrices of round-trip times.

use super::axes::{AxisColumns, is_axis};
use super::rows::{Rows, quoted};
use super::writer::unguarded;
use super::{Error, Names, Table};
use csv::StringRecord;

/// How spreadsheets, R and numpy write a cell that has no value.
const UNMEASURED: [&str; 6] = ["", "-", "na", "n/a", "#n/a", "nan"];

/// Round-trip times between named nodes. Only measured cells take memory.
#[derive(Clone, Debug, PartialEq)]
pub struct RoundTrips {
    /// The nodes, in the order of the header. There is at least one.
    pub names: Vec<String>,
    /// Each node's measured cells off the diagonal, by ascending column.
    rows: Vec<Vec<(usize, f64)>>,
}

impl RoundTrips {
    /// The cell in row `from` and column `to`, if it was measured. The diagonal is 0.
    pub fn get(&self, from: usize, to: usize) -> Option<f64> {
        let row = &self.rows[from];
        let found = row.binary_search_by_key(&to, |cell| cell.0).ok().map(|at| row[at].1);
        found.or((from == to).then_some(0.0))
    }

    /// The mean of the directions that were measured between two nodes.
    pub fn between(&self, a: usize, b: usize) -> Option<f64> {
        match (self.get(a, b), self.get(b, a)) {
            (Some(there), Some(back)) => Some(there.midpoint(back)),
            (there, back) => there.or(back),
        }
    }

    /// Each pair of nodes that was measured in either direction, once, with the time
    /// [`between`](Self::between) them.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        (self.rows.iter().enumerate())
            .flat_map(|(from, row)| row.iter().map(move |cell| (from, cell.0)))
            .filter(|&(from, to)| from < to || self.get(to, from).is_none())
            .filter_map(|(from, to)| Some((from, to, self.between(from, to)?)))
    }
}

/// The header of a matrix names the row below it. A row of times can do so by chance where nodes
/// are numbered, but then it comes later and is no wider.
fn header_score(row: &StringRecord, next: Option<&StringRecord>) -> usize {
    let Some(name) = next.and_then(|next| next.get(0)).map(str::trim) else { return 0 };
    let names_next =
        !name.is_empty() && row.iter().skip(1).any(|cell| cell.trim().eq_ignore_ascii_case(name));
    if names_next { row.iter().skip(1).filter(|cell| !cell.trim().is_empty()).count() } else { 0 }
}

impl Table {
    /// Whether this is a matrix. Numbered positions can look like one from a later row, and
    /// either kind of table can have a node named `x`.
    pub(super) fn is_matrix(&self) -> bool {
        let has_axes = |rows: &Rows| matches!(AxisColumns::find(rows), Ok(Some(_)));
        let positions = Rows::with_columns(self, "", is_axis).ok().filter(has_axes);
        match (Rows::below(self, header_score), positions) {
            (Some(matrix), Some(positions)) => {
                matrix.header() == positions.header() && self.round_trips().is_ok()
            }
            (matrix, _) => matrix.is_some(),
        }
    }

    /// Reads a square matrix with node names across the top and down the side, in any order.
    /// An empty cell is unmeasured.
    pub fn round_trips(&self) -> Result<RoundTrips, Error> {
        let expected = "a matrix with the same node names across the top and down the side";
        let mut rows =
            Rows::below(self, header_score).ok_or_else(|| Rows::no_header(self, expected))?;
        let header = rows.header();
        let width = header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let mut names = Names::default();
        for (column, name) in header.iter().enumerate().take(width).skip(1) {
            if name.is_empty() {
                return Err(rows.error(column, "the name is empty"));
            } else if !names.insert(unguarded(name)) {
                return Err(rows.error(column, "this node is listed twice"));
            }
        }

        let mut matrix = vec![None; names.len()];
        while rows.advance()? {
            let name = rows.name(0)?;
            let refuse = |problem| rows.error(0, format!("{} {problem}", quoted(name)));
            let from = names.find(name).ok_or_else(|| {
                match names.iter().any(|column| column.eq_ignore_ascii_case(name)) {
                    true => refuse("differs from its column's name in letter case"),
                    false => refuse("has a row but no column"),
                }
            })?;
            if matrix[from].replace(measured_cells(&rows, from, names.len())?).is_some() {
                return Err(refuse("is listed twice"));
            }
        }
        if let Some(node) = matrix.iter().position(Option::is_none) {
            return Err(self.error(format!("{} has a column but no row", quoted(&names[node]))));
        }
        Ok(RoundTrips { names: names.to_vec(), rows: matrix.into_iter().flatten().collect() })
    }
}

fn measured_cells(rows: &Rows, from: usize, nodes: usize) -> Result<Vec<(usize, f64)>, Error> {
    let mut cells = Vec::new();
    for to in 0..nodes {
        let cell = rows.cell(to + 1)?;
        if !UNMEASURED.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
            let rule = "a time cannot be negative (leave an unmeasured cell empty)";
            let time = rows.number_where(to + 1, |time| time >= 0.0, rule)?;
            cells.extend((to != from).then_some((to, time)));
        }
    }
    cells.shrink_to_fit();
    Ok(cells)
}
