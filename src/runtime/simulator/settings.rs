//! What a simulation adds to a scenario: how long things take, and when it stops.

use super::ScriptedFault;
use crate::table::RoundTrips;
use crate::{Error, Scenario};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

/// The least time that a message takes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Latency {
    /// 5 ms or, if the scenario has a `max_delay`, anything from 0 up to that.
    Unstated,
    /// The same between any two nodes.
    Uniform(Duration),
    /// Half of each round trip, read as milliseconds. Node `i` is the matrix's `i`th. The matrix is
    /// also the map of `super-peer` and `positioning`, unless their params give another.
    Measured(Arc<RoundTrips>),
}

/// How a scenario is simulated.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The least time that a message takes.
    pub latency: Latency,
    /// Each message takes up to this fraction longer, at random, within any `max_delay`. By default 0.2.
    pub jitter: f64,
    /// How long every timer runs, in place of the scenario's `timeout`.
    pub timeout: Option<Duration>,
    /// How long a [`Timeout::Watch`](crate::Timeout::Watch) runs, in place of `timeout`.
    pub watch_timeout: Option<Duration>,
    /// Faults at set times. They count against the scenario's budgets, and raise any that is too low.
    pub script: Vec<ScriptedFault>,
    /// The mean time between random faults. By default they come close enough to overlap.
    pub fault_gap: Option<Duration>,
    /// The simulated time at which a run ends, for actors that never fall silent.
    pub until: Option<Duration>,
    /// How many events a run may have.
    pub max_events: u64,
    /// When to give up, by the real clock.
    pub deadline: Option<Instant>,
    /// Set this to give up.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            latency: Latency::Unstated,
            jitter: 0.2,
            timeout: None,
            watch_timeout: None,
            script: Vec::new(),
            fault_gap: None,
            until: None,
            max_events: 30_000_000,
            deadline: None,
            interrupt: Arc::default(),
        }
    }
}

impl Settings {
    const MAX_JITTER: f64 = 100.0;
    const SHORTEST_TIMEOUT: Duration = Duration::from_millis(1);

    pub(super) fn validate(&self, scenario: &Scenario) -> Result<(), Error> {
        if !(0.0..=Self::MAX_JITTER).contains(&self.jitter) {
            let (jitter, most) = (self.jitter, Self::MAX_JITTER);
            return Err(Error::new(format!("jitter is {jitter}, but must be from 0 to {most}")));
        }
        let mut timeouts = scenario.timeout.iter().chain(&self.watch_timeout);
        if timeouts.any(|&timeout| timeout < Self::SHORTEST_TIMEOUT) {
            return Err(Error::new("a timeout must be at least 1ms"));
        }
        Ok(())
    }
}
