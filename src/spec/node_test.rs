//! The part of a condition that looks at the nodes.

use super::tracker::{self, Tracker};
use derive_where::derive_where;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use stateright::actor::{Actor, Id};
use std::hash::Hash;
use std::sync::Arc;

/// One node, as a [`Condition`](crate::Condition) sees it.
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

#[derive_where(Clone)]
pub(crate) struct NodeTest<A: Actor> {
    pub(super) holds: Arc<ClusterTest<A>>,
    pub(super) summaries: Option<Arc<Make<dyn Summaries<A>>>>,
    pub(super) tracker: Arc<Make<dyn Tracker<A>>>,
}

pub(super) type ClusterTest<A> = dyn Fn(&[Node<A>]) -> bool + Send + Sync;
type Make<T> = dyn Fn() -> Box<T> + Send + Sync;

impl<A: Actor + 'static> NodeTest<A> {
    pub fn cluster(test: impl Fn(&[Node<A>]) -> bool + Send + Sync + 'static) -> Self {
        let holds = Arc::new(test);
        let test = Arc::clone(&holds);
        Self { holds, summaries: None, tracker: Arc::new(move || tracker::afresh(test.clone())) }
    }

    pub fn fold<S: Clone + Eq + Hash + Send + Sync + 'static>(
        empty: S,
        add: impl Fn(&S, &Node<A>) -> S + Send + Sync + 'static,
        test: impl Fn(&S) -> bool + Send + Sync + 'static,
    ) -> Self {
        let fold = Arc::new(Fold { empty, add: Box::new(add), test: Box::new(test) });
        let (numbered, tracked) = (Arc::clone(&fold), Arc::clone(&fold));
        Self {
            holds: Arc::new(move |nodes| {
                (fold.test)(&nodes.iter().fold(fold.empty.clone(), |sum, it| (fold.add)(&sum, it)))
            }),
            summaries: Some(Arc::new(move || {
                let seen = IndexSet::from_iter([numbered.empty.clone()]);
                Box::new(Numbered { fold: numbered.clone(), seen })
            })),
            tracker: Arc::new(move || tracker::prefixes(tracked.clone())),
        }
    }

    /// Whether the statement is true of `nodes`, which are in id order.
    pub fn holds(&self, nodes: &[Node<A>]) -> bool {
        (self.holds)(nodes)
    }

    /// `None` if the statement needs all the nodes at once.
    pub fn summaries(&self) -> Option<Box<dyn Summaries<A>>> {
        self.summaries.as_ref().map(|summaries| summaries())
    }

    /// For a run in which one node changes at a time.
    pub fn tracker(&self) -> Box<dyn Tracker<A>> {
        (self.tracker)()
    }
}

/// The summaries that a fold has met, by number. Number 0 summarises no nodes.
pub(crate) trait Summaries<A: Actor>: Send {
    fn add(&mut self, summary: u32, node: &Node<A>) -> u32;
    fn holds(&self, summary: u32) -> bool;
}

type Add<A, S> = dyn Fn(&S, &Node<A>) -> S + Send + Sync;

pub(super) struct Fold<A: Actor, S> {
    pub empty: S,
    pub add: Box<Add<A, S>>,
    pub test: Box<dyn Fn(&S) -> bool + Send + Sync>,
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
