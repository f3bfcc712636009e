//! Unlimited losses and duplications, and the models that fold repeated messages or leave or forget ignored ones.

use super::dice::{Dice, dice, faults};
use super::{Variety, check_only, graph, plan, runner, thorough};
use crate::check::explicit::GraphSearch;
use crate::check::findings::Findings;
use crate::check::limits::Guard;
use crate::check::symbolic::Strategy;
use crate::system::slot::Slot;
use crate::system::time::{Channels, Clocks};
use crate::{
    Condition, Ending, Engine, Limit, Network, Node, Options, Report, Scenario, System, Timers,
    Until, Verdict,
};
use proptest::prelude::*;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;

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
    let channels = prop::sample::select(vec![
        Channels::Folded,
        Channels::Mingled,
        Channels::Bag,
        Channels::Set,
    ]);
    runner(400).run(&(dice(), faults(), 1..=3_u8, channels), compare).unwrap();
    seen.assert_each(10);
}

#[test]
fn a_state_that_a_fair_run_keeps_coming_back_to_is_not_ruled_out_by_folding() {
    let seen = Variety::default();
    let compare = |(dice, faults, has_faults): (Dice, Scenario, bool)| {
        let (nodes, talk) = (dice.nodes.min(2), dice.talk / 2.0);
        let dice = Dice { nodes, talk, bursts: true, climbs: false, panics: false, ..dice };
        let places = (0..nodes).flat_map(|id| (0..dice.states).map(move |state| (id, state)));
        let protocol =
            places.fold(Dice { is_bounded: false, ..dice }.protocol(), |protocol, (id, state)| {
                let is_elsewhere =
                    move |it: &Node<Dice>| it.id != id.into() || it.state != Some(&state);
                protocol.eventually(&format!("{id} leaves {state}"), Condition::each(is_elsewhere))
            });
        let faults = if has_faults { faults } else { Scenario::default() };
        let system = protocol.system(&Scenario { nodes, queue_limit: Some(5), ..faults });
        let Ok(system) = system else { return Err(TestCaseError::reject("senseless")) };
        let check = |channels| {
            let plan = plan(&system, Clocks::Ignored, channels);
            graph(&system.modelled(plan.semantics).ok()?, 1000)?;
            Some(check_only(&system, &thorough(), Strategy::DEFAULT, plan))
        };
        let Some(exact) = check(Channels::Exact) else {
            return Err(TestCaseError::reject("too large"));
        };
        let loops = exact.counterexamples().any(|it| matches!(it.ending, Ending::Loop { .. }));
        prop_assume!(loops);
        for report in
            [Channels::Folded, Channels::Mingled, Channels::Bag].into_iter().filter_map(check)
        {
            for (rough, real) in report.properties.iter().zip(&exact.properties) {
                let holds = rough.verdict == Verdict::Holds;
                prop_assert!(!holds || real.verdict != Verdict::Violated, "{}\n{}", report, exact);
                seen.note([("proved beside a loop", holds && rough.is_liveness)]);
            }
        }
        Ok(())
    };
    runner(300).run(&(dice(), faults(), prop::bool::weighted(0.3)), compare).unwrap();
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

#[test]
fn forgetting_stale_messages_changes_nothing_that_the_nodes_and_monitors_reach() {
    let seen = Variety::default();
    let compare = |(dice, faults, is_set, threads): (Dice, Scenario, bool, usize)| {
        let (network, timers) = (Network::Unordered, Timers::Free);
        let scenario =
            Scenario { nodes: dice.nodes, network, timers, queue_limit: Some(8), ..faults };
        let protocol = Dice { panics: false, is_deaf: true, ..dice }.questioned();
        let Ok(system) = protocol.without(&["quiet", "carried"]).system(&scenario) else {
            return Err(TestCaseError::reject("senseless"));
        };
        let mut plan =
            plan(&system, Clocks::Ignored, if is_set { Channels::Set } else { Channels::Exact });
        plan.semantics.is_lazy = !is_set;
        let fresh = || system.modelled(plan.semantics).expect("the dice are pure");
        prop_assume!(graph(&fresh(), 2000).is_some());

        // The search that forgets goes first, so that it finds no step worked out for it.
        let (model, threads) = (fresh(), NonZeroUsize::new(threads));
        let [few, all] = [Until::Decided, Until::Counted].map(|until| {
            let options = Options { until, threads, ..thorough() };
            let (rules, mut findings) = (&mut *model.rules(), Findings::new(&[], &options));
            let mut search = GraphSearch::forgetful(rules, &Guard::new(&options), &mut findings);
            search.rows_per_sheet = 8;
            while !search.is_complete() {
                search.advance(rules, 1 << 9, &mut findings).expect("there is no limit");
            }
            let sights = search.rows().map(|row| {
                (Vec::from_iter(row.locals()), Vec::from_iter(row.word(Slot::Monitor(0))))
            });
            (BTreeSet::from_iter(sights), search.states(), findings.overflowed)
        });
        prop_assume!(!all.2);
        prop_assert_eq!(&few.0, &all.0);

        // With so short a first round, it is the scout that decides.
        let strategy = Strategy { first_round: 1, ..Strategy::DEFAULT };
        let [ours, theirs] = [Until::Decided, Until::Counted].map(|until| {
            let report = check_only(&system, &Options { until, ..thorough() }, strategy, plan);
            Vec::from_iter(report.properties.iter().map(|it| it.verdict == Verdict::Holds))
        });
        prop_assert_eq!(&ours, &theirs);
        seen.note([
            ("fewer rows", few.1 < all.1 && !is_set),
            ("fewer sets", few.1 < all.1 && is_set),
            ("proved", few.1 < all.1 && ours.contains(&true)),
        ]);
        Ok(())
    };
    runner(400).run(&(dice(), faults(), any::<bool>(), 1..=2_usize), compare).unwrap();
    seen.assert_each(10);
}
