//! Tables of named points: nodes and anchors.

use super::axes::{AxisColumns, is_axis};
use super::log_columns::{ANCHOR, NODE};
use super::rows::{Rows, quoted};
use super::{Error, Names, Positions, Table};

/// Landmarks at known positions.
#[derive(Clone, Debug, PartialEq)]
pub struct Anchors {
    /// Where they are.
    pub positions: Positions,
    /// The `power` column: each anchor's signal strength at one metre, in dBm.
    pub powers: Option<Vec<f64>>,
    /// The `exponent` column: each anchor's path-loss exponent.
    pub exponents: Option<Vec<f64>>,
    /// Columns that were not read, in case one was meant as a coordinate.
    pub unused_columns: Vec<String>,
}

/// An optional column of numbers, filled as rows are read.
struct Extra {
    column: Option<usize>,
    is_valid: fn(f64) -> bool,
    rule: &'static str,
    values: Vec<f64>,
}

impl Extra {
    fn new(column: Option<usize>, is_valid: fn(f64) -> bool, rule: &'static str) -> Self {
        Self { column, is_valid, rule, values: Vec::new() }
    }

    fn read(&mut self, rows: &Rows) -> Result<(), Error> {
        if let Some(column) = self.column {
            self.values.push(rows.number_where(column, self.is_valid, self.rule)?);
        }
        Ok(())
    }

    fn finish(self) -> Option<Vec<f64>> {
        self.column.map(|_| self.values)
    }
}

/// A table of points whose header has been read.
pub(super) struct Points<'a> {
    table: &'a Table,
    pub(super) rows: Rows<'a>,
    pub(super) name: usize,
    axes: AxisColumns,
}

impl<'a> Points<'a> {
    pub(super) fn open(table: &'a Table, keys: &[&str]) -> Result<Self, Error> {
        let expected = format!("a column {} and {}", keys[0], AxisColumns::EXPECTED);
        let is_known = |name: &str| keys.contains(&name) || is_axis(name);
        let rows = Rows::with_columns(table, &expected, is_known)?;
        let name = rows.preferred(keys)?.map_or_else(|| rows.required(keys[0]), Ok)?;
        let rows = rows.keyed_by(name);
        let axes = AxisColumns::find(&rows)?.ok_or_else(|| rows.missing(AxisColumns::EXPECTED))?;
        Ok(Self { table, rows, name, axes })
    }

    fn read(mut self, extras: &mut [&mut Extra]) -> Result<Positions, Error> {
        let (mut names, mut coordinates) = (Names::default(), Vec::new());
        while self.rows.advance()? {
            let name = self.rows.name(self.name)?;
            if !names.insert(name) {
                return Err(self
                    .rows
                    .error(self.name, format!("{} is listed twice", quoted(name))));
            }
            self.axes.read(&self.rows, &mut coordinates)?;
            extras.iter_mut().try_for_each(|extra| extra.read(&self.rows))?;
        }
        if names.is_empty() {
            return Err(self.table.error("there are no rows below the header"));
        }
        Ok(Positions { names: names.to_vec(), axes: self.axes.axes, coordinates, heights: None })
    }
}

impl Table {
    /// Reads `node` with `x,y[,z,...][,height]` or `lat,lon[,alt]`.
    pub fn positions(&self) -> Result<Positions, Error> {
        let points = Points::open(self, NODE)?;
        let column = points.rows.column(&["height"])?;
        let column = column.filter(|column| !points.axes.columns.contains(column));
        let mut heights = Extra::new(column, |height| height >= 0.0, "a height cannot be negative");
        let positions = points.read(&mut [&mut heights])?;
        Ok(Positions { heights: heights.finish(), ..positions })
    }

    /// Reads `anchor` with `x,y[,z,...]` or `lat,lon[,alt]`, and perhaps `power` and `exponent`.
    pub fn anchors(&self) -> Result<Anchors, Error> {
        let points = Points::open(self, ANCHOR)?;
        let (power, exponent) =
            (points.rows.column(&["power"])?, points.rows.column(&["exponent"])?);
        let is_used = |at| {
            [Some(points.name), power, exponent].contains(&Some(at))
                || points.axes.columns.contains(&at)
        };
        let unused_columns = points.rows.unused(is_used);
        points.rows.note_unused(is_used);
        let mut powers = Extra::new(power, |dbm| dbm.abs() <= 300.0, "a power is -300 to 300 dBm");
        let mut exponents = Extra::new(exponent, |n| n > 0.0, "an exponent must be positive");
        let positions = points.read(&mut [&mut powers, &mut exponents])?;
        let (powers, exponents) = (powers.finish(), exponents.finish());
        Ok(Anchors { positions, powers, exponents, unused_columns })
    }
}
