//! A model with fewer faults, against the scenario that has only those.

use super::dice::{Dice, dice, faults};
use super::{MOST_STATES, Variety, check_only, graph, plan, runner, thorough};
use crate::check::symbolic::Strategy;
use crate::spec::{Budgets, Fault};
use crate::system::time::{Channels, Clocks};
use crate::{Limit, Report, Scenario, System, Verdict};
use proptest::prelude::*;

fn check(system: &System, budgets: &Scenario) -> Report {
    let mut plan = plan(system, Clocks::Ignored, Channels::Exact);
    plan.semantics.budgets = Budgets::of(budgets);
    check_only(system, &thorough(), Strategy::DEFAULT, plan)
}

#[test]
fn smaller_budgets_refute_what_their_own_scenario_does_and_prove_nothing() {
    let seen = Variety::default();
    let compare = |(dice, faults, pick): (Dice, Scenario, prop::sample::Index)| {
        let whole = Scenario { nodes: dice.nodes, ..faults };
        let kinds: Vec<Fault> = whole.budgets().map(|(fault, _)| fault).collect();
        prop_assume!(!kinds.is_empty());
        let mut smaller = whole.clone();
        *smaller.budget_mut(*pick.get(&kinds)) -= 1;
        let protocol =
            Dice { panics: false, ..dice }.questioned().without(&["recovers", "settles"]);
        let (Ok(system), Ok(twin)) = (protocol.system(&whole), protocol.system(&smaller)) else {
            return Err(TestCaseError::reject("senseless"));
        };
        prop_assume!(graph(&system, MOST_STATES).is_some());
        let [part, all, twin] =
            [check(&system, &smaller), check(&system, &whole), check(&twin, &smaller)];
        prop_assume!(!matches!(all.limit, Some(Limit::Queue(_))));

        let is_alike = whole.keeps_mail_for_the_dead() == smaller.keeps_mail_for_the_dead();
        prop_assert!(!part.is_exhaustive);
        prop_assert!(!is_alike || part.states == twin.states, "{}\n{}", part, twin);
        for ((part, all), twin) in part.properties.iter().zip(&all.properties).zip(&twin.properties)
        {
            let [here, in_all, in_twin] =
                [part, all, twin].map(|it| it.verdict == Verdict::Violated);
            prop_assert_ne!(part.verdict, Verdict::Holds);
            prop_assert!((!here || in_all) && (!is_alike || here == in_twin), "{}", part.name);
            seen.note([
                ("safety", here && !part.is_liveness),
                ("liveness", here && part.is_liveness),
                ("needs every fault", in_all && !here),
            ]);
        }
        Ok(())
    };
    runner(300).run(&(dice(), faults(), any::<prop::sample::Index>()), compare).unwrap();
    seen.assert_each(10);
}
