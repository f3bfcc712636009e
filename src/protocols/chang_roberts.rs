//! Chang and Roberts's ring election.
//!
//! A candidate's id travels round the ring until it meets a higher one. The id that comes all the
//! way back has won, and is announced.
//!
//! The algorithm assumes that nothing fails during an election. Here a node passes over a successor
//! that is down, so that a dead coordinator can be replaced. But the id of a candidate that crashes
//! can circle for ever.

use super::{Circle, Neighbours, Silent};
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
    neighbours: Neighbours,
    /// The highest candidate that it has passed on, while it takes part in an election.
    backing: Option<Id>,
}

impl State {
    fn back(&mut self, candidate: Id, o: &mut Out<ChangRoberts>) {
        self.backing = self.backing.max(Some(candidate));
        self.neighbours.follow(None, o);
        o.send(self.neighbours.successor, Msg::Candidate(candidate));
    }

    fn announce(&mut self, winner: Id, o: &mut Out<ChangRoberts>) {
        self.neighbours.follow(Some(winner), o);
        o.send(self.neighbours.successor, Msg::Elected(winner));
    }
}

impl Actor for ChangRoberts {
    type Msg = Msg;
    type State = State;
    type Timer = Silent;
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> State {
        let mut state = State { neighbours: Neighbours::new(id, &self.0, None, o), backing: None };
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

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, silent: &Silent, o: &mut Out<Self>) {
        let state = state.to_mut();
        state.neighbours.give_up_on(silent.peer(), &self.0, o);
        // A dead successor may have swallowed the best candidate.
        state.back(state.backing.unwrap_or(id), o);
    }
}

impl Timed for ChangRoberts {
    fn timeout(&self, _: Id, silent: &Silent) -> Timeout {
        Timeout::Watch(silent.peer())
    }
}

impl Elector for ChangRoberts {
    fn coordinator(_: Id, state: &State) -> Option<Id> {
        state.neighbours.coordinator
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        State { neighbours: Neighbours::new(id, &self.0, Some(self.0.highest()), o), backing: None }
    }

    fn part_in_election(state: &State) -> String {
        state
            .backing
            .map_or_else(|| "in an election".into(), |id| format!("backing {}", usize::from(id)))
    }
}
