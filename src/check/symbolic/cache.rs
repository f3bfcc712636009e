//! Remembers the results of operations on diagrams. It may forget, but it never confuses two.

use super::forest::Set;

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

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) struct Key([u32; 3]);

impl Key {
    pub fn new(tag: Tag, a: Set, b: Set, operand: u32) -> Self {
        debug_assert!(operand <= Tag::MAX_OPERAND);
        Self([a.0, b.0, operand << Tag::BITS | tag as u32])
    }

    fn hash(self) -> u64 {
        let [a, b, c] = self.0.map(u64::from);
        let product = u128::from((a << 32 | b) ^ 0x243f_6a88_85a3_08d3)
            * u128::from(c.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        ((product >> 64) as u64 ^ product as u64).wrapping_mul(0xf135_7aea_2e62_a9c5)
    }
}

/// Four entries fill one cache line, newest first. No key is all zeros, since no tag is 0.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([(Key, Set); 4]);

const VACANT: Line = Line([(Key([0; 3]), Set::EMPTY); 4]);

pub(super) struct Cache {
    lines: Vec<Line>,
    /// Entries written since the last growth.
    written: usize,
    max_lines: usize,
}

impl Cache {
    pub fn new(memory_limit: u64) -> Self {
        // Past half a gigabyte, growing costs more time in page faults than the extra hits save.
        let max_bytes = (memory_limit / 16).max(512 << 20).min(memory_limit / 4);
        let max_lines = max_bytes as usize / size_of::<Line>();
        Self { lines: vec![VACANT; 256], written: 0, max_lines }
    }

    #[inline]
    fn line(&self, key: Key) -> usize {
        (key.hash() >> (64 - self.lines.len().trailing_zeros())) as usize
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<Set> {
        self.lines[self.line(key)].0.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    #[inline]
    pub fn put(&mut self, key: Key, result: Set) {
        self.written += 1;
        if self.written > 3 * self.lines.len() && 2 * self.lines.len() <= self.max_lines {
            self.grow();
        }
        self.insert(key, result);
    }

    #[inline]
    fn insert(&mut self, key: Key, result: Set) {
        let line = self.line(key);
        let Line(entries) = &mut self.lines[line];
        *entries = [(key, result), entries[0], entries[1], entries[2]];
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![VACANT; 2 * self.lines.len()];
        for Line(entries) in std::mem::replace(&mut self.lines, larger) {
            for (key, result) in entries.into_iter().rev().filter(|entry| entry.0 != Key([0; 3])) {
                self.insert(key, result);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.lines[..])
    }

    pub fn clear(&mut self) {
        self.lines.fill(VACANT);
        self.written = 0;
    }
}
