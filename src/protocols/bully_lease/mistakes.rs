//! Broken variations, each with one rule swapped, that show that every margin is needed.

use super::actor::LEASE_BEATS;
use super::{BullyLease, Phase, State, Stored, Timer, assemble};
use crate::Protocol;
use crate::protocols::mistakes::varied::Varied;
use stateright::actor::{Actor, Command};

pub(crate) fn all() -> [Protocol<Varied<BullyLease>>; 4] {
    [
        assemble("bully-lease/short-promise", short_promise),
        assemble("bully-lease/counts-from-answer", counts_from_answer),
        assemble("bully-lease/no-wait", no_wait),
        assemble("bully-lease/volatile-terms", volatile_terms),
    ]
}

/// A promise lasts no longer than the lease that rests on it.
fn short_promise(actor: BullyLease) -> Varied<BullyLease> {
    Varied {
        on_msg: |actor, id, state, src, msg, o| {
            actor.on_msg(id, state, src, msg, o);
            if o.iter().any(|command| matches!(command, Command::SetTimer(Timer::Promise, _))) {
                actor.set_timer(Timer::Promise, LEASE_BEATS, o);
            }
        },
        ..Varied::of(actor)
    }
}

/// A lease is counted from when its last promise arrives, however long that has been on its way.
fn counts_from_answer(actor: BullyLease) -> Varied<BullyLease> {
    fn lease(state: &State) -> Option<u64> {
        let Phase::Leading { lease, .. } = state.phase else { return None };
        Some(lease.number)
    }
    Varied {
        on_msg: |actor, id, state, src, msg, o| {
            let before = lease(state);
            actor.on_msg(id, state, src, msg, o);
            if let Some(won) = lease(state).filter(|&won| Some(won) != before) {
                actor.set_timer(Timer::Lease(won), LEASE_BEATS, o);
            }
        },
        ..Varied::of(actor)
    }
}

/// A node that starts is free to promise at once.
fn no_wait(actor: BullyLease) -> Varied<BullyLease> {
    Varied {
        on_start: |actor, id, stored, o| {
            let mut state = actor.on_start(id, stored, o);
            o.cancel_timer(Timer::Promise);
            actor.withdraw(id, &mut state, o);
            state
        },
        ..Varied::of(actor)
    }
}

/// A node that restarts has forgotten the latest term.
fn volatile_terms(actor: BullyLease) -> Varied<BullyLease> {
    Varied {
        on_start: |actor, id, stored, o| {
            actor.on_start(id, &stored.map(|stored| Stored { known: 0, ..stored }), o)
        },
        ..Varied::of(actor)
    }
}
