//! Remembers the results of operations on diagrams. It may forget, but it never confuses two.

use super::forest::Set;
use prefetch_index::prefetch_index;

/// Which operation a cached result belongs to.
#[derive(Clone, Copy)]
pub(super) enum Tag {
    Union = 1,
    Intersect,
    Minus,
    Truncate,
    Saturate,
    SaturateRest,
    Advance,
    AdvanceBehind,
    AdvanceAlong,
    Image,
    ImageBehind,
    ImageAlong,
    Preimage,
    PreimageBehind,
    PreimageAlong,
    Locals,
    Inbox,
    Discover,
    DiscoverAlong,
    Project,
    Restrict,
    Stuck,
    Reaching,
    ReachingBehind,
}

impl Tag {
    const BITS: u32 = 5;
    /// The third operand shares its word with the tag.
    pub const MAX_OPERAND: u32 = u32::MAX >> Self::BITS;
}

/// An operation on one set or two. If there is no second, a terminal stands in.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) struct Key {
    pub a: Set,
    pub b: Set,
    operation: u32,
}

impl Key {
    pub fn new(tag: Tag, a: Set, b: Set, operand: u32) -> Self {
        debug_assert!(operand <= Tag::MAX_OPERAND);
        Self { a, b, operation: operand << Tag::BITS | tag as u32 }
    }

    /// The same operation on other sets.
    pub fn on(self, a: Set, b: Set) -> Self {
        Self { a, b, ..self }
    }

    /// It leaves out the tag, which changes on the way down a queue, and the order of the sets. So the
    /// place of an operation on a child is known before that operation is.
    #[inline(always)]
    fn hash(self) -> usize {
        let [low, high, operand] =
            [self.a.min(self.b).0, self.a.max(self.b).0, self.operation >> Tag::BITS]
                .map(u64::from);
        let product = u128::from((high << 32 | low) ^ 0x243f_6a88_85a3_08d3)
            * u128::from((operand + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        (((product >> 64) as u64 ^ product as u64).wrapping_mul(0xf135_7aea_2e62_a9c5) >> 32)
            as usize
    }
}

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Entry(Key, Set);

/// No operation is 0, since no tag is.
const VACANT: Entry = Entry(Key { a: Set::EMPTY, b: Set::EMPTY, operation: 0 }, Set::EMPTY);
/// So many entries fill one line of the processor's cache, newest first.
const WAYS: usize = 4;

/// The cache doubles once it has had this many writes for each line.
const WRITES_TO_GROW: usize = 6;

pub(super) struct Cache {
    /// Aligned by hand, because a vector of aligned lines could grow only by being copied.
    entries: Vec<Entry>,
    first: usize,
    lines: usize,
    written: usize,
    max_lines: usize,
}

impl Cache {
    pub fn new(memory_limit: u64) -> Self {
        // Past half a gigabyte, growing costs more time in page faults than the extra hits save.
        let max_bytes = (memory_limit / 16).max(512 << 20).min(memory_limit / 4);
        let max_lines = max_bytes as usize / size_of::<[Entry; WAYS]>();
        let mut cache = Self { entries: Vec::new(), first: 0, lines: 0, written: 0, max_lines };
        cache.extend_to(256);
        cache
    }

    #[inline(always)]
    fn place(&self, key: Key) -> usize {
        self.first + (key.hash() & (self.lines - 1)) * WAYS
    }

    #[inline(always)]
    fn line(&mut self, place: usize) -> &mut [Entry; WAYS] {
        self.entries[place..].first_chunk_mut().expect("every line is whole")
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        prefetch_index(&self.entries, self.place(key));
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<Set> {
        let line = &self.entries[self.place(key)..][..WAYS];
        line.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    #[inline]
    pub fn put(&mut self, key: Key, result: Set) {
        self.written += 1;
        if self.written > WRITES_TO_GROW * self.lines && 2 * self.lines <= self.max_lines {
            self.grow();
        }
        self.insert(Entry(key, result));
    }

    #[inline]
    fn insert(&mut self, entry: Entry) {
        let line = self.line(self.place(entry.0));
        *line = [entry, line[0], line[1], line[2]];
    }

    fn extend_to(&mut self, lines: usize) {
        self.entries.reserve_exact((lines + 1) * WAYS - self.entries.len());
        self.entries.resize((lines + 1) * WAYS, VACANT);
        let first = (self.entries.as_ptr().addr() / size_of::<Entry>()).wrapping_neg() % WAYS;
        let old = self.lines * WAYS;
        if first != self.first {
            self.entries.copy_within(self.first..self.first + old, first);
            self.entries[first + old..][..WAYS].fill(VACANT);
        }
        (self.first, self.lines) = (first, lines);
    }

    /// Each entry stays in its line, or moves to that line's twin in the new half.
    #[cold]
    fn grow(&mut self) {
        self.extend_to(2 * self.lines);
        for line in 0..self.lines / 2 {
            let entries = std::mem::replace(self.line(self.first + line * WAYS), [VACANT; WAYS]);
            for entry in entries.into_iter().rev().filter(|entry| entry.0 != VACANT.0) {
                self.insert(entry);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..])
    }

    pub fn clear(&mut self) {
        self.entries.fill(VACANT);
        self.written = 0;
    }
}
