//! Elections with one rule changed, each after a mistake that real systems have shipped.
//!
//! They show the kind of mistake, and not any product's protocol. The scenarios are in `models/bugs`.

pub mod epochs;
pub mod greeting;
pub mod varied;

use super::bully::{self, Bully};
use super::bully_halt::{self, BullyHalt};
use super::highest;
use crate::{Protocol, Timed, Timeout};
use stateright::actor::{Actor, Command, Out};
use varied::Varied;

/// A node that hears two different victories holds an election to settle it.
pub fn conflict_restarts() -> Protocol<Varied<Bully>> {
    use bully::{Msg, State};
    let varied = |_, nodes| Varied::<Bully> {
        on_msg: |bully, id, state, src, msg, o| match (msg, **state) {
            (Msg::Coordinator, State::Following(other)) if other != src => {
                let electing = bully.hold_election(id, o);
                state.to_mut().enter(electing, o);
            }
            _ => bully.on_msg(id, state, src, msg, o),
        },
        ..Varied::of(Bully { nodes })
    };
    Protocol::new("bully/conflict-restarts", varied).elector()
}

/// The highest node answers every challenge, but never stands. Those that defer to it try again
/// when no announcement follows its answer.
pub fn never_stands() -> Protocol<Varied<Bully>> {
    use bully::{State, Timer};
    let varied = |_, nodes| Varied::<Bully> {
        on_start: |bully, id, storage, o| {
            if id == highest(bully.nodes) {
                State::Electing
            } else {
                bully.on_start(id, storage, o)
            }
        },
        // Without the shortcut for the second-highest node, since its peer did answer.
        on_timeout: |bully, id, state, timer, o| match timer {
            Timer::Silent(_) => {
                let electing = bully.hold_election(id, o);
                state.to_mut().enter(electing, o);
            }
            Timer::NoAnswer => bully.on_timeout(id, state, timer, o),
        },
        ..Varied::of(Bully { nodes })
    };
    Protocol::new("bully/never-stands", varied).elector().timeouts(|varied, id, timer| match *timer
    {
        Timer::Silent(peer) => Timeout::Reply(vec![peer]),
        Timer::NoAnswer => varied.timeout(id, timer),
    })
}

/// A candidate waits for each acknowledgement with no timer at all.
pub fn no_timer() -> Protocol<Varied<BullyHalt>> {
    let varied = |_, nodes| Varied::<BullyHalt> {
        censor: |o| {
            let is_kept =
                |command: &_| !matches!(command, Command::SetTimer(bully_halt::Timer::NoAck(_), _));
            o.into_iter().filter(is_kept).collect::<Out<_>>()
        },
        ..Varied::of(BullyHalt { nodes })
    };
    Protocol::new("bully-halt/no-timer", varied).elector()
}

/// A candidate gives up on an acknowledgement only if a failure detector suspects the node. That
/// detector cannot tell a node's new life from its old one.
pub fn no_incarnations() -> Protocol<BullyHalt> {
    let protocol =
        Protocol::new("bully-halt/no-incarnations", |_, nodes| BullyHalt { nodes }).elector();
    protocol.timeouts(|actor, id, timer| match *timer {
        bully_halt::Timer::NoAck(peer) => Timeout::Watch(peer),
        _ => actor.timeout(id, timer),
    })
}
