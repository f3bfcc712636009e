//! Writing out a fair loop, once a search has found the component that holds one.

use super::findings::{Path, Run};
use super::limits::{Guard, Stop};
use crate::system::goal::Target;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Duty, StepId};
use crate::trace::Ending;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// What a loop has yet to do before it is fair and meets its target.
pub(crate) struct Debts {
    /// Enabled in every row so far, and not yet fulfilled.
    duties: Vec<Duty>,
    target: Option<Target>,
}

impl Debts {
    pub fn at(rules: &mut Rules, start: &Row, target: Target) -> Self {
        Self {
            duties: rules.duties(start),
            target: Some(target).filter(|_| !rules.meets(target, start.locals())),
        }
    }

    pub fn after(&self, rules: &mut Rules, step: StepId, next: &Row) -> Self {
        let (enabled, step) = (rules.duties(next), rules.step(step));
        let is_met = |target| {
            (target == Target::Traffic && step.sends_traffic) || rules.meets(target, next.locals())
        };
        Self {
            duties: self
                .duties
                .iter()
                .copied()
                .filter(|&duty| enabled.contains(&duty) && step.discharges().all(|it| it != duty))
                .collect(),
            target: self.target.filter(|&target| !is_met(target)),
        }
    }

    pub fn count(&self) -> usize {
        self.duties.len() + usize::from(self.target.is_some())
    }
}

/// Extends `path`, which ends in a strongly connected set of rows that has a fair cycle through
/// `target`, by such a cycle.
pub(super) fn close_fair_loop(
    rules: &mut Rules,
    guard: &Guard,
    mut path: Path,
    target: Target,
    is_inside: &dyn Fn(&Row) -> bool,
) -> Result<Run, Stop> {
    let (start, from) = (path.end.clone(), path.steps.len());
    let mut debts = Debts::at(rules, &start, target);
    while debts.count() > 0 || path.steps.len() == from || path.end != start {
        let is_progress = |rules: &mut Rules, step, next: &Row| match debts.count() {
            0 => *next == start,
            owed => debts.after(rules, step, next).count() < owed,
        };
        for (step, next) in nearest(rules, guard, &path.end, is_inside, &is_progress)? {
            debts = debts.after(rules, step, &next);
            path.push(step, next);
        }
    }
    Ok(Run { steps: path.steps, ending: Ending::Loop { from } })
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
