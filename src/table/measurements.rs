//! Tables of what nodes measured to anchors.

use super::axes::{AxisColumns, is_axis};
use super::rows::{Rows, quoted};
use super::{Error, Measurements, Names, Positions, Quantity, Table};
use rayon::prelude::*;

const QUANTITIES: [(&str, Quantity); 3] =
    [("range", Quantity::Range), ("pseudorange", Quantity::Pseudorange), ("rssi", Quantity::Rssi)];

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
