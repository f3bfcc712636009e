//! Tables of what nodes measured to anchors.

use super::axes::{AxisColumns, is_axis};
use super::positions::Extra;
use super::rows::{Rows, quoted};
use super::{Axes, Error, Names, Positions, Table};
use std::ops::Range;

/// What a table of measurements holds.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Quantity {
    /// Distances.
    Range,
    /// Distances plus an offset that is unknown, and the same for all of a node's rows.
    Pseudorange,
    /// Signal strengths in dBm.
    Rssi,
}

const QUANTITIES: [(&str, Quantity); 3] =
    [("range", Quantity::Range), ("pseudorange", Quantity::Pseudorange), ("rssi", Quantity::Rssi)];

/// Measurements, with each node's rows brought together. There is at least one.
#[derive(Clone, Debug)]
pub struct Measurements {
    /// The nodes, in order of first appearance.
    pub nodes: Names,
    /// The anchors, in the order of their own table if they have one.
    pub anchors: Names,
    /// What the anchors' coordinates mean.
    pub axes: Axes,
    /// What was measured.
    pub quantity: Quantity,
    /// The number of each row's anchor.
    pub anchor_of_row: Vec<u32>,
    /// Each row's measurement.
    pub values: Vec<f64>,
    /// Each row's standard deviation, if the table has a `sigma` column.
    pub sigmas: Option<Vec<f64>>,
    /// The anchors' coordinates, point after point. See [`Measurements::point_of_row`].
    pub coordinates: Vec<f64>,
    /// Whether each row has its own point, as it must for anchors that move.
    has_point_per_row: bool,
    /// Where each node's rows start, and where the last one's end.
    starts: Vec<u32>,
}

impl Measurements {
    /// The rows of one node.
    #[inline]
    pub fn rows_of(&self, node: usize) -> Range<usize> {
        self.starts[node] as usize..self.starts[node + 1] as usize
    }

    /// Which point of `coordinates` is the anchor of a row.
    #[inline]
    pub fn point_of_row(&self, row: usize) -> usize {
        if self.has_point_per_row { row } else { self.anchor_of_row[row] as usize }
    }

    /// Sorts the rows by node, keeping each node's in order.
    fn group(&mut self, node_of_row: &[u32]) {
        self.starts = vec![0; self.nodes.len() + 1];
        for &node in node_of_row {
            self.starts[node as usize + 1] += 1;
        }
        for node in 0..self.nodes.len() {
            self.starts[node + 1] += self.starts[node];
        }
        if node_of_row.is_sorted() {
            return;
        }
        let (mut next, mut order) = (self.starts.clone(), vec![0; node_of_row.len()]);
        for (row, &node) in node_of_row.iter().enumerate() {
            order[next[node as usize] as usize] = row as u32;
            next[node as usize] += 1;
        }
        reorder(&mut self.anchor_of_row, &order);
        reorder(&mut self.values, &order);
        if let Some(sigmas) = &mut self.sigmas {
            reorder(sigmas, &order);
        }
        if self.has_point_per_row {
            reorder(&mut self.coordinates, &order);
        }
    }
}

/// Puts rows, of one or more cells each, in the given order.
fn reorder<T: Copy>(cells: &mut Vec<T>, order: &[u32]) {
    let width = cells.len() / order.len();
    *cells =
        order.iter().flat_map(|&row| &cells[row as usize * width..][..width]).copied().collect();
}

fn quantity_column(rows: &Rows) -> Result<(Quantity, usize), Error> {
    let mut found = None;
    for (name, quantity) in QUANTITIES {
        if let Some(column) = rows.column(&[name])?
            && found.replace((quantity, column)).is_some()
        {
            return Err(rows.error(column, "keep only one of range, pseudorange and rssi"));
        }
    }
    found.ok_or_else(|| rows.missing("a column named range, pseudorange or rssi"))
}

impl Table {
    /// Reads `node,anchor`, one of `range`, `pseudorange` and `rssi`, and perhaps `sigma`.
    /// Without `anchors`, each row also gives the coordinates of its anchor.
    pub fn measurements(&self, anchors: Option<&Positions>) -> Result<Measurements, Error> {
        let expected = "the columns node, anchor and one of range, pseudorange and rssi";
        let mut rows = Rows::with_columns(self, expected, |name| {
            matches!(name, "node" | "anchor" | "sigma")
                || QUANTITIES.iter().any(|quantity| quantity.0 == name)
                || is_axis(name)
        })?;
        let (node_column, anchor_column) = (rows.required("node")?, rows.required("anchor")?);
        let (quantity, value_column) = quantity_column(&rows)?;
        let mut sigmas =
            Extra::new(rows.column(&["sigma"])?, |sigma| sigma >= 1e-30, "sigma must be positive");

        let mut anchor_names = Names::default();
        let (axes, mut coordinates, inline) = if let Some(anchors) = anchors {
            for name in &anchors.names {
                anchor_names.insert(name);
            }
            (anchors.axes.clone(), anchors.coordinates.clone(), None)
        } else {
            let wanted = format!("{}, and no table of anchors is given", AxisColumns::EXPECTED);
            let inline = AxisColumns::find(&rows)?.ok_or_else(|| rows.missing(&wanted))?;
            (inline.axes.clone(), Vec::new(), Some(inline))
        };

        let mut nodes = Names::default();
        let (mut node_of_row, mut anchor_of_row, mut values) = (Vec::new(), Vec::new(), Vec::new());
        while rows.advance()? {
            let name = rows.name(node_column)?;
            let previous =
                node_of_row.last().copied().filter(|&node| &nodes[node as usize] == name);
            node_of_row.push(previous.unwrap_or_else(|| nodes.number(name) as u32));

            let name = rows.name(anchor_column)?;
            let anchor = if let Some(inline) = &inline {
                inline.read(&rows, &mut coordinates)?;
                anchor_names.number(name)
            } else {
                anchor_names.find(name).ok_or_else(|| {
                    rows.error(anchor_column, format!("{} is not among the anchors", quoted(name)))
                })?
            };
            anchor_of_row.push(anchor as u32);
            values.push(rows.number(value_column)?);
            sigmas.read(&rows)?;
        }
        if values.is_empty() {
            return Err(self.error("there are no rows below the header"));
        }

        let mut measurements = Measurements {
            nodes,
            anchors: anchor_names,
            axes,
            quantity,
            anchor_of_row,
            values,
            sigmas: sigmas.finish(),
            coordinates,
            has_point_per_row: inline.is_some(),
            starts: Vec::new(),
        };
        measurements.group(&node_of_row);
        Ok(measurements)
    }
}
