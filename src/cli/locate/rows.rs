//! Fixes as CSV or JSON.

use crate::position::{Fix, Status};
use crate::table::{Axes, Measurements, Quantity, Writer};
use serde_json::{Map, Value, json};
use std::io;

/// Formats any run of nodes, so that threads can share the work.
pub(super) struct Rows<'a> {
    table: &'a Measurements,
    is_json: bool,
    /// The names of the coordinates, and to how many decimals each is written.
    axes: Vec<(&'a str, u8)>,
    /// The names of the axes of the covariance.
    error_axes: Vec<&'a str>,
    /// The decimals of a length.
    decimals: u8,
}

impl<'a> Rows<'a> {
    pub(super) fn new(table: &'a Measurements, has_height: bool, is_json: bool) -> Self {
        let names = table.axes.names();
        let (mut decimals, mut error_axes) = (6, vec!["east", "north", "up"]);
        let mut axes: Vec<_> = names.iter().copied().zip([10, 10, decimals]).collect();
        if let Axes::Cartesian(_) = table.axes {
            // Millionths of a unit, or of the whole layout if that is smaller.
            let largest =
                table.coordinates.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
            decimals += (-largest.log10().floor()).clamp(0.0, 12.0) as u8;
            axes = names.iter().map(|&name| (name, decimals)).collect();
            error_axes = names;
        }
        error_axes.truncate(axes.len() - usize::from(has_height));
        Self { table, is_json, axes, error_axes, decimals }
    }

    /// The text of the nodes from `first` on, with the opening or closing if they are at an end.
    pub(super) fn format(&self, first: usize, fixes: &[Fix]) -> io::Result<Vec<u8>> {
        let mut text = Vec::with_capacity(128 * fixes.len());
        if self.is_json {
            for (node, fix) in (first..).zip(fixes) {
                text.extend(if node == 0 { b"[\n" } else { b",\n" });
                serde_json::to_writer(&mut text, &self.object(node, fix))?;
            }
            if first + fixes.len() == self.table.nodes.len() {
                text.extend(b"\n]\n");
            }
            return Ok(text);
        }
        let mut writer = Writer::new(text);
        if first == 0 {
            writer.header(self.header())?;
        }
        (first..).zip(fixes).try_for_each(|(node, fix)| self.row(&mut writer, node, fix))?;
        writer.finish()
    }

    fn header(&self) -> Vec<String> {
        let coordinates =
            |prefix: &'static str| self.axes.iter().map(move |(name, _)| format!("{prefix}{name}"));
        let mut header = vec!["node".to_owned()];
        header.extend(coordinates(""));
        header.extend(["status", "residual", "dop"].map(String::from));
        header.extend(self.error_axes.iter().map(|name| format!("sd_{name}")));
        header.extend(["ellipse_major", "ellipse_minor", "ellipse_angle"].map(String::from));
        header
            .extend((self.table.quantity == Quantity::Pseudorange).then(|| "clock_offset".into()));
        header.push("rejected".into());
        header.extend(coordinates("other_"));
        header.push("note".into());
        header
    }

    fn row(&self, writer: &mut Writer<Vec<u8>>, node: usize, fix: &Fix) -> io::Result<()> {
        let point = |writer: &mut Writer<_>, point: Option<&[f64]>| {
            (self.axes.iter().enumerate()).try_for_each(|(axis, &(_, decimals))| {
                writer.rounded(point.map(|point| point[axis]), decimals)
            })
        };
        writer.text(&self.table.nodes[node])?;
        point(writer, fix.estimate())?;
        writer.text(fix.status().name())?;
        writer.rounded(fix.residual(), self.decimals)?;
        writer.rounded(fix.dilution(), 2)?;
        for axis in 0..self.error_axes.len() {
            writer.rounded(fix.standard_deviation(axis), self.decimals)?;
        }
        let ellipse = fix.ellipse();
        writer.rounded(ellipse.map(|ellipse| ellipse.major), self.decimals)?;
        writer.rounded(ellipse.map(|ellipse| ellipse.minor), self.decimals)?;
        writer.rounded(ellipse.map(|ellipse| ellipse.angle.to_degrees()), 1)?;
        if self.table.quantity == Quantity::Pseudorange {
            writer.rounded(fix.clock_offset(), self.decimals)?;
        }
        let rejected = (!fix.rejected().is_empty()).then(|| self.rejected(node, fix).join(" | "));
        writer.text(&rejected.unwrap_or_default())?;
        point(writer, fix.alternative())?;
        writer.text(&note(fix).unwrap_or_default())?;
        writer.end_row()
    }

    fn object(&self, node: usize, fix: &Fix) -> Value {
        let coordinates = |point: Option<&[f64]>| -> Map<_, _> {
            let entry = |(axis, &(name, _)): (usize, &(&str, _))| {
                (name.into(), json!(point.map(|point| point[axis])))
            };
            self.axes.iter().enumerate().map(entry).collect()
        };
        let covariance = fix.covariance().map(|matrix| {
            matrix.row_iter().map(|row| row.iter().copied().collect::<Value>()).collect::<Value>()
        });
        let ellipse = fix
            .ellipse()
            .map(|e| json!({"major": e.major, "minor": e.minor, "angle": e.angle.to_degrees()}));
        let mut object = Map::from_iter([("node".into(), json!(self.table.nodes[node]))]);
        object.extend(coordinates(fix.estimate()));
        object.extend(
            [
                ("status", json!(fix.status().name())),
                ("residual", json!(fix.residual())),
                ("dop", json!(fix.dilution())),
                ("covariance", covariance.into()),
                ("ellipse", ellipse.into()),
                ("clock_offset", json!(fix.clock_offset())),
                ("rejected", json!(self.rejected(node, fix))),
                ("other", fix.alternative().map(|point| coordinates(Some(point))).into()),
                ("note", json!(note(fix))),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
        object.into()
    }

    /// The anchors of the measurements that a fix left out.
    fn rejected(&self, node: usize, fix: &Fix) -> Vec<&str> {
        let anchors = &self.table.anchor_of_row[self.table.rows_of(node)];
        let mut rejected: Vec<_> =
            fix.rejected().iter().map(|&row| &self.table.anchors[anchors[row] as usize]).collect();
        rejected.sort_unstable();
        rejected
    }
}

fn note(fix: &Fix) -> Option<String> {
    (fix.status() != Status::Ok).then(|| fix.status().to_string())
}
