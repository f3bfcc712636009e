//! The times of a run. Its clocks limit the time between pairs of steps, and such limits are solved
//! as shortest paths, with no help from zones or ticks.

use super::Run;
use crate::spec::{Micros, Span};
use crate::system::clocks::{RowClock, Subject, origins};
use crate::system::rules::Rules;
use crate::system::time::Dial;
use crate::system::zone::Zone;

/// The time of moment `at` is at most `by` past that of `since`. Moment 0 is the start.
#[derive(Clone, Copy)]
struct Limit {
    at: usize,
    since: usize,
    by: Micros,
}

#[derive(Clone)]
pub(crate) struct Schedule {
    moments: usize,
    limits: Vec<Limit>,
    /// For each message and random choice, a moment up to which it waits, and the one at which it began.
    waits: Vec<(usize, usize)>,
}

/// The clocks of the current row, each with the moment at which it was started.
struct Started(Vec<RowClock>, Vec<usize>);

impl Started {
    fn new(clocks: Vec<RowClock>) -> Self {
        let since = vec![0; clocks.len()];
        Self(clocks, since)
    }

    fn running(&self) -> impl Iterator<Item = (&RowClock, usize)> {
        self.0.iter().zip(self.1.iter().copied()).filter(|(clock, _)| !clock.is_held)
    }

    fn advance(&mut self, origins: Vec<Option<usize>>, clocks: Vec<RowClock>, now: usize) {
        *self = Self(
            clocks,
            origins.into_iter().map(|old| old.map_or(now, |old| self.1[old])).collect(),
        );
    }
}

impl Schedule {
    /// `None` if nothing in `run` goes by the clock.
    pub fn of(rules: &Rules, run: &Run) -> Option<Self> {
        if rules.seen.constants.is_empty() && rules.scenario.max_delay.is_none() {
            return None;
        }
        let mut schedule = Self { moments: run.rows.len(), limits: Vec::new(), waits: Vec::new() };
        let mut clocks = Started::new(rules.clocks(&run.rows[0]));
        let mut waits = Started::new(rules.waiting(&run.rows[0]));
        for (before, (&step, rows)) in run.steps.iter().zip(run.rows.windows(2)).enumerate() {
            let (step, at) = (rules.step(step), before + 1);
            schedule.at_least(at, before, 0);
            if rules.is_frozen(&rows[0]) {
                schedule.limits.push(Limit { at, since: before, by: 0 });
            } else {
                let due = clocks.running().filter(|(clock, _)| clock.span.max != Span::ENDLESS);
                schedule.limits.extend(due.map(|(clock, since)| Limit {
                    at,
                    since,
                    by: clock.span.max,
                }));
                let waiting = waits.running().filter(|(it, _)| {
                    matches!(it.name, Subject::Message(..) | Subject::Node(_, Dial::Choice(_)))
                });
                schedule.waits.extend(waiting.map(|(_, since)| (at, since)));
            }
            for (clock, &since) in clocks.0.iter().zip(&clocks.1) {
                if matches!(clock.name, Subject::Node(node, dial) if step.ripe.contains(&(node, dial)))
                {
                    schedule.at_least(at, since, clock.span.min);
                }
            }
            for (started, after) in
                [(&mut clocks, rules.clocks(&rows[1])), (&mut waits, rules.waiting(&rows[1]))]
            {
                started.advance(origins(step, &started.0, &after), after, at);
            }
        }
        if let Some(zone) = &run.ends_within {
            schedule.end_within(zone, &clocks.1);
        }
        Some(schedule)
    }

    /// Adds a last moment, at which the clocks that were started at these moments lie within `zone`.
    fn end_within(&mut self, zone: &Zone, started: &[usize]) {
        let now = self.moments;
        self.moments += 1;
        self.at_least(now, now - 1, 0);
        let start = |index: usize| index.checked_sub(1).map_or(now, |clock| started[clock]);
        let limits = zone.limits().filter(|&(.., most)| most != Span::ENDLESS);
        self.limits.extend(limits.map(|(ahead, of, by)| Limit {
            at: start(of),
            since: start(ahead),
            by,
        }));
    }

    fn at_least(&mut self, at: usize, since: usize, by: Micros) {
        self.limits.push(Limit { at: since, since: at, by: -by });
    }

    /// The same, with each of these moments at its time, if that is possible.
    pub fn pinned(mut self, times: impl IntoIterator<Item = (usize, Micros)>) -> Option<Self> {
        for (at, time) in times {
            self.limits.push(Limit { at, since: 0, by: time });
            self.at_least(at, 0, time);
        }
        self.earliest(None).map(|_| self)
    }

    /// The same, with the last moment as long after `since` as can be, up to `most`, and how long that is.
    pub fn stretched(&self, since: usize, most: Micros) -> (Self, Micros) {
        let by = |time| {
            let mut stretched = self.clone();
            stretched.at_least(self.moments - 1, since, time);
            stretched
        };
        let longest = most - least(most, |less| by(most - less).earliest(None).is_some());
        (by(longest), longest)
    }

    /// The earliest time of each moment, when the slowest message is as quick as can be, and how long
    /// that takes. `None` if real clocks cannot produce the run.
    pub fn times(&self) -> Option<(Vec<Micros>, Micros)> {
        let end = *self.earliest(None)?.last()?;
        let slowest = least(end, |delay| self.earliest(Some(delay)).is_some());
        Some((self.earliest(Some(slowest))?, slowest))
    }

    /// Bellman and Ford's method: each moment is put off until no limit is broken.
    fn earliest(&self, delay: Option<Micros>) -> Option<Vec<Micros>> {
        let waits = delay
            .iter()
            .flat_map(|&by| self.waits.iter().map(move |&(at, since)| Limit { at, since, by }));
        let (limits, mut times) = (self.limits.iter().copied().chain(waits), vec![0; self.moments]);
        for _ in 0..=self.moments {
            let mut is_settled = true;
            for Limit { at, since, by } in limits.clone() {
                if times[since] < times[at] - by {
                    (times[since], is_settled) = (times[at] - by, false);
                }
            }
            if is_settled || times[0] > 0 {
                return is_settled.then_some(times);
            }
        }
        None
    }
}

/// The least time up to `most` that is `enough`, given that `most` is and that more never hurts.
fn least(most: Micros, is_enough: impl Fn(Micros) -> bool) -> Micros {
    let (mut low, mut high) = (0, if is_enough(0) { 0 } else { most });
    while low < high {
        let middle = low.midpoint(high);
        if is_enough(middle) { high = middle } else { low = middle + 1 }
    }
    high
}
