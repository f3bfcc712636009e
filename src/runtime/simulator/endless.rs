//! Showing that a run which had to be given up need never end.

use super::record::Recorder;
use super::{Cast, Outcome, Play, Run};
use crate::system::goal::Kind;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use crate::{Checkable, Ending, Moment, Trace};
use rustc_hash::FxHashMap;

/// In a larger cluster a state hardly ever comes round again within so few steps.
const MAX_NODES: usize = 12;
const MAX_STEPS: u64 = 1_000;
/// Trying a loop replays the run so far.
const MAX_TRIES: usize = 20;

impl<A: Checkable> Cast<A> {
    /// Follows the first steps of `run` in the checker. If they return to an earlier state, the
    /// checker says which undecided properties that loop violates.
    pub fn look_for_loop(&self, run: &mut Run) {
        if self.scenario.nodes > MAX_NODES {
            return;
        }
        let (recorder, scenario) = self.record(run.seed, Recorder::whole(MAX_STEPS));
        let Ok(system) = self.protocol.system(&scenario) else { return };
        let rules = &mut *system.rules();
        let (steps, rows) = follow(rules, &recorder.moments);
        let mut first_seen = FxHashMap::default();
        let returns =
            rows.iter().zip(0..).map(|(row, to)| (*first_seen.entry(row).or_insert(to), to));
        let loops: Vec<_> = returns.filter(|(from, to)| from < to).take(MAX_TRIES).collect();
        for goal in rules.goals.clone().iter().filter(|goal| goal.kind == Kind::Liveness) {
            let violates = |&&(from, to): &&(usize, usize)| {
                Trace::replay(rules, "", goal, &steps[..to], Ending::Loop { from }).is_some()
            };
            if let Some(&(from, to)) = loops.iter().find(violates) {
                let (step, ending) = (to as u64, Ending::Loop { from });
                run.properties[&goal.name] = Outcome::Violated { step, ending };
            }
        }
    }
}

/// The checker's steps for these moments, as far as it allows them, and its state at each moment.
pub(super) fn follow(rules: &mut Rules, moments: &[Moment]) -> (Vec<StepId>, Vec<Row>) {
    let (mut steps, mut rows) = (Vec::new(), vec![rules.initial.clone()]);
    for moment in moments.iter().skip(1) {
        let mut successors = rules.successors(&rows[steps.len()]).into_iter();
        let is_it =
            |(step, next): &(_, Row)| rules.admits(next) && rules.event(*step) == moment.event;
        let Some((step, next)) = successors.find(is_it) else { break };
        steps.push(step);
        rows.push(next);
    }
    (steps, rows)
}
