//! Searching smaller fault budgets beside the whole.
//!
//! A search finds a liveness violation only once it is complete, which with fewer faults it is far sooner.
//! No fault has to happen, so the run that it finds is one of the whole scenario too.

use super::{AFTERTHOUGHT, Ladder, UNTIMED_DIVES};
use crate::Scenario;
use crate::check::options::Engine;
use crate::check::rung::{Plan, Reach};
use crate::spec::{Budgets, Fault};
use crate::system::time::{Clocks, Semantics};
use indexmap::IndexSet;

/// Later ones have too many faults to be much quicker than the whole.
const MOST_BUDGETS: usize = 64;

/// The budgets below `whole`, those with the fewest faults first.
fn below(whole: Budgets) -> impl Iterator<Item = Budgets> {
    let mut found = IndexSet::from([Budgets::default()]);
    (0..MOST_BUDGETS).map_while(move |index| {
        let budgets = found.get_index(index).copied().filter(|&it| it != whole)?;
        let with_one_more = Fault::ALL.into_iter().map(|fault| match whole[fault] {
            // Counting such faults would make states that the whole does not have.
            Scenario::UNLIMITED => budgets.with(fault, Scenario::UNLIMITED),
            most => budgets.with(fault, most.min(budgets[fault] + 1)),
        });
        found.extend(with_one_more.filter(|it| it[Fault::Recovery] <= it[Fault::Crash]));
        Some(budgets)
    })
}

impl Ladder<'_> {
    pub(super) fn has_fewer_faults(&self, plan: Plan) -> bool {
        plan.semantics.budgets != self.system.semantics.budgets
    }

    /// The newest model that the diagrams are at work on, with the smallest budgets that are yet to be
    /// searched in it, once the check has proved large.
    pub(super) fn plan_with_fewer_faults(&self) -> Option<Plan> {
        let is_worth_it = self.options.engine == Engine::Symbolic
            && self.spent > UNTIMED_DIVES.start
            && self.spent_on_fewer_faults <= AFTERTHOUGHT
            && !self.findings.open(|kind| !kind.is_recovery()).is_empty();
        let is_under_way =
            |plan: &Plan| self.rungs.iter().any(|it| it.plan == *plan && !it.findings.is_done());
        let model = self.tried.iter().rfind(|plan| {
            is_worth_it
                && plan.reach == Reach::All
                && !self.has_fewer_faults(**plan)
                && !plan.semantics.hoards_messages()
                && !matches!(plan.semantics.clocks, Clocks::Zones { .. })
                && is_under_way(plan)
        })?;
        below(model.semantics.budgets)
            .map(|budgets| Plan { semantics: Semantics { budgets, ..model.semantics }, ..*model })
            .find(|plan| !self.tried.contains(plan) || is_under_way(plan))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_below(scenario: &Scenario) -> Vec<[u32; 3]> {
        let shown = [Fault::Crash, Fault::Recovery, Fault::Loss];
        below(Budgets::of(scenario)).map(|it| shown.map(|fault| it[fault])).collect()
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
