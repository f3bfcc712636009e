//! Which results are cached, and how the wait for them is hidden.
//!
//! On a large diagram, a look at the cache takes longer than all else that is done to a node.

use super::cache::Key;
use super::forest::{Forest, Set, Stoppable};

/// A result that took this much work is kept, whatever its operands.
const COSTLY: u64 = 1 << 12;
/// Of a node with more edges, the rest are not fetched ahead.
const EDGES_AHEAD: usize = 4;

/// Looks `key` up in the forest of `worker`, or else works it out and remembers it. Once the worker
/// `is_paused`, what is not cached counts as empty, and nothing more is cached: results are then only part
/// of the truth.
#[inline(always)]
pub(super) fn cached<T: AsMut<Forest>>(
    worker: &mut T,
    key: Key,
    is_paused: impl Fn(&T) -> bool,
    compute: impl FnOnce(&mut T) -> Stoppable,
) -> Stoppable {
    let since = worker.as_mut().work;
    if let Some(known) = worker.as_mut().recall(key) {
        return Ok(known);
    } else if is_paused(worker) {
        return Ok(Set::EMPTY);
    }
    let result = compute(worker)?;
    if !is_paused(worker) {
        worker.as_mut().remember(key, result, since);
    }
    Ok(result)
}

impl AsMut<Self> for Forest {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl Forest {
    /// Work on a node with one parent is repeated only if that on the parent is, and most nodes are so.
    #[inline(always)]
    fn is_worth_caching(&self, Key { a, b, .. }: Key) -> bool {
        self.is_shared(a) || (b > Set::ANY && self.is_shared(b))
    }

    /// The result for `key`, if it is known. If not, the same will be asked of the children, so what
    /// that takes is fetched meanwhile.
    #[inline(always)]
    fn recall(&mut self, key: Key) -> Option<Set> {
        let ahead = |set| self.edges(set).iter().take(EDGES_AHEAD);
        for edge in ahead(key.a) {
            self.prefetch(edge.child);
            if key.b <= Set::ANY {
                self.cache.prefetch(key.on(edge.child, key.b));
            } else if let Some(other) = ahead(key.b).find(|other| other.symbol == edge.symbol) {
                self.cache.prefetch(key.on(edge.child, other.child));
                self.prefetch(other.child);
            }
        }
        let known = self.is_worth_caching(key).then(|| self.cache.get(key)).flatten()?;
        // It is handed out for a second time, so what is done to it next may be repeated too.
        self.mark_as_shared(known);
        Some(known)
    }

    /// Notes the `result` of what was begun when the work stood at `since`.
    #[inline(always)]
    fn remember(&mut self, key: Key, result: Set, since: u64) {
        if self.work - since > COSTLY {
            self.mark_as_shared(key.a);
        }
        if self.is_worth_caching(key) {
            self.cache.put(key, result);
        }
    }
}
