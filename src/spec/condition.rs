//! Statements about a cluster at one moment.

use super::formula::Formula;
use super::monitor::{Hooks, Opaque};
use super::node_test::{Node, NodeTest};
use super::tracker::{self, Tracker};
use derive_where::derive_where;
use stateright::actor::{Actor, Envelope, Id};
use std::hash::Hash;
use std::sync::Arc;

/// A statement about the nodes, the messages in flight or a [`Monitor`](crate::Monitor) at one moment.
/// [`and`](Self::and), [`or`](Self::or) and `!` combine them.
///
/// [`each`](Self::each) and [`any`](Self::any) cost next to nothing at any size.
/// [`views`](Self::views) is called once per combination of views, and [`cluster`](Self::cluster)
/// once per combination of whole node states.
#[derive_where(Clone)]
pub struct Condition<A: Actor>(pub(crate) Formula<Atom<A>>);

pub(crate) type MessageTest<A> = dyn Fn(Envelope<&<A as Actor>::Msg>) -> bool + Send + Sync;
pub(crate) type MemoryTest = dyn Fn(&Opaque) -> bool + Send + Sync;

#[derive_where(Clone)]
pub(crate) enum Atom<A: Actor> {
    Nodes(NodeTest<A>),
    InFlight(Arc<MessageTest<A>>),
    Monitor(Arc<Hooks<A>>, Arc<MemoryTest>),
}

impl<A: Actor + 'static> Condition<A> {
    /// True when `test` holds for every node, up or down.
    pub fn each(test: impl Fn(&Node<A>) -> bool + Send + Sync + 'static) -> Self {
        Self::fold(true, move |&all, node| all && test(node), |&all| all)
    }

    /// True when `test` holds for some node.
    pub fn any(test: impl Fn(&Node<A>) -> bool + Send + Sync + 'static) -> Self {
        Self::fold(false, move |&any, node| any || test(node), |&any| any)
    }

    /// True when `test` holds for a small `view` of each node, given in id order. Views that are equal
    /// must be the same to `test`.
    pub fn views<V: Clone + Eq + Hash + Send + Sync + 'static>(
        view: impl Fn(&Node<A>) -> V + Send + Sync + 'static,
        test: impl Fn(&[V]) -> bool + Send + Sync + 'static,
    ) -> Self {
        let (view, test) = (Arc::new(view), Arc::new(test));
        let (see, judge) = (Arc::clone(&view), Arc::clone(&test));
        let insert = move |(ids, views): &(Vec<Id>, Vec<V>), node: &Node<A>| {
            let (mut ids, mut views) = (ids.clone(), views.clone());
            let place = ids.partition_point(|&id| id < node.id);
            ids.insert(place, node.id);
            views.insert(place, see(node));
            (ids, views)
        };
        let summaries =
            NodeTest::fold(Default::default(), insert, move |(_, it)| judge(it)).summaries;
        let (see, judge) = (Arc::clone(&view), Arc::clone(&test));
        let tracker = Arc::new(move || tracker::viewed(see.clone(), judge.clone()));
        let whole = NodeTest::cluster(move |nodes| test(&Vec::from_iter(nodes.iter().map(&*view))));
        Self::of(Atom::Nodes(NodeTest { summaries, tracker, ..whole }))
    }

    /// True when `test` holds for all the nodes at once, given in id order.
    pub fn cluster(test: impl Fn(&[Node<A>]) -> bool + Send + Sync + 'static) -> Self {
        Self::of(Atom::Nodes(NodeTest::cluster(test)))
    }

    /// Folds the nodes into a small summary, and tests that. The symbolic engine adds the nodes in
    /// an order of its own, so the result must not depend on the order. It keeps one of the summaries
    /// that are equal.
    pub fn fold<S: Clone + Eq + Hash + Send + Sync + 'static>(
        empty: S,
        add: impl Fn(&S, &Node<A>) -> S + Send + Sync + 'static,
        test: impl Fn(&S) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::of(Atom::Nodes(NodeTest::fold(empty, add, test)))
    }

    /// True when `test` holds for some message in flight. One that a loss takes is in flight until it
    /// could have arrived, but one that is sent into a closed link never is.
    /// [`Monitor::on_send`](crate::Monitor::on_send) sees those too.
    pub fn in_flight(test: impl Fn(Envelope<&A::Msg>) -> bool + Send + Sync + 'static) -> Self {
        Self::of(Atom::InFlight(Arc::new(test)))
    }

    /// True when no message is in flight.
    pub fn network_is_empty() -> Self {
        !Self::in_flight(|_| true)
    }

    /// True when both are.
    pub fn and(self, other: Self) -> Self {
        Self(Formula::Both([self.0, other.0].into()))
    }

    /// True when either is.
    pub fn or(self, other: Self) -> Self {
        !(!self).and(!other)
    }

    /// The same statement, which a simulation follows with `tracker`. That is for a fold whose
    /// summaries grow with the cluster.
    ///
    /// # Panics
    ///
    /// Unless this is a single statement about the nodes.
    pub fn tracked(self, tracker: fn() -> Box<dyn Tracker<A>>) -> Self {
        match self.0 {
            Formula::Atom(Atom::Nodes(test)) => {
                Self::of(Atom::Nodes(NodeTest { tracker: Arc::new(tracker), ..test }))
            }
            _ => panic!("only a single statement about the nodes can be tracked"),
        }
    }

    pub(super) fn of(atom: Atom<A>) -> Self {
        Self(Formula::Atom(atom))
    }

    #[cfg(test)]
    pub(crate) fn on_nodes(&self) -> &NodeTest<A> {
        let Formula::Atom(Atom::Nodes(test)) = &self.0 else { panic!("it is about more") };
        test
    }
}

impl<A: Actor> std::ops::Not for Condition<A> {
    type Output = Self;

    fn not(self) -> Self {
        Self(Formula::Not(self.0.into()))
    }
}
