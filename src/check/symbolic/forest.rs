//! Hash-consed decision diagrams.
//!
//! A diagram is a set of rows. Each path spells one row, slot by slot, with one level per slot and
//! no level skipped. A channel's word stays on its level until its last symbol, so queues share
//! their tails as rows do.

use super::cache::Cache;
use crate::check::limits::{Guard, Meter, Stop};
use crate::short_hash::{shorten, spread};
use crate::system::slot::{Slot, Symbol};
use hashbrown::HashTable;
use prefetch_index::prefetch_index;
use std::hash::Hasher;

pub(super) type Level = u16;
/// The result of work that a limit can end.
pub(super) type Stoppable<T = Set> = Result<T, Stop>;

/// A diagram, as the position of its root in a [`Forest`]. Equal sets are equal numbers.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct Set(pub u32);

impl Set {
    pub const EMPTY: Self = Self(0);
    /// The end of every path.
    pub const END: Self = Self(1);
    /// Every row, even past a bound. Only the target of a preimage can be this.
    pub const ANY: Self = Self(2);
    const FIRST: usize = 3;
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) struct Edge {
    pub symbol: Symbol,
    pub child: Set,
}

/// A node is a header and then its edges, sorted by symbol. The header takes the place of one edge,
/// so that a small node lies in one cache line.
#[derive(Clone, Copy)]
struct Header {
    level: Level,
    /// The longest queue that starts here.
    queue: u16,
    len: u32,
}

/// What a node can be known to be closed under. Each is a bit of its packed header.
#[derive(Clone, Copy, Eq, PartialEq)]
#[repr(u32)]
pub(super) enum Closure {
    /// Every step that starts on its level or below.
    Saturated = 1 << 31,
    /// Every step that starts by appending to its queue, however long that gets.
    Appended = 1 << 30,
}

const CLOSURES: u32 = Closure::Saturated as u32 | Closure::Appended as u32;

/// Bits beside a node's length: whether one edge leads to it, whether more do, and whether the table
/// has a node of which it is the youngest child.
const HAS_PARENT: u32 = 1 << 31;
const IS_SHARED: u32 = 1 << 30;
const HAS_FILED_PARENT: u32 = 1 << 29;
const KIN: u32 = HAS_PARENT | IS_SHARED | HAS_FILED_PARENT;

impl Header {
    /// Longer queues count as this long, which is past any queue limit.
    const MAX_QUEUE: u16 = (!CLOSURES >> 16) as u16 - 1;

    fn pack(self) -> Edge {
        let queue = u32::from(self.queue.min(Self::MAX_QUEUE));
        Edge { symbol: u32::from(self.level) | queue << 16, child: Set(self.len) }
    }

    fn unpack(Edge { symbol, child }: Edge) -> Self {
        Self {
            level: symbol as Level,
            queue: ((symbol & !CLOSURES) >> 16) as u16,
            len: child.0 & !KIN,
        }
    }
}

pub(super) struct Forest {
    arena: Vec<Edge>,
    /// The nodes that do not lie right after their youngest child.
    unique: HashTable<(Set, u32)>,
    slots: Vec<Slot>,
    pub cache: Cache,
    /// The edges of the nodes under construction, innermost last.
    pub stack: Vec<Edge>,
    /// A count of effort that, unlike time, is the same on every run.
    pub work: u64,
    next_poll: u64,
    /// Whether it is time to [collect](Self::collect).
    pub is_crowded: bool,
    crowded_at: u64,
    meter: Meter,
}

impl Forest {
    const WORK_BETWEEN_POLLS: u64 = 1 << 14;

    pub fn new(slots: Vec<Slot>, guard: &Guard, crowded_at: u64) -> Self {
        let terminal = Header { level: Level::MAX, queue: 0, len: 0 };
        let terminal = Edge { symbol: terminal.pack().symbol | CLOSURES, ..terminal.pack() };
        Self {
            arena: vec![terminal; Set::FIRST],
            unique: HashTable::new(),
            slots,
            cache: Cache::new(guard.memory_limit()),
            stack: Vec::new(),
            work: 0,
            next_poll: 0,
            is_crowded: false,
            crowded_at,
            meter: guard.meter(),
        }
    }

    pub fn guard(&self) -> &Guard {
        &self.meter.guard
    }

    #[inline]
    fn header(&self, set: Set) -> Header {
        Header::unpack(self.arena[set.0 as usize])
    }

    #[inline]
    pub fn level(&self, set: Set) -> Level {
        self.header(set).level
    }

    #[inline]
    pub fn longest_queue(&self, set: Set) -> u32 {
        self.header(set).queue.into()
    }

    #[inline]
    pub fn is(&self, set: Set, closure: Closure) -> bool {
        self.arena[set.0 as usize].symbol & closure as u32 != 0
    }

    pub fn mark(&mut self, set: Set, closure: Closure) {
        self.arena[set.0 as usize].symbol |= closure as u32;
    }

    /// Whether several edges have led to `set`, or it has been said to be as good as that.
    #[inline(always)]
    pub fn is_shared(&self, set: Set) -> bool {
        self.has(set, IS_SHARED)
    }

    pub fn mark_as_shared(&mut self, set: Set) {
        self.arena[set.0 as usize].child.0 |= IS_SHARED;
    }

    #[inline(always)]
    pub fn prefetch(&self, set: Set) {
        prefetch_index(&self.arena, set.0 as usize);
    }

    /// A union of closed sets is closed.
    pub fn mark_like_both(&mut self, union: Set, a: Set, b: Set) {
        self.arena[union.0 as usize].symbol |=
            self.arena[a.0 as usize].symbol & self.arena[b.0 as usize].symbol & CLOSURES;
    }

    /// Whether the edge leads to more of the same word.
    #[inline]
    pub fn stays(&self, level: Level, symbol: Symbol) -> bool {
        self.slots.get(usize::from(level)).is_some_and(|slot| slot.goes_on_after(symbol))
    }

    #[inline]
    pub fn edges(&self, set: Set) -> &[Edge] {
        &self.arena[self.span(set)]
    }

    /// The positions of the edges, for [`Self::edge`], to walk them while the forest grows.
    #[inline]
    pub fn span(&self, set: Set) -> std::ops::Range<usize> {
        let first = set.0 as usize + 1;
        first..first + self.header(set).len as usize
    }

    /// The same, for at least the edges whose symbols lie from `least` to `most`.
    #[inline]
    pub fn span_within(&self, set: Set, [least, most]: [Symbol; 2]) -> std::ops::Range<usize> {
        const FEW: usize = 4;
        let (span, edges) = (self.span(set), self.edges(set));
        if edges.len() <= FEW {
            return span;
        }
        let skipped = edges.partition_point(|edge| edge.symbol < least);
        let kept = edges[skipped..].iter().take_while(|edge| edge.symbol <= most).count();
        span.start + skipped..span.start + skipped + kept
    }

    #[inline]
    pub fn edge(&self, position: usize) -> Edge {
        self.arena[position]
    }

    /// What follows `symbol` in `set`.
    #[inline]
    pub fn follow(&self, set: Set, symbol: Symbol) -> Set {
        if set == Set::ANY {
            return set;
        }
        let edges = self.edges(set);
        edges
            .binary_search_by_key(&symbol, |edge| edge.symbol)
            .map_or(Set::EMPTY, |found| edges[found].child)
    }

    #[inline]
    pub fn push(&mut self, symbol: Symbol, child: Set) {
        if child != Set::EMPTY {
            self.stack.push(Edge { symbol, child });
        }
    }

    pub fn push_edges_of(&mut self, set: Set) {
        let span = self.span(set);
        self.stack.extend_from_slice(&self.arena[span]);
    }

    /// The node with one edge.
    pub fn single(&mut self, level: Level, symbol: Symbol, child: Set) -> Stoppable {
        let base = self.stack.len();
        self.push(symbol, child);
        self.make(level, base)
    }

    /// Pops the edges from `base` up, which may repeat a symbol and be in any order, into a node.
    pub fn merge(&mut self, level: Level, base: usize) -> Stoppable {
        if !self.stack[base..].is_sorted_by(|a, b| a.symbol < b.symbol) {
            self.stack[base..].sort_unstable_by_key(|edge| (edge.symbol, edge.child));
            let mut last = base;
            for position in base + 1..self.stack.len() {
                let edge = self.stack[position];
                if edge.symbol == self.stack[last].symbol {
                    self.stack[last].child = self.union(self.stack[last].child, edge.child)?;
                } else {
                    last += 1;
                    self.stack[last] = edge;
                }
            }
            self.stack.truncate(last + 1);
        }
        self.make(level, base)
    }

    /// Pops the edges from `base` up, which are in order of symbol, into a node.
    pub fn make(&mut self, level: Level, base: usize) -> Stoppable {
        self.spend(1 + (self.stack.len() - base) as u64 / 4)?;
        let edges = &self.stack[base..];
        if edges.is_empty() {
            return Ok(Set::EMPTY);
        }
        let set = match self.find(level, edges) {
            Some(set) => set,
            None => self.add(level, base)?,
        };
        self.stack.truncate(base);
        Ok(set)
    }

    /// The youngest child of a node, and the place that follows it. Most nodes are made right after
    /// that child, and so can be found without the table.
    #[inline]
    fn birthplace(&self, edges: &[Edge]) -> (Set, usize) {
        let youngest = edges.iter().map(|edge| edge.child).max().expect("a node has an edge");
        (youngest, self.span(youngest).end)
    }

    #[inline]
    fn has(&self, set: Set, kin: u32) -> bool {
        self.arena[set.0 as usize].child.0 & kin != 0
    }

    #[inline]
    fn find(&self, level: Level, edges: &[Edge]) -> Option<Set> {
        let (youngest, next) = self.birthplace(edges);
        let is_same = |set| self.level(set) == level && self.edges(set) == edges;
        if next < self.arena.len() && is_same(Set(next as u32)) {
            return Some(Set(next as u32));
        }
        let hash = self.has(youngest, HAS_FILED_PARENT).then(|| hash(level, edges))?;
        let found = self.unique.find(spread(hash), |&(set, other)| other == hash && is_same(set));
        found.map(|&(set, _)| set)
    }

    fn add(&mut self, level: Level, base: usize) -> Stoppable {
        let set = Set(u32::try_from(self.arena.len()).map_err(|_| self.guard().out_of_memory())?);
        let slot = self.slots.get(usize::from(level)).filter(|slot| slot.channel().is_some());
        let (edges, mut queue) = (&self.stack[base..], 0);
        for edge in edges {
            let header = &mut self.arena[edge.child.0 as usize];
            header.child.0 |= if header.child.0 & HAS_PARENT == 0 { HAS_PARENT } else { IS_SHARED };
            if slot.is_some_and(|slot| slot.goes_on_after(edge.symbol)) {
                queue = queue.max(Header::unpack(*header).queue + 1);
            }
        }
        self.arena.push(Header { level, queue, len: edges.len() as u32 }.pack());
        self.arena.extend_from_slice(edges);
        self.is_crowded = self.node_bytes() > self.crowded_at;
        self.file(set);
        Ok(set)
    }

    /// Sees to it that [`Self::find`] finds `set`.
    fn file(&mut self, set: Set) {
        let (youngest, next) = self.birthplace(self.edges(set));
        if next != set.0 as usize {
            self.arena[youngest.0 as usize].child.0 |= HAS_FILED_PARENT;
            let hash = hash(self.level(set), self.edges(set));
            self.unique.insert_unique(spread(hash), (set, hash), |&(_, hash)| spread(hash));
        }
    }

    /// Counts effort, and now and then looks at the limits.
    #[inline]
    pub fn spend(&mut self, work: u64) -> Stoppable<()> {
        self.work += work;
        if self.work >= self.next_poll {
            self.next_poll = self.work + Self::WORK_BETWEEN_POLLS;
            let tables = self.unique.allocation_size() + self.cache.bytes();
            self.meter.poll(self.node_bytes() as usize + tables)?;
        }
        Ok(())
    }

    fn node_bytes(&self) -> u64 {
        (self.arena.len() * size_of::<Edge>()) as u64
    }

    pub fn allow_more_garbage(&mut self) {
        self.crowded_at = self.crowded_at.saturating_mul(2);
    }

    /// The sets made so far, which a later [`Self::collect`] can promise to leave alone.
    pub fn watermark(&self) -> Watermark {
        Watermark(self.arena.len())
    }

    /// Frees every node made since `since` that `roots` do not need, and renumbers the roots.
    pub fn collect(&mut self, Watermark(since): Watermark, roots: &mut [Set]) {
        self.cache.clear();
        self.unique.retain(|(set, _)| (set.0 as usize) < since);
        // A copied node's header is overwritten with where it went.
        let mut kept = Vec::new();
        for root in roots {
            *root = self.copy(*root, since, &mut kept);
        }
        self.arena.truncate(since);
        self.arena.shrink_to_fit();
        self.arena.append(&mut kept);
        let mut set = Set(since as u32);
        while (set.0 as usize) < self.arena.len() {
            self.file(set);
            set = Set(self.span(set).end as u32);
        }
        self.is_crowded = false;
        self.crowded_at = self.crowded_at.max(3 * self.node_bytes());
    }

    fn copy(&mut self, set: Set, since: usize, kept: &mut Vec<Edge>) -> Set {
        const MOVED: Symbol = Symbol::MAX;
        let header = self.arena[set.0 as usize];
        if (set.0 as usize) < since {
            return set;
        } else if header.symbol == MOVED {
            return header.child;
        }
        let span = self.span(set);
        for position in span.clone() {
            self.arena[position].child = self.copy(self.arena[position].child, since, kept);
        }
        let copy = Set((since + kept.len()) as u32);
        kept.extend_from_slice(&self.arena[set.0 as usize..span.end]);
        self.arena[set.0 as usize] = Edge { symbol: MOVED, child: copy };
        copy
    }
}

#[derive(Clone, Copy)]
pub(super) struct Watermark(usize);

impl Watermark {
    /// Before every set.
    pub const START: Self = Self(Set::FIRST);
}

fn hash(level: Level, edges: &[Edge]) -> u32 {
    let mut hasher = rustc_hash::FxHasher::with_seed(level.into());
    for edge in edges {
        hasher.write_u64(u64::from(edge.symbol) << 32 | u64::from(edge.child.0));
    }
    shorten(hasher.finish())
}
