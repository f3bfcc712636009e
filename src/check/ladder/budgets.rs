//! Searching smaller fault budgets beside the whole.
//!
//! A search finds a liveness violation only once it is complete, which with fewer faults it is far sooner.
//! No fault has to happen, so the run that it finds is one of the whole scenario too.

use super::{Ladder, UNTIMED_DIVES};
use crate::Scenario;
use crate::check::options::Engine;
use crate::check::rung::{Plan, Reach, Rung};
use crate::spec::{Budgets, Fault};
use crate::system::time::{Clocks, Semantics};
use indexmap::IndexSet;

/// The budgets below a scenario's own, those with the fewest faults first.
pub(super) struct SmallerBudgets {
    whole: Budgets,
    found: IndexSet<Budgets>,
    searched: usize,
    /// The effort that they have had together.
    pub spent: u64,
}

impl SmallerBudgets {
    pub fn new(whole: Budgets) -> Self {
        Self { whole, found: [Budgets::default()].into(), searched: 0, spent: 0 }
    }

    /// The one whose turn it is.
    fn current(&self) -> Option<Budgets> {
        self.found.get_index(self.searched).copied().filter(|&it| it != self.whole)
    }

    fn go_on(&mut self) {
        let Some(current) = self.current() else { return };
        for fault in Fault::ALL {
            let more = match self.whole[fault] {
                // Counting such faults would make states that the whole does not have.
                Scenario::UNLIMITED => Scenario::UNLIMITED,
                most => most.min(current[fault] + 1),
            };
            let next = current.with(fault, more);
            if next[Fault::Recovery] <= next[Fault::Crash] {
                self.found.insert(next);
            }
        }
        self.searched += 1;
    }

    /// Takes note of a round of the current one.
    pub fn learn(&mut self, rung: &Rung) {
        self.spent = rung.spent;
        if rung.findings.is_done() {
            self.go_on();
        }
    }
}

impl Ladder<'_> {
    pub(super) fn has_fewer_faults(&self, plan: Plan) -> bool {
        plan.semantics.budgets != self.system.semantics.budgets
    }

    /// The newest model that the diagrams are at work on, with the next smaller budgets, once the check has
    /// proved large.
    pub(super) fn plan_with_fewer_faults(&self) -> Option<Plan> {
        let is_worth_it = self.options.engine == Engine::Symbolic
            && self.spent > UNTIMED_DIVES.start
            && !self.findings.open(|kind| !kind.is_recovery()).is_empty();
        let budgets = self.smaller.current().filter(|_| is_worth_it)?;
        let is_model = |plan: &&Plan| {
            plan.reach == Reach::All
                && !self.has_fewer_faults(**plan)
                && !plan.semantics.hoards_messages()
                && !matches!(plan.semantics.clocks, Clocks::Zones { .. })
                && self.rungs.iter().any(|rung| rung.plan == **plan)
        };
        let model = self.tried.iter().rfind(is_model)?;
        Some(Plan { semantics: Semantics { budgets, ..model.semantics }, ..*model })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_below(scenario: &Scenario) -> Vec<[u32; 3]> {
        let mut smaller = SmallerBudgets::new(Budgets::of(scenario));
        let next = || smaller.current().inspect(|_| smaller.go_on());
        let shown = [Fault::Crash, Fault::Recovery, Fault::Loss];
        std::iter::from_fn(next).map(|it| shown.map(|fault| it[fault])).collect()
    }

    #[test]
    fn every_smaller_budget_that_makes_sense_comes_once_and_the_fewest_faults_first() {
        const ANY: u32 = Scenario::UNLIMITED;
        let restarts = Scenario { crashes: 2, recoveries: 2, ..Scenario::default() };
        assert_eq!(all_below(&restarts), [[0, 0, 0], [1, 0, 0], [2, 0, 0], [1, 1, 0], [2, 1, 0]]);
        let lossy = Scenario { crashes: 1, losses: ANY, ..Scenario::default() };
        assert_eq!(all_below(&lossy), [[0, 0, 0], [1, 0, 0], [0, 0, ANY]]);
        assert!(all_below(&Scenario::default()).is_empty());
    }
}
