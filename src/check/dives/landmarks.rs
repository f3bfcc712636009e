//! Where dives have been, so that others can go on from what is seldom seen.

use crate::run::Run;
use crate::system::book::Book;
use crate::system::local::LocalId;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::slot::{MessageId, Slot};
use crate::system::step::StepId;
use indexmap::IndexMap;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

const MOST_LANDMARKS: usize = 1 << 14;
/// A dive goes on from the least visited of so many.
const RIVALS: usize = 4;

/// Rows are at the same landmark if their nodes print alike, and they have had the same faults.
#[derive(Default)]
pub(super) struct Landmarks {
    all: IndexMap<u64, Landmark, FxBuildHasher>,
    prints: FxHashMap<LocalId, u64>,
}

/// The shortest known way there is the first `steps` of `dive`.
struct Landmark {
    start: usize,
    dive: Arc<[StepId]>,
    steps: usize,
    visits: u32,
}

impl Landmarks {
    /// Where a dive begins, with the number of its first row: half the time at a landmark.
    pub fn begin(&self, rules: &mut Rules, rng: &mut Pcg64Mcg) -> (usize, Run) {
        let rivals = if self.all.is_empty() || rng.random() { 0 } else { RIVALS };
        let rivals = (0..rivals).map(|_| &self.all[rng.random_range(0..self.all.len())]);
        let (start, steps) = match rivals.min_by_key(|landmark| landmark.visits) {
            Some(landmark) => (landmark.start, &landmark.dive[..landmark.steps]),
            None if rng.random() => (0, &[][..]),
            None => (rng.random_range(0..rules.starts.len()), &[][..]),
        };
        let mut run = Run::at(rules.starts.get_index(start).expect("it is in range").0.clone());
        for &step in steps {
            let mut next = Row::default();
            if !rules.apply(run.end(), step, &mut next) {
                break;
            }
            run.push(step, next);
        }
        (start, run)
    }

    /// Counts a visit to each landmark that `run` comes to, from row number `from` on.
    pub fn note(&mut self, rules: &Rules, start: usize, run: &Run, from: usize) {
        let (dive, mut last) = (Arc::<[StepId]>::from(&run.steps[..]), None);
        for (steps, row) in run.rows.iter().enumerate().skip(from) {
            let key = self.key(rules, row);
            let is_full = self.all.len() == MOST_LANDMARKS;
            if last.replace(key) == Some(key) || (is_full && !self.all.contains_key(&key)) {
                continue;
            }
            let way = |visits| Landmark { start, dive: Arc::clone(&dive), steps, visits };
            let landmark = self.all.entry(key).or_insert_with(|| way(0));
            landmark.visits += 1;
            if steps < landmark.steps {
                *landmark = way(landmark.visits);
            }
        }
    }

    fn key(&mut self, rules: &Rules, row: &Row) -> u64 {
        let mut hasher = FxHasher::default();
        for local in row.locals() {
            let print = || FxBuildHasher.hash_one(rules.state_in_words(&rules.locals[local]));
            self.prints.entry(local).or_insert_with(print).hash(&mut hasher);
        }
        let faults = row.0.iter().filter(|token| match token.slot() {
            Slot::Spent(_) => true,
            Slot::Channel(_) => MessageId::of(token.symbol).is_none(),
            _ => false,
        });
        faults.for_each(|token| token.hash(&mut hasher));
        hasher.finish()
    }
}
