//! Showing that a run which had to be given up need never end.

use super::record::Recorder;
use super::{Cast, Outcome, Play, Run};
use crate::run::follow;
use crate::system::goal::Kind;
use crate::system::step::Step;
use crate::{Checkable, Ending};
use rustc_hash::FxHashSet;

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
        let events: Vec<_> = recorder.moments.into_iter().map(|moment| moment.event).collect();
        let (mut seen, mut tries) = (FxHashSet::default(), 0);
        let _ = follow(
            &mut system.rules(),
            &events,
            None,
            &Step::is_silent,
            &mut |rules, followed, taken| {
                let is_silent =
                    followed.steps.last().is_some_and(|&step| rules.step(step).is_silent());
                if is_silent || seen.insert(followed.end().split_zone().1.to_vec()) {
                    return taken + 1 == events.len();
                }
                for goal in system.goals.iter().filter(|goal| goal.kind == Kind::Liveness) {
                    if run.properties[&goal.name] == Outcome::Undecided
                        && let Some(Ending::Loop { from }) = followed.reaches(rules, goal)
                    {
                        let from = followed.told(rules, from);
                        run.properties[&goal.name] =
                            Outcome::Violated { step: taken as u64, ending: Ending::Loop { from } };
                    }
                }
                tries += 1;
                tries == MAX_TRIES || taken + 1 == events.len()
            },
        );
    }
}
