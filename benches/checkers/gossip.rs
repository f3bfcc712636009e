//! GOSSIP(N): each node pings the one below it for ever, with the highest id that it has heard of.
//! Every state lies on a cycle, and the highest id spreads only because deliveries are fair.

use hustings::{Condition, Protocol};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Msg {
    Ping(Id),
    Pong,
}

#[derive(Clone)]
pub struct Node {
    below: Id,
    top: Id,
}

impl Node {
    pub fn new(id: Id, nodes: usize) -> Self {
        Self { below: Id::from((usize::from(id) + nodes - 1) % nodes), top: Id::from(nodes - 1) }
    }

    pub fn is_safe(&self, highest: &Id) -> bool {
        *highest <= self.top
    }
}

pub fn protocol() -> Protocol<Node> {
    Protocol::new("gossip", Node::new)
        .always(
            "safety",
            Condition::<Node>::each(|node| {
                node.state.is_none_or(|highest| node.actor.is_safe(highest))
            }),
        )
        .eventually("liveness", Condition::<Node>::each(|node| node.state == Some(&node.actor.top)))
}

impl Actor for Node {
    type Msg = Msg;
    type State = Id;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> Id {
        o.send(self.below, Msg::Ping(id));
        id
    }

    fn on_msg(&self, _: Id, highest: &mut Cow<Id>, src: Id, msg: Msg, o: &mut Out<Self>) {
        match msg {
            Msg::Ping(heard) => {
                *highest = Cow::Owned(heard.max(**highest));
                o.send(src, Msg::Pong);
            }
            Msg::Pong => o.send(src, Msg::Ping(**highest)),
        }
    }
}
