//! The two nodes that a member of a ring keeps watch on: its successor and its coordinator.

use super::{Circle, TIMEOUT};
use stateright::actor::{Actor, Id, Out};

/// Whose heartbeats have stopped.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Silent {
    /// The node that messages are passed to.
    Successor(Id),
    /// The coordinator.
    Coordinator(Id),
}

impl Silent {
    pub(super) fn peer(self) -> Id {
        let (Self::Successor(peer) | Self::Coordinator(peer)) = self;
        peer
    }
}

/// A ring member's successor and coordinator. Each is watched, unless it is the member itself.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Neighbours {
    pub(super) id: Id,
    pub(super) successor: Id,
    pub(super) coordinator: Option<Id>,
}

impl Neighbours {
    pub(super) fn new<A: Actor<Timer = Silent>>(
        id: Id,
        circle: &Circle,
        coordinator: Option<Id>,
        o: &mut Out<A>,
    ) -> Self {
        let mut neighbours = Self { id, successor: id, coordinator: None };
        neighbours.pass_to(circle.after(id), o);
        neighbours.follow(coordinator, o);
        neighbours
    }

    pub(super) fn pass_to<A: Actor<Timer = Silent>>(&mut self, successor: Id, o: &mut Out<A>) {
        o.cancel_timer(Silent::Successor(std::mem::replace(&mut self.successor, successor)));
        if successor != self.id {
            o.set_timer(Silent::Successor(successor), TIMEOUT);
        }
    }

    pub(super) fn follow<A: Actor<Timer = Silent>>(
        &mut self,
        coordinator: Option<Id>,
        o: &mut Out<A>,
    ) {
        if let Some(former) = std::mem::replace(&mut self.coordinator, coordinator) {
            o.cancel_timer(Silent::Coordinator(former));
        }
        if let Some(coordinator) = coordinator.filter(|&coordinator| coordinator != self.id) {
            o.set_timer(Silent::Coordinator(coordinator), TIMEOUT);
        }
    }

    /// Stops relying on a node that has gone silent, in either role.
    pub(super) fn give_up_on<A: Actor<Timer = Silent>>(
        &mut self,
        peer: Id,
        circle: &Circle,
        o: &mut Out<A>,
    ) {
        if self.successor == peer {
            self.pass_to(circle.after(peer), o);
        }
        if self.coordinator == Some(peer) {
            self.follow(None, o);
        }
    }
}
