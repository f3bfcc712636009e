//! Writing out a fair loop, once a search has found the component that holds one.

use super::limits::{Guard, Stop};
use super::way::Way;
use crate::run::{Ending, Obligations, Run};
use crate::system::goal::Target;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::Step;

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
    let is_allowed = |step: &Step, next: &Row| step.can_recur() && is_inside(next);
    let way = Way { guard, is_allowed: &is_allowed, patience: usize::MAX };
    while owed.count() > 0 || run.steps.len() == from || *run.end() != start {
        let is_progress = |rules: &mut Rules, _: &Row, step, next: &Row| match owed.count() {
            0 => *next == start,
            count => owed.after(rules, step, next).count() < count,
        };
        let known = run.steps.len();
        way.extend(rules, &mut run, &is_progress)?;
        let added = run.steps[known..].iter().zip(&run.rows[known + 1..]);
        owed = added.fold(owed, |owed, (&step, next)| owed.after(rules, step, next));
    }
    Ok(run.ending(Ending::Loop { from }))
}
