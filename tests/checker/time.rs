//! Real time: actors that declare nothing get their true verdicts, with times that were worked out by hand.

use crate::recovery::election;
use crate::script::Input::{self, Message, Random, Start, Timer};
use crate::script::{Script, arm, arm_for, at_most_one_is, is, ms, nobody_is, script, send};
use crate::{assert_tells, check, hustings, hustings_in, nodes};
use hustings::Verdict::{Holds, Inconclusive, Violated};
use hustings::{Condition, Limit, Node, Protocol, Report, Scenario, Timeout, Unknown};
use serde_json::json;
use stateright::actor::Out;
use std::time::Duration;

const LEADS: u32 = 9;

fn within(millis: u64, scenario: Scenario) -> Scenario {
    Scenario { max_delay: Some(ms(millis)), ..scenario }
}

/// When the first counterexample ends, and how long its slowest message takes.
fn times(report: &Report) -> [Duration; 2] {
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
fn beats() -> Protocol<Script> {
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

#[test]
fn solving_finds_the_delay_at_which_a_beat_is_too_late() {
    let solution =
        beats().system(&nodes(2)).unwrap().solve(Unknown::MaxDelay, &Default::default()).unwrap();
    assert_eq!((solution.boundary, &solution.proved), (Some(ms(149)), &Some(ms(1)..=ms(149))));
    assert_eq!(times(solution.past_boundary.as_ref().unwrap())[1], ms(150));
}

#[test]
fn solving_claims_no_range_for_actors_that_can_read_the_delay() {
    let by_delay = Protocol::configured("by-delay", |scenario| {
        let is_hasty = scenario.max_delay < Some(ms(10));
        Ok(vec![Script(if is_hasty { |_, _, _, _| LEADS } else { rest })])
    });
    let system = by_delay.always("idle", nobody_is(LEADS)).system(&within(20, nodes(1))).unwrap();
    let solution = system.solve(Unknown::MaxDelay, &Default::default()).unwrap();
    assert!(solution.proved.as_ref().is_some_and(|it| *it.start() >= ms(10)), "{solution}");

    fn rest(_: usize, _: u32, _: Input, o: &mut Out<Script>) -> u32 {
        arm_for(o, 0, 100..=100);
        0
    }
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
fn a_backlog_that_no_model_can_decide_names_the_setting_that_would() {
    // Node 1 notes how many beats it has had since its own last tick, and expects fewer than 40.
    let counter = script(|id, count, input, o| match (id, input) {
        (1, Message(_)) => 40.min(count + 1),
        _ => {
            if id == 0 {
                send(o, 1, 0);
            }
            arm_for(o, 0, 100..=100);
            0
        }
    });
    let counter = counter.always("few", nobody_is(40));
    let report = counter
        .system(&Scenario { queue_limit: Some(4), ..nodes(2) })
        .unwrap()
        .check(&Default::default());
    assert_eq!((report.verdict(), &report.limit), (Inconclusive, &Some(Limit::Backlog)));
    assert_tells(&report.to_string(), &["max-delay", "would decide it"]);
    assert_eq!(check(&counter, &within(100, nodes(2))).verdict(), Holds);
}

#[test]
fn beats_that_take_turns_are_decided_beside_more_kinds_of_message_than_a_queue_holds() {
    // Node 0 beats 0, 1, 0, 1 and so on, while one ball goes to and fro and counts from 10 to 17.
    let rally = script(|id, beat, input, o| match input {
        Message(ball @ 10..) => {
            send(o, 1 - id, 10 + (ball - 10 + id as u32) % 8);
            beat
        }
        Start(_) | Timer(_) if id == 0 => {
            send(o, 1, if let Timer(_) = input { beat } else { 10 });
            arm_for(o, 0, 100..=100);
            1 - beat
        }
        _ => beat,
    });
    let scenario = Scenario { queue_limit: Some(6), ..nodes(2) };
    let report = check(&rally.always("in-turn", nobody_is(2)), &scenario);
    assert_eq!(report.verdict(), Holds, "{report}");
}

#[test]
fn two_kinds_of_beat_leave_the_other_messages_in_their_order() {
    // Node 0 beats 0 and 1 together, and at some point sends 2 and then 3.
    let orderly = script(|id, state, input, o| match (id, input) {
        (0, Start(_)) => {
            (0..2).for_each(|timer| arm_for(o, timer, 100..=100));
            0
        }
        (0, Timer(timer)) => {
            (0..2).for_each(|kind| send(o, 1, 2 * timer + kind));
            if timer == 0 {
                arm_for(o, 0, 100..=100);
            }
            0
        }
        (_, Message(2)) => 2,
        (_, Message(3)) if state != 2 => 9,
        _ => state,
    });
    let scenario = Scenario { queue_limit: Some(8), ..nodes(2) };
    let report = check(&orderly.always("in-order", nobody_is(9)), &scenario);
    assert_eq!(report.verdict(), Holds, "{report}");
}

/// The idle beats of nodes 2 to 7 make the exact model far too large, so that the one which folds copies is done first.
#[test]
fn a_loop_that_needs_two_copies_of_a_message_each_time_round_is_found_among_floods() {
    // Node 0 keeps sending 0, 0, 1. Node 1 asks for more if it has counted two, and otherwise is done.
    let counted = script(|id, state, input, o| match (id, input) {
        (0, _) => {
            [0, 0, 1].into_iter().for_each(|message| send(o, 1, message));
            (state + 1) % 300
        }
        (1, Message(0)) => 2.min(state + 1),
        (1, Message(_)) if state == 2 => {
            send(o, 0, 0);
            0
        }
        (1, Message(_)) => 9,
        (2.., Start(_) | Timer(_)) => {
            send(o, id, 0);
            arm(o, 0);
            0
        }
        _ => state,
    });
    let system = counted.eventually("done", is(1, 9)).system(&nodes(8)).unwrap();
    let report = system.check(&Default::default());
    assert_eq!(report.verdict(), Violated, "{report}");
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

/// The polls that wait for node 2 are folded, but a second challenge must not pass for many, since each
/// raises its bid.
#[test]
fn a_flood_after_a_pause_leaves_a_counter_finite_and_the_worst_case_exact() {
    let run = hustings(
        "check bully-halt --pauses 1 --faulty 2 --max-delay 20ms --timeout 100ms --property converges \
         --time-limit 200s --json",
    );
    let converges = &run.json()["properties"][0];
    assert_eq!((run.code, &converges["worst_case_exact"]), (0, &json!(true)), "{}", run.out);
}

#[test]
fn solving_finds_that_a_timeout_must_outlast_a_round_trip() {
    let run = hustings("check bully --crashes 1 --max-delay 20ms --solve timeout --json");
    let solution = run.json();
    assert_eq!(
        (run.code, &solution["boundary_ms"], &solution["proved_ms"]),
        (0, &json!(41), &json!([41, 3_600_000]))
    );
    assert_eq!(solution["past_boundary"]["verdict"], "violated");
    assert_eq!(
        hustings("check bully --crashes 1 --solve max-delay --json").json()["boundary_ms"],
        249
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
