//! Running one actor inside another.

use crate::Node;
use stateright::actor::{Actor, Command, Out};
use std::borrow::Cow;

/// Runs a handler of an inner actor on its part of the outer actor's state, and returns its commands.
pub(crate) fn run_inner<A: Actor>(
    state: &mut A::State,
    handler: impl FnOnce(&mut Cow<A::State>, &mut Out<A>),
) -> Out<A> {
    let (mut next, mut out) = (Cow::Borrowed(&*state), Out::new());
    handler(&mut next, &mut out);
    if !std::ptr::eq(&*next, &*state) {
        *state = next.into_owned();
    }
    out
}

/// Passes an inner actor's commands on as the outer actor's own.
pub(crate) fn forward<A: Actor, B: Actor<Random = A::Random, Storage: From<A::Storage>>>(
    inner: Out<A>,
    o: &mut Out<B>,
    message: impl Fn(A::Msg) -> B::Msg,
    timer: impl Fn(A::Timer) -> B::Timer,
) {
    for command in inner {
        match command {
            Command::Send(to, msg) => o.send(to, message(msg)),
            Command::SetTimer(inner, duration) => o.set_timer(timer(inner), duration),
            Command::CancelTimer(inner) => o.cancel_timer(timer(inner)),
            Command::ChooseRandom(key, options) => o.choose_random(key, options),
            Command::Save(storage) => o.save(storage.into()),
        }
    }
}

/// Runs a handler of an inner actor that has the outer actor's own types.
pub(crate) fn delegate<A: Actor, B, T>(o: &mut Out<B>, handler: impl FnOnce(&mut Out<A>) -> T) -> T
where
    B: Actor<Msg = A::Msg, Timer = A::Timer, Random = A::Random, Storage = A::Storage>,
{
    let mut commands = Out::new();
    let result = handler(&mut commands);
    o.append(&mut commands);
    result
}

/// The same nodes, each with the actor that its own actor wraps.
pub(crate) fn unwrapped<'a, A: Actor, B: Actor<State = A::State, Storage = A::Storage>>(
    nodes: &[Node<'a, B>],
    inner: fn(&B) -> &A,
) -> Vec<Node<'a, A>> {
    let unwrap = |&Node { id, actor, state, storage, has_crashed }: &Node<'a, B>| Node {
        id,
        actor: inner(actor),
        state,
        storage,
        has_crashed,
    };
    nodes.iter().map(unwrap).collect()
}
