//! The times in a log.

use super::rows::{Rows, quoted};
use super::{Error, Names};
use jiff::{Timestamp, civil};

/// The ways to write a time. Those of one log must be alike, or they could not be compared.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Clock {
    Number,
    Zoned,
    Local,
    TimeOfDay,
}

/// The distinct times of some rows, numbered, as they were written and in seconds.
#[derive(Default)]
pub(super) struct Times {
    pub(super) labels: Names,
    pub(super) seconds: Vec<f64>,
    clocks: Vec<Clock>,
    last: usize,
}

impl Times {
    /// The number of the time in the current row, whose `date` may have a column of its own.
    #[inline]
    pub(super) fn read(
        &mut self,
        rows: &Rows,
        time: usize,
        date: Option<usize>,
    ) -> Result<u32, Error> {
        let joined = date.map(|date| Ok(format!("{}T{}", rows.cell(date)?, rows.cell(time)?)));
        let joined =
            joined.transpose()?.filter(|_| rows.cell(time).is_ok_and(|it| it.contains(':')));
        let label = joined.as_deref().map_or_else(|| rows.cell(time), Ok)?;
        self.last = self.labels.number_near(label, self.last);
        if self.last == self.seconds.len() {
            let (clock, seconds) = match parse_iso(label) {
                Some(parsed) => parsed,
                None if label.is_empty() => return Err(rows.error(time, "the time is missing")),
                None if label.replace(',', "").parse::<f64>().is_ok() => {
                    (Clock::Number, rows.number(time)?)
                }
                None => {
                    let forms = "seconds or ISO 8601, such as 2024-05-17T09:30:00.25Z";
                    return Err(rows.error(time, format!("{} is not in {forms}", quoted(label))));
                }
            };
            self.clocks.push(clock);
            self.seconds.push(seconds);
        }
        Ok(self.last as u32)
    }

    /// Takes in the times of later rows, and gives the new number of each.
    pub(super) fn absorb(&mut self, later: Self) -> Vec<u32> {
        let renumber = |(old, label)| {
            let number = self.labels.number(label);
            if number == self.seconds.len() {
                self.seconds.push(later.seconds[old]);
                self.clocks.push(later.clocks[old]);
            }
            number as u32
        };
        later.labels.iter().enumerate().map(renumber).collect()
    }

    /// Two times that cannot be compared, if there are such.
    pub(super) fn mismatch(&self) -> Option<[&str; 2]> {
        let other = self.clocks.iter().position(|&clock| clock != self.clocks[0])?;
        Some([&self.labels[0], &self.labels[other]])
    }
}

fn parse_iso(text: &str) -> Option<(Clock, f64)> {
    // ISO 8601 would also take digits alone for a date or an hour.
    if text.replace(',', ".").parse::<f64>().is_ok() {
        return None;
    }
    let zoned =
        text.strip_suffix(" UTC").map_or_else(|| text.parse(), |rest| format!("{rest}Z").parse());
    let (clock, since) = if let Ok::<Timestamp, _>(instant) = zoned {
        (Clock::Zoned, instant.as_duration())
    } else if let Ok(local) = text.parse::<civil::DateTime>() {
        (Clock::Local, local.duration_since(civil::date(1970, 1, 1).into()))
    } else {
        (Clock::TimeOfDay, text.parse::<civil::Time>().ok()?.duration_since(civil::Time::MIN))
    };
    Some((clock, since.as_secs_f64()))
}
