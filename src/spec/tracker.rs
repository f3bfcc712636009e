//! Keeping a [`Condition`](super::Condition) up to date while one node changes at a time.

use super::Node;
use super::node_test::{ClusterTest, Fold};
use stateright::actor::Actor;
use std::ops::Range;
use std::sync::Arc;

/// The node with each id, as it is now.
pub type Lookup<'f, 'a, A> = &'f dyn Fn(usize) -> Node<'a, A>;

/// Follows a condition through a simulated run; see [`Condition::tracked`](super::Condition::tracked).
pub trait Tracker<A: Actor> {
    /// Whether the condition holds, given that only the `changed` nodes differ from the last call.
    /// The first call names every node.
    fn holds(&mut self, changed: Range<usize>, node: Lookup<A>) -> bool;
}

/// A closure keeps what it needs between calls.
impl<A: Actor, F: FnMut(Range<usize>, Lookup<A>) -> bool> Tracker<A> for F {
    fn holds(&mut self, changed: Range<usize>, node: Lookup<A>) -> bool {
        self(changed, node)
    }
}

/// Keeps the summary of the nodes up to each id. A change is carried upwards only until a summary
/// comes out as it was, which for most changes is at once.
pub(super) fn prefixes<A: Actor + 'static, S: Eq + 'static>(
    fold: Arc<Fold<A, S>>,
) -> Box<dyn Tracker<A>> {
    let mut summaries = Vec::new();
    Box::new(move |changed: Range<usize>, node: Lookup<A>| {
        for id in changed.start..summaries.len().max(changed.end) {
            let summary = (fold.add)(summaries[..id].last().unwrap_or(&fold.empty), &node(id));
            match summaries.get_mut(id) {
                Some(old) if *old == summary && id + 1 >= changed.end => break,
                Some(old) => *old = summary,
                None => summaries.push(summary),
            }
        }
        (fold.test)(summaries.last().unwrap_or(&fold.empty))
    })
}

/// Keeps each node's view, and tests them only when one has changed.
pub(super) fn viewed<A: Actor, V: Eq + 'static>(
    view: Arc<impl Fn(&Node<A>) -> V + 'static>,
    test: Arc<impl Fn(&[V]) -> bool + 'static>,
) -> Box<dyn Tracker<A>> {
    let (mut views, mut holds) = (Vec::new(), None);
    Box::new(move |changed: Range<usize>, node: Lookup<A>| {
        for id in changed {
            let view = view(&node(id));
            match views.get_mut(id) {
                Some(old) if *old == view => continue,
                Some(old) => *old = view,
                None => views.push(view),
            }
            holds = None;
        }
        *holds.get_or_insert_with(|| test(&views))
    })
}

/// Looks at every node every time.
pub(super) fn afresh<A: Actor + 'static>(test: Arc<ClusterTest<A>>) -> Box<dyn Tracker<A>> {
    let mut nodes = 0;
    Box::new(move |changed: Range<usize>, node: Lookup<A>| {
        nodes = changed.end.max(nodes);
        test(&Vec::from_iter((0..nodes).map(node)))
    })
}
