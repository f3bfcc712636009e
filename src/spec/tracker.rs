//! Keeping a [`Condition`](super::Condition) up to date while one node changes at a time.

use super::Node;
use super::condition::{Cluster, Fold, Views};
use stateright::actor::Actor;
use std::ops::Range;

/// The node with each id, as it is now.
pub type Lookup<'f, 'a, A> = &'f dyn Fn(usize) -> Node<'a, A>;

/// Follows a condition through a simulated run; see [`Condition::tracked`](super::Condition::tracked).
pub trait Tracker<A: Actor> {
    /// Whether the condition holds, given that only the `changed` nodes differ from the last call.
    /// The first call names every node.
    fn holds(&mut self, changed: Range<usize>, node: Lookup<A>) -> bool;
}

/// Keeps the summary of the nodes up to each id. A change is carried upwards only until a summary
/// comes out as it was, which for most changes is at once.
pub(super) struct Prefixes<'c, A: Actor, S> {
    pub fold: &'c Fold<A, S>,
    pub summaries: Vec<S>,
}

impl<A: Actor, S: Eq> Tracker<A> for Prefixes<'_, A, S> {
    fn holds(&mut self, changed: Range<usize>, node: Lookup<A>) -> bool {
        for id in changed.start..self.summaries.len().max(changed.end) {
            let below = self.summaries[..id].last().unwrap_or(&self.fold.empty);
            let summary = (self.fold.add)(below, &node(id));
            match self.summaries.get_mut(id) {
                Some(old) if *old == summary && id + 1 >= changed.end => break,
                Some(old) => *old = summary,
                None => self.summaries.push(summary),
            }
        }
        (self.fold.test)(self.summaries.last().unwrap_or(&self.fold.empty))
    }
}

/// Keeps each node's view, and tests them only when one has changed.
pub(super) struct Viewed<'c, A: Actor, V> {
    pub statement: &'c Views<A, V>,
    pub views: Vec<V>,
    pub holds: Option<bool>,
}

impl<A: Actor, V: Eq> Tracker<A> for Viewed<'_, A, V> {
    fn holds(&mut self, changed: Range<usize>, node: Lookup<A>) -> bool {
        for id in changed {
            let view = (self.statement.view)(&node(id));
            match self.views.get_mut(id) {
                Some(old) if *old == view => continue,
                Some(old) => *old = view,
                None => self.views.push(view),
            }
            self.holds = None;
        }
        *self.holds.get_or_insert_with(|| (self.statement.test)(&self.views))
    }
}

/// Looks at every node every time.
pub(super) struct Afresh<'c, F> {
    pub statement: &'c Cluster<F>,
    pub nodes: usize,
}

impl<A: Actor, F: Fn(&[Node<A>]) -> bool> Tracker<A> for Afresh<'_, F> {
    fn holds(&mut self, changed: Range<usize>, node: Lookup<A>) -> bool {
        self.nodes = self.nodes.max(changed.end);
        self.statement.0(&(0..self.nodes).map(node).collect::<Vec<_>>())
    }
}
