//! Which nodes of a network may be super-peers, and how many others each can serve.

use super::log_columns::NODE;
use super::positions::Points;
use super::rows::{Rows, quoted};
use super::{Error, Names, Table};

pub(super) const COLUMNS: [&str; 2] = ["capacity", "eligible"];

impl Table {
    /// Reads the columns `capacity` and `eligible` of positions or of a matrix, if there are any.
    /// Each of `nodes` gets `None` if it is not eligible, and `usize::MAX` if it states no capacity.
    pub fn capacities(&self, nodes: &[String]) -> Result<Option<Vec<Option<usize>>>, Error> {
        let (mut rows, name) = if self.is_list_of_pairs() {
            return Ok(None);
        } else if self.is_matrix() {
            (self.matrix_rows()?, 0)
        } else {
            Points::open(self, NODE).map(|points| (points.rows, points.name))?
        };
        let (capacity, eligible) = (rows.column(&COLUMNS[..1])?, rows.column(&COLUMNS[1..])?);
        if capacity.or(eligible).is_none() {
            return Ok(None);
        }
        let (names, mut capacities) = (Names::of(nodes), vec![Some(usize::MAX); nodes.len()]);
        while rows.advance()? {
            let is_eligible = eligible.map_or(Ok(true), |column| yes_or_no(&rows, column))?;
            let own = capacity.map_or(Ok(usize::MAX), |column| count(&rows, column))?;
            if let Some(node) = names.find(rows.name(name)?) {
                capacities[node] = is_eligible.then_some(own);
            }
        }
        Ok(Some(capacities))
    }
}

fn count(rows: &Rows, column: usize) -> Result<usize, Error> {
    if rows.is_missing(column)? {
        return Ok(usize::MAX);
    }
    let is_count = |number: f64| number >= 0.0 && number.fract() == 0.0;
    Ok(rows.number_where(column, is_count, "a capacity is a whole number of nodes")? as usize)
}

fn yes_or_no(rows: &Rows, column: usize) -> Result<bool, Error> {
    let cell = rows.cell(column)?;
    match cell.to_lowercase().as_str() {
        "yes" | "y" | "true" | "t" | "1" | "1.0" => Ok(true),
        "no" | "n" | "false" | "f" | "0" | "0.0" => Ok(false),
        _ => Err(rows.error(column, format!("{} is neither yes nor no", quoted(cell)))),
    }
}
