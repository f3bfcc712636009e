//! One permanent coordinator, and no election: the single point of failure.

use super::{can_lose_highest, highest};
use crate::{Condition, Elector, Protocol, Timed};
use stateright::actor::{Actor, Id, Out};

/// `fixed`, with the election properties.
pub fn protocol() -> Protocol<Fixed> {
    let protocol = Protocol::new("fixed", |_, nodes| Fixed { nodes }).elector();
    // It has no election to witness.
    let protocol = protocol.without(&["election-happens", "coordinator-replaced"]);
    let is_lost = Condition::<Fixed>::any(|node| {
        node.id == highest(node.actor.nodes) && node.state.is_none()
    });
    protocol.sometimes_if("coordinator-lost", can_lose_highest, is_lost)
}

/// A node that always takes the highest id for coordinator. That id is its whole state.
#[derive(Clone, Debug)]
pub struct Fixed {
    /// The size of the cluster.
    pub nodes: usize,
}

impl Actor for Fixed {
    type Msg = ();
    type State = Id;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, _: &mut Out<Self>) -> Id {
        highest(self.nodes)
    }
}

impl Timed for Fixed {}

impl Elector for Fixed {
    fn coordinator(_: Id, coordinator: &Id) -> Option<Id> {
        Some(*coordinator)
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> Id {
        self.on_start(id, &None, o)
    }
}
