//! Logs of what nodes measured to anchors.

use super::log_columns::{Columns, Readings};
use super::rows::{Rows, quoted};
use super::times::Times;
use super::{Error, Measurements, Names, Positions, Quantity, Table};
use rayon::prelude::*;

/// What a log does not say about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LogFormat {
    /// What to read. The default is the first of range, pseudorange and signal strength that the
    /// log has. Columns that only name an anchor hold ranges, or strengths if most are negative.
    pub quantity: Option<Quantity>,
    /// The unit of ranges and their sigmas, where coordinates are metres.
    pub unit: Option<Unit>,
    /// How long an epoch lasts, in the unit of the times. The default is one round of the anchors.
    pub epoch: Option<f64>,
}

/// A unit of length.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Unit {
    /// Metres.
    M,
    /// Centimetres.
    Cm,
    /// Millimetres.
    Mm,
    /// Kilometres.
    Km,
    /// Feet.
    Ft,
}

impl Unit {
    /// Every unit, after its symbol.
    pub const ALL: [(&str, Self); 5] =
        [("m", Self::M), ("cm", Self::Cm), ("mm", Self::Mm), ("km", Self::Km), ("ft", Self::Ft)];

    /// Its length in metres.
    pub fn metres(self) -> f64 {
        match self {
            Self::M => 1.0,
            Self::Cm => 0.01,
            Self::Mm => 0.001,
            Self::Km => 1000.0,
            Self::Ft => 0.3048,
        }
    }
}

impl Table {
    /// Reads a log in the default [`LogFormat`].
    pub fn measurements(&self, anchors: Option<&Positions>) -> Result<Measurements, Error> {
        self.measurements_as(anchors, LogFormat::default())
    }

    /// Reads `node`, perhaps `time` and `sigma`, and either a column for each of `anchors`, or
    /// `anchor` with a `range`, `pseudorange` or `rssi`. Without `anchors`, each row also gives the
    /// coordinates of its anchor.
    ///
    /// Missing readings are skipped, and repeats of one link in one fix become one measurement.
    pub fn measurements_as(
        &self,
        anchors: Option<&Positions>,
        format: LogFormat,
    ) -> Result<Measurements, Error> {
        let known = anchors.map(|anchors| Names::of(&anchors.names));
        let (columns, rows) = Columns::find(self, known.as_ref(), format)?;
        let parts = rows.split(rayon::current_num_threads()).into_par_iter();
        let parts: Vec<_> =
            parts.map(|rows| columns.read(rows, known.clone().unwrap_or_default())).collect();
        let log = parts.into_iter().reduce(|all, part| Ok(all?.followed_by(part?))).transpose()?;
        let Some(mut log) = log.filter(|log| !log.values.is_empty()) else {
            return Err(self.error("there are no rows below the header"));
        };
        if log.values.iter().all(|value| value.is_nan()) {
            return Err(self.error("every reading is missing"));
        }
        if let Some([first, other]) = log.times.mismatch() {
            let [first, other] = [first, other].map(quoted);
            return Err(self.error(format!("the times {first} and {other} differ in form or zone")));
        }
        self.note_count(
            log.missing,
            "reading is missing, and is skipped",
            "readings are missing, and are skipped",
        );

        let quantity = columns.quantity.unwrap_or_else(|| log.evident_quantity());
        if let Some(unit) = format.unit {
            if quantity == Quantity::Rssi {
                return Err(self.error("a unit of length is given, but these are signal strengths"));
            }
            log.values
                .iter_mut()
                .chain(&mut log.sigmas)
                .for_each(|length| *length *= unit.metres());
        }
        if format.epoch.is_some() && columns.time.is_none() {
            return Err(self.error("the length of an epoch is given, but there is no time column"));
        }
        let (starts, epochs) = log.group(self, format.epoch);
        let axes = columns.inline.map(|inline| inline.axes).or(anchors.map(|it| it.axes.clone()));
        Ok(Measurements {
            nodes: log.nodes,
            anchors: log.anchors,
            axes: axes.expect("without a table of anchors, the coordinates are in the rows"),
            quantity,
            anchor_of_row: log.anchor_of_row,
            values: log.values,
            sigmas: columns.sigma.map(|_| log.sigmas),
            coordinates: anchors.map_or(log.coordinates, |anchors| anchors.coordinates.clone()),
            has_point_per_row: anchors.is_none(),
            starts,
            epochs,
        })
    }
}

/// Readings, at first in the order of the file. A column that the table lacks is empty here.
#[derive(Default)]
pub(super) struct Log {
    pub(super) nodes: Names,
    pub(super) anchors: Names,
    pub(super) times: Times,
    pub(super) node_of_row: Vec<u32>,
    pub(super) anchor_of_row: Vec<u32>,
    pub(super) time_of_row: Vec<u32>,
    /// NaN for a missing reading, which still shows that its node and time exist.
    pub(super) values: Vec<f64>,
    pub(super) sigmas: Vec<f64>,
    pub(super) coordinates: Vec<f64>,
    pub(super) missing: usize,
}

impl Columns {
    fn read(&self, mut rows: Rows, anchors: Names) -> Result<Log, Error> {
        let (known, mut log) = (anchors.len(), Log { anchors, ..Log::default() });
        // A log mostly stays with one node, and goes round the anchors.
        let (mut node, mut anchor) = (0, 0);
        while rows.advance()? {
            node = log.nodes.number_near(self.node.map_or(Ok("node"), |at| rows.name(at))?, node);
            let time = self.time.map(|time| log.times.read(&rows, time, self.date)).transpose()?;
            match self.readings {
                Readings::Long { anchor: column, value } => {
                    let name = rows.name(column)?;
                    let next = if anchor + 1 < log.anchors.len() { anchor + 1 } else { 0 };
                    anchor = log.anchors.number_near(name, next);
                    if self.inline.is_none() && anchor >= known {
                        let problem = format!("{} is not among the anchors", quoted(name));
                        return Err(rows.error(column, problem));
                    }
                    let value = rows.reading(value)?;
                    log.missing += usize::from(value.is_none());
                    self.push(&rows, &mut log, (node, time), anchor, value)?;
                }
                Readings::Wide(ref columns) => {
                    let before = log.values.len();
                    for &(column, anchor) in columns {
                        match rows.reading(column)? {
                            None => log.missing += 1,
                            value => self.push(&rows, &mut log, (node, time), anchor, value)?,
                        }
                    }
                    if log.values.len() == before {
                        self.push(&rows, &mut log, (node, time), columns[0].1, None)?;
                    }
                }
            }
        }
        Ok(log)
    }

    #[inline(always)]
    fn push(
        &self,
        rows: &Rows,
        log: &mut Log,
        (node, time): (usize, Option<u32>),
        anchor: usize,
        value: Option<f64>,
    ) -> Result<(), Error> {
        log.node_of_row.push(node as u32);
        log.anchor_of_row.push(anchor as u32);
        if let Some(time) = time {
            log.time_of_row.push(time);
        }
        log.values.push(value.unwrap_or(f64::NAN));
        match (&self.inline, value) {
            (Some(inline), Some(_)) => inline.read(rows, &mut log.coordinates)?,
            (Some(inline), None) => log.coordinates.extend(inline.columns.iter().map(|_| f64::NAN)),
            (None, _) => {}
        }
        if let Some(column) = self.sigma {
            let read =
                |_| rows.number_where(column, |sigma| sigma >= 1e-30, "sigma must be positive");
            log.sigmas.push(value.map_or(Ok(f64::NAN), read)?);
        }
        Ok(())
    }
}

impl Log {
    fn evident_quantity(&self) -> Quantity {
        let count = |test: fn(&&f64) -> bool| self.values.iter().filter(test).count();
        let is_signal = count(|value| **value < 0.0) > count(|value| **value > 0.0);
        if is_signal { Quantity::Rssi } else { Quantity::Range }
    }

    fn followed_by(mut self, later: Self) -> Self {
        let absorb = |names: &mut Names, later: Names| -> Vec<u32> {
            let renumber = |name| names.number_near(name, names.len().saturating_sub(1)) as u32;
            later.iter().map(renumber).collect()
        };
        let append = |numbers: &mut Vec<u32>, later: Vec<u32>, renumbered: Vec<u32>| {
            numbers.extend(later.iter().map(|&number| renumbered[number as usize]));
        };
        rayon::join(
            || {
                append(
                    &mut self.node_of_row,
                    later.node_of_row,
                    absorb(&mut self.nodes, later.nodes),
                )
            },
            || {
                let anchors = absorb(&mut self.anchors, later.anchors);
                append(&mut self.anchor_of_row, later.anchor_of_row, anchors);
                append(&mut self.time_of_row, later.time_of_row, self.times.absorb(later.times));
                self.values.extend(later.values);
                self.sigmas.extend(later.sigmas);
                self.coordinates.extend(later.coordinates);
            },
        );
        self.missing += later.missing;
        self
    }
}
