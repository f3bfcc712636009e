//! A node's state as the history that rebuilds it, and when two are the same.

use super::Machine;
use super::adapter::Mould;
use crate::system::numbering::print_alike;
use derive_where::derive_where;
use rustc_hash::FxBuildHasher;
use std::fmt::{self, Debug, Formatter};
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

/// The state of a machine's node. It dereferences to the node's [view](Machine::View).
#[derive_where(Clone)]
pub struct State<M: Machine>(Arc<Link<M>>);

struct Link<M: Machine> {
    before: Option<State<M>>,
    event: EventOf<M>,
    outcome: Outcome<M>,
    /// How many inputs there have been since the start, or since the last state with a fingerprint.
    depth: usize,
    hash: u64,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) enum Event<Storage, Message, Timer, Request> {
    Start(Option<Storage>),
    Message(usize, Message),
    Timer(Timer, usize),
    Request(Request),
}

pub(super) type EventOf<M> = Event<
    <M as Machine>::Storage,
    <M as Machine>::Message,
    <M as Machine>::Timer,
    <M as Machine>::Request,
>;

/// What is kept of a node after an event.
pub(super) struct Outcome<M: Machine> {
    pub view: M::View,
    pub fingerprint: Option<String>,
    /// The requests that may still come.
    pub requests: Vec<M::Request>,
    /// The timers that are yet to fire, each with the number of its copy.
    pub scheduled: Vec<(M::Timer, usize)>,
    /// Left out of comparisons, or no state would ever come again.
    pub now: Duration,
    pub mould: Option<Mould<M>>,
}

impl<M: Machine> Outcome<M> {
    fn key(&self) -> impl Eq + Hash {
        (&self.view, &self.fingerprint, &self.requests, &self.scheduled)
    }
}

impl<M: Machine> State<M> {
    pub(super) fn new(before: Option<Self>, event: EventOf<M>, outcome: Outcome<M>) -> Self {
        let way =
            outcome.fingerprint.is_none().then(|| (before.as_ref().map(|it| it.0.hash), &event));
        let depth = before.as_ref().filter(|_| way.is_some()).map_or(0, |it| it.depth() + 1);
        let hash = FxBuildHasher.hash_one((outcome.key(), way));
        Self(Arc::new(Link { before, event, outcome, depth, hash }))
    }

    pub(super) fn depth(&self) -> usize {
        self.0.depth
    }

    pub(super) fn outcome(&self) -> &Outcome<M> {
        &self.0.outcome
    }

    /// Each event since the node started with its time, the last first.
    pub(super) fn history(&self) -> impl Iterator<Item = (&EventOf<M>, Duration)> {
        self.links().map(|link| (&link.event, link.outcome.now))
    }

    fn links(&self) -> impl Iterator<Item = &Link<M>> {
        std::iter::successors(Some(&*self.0), |link| Some(&*link.before.as_ref()?.0))
    }
}

impl<M: Machine> PartialEq for State<M> {
    /// States with no fingerprint are equal if the same events led to them from equal states.
    fn eq(&self, other: &Self) -> bool {
        for (ours, theirs) in self.links().zip(other.links()) {
            if std::ptr::eq(ours, theirs) {
                break;
            } else if ours.outcome.key() != theirs.outcome.key() {
                return false;
            } else if ours.outcome.fingerprint.is_some() {
                break;
            } else if ours.event != theirs.event || !print_alike(&ours.event, &theirs.event) {
                return false;
            }
        }
        true
    }
}

impl<M: Machine> Hash for State<M> {
    /// More than it takes, since the memory limit weighs a value by the bytes that it hashes.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.0.hash, self.outcome().key()).hash(hasher);
    }
}

impl<M: Machine> Drop for Link<M> {
    /// A simulation can make a history too long to drop by recursion.
    fn drop(&mut self) {
        let mut before = self.before.take();
        while let Some(mut link) = before.and_then(|state| Arc::into_inner(state.0)) {
            before = link.before.take();
        }
    }
}

impl<M: Machine> Deref for State<M> {
    type Target = M::View;

    fn deref(&self) -> &M::View {
        &self.outcome().view
    }
}

impl<M: Machine> Debug for State<M> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.outcome().view.fmt(f)
    }
}
