//! Fixes as CSV or JSON.

use crate::position::{Fix, Status};
use crate::table::{Axes, Measurements, Quantity, Writer};
use serde_json::{Map, Value, json};
use std::io;

const METRES_PER_DEGREE: f64 = 111_200.0;

/// Formats any run of fixes, so that threads can share the work.
pub(super) struct Rows<'a> {
    table: &'a Measurements,
    is_json: bool,
    /// The names of the coordinates, and to how many decimals each is written.
    axes: Vec<(&'a str, u8)>,
    /// The names of the axes of the covariance.
    error_axes: Vec<&'a str>,
    /// The decimals of a length.
    decimals: u8,
    /// What is wrong with the whole table.
    mistake: Option<&'a str>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(
        table: &'a Measurements,
        has_height: bool,
        is_json: bool,
        mistake: Option<&'a str>,
    ) -> Self {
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
        Self { table, is_json, axes, error_axes, decimals, mistake }
    }

    /// The text of the fixes from `first` on, with the opening or closing if they are at an end.
    pub(super) fn format(&self, first: usize, fixes: &[Fix]) -> io::Result<Vec<u8>> {
        let mut text = Vec::with_capacity(128 * fixes.len());
        if self.is_json {
            for (number, fix) in (first..).zip(fixes) {
                text.extend(if number == 0 { b"[\n" } else { b",\n" });
                serde_json::to_writer(&mut text, &self.object(number, fix))?;
            }
            if first + fixes.len() == self.table.fixes() {
                text.extend(b"\n]\n");
            }
            return Ok(text);
        }
        let mut writer = Writer::new(text);
        if first == 0 {
            writer.header(self.header())?;
        }
        (first..).zip(fixes).try_for_each(|(number, fix)| self.row(&mut writer, number, fix))?;
        writer.finish()
    }

    fn header(&self) -> Vec<String> {
        let coordinates =
            |prefix: &'static str| self.axes.iter().map(move |(name, _)| format!("{prefix}{name}"));
        let mut header = vec!["node".to_owned()];
        header.extend(self.table.time_of(0).map(|_| "time".into()));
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

    fn row(&self, writer: &mut Writer<Vec<u8>>, number: usize, fix: &Fix) -> io::Result<()> {
        let point = |writer: &mut Writer<_>, point: Option<&[f64]>| {
            (self.axes.iter().enumerate()).try_for_each(|(axis, &(_, decimals))| {
                writer.rounded(point.map(|point| point[axis]), decimals)
            })
        };
        writer.text(&self.table.nodes[self.table.node_of(number)])?;
        match self.table.time_of(number) {
            // As text, a sign would be guarded like a formula, and a decimal comma would stay.
            Some((label, seconds)) if is_number(label) && label.contains(['-', '+', ',']) => {
                writer.number(seconds)?
            }
            Some((label, _)) => writer.text(label)?,
            None => {}
        }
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
        let rejected = (!fix.rejected().is_empty()).then(|| self.rejected(number, fix).join(" | "));
        writer.text(&rejected.unwrap_or_default())?;
        point(writer, fix.alternative())?;
        writer.text(&self.note(fix).unwrap_or_default())?;
        writer.end_row()
    }

    fn object(&self, number: usize, fix: &Fix) -> Value {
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
        let mut object =
            Map::from_iter([("node".into(), json!(self.table.nodes[self.table.node_of(number)]))]);
        object.extend(self.table.time_of(number).map(|(label, seconds)| {
            ("time".into(), if is_number(label) { json!(seconds) } else { json!(label) })
        }));
        object.extend(coordinates(fix.estimate()));
        object.extend(
            [
                ("status", json!(fix.status().name())),
                ("residual", json!(fix.residual())),
                ("dop", json!(fix.dilution())),
                ("covariance", covariance.into()),
                ("ellipse", ellipse.into()),
                ("clock_offset", json!(fix.clock_offset())),
                ("rejected", json!(self.rejected(number, fix))),
                ("other", fix.alternative().map(|point| coordinates(Some(point))).into()),
                ("note", json!(self.note(fix))),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
        object.into()
    }

    /// The anchors of the measurements that a fix left out.
    fn rejected(&self, number: usize, fix: &Fix) -> Vec<&str> {
        let anchors = &self.table.anchor_of_row[self.table.rows_of(number)];
        let mut rejected: Vec<_> =
            fix.rejected().iter().map(|&row| &self.table.anchors[anchors[row] as usize]).collect();
        rejected.sort_unstable();
        rejected
    }

    fn note(&self, fix: &Fix) -> Option<String> {
        match (fix.status(), self.mistake) {
            (Status::Ok, _) => None,
            (Status::Inconsistent, Some(mistake)) => Some(mistake.to_owned()),
            (Status::Ambiguous, _)
                if self.error_axes.len() == 3 && self.differs_only_in_height(fix) =>
            {
                Some(format!("only {} is uncertain; give --height or --side", self.axes[2].0))
            }
            (status, _) => Some(status.to_string()),
        }
    }

    fn differs_only_in_height(&self, fix: &Fix) -> bool {
        let (Some(one), Some(other), Some(ellipse)) =
            (fix.estimate(), fix.alternative(), fix.ellipse())
        else {
            return false;
        };
        let (first, second) = (other[0] - one[0], other[1] - one[1]);
        match self.table.axes {
            Axes::Cartesian(_) => ellipse.contains(first, second),
            Axes::Geographic { .. } => ellipse.contains(
                second * one[0].to_radians().cos() * METRES_PER_DEGREE,
                first * METRES_PER_DEGREE,
            ),
        }
    }
}

fn is_number(time: &str) -> bool {
    time.replace(',', ".").parse::<f64>().is_ok()
}
