//! BULLY(N): the bully algorithm with node N-1 dead from the start, and no other fault. The dead
//! node has no state and no channels, so there are N-1 actors.

use hustings::{Condition, Protocol, Timeout};
use stateright::actor::{Actor, Id, Out, model_timeout};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Msg {
    Election,
    Ok,
    Coordinator,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Phase {
    Idle,
    Electing,
    Waiting,
    Decided(Id),
}

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Timer {
    Notice,
    NoAnswer,
}

#[derive(Clone)]
pub struct Node {
    pub top: Id,
}

impl Node {
    pub fn new(_: Id, live: usize) -> Self {
        Self { top: Id::from(live - 1) }
    }

    pub fn is_safe(&self, phase: &Phase) -> bool {
        !matches!(*phase, Phase::Decided(winner) if winner != self.top)
    }

    fn hold_election(&self, id: Id, phase: &mut Cow<Phase>, o: &mut Out<Self>) {
        *phase.to_mut() = Phase::Electing;
        (usize::from(id) + 1..=self.top.into())
            .for_each(|higher| o.send(higher.into(), Msg::Election));
        if id == self.top {
            o.set_timer(Timer::NoAnswer, model_timeout());
        }
    }
}

pub fn protocol() -> Protocol<Node> {
    Protocol::new("bully", Node::new)
        .timeouts(|_, _, _| Timeout::Anytime)
        .always(
            "safety",
            Condition::<Node>::each(|node| {
                node.state.is_none_or(|phase| node.actor.is_safe(phase))
            }),
        )
        .eventually(
            "liveness",
            Condition::<Node>::each(|node| node.state == Some(&Phase::Decided(node.actor.top))),
        )
}

impl Actor for Node {
    type Msg = Msg;
    type State = Phase;
    type Timer = Timer;
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, o: &mut Out<Self>) -> Phase {
        o.set_timer(Timer::Notice, model_timeout());
        Phase::Idle
    }

    fn on_timeout(&self, id: Id, phase: &mut Cow<Phase>, timer: &Timer, o: &mut Out<Self>) {
        match timer {
            Timer::Notice => self.hold_election(id, phase, o),
            Timer::NoAnswer => {
                *phase.to_mut() = Phase::Decided(id);
                (0..id.into()).for_each(|lower: usize| o.send(lower.into(), Msg::Coordinator));
            }
        }
    }

    fn on_msg(&self, id: Id, phase: &mut Cow<Phase>, src: Id, msg: Msg, o: &mut Out<Self>) {
        match (msg, **phase) {
            (Msg::Election, Phase::Decided(winner)) if winner == id => {
                o.send(src, Msg::Coordinator)
            }
            (Msg::Election, Phase::Idle) => {
                o.send(src, Msg::Ok);
                o.cancel_timer(Timer::Notice);
                self.hold_election(id, phase, o);
            }
            (Msg::Election, _) => o.send(src, Msg::Ok),
            (Msg::Ok, Phase::Electing) => *phase.to_mut() = Phase::Waiting,
            (Msg::Ok, _) => {}
            (Msg::Coordinator, _) => {
                o.cancel_timer(Timer::Notice);
                *phase.to_mut() = Phase::Decided(src);
            }
        }
    }
}
