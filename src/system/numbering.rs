//! Numbers for the actor's values. Two that get the same number are merged, so this is where a
//! careless `Eq` would lose runs.

use super::local::ValueId;
use super::slot::NodeIx;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::fmt::{self, Debug, Write};
use std::hash::{BuildHasher, Hash, Hasher};

/// So many of the first values are printed as they are stored, to see later that they have not changed.
const WATCHED_VALUES: usize = 512;

/// Values are the same if they are equal and print the same, in some order.
pub(crate) struct Numbering<T> {
    entries: Vec<Entry<T>>,
    table: HashTable<ValueId>,
    /// Values that were merged with each entry, for the audit to try in its place.
    aliases: FxHashMap<ValueId, Vec<T>>,
    /// Whether two merged values have printed differently, as hash sets do.
    pub is_suspect: bool,
    pub bytes: usize,
    /// How many of those are the aliases'.
    alias_bytes: usize,
}

struct Entry<T> {
    value: T,
    owner: NodeIx,
    hash: u64,
    print: Option<Print>,
}

/// What decides that two values are the same.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Sameness {
    /// They must print alike too, and belong to this node.
    Whole(NodeIx),
    /// `Eq` alone, as a runtime has to find a timer in order to cancel it.
    Equal,
}

/// Two checksums of a value's `Debug` text: of its pieces in order, and in any order.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
struct Print {
    ordered: u64,
    unordered: u64,
}

impl Print {
    fn of(value: &dyn Debug) -> Self {
        let mut print = Self::default();
        // A `Debug` that fails has still printed something to go by.
        let _ = write!(print, "{value:?}");
        print
    }
}

/// Whether two values print the same, in some order.
pub(crate) fn print_alike(a: &dyn Debug, b: &dyn Debug) -> bool {
    Print::of(a).unordered == Print::of(b).unordered
}

impl Write for Print {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let hash = FxBuildHasher.hash_one(piece);
        self.ordered = (self.ordered ^ hash).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        self.unordered = self.unordered.wrapping_add(hash);
        Ok(())
    }
}

/// Counts the bytes that a value hashes, which is all that can be seen of what it has on the heap.
struct Scales(usize);

impl Hasher for Scales {
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}

impl<T: Debug + Hash + PartialEq> Numbering<T> {
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            table: HashTable::new(),
            aliases: FxHashMap::default(),
            is_suspect: false,
            bytes: 0,
            alias_bytes: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// A value that differs from itself gets a new number each time, and is then reported as the
    /// result of an impure handler.
    pub fn number(&mut self, value: T, sameness: Sameness, keeps_alias: bool) -> ValueId {
        let owner = if let Sameness::Whole(owner) = sameness { owner } else { 0 };
        let (hash, mut print) = (FxBuildHasher.hash_one(&value), None);
        let place = |hash: u64, owner| FxBuildHasher.hash_one((hash, owner));
        let mut scales = Scales(size_of::<Entry<T>>() + 8);
        for &number in self.table.iter_hash(place(hash, owner)) {
            let entry = &mut self.entries[number as usize];
            if (entry.hash, entry.owner) != (hash, owner) || entry.value != value {
                continue;
            }
            let ours = *print.get_or_insert_with(|| Print::of(&value));
            let theirs = *entry.print.get_or_insert_with(|| Print::of(&entry.value));
            if ours.unordered == theirs.unordered || sameness == Sameness::Equal {
                self.is_suspect |= ours != theirs;
                if keeps_alias
                    || (ours != theirs && self.aliases.get(&number).is_none_or(|it| it.len() < 2))
                {
                    value.hash(&mut scales);
                    self.bytes += scales.0;
                    self.alias_bytes += scales.0;
                    self.aliases.entry(number).or_default().push(value);
                }
                return number;
            }
        }
        value.hash(&mut scales);
        self.bytes += scales.0;
        let (number, entries) = (self.entries.len() as ValueId, &mut self.entries);
        let print = print.or_else(|| (entries.len() < WATCHED_VALUES).then(|| Print::of(&value)));
        entries.push(Entry { value, owner, hash, print });
        let rehash = |&number: &ValueId| {
            place(entries[number as usize].hash, entries[number as usize].owner)
        };
        self.table.insert_unique(place(hash, owner), number, rehash);
        number
    }

    pub fn get(&self, number: ValueId) -> &T {
        &self.entries[number as usize].value
    }

    /// One of the values that have this number, by the roll of a die. Half the rolls give the newest.
    pub fn pick(&self, number: ValueId, roll: Option<usize>) -> &T {
        match roll.and_then(|roll| Some((roll, self.aliases.get(&number)?))) {
            Some((roll, aliases)) if roll.is_multiple_of(2) => &aliases[aliases.len() - 1],
            Some((roll, aliases)) => &aliases[roll / 2 % aliases.len()],
            None => self.get(number),
        }
    }

    pub fn forget_aliases(&mut self) {
        self.aliases.clear();
        self.bytes -= std::mem::take(&mut self.alias_bytes);
    }

    /// Each value that was merged with another, with its owner and that other.
    pub fn merged(&self) -> impl Iterator<Item = (NodeIx, &T, &T)> {
        self.aliases.iter().flat_map(|(&number, aliases)| {
            let entry = &self.entries[number as usize];
            aliases.iter().map(|alias| (entry.owner, alias, &entry.value))
        })
    }

    pub fn rank(&self, number: ValueId) -> u64 {
        self.entries[number as usize].hash
    }

    /// Whether a stored value is no longer what it was, because it shares a cell with another.
    pub fn has_changed(&self) -> bool {
        self.entries.iter().take(WATCHED_VALUES).any(|entry| {
            entry.hash != FxBuildHasher.hash_one(&entry.value)
                || entry.print != Some(Print::of(&entry.value))
        })
    }
}
