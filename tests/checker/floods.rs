//! Nodes that send faster than a channel is emptied, so that no exact model of them is finite.

use crate::script::Input::{Message, Start, Timer};
use crate::script::{arm, arm_for, is, nobody_is, script, send};
use crate::{assert_tells, check, hustings, nodes, within};
use hustings::Verdict::{Holds, Inconclusive, Violated};
use hustings::{Limit, Scenario};
use serde_json::json;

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
