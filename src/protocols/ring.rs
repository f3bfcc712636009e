//! The ring algorithm, repaired so that it holds under any crashes.
//!
//! As in [`ring_textbook`](super::ring_textbook), an election message goes round and collects the
//! live nodes, and its initiator then sends the list round again to announce the highest. Three
//! rules are added:
//!
//! 1. A node watches its successor, and holds an election whenever it passes over one. That replaces
//!    any message that the successor took with it, so nothing needs acknowledging.
//! 2. A message never passes over its own initiator. If the initiator is down the message ends there,
//!    and if it has recovered it is back in the ring.
//! 3. A node that is told of a winner below itself holds an election, since the list is stale.

use super::{Circle, Neighbours, Roll, Silent};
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

impl Ring {
    fn hold_election(&self, node: &mut Neighbours, o: &mut Out<Self>) {
        self.pass_on(node, Msg::Election(Roll::begun_by(node.id)), o);
    }

    fn pass_on(&self, node: &mut Neighbours, msg: Msg, o: &mut Out<Self>) {
        let (Msg::Election(roll) | Msg::Coordinator(roll)) = &msg;
        if self.0.gap(node.id, roll.initiator()) <= self.0.gap(node.id, node.successor) {
            node.pass_to(roll.initiator(), o);
        }
        o.send(node.successor, msg);
    }
}

impl Actor for Ring {
    type Msg = Msg;
    type State = Neighbours;
    type Timer = Silent;
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> Neighbours {
        let mut node = Neighbours::new(id, &self.0, None, o);
        self.hold_election(&mut node, o);
        node
    }

    fn on_msg(&self, id: Id, node: &mut Cow<Neighbours>, _: Id, msg: Msg, o: &mut Out<Self>) {
        let node = node.to_mut();
        match msg {
            Msg::Election(roll) if roll.initiator() != id => {
                self.pass_on(node, Msg::Election(roll.with(id)), o)
            }
            Msg::Coordinator(roll) if roll.initiator() == id => {}
            Msg::Coordinator(roll) if roll.highest() < id => self.hold_election(node, o),
            Msg::Election(roll) | Msg::Coordinator(roll) => {
                node.follow(Some(roll.highest()), o);
                self.pass_on(node, Msg::Coordinator(roll), o);
            }
        }
    }

    fn on_timeout(&self, _: Id, node: &mut Cow<Neighbours>, silent: &Silent, o: &mut Out<Self>) {
        let node = node.to_mut();
        node.give_up_on(silent.peer(), &self.0, o);
        self.hold_election(node, o);
    }
}

impl Timed for Ring {
    fn timeout(&self, _: Id, silent: &Silent) -> Timeout {
        Timeout::Watch(silent.peer())
    }
}

impl Elector for Ring {
    fn coordinator(_: Id, node: &Neighbours) -> Option<Id> {
        node.coordinator
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> Neighbours {
        Neighbours::new(id, &self.0, Some(self.0.highest()), o)
    }
}
