//! Whether a protocol can always recover, and elections that any node may win.

#[path = "../../examples/heartbeat/election.rs"]
pub mod election;

use crate::script::Input::{self, Message, Random, Start, Timer};
use crate::script::{Script, arm_for, is, ms, script, send};
use crate::{assert_tells, check, nodes};
use election::{Role, Server, State};
use hustings::Verdict::{Holds, Inconclusive, Violated};
use hustings::{Cuts, Ending, Limit, Options, Protocol, Report, Scenario, Verdict};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    /// A candidate that has lost waits for ever.
    StandsOnce,
    BeatsOnce,
    ForgetsItsVote,
}

struct Raft(Server, Flaw);

impl Actor for Raft {
    type Msg = election::Msg;
    type State = State;
    type Timer = election::Timer;
    type Random = ();
    type Storage = <Server as Actor>::Storage;

    fn on_start(&self, id: Id, storage: &Option<Self::Storage>, o: &mut Out<Self>) -> State {
        let storage = storage.filter(|_| self.1 != Flaw::ForgetsItsVote);
        relay(o, |o| self.0.on_start(id, &storage, o))
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, src: Id, msg: Self::Msg, o: &mut Out<Self>) {
        relay(o, |o| self.0.on_msg(id, state, src, msg, o));
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Self::Timer, o: &mut Out<Self>) {
        relay(o, |o| self.0.on_timeout(id, state, timer, o));
        if let (Flaw::StandsOnce, Role::Candidate(_)) | (Flaw::BeatsOnce, Role::Leader) =
            (self.1, &state.role)
        {
            o.cancel_timer(*timer);
        }
    }
}

fn relay<T>(o: &mut Out<Raft>, handler: impl FnOnce(&mut Out<Server>) -> T) -> T {
    let mut inner = Out::new();
    let result = handler(&mut inner);
    o.append(&mut inner);
    result
}

fn raft(flaw: Flaw) -> Protocol<Raft> {
    let leader = |id, state: &State| match state.role {
        Role::Leader => Some(id),
        Role::Follower(leader) => leader,
        Role::Candidate(_) => None,
    };
    Protocol::new("raft", move |_, nodes| {
        Raft(Server { nodes, may_vote: |vote| vote.is_none() }, flaw)
    })
    .bounded(|state| state.term <= 1)
    .recovering_within(|state| state.term <= 2)
    .election_by_term(|state| state.term, leader)
}

fn timely(scenario: Scenario) -> Scenario {
    Scenario { max_delay: Some(ms(50)), ..scenario }
}

fn verdicts(protocol: &Protocol<Raft>, scenario: &Scenario) -> (Vec<Verdict>, Report) {
    let report = protocol.system(scenario).unwrap().check(&Options::default());
    (report.properties.iter().map(|it| it.verdict).collect(), report)
}

#[test]
fn a_raft_settles_after_a_healed_partition_and_one_that_can_get_stuck_is_caught() {
    let partitioned = timely(Scenario { partitions: 1, cuts: Cuts::Groups, ..nodes(3) });
    let (found, report) = verdicts(&raft(Flaw::None), &partitioned);
    assert_eq!(found, [Holds, Holds], "{report}");
    assert_tells(&report.to_string(), &["holds (bounded)"]);

    let (found, report) = verdicts(&raft(Flaw::StandsOnce), &partitioned);
    assert_eq!(found, [Holds, Violated], "{report}");
    assert_tells(
        &report.to_string(),
        &["violates stable-leader", "There is no way back from here"],
    );
}

#[test]
fn a_leader_that_is_always_deposed_is_not_stable() {
    assert_eq!(verdicts(&raft(Flaw::BeatsOnce), &timely(nodes(3))).0, [Holds, Violated]);
}

#[test]
fn without_a_limit_on_delay_a_stuck_raft_is_caught_and_a_sound_one_says_what_would_decide_it() {
    assert_eq!(verdicts(&raft(Flaw::StandsOnce), &nodes(3)).0, [Holds, Violated]);
    let (found, report) = verdicts(&raft(Flaw::None), &nodes(3));
    assert_eq!((found, &report.limit), (vec![Holds, Inconclusive], &Some(Limit::Backlog)));
    assert_tells(
        &report.to_string(),
        &["What grew:", "Messages pile up in the channel", "Heartbeat", "max-delay"],
    );
}

#[test]
fn two_leaders_of_one_term_are_caught_although_the_first_is_dead() {
    let restart = Scenario {
        crashes: 1,
        recoveries: 1,
        properties: vec!["one-leader-per-term".into()],
        ..nodes(3)
    };
    assert_eq!(verdicts(&raft(Flaw::None), &restart).0, [Holds]);
    assert_eq!(verdicts(&raft(Flaw::ForgetsItsVote), &restart).0, [Violated]);
}

#[test]
fn an_unlucky_coin_can_recover_although_it_need_not() {
    let coin = script(|_, _, input, o| {
        if let Random(1) = input {
            return 1;
        }
        o.choose_random("coin", vec![0, 1]);
        0
    });
    let report = check(&coin.can_recover("can", is(0, 1)).eventually("must", is(0, 1)), &nodes(1));
    assert_eq!(Vec::from_iter(report.properties.iter().map(|it| it.verdict)), [Holds, Violated]);
}

#[test]
fn a_way_back_that_real_timers_cannot_take_is_none() {
    // It recovers only if the long timer ever beats the short one, which starts both again.
    fn race<const LONG: u64>(_: usize, state: u32, input: Input, o: &mut Out<Script>) -> u32 {
        arm_for(o, 0, 100..=200);
        arm_for(o, 1, LONG..=LONG);
        if let Timer(1) = input { 1 } else { state }
    }
    let verdict =
        |protocol: Protocol<_>| check(&protocol.can_recover("wins", is(0, 1)), &nodes(1)).verdict();
    assert_eq!([script(race::<300>), script(race::<200>)].map(verdict), [Violated, Holds]);
}

/// Timer 2 starts timer 1 at some moment of a period of timer 0, and those two then take turns. The
/// state is 3 once one of them has fired twice in a row, which takes a tie.
fn metronomes<const FROM: u64>(_: usize, last: u32, input: Input, o: &mut Out<Script>) -> u32 {
    match input {
        Start(_) => {
            arm_for(o, 0, 100..=100);
            arm_for(o, 2, FROM..=100);
            0
        }
        Timer(2) => {
            arm_for(o, 1, 100..=100);
            2
        }
        Timer(timer) => {
            arm_for(o, timer, 100..=100);
            let now = timer + 1;
            if last == now || last == 3 { 3 } else { now }
        }
        _ => last,
    }
}

#[test]
fn two_timers_that_are_a_fraction_of_a_period_apart_can_have_no_way_back() {
    let tie = |protocol: Protocol<_>| protocol.can_recover("tie", is(0, 3));
    assert_eq!(check(&tie(script(metronomes::<100>)), &nodes(1)).verdict(), Holds);
    let report = check(&tie(script(metronomes::<0>)), &nodes(1));
    assert_tells(&report.to_string(), &["node 0's timer 2 fires", "There is no way back"]);
    let trace = report.counterexamples().next().unwrap();
    let started = trace.moments[1].time.unwrap();
    assert!(ms(0) < started && started < ms(100), "{report}");
}

#[test]
fn a_lost_message_strands_a_node_that_never_asks_again_and_a_restart_is_no_way_back() {
    let asks = script(|id, state, input, o| match (id, input) {
        (0, Start(_)) => {
            send(o, 1, 0);
            0
        }
        (1, Message(_)) => 1,
        _ => state,
    });
    let asks = asks.can_recover("told", is(1, 1));
    assert_eq!(check(&asks, &nodes(2)).verdict(), Holds);
    let report = check(&asks, &Scenario { losses: 1, ..nodes(2) });
    let trace = report.counterexamples().next().unwrap();
    assert_eq!((trace.steps(), trace.ending), (1, Ending::NoWayBack));
    let restart = Scenario { crashes: 1, recoveries: 1, faulty: Some(vec![0]), ..nodes(2) };
    assert_eq!(check(&asks, &restart).counterexamples().next().unwrap().steps(), 0);
}

#[test]
fn a_bound_needs_room_for_the_way_back() {
    let protocol = script(|_, _, _, _| 0).bounded(|&state| state < 3).can_recover("back", is(0, 0));
    let error = protocol.system(&nodes(1)).err().unwrap().to_string();
    assert_tells(&error, &["`back`", "recovering_within"]);
}
