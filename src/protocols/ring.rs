//! The ring algorithm, repaired so that it comes back from any fault.
//!
//! As in [`ring_textbook`](super::ring_textbook), an election message goes round and collects the
//! live nodes, and its initiator then sends the list round again to announce the highest. Four
//! rules are added:
//!
//! 1. A node watches its successor, and holds an election whenever it passes over one. That is how
//!    a dead coordinator is noticed, and it replaces any message that the successor took with it.
//! 2. A message never passes over its initiator, and ends there if that is down. A node that has
//!    been passed over is probed, and is back in the ring once it answers.
//! 3. An announcement is stale if it names a winner that is below the node that gets it or that this
//!    passes over. That node holds an election.
//! 4. The coordinator keeps sending a patrol round the ring, and so does any node that has seen no
//!    message for too long. A node that agrees with it probes all whom it passes over. One that
//!    disagrees for the second time turns it into an election. That repairs whatever else is wrong.

use super::{Circle, Roll};
use crate::{Elector, Protocol, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;

/// `ring`, with the election properties. The param `order` lists the ids round the ring.
pub fn protocol() -> Protocol<Ring> {
    Circle::protocol("ring", Ring).scales_with_timeout()
}

/// One node of the repaired ring election.
#[derive(Clone, Debug)]
pub struct Ring(pub Circle);

/// What nodes say to each other.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Msg {
    /// These nodes are alive.
    Election(Roll),
    /// The highest of these has won.
    Coordinator(Roll),
    /// The initiator takes the highest of these for coordinator. Do you?
    Patrol(Roll),
    /// I take you for dead. Are you?
    Probe,
    /// No.
    Back,
}

/// Where a node stands.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct State {
    coordinator: Option<Id>,
    successor: Id,
    /// Whether it has dropped a patrol that it disagreed with, since the last announcement.
    has_dissented: bool,
}

/// What a node waits for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Timer {
    /// The successor has stopped responding.
    Silent(Id),
    /// No message has come round for too long.
    Idle,
}

impl State {
    fn hold_election(&self, id: Id, o: &mut Out<Ring>) {
        o.send(self.successor, Msg::Election(Roll::begun_by(id)));
    }
}

impl Ring {
    fn join(&self, id: Id, coordinator: Option<Id>, o: &mut Out<Self>) -> State {
        let mut state = State { coordinator, successor: id, has_dissented: false };
        self.pass_to(id, &mut state, self.0.after(id), o);
        self.wait(id, &state, o);
        state
    }

    fn pass_to(&self, id: Id, state: &mut State, successor: Id, o: &mut Out<Self>) {
        o.cancel_timer(Timer::Silent(std::mem::replace(&mut state.successor, successor)));
        if successor != id {
            o.set_timer(Timer::Silent(successor), self.0.timeout..self.0.timeout);
        }
    }

    /// The others wait longer than the coordinator, so that as a rule only its patrol goes round.
    fn wait(&self, id: Id, state: &State, o: &mut Out<Self>) {
        let patience = self.0.lap() * if state.coordinator == Some(id) { 1 } else { 2 };
        o.set_timer(Timer::Idle, patience..patience);
    }

    fn passes_over(&self, id: Id, state: &State, node: Id) -> bool {
        self.0.gap(id, node) < self.0.gap(id, state.successor)
    }

    fn pass_on(&self, id: Id, state: &State, kind: fn(Roll) -> Msg, roll: Roll, o: &mut Out<Self>) {
        let (initiator, msg) = (roll.initiator(), kind(roll));
        if !self.passes_over(id, state, initiator) {
            return o.send(state.successor, msg);
        }
        if matches!(msg, Msg::Election(_)) {
            o.send(initiator, Msg::Probe);
        }
        o.send(initiator, msg);
    }

    fn is_stale(&self, id: Id, state: &State, winner: Id) -> bool {
        winner < id || self.passes_over(id, state, winner)
    }

    fn patrol(&self, id: Id, state: &State, roll: Roll, o: &mut Out<Self>) {
        self.0.between(id, state.successor).for_each(|dead| o.send(dead, Msg::Probe));
        if self.is_stale(id, state, roll.highest()) {
            state.hold_election(id, o);
        } else {
            self.pass_on(id, state, Msg::Patrol, roll, o);
        }
    }
}

impl Actor for Ring {
    type Msg = Msg;
    type State = State;
    type Timer = Timer;
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> State {
        let state = self.join(id, None, o);
        state.hold_election(id, o);
        state
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, src: Id, msg: Msg, o: &mut Out<Self>) {
        let state = state.to_mut();
        match msg {
            Msg::Election(roll) if roll.initiator() != id => {
                self.pass_on(id, state, Msg::Election, roll.with(id), o)
            }
            Msg::Coordinator(roll) | Msg::Patrol(roll) if roll.initiator() == id => {}
            Msg::Election(roll) | Msg::Coordinator(roll)
                if self.is_stale(id, state, roll.highest()) =>
            {
                state.hold_election(id, o)
            }
            Msg::Election(roll) | Msg::Coordinator(roll) => {
                (state.coordinator, state.has_dissented) = (Some(roll.highest()), false);
                self.pass_on(id, state, Msg::Coordinator, roll, o);
            }
            Msg::Patrol(roll) if state.coordinator == Some(roll.highest()) => {
                self.patrol(id, state, roll, o)
            }
            // An election may be under way already.
            Msg::Patrol(_) if !state.has_dissented => state.has_dissented = true,
            Msg::Patrol(roll) => self.pass_on(id, state, Msg::Election, roll.with(id), o),
            Msg::Probe => o.send(src, Msg::Back),
            Msg::Back if self.passes_over(id, state, src) => self.pass_to(id, state, src, o),
            Msg::Back => {}
        }
        self.wait(id, state, o);
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Timer, o: &mut Out<Self>) {
        let state = state.to_mut();
        match (*timer, state.coordinator) {
            (Timer::Silent(dead), _) => {
                state.coordinator.take_if(|coordinator| *coordinator == dead);
                self.pass_to(id, state, self.0.after(dead), o);
                state.hold_election(id, o);
            }
            (Timer::Idle, Some(coordinator)) => {
                self.patrol(id, state, Roll::begun_by(id).with(coordinator), o)
            }
            (Timer::Idle, None) => state.hold_election(id, o),
        }
        self.wait(id, state, o);
    }
}

impl Timed for Ring {
    fn timeout(&self, _: Id, timer: &Timer) -> Timeout {
        match *timer {
            Timer::Silent(successor) => Timeout::Watch(successor),
            Timer::Idle => Timeout::Quiet,
        }
    }
}

impl Elector for Ring {
    fn coordinator(_: Id, state: &State) -> Option<Id> {
        state.coordinator
    }

    fn highest_named(msg: &Msg) -> Option<Id> {
        match msg {
            Msg::Election(roll) | Msg::Coordinator(roll) | Msg::Patrol(roll) => {
                Some(roll.highest())
            }
            Msg::Probe | Msg::Back => None,
        }
    }

    fn is_heartbeat(msg: &Msg) -> bool {
        matches!(msg, Msg::Patrol(_) | Msg::Probe | Msg::Back)
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        self.join(id, Some(self.0.highest()), o)
    }
}
