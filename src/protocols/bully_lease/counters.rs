//! How far terms and rounds count: for ever in a process, but a check needs finitely many states.
//!
//! If a round trip is shorter than a beat, no answer is old enough to be taken for that of the round
//! after next, so two round numbers do as well as any more. Otherwise no finite number would, and a
//! check has the process's own counters and follows them only so far.

use super::{Phase, State, Term};
use crate::{Error, Scenario};
use serde::Deserialize;
use std::time::Duration;

/// A check counts terms no further than this,
const LAST_TERM: Term = 3;
/// and follows no lease as far as this round.
const LAST_ROUND: u64 = 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct Counters {
    /// Every later term has this number too, and passes for a new one.
    last_term: Term,
    /// The round after this one has the number 0.
    last_round: u64,
    /// A check follows no run past this term.
    term_bound: Term,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Params {
    last_term: Option<Term>,
}

impl Counters {
    pub const WIDE: Self =
        Self { last_term: Term::MAX, last_round: u64::MAX, term_bound: LAST_TERM };

    pub fn of(scenario: &Scenario, beat: Duration) -> Result<Self, Error> {
        let Params { last_term } = scenario.params()?;
        let shortest_beat = beat.mul_f64(1.0 - scenario.drift);
        let is_timely = scenario.max_delay.is_some_and(|delay| 2 * delay < shortest_beat);
        // A pause keeps an answer for any time, until a second stand for the last term could count it.
        // One pause alone leaves too few terms for that.
        let Scenario { pauses, crashes, partitions, losses, early_timeouts, .. } = *scenario;
        let is_lone_pause = pauses == 1 && [crashes, partitions, losses, early_timeouts] == [0; 4];
        match last_term.unwrap_or(LAST_TERM) {
            last @ 2..=LAST_TERM
                if is_timely && (pauses == 0 || (is_lone_pause && last == LAST_TERM)) =>
            {
                Ok(Self { last_term: last, last_round: 1, term_bound: last })
            }
            last @ 2..=LAST_TERM => Ok(Self { term_bound: last, ..Self::WIDE }),
            _ => Err(Error::new(format!("in params: `last-term` must be from 2 to {LAST_TERM}"))),
        }
    }

    /// What a check with these leaves unsaid of the real ones, other than by its bound.
    pub fn assumption(self) -> Option<String> {
        (self.last_term < Term::MAX).then(|| {
            format!(
                "Two round numbers stand for all. Terms count up to {}, which passes for a new term each \
                 time, so `terms-rise` is of the terms before it.",
                self.last_term
            )
        })
    }

    pub fn term_after(self, term: Term) -> Term {
        term.saturating_add(1).min(self.last_term)
    }

    pub fn is_later(self, term: Term, than: Term) -> bool {
        term > than || term == self.last_term
    }

    pub fn round_after(self, number: u64) -> u64 {
        if number == self.last_round { 0 } else { number + 1 }
    }

    /// The bound of a check.
    pub fn are_low(self, state: &State) -> bool {
        let is_late =
            matches!(state.phase, Phase::Leading { lease, .. } if lease.number >= LAST_ROUND);
        state.stored.known <= self.term_bound && !is_late
    }
}
