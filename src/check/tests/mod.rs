//! The symbolic engine against its simple twins, on random actors under random faults.

mod dice;
mod floods;
mod oracle;
#[cfg(feature = "runtime")]
mod simulated;
mod stock;
mod timed;

use super::explicit::GraphSearch;
use super::findings::Findings;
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

        let report =
            check_only(&system, &thorough(), Strategy { first_round, scouts, collect_at }, plan);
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
fn a_search_that_needs_no_edges_finds_the_same_rows_in_the_same_order() {
    let seen = Variety::default();
    let compare = |(dice, faults): (Dice, Scenario)| {
        let protocol = Dice { panics: false, ..dice }.questioned();
        let Ok(system) = protocol.system(&Scenario { nodes: dice.nodes, ..faults }) else {
            return Err(TestCaseError::reject("senseless"));
        };
        let system = system.modelled(plan(&system, Clocks::Ignored, Channels::Exact).semantics);
        let system = system.expect("the dice are pure");
        let Some((rows, _)) = graph(&system, MOST_STATES) else {
            return Err(TestCaseError::reject("too large"));
        };
        let (rules, guard) = (&mut *system.rules(), Guard::new(&thorough()));
        let mut findings = Findings::new(&system.goals, &thorough());
        findings.drop(|kind| !kind.is_reachability());
        let mut search = GraphSearch::new(rules, &guard, &mut findings);
        while !search.is_complete() {
            search.advance(rules, u64::MAX, &mut findings).expect("there is no limit");
        }
        prop_assert!(search.rows().eq(rows.iter().cloned()));
        seen.note([("large", rows.len() > 100 && dice.nodes > 2)]);
        Ok(())
    };
    runner(400).run(&(dice(), faults()), compare).unwrap();
    seen.assert_each(10);
}
