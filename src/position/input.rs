//! Named points, and what nodes measured to them.

use super::Names;
use serde::{Deserialize, Serialize};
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
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Quantity {
    /// Distances.
    Range,
    /// Distances plus an offset that is unknown, and the same for all rows of a fix.
    Pseudorange,
    /// Signal strengths in dBm.
    Rssi,
}

impl Quantity {
    /// Every quantity.
    pub const ALL: [Self; 3] = [Self::Range, Self::Pseudorange, Self::Rssi];

    /// The name of its column.
    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::Pseudorange => "pseudorange",
            Self::Rssi => "rssi",
        }
    }
}

/// Measurements, with the rows of each fix brought together. There is at least one row.
///
/// Without times there is a fix for each node, with the node's number. With times there is one for
/// each node and epoch, by node and then time.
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
    /// Where each fix's rows start, and where the last one's end.
    pub(crate) starts: Vec<u32>,
    pub(crate) epochs: Option<Epochs>,
}

/// The node and the time of each fix.
#[derive(Clone, Debug)]
pub(crate) struct Epochs {
    pub(crate) node_of_fix: Vec<u32>,
    pub(crate) time_of_fix: Vec<u32>,
    /// Each distinct time as it was written, and in seconds.
    pub(crate) labels: Names,
    pub(crate) seconds: Vec<f64>,
}

impl Measurements {
    /// How many fixes there are to find.
    pub fn fixes(&self) -> usize {
        self.starts.len() - 1
    }

    /// The rows of one fix. There are none if all its readings were missing.
    #[inline]
    pub fn rows_of(&self, fix: usize) -> Range<usize> {
        self.starts[fix] as usize..self.starts[fix + 1] as usize
    }

    /// The node of one fix.
    #[inline]
    pub fn node_of(&self, fix: usize) -> usize {
        self.epochs.as_ref().map_or(fix, |epochs| epochs.node_of_fix[fix] as usize)
    }

    /// The fixes of one node.
    pub fn fixes_of(&self, node: usize) -> Range<usize> {
        let Some(Epochs { node_of_fix, .. }) = &self.epochs else { return node..node + 1 };
        let first_of = |node| node_of_fix.partition_point(|&other| (other as usize) < node);
        first_of(node)..first_of(node + 1)
    }

    /// The time of a fix's first reading, as it was written and in seconds, if there are times.
    #[inline]
    pub fn time_of(&self, fix: usize) -> Option<(&str, f64)> {
        let epochs = self.epochs.as_ref()?;
        let time = epochs.time_of_fix[fix] as usize;
        Some((&epochs.labels[time], epochs.seconds[time]))
    }

    /// Where the anchor of a row is.
    #[inline]
    pub fn anchor_point(&self, row: usize) -> &[f64] {
        let point = if self.has_point_per_row { row } else { self.anchor_of_row[row] as usize };
        let dimension = self.axes.dimension();
        &self.coordinates[point * dimension..][..dimension]
    }
}
