//! The symbolic engine against its simple twins, on random actors under random faults.

mod dice;

use super::symbolic::{self, Strategy};
use crate::system::goal::Kind;
use crate::{
    Ending, Engine, Limit, Network, Options, Report, Row, Scenario, System, Timers, Until, Verdict,
};
use dice::{Dice, dice, faults};
use indexmap::IndexSet;
use petgraph::graphmap::DiGraphMap;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use stateright::actor::{self, ActorModel};
use stateright::{Checker, Expectation, Model};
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

/// The whole state graph, through `stateright::Model` alone, unless it is too large.
fn graph(system: &System) -> Option<(IndexSet<Row>, DiGraphMap<usize, ()>)> {
    let (mut rows, mut edges) = (IndexSet::from_iter(system.init_states()), DiGraphMap::new());
    for index in 0..=MOST_STATES {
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
            && on_cycles.iter().any(|&row| rules.meets(goal.target, rows[row].locals()))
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
    let seen = RefCell::new(BTreeMap::<&str, u32>::new());
    let compare = |(dice, faults, (first_round, scouts, collect_at)): (Dice, Scenario, _)| {
        let fresh = || dice.protocol().system(&Scenario { nodes: dice.nodes, ..faults.clone() });
        let Ok(system) = fresh() else { return Err(TestCaseError::reject("senseless")) };
        let Some((rows, edges)) = graph(&system) else {
            return Err(TestCaseError::reject("too large"));
        };
        let twin = system.check(&Options { engine: Engine::Stateright, ..thorough() });

        let (ours, strategy) = (fresh()?, Strategy { first_round, scouts, collect_at });
        let report = ours.check_with(&thorough(), &|guard, findings| {
            symbolic::search(&mut ours.rules(), guard, findings, strategy)
        });
        assert_same(&report, &twin)?;
        prop_assert!(twin.limit == Some(Limit::Panic) || report.states == rows.len().into());

        let ends =
            |wanted: fn(Ending) -> bool| report.counterexamples().any(|trace| wanted(trace.ending));
        let kinds = [
            ("livelock", ends(|ending| matches!(ending, Ending::Loop { .. }))),
            ("end state", ends(|ending| ending == Ending::EndState)),
            ("unfair cycle", needs_fairness(&system, &report, &rows, &edges)),
            ("panic", report.limit == Some(Limit::Panic)),
            ("overflow", matches!(report.limit, Some(Limit::Queue(_)))),
            ("bounded", report.is_bounded),
            ("exhaustive", report.is_exhaustive && rows.len() > 100),
        ];
        for (kind, is_seen) in kinds {
            *seen.borrow_mut().entry(kind).or_default() += u32::from(is_seen);
        }
        Ok(())
    };
    runner(1500).run(&(dice(), faults(), strategy), compare).unwrap();
    assert!(seen.borrow().values().all(|&count| count >= 10), "the cases lack variety: {seen:?}");
}

/// stateright 0.31 hashes sets without their lengths, so states that differ only in which node has
/// a timer or a choice can merge. With messages alone it counts correctly.
#[test]
fn counts_agree_with_stock_actor_model_without_faults() {
    let compare = |(dice, network): (Dice, Network)| {
        let timers = if dice.nodes == 1 { dice.timers } else { 0 };
        let dice = Dice {
            timers,
            chooses: false,
            panics: false,
            is_bounded: false,
            talk: dice.talk + 0.2,
            ..dice
        };
        let scenario =
            Scenario { nodes: dice.nodes, network, timers: Timers::Free, ..Scenario::default() };
        let system = dice.protocol().system(&scenario)?;
        prop_assume!(graph(&system).is_some());
        let report = system.check(&thorough());
        prop_assume!(report.is_exhaustive);

        let network = match network {
            Network::Fifo => actor::Network::new_ordered([]),
            Network::Unordered => actor::Network::new_unordered_nonduplicating([]),
        };
        let stock = ActorModel::<Dice>::new((), ())
            .actors(vec![dice.clone(); dice.nodes])
            .init_network(network);
        let stock =
            stock.property(Expectation::Always, "true", |_, _| true).checker().spawn_bfs().join();
        prop_assert_eq!(report.states, stock.unique_state_count().into());
        Ok(())
    };
    runner(300)
        .run(&(dice(), prop::sample::select(vec![Network::Fifo, Network::Unordered])), compare)
        .unwrap();
}
