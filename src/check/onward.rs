//! Searching on from a state that somebody has walked to.

use super::explicit::GraphSearch;
use super::findings::{Finding, Findings};
use super::limits::Guard;
use super::{Options, Until};
use crate::Limit;
use crate::run::Run;
use crate::system::goal::Goal;
use crate::system::rules::Rules;

/// The first run from the end of `so_far` to one of these `properties` that a breadth-first search meets.
pub(crate) fn nearest_violation(
    rules: &mut Rules,
    so_far: &Run,
    properties: &[Goal],
    options: Options,
) -> Result<Option<Run>, Limit> {
    let options = Options { until: Until::FirstViolation, ..options };
    let (guard, mut findings) = (Guard::new(&options), Findings::new(properties, &options));
    let mut search = GraphSearch::after(so_far, rules, &guard, &mut findings);
    let mut effort = 1 << 8;
    while !findings.is_done() && search.advance(rules, effort, &mut findings).is_ok() {
        effort *= 2;
    }
    let runs = findings.goals.into_iter().filter_map(|(_, finding)| match finding {
        Finding::Reached(run) => run,
        _ => None,
    });
    match (runs.min_by_key(|run| run.steps.len()), guard.reached()) {
        (None, Some(limit)) => Err(limit),
        (run, _) => Ok(run),
    }
}
