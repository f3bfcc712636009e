//! CR(N): Chang-Roberts with no faults. Any node may start, and ids descend along the ring, which is
//! the order that costs the most messages.

use hustings::{Condition, Protocol, Timeout};
use stateright::actor::{Actor, Id, Out, model_timeout};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Msg {
    Candidate(Id),
    Elected(Id),
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Phase {
    Asleep,
    Awake,
    Decided(Id),
}

#[derive(Clone)]
pub struct Node {
    next: Id,
    pub top: Id,
}

impl Node {
    pub fn new(id: Id, nodes: usize) -> Self {
        Self { next: Id::from((usize::from(id) + nodes - 1) % nodes), top: Id::from(nodes - 1) }
    }

    pub fn is_safe(&self, phase: &Phase) -> bool {
        !matches!(*phase, Phase::Decided(winner) if winner != self.top)
    }
}

pub fn protocol() -> Protocol<Node> {
    Protocol::new("cr", Node::new)
        .timeouts(|_, _, _| Timeout::Anytime)
        .always(
            "safety",
            Condition::<Node>::each(|node| {
                node.state.is_none_or(|phase| node.actor.is_safe(phase))
            }),
        )
        .eventually(
            "liveness",
            Condition::each(|node| matches!(node.state, Some(Phase::Decided(_)))),
        )
}

impl Actor for Node {
    type Msg = Msg;
    type State = Phase;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, o: &mut Out<Self>) -> Phase {
        o.set_timer((), model_timeout());
        Phase::Asleep
    }

    fn on_timeout(&self, id: Id, phase: &mut Cow<Phase>, _: &(), o: &mut Out<Self>) {
        *phase.to_mut() = Phase::Awake;
        o.send(self.next, Msg::Candidate(id));
    }

    fn on_msg(&self, id: Id, phase: &mut Cow<Phase>, _: Id, msg: Msg, o: &mut Out<Self>) {
        let was_asleep = **phase == Phase::Asleep;
        if was_asleep {
            o.cancel_timer(());
            *phase.to_mut() = Phase::Awake;
        }
        match msg {
            Msg::Candidate(candidate) if candidate > id => o.send(self.next, msg),
            Msg::Candidate(candidate) if candidate == id => {
                *phase.to_mut() = Phase::Decided(id);
                o.send(self.next, Msg::Elected(id));
            }
            Msg::Candidate(_) if was_asleep => o.send(self.next, Msg::Candidate(id)),
            Msg::Elected(winner) if winner != id => {
                *phase.to_mut() = Phase::Decided(winner);
                o.send(self.next, msg);
            }
            Msg::Candidate(_) | Msg::Elected(_) => {}
        }
    }
}
