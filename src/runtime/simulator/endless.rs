//! Showing that a run which had to be given up need never end.

use super::record::Recorder;
use super::{Cast, Outcome, Play, Run};
use crate::system::goal::Kind;
use crate::{Checkable, Ending};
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
        let events = recorder.moments.iter().map(|moment| &moment.event);
        let Ok(followed) = crate::run::Run::following(rules, events) else { return };
        let mut first_seen = FxHashMap::default();
        let rows = followed.rows.iter().zip(0..);
        let returns = rows.map(|(row, to)| (*first_seen.entry(row).or_insert(to), to));
        let loops: Vec<_> = returns.filter(|(from, to)| from < to).take(MAX_TRIES).collect();
        for goal in system.goals.iter().filter(|goal| goal.kind == Kind::Liveness) {
            let violates = |&&(from, to): &&(usize, usize)| {
                followed.prefix(to).shows(rules, goal, Ending::Loop { from })
            };
            if let Some(&(from, to)) = loops.iter().find(violates) {
                let (step, ending) = (to as u64, Ending::Loop { from });
                run.properties[&goal.name] = Outcome::Violated { step, ending };
            }
        }
    }
}
