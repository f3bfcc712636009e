//! Numbering the names in a table.

use hashbrown::{DefaultHashBuilder, HashTable};
use std::hash::BuildHasher;
use std::ops::Index;

/// Distinct names, numbered in order of first appearance. They share one buffer, because a log
/// can name millions of nodes.
#[derive(Clone, Debug, Default)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
    /// Each name's number beside its hash, so that growing does not visit the text.
    numbers: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
}

/// The table takes its buckets from the low bits of a hash and its tags from the high ones.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Names {
    /// How many names there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The names in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|number| &self[number])
    }

    /// The number of a name.
    #[inline]
    pub fn find(&self, name: &str) -> Option<usize> {
        let hash = self.hasher.hash_one(name) as u32;
        let is_it = |&(number, other): &(u32, u32)| other == hash && &self[number as usize] == name;
        self.numbers.find(widened(hash), is_it).map(|&(number, _)| number as usize)
    }

    /// The number of a name, which is added if it is new.
    #[inline]
    pub(super) fn number(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| {
            let (number, hash) = (self.len(), self.hasher.hash_one(name) as u32);
            self.numbers.insert_unique(widened(hash), (number as u32, hash), |old| widened(old.1));
            self.text.push_str(name);
            self.ends.push(self.text.len());
            number
        })
    }

    /// Adds a name, and says whether it was new.
    pub(super) fn insert(&mut self, name: &str) -> bool {
        let before = self.len();
        self.number(name) == before
    }

    pub(super) fn to_vec(&self) -> Vec<String> {
        self.iter().map(str::to_owned).collect()
    }
}

impl Index<usize> for Names {
    type Output = str;

    #[inline]
    fn index(&self, number: usize) -> &str {
        let start = number.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start..self.ends[number]]
    }
}
