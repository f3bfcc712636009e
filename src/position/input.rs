//! Named points, and what nodes measured to them.

use super::Names;
use std::ops::Range;

/// What the coordinates in a table mean.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Axes {
    /// Lengths along axes with these names: `x`, `y`, `z`, `w`, `v`, `u`, then numbered ones
    /// such as `x4`.
    Cartesian(Vec<String>),
    /// Latitude and longitude in degrees on WGS 84.
    Geographic {
        /// Whether a third coordinate gives metres above the ellipsoid.
        altitude: bool,
    },
}

impl Axes {
    /// The axes `x`, `y`, `z`, `x4`, `x5` and so on.
    pub fn cartesian(dimension: usize) -> Self {
        let names = ["x", "y", "z"].map(String::from).into_iter();
        Self::Cartesian(names.chain((4..).map(|axis| format!("x{axis}"))).take(dimension).collect())
    }

    /// The number of coordinates of a point.
    pub fn dimension(&self) -> usize {
        match self {
            Self::Cartesian(names) => names.len(),
            Self::Geographic { altitude } => 2 + usize::from(*altitude),
        }
    }

    /// The column name of each coordinate.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Cartesian(names) => names.iter().map(String::as_str).collect(),
            Self::Geographic { .. } => ["lat", "lon", "alt"][..self.dimension()].to_vec(),
        }
    }
}

/// Points with distinct names, in the order of the table. There is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Positions {
    /// The name of each point.
    pub names: Vec<String>,
    /// What the coordinates mean.
    pub axes: Axes,
    /// The coordinates, point after point.
    pub coordinates: Vec<f64>,
    /// The `height` column of network coordinates. The latency between two nodes is their
    /// distance plus both heights.
    pub heights: Option<Vec<f64>>,
}

impl Positions {
    /// The coordinates of one point.
    pub fn point(&self, index: usize) -> &[f64] {
        let dimension = self.axes.dimension();
        &self.coordinates[index * dimension..][..dimension]
    }
}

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
    /// The anchors' coordinates, point after point. See [`Measurements::anchor_point`].
    pub coordinates: Vec<f64>,
    /// Whether each row has its own point, as it must for anchors that move.
    pub(crate) has_point_per_row: bool,
    /// Where each node's rows start, and where the last one's end.
    pub(crate) starts: Vec<u32>,
}

impl Measurements {
    /// The rows of one node.
    #[inline]
    pub fn rows_of(&self, node: usize) -> Range<usize> {
        self.starts[node] as usize..self.starts[node + 1] as usize
    }

    /// Where the anchor of a row is.
    #[inline]
    pub fn anchor_point(&self, row: usize) -> &[f64] {
        let point = if self.has_point_per_row { row } else { self.anchor_of_row[row] as usize };
        let dimension = self.axes.dimension();
        &self.coordinates[point * dimension..][..dimension]
    }

    /// Sorts the rows by node, keeping each node's in order.
    pub(crate) fn group(&mut self, node_of_row: &[u32]) {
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
