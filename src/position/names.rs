//! Numbering the names in a table.

use hashbrown::{DefaultHashBuilder, HashTable};
use std::hash::BuildHasher;
use std::ops::Index;
use std::sync::OnceLock;

/// Distinct names, numbered in order of first appearance. They share one buffer, because a log
/// can name millions of nodes.
#[derive(Clone, Debug, Default)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
    /// Built on first use. Names that come in ascending order, as serial numbers do, are known to
    /// be new without it.
    index: OnceLock<HashTable<Entry>>,
    hasher: DefaultHashBuilder,
}

/// A number beside its name's hash, so that the index can grow without visiting the text.
type Entry = (u32, u32);

/// hashbrown reads both ends of a 64-bit hash.
fn both_ends(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn add(index: &mut HashTable<Entry>, number: usize, hash: u32) {
    index.insert_unique(both_ends(hash), (number as u32, hash), |old| both_ends(old.1));
}

impl Names {
    pub(crate) fn of(names: &[String]) -> Self {
        let mut all = Self::default();
        names.iter().for_each(|name| _ = all.number(name));
        all
    }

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
        let index = self.index.get_or_init(|| {
            let mut index = HashTable::with_capacity(self.len());
            (0..self.len()).for_each(|number| add(&mut index, number, self.hash(&self[number])));
            index
        });
        let hash = self.hash(name);
        let is_it = |&(number, other): &Entry| other == hash && &self[number as usize] == name;
        index.find(both_ends(hash), is_it).map(|&(number, _)| number as usize)
    }

    #[inline]
    fn hash(&self, name: &str) -> u32 {
        self.hasher.hash_one(name) as u32
    }

    /// Whether `name` has this number. Names are short, so a loop beats a call to compare them.
    #[inline]
    fn is_at(&self, number: usize, name: &str) -> bool {
        number < self.len()
            && self[number].len() == name.len()
            && self[number].bytes().zip(name.bytes()).all(|(a, b)| a == b)
    }

    /// The number of a name, which is added if it is new.
    #[inline]
    pub(crate) fn number(&mut self, name: &str) -> usize {
        let number = self.len();
        let last = number.checked_sub(1).map(|last| &self[last]);
        if self.index.get().is_some()
            || last.is_some_and(|last| (name.len(), name) <= (last.len(), last))
        {
            if let Some(known) = self.find(name) {
                return known;
            }
            let hash = self.hash(name);
            add(self.index.get_mut().expect("`find` builds the index"), number, hash);
        }
        self.text.push_str(name);
        self.ends.push(self.text.len());
        number
    }

    /// The number of a name that is probably `guess`.
    #[inline]
    pub(crate) fn number_near(&mut self, name: &str, guess: usize) -> usize {
        if self.is_at(guess, name) { guess } else { self.number(name) }
    }

    /// Adds a name, and says whether it was new.
    pub(crate) fn insert(&mut self, name: &str) -> bool {
        self.len() == self.number(name)
    }

    pub(crate) fn to_vec(&self) -> Vec<String> {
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
