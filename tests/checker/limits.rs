//! Nothing that stops a search short can turn into a pass.

use crate::script::Input::{Message, Start, Timer};
use crate::script::{Script, arm, is, nobody_is, script, send};
use crate::{hustings, nodes, on_both_engines};
use hustings::{Ending, Engine, Limit, Options, Protocol, Scenario, Timeout, Until, Verdict};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

/// Every node counts for ever.
fn counters() -> Protocol<Script> {
    let protocol = script(|_, count, input, o| {
        arm(o, 0);
        count + u32::from(matches!(input, Timer(_)))
    });
    protocol.timeouts(|_, _, _| Timeout::Anytime)
}

#[test]
fn time_memory_and_interrupts_give_inconclusive_and_are_named() {
    let endless = counters().always("true", nobody_is(u32::MAX));
    let moment = Duration::from_millis(30);
    for engine in [Engine::Symbolic, Engine::Stateright] {
        let options = Options { engine, ..Options::default() };
        for (options, limit) in [
            (Options { time_limit: Some(moment), ..options.clone() }, Limit::Time(moment)),
            (Options { memory_limit: Some(1 << 20), ..options.clone() }, Limit::Memory(1 << 20)),
            (Options { interrupt: Arc::new(AtomicBool::new(true)), ..options }, Limit::Interrupted),
        ] {
            let report = endless.system(&Scenario::default()).unwrap().check(&options);
            assert_eq!((report.verdict(), report.limit), (Verdict::Inconclusive, Some(limit)));
        }
    }
}

#[test]
fn a_channel_that_grows_without_end_is_inconclusive() {
    let flood = script(|id, _, _, o| {
        if id == 0 {
            arm(o, 0);
            send(o, 1, 0);
        }
        0
    });
    let flood = flood
        .timeouts(|_, _, _| Timeout::Anytime)
        .always("safe", nobody_is(1))
        .eventually("live", nobody_is(1));
    for report in on_both_engines(|| flood.system(&Scenario::default()).unwrap()) {
        assert!(report.properties.iter().all(|property| property.verdict == Verdict::Inconclusive));
        assert_eq!(report.limit, Some(Limit::Queue(22)));
    }
}

#[test]
fn a_shallow_bug_is_found_in_an_unbounded_space() {
    for node in 0..3 {
        let below_three =
            hustings::Condition::each(move |it| it.id != node.into() || it.state < Some(&3));
        for report in on_both_engines(|| {
            counters().always("small", below_three.clone()).system(&Scenario::default()).unwrap()
        }) {
            assert_eq!(
                report.counterexamples().map(|trace| trace.steps()).collect::<Vec<_>>(),
                [3]
            );
        }
    }
}

#[test]
fn random_runs_find_loops_and_traces_that_a_whole_search_has_no_room_for() {
    for (model, violated) in [
        ("bully --property converges --property terminates", 2),
        ("ring-textbook --property converges", 1),
        ("bully-lease --property one-coordinator", 1),
    ] {
        let faults = "--nodes 6 --partitions 1 --timers free";
        let report =
            hustings(&format!("check {model} {faults} --memory-limit 250MB --json")).json();
        let properties = report["properties"].as_array().unwrap().iter();
        assert_eq!(properties.filter(|it| it["trace"].is_object()).count(), violated, "{report}");
    }
}

#[test]
fn a_smaller_budget_shows_a_deep_livelock_where_the_whole_has_no_end() {
    const DEPTH: u32 = 3000;
    // The first life counts to `DEPTH` and goes round there. A later one goes on for ever, in a way of
    // its own for each count at which the first has ended.
    let climber = script(|_, count, input, o| {
        let next = match input {
            Start(saved) => saved.map_or(0, |count| (count + 1) << 20),
            _ if count == DEPTH => count,
            _ => count + 1,
        };
        if next <= DEPTH {
            o.save(next);
        }
        send(o, 0, 0);
        next
    });
    let climber = climber.eventually("gets past", nobody_is(DEPTH));
    let scenario = Scenario { crashes: 1, recoveries: 1, ..nodes(1) };
    let options = Options { memory_limit: Some(1 << 30), ..Options::default() };
    let report = climber.system(&scenario).unwrap().check(&options);
    let trace = report.counterexamples().next().unwrap_or_else(|| panic!("{report}"));
    assert_eq!((trace.ending, trace.scenario.crashes), (Ending::Loop { from: DEPTH as usize }, 1));
}

#[test]
fn stopping_at_the_first_violation_leaves_the_rest_inconclusive() {
    let protocol = counters().always("small", nobody_is(3)).always("true", nobody_is(u32::MAX));
    let options = Options { until: Until::FirstViolation, ..Options::default() };
    let report = protocol.system(&Scenario::default()).unwrap().check(&options);
    assert_eq!(
        report.properties.iter().map(|it| it.verdict).collect::<Vec<_>>(),
        [Verdict::Violated, Verdict::Inconclusive]
    );
}

#[test]
fn a_bound_is_stated_with_the_verdict() {
    let protocol = counters().bounded(|&count| count <= 4).always("small", nobody_is(5));
    for report in on_both_engines(|| protocol.system(&Scenario::default()).unwrap()) {
        crate::assert_tells(
            &report.to_string(),
            &["The check is bounded", "holds (bounded): 125 states"],
        );
    }
}

#[test]
fn liveness_is_inconclusive_if_a_run_can_reach_the_bound() {
    let protocol = counters()
        .bounded(|&count| count <= 4)
        .eventually("never", is(0, 9))
        .eventually("moves", nobody_is(0));
    for report in on_both_engines(|| protocol.system(&Scenario::default()).unwrap()) {
        let verdicts: Vec<_> = report.properties.iter().map(|it| it.verdict).collect();
        assert_eq!((verdicts, report.limit), (vec![Verdict::Inconclusive; 2], Some(Limit::Bound)));
    }
}

#[test]
fn a_reachable_panic_is_a_violation_with_its_trace() {
    let protocol = script(|id, _, input, o| match input {
        Start(_) if id == 0 => {
            send(o, 1, 7);
            0
        }
        Message(number) => panic!("cannot cope with {number}"),
        _ => 0,
    });
    for report in on_both_engines(|| {
        let is_up = hustings::Condition::each(|node| node.state.is_some());
        protocol.clone().always("up", is_up).system(&Scenario::default()).unwrap()
    }) {
        assert_eq!(report.property("up").unwrap().verdict, Verdict::Inconclusive);
        crate::assert_tells(
            &report.to_string(),
            &["violates no-panic", "1. node 1 receives 7", "cannot cope with 7", "limits.rs"],
        );
    }
}

#[test]
fn a_pair_that_no_run_reaches_neither_panics_nor_counts_on() {
    // Node 1 gets 1 in state 0 and 2 in state 1. Its watch on a live node never fires.
    let protocol = script(|id, state, input, o| match (id, state, input) {
        (0, _, Start(_)) => {
            send(o, 1, 1);
            send(o, 1, 2);
            0
        }
        (_, _, Start(_)) => {
            arm(o, 0);
            arm(o, 1);
            0
        }
        (_, 0, Message(1)) | (_, 1, Message(2)) => state + 1,
        (_, _, Timer(0)) => {
            arm(o, 0);
            state + 10
        }
        _ => panic!("no run gets here"),
    });
    let protocol =
        protocol.timeouts(|_, _, _| Timeout::Watch(0.into())).eventually("done", is(1, 2));
    for report in on_both_engines(|| protocol.system(&Scenario::default()).unwrap()) {
        assert_eq!((report.verdict(), report.states.to_string()), (Verdict::Holds, "3".into()));
    }
}

#[test]
fn a_handler_that_reads_outside_state_gets_no_verdict() {
    static CLOCK: AtomicU32 = AtomicU32::new(0);
    let protocol = script(|_, _, input, o| match input {
        Start(_) => {
            arm(o, 0);
            0
        }
        _ => CLOCK.fetch_add(1, Ordering::Relaxed),
    });
    let protocol = protocol.always("true", nobody_is(u32::MAX));
    for report in on_both_engines(|| protocol.system(&Scenario::default()).unwrap()) {
        crate::assert_tells(
            &report.to_string(),
            &["inconclusive:", "on_timeout for 0 at node 0 is not a pure function"],
        );
    }
}

#[test]
fn a_check_is_not_charged_for_what_the_rest_of_the_process_holds() {
    let ballast = std::hint::black_box(vec![1_u8; 64 << 20]);
    let options = Options { memory_limit: Some(32 << 20), ..Options::default() };
    let scenario = Scenario { nodes: 5, crashes: 2, ..Scenario::default() };
    let system = hustings::protocols::bully::protocol().system(&scenario).unwrap();
    let endless = counters().always("true", nobody_is(u32::MAX)).system(&scenario).unwrap();
    let limits = std::thread::scope(|scope| {
        [&system, &endless, &system]
            .map(|it| scope.spawn(|| it.check(&options).limit))
            .map(|check| check.join().unwrap())
    });
    assert_eq!(limits, [None, Some(Limit::Memory(32 << 20)), None]);
    drop(ballast);
}

#[test]
fn a_limit_that_stops_stateright_among_large_states_is_inconclusive() {
    let run = crate::hustings(
        "check ring --nodes 260 --crashes 1 --faulty 259 --engine stateright --threads 1 --time-limit 1s",
    );
    assert_eq!(run.code, 3, "{}", run.err);
}
