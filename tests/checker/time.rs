//! Real time: actors that declare nothing get their true verdicts, with times that were worked out by hand.

use crate::recovery::election;
use crate::script::Input::{self, Message, Random, Start, Timer};
use crate::script::{Script, arm, arm_for, at_most_one_is, is, ms, nobody_is, script, send};
use crate::{assert_tells, check, hustings, hustings_in, nodes, within};
use hustings::Verdict::{Holds, Violated};
use hustings::{Condition, Node, Options, Protocol, Report, Scenario, Timeout, Until};
use serde_json::json;
use stateright::actor::Out;
use std::time::Duration;

pub const LEADS: u32 = 9;

/// When the first counterexample ends, and how long its slowest message takes.
pub fn times(report: &Report) -> [Duration; 2] {
    let trace = report.counterexamples().next().unwrap_or_else(|| panic!("{report}"));
    [trace.moments[trace.steps()].time, trace.slowest_message].map(Option::unwrap)
}

#[test]
fn two_nodes_can_time_out_together() {
    let claim = script(|id, state, input, o| {
        match input {
            Start(_) => arm_for(o, 0, 150..=300),
            Timer(_) => (0..3).filter(|&peer| peer != id).for_each(|peer| send(o, peer, 0)),
            _ => o.cancel_timer(0),
        }
        if let Timer(_) = input { LEADS } else { state }
    });
    let report = check(&claim.always("one-leader", at_most_one_is(LEADS)), &nodes(3));
    assert_eq!(times(&report), [ms(150), ms(0)]);
    assert_tells(
        &report.to_string(),
        &["1. at 150 ms node 0", "2. at 150 ms node 1", "No message has to be slow"],
    );
}

fn raft(may_vote: fn(Option<stateright::actor::Id>) -> bool) -> Protocol<election::Server> {
    let led = |node: &Node<election::Server>| {
        node.state.filter(|it| it.role == election::Role::Leader).map(|it| it.term)
    };
    let is_led_once = |terms: &[Option<u32>]| {
        (1..=2).all(|term| terms.iter().filter(|&&it| it == Some(term)).count() < 2)
    };
    Protocol::new("raft", move |_, nodes| election::Server { nodes, may_vote })
        .bounded(|state| state.term <= 2)
        .always("one-leader-per-term", Condition::views(led, is_led_once))
}

#[test]
fn a_raft_that_votes_twice_is_caught_and_a_correct_one_holds_at_any_delay() {
    let verdict = |protocol: Protocol<_>, size| {
        protocol.system(&nodes(size)).unwrap().check(&Default::default()).verdict()
    };
    assert_eq!([3, 5].map(|size| verdict(raft(|_| true), size)), [Violated; 2]);
    assert_eq!(verdict(raft(|voted_for| voted_for.is_none()), 3), Holds);
}

#[test]
fn a_watchdog_fires_amid_the_traffic_of_a_token() {
    let token = script(|id, state, input, o| {
        if id == 0 && matches!(input, Start(_)) {
            arm_for(o, 0, 1000..=1000);
        }
        if id == 0 || !matches!(input, Start(_)) {
            send(o, (id + 1) % 3, 0);
        }
        if let Timer(_) = input { 1 } else { state }
    });
    assert_eq!(times(&check(&token.always("one-token", nobody_is(1)), &nodes(3)))[0], ms(1000));
}

/// Node 1 leads and beats every 100 ms. Node 0 takes over after 250 ms of silence.
pub fn beats() -> Protocol<Script> {
    let protocol = script(|id, state, input, o| match (id, input) {
        (0, Timer(_)) => LEADS,
        (0, _) => {
            arm_for(o, 0, 250..=250);
            state
        }
        _ => {
            if let Timer(_) = input {
                send(o, 0, 0);
            }
            arm_for(o, 0, 100..=100);
            LEADS
        }
    });
    protocol.always("one-leader", at_most_one_is(LEADS))
}

#[test]
fn lost_or_slow_beats_give_two_leaders() {
    let losing = |losses| Scenario { losses, ..nodes(2) };
    assert_eq!(check(&beats(), &losing(5)).verdict(), Violated);
    // The first beat leaves at 100 ms, and must not arrive before 250 ms.
    assert_eq!(times(&check(&beats(), &nodes(2))), [ms(250), ms(150)]);
    let verdict = |delay, losses| check(&beats(), &within(delay, losing(losses))).verdict();
    assert_eq!([verdict(49, 1), verdict(50, 1), verdict(1, 2)], [Holds, Violated, Violated]);
    assert_eq!(verdict(10, Scenario::UNLIMITED), Violated);
}

/// Node 0 grants for a second. The others hold for `HOLD` ms from when they asked.
fn lease<const HOLD: u64>(id: usize, state: u32, input: Input, o: &mut Out<Script>) -> u32 {
    const ASKED: u32 = 1;
    const LATE: u32 = 2;
    const TAKEN: u32 = 3;
    match (id, state, input) {
        (0, 0, Message(client)) => {
            send(o, client as usize, 1);
            arm_for(o, 0, 1000..=1000);
            TAKEN
        }
        (0, _, Message(client)) => {
            send(o, client as usize, 0);
            TAKEN
        }
        (0, ..) => 0,
        (_, 0, Timer(_)) => {
            send(o, 0, id as u32);
            arm_for(o, 1, HOLD..=HOLD);
            ASKED
        }
        (_, ASKED, Message(1)) => LEADS,
        (_, ASKED, Timer(_)) => LATE,
        _ => {
            o.cancel_timer(1);
            arm_for(o, 0, 10..=50);
            0
        }
    }
}

#[test]
fn a_lease_is_safe_at_any_delay_while_it_ends_before_the_grant() {
    let verdict = |handler, scenario: Scenario| {
        check(&script(handler).always("one-holder", at_most_one_is(LEADS)), &scenario).verdict()
    };
    let drifting = |drift| Scenario { drift, ..nodes(3) };
    assert_eq!(
        [0.0, 0.11, 0.12].map(|drift| verdict(lease::<800>, drifting(drift))),
        [Holds, Holds, Violated]
    );
    assert_eq!(
        [lease::<999>, lease::<1000>, lease::<5000>].map(|it| verdict(it, nodes(3))),
        [Holds, Violated, Violated]
    );
    assert_eq!(verdict(lease::<800>, within(199, nodes(3))), Holds);
}

#[test]
fn a_pause_outlasts_a_lease_unless_its_end_is_a_deadline() {
    let protocol = script(lease::<800>).always("one-holder", at_most_one_is(LEADS));
    let paused = within(50, Scenario { pauses: 1, ..nodes(3) });
    assert_tells(&check(&protocol, &paused).to_string(), &["violated", "pauses"]);
    let careful = protocol
        .timeouts(|_, _, &timer| if timer == 1 { Timeout::Deadline } else { Timeout::Clock });
    assert_eq!(check(&careful, &paused).verdict(), Holds);
}

#[test]
fn a_watch_lasts_its_whole_length_although_the_first_ticks_forget_when_it_was_set() {
    // After a moment node 0 begins to watch node 1, and to wait for nearly as long. The rest only make the zones many.
    let wary = script(|id, state, input, o| {
        match (id, input) {
            (0, Start(_)) => arm_for(o, 2, 0..=0),
            (0, Timer(2)) => {
                arm_for(o, 0, 450..=450);
                arm_for(o, 1, 500..=500);
            }
            (0, Timer(0)) => return 1,
            (0, _) if state == 0 => return LEADS,
            (0 | 1, _) => {}
            _ => arm_for(o, 0, 50 * id as u64..=50 * id as u64 + 50),
        }
        state
    });
    let wary = wary.always("waits", nobody_is(LEADS)).timeouts(|_, _, &timer| {
        if timer == 1 { Timeout::Watch(1.into()) } else { Timeout::Clock }
    });
    let scenario = within(50, Scenario { crashes: 1, faulty: Some(vec![1]), ..nodes(9) });
    let [decided, counted] = [Until::Decided, Until::Counted].map(|until| {
        wary.system(&scenario).unwrap().check(&Options { until, ..Options::default() })
    });
    assert_eq!((decided.verdict(), &decided.states), (Holds, &counted.states), "{decided}");
}

#[test]
fn a_watch_that_is_set_at_a_deadline_during_a_pause_can_run_out_on_waking() {
    // Node 0 begins to watch after a second. Node 1 watches only for the first 900 ms.
    let wary = script(|id, state, input, o| match (id, input) {
        (0, Start(_)) => {
            arm_for(o, 0, 1000..=1000);
            0
        }
        (_, Start(_)) => {
            arm_for(o, 0, 900..=900);
            arm_for(o, 1, 500..=500);
            0
        }
        (0, Timer(0)) => {
            arm_for(o, 1, 500..=500);
            0
        }
        (_, Timer(0)) => {
            o.cancel_timer(1);
            state
        }
        _ => LEADS,
    });
    let wary = wary.always("one-leader", at_most_one_is(LEADS)).timeouts(|_, id, &timer| {
        if timer == 0 { Timeout::Deadline } else { Timeout::Watch((1 - usize::from(id)).into()) }
    });
    let paused = within(20, Scenario { pauses: 1, faulty: Some(vec![0]), ..nodes(2) });
    assert_eq!(check(&wary, &paused).verdict(), Violated);
}

#[test]
fn gossip_spreads_at_any_delay_and_within_a_period_and_a_delay() {
    let gossip = script(|id, known, input, o| {
        if let Timer(_) = input {
            (0..3).filter(|&peer| peer != id).for_each(|peer| send(o, peer, known));
        }
        let Message(heard) = input else {
            arm_for(o, 0, 100..=100);
            return known | 1 << id;
        };
        known | heard
    });
    let gossip = gossip.eventually("all-know", Condition::each(|node| node.state == Some(&0b111)));
    let report = gossip.system(&nodes(3)).unwrap().check(&Default::default());
    assert_eq!(report.verdict(), Holds, "{report}");
    let report = check(&gossip, &within(30, nodes(3)));
    assert_eq!(
        report.properties[0].worst_case.as_ref().map(|it| (it.at_most, it.is_exact())),
        Some((ms(130), true))
    );
}

#[test]
fn a_long_timer_overtakes_a_random_choice_only_on_a_slow_network() {
    let coin = script(|id, state, input, o| {
        match (id, input) {
            (0, Start(_)) => {
                send(o, 1, 0);
                arm_for(o, 0, 10_000..=10_000);
            }
            (0, Message(_)) => o.cancel_timer(0),
            (0, _) => return 1,
            (_, Message(_)) => o.choose_random("pick", vec![1, 2]),
            (_, Random(pick)) => send(o, 0, pick),
            _ => {}
        }
        state
    });
    let coin = coin.always("answered", nobody_is(1));
    assert_eq!(
        [1, 3333, 3334].map(|delay| check(&coin, &within(delay, nodes(2))).verdict()),
        [Holds, Holds, Violated]
    );
    assert!(times(&check(&coin, &nodes(2)))[1] >= ms(3333));
}

#[test]
fn a_short_timer_fires_before_a_long_one() {
    let protocol = script(|_, state, input, o| match input {
        Timer(timer) if state == 0 => timer,
        Start(_) => {
            arm_for(o, 1, 100..=100);
            arm_for(o, 2, 60_000..=60_000);
            0
        }
        _ => state,
    });
    let protocol = protocol.always("short-first", nobody_is(2));
    assert_eq!(check(&protocol, &nodes(1)).verdict(), Holds);
    // They are then both overdue, or equally long.
    assert_eq!(check(&protocol, &Scenario { pauses: 1, ..nodes(1) }).verdict(), Violated);
    assert_eq!(
        check(&protocol, &Scenario { timeout: Some(ms(5)), ..nodes(1) }).verdict(),
        Violated
    );
}

/// Node 0 asks node 1 until it has an answer in time, which takes a round trip of under 100 ms.
fn asker(id: usize, state: u32, input: Input, o: &mut Out<Script>) -> u32 {
    match (id, state, input) {
        (1, _, Message(_)) => send(o, 0, 0),
        (0, 0, Message(_)) => {
            o.cancel_timer(0);
            return 2;
        }
        (0, 0, Timer(_)) => return 1,
        (0, ..) => {
            send(o, 1, 0);
            arm_for(o, 0, 100..=100);
        }
        _ => {}
    }
    0
}

#[test]
fn liveness_assumes_that_delays_are_short_in_the_end_and_names_the_bound() {
    let protocol = script(asker).eventually("answered", is(0, 2));
    assert_tells(
        &check(&protocol, &nodes(2)).to_string(),
        &["in the end a message takes at most 10 ms", "holds:"],
    );
    let slow = Scenario { eventual_delay: Some(ms(50)), ..nodes(2) };
    assert_tells(
        &check(&protocol, &slow).to_string(),
        &["the loop starts here", "A message has to take 50 ms", "violated:"],
    );
}

#[test]
fn a_timer_with_no_duration_fires_at_any_time_unless_a_timeout_is_given() {
    let protocol = script(|id, state, input, o| match (id, input) {
        (0, Start(_)) => {
            send(o, 0, 0);
            arm(o, 0);
            0
        }
        (0, Timer(_)) if state == 0 => 2,
        _ => 1,
    });
    let protocol = protocol.always("heard-first", nobody_is(2));
    let verdict = |timeout: Option<u64>| {
        check(&protocol, &within(20, Scenario { timeout: timeout.map(ms), ..nodes(1) })).verdict()
    };
    assert_eq!([None, Some(20), Some(21)].map(verdict), [Violated, Violated, Holds]);
}

#[test]
fn time_passes_although_no_clock_runs() {
    let flips = script(|_, state, input, o| {
        arm(o, 0);
        if let Timer(_) = input { 1 - state } else { 0 }
    });
    let report = check(&flips.eventually("rests", is(0, 1)), &within(1, nodes(1)));
    assert_eq!(report.verdict(), Violated, "{report}");

    let flips_once = script(|_, _, input, o| {
        let Start(_) = input else { return 1 };
        arm(o, 0);
        0
    });
    let report = check(&flips_once.eventually("rests", is(0, 1)), &within(1, nodes(1)));
    assert!(report.verdict() == Holds && report.properties[0].worst_case.is_none(), "{report}");
}

#[test]
fn declared_timers_are_spelled_out_one_by_one() {
    assert_tells(
        &hustings("check bully --crashes 1").out,
        &[
            "Timer NoAnswer fires only when no peer that it waits for",
            "Timer Silent(_) fires only when its peer is down",
        ],
    );
}

/// Node 0 notices the crash as late as can be, and its challenge reaches node 1 just before that notices
/// too. Node 1 then waits a whole timeout, and its announcement takes one more delay.
#[test]
fn the_worst_failover_of_bully_is_two_timeouts_and_two_delays() {
    for engine in ["symbolic", "stateright"] {
        let report =
            hustings(&format!("check bully --crashes 1 --max-delay 20ms --json --engine {engine}"))
                .json();
        assert_eq!(
            (&report["verdict"], &report["properties"][2]["worst_case_ms"]),
            (&json!("holds"), &json!(1040))
        );
    }
    assert_tells(
        &hustings("check bully --crashes 1 --max-delay 199ms --timeout 1s").out,
        &["converges (takes at most 2.398 s)", "at 2.398 s node 0 receives Coordinator"],
    );
}

#[test]
fn a_timed_run_keeps_its_times_in_files_and_in_replay() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| hustings_in(folder.path(), line);
    let checked = run(
        "check bully --pauses 1 --max-delay 20ms --save-trace run.json --save-trace run.svg --save-trace run.md",
    );
    let replayed = run("replay run.json");
    assert_eq!((checked.code, replayed.code), (1, 1), "{}", replayed.out);
    let files = ["run.svg", "run.md"]
        .map(|name| std::fs::read_to_string(folder.path().join(name)).unwrap());
    for text in [checked.out, replayed.out].into_iter().chain(files) {
        assert_tells(&text, &["node 2 pauses", "at 500 ms node 1 times out"]);
    }
}
