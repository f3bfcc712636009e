//! Unlimited losses and duplications, and the models that fold repeated messages or leave ignored ones.

use super::dice::{Dice, dice, faults};
use super::{Variety, check_only, graph, plan, runner, thorough};
use crate::check::symbolic::Strategy;
use crate::system::time::{Channels, Clocks};
use crate::{Engine, Limit, Network, Options, Report, Scenario, System, Verdict};
use proptest::prelude::*;

fn folded(system: &System, channels: Channels) -> Option<[Report; 2]> {
    let plan = plan(system, Clocks::Ignored, channels);
    graph(&system.modelled(plan.semantics).ok()?, 2000)?;
    let strategy = Strategy { scouts: false, ..Strategy::DEFAULT };
    Some(
        [Engine::Symbolic, Engine::Stateright]
            .map(|engine| check_only(system, &Options { engine, ..thorough() }, strategy, plan)),
    )
}

#[test]
fn the_engines_prove_the_same_under_unlimited_faults_and_no_finite_budget_refutes_that() {
    let seen = Variety::default();
    let compare = |(dice, faults, kinds, channels): (Dice, Scenario, u8, Channels)| {
        let protocol = Dice { panics: false, ..dice.clone() }.questioned();
        let under = |budget: u32| {
            let [losses, duplications] =
                [1, 2].map(|kind| if kinds & kind != 0 { budget } else { 0 });
            protocol.system(&Scenario { nodes: dice.nodes, losses, duplications, ..faults.clone() })
        };
        let (Ok(flooded), Ok(finite)) = (under(Scenario::UNLIMITED), under(2)) else {
            return Err(TestCaseError::reject("senseless"));
        };
        let Some([report, twin]) =
            folded(&flooded, channels).filter(|_| graph(&finite, 4000).is_some())
        else {
            return Err(TestCaseError::reject("too large"));
        };
        let exact = check_only(
            &finite,
            &thorough(),
            Strategy::DEFAULT,
            plan(&finite, Clocks::Ignored, Channels::Exact),
        );
        // Which counterexample an engine tries is its own affair, and that one may not be real.
        for ((ours, theirs), exact) in
            report.properties.iter().zip(&twin.properties).zip(&exact.properties)
        {
            let holds = ours.verdict == Verdict::Holds;
            prop_assert_eq!(holds, theirs.verdict == Verdict::Holds, "{}\n{}", report, twin);
            prop_assert!(
                !holds || exact.verdict != Verdict::Violated,
                "{}\n{:?}",
                report,
                exact.trace
            );
            seen.note([
                ("liveness", holds && ours.is_liveness),
                ("violated", ours.verdict == Verdict::Violated),
            ]);
        }
        prop_assert!(!report.is_exhaustive || report.states == twin.states);
        seen.note([(
            "finite only if folded",
            report.is_exhaustive && matches!(exact.limit, Some(Limit::Queue(_))),
        )]);
        Ok(())
    };
    let channels = prop::sample::select(vec![Channels::Folded, Channels::Bag, Channels::Set]);
    runner(400).run(&(dice(), faults(), 1..=3_u8, channels), compare).unwrap();
    seen.assert_each(10);
}

#[test]
fn leaving_ignored_messages_in_flight_changes_no_verdict() {
    let seen = Variety::default();
    let compare = |(dice, faults): (Dice, Scenario)| {
        let scenario = Scenario { nodes: dice.nodes, network: Network::Unordered, ..faults };
        let protocol = Dice { panics: false, ..dice }.questioned();
        let Some(system) = protocol.system(&scenario).ok().filter(|it| graph(it, 4000).is_some())
        else {
            return Err(TestCaseError::reject("senseless or too large"));
        };
        let mut plan = plan(&system, Clocks::Ignored, Channels::Exact);
        let whole = check_only(&system, &thorough(), Strategy::DEFAULT, plan);
        plan.semantics.is_lazy = true;
        let lazy = check_only(&system, &thorough(), Strategy::DEFAULT, plan);
        prop_assume!(whole.is_exhaustive);
        for (ours, theirs) in lazy.properties.iter().zip(&whole.properties) {
            prop_assert!(
                [Verdict::Inconclusive, theirs.verdict].contains(&ours.verdict),
                "{}\n{}",
                lazy,
                whole
            );
            seen.note([("smaller", ours.verdict == Verdict::Holds && lazy.states < whole.states)]);
        }
        for (ours, theirs) in lazy.witnesses.iter().zip(&whole.witnesses) {
            prop_assert!(
                ours.reached.is_none() || ours.reached == theirs.reached,
                "{}\n{}",
                lazy,
                whole
            );
        }
        Ok(())
    };
    runner(400).run(&(dice(), faults()), compare).unwrap();
    seen.assert_each(10);
}
