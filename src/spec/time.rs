//! Times, as the checker and the simulator count them.

use std::ops::Range;
use std::time::Duration;

pub(crate) type Micros = i64;

/// How many heartbeats a node sends in the time that a watch on it takes to run out.
pub(crate) const BEATS_PER_TIMEOUT: u32 = 5;

/// From one time to another, both included.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Span {
    pub min: Micros,
    pub max: Micros,
}

impl Span {
    /// The `max` of a span that has no end. Sums of a few do not overflow.
    pub const ENDLESS: Micros = Micros::MAX / 4;

    pub fn up_to(max: Micros) -> Self {
        Self { min: 0, max }
    }

    pub fn exactly(time: Duration) -> Self {
        Self::of(&(time..time))
    }

    /// What an actor asks of a timer. As in stateright's runtime, an empty range means its start.
    pub fn of(asked: &Range<Duration>) -> Self {
        let end = asked.end.max(asked.start).saturating_add(Duration::from_nanos(999));
        Self { min: micros(asked.start), max: micros(end) }
    }

    /// Whether this is stateright's `model_timeout()`, which says nothing of how long to wait.
    pub fn is_unstated(self) -> bool {
        self.max == 0
    }

    /// Widened by the fraction `drift` at both ends.
    pub fn drifting(self, drift: f64) -> Self {
        // In binary, a hundredth of 700,000 is a little over 7,000.
        let slack = |time: Micros| (time as f64 * drift * (1.0 - 1e-12)).ceil() as Micros;
        Self { min: self.min - slack(self.min), max: self.max + slack(self.max) }
    }
}

/// Anything over 35 years counts as that, so that sums of times cannot overflow.
pub(crate) fn micros(duration: Duration) -> Micros {
    duration.as_micros().min(1 << 50) as Micros
}

pub(crate) fn duration(micros: Micros) -> Duration {
    Duration::from_micros(micros as u64)
}
