//! The ring algorithm, repaired so that it holds under any crashes.
//!
//! As in [`ring_textbook`](super::ring_textbook), an election message goes round and collects the
//! live nodes, and its initiator then sends the list round again to announce the highest. Three
//! rules are added:
//!
//! 1. A node watches its successor, and holds an election whenever it passes over one. That is how
//!    a dead coordinator is noticed, and it replaces any message that the successor took with it.
//! 2. A message never passes over its initiator, nor an announcement over its winner. If that node
//!    is down, the message ends there and rule 1 applies. If it has recovered, it is back in the ring.
//! 3. An announcement is stale if it names a winner below the node that gets it, or if its
//!    initiator has heard of another winner by the time it returns. That node holds an election.

use super::{Circle, Roll, TIMEOUT};
use crate::{Elector, Protocol, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;

/// `ring`, with the election properties. The param `order` lists the ids round the ring.
pub fn protocol() -> Protocol<Ring> {
    Circle::protocol("ring", Ring)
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
}

/// Where a node stands.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct State {
    coordinator: Option<Id>,
    successor: Id,
}

/// The successor has stopped responding.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Silent(pub Id);

impl State {
    fn pass_to(&mut self, id: Id, successor: Id, o: &mut Out<Ring>) {
        o.cancel_timer(Silent(std::mem::replace(&mut self.successor, successor)));
        if successor != id {
            o.set_timer(Silent(successor), TIMEOUT);
        }
    }

    fn hold_election(&self, id: Id, o: &mut Out<Ring>) {
        o.send(self.successor, Msg::Election(Roll::begun_by(id)));
    }
}

impl Ring {
    fn join(&self, id: Id, coordinator: Option<Id>, o: &mut Out<Self>) -> State {
        let mut state = State { coordinator, successor: id };
        state.pass_to(id, self.0.after(id), o);
        state
    }

    fn pass_on(&self, id: Id, state: &mut State, msg: Msg, o: &mut Out<Self>) {
        let stops = match &msg {
            Msg::Election(roll) => [roll.initiator(); 2],
            Msg::Coordinator(roll) => [roll.initiator(), roll.highest()],
        };
        for stop in stops {
            if self.0.gap(id, stop) <= self.0.gap(id, state.successor) {
                state.pass_to(id, stop, o);
            }
        }
        o.send(state.successor, msg);
    }
}

impl Actor for Ring {
    type Msg = Msg;
    type State = State;
    type Timer = Silent;
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> State {
        let state = self.join(id, None, o);
        state.hold_election(id, o);
        state
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, _: Id, msg: Msg, o: &mut Out<Self>) {
        let state = state.to_mut();
        match msg {
            Msg::Election(roll) if roll.initiator() != id => {
                self.pass_on(id, state, Msg::Election(roll.with(id)), o)
            }
            Msg::Coordinator(roll) if roll.initiator() == id => {
                if state.coordinator != Some(roll.highest()) {
                    state.hold_election(id, o);
                }
            }
            Msg::Coordinator(roll) if roll.highest() < id => state.hold_election(id, o),
            Msg::Election(roll) | Msg::Coordinator(roll) => {
                state.coordinator = Some(roll.highest());
                self.pass_on(id, state, Msg::Coordinator(roll), o);
            }
        }
    }

    fn on_timeout(
        &self,
        id: Id,
        state: &mut Cow<State>,
        &Silent(dead): &Silent,
        o: &mut Out<Self>,
    ) {
        let state = state.to_mut();
        state.coordinator.take_if(|coordinator| *coordinator == dead);
        state.pass_to(id, self.0.after(dead), o);
        state.hold_election(id, o);
    }
}

impl Timed for Ring {
    fn timeout(&self, _: Id, &Silent(successor): &Silent) -> Timeout {
        Timeout::Watch(successor)
    }
}

impl Elector for Ring {
    fn coordinator(_: Id, state: &State) -> Option<Id> {
        state.coordinator
    }

    fn highest_named(msg: &Msg) -> Option<Id> {
        let (Msg::Election(roll) | Msg::Coordinator(roll)) = msg;
        Some(roll.highest())
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        self.join(id, Some(self.0.highest()), o)
    }
}
