//! Tables of what nodes measured to anchors.

use super::axes::{AxisColumns, is_axis};

use super::rows::{Rows, quoted};
use super::{Axes, Error, Names, Positions, Table};
use rayon::prelude::*;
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
    /// The anchors' coordinates, point after point. See [`Measurements::anchor_point`].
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

    /// Where the anchor of a row is.
    #[inline]
    pub fn anchor_point(&self, row: usize) -> &[f64] {
        let point = if self.has_point_per_row { row } else { self.anchor_of_row[row] as usize };
        let dimension = self.axes.dimension();
        &self.coordinates[point * dimension..][..dimension]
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
        let rows = Rows::with_columns(self, expected, |name| {
            matches!(name, "node" | "anchor" | "sigma")
                || QUANTITIES.iter().any(|quantity| quantity.0 == name)
                || is_axis(name)
        })?;
        let (node, anchor) = (rows.required("node")?, rows.required("anchor")?);
        let ((quantity, value), sigma) = (quantity_column(&rows)?, rows.column(&["sigma"])?);
        let mut known = Names::default();
        let (axes, inline) = if let Some(anchors) = anchors {
            anchors.names.iter().for_each(|name| _ = known.insert(name));
            (anchors.axes.clone(), None)
        } else {
            let wanted = format!("{}, and no table of anchors is given", AxisColumns::EXPECTED);
            let inline = AxisColumns::find(&rows)?.ok_or_else(|| rows.missing(&wanted))?;
            (inline.axes.clone(), Some(inline))
        };

        let columns = Columns { node, anchor, value, sigma, inline };
        let parts = rows.split(rayon::current_num_threads()).into_par_iter();
        let parts: Vec<_> = parts.map(|rows| columns.read(rows, known.clone())).collect();
        let all = parts.into_iter().reduce(|all, part| Ok(all?.followed_by(part?))).transpose()?;
        let Some(all) = all.filter(|all| !all.values.is_empty()) else {
            return Err(self.error("there are no rows below the header"));
        };
        let mut measurements = Measurements {
            nodes: all.nodes,
            anchors: all.anchors,
            axes,
            quantity,
            anchor_of_row: all.anchor_of_row,
            values: all.values,
            sigmas: sigma.map(|_| all.sigmas),
            coordinates: anchors.map_or(all.coordinates, |anchors| anchors.coordinates.clone()),
            has_point_per_row: anchors.is_none(),
            starts: Vec::new(),
        };
        measurements.group(&all.node_of_row);
        Ok(measurements)
    }
}

struct Columns {
    node: usize,
    anchor: usize,
    value: usize,
    sigma: Option<usize>,
    /// The anchors' coordinates, unless they have a table of their own.
    inline: Option<AxisColumns>,
}

/// A run of rows, in the order of the file.
#[derive(Default)]
struct Part {
    nodes: Names,
    anchors: Names,
    node_of_row: Vec<u32>,
    anchor_of_row: Vec<u32>,
    values: Vec<f64>,
    sigmas: Vec<f64>,
    coordinates: Vec<f64>,
}

impl Columns {
    fn read(&self, mut rows: Rows, anchors: Names) -> Result<Part, Error> {
        let (known, mut part) = (anchors.len(), Part { anchors, ..Part::default() });
        // A log mostly stays with one node, and goes round the anchors.
        let (mut node, mut anchor) = (0, 0);
        while rows.advance()? {
            node = part.nodes.number_near(rows.name(self.node)?, node);
            let name = rows.name(self.anchor)?;
            let next = if anchor + 1 < part.anchors.len() { anchor + 1 } else { 0 };
            anchor = part.anchors.number_near(name, next);
            if let Some(inline) = &self.inline {
                inline.read(&rows, &mut part.coordinates)?;
            } else if anchor >= known {
                return Err(
                    rows.error(self.anchor, format!("{} is not among the anchors", quoted(name)))
                );
            }
            part.node_of_row.push(node as u32);
            part.anchor_of_row.push(anchor as u32);
            part.values.push(rows.number(self.value)?);
            if let Some(column) = self.sigma {
                part.sigmas.push(rows.number_where(
                    column,
                    |sigma| sigma >= 1e-30,
                    "sigma must be positive",
                )?);
            }
        }
        Ok(part)
    }
}

impl Part {
    fn followed_by(mut self, later: Self) -> Self {
        let append =
            |names: &mut Names, numbers: &mut Vec<u32>, later: Names, later_numbers: Vec<u32>| {
                let renumber = |name| names.number_near(name, names.len().saturating_sub(1)) as u32;
                let renumbered: Vec<_> = later.iter().map(renumber).collect();
                numbers.extend(later_numbers.iter().map(|&number| renumbered[number as usize]));
            };
        rayon::join(
            || append(&mut self.nodes, &mut self.node_of_row, later.nodes, later.node_of_row),
            || {
                append(
                    &mut self.anchors,
                    &mut self.anchor_of_row,
                    later.anchors,
                    later.anchor_of_row,
                );
                self.values.extend(later.values);
                self.sigmas.extend(later.sigmas);
                self.coordinates.extend(later.coordinates);
            },
        );
        self
    }
}
