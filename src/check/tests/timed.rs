//! Ticks against zones, on random actors whose timers have durations.

use super::dice::{Dice, timed};
use super::{Variety, check_only, graph, plan, runner, thorough};
use crate::check::rung::{Plan, Reach};
use crate::check::symbolic::Strategy;
use crate::run::Outlook;
use crate::system::goal::{Kind, Target};
use crate::system::time::{Channels, Clocks, Semantics};
use crate::{Ending, Engine, Limit, Options, Report, Scenario, Verdict};
use proptest::prelude::*;
use std::convert::Infallible;
use std::time::Duration;

const MILLISECOND: Clocks = Clocks::Ticks(1000);

fn verdicts(report: &Report) -> Vec<(&str, Verdict)> {
    report.properties.iter().map(|it| (&*it.name, it.verdict)).collect()
}

fn worst_cases(report: &Report) -> Vec<Option<[Duration; 2]>> {
    report
        .properties
        .iter()
        .map(|it| it.worst_case.as_ref().map(|it| [it.at_least, it.at_most]))
        .collect()
}

#[test]
fn ticks_and_zones_agree_on_verdicts_and_worst_cases_and_no_approximation_contradicts_them() {
    let seen = Variety::default();
    let compare = |(dice, scenario): (Dice, Scenario)| {
        let eventual_delay = scenario.max_delay.is_none().then_some(Duration::from_millis(1));
        let scenario = Scenario { eventual_delay, ..scenario };
        let Ok(system) = dice.questioned().without(&["recovers", "settles"]).system(&scenario)
        else {
            return Err(TestCaseError::reject("senseless"));
        };
        prop_assume!(graph(&system, 600).is_some());
        let only = |plan| check_only(&system, &thorough(), Strategy::DEFAULT, plan);
        let zones = only(plan(&system, Clocks::Zones { stopwatch: None }, Channels::Exact));
        prop_assume!(zones.is_exhaustive || zones.limit == Some(Limit::Panic));

        let (ticking, ladder) =
            (plan(&system, MILLISECOND, Channels::Exact), system.check(&thorough()));
        let ticks = only(ticking);
        if zones.limit == Some(Limit::Panic) {
            prop_assert_eq!([&ticks.limit, &ladder.limit], [&zones.limit; 2]);
            return Ok(());
        }
        prop_assert_eq!(verdicts(&ticks), verdicts(&zones), "{}\n{}", ticks, zones);
        prop_assert_eq!(verdicts(&ladder), verdicts(&zones), "{}\n{}", ladder, zones);
        prop_assert_eq!(worst_cases(&ladder), worst_cases(&ticks), "{}\n{}", ladder, ticks);
        for (ours, theirs) in ticks.witnesses.iter().zip(&zones.witnesses) {
            prop_assert_eq!(ours.reached, theirs.reached);
        }
        if u32::try_from(&ticks.states).is_ok_and(|states| states < 5000) {
            let explicit =
                Options { engine: Engine::Stateright, skip_worst_case: true, ..thorough() };
            let explicit = check_only(&system, &explicit, Strategy::DEFAULT, ticking);
            prop_assert_eq!(
                (&explicit.states, verdicts(&explicit)),
                (&ticks.states, verdicts(&ticks))
            );
        }

        // The stopwatch proves just what has a worst case.
        let stopwatch = only(Plan {
            reach: Reach::Widest,
            ..plan(&system, Clocks::Zones { stopwatch: Some(100_000) }, Channels::Exact)
        });
        prop_assert_eq!(worst_cases(&stopwatch), worst_cases(&ticks), "{}\n{}", stopwatch, ticks);
        prop_assert!(
            worst_cases(&ticks).into_iter().flatten().all(|[least, most]| least == most),
            "{}",
            ticks
        );

        let coarse = [
            (Clocks::Ticks(3000), Channels::Exact),
            (MILLISECOND, Channels::Folded),
            (MILLISECOND, Channels::Mingled),
            (MILLISECOND, Channels::Bag),
            (MILLISECOND, Channels::Set),
        ];
        let patient = Options { time_limit: Some(Duration::from_millis(100)), ..thorough() };
        let only = |plan| check_only(&system, &patient, Strategy::DEFAULT, plan);
        let coarse = coarse.map(|(clocks, channels)| only(plan(&system, clocks, channels)));
        let semantics = Semantics { ages_watches: false, ..ticking.semantics };
        let ageless = only(Plan { semantics, ..ticking });
        for report in coarse.iter().chain([&stopwatch, &ageless]) {
            for (rough, exact) in report.properties.iter().zip(&ticks.properties) {
                prop_assert!(
                    [Verdict::Inconclusive, exact.verdict].contains(&rough.verdict),
                    "{}\n{}",
                    report,
                    ticks
                );
                if let Some((rough, exact)) =
                    rough.worst_case.as_ref().zip(exact.worst_case.as_ref())
                {
                    prop_assert!(
                        (rough.at_least..=rough.at_most).contains(&exact.at_most),
                        "{}\n{}",
                        report,
                        ticks
                    );
                }
            }
        }
        seen.note([
            (
                "loop",
                zones.counterexamples().any(|trace| matches!(trace.ending, Ending::Loop { .. })),
            ),
            (
                "worst case",
                worst_cases(&ticks).into_iter().flatten().any(|[_, most]| !most.is_zero()),
            ),
            (
                "slow message",
                zones.counterexamples().any(|trace| trace.slowest_message > Some(Duration::ZERO)),
            ),
            ("pause", scenario.pauses > 0),
            ("watch", zones.timing.has_watches && scenario.crashes + scenario.partitions > 0),
            ("watch with no age", ageless.is_exhaustive && ageless.states < ticks.states),
            ("any delay", scenario.max_delay.is_none()),
        ]);
        Ok(())
    };
    runner(300).run(&timed(vec![None, Some(1), Some(1), Some(2), Some(4)]), compare).unwrap();
    seen.assert_each(10);
}

#[test]
fn recovery_in_zones_agrees_between_the_engines_and_with_a_fine_grid_of_times() {
    let seen = Variety::default();
    let compare = |(dice, scenario): (Dice, Scenario)| {
        let protocol =
            Dice { panics: false, ..dice }.questioned().promising(&["recovers", "settles"]);
        let Ok(system) = protocol.system(&scenario) else {
            return Err(TestCaseError::reject("senseless"));
        };
        let grid = system.modelled(plan(&system, Clocks::Ticks(250), Channels::Exact).semantics);
        let grid = grid.expect("the dice are pure");
        let Some((rows, _)) = graph(&grid, 4000) else {
            return Err(TestCaseError::reject("too large"));
        };
        let [ours, twin] = [Engine::Symbolic, Engine::Stateright]
            .map(|engine| system.check(&Options { engine, ..thorough() }));
        prop_assert_eq!(verdicts(&ours), verdicts(&twin), "{}\n{}", ours, twin);
        prop_assume!(!matches!(ours.limit, Some(Limit::Queue(_) | Limit::Backlog | Limit::Idle)));

        let rules = &mut *grid.rules();
        let mut outlook = Outlook::new(rules, rows);
        while outlook.widen(rules) {}
        for (goal, property) in grid.goals.iter().zip(&ours.properties) {
            let is_for_good = goal.kind == Kind::Recovery { is_for_good: true };
            let Ok(lost) = outlook.lost::<Infallible>(rules, goal.target, is_for_good, &|| Ok(()));
            let is_stranded = (outlook.rows.iter().zip(lost))
                .any(|(row, lost)| !lost.is_empty() && !rules.meets(Target::Allowance, row));
            let verdict = if is_stranded { Verdict::Violated } else { Verdict::Holds };
            prop_assert_eq!(property.verdict, verdict, "{}", ours);
            seen.note([("holds", !is_stranded), ("violated", is_stranded)]);
        }
        Ok(())
    };
    runner(300).run(&timed(vec![Some(1), Some(2)]), compare).unwrap();
    seen.assert_each(50);
}
