//! Set algebra on diagrams.

use super::cache::{Key, Tag};
use super::forest::{Forest, Set, Stoppable};
use super::memory;
use num_bigint::BigUint;
use rustc_hash::FxHashMap;
use std::cmp::Ordering;

impl Forest {
    #[inline(always)]
    fn cached(&mut self, key: Key, compute: impl FnOnce(&mut Self) -> Stoppable) -> Stoppable {
        memory::cached(self, key, |_| false, compute)
    }

    #[inline]
    pub fn union(&mut self, a: Set, b: Set) -> Stoppable {
        let (a, b) = (a.min(b), a.max(b));
        if a == b || a == Set::EMPTY { Ok(b) } else { self.union_of_nodes(a, b) }
    }

    fn union_of_nodes(&mut self, a: Set, b: Set) -> Stoppable {
        self.cached(Key::new(Tag::Union, a, b, 0), |forest| {
            let union = forest.combine(a, b, Self::union)?;
            forest.mark_like_both(union, a, b);
            Ok(union)
        })
    }

    pub fn intersect(&mut self, a: Set, b: Set) -> Stoppable {
        if a == b || a == Set::EMPTY || b == Set::ANY {
            Ok(a)
        } else if b == Set::EMPTY {
            Ok(b)
        } else {
            let key = Key::new(Tag::Intersect, a.min(b), a.max(b), 0);
            self.cached(key, |forest| forest.combine(a, b, Self::intersect))
        }
    }

    pub fn minus(&mut self, a: Set, b: Set) -> Stoppable {
        if a == b || a == Set::EMPTY {
            Ok(Set::EMPTY)
        } else if b == Set::EMPTY {
            Ok(a)
        } else {
            self.cached(Key::new(Tag::Minus, a, b, 0), |forest| forest.combine(a, b, Self::minus))
        }
    }

    /// Applies `op` symbol by symbol to two nodes on one level.
    #[inline(always)]
    fn combine(
        &mut self,
        a: Set,
        b: Set,
        op: impl Fn(&mut Self, Set, Set) -> Stoppable,
    ) -> Stoppable {
        let (base, level) = (self.stack.len(), self.level(a));
        let (mut left, mut right) = (self.span(a), self.span(b));
        // Often the result is an operand, which saves looking it up.
        let (mut is_a, mut is_b) = (true, true);
        loop {
            let order = match (left.is_empty(), right.is_empty()) {
                (true, true) => break,
                (false, true) => Ordering::Less,
                (true, false) => Ordering::Greater,
                (false, false) => self.edge(left.start).symbol.cmp(&self.edge(right.start).symbol),
            };
            let symbol = self.edge(if order.is_le() { left.start } else { right.start }).symbol;
            let take = |span: &mut std::ops::Range<usize>, is_next: bool| {
                span.start += usize::from(is_next);
                if is_next { self.edge(span.start - 1).child } else { Set::EMPTY }
            };
            let (x, y) = (take(&mut left, order.is_le()), take(&mut right, order.is_ge()));
            let child = op(self, x, y)?;
            is_a &= child == x;
            is_b &= child == y;
            self.push(symbol, child);
        }
        if is_a || is_b {
            self.spend(1 + (self.stack.len() - base) as u64 / 4)?;
            self.stack.truncate(base);
            return Ok(if is_a { a } else { b });
        }
        self.make(level, base)
    }

    /// The rows of `set` whose first channel holds at most `limit` messages.
    pub fn truncate(&mut self, set: Set, limit: u32) -> Stoppable {
        if self.longest_queue(set) <= limit {
            return Ok(set);
        }
        self.cached(Key::new(Tag::Truncate, set, Set::EMPTY, limit), |forest| {
            let (base, level) = (forest.stack.len(), forest.level(set));
            for position in forest.span(set) {
                let edge = forest.edge(position);
                let child = match limit.checked_sub(1) {
                    _ if !forest.stays(level, edge.symbol) => edge.child,
                    Some(left) => forest.truncate(edge.child, left)?,
                    None => Set::EMPTY,
                };
                forest.push(edge.symbol, child);
            }
            forest.make(level, base)
        })
    }

    /// The set of the first row of `set`, if it has any.
    pub fn first(&mut self, set: Set) -> Stoppable {
        let Some(&edge) = self.edges(set).first() else { return Ok(set) };
        let rest = self.first(edge.child)?;
        self.single(self.level(set), edge.symbol, rest)
    }

    /// How many rows `set` has.
    pub fn count(&self, set: Set) -> BigUint {
        self.count_with(set, &mut FxHashMap::default())
    }

    fn count_with(&self, set: Set, shared: &mut FxHashMap<Set, BigUint>) -> BigUint {
        let is_shared = self.is_shared(set);
        if let Some(known) = is_shared.then(|| shared.get(&set)).flatten() {
            return known.clone();
        }
        let counts = self.edges(set).iter().map(|edge| self.count_with(edge.child, shared));
        let count = counts.reduce(|a, b| a + b).unwrap_or_else(|| u8::from(set == Set::END).into());
        shared.extend(is_shared.then(|| (set, count.clone())));
        count
    }
}
