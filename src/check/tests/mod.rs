//! The symbolic engine against its simple twins, on random actors under random faults.

mod budgets;
mod dice;
mod floods;
mod oracle;
#[cfg(feature = "runtime")]
mod simulated;
mod stock;
mod timed;

use super::explicit::GraphSearch;
use super::findings::{Finding, Findings};
use super::limits::Guard;
use super::rung::{Plan, Reach};
use super::symbolic::Strategy;
use crate::system::goal::Kind;
use crate::system::time::{Channels, Clocks, Semantics};
use crate::{Ending, Engine, Event, Limit, Options, Report, Row, Scenario, System, Until, Verdict};
use dice::{Dice, dice, faults};
use indexmap::IndexSet;
use petgraph::graphmap::DiGraphMap;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use stateright::Model;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

const MOST_STATES: usize = 4000;

fn runner(cases: u32) -> TestRunner {
    let number =
        |name, default| std::env::var(name).map_or(default, |text| text.parse().expect("a number"));
    TestRunner::new(Config {
        cases: number("PROPTEST_CASES", cases),
        rng_seed: RngSeed::Fixed(number("PROPTEST_RNG_SEED", 1).into()),
        failure_persistence: None,
        max_global_rejects: u32::MAX,
        ..Config::default()
    })
}

fn thorough() -> Options {
    Options {
        until: Until::Counted,
        witness_traces: true,
        threads: NonZeroUsize::new(1),
        ..Options::default()
    }
}

/// The check of one model alone.
fn check_only(system: &System, options: &Options, strategy: Strategy, plan: Plan) -> Report {
    system
        .check_with(options, |ladder| (ladder.strategy, ladder.only) = (strategy, Some(vec![plan])))
}

fn plan(system: &System, clocks: Clocks, channels: Channels) -> Plan {
    Plan { semantics: Semantics { clocks, channels, ..system.semantics }, reach: Reach::All }
}

/// Counts the kinds of case, so that a test can tell that it has met each.
#[derive(Default)]
struct Variety(RefCell<BTreeMap<&'static str, u32>>);

impl Variety {
    fn note<const N: usize>(&self, kinds: [(&'static str, bool); N]) {
        for (kind, is_seen) in kinds {
            *self.0.borrow_mut().entry(kind).or_default() += u32::from(is_seen);
        }
    }

    #[track_caller]
    fn assert_each(&self, least: u32) {
        assert!(
            self.0.borrow().values().all(|&count| count >= least),
            "the cases lack variety: {:?}",
            self.0
        );
    }
}

/// The whole state graph, through `stateright::Model` alone, unless it is too large.
fn graph(system: &System, most: usize) -> Option<(IndexSet<Row>, DiGraphMap<usize, ()>)> {
    let (mut rows, mut edges) = (IndexSet::from_iter(system.init_states()), DiGraphMap::new());
    for index in 0..=most {
        let Some(row) = rows.get_index(index) else { return Some((rows, edges)) };
        for next in system.next_states(row) {
            edges.add_edge(index, rows.insert_full(next).0, ());
        }
    }
    None
}

/// Whether a liveness property holds only because the cycles that violate it are unfair.
fn needs_fairness(
    system: &System,
    report: &Report,
    rows: &IndexSet<Row>,
    edges: &DiGraphMap<usize, ()>,
) -> bool {
    let components = petgraph::algo::kosaraju_scc(edges).into_iter();
    let on_cycles: Vec<_> = components
        .filter(|it| it.len() > 1 || edges.contains_edge(it[0], it[0]))
        .flatten()
        .collect();
    let rules = system.rules();
    let mut liveness = system
        .goals
        .iter()
        .filter(|goal| goal.kind == Kind::Liveness && goal.target.is_about_states());
    liveness.any(|goal| {
        report.property(&goal.name).is_some_and(|property| property.verdict == Verdict::Holds)
            && on_cycles.iter().any(|&row| rules.meets(goal.target, &rows[row]))
    })
}

fn assert_same(report: &Report, twin: &Report) -> Result<(), TestCaseError> {
    if twin.limit == Some(Limit::Panic) {
        // Each search stops at the panic, with more or less else known.
        let story =
            |report: &Report| report.property("no-panic").map(|property| property.trace.clone());
        prop_assert_eq!(story(report), story(twin));
        return Ok(());
    }
    let summary = |it: &Report| {
        (it.states.clone(), it.verdict(), it.limit.clone(), it.is_bounded, it.is_exhaustive)
    };
    prop_assert_eq!(summary(report), summary(twin));
    for (ours, theirs) in report.properties.iter().zip(&twin.properties) {
        prop_assert_eq!(ours.verdict, theirs.verdict, "{}", ours.name);
        prop_assert_eq!(ours.trace.is_some(), ours.verdict == Verdict::Violated);
        if !ours.is_liveness {
            prop_assert_eq!(&ours.trace, &theirs.trace);
        }
    }
    prop_assert_eq!(&report.run_to_bound, &twin.run_to_bound);
    for (ours, theirs) in report.witnesses.iter().zip(&twin.witnesses) {
        prop_assert_eq!((ours.reached, &ours.trace), (theirs.reached, &theirs.trace));
    }
    Ok(())
}

#[test]
fn diagrams_agree_with_the_explicit_graph_on_counts_verdicts_and_shortest_traces() {
    // Tiny rounds and constant collection reach the code that otherwise only huge models do.
    let strategy = (
        prop::sample::select(vec![16, 512, 1 << 20]),
        proptest::bool::weighted(0.2),
        proptest::option::weighted(0.3, 0..4096_u64),
    );
    let seen = Variety::default();
    let compare = |(dice, faults, (first_round, scouts, collect_at)): (Dice, Scenario, _)| {
        let Ok(system) = dice.questioned().system(&Scenario { nodes: dice.nodes, ..faults }) else {
            return Err(TestCaseError::reject("senseless"));
        };
        let Some((rows, edges)) = graph(&system, MOST_STATES) else {
            return Err(TestCaseError::reject("too large"));
        };
        let plan = plan(&system, Clocks::Ignored, Channels::Exact);
        let twin = check_only(
            &system,
            &Options { engine: Engine::Stateright, ..thorough() },
            Strategy::DEFAULT,
            plan,
        );

        let report = check_only(
            &system,
            &thorough(),
            Strategy { first_round, scouts, collect_at, ..Strategy::DEFAULT },
            plan,
        );
        assert_same(&report, &twin)?;
        prop_assert!(twin.limit == Some(Limit::Panic) || report.states == rows.len().into());

        let ends =
            |wanted: fn(Ending) -> bool| report.counterexamples().any(|trace| wanted(trace.ending));
        let tells = |wanted: fn(&Event) -> bool| {
            report.counterexamples().flat_map(|trace| &trace.moments).any(|it| wanted(&it.event))
        };
        let has = |name, verdict| report.property(name).is_some_and(|it| it.verdict == verdict);
        let kinds = [
            ("livelock", ends(|ending| matches!(ending, Ending::Loop { .. }))),
            ("end state", ends(|ending| ending == Ending::EndState)),
            ("no way back", ends(|ending| ending == Ending::NoWayBack)),
            ("unanswered", has("each answered", Verdict::Violated)),
            ("answered", has("each answered", Verdict::Holds)),
            (
                "recovers but need not",
                has("recovers", Verdict::Holds) && has("often", Verdict::Violated),
            ),
            ("watched", has("watched", Verdict::Violated)),
            ("unfair cycle", needs_fairness(&system, &report, &rows, &edges)),
            ("panic", report.limit == Some(Limit::Panic)),
            ("overflow", matches!(report.limit, Some(Limit::Queue(_)))),
            ("bounded", report.is_bounded),
            ("doubt", report.run_to_bound.is_some()),
            ("torn", tells(|event| matches!(event, Event::Torn { .. }))),
            ("torn start", tells(|event| matches!(event, Event::TornStart { .. }))),
            ("pause", tells(|event| matches!(event, Event::Pause { .. }))),
            ("surviving mail", tells(|event| matches!(event, Event::Miss(_)))),
            ("exhaustive", report.is_exhaustive && rows.len() > 100),
        ];
        seen.note(kinds);
        Ok(())
    };
    runner(1500).run(&(dice(), faults(), strategy), compare).unwrap();
    seen.assert_each(10);
}

#[test]
fn neither_threads_nor_passing_over_detours_change_the_rows_that_a_search_finds_or_their_order() {
    let seen = Variety::default();
    let compare = |(dice, faults, needs_edges): (Dice, Scenario, bool)| {
        let protocol = Dice { panics: false, ..dice }.questioned();
        let Ok(system) = protocol.system(&Scenario { nodes: dice.nodes, ..faults }) else {
            return Err(TestCaseError::reject("senseless"));
        };
        let semantics = plan(&system, Clocks::Ignored, Channels::Exact).semantics;
        let fresh = || system.modelled(semantics).expect("the dice are pure");
        let Some((rows, _)) = graph(&fresh(), MOST_STATES) else {
            return Err(TestCaseError::reject("too large"));
        };
        let search = |threads| {
            let (system, options) =
                (fresh(), Options { threads: NonZeroUsize::new(threads), ..thorough() });
            let (rules, mut findings) =
                (&mut *system.rules(), Findings::new(&system.goals, &options));
            findings.drop(|kind| !kind.is_reachability() && !needs_edges);
            let mut search = GraphSearch::new(rules, &Guard::new(&options), &mut findings);
            search.rows_per_sheet = 8;
            while !search.is_complete() {
                search.advance(rules, 1 << 12, &mut findings).expect("there is no limit");
            }
            let runs = findings.goals.into_iter().map(|(_, finding)| match finding {
                Finding::Reached(run) => run.map(|run| run.steps),
                _ => None,
            });
            (Vec::from_iter(search.rows()), Vec::from_iter(runs), findings.overflowed)
        };
        let alone = search(1);
        prop_assert!(needs_edges || alone.0.iter().eq(&rows));
        prop_assert!(alone == search(3));
        let is_large = rows.len() > 100 && dice.nodes > 2;
        seen.note([("edges", is_large && needs_edges), ("no edges", is_large && !needs_edges)]);
        Ok(())
    };
    runner(500).run(&(dice(), faults(), any::<bool>()), compare).unwrap();
    seen.assert_each(10);
}

#[test]
fn a_check_gives_the_same_report_however_many_threads_play_ahead() {
    let seen = Variety::default();
    let compare = |(dice, scenario): (Dice, Scenario)| {
        let eventual_delay = scenario.max_delay.is_none().then_some(Duration::from_millis(1));
        let Ok(system) = dice.questioned().system(&Scenario { eventual_delay, ..scenario }) else {
            return Err(TestCaseError::reject("senseless"));
        };
        prop_assume!(graph(&system, 600).is_some());
        let check = |threads, plays_ahead_from, time_limit| {
            let options = Options { threads: NonZeroUsize::new(threads), time_limit, ..thorough() };
            let strategy = Strategy { first_round: 64, plays_ahead_from, ..Strategy::DEFAULT };
            let report = system.check_with(&options, |ladder| ladder.strategy = strategy);
            Report { elapsed: Duration::ZERO, ..report }
        };
        let unbooked = check(1, u64::MAX, Some(Duration::from_millis(100)));
        prop_assume!(!matches!(unbooked.limit, Some(Limit::Time(_))));
        let (alone, shared) = (check(1, 0, None), check(4, 0, None));
        prop_assert_eq!(alone.to_string(), shared.to_string());
        if unbooked.limit.is_none() {
            let verdicts = |it: &Report| Vec::from_iter(it.properties.iter().map(|it| it.verdict));
            prop_assert_eq!(verdicts(&unbooked), verdicts(&shared));
        }
        let has = |verdict| shared.properties.iter().any(|it| it.verdict == verdict);
        seen.note([("mixed", has(Verdict::Holds) && has(Verdict::Violated))]);
        Ok(())
    };
    runner(200).run(&dice::timed(vec![None, Some(1), Some(2)]), compare).unwrap();
    seen.assert_each(10);
}
