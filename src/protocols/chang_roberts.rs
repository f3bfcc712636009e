//! Chang and Roberts's ring election.
//!
//! A candidate's id travels round the ring until it meets a higher one. The id that comes all the
//! way back has won, and is announced.
//!
//! The algorithm assumes that nothing fails during an election. Here a node passes over a successor
//! that is down, so that a dead coordinator can be replaced. But the id of a candidate that crashes
//! can circle for ever.

use super::{Circle, TIMEOUT};
use crate::{Elector, Protocol, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;
use std::cmp::Ordering;

/// `chang-roberts`, with the election properties. The param `order` lists the ids round the ring.
pub fn protocol() -> Protocol<ChangRoberts> {
    Circle::protocol("chang-roberts", ChangRoberts)
}

/// One node of a Chang-Roberts election.
#[derive(Clone, Debug)]
pub struct ChangRoberts(pub Circle);

/// What nodes say to each other.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Msg {
    /// This node is the highest so far.
    Candidate(Id),
    /// This node has won.
    Elected(Id),
}

/// Where a node stands.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct State {
    coordinator: Option<Id>,
    successor: Id,
    /// The highest candidate that it has passed on, while it takes part in an election.
    backing: Option<Id>,
}

/// The successor has stopped responding.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Silent(pub Id);

impl State {
    fn back(&mut self, candidate: Id, o: &mut Out<ChangRoberts>) {
        (self.coordinator, self.backing) = (None, self.backing.max(Some(candidate)));
        o.send(self.successor, Msg::Candidate(candidate));
    }

    fn announce(&mut self, winner: Id, o: &mut Out<ChangRoberts>) {
        self.coordinator = Some(winner);
        o.send(self.successor, Msg::Elected(winner));
    }
}

impl ChangRoberts {
    /// The node that comes after `last`, which node `id` now watches.
    fn successor_after(&self, last: Id, id: Id, o: &mut Out<Self>) -> Id {
        let successor = self.0.after(last);
        if successor != id {
            o.set_timer(Silent(successor), TIMEOUT);
        }
        successor
    }
}

impl Actor for ChangRoberts {
    type Msg = Msg;
    type State = State;
    type Timer = Silent;
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> State {
        let mut state =
            State { coordinator: None, successor: self.successor_after(id, id, o), backing: None };
        state.back(id, o);
        state
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, _: Id, msg: Msg, o: &mut Out<Self>) {
        let state = state.to_mut();
        match msg {
            Msg::Candidate(candidate) => match candidate.cmp(&id) {
                Ordering::Greater => state.back(candidate, o),
                Ordering::Less if state.backing.is_none() => state.back(id, o),
                Ordering::Less => {}
                Ordering::Equal => state.announce(id, o),
            },
            Msg::Elected(winner) => {
                state.backing = None;
                if winner != id {
                    state.announce(winner, o);
                }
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
        state.successor = self.successor_after(dead, id, o);
        // A dead successor may have swallowed the best candidate.
        state.back(state.backing.unwrap_or(id), o);
    }
}

impl Timed for ChangRoberts {
    fn timeout(&self, _: Id, &Silent(successor): &Silent) -> Timeout {
        Timeout::Watch(successor)
    }
}

impl Elector for ChangRoberts {
    fn coordinator(_: Id, state: &State) -> Option<Id> {
        state.coordinator
    }

    fn highest_named(msg: &Msg) -> Option<Id> {
        let (Msg::Candidate(id) | Msg::Elected(id)) = *msg;
        Some(id)
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        State {
            coordinator: Some(self.0.highest()),
            successor: self.successor_after(id, id, o),
            backing: None,
        }
    }

    fn part_in_election(state: &State) -> String {
        state
            .backing
            .map_or_else(|| "in an election".into(), |id| format!("backing {}", usize::from(id)))
    }
}
