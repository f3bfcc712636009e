//! Deciding the properties of a system.

mod explicit;
mod findings;
mod json;
mod lasso;
mod limits;
mod options;
mod report;
mod stock;
mod symbolic;
#[cfg(test)]
mod tests;
mod text;

pub use limits::Limit;
pub use options::{Engine, Options, Progress, Until};
pub use report::{PropertyReport, Report, Verdict, WitnessReport};

use crate::system::goal::Kind;
use crate::{Checkable, Protocol, Scenario, System};
use findings::Findings;
use limits::{Guard, Stop};
use std::{panic, thread};

type Search<'a> = dyn Fn(&Guard, &mut Findings) -> Result<(), Stop> + Sync + 'a;

/// Diagrams are walked recursively, to the depth of every channel being full.
fn stack_bytes(scenario: &Scenario, guard: &Guard) -> usize {
    let depth = scenario.nodes * (scenario.nodes + 1) * (scenario.longest_queue() as usize + 1);
    depth.saturating_mul(1 << 10).min(guard.memory_limit() as usize / 2).clamp(16 << 20, 512 << 20)
}

impl System {
    /// Decides every property and witness.
    pub fn check(&self, options: &Options) -> Report {
        let own = self.afresh().unwrap_or_else(|_| self.clone());
        own.check_with(options, &|guard, findings| match options.engine {
            Engine::Symbolic => {
                symbolic::search(&mut own.rules(), guard, findings, symbolic::Strategy::DEFAULT)
            }
            Engine::Stateright => {
                let threads = options.threads.or(thread::available_parallelism().ok());
                stock::search(&own, threads.map_or(1, usize::from), guard, findings)
            }
        })
    }

    fn check_with(&self, options: &Options, search: &Search) -> Report {
        let guard = Guard::new(options);
        let mut findings = Findings::new(&self.goals, options);
        thread::scope(|scope| {
            // Whether or not it is stopped, the findings say what is known and the guard says why.
            let search = || {
                search(&guard, &mut findings)
                    .and_then(|()| self.search_edge_of_bound(search, &guard, &mut findings))
            };
            let searcher = thread::Builder::new()
                .stack_size(stack_bytes(self.scenario(), &guard))
                .spawn_scoped(scope, search);
            match searcher.map(|searcher| searcher.join()) {
                Ok(Ok(_)) => {}
                Ok(Err(payload)) => panic::resume_unwind(payload),
                Err(_) => _ = guard.out_of_memory(),
            }
        });
        Report::new(&mut self.rules(), self.protocol(), options.engine, &findings, &guard)
    }

    /// A livelock that counts its rounds is no cycle: it runs into the bound. So a liveness property
    /// stands only if it also holds of the runs that stop at the bound's edge.
    fn search_edge_of_bound(
        &self,
        search: &Search,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        if !self.rules().meets_bound || findings.overflowed || !findings.has_liveness_ruled_out() {
            return Ok(());
        }
        let mut again = findings.reopen_liveness();
        self.rules().waive_steps_past_bound(true);
        let searched = if again.is_done() { Ok(()) } else { search(guard, &mut again) };
        self.rules().waive_steps_past_bound(false);
        findings.confirm(&again);
        searched?;
        if findings.open(|kind| kind == Kind::Liveness).is_empty() {
            Ok(())
        } else {
            Err(guard.stop(Limit::Bound))
        }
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
