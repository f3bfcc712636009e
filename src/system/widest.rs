//! The rows whose zones lie within no others. A narrower row can do nothing that they cannot.

use super::clocks::Zones;
use super::row::{Row, Token};
use super::slot::Symbol;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// Zones by number, each with the number of its row.
type Rivals = SmallVec<[(Symbol, u32); 2]>;

#[derive(Default)]
pub(crate) struct Widest {
    /// By the rest of the row.
    rivals: FxHashMap<Box<[Token]>, Rivals>,
    is_covered: Vec<bool>,
    pub bytes: usize,
    pub work: u64,
}

impl Widest {
    /// Whether a later row has turned out to be wider.
    pub fn is_covered(&self, row: u32) -> bool {
        self.is_covered.get(row as usize) == Some(&true)
    }

    /// The number of a row that is at least as wide as `row`. If there is none, it is added as `id`.
    pub fn find_or_add(&mut self, zones: &Zones, row: &Row, id: u32) -> u32 {
        let (number, rest) = row.split_zone();
        let Some(rivals) = self.rivals.get_mut(rest) else {
            self.bytes += size_of_val(rest) + 64;
            self.rivals.insert(rest.into(), smallvec![(number, id)]);
            return id;
        };
        self.work += rivals.len() as u64;
        let zone = zones.get(number);
        let is_wider = |it: &&(Symbol, u32)| it.0 == number || zones.get(it.0).contains(zone);
        if let Some(&(_, wider)) = rivals.iter().find(is_wider) {
            return wider;
        }
        self.is_covered.resize(id as usize, false);
        for (_, narrower) in rivals.drain_filter(|it| zone.contains(zones.get(it.0))) {
            self.is_covered[narrower as usize] = true;
        }
        rivals.push((number, id));
        id
    }
}
