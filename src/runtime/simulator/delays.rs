//! How long a message takes on each channel.

use super::{Channel, Latency, Micros, Settings, duration, micros};
use crate::table::RoundTrips;
use crate::text::time;
use crate::{Error, Scenario};
use std::ops::RangeInclusive;
use std::time::Duration;

const DEFAULT_LATENCY: Micros = 5_000;
const LONGEST_DELAY: Duration = Duration::from_secs(600);

pub(super) struct Delays {
    /// The least delay of each channel, by sender and then receiver, or one for all.
    least: Vec<Micros>,
    /// The length of a row of `least`: 0 if it has one entry for all.
    row: usize,
    jitter: f64,
    /// The greatest delay, and whether any up to it can happen on every channel.
    most: Micros,
    is_open: bool,
}

impl Delays {
    pub fn new(settings: &Settings, scenario: &Scenario) -> Result<Self, Error> {
        let (nodes, most) = (scenario.nodes, scenario.max_delay.map(micros));
        let (least, row) = match &settings.latency {
            Latency::Unstated => (vec![most.map_or(DEFAULT_LATENCY, |_| 0)], 0),
            Latency::Uniform(latency) => (vec![micros(*latency)], 0),
            Latency::Measured(matrix) => (one_way(matrix, nodes)?, nodes),
        };
        if let Some((&least, most)) =
            least.iter().max().zip(most).filter(|&(&least, most)| least > most)
        {
            let [least, most] = [least, most].map(|it| time(duration(it)));
            return Err(Error::new(format!("a latency is {least}, but max-delay is {most}")));
        }
        let is_open = most.is_some() && matches!(settings.latency, Latency::Unstated);
        let delays = Self {
            least,
            row,
            jitter: settings.jitter,
            most: most.unwrap_or(Micros::MAX),
            is_open,
        };
        if delays.longest() > micros(LONGEST_DELAY) {
            let [longest, most] =
                [duration(delays.longest()), LONGEST_DELAY].map(|it| it.as_secs());
            return Err(Error::new(format!(
                "a message could take {longest} s, but the simulator allows at most {most} s"
            )));
        }
        Ok(delays)
    }

    pub fn of(&self, Channel { from, to }: Channel) -> RangeInclusive<Micros> {
        let index = if self.row == 0 { 0 } else { from as usize * self.row + to as usize };
        self.least[index]..=self.stretched(self.least[index])
    }

    pub fn longest(&self) -> Micros {
        self.stretched(self.least.iter().copied().max().unwrap_or(0))
    }

    fn stretched(&self, least: Micros) -> Micros {
        if self.is_open {
            self.most
        } else {
            self.most.min(least + (least as f64 * self.jitter) as Micros)
        }
    }
}

fn one_way(matrix: &RoundTrips, nodes: usize) -> Result<Vec<Micros>, Error> {
    let names = &matrix.names;
    if nodes > names.len() {
        let known = names.len();
        return Err(Error::new(format!(
            "nodes is {nodes}, but the round-trip times are for only {known}"
        )));
    }
    let half = |(from, to): (usize, usize)| {
        let millis = matrix.between(from, to).ok_or_else(|| {
            Error::new(format!(
                "there is no round-trip time between {:?} and {:?}; \
                 `hustings embed --complete` fills the gaps of a matrix",
                names[from], names[to]
            ))
        })?;
        Ok(micros(Duration::try_from_secs_f64(millis / 2000.0).unwrap_or(Duration::MAX)))
    };
    (0..nodes).flat_map(|from| (0..nodes).map(move |to| (from, to))).map(half).collect()
}
