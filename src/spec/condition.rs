//! Statements about the nodes of a cluster at one moment.

use super::tracker::{Afresh, Prefixes, Tracker, Viewed};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use stateright::actor::{Actor, Id};
use std::hash::Hash;
use std::sync::Arc;

/// One node, as a [`Condition`] sees it.
pub struct Node<'a, A: Actor> {
    /// The node's id.
    pub id: Id,
    /// The actor that it runs.
    pub actor: &'a A,
    /// Its state, or `None` while it is down.
    pub state: Option<&'a A::State>,
    /// What it last saved.
    pub storage: Option<&'a A::Storage>,
    /// Whether it has crashed in this run, even if it has since recovered.
    pub has_crashed: bool,
}

/// A statement about the nodes at one moment, to be used as an invariant, a witness or a goal.
///
/// [`each`](Self::each) and [`any`](Self::any) cost next to nothing at any size.
/// [`views`](Self::views) is called once per combination of views, and [`cluster`](Self::cluster)
/// once per combination of whole node states.
pub struct Condition<A: Actor>(Arc<dyn Statement<A>>);

impl<A: Actor> Clone for Condition<A> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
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

    /// True when `test` holds for a small `view` of each node, given in id order.
    pub fn views<V: Clone + Eq + Hash + Send + Sync + 'static>(
        view: impl Fn(&Node<A>) -> V + Send + Sync + 'static,
        test: impl Fn(&[V]) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Views { view: Box::new(view), test: Box::new(test) }))
    }

    /// True when `test` holds for all the nodes at once, given in id order.
    pub fn cluster(test: impl Fn(&[Node<A>]) -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(Cluster(test)))
    }

    /// Folds the nodes into a small summary, and tests that. The symbolic engine adds the nodes in
    /// an order of its own, so the result must not depend on the order.
    pub fn fold<S: Clone + Eq + Hash + Send + Sync + 'static>(
        empty: S,
        add: impl Fn(&S, &Node<A>) -> S + Send + Sync + 'static,
        test: impl Fn(&S) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Fold { empty, add: Box::new(add), test: Box::new(test) }))
    }

    /// The same statement, which a simulation follows with `tracker`. That is for a fold whose
    /// summaries grow with the cluster.
    pub fn tracked(self, tracker: fn() -> Box<dyn Tracker<A>>) -> Self {
        Self(Arc::new(Tracked(self, tracker)))
    }

    /// Whether the statement is true of `nodes`, which are in id order.
    pub(crate) fn holds(&self, nodes: &[Node<A>]) -> bool {
        self.0.holds(nodes)
    }

    /// `None` if the statement needs all the nodes at once.
    pub(crate) fn summaries(&self) -> Option<Box<dyn Summaries<A>>> {
        Arc::clone(&self.0).summaries()
    }

    /// For a run in which one node changes at a time.
    pub(crate) fn tracker(&self) -> Box<dyn Tracker<A> + '_> {
        self.0.tracker()
    }
}

/// The summaries that a fold has met, by number. Number 0 summarises no nodes.
pub(crate) trait Summaries<A: Actor>: Send {
    fn add(&mut self, summary: u32, node: &Node<A>) -> u32;
    fn holds(&self, summary: u32) -> bool;
}

trait Statement<A: Actor>: Send + Sync {
    fn holds(&self, nodes: &[Node<A>]) -> bool;
    fn summaries(self: Arc<Self>) -> Option<Box<dyn Summaries<A>>>;
    fn tracker(&self) -> Box<dyn Tracker<A> + '_>;
}

pub(super) struct Cluster<F>(pub F);

impl<A: Actor, F: Fn(&[Node<A>]) -> bool + Send + Sync> Statement<A> for Cluster<F> {
    fn holds(&self, nodes: &[Node<A>]) -> bool {
        self.0(nodes)
    }

    fn summaries(self: Arc<Self>) -> Option<Box<dyn Summaries<A>>> {
        None
    }

    fn tracker(&self) -> Box<dyn Tracker<A> + '_> {
        Box::new(Afresh { statement: self, nodes: 0 })
    }
}

struct Tracked<A: Actor>(Condition<A>, fn() -> Box<dyn Tracker<A>>);

impl<A: Actor + 'static> Statement<A> for Tracked<A> {
    fn holds(&self, nodes: &[Node<A>]) -> bool {
        self.0.holds(nodes)
    }

    fn summaries(self: Arc<Self>) -> Option<Box<dyn Summaries<A>>> {
        self.0.summaries()
    }

    fn tracker(&self) -> Box<dyn Tracker<A> + '_> {
        self.1()
    }
}

type View<A, V> = dyn Fn(&Node<A>) -> V + Send + Sync;
type Test<T> = dyn Fn(&T) -> bool + Send + Sync;

pub(super) struct Views<A: Actor, V> {
    pub view: Box<View<A, V>>,
    pub test: Box<Test<[V]>>,
}

impl<A: Actor + 'static, V: Clone + Eq + Hash + Send + Sync + 'static> Statement<A>
    for Views<A, V>
{
    fn holds(&self, nodes: &[Node<A>]) -> bool {
        (self.test)(&nodes.iter().map(&self.view).collect::<Vec<_>>())
    }

    fn summaries(self: Arc<Self>) -> Option<Box<dyn Summaries<A>>> {
        let this = Arc::clone(&self);
        let add = move |(ids, views): &(Vec<Id>, Vec<V>), node: &Node<A>| {
            let (mut ids, mut views) = (ids.clone(), views.clone());
            let place = ids.partition_point(|&id| id < node.id);
            ids.insert(place, node.id);
            views.insert(place, (this.view)(node));
            (ids, views)
        };
        Condition::fold((Vec::new(), Vec::new()), add, move |(_, views)| (self.test)(views))
            .summaries()
    }

    fn tracker(&self) -> Box<dyn Tracker<A> + '_> {
        Box::new(Viewed { statement: self, views: Vec::new(), holds: None })
    }
}

type Add<A, S> = dyn Fn(&S, &Node<A>) -> S + Send + Sync;

pub(super) struct Fold<A: Actor, S> {
    pub empty: S,
    pub add: Box<Add<A, S>>,
    pub test: Box<Test<S>>,
}

impl<A: Actor + 'static, S: Clone + Eq + Hash + Send + Sync + 'static> Statement<A> for Fold<A, S> {
    fn holds(&self, nodes: &[Node<A>]) -> bool {
        (self.test)(&nodes.iter().fold(self.empty.clone(), |sum, node| (self.add)(&sum, node)))
    }

    fn summaries(self: Arc<Self>) -> Option<Box<dyn Summaries<A>>> {
        let seen = IndexSet::from_iter([self.empty.clone()]);
        Some(Box::new(Numbered { fold: self, seen }))
    }

    fn tracker(&self) -> Box<dyn Tracker<A> + '_> {
        Box::new(Prefixes { fold: self, summaries: Vec::new() })
    }
}

struct Numbered<A: Actor, S> {
    fold: Arc<Fold<A, S>>,
    seen: IndexSet<S, FxBuildHasher>,
}

impl<A: Actor, S: Eq + Hash + Send + Sync> Summaries<A> for Numbered<A, S> {
    fn add(&mut self, summary: u32, node: &Node<A>) -> u32 {
        let next = (self.fold.add)(&self.seen[summary as usize], node);
        self.seen.insert_full(next).0 as u32
    }

    fn holds(&self, summary: u32) -> bool {
        (self.fold.test)(&self.seen[summary as usize])
    }
}
