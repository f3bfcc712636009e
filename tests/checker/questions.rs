//! Leads-to, monitors, conditions on the network, and who may fail, with answers worked out by hand.

use crate::script::Input::{self, Message, Start, Timer};
use crate::script::{Script, arm, arm_for, is, ms, nobody_is, script, send};
use crate::{assert_tells, check, hustings, nodes, on_both_engines, simulated, within};
use hustings::Verdict::{Holds, Inconclusive, Violated};
use hustings::runtime::{Outcome, Settings};
use hustings::{
    Condition, Ending, Handlers, Limit, Monitor, Network, Node, Options, Protocol, Scenario,
};
use stateright::actor::Out;

const WAITING: u32 = 1;
const INSIDE: u32 = 2;

/// Node 0 serves a lock, and its state is the holder and then the queue, a digit each. A client asks
/// with its id, holds the lock for 10 ms, lets go with a 0, and asks again 10 ms later.
fn lock<const IS_FAIR: bool>(id: usize, state: u32, input: Input, o: &mut Out<Script>) -> u32 {
    match (id, input) {
        (0, Message(request)) => {
            let mut line: Vec<_> = state
                .to_string()
                .chars()
                .filter_map(|it| it.to_digit(10).filter(|&it| it > 0))
                .collect();
            match request {
                0 => _ = line.remove(0),
                client => line.insert(if IS_FAIR { line.len() } else { line.len().min(1) }, client),
            }
            if let Some(&holder) = line.first().filter(|_| request == 0 || state == 0) {
                send(o, holder as usize, 0);
            }
            line.into_iter().fold(0, |state, client| 10 * state + client)
        }
        (0, _) => 0,
        (_, Timer(_)) if state != INSIDE => {
            send(o, 0, id as u32);
            WAITING
        }
        _ => {
            if let Timer(_) = input {
                send(o, 0, 0);
            }
            arm_for(o, 0, 10..=10);
            if let Message(_) = input { INSIDE } else { 0 }
        }
    }
}

fn answered(protocol: Protocol<Script>) -> Protocol<Script> {
    let client_is =
        |state| move |node: &Node<Script>| node.id != 0.into() && node.state == Some(&state);
    protocol
        .leads_to_each("answered", client_is(WAITING), client_is(INSIDE))
        .infinitely_often("used", Condition::any(client_is(INSIDE)))
}

#[test]
fn a_fair_lock_answers_every_request_and_a_last_in_first_out_one_does_not() {
    assert_eq!(check(&answered(script(lock::<true>)), &nodes(4)).verdict(), Holds);
    let report = check(&answered(script(lock::<false>)), &nodes(4));
    assert_eq!([report.properties[0].verdict, report.properties[1].verdict], [Violated, Holds]);
    assert!(matches!(report.counterexamples().next().unwrap().ending, Ending::Loop { .. }));
    assert_tells(
        &report.to_string(),
        &["can repeat for ever", "The request of node", "is never answered"],
    );
}

#[test]
fn the_longest_wait_for_a_lock_is_that_behind_every_other_client() {
    // The request and the grant travel. Each client ahead gets a grant, holds the lock, and lets go.
    let scenario = Scenario { max_delay: Some(ms(2)), ..nodes(4) };
    for report in on_both_engines(|| answered(script(lock::<true>)).system(&scenario).unwrap()) {
        let worst = report.properties[0].worst_case.as_ref().unwrap();
        assert_eq!([worst.at_least, worst.at_most], [ms(2 + 2 * (2 + 10 + 2) + 2); 2], "{report}");
        let moments = &worst.trace.as_ref().unwrap().moments;
        assert_eq!(
            moments.last().unwrap().time.unwrap() - moments[worst.since].time.unwrap(),
            worst.at_most
        );
    }
}

#[test]
fn a_holder_that_crashes_leaves_requests_waiting_in_the_checker_and_the_simulator() {
    let protocol = answered(script(lock::<true>));
    let scenario = Scenario { crashes: 1, faulty: Some(vec![1]), ..nodes(3) };
    let report = check(&protocol, &scenario);
    assert_eq!(report.properties[0].verdict, Violated);
    assert_tells(
        &report.to_string(),
        &["node 1 crashes", "The only ids that can crash or pause are 1."],
    );

    let settings = Settings { until: Some(ms(5000)), ..Settings::default() };
    let simulator = protocol.simulator(&scenario, &settings).unwrap();
    let is_stuck = |seed| {
        matches!(
            simulator.run(seed).properties["answered"],
            Outcome::Violated { ending: Ending::EndState, .. }
        )
    };
    assert!((0..20).any(is_stuck));
    let victims = (0..20)
        .flat_map(|seed| simulator.trace(seed, 2000).moments)
        .filter_map(|it| it.event.victim());
    assert_eq!(std::collections::BTreeSet::from_iter(victims), [1].into());
}

#[test]
fn only_the_faulty_nodes_fail() {
    let check = |flags| hustings(&format!("check bully --crashes 1 --recoveries 1 {flags}"));
    assert_eq!([check("--faulty 2").code, check("--faulty 0,1").code], [1, 0]);
    assert_tells(&check("--faulty 3").err, &["faulty names node 3", "end at 2"]);
}

/// Node 0 asks until it is answered. Node 1 answers each time, and counts up to two.
fn asks_again(id: usize, state: u32, input: Input, o: &mut Out<Script>) -> u32 {
    match (id, input) {
        (0, Start(_) | Timer(_)) => {
            send(o, 1, 7);
            arm(o, 0);
            0
        }
        (0, _) => {
            o.cancel_timer(0);
            1
        }
        (_, Message(_)) => {
            send(o, 0, 8);
            2.min(state + 1)
        }
        _ => 0,
    }
}

#[test]
fn unlimited_losses_and_duplications_leave_finitely_many_states_and_stop_in_the_end() {
    let protocol = script(asks_again).eventually("answered", is(0, 1)).terminates();
    let protocol = protocol.eventually("drains", Condition::network_is_empty());
    for network in [Network::Fifo, Network::Unordered] {
        let [losses, duplications] = [Scenario::UNLIMITED; 2];
        let scenario = Scenario { losses, duplications, network, ..nodes(2) };
        let report = check(&protocol, &scenario);
        assert!(report.verdict() == Holds && report.states < 200_u32.into(), "{report}");
        let report = check(&protocol.clone().always("once", nobody_is(2)), &scenario);
        assert_eq!(report.property("once").unwrap().verdict, Violated);
    }
}

#[test]
fn conditions_see_the_messages_in_flight() {
    let (asking, answering) =
        (Condition::in_flight(|it| *it.msg == 7), Condition::in_flight(|it| it.dst == 0.into()));
    let protocol = script(asks_again)
        .always("answers-were-asked-for", (!answering.clone()).or(!is(1, 0)))
        .always("one-at-a-time", !asking.and(answering))
        .always("quiet-means-done", (!Condition::network_is_empty()).or(is(0, 1)));
    let verdicts = |losses| {
        Vec::from_iter(
            check(&protocol, &Scenario { losses, ..nodes(2) })
                .properties
                .iter()
                .map(|it| it.verdict),
        )
    };
    assert_eq!([verdicts(0), verdicts(1)], [[Holds, Violated, Holds], [Holds, Violated, Violated]]);
}

#[test]
fn a_monitor_sees_the_delivery_then_the_sends_then_the_change() {
    let note = |what: &'static str| {
        move |log: &String, it: stateright::actor::Envelope<&u32>| {
            Some(format!("{log} {what}{}", it.msg))
        }
    };
    let log = Monitor::new(String::new())
        .on_send(note("sent"))
        .on_receive(note("got"))
        .on_ignore(note("ignored"))
        .on_change(
            |node| node.state.copied(),
            |log, id, state| Some(format!("{log} {}={}", usize::from(id), (*state)?)),
        );
    let echo = script(|id, state, input, o| {
        match (id, input) {
            (0, Start(_)) => send(o, 1, 7),
            (1, Message(_)) => send(o, 0, 8),
            _ => {}
        }
        state + u32::from(matches!(input, Message(7)))
    });
    let protocol =
        echo.always("unfinished", log.holds(|log| log != " sent7 0=0 1=0 got7 sent8 1=1 ignored8"));
    let report = check(&protocol, &nodes(2));
    assert_tells(&report.to_string(), &["violates unfinished", "The monitor is \" sent7 0=0"]);
    let run = protocol.simulator(&nodes(2), &Settings::default()).unwrap().run(0);
    assert_eq!(run.properties["unfinished"], Outcome::Violated { step: 2, ending: Ending::State });
}

#[test]
fn a_monitor_that_panics_is_an_error_and_no_verdict() {
    let monitor = Monitor::new(0).on_receive(|_, _| panic!("oops"));
    let report = check(&script(asks_again).always("it", monitor.holds(|_| true)), &nodes(2));
    assert!(
        matches!(&report.limit, Some(Limit::Condition(words)) if words.starts_with("a monitor panicked when it was 0: oops"))
    );
    assert_eq!(report.verdict(), Inconclusive);
}

#[test]
fn a_monitor_may_count_on_the_order_that_real_timers_keep() {
    // Message 0 opens after 10 ms, and message 1 closes after 100 ms.
    let protocol = script(|id, state, input, o| {
        match (id, input) {
            (0, Start(_)) => {
                arm_for(o, 0, 10..=10);
                arm_for(o, 1, 100..=100);
            }
            (_, Timer(timer)) => send(o, 1, timer),
            _ => {}
        }
        state
    });
    let open = Monitor::new(0_u8).on_send(|&open, it| {
        Some(if *it.msg == 0 { open + 1 } else { open.checked_sub(1).expect("one is open") })
    });
    let protocol = protocol.always("few", open.holds(|&open| open < 2));
    for scenario in [nodes(2), within(20, nodes(2))] {
        assert_eq!(check(&protocol, &scenario).verdict(), Holds);
    }
    let report = check(&protocol, &Scenario { pauses: 1, ..nodes(2) });
    assert!(matches!(report.limit, Some(Limit::Condition(_))), "{report}");
}

#[test]
fn a_monitor_sees_a_send_to_an_id_that_no_node_has() {
    let protocol = script(|_, state, _, o| {
        send(o, 100, 0);
        state
    });
    let sent = Monitor::new(0).on_send(|&count, it| (it.dst == 100.into()).then_some(count + 1));
    let protocol = protocol.always("once", sent.holds(|&count| count < 2));
    assert_eq!(check(&protocol, &nodes(2)).verdict(), Violated);
    assert_eq!(simulated(&protocol, &nodes(2), Settings::default()), Violated);
}

#[test]
fn a_monitor_sees_a_node_take_a_request_and_die_before_it_answers() {
    let protocol = script(|id, state, input, o| {
        match (id, input) {
            (0, Start(_)) => send(o, 1, 0),
            (1, Message(_)) => send(o, 0, 1),
            _ => {}
        }
        state
    });
    let owed = Monitor::new(false)
        .on_receive(|_, it| (*it.msg == 0).then_some(true))
        .on_send(|_, it| (*it.msg == 1).then_some(false));
    let protocol = protocol.always("answered", owed.holds(|&owed| !owed));
    let crash = Scenario { crashes: 1, ..nodes(2) };
    let told = ["node 1 receives 0 from 0; crashes before it sends 1 to 0", "violated:"];
    assert_tells(&check(&protocol, &crash).to_string(), &told);
    assert_eq!(simulated(&protocol, &crash, Settings::default()), Violated);
    let atomic = Scenario { handlers: Handlers::Atomic, ..crash };
    assert_eq!(check(&protocol, &atomic).verdict(), Holds);
}

#[test]
#[should_panic = "one hook of each kind"]
fn a_second_hook_does_not_replace_the_first() {
    Monitor::<Script, _>::new(0).on_send(|_, _| Some(1)).on_send(|_, _| Some(2));
}

#[test]
fn a_check_that_is_too_large_says_what_grew() {
    let counts = script(|id, state, _, o| {
        if id == 1 {
            arm(o, 0);
        }
        state + 1
    });
    let options = Options { memory_limit: Some(8 << 20), ..Options::default() };
    let report = counts.always("it", nobody_is(0)).system(&nodes(2)).unwrap().check(&options);
    assert_tells(
        &report.to_string(),
        &["What grew:", "states of node 1 so far, such as\n", "\n", "`Protocol::bounded`"],
    );

    let sent = Monitor::new(0).on_send(|count, _| Some(count + 1));
    let report = script(lock::<true>)
        .always("it", sent.holds(|_| true))
        .system(&nodes(2))
        .unwrap()
        .check(&options);
    assert_tells(&report.to_string(), &["What grew:", "states of a monitor so far"]);
}
