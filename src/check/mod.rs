//! Deciding the properties of a system.

mod dives;
mod explicit;
mod findings;
mod growth;
mod json;
mod ladder;
mod lasso;
mod limits;
mod onward;
mod options;
mod plans;
mod realise;
mod report;
mod rung;
mod solve;
mod stock;
mod symbolic;
#[cfg(test)]
mod tests;
mod text;
mod way;

pub(crate) use onward::nearest_violation;
pub use options::{Engine, Options, Progress, Until};
pub use report::{PropertyReport, Report, Verdict, WitnessReport, WorstCase};
pub use solve::{Solution, Unknown};

use crate::{Checkable, Protocol, Scenario, System};
use ladder::Ladder;
use limits::Guard;
use std::{panic, thread};

/// A thread for a search. Diagrams are walked recursively, to the depth of every channel being full.
fn searcher(scenario: &Scenario, guard: &Guard) -> thread::Builder {
    let depth = scenario.nodes * (scenario.nodes + 1) * (scenario.longest_queue() as usize + 1);
    let bytes = depth.saturating_mul(1 << 10).min(guard.memory_limit() as usize / 2);
    thread::Builder::new().stack_size(bytes.clamp(16 << 20, 512 << 20))
}

impl System {
    /// Decides every property and witness.
    pub fn check(&self, options: &Options) -> Report {
        self.check_with(options, |_| {})
    }

    fn check_with(&self, options: &Options, tune: impl FnOnce(&mut Ladder)) -> Report {
        let guard = Guard::new(options);
        let mut ladder = Ladder::new(self, options, &guard);
        tune(&mut ladder);
        thread::scope(|scope| {
            let searcher = searcher(self.scenario(), &guard).spawn_scoped(scope, || ladder.climb());
            match searcher.map(|searcher| searcher.join()) {
                Ok(Ok(())) => {}
                Ok(Err(payload)) => panic::resume_unwind(payload),
                Err(_) => _ = guard.out_of_memory(),
            }
        });
        Report::new(self, options.engine, ladder.findings, ladder.notes, &guard)
    }
}

impl<A: Checkable> Protocol<A> {
    /// Checks this protocol in a test.
    ///
    /// # Panics
    ///
    /// With the report and its counterexample, unless everything holds.
    #[track_caller]
    pub fn assert_holds(&self, scenario: &Scenario) {
        let options = Options { until: Until::FirstViolation, ..Options::default() };
        match self.system(scenario).map(|system| system.check(&options)) {
            Ok(report) => assert!(report.verdict() == Verdict::Holds, "\n{report}"),
            Err(error) => panic!("{error}"),
        }
    }
}
