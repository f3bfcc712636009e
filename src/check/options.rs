//! How a check is run. Nothing here changes what is checked.

use crate::Trace;
use num_bigint::BigUint;
use serde::Serialize;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// Which search decides.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Engine {
    /// Saturation over decision diagrams
    #[default]
    Symbolic,
    /// stateright's breadth-first search, with the components of the state graph for liveness
    Stateright,
}

/// How long a search goes on once something is violated.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Until {
    /// No longer.
    FirstViolation,
    /// Until every property has a verdict.
    #[default]
    Decided,
    /// Until every state is counted and every witness has a verdict as well.
    Counted,
}

/// What is known so far, in a check that is still running.
#[derive(Clone, Debug)]
pub struct Progress {
    /// How many states have been found.
    pub states: BigUint,
    /// The properties that are known to be violated.
    pub violated: Vec<String>,
    /// The runs that have been found for them, unless the report is about to follow.
    pub counterexamples: Vec<Trace>,
}

pub(super) type Listener = dyn Fn(&Progress) + Send + Sync;

/// How a check is run.
#[derive(Clone, Default)]
pub struct Options {
    /// Which search decides.
    pub engine: Engine,
    /// How many threads the search may use. By default, one per core. The report is the same with any number.
    pub threads: Option<NonZeroUsize>,
    /// When to give up, inconclusive. By default, never.
    pub time_limit: Option<Duration>,
    /// How many bytes this check may use. By default, half of the machine's or container's.
    pub memory_limit: Option<u64>,
    /// How long to go on once something is violated.
    pub until: Until,
    /// Whether to find a trace to each witness, as well as to each violation.
    pub witness_traces: bool,
    /// Whether to leave out the worst-case times that `max-delay` otherwise gives.
    pub skip_worst_case: bool,
    /// Set this to end the check with what is known.
    pub interrupt: Arc<AtomicBool>,
    /// Called as more becomes known.
    pub progress: Option<Arc<Listener>>,
}

impl Options {
    pub(super) fn thread_count(&self) -> usize {
        // The system's answer comes from several files, which takes as long as a small check.
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        self.threads.map_or_else(|| *CORES, usize::from)
    }
}
