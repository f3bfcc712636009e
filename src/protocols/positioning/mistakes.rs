//! Broken variations, each with one rule swapped, that show that the properties can fail.

use super::{Beacon, Length, Msg, Positioning, State, Timer, anchors, assemble};
use crate::Protocol;
use crate::position::Fix;
use crate::protocols::mistakes::varied::Varied;
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;

pub(crate) fn all() -> [Protocol<Varied<Positioning>>; 2] {
    [
        assemble("positioning/ignores-mirror-image", ignores_mirror_image),
        assemble("positioning/never-turns", never_turns),
    ]
}

/// It takes the best fit whatever the status, though a mirror image may fit as well.
fn ignores_mirror_image(actor: Positioning) -> Varied<Positioning> {
    Varied {
        on_msg: |actor, id, state, src, msg, o| {
            let guess = match (&msg, &actor.field.noise[..]) {
                (Msg::Here(beacon), &[error]) => best_fit(actor, id, state, (src, beacon), error),
                _ => None,
            };
            match guess {
                Some(guess) => {
                    o.cancel_timer(Timer::NoAnswer(src));
                    *state = Cow::Owned(guess);
                }
                None => actor.on_msg(id, state, src, msg, o),
            }
        },
        on_random: |actor, id, state, &error, o| {
            if let State::Measuring(readings, anchor, beacon) = &**state
                && let probing = State::Probing(readings.clone(), *anchor)
                && let Some(guess) = best_fit(actor, id, &probing, (*anchor, beacon), error)
            {
                *state = Cow::Owned(guess);
            }
            actor.on_random(id, state, &error, o);
        },
        ..Varied::of(actor)
    }
}

fn best_fit(
    actor: &Positioning,
    id: Id,
    state: &State,
    (anchor, beacon): (Id, &Beacon),
    error: Length,
) -> Option<State> {
    let State::Probing(readings, probed) = state else { return None };
    let readings = [&readings[..], &[actor.reading(id, anchor, beacon.clone(), error)]].concat();
    let fix = actor.field.solve(&readings).filter(|_| *probed == anchor);
    let beacon = actor.field.beacon(fix.as_ref().and_then(Fix::estimate)?, 0.0, &readings);
    Some(State::Positioned(beacon, anchors(&readings)))
}

/// It probes a silent node again and again.
fn never_turns(actor: Positioning) -> Varied<Positioning> {
    let on_timeout =
        |actor: &Positioning, id, state: &mut Cow<State>, timer: &_, o: &mut Out<_>| match &**state
        {
            State::Probing(readings, peer) => {
                *state = Cow::Owned(actor.probe_from(id, (*peer).into(), readings.clone(), o))
            }
            _ => actor.on_timeout(id, state, timer, o),
        };
    Varied { on_timeout, ..Varied::of(actor) }
}
