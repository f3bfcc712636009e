//! Walking to a step that a search has shown to be within reach.

use super::limits::{Guard, Stop};
use crate::run::Run;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Step, StepId};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::collections::VecDeque;

pub(super) struct Way<'a> {
    pub guard: &'a Guard,
    /// Whether a step may be taken to this row.
    pub is_allowed: &'a dyn Fn(&Step, &Row) -> bool,
    /// Among so many rows the shortest way is sought, and after that any will do.
    pub patience: usize,
}

/// Whether the step from one row to another is the last of the way.
pub(super) type Arrival<'a> = dyn Fn(&mut Rules, &Row, StepId, &Row) -> bool + 'a;

impl Way<'_> {
    pub fn extend(&self, rules: &mut Rules, run: &mut Run, arrives: &Arrival) -> Result<(), Stop> {
        assert!(self.seek(rules, run, arrives)?, "the search has shown that there is a way");
        Ok(())
    }

    /// Extends `run` if there is a way, and says whether there is.
    pub fn seek(&self, rules: &mut Rules, run: &mut Run, arrives: &Arrival) -> Result<bool, Stop> {
        let mut seen: IndexMap<Row, Option<(usize, StepId)>, FxBuildHasher> =
            IndexMap::from_iter([(run.end().clone(), None)]);
        let mut ahead = VecDeque::from([0]);
        while let Some(index) = ahead.pop_front() {
            self.guard.poll()?;
            let (row, known) = (seen.get_index(index).expect("it was seen").0.clone(), seen.len());
            for (step, next) in rules.successors(&row) {
                if !(self.is_allowed)(rules.step(step), &next) {
                    continue;
                } else if arrives(rules, &row, step, &next) {
                    let (mut way, mut at) = (vec![(step, next)], index);
                    while let Some((row, &Some((parent, step)))) = seen.get_index(at) {
                        way.push((step, row.clone()));
                        at = parent;
                    }
                    way.into_iter().rev().for_each(|(step, row)| run.push(step, row));
                    return Ok(true);
                }
                seen.entry(next).or_insert(Some((index, step)));
            }
            match known < self.patience {
                true => ahead.extend(known..seen.len()),
                false => (known..seen.len()).rev().for_each(|index| ahead.push_front(index)),
            }
        }
        Ok(false)
    }
}
