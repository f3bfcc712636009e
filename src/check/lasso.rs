//! Writing out a fair loop, once a search has found the component that holds one.

use super::limits::{Guard, Stop};
use crate::run::{Ending, Obligations, Run};
use crate::system::goal::Target;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// Extends `run`, which ends in a strongly connected set of rows that has a fair cycle through
/// `target`, by such a cycle.
pub(super) fn close_fair_loop(
    rules: &mut Rules,
    guard: &Guard,
    mut run: Run,
    target: Target,
    is_inside: &dyn Fn(&Row) -> bool,
) -> Result<Run, Stop> {
    let (start, from) = (run.end().clone(), run.steps.len());
    let mut owed = Obligations::at(rules, &start, target);
    while owed.count() > 0 || run.steps.len() == from || *run.end() != start {
        let is_progress = |rules: &mut Rules, step, next: &Row| match owed.count() {
            0 => *next == start,
            count => owed.after(rules, step, next).count() < count,
        };
        for (step, next) in nearest(rules, guard, run.end(), is_inside, &is_progress)? {
            owed = owed.after(rules, step, &next);
            run.push(step, next);
        }
    }
    Ok(run.ending(Ending::Loop { from }))
}

/// The shortest way, inside, to take a `wanted` step.
fn nearest(
    rules: &mut Rules,
    guard: &Guard,
    start: &Row,
    is_inside: &dyn Fn(&Row) -> bool,
    is_wanted: &dyn Fn(&mut Rules, StepId, &Row) -> bool,
) -> Result<Vec<(StepId, Row)>, Stop> {
    let mut seen: IndexMap<Row, Option<(usize, StepId)>, FxBuildHasher> =
        IndexMap::from_iter([(start.clone(), None)]);
    for index in 0.. {
        guard.poll()?;
        let (row, _) = seen.get_index(index).expect("the component has a fair cycle");
        for (step, next) in rules.successors(row).into_iter().filter(|(_, next)| is_inside(next)) {
            if is_wanted(rules, step, &next) {
                let (mut way, mut at) = (vec![(step, next)], index);
                while let Some((row, &Some((parent, step)))) = seen.get_index(at) {
                    way.push((step, row.clone()));
                    at = parent;
                }
                way.reverse();
                return Ok(way);
            }
            seen.entry(next).or_insert(Some((index, step)));
        }
    }
    unreachable!("the loop above has no end")
}
