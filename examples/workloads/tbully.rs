//! TBULLY(N; D, T, F): BULLY(N) against a clock. Each node notices within F that node N-1 is dead,
//! unless an `Election` wakes it first, and a message takes up to D. A node that has no answer exactly T
//! after it began its election declares itself the winner, which only the highest live node may do.

use super::bully::{self, Msg, Phase, Timer};
use hustings::{Condition, Protocol};
use stateright::actor::{Actor, Command, Id, Out};
use std::borrow::Cow;
use std::time::Duration;

pub struct Node {
    untimed: bully::Node,
    timeout: Duration,
    notice: Duration,
}

/// D is the scenario's `max_delay`.
pub fn protocol(timeout: Duration, notice: Duration) -> Protocol<Node> {
    let is_safe = |node: &hustings::Node<Node>| {
        node.state.is_none_or(|phase| node.actor.untimed.is_safe(phase))
    };
    let is_decided =
        |node: &hustings::Node<Node>| node.state == Some(&Phase::Decided(node.actor.untimed.top));
    Protocol::new("tbully", move |id, live| Node {
        untimed: bully::Node::new(id, live),
        timeout,
        notice,
    })
    .always("safety", Condition::each(is_safe))
    .eventually("liveness", Condition::each(is_decided))
}

impl Node {
    /// Runs a handler of the untimed node, and keeps a timer running for as long as it is electing.
    fn step(
        &self,
        phase: &mut Cow<Phase>,
        o: &mut Out<Self>,
        handler: impl FnOnce(&mut Cow<Phase>, &mut Out<bully::Node>),
    ) {
        let (before, mut commands) = (**phase, Out::new());
        handler(phase, &mut commands);
        let mut commands: Out<bully::Node> =
            commands.into_iter().filter(|it| !matches!(it, Command::SetTimer(..))).collect();
        o.append(&mut commands);
        match (before, **phase) {
            (Phase::Idle, Phase::Electing) => {
                o.set_timer(Timer::NoAnswer, self.timeout..self.timeout)
            }
            (_, Phase::Electing) => {}
            _ => o.cancel_timer(Timer::NoAnswer),
        }
    }
}

impl Actor for Node {
    type Msg = Msg;
    type State = Phase;
    type Timer = Timer;
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, o: &mut Out<Self>) -> Phase {
        o.set_timer(Timer::Notice, Duration::ZERO..self.notice);
        Phase::Idle
    }

    fn on_timeout(&self, id: Id, phase: &mut Cow<Phase>, timer: &Timer, o: &mut Out<Self>) {
        self.step(phase, o, |phase, o| self.untimed.on_timeout(id, phase, timer, o));
    }

    fn on_msg(&self, id: Id, phase: &mut Cow<Phase>, src: Id, msg: Msg, o: &mut Out<Self>) {
        self.step(phase, o, |phase, o| self.untimed.on_msg(id, phase, src, msg, o));
    }
}
