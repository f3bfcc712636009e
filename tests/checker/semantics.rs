//! The fault model, the timing rule and fairness, each against a run worked out by hand.

use crate::on_both_engines;
use crate::script::Input::{self, Message, Random, Start, Timer};
use crate::script::{Script, arm, is, nobody_is, script, send};
use hustings::{
    Condition, Cuts, Ending, Handlers, Network, Protocol, Scenario, Timeout, Timers, Verdict,
};
use stateright::Model;
use stateright::actor::Out;
use std::collections::BTreeSet;

fn pair() -> Scenario {
    Scenario { nodes: 2, ..Scenario::default() }
}

fn verdict(protocol: &Protocol<Script>, scenario: &Scenario) -> Verdict {
    let [symbolic, explicit] = on_both_engines(|| protocol.system(scenario).unwrap());
    assert_eq!(symbolic.verdict(), explicit.verdict());
    symbolic.verdict()
}

/// Which of `candidates` node 1 can have for its state.
fn states(protocol: &Protocol<Script>, scenario: &Scenario, candidates: &[u32]) -> BTreeSet<u32> {
    let is_reachable = |&state: &u32| {
        verdict(&protocol.clone().sometimes("it", is(1, state)), scenario) == Verdict::Holds
    };
    candidates.iter().copied().filter(is_reachable).collect()
}

#[test]
fn the_network_orders_loses_and_doubles_only_as_the_scenario_says() {
    // Node 0 sends 1 and then 2. Node 1 writes down what it gets, as digits.
    let protocol = script(|id, state, input, o| match (id, input) {
        (0, Start(_)) => {
            send(o, 1, 1);
            send(o, 1, 2);
            0
        }
        (_, Message(digit)) => state * 10 + digit,
        _ => 0,
    });
    let heard = |scenario| states(&protocol, &scenario, &[1, 2, 11, 12, 21, 112, 121, 122, 1122]);
    assert_eq!(heard(pair()), [1, 12].into());
    assert_eq!(heard(Scenario { network: Network::Unordered, ..pair() }), [1, 2, 12, 21].into());
    assert_eq!(heard(Scenario { losses: 1, ..pair() }), [1, 2, 12].into());
    assert_eq!(heard(Scenario { duplications: 1, ..pair() }), [1, 11, 12, 112, 122].into());
}

#[test]
fn a_crash_keeps_storage_and_what_was_sent_but_loses_the_inbox() {
    let protocol = script(|id, state, input, o| match (id, input) {
        (0, Start(None)) => {
            o.save(0);
            send(o, 1, 1);
            0
        }
        (1, Start(saved)) => {
            o.save(50);
            saved.unwrap_or(0)
        }
        (_, Message(number)) => state + number,
        _ => 0,
    });
    let restart = Scenario { crashes: 1, recoveries: 1, ..pair() };
    assert_eq!(states(&protocol, &restart, &[1, 50, 51]), [1, 50].into());

    let delivered = Condition::<Script>::cluster(|nodes| nodes[1].state != Some(&0));
    let protocol = protocol.eventually("delivered", delivered);
    let atomic = Scenario { handlers: Handlers::Atomic, ..restart.clone() };
    assert_eq!(verdict(&protocol, &atomic), Verdict::Holds);
    // Node 0 can die between its save and its send.
    assert_eq!(verdict(&protocol, &restart), Verdict::Violated);
}

/// Node 1 asks node 0 and sets a timer. It ends in state 1 if the answer comes first, and else in 2.
fn asker(timeout: fn() -> Timeout) -> Protocol<Script> {
    let protocol = script(|id, state, input, o| match (id, input) {
        (1, Start(_)) => {
            send(o, 0, 0);
            arm(o, 0);
            0
        }
        (0, Message(_)) => {
            send(o, 1, 0);
            0
        }
        (1, Message(_)) if state == 0 => 1,
        (1, Timer(_)) if state == 0 => 2,
        _ => state,
    });
    protocol.timeouts(move |_, _, _| timeout())
}

#[test]
fn a_timer_beats_the_answer_only_when_its_kind_and_the_faults_allow() {
    let kinds: [fn() -> Timeout; 4] = [
        || Timeout::Reply(vec![0.into()]),
        || Timeout::Watch(0.into()),
        || Timeout::Quiet,
        || Timeout::Anytime,
    ];
    for (scenario, expected) in [
        (pair(), [false, false, false, true]),
        (Scenario { crashes: 1, ..pair() }, [true; 4]),
        (Scenario { losses: 1, ..pair() }, [true, false, true, true]),
        (Scenario { duplications: 1, ..pair() }, [false, false, false, true]),
        (Scenario { partitions: 1, cuts: Cuts::Pair, ..pair() }, [true; 4]),
        (Scenario { early_timeouts: 1, ..pair() }, [true; 4]),
        (Scenario { timers: Timers::Free, ..pair() }, [true; 4]),
    ] {
        assert_eq!(
            kinds.map(|kind| !states(&asker(kind), &scenario, &[2]).is_empty()),
            expected,
            "{scenario:?}"
        );
    }
}

#[test]
fn a_watch_may_run_out_after_its_peer_is_back_but_need_not() {
    // Node 0 is in state 7 in its second life. Node 1 goes to state 2 when its watch fires.
    let protocol = script(|id, _, input, o| match (id, input) {
        (0, Start(saved)) => {
            o.save(7);
            saved.unwrap_or(0)
        }
        (1, Start(_)) => {
            arm(o, 0);
            0
        }
        _ => 2,
    });
    let noticed = Condition::<Script>::cluster(|nodes| {
        nodes[0].state != Some(&7) || nodes[1].state == Some(&2)
    });
    let protocol =
        protocol.timeouts(|_, _, _| Timeout::Watch(0.into())).eventually("noticed", noticed);
    let system = protocol.system(&Scenario { crashes: 1, recoveries: 1, ..pair() }).unwrap();
    let report = system.check(&Default::default());
    assert_eq!(
        report.counterexamples().map(|trace| (trace.steps(), trace.ending)).collect::<Vec<_>>(),
        [(2, Ending::EndState)]
    );

    let follow = |row, words: &str| {
        let mut steps = system.next_steps(&row).into_iter();
        steps
            .find(|(action, _)| system.format_action(action).starts_with(words))
            .map(|(_, next)| next)
    };
    let start = system.init_states().remove(0);
    assert!(
        ["node 0 crashes", "node 0 recovers", "node 1 times out"]
            .into_iter()
            .try_fold(start, follow)
            .is_some()
    );
}

#[test]
fn a_cycle_that_starves_a_delivery_is_not_a_counterexample() {
    // Node 0 ticks for ever, while its one message waits.
    let protocol = script(|id, state, input, o| match (id, input) {
        (0, Start(_)) => {
            send(o, 1, 0);
            arm(o, 0);
            0
        }
        (0, Timer(_)) => {
            arm(o, 0);
            1 - state
        }
        (1, Message(_)) => 9,
        _ => 0,
    });
    let protocol = protocol.timeouts(|_, _, _| Timeout::Anytime);
    assert_eq!(
        verdict(&protocol.clone().eventually("delivered", is(1, 9)), &pair()),
        Verdict::Holds
    );
    // Being true now and then is not enough.
    assert_eq!(verdict(&protocol.eventually("rests", is(0, 1)), &pair()), Verdict::Violated);
}

#[test]
fn a_random_choice_is_made_in_the_end_but_can_always_be_unlucky() {
    let protocol = script(|_, _, input, o| {
        let roll = if let Random(roll) = input { roll } else { 0 };
        if roll != 6 {
            o.choose_random("die", vec![1, 6]);
        }
        roll
    });
    assert_eq!(
        verdict(&protocol.clone().eventually("rolled", nobody_is(0)), &pair()),
        Verdict::Holds
    );
    assert_eq!(verdict(&protocol.eventually("six", is(0, 6)), &pair()), Verdict::Violated);
}

#[test]
fn sending_for_ever_to_a_dead_node_is_traffic_that_never_ends() {
    let protocol = script(|id, _, _, o| {
        if id == 0 {
            arm(o, 0);
            send(o, 1, 0);
        }
        0
    });
    let protocol = protocol.timeouts(|_, _, _| Timeout::Watch(1.into())).terminates();
    let scenario = Scenario { crashes: 1, ..pair() };
    for report in on_both_engines(|| protocol.system(&scenario).unwrap()) {
        assert_eq!(report.properties[0].verdict, Verdict::Violated);
    }
}

#[test]
fn states_that_differ_only_in_who_has_a_timer_stay_apart() {
    let protocol = script(|_, _, input, o| {
        if let Start(_) = input {
            arm(o, 0);
        }
        0
    });
    let protocol = protocol.always("true", nobody_is(1));
    for report in
        on_both_engines(|| protocol.system(&Scenario { nodes: 5, ..Scenario::default() }).unwrap())
    {
        assert_eq!(report.states.to_string(), "32");
    }
}

#[test]
fn an_expected_witness_that_cannot_be_reached_fails_the_check() {
    let idle =
        script(|_, _, _, _| 0).election(|_, _| Some(1.into())).promising(&["one-coordinator"]);
    assert_eq!(verdict(&idle, &Scenario { nodes: 2, crashes: 1, ..pair() }), Verdict::Violated);
    let report =
        idle.system(&Scenario { crashes: 1, ..pair() }).unwrap().check(&Default::default());
    assert_eq!(report.properties[0].verdict, Verdict::Holds);
    crate::assert_tells(
        &report.to_string(),
        &["unreachable   coordinator-replaced", "should be reachable"],
    );
}

#[test]
fn a_timer_that_keeps_being_restarted_never_has_to_fire() {
    // The nodes pass a message back and forth for ever. Node 1's timer would take it to state 9.
    fn play(id: usize, state: u32, input: Input, o: &mut Out<Script>, restarts: bool) -> u32 {
        match input {
            Timer(_) => return 9,
            Start(_) if id == 1 => arm(o, 0),
            _ => send(o, 1 - id, 0),
        }
        if restarts && id == 1 {
            arm(o, 0);
        }
        state
    }
    let fires = |protocol: Protocol<Script>| {
        verdict(
            &protocol.timeouts(|_, _, _| Timeout::Anytime).eventually("fired", is(1, 9)),
            &pair(),
        )
    };
    assert_eq!(
        fires(script(|id, state, input, o| play(id, state, input, o, false))),
        Verdict::Holds
    );
    assert_eq!(
        fires(script(|id, state, input, o| play(id, state, input, o, true))),
        Verdict::Violated
    );
}
