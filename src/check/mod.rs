//! Deciding the properties of a system.

mod explicit;
mod findings;
mod lasso;
mod limits;
mod options;
mod report;
mod short_hash;
mod stock;
mod symbolic;
#[cfg(test)]
mod tests;

pub(crate) use lasso::Debts;
pub use limits::Limit;
pub use options::{Engine, Options, Progress, Until};
pub use report::{PropertyReport, Report, Verdict, WitnessReport};

use crate::{Checkable, Protocol, Scenario, System};
use findings::Findings;
use limits::{Guard, Stop};
use std::{panic, thread};

/// Diagrams are walked recursively, to the depth of every channel being full.
fn stack_bytes(scenario: &Scenario) -> usize {
    let depth = scenario.nodes * (scenario.nodes + 1) * (scenario.longest_queue() as usize + 1);
    depth.saturating_mul(1 << 10).clamp(16 << 20, 512 << 20)
}

impl System {
    /// Decides every property and witness.
    pub fn check(&self, options: &Options) -> Report {
        self.check_with(options, |guard, findings| match options.engine {
            Engine::Symbolic => {
                symbolic::search(&mut self.rules(), guard, findings, symbolic::Strategy::DEFAULT)
            }
            Engine::Stateright => {
                let threads = options.threads.or(thread::available_parallelism().ok());
                stock::search(self, threads.map_or(1, usize::from), guard, findings)
            }
        })
    }

    fn check_with(
        &self,
        options: &Options,
        search: impl FnOnce(&Guard, &mut Findings) -> Result<(), Stop> + Send,
    ) -> Report {
        let guard = Guard::new(options);
        let mut findings = Findings::new(&self.rules().goals, options);
        thread::scope(|scope| {
            // Whether or not it is stopped, the findings say what is known and the guard says why.
            let search = || search(&guard, &mut findings).is_ok();
            let searcher = thread::Builder::new()
                .stack_size(stack_bytes(self.scenario()))
                .spawn_scoped(scope, search);
            searcher
                .expect("the search needs a thread")
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload));
        });
        Report::new(&mut self.rules(), self.protocol(), options.engine, &findings, &guard)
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
