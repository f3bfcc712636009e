//! Running saved events against today's code.

use super::{Entry, Run, follow};
use crate::system::goal::{Goal, Kind, Target};
use crate::system::rules::Rules;
use crate::system::step::{Cause, Step};
use crate::text::printable;
use crate::{Ending, Error, Event, System, Trace};

/// How far a replay looks for a way back.
const MOST_ROWS_AHEAD: usize = 1 << 16;

/// A saved run, as far as it can be taken today.
pub(crate) struct Replay {
    pub run: Run,
    /// How many of the saved steps that is.
    taken: usize,
    pub outcome: Replayed,
}

pub(crate) enum Replayed {
    /// The run ends by reaching this goal: the saved one, or else a panic.
    Reaches(Goal),
    /// Every step can be taken, and the property is true where it was false.
    Gone,
    /// Every step can be taken and the liveness condition is still unmet, but the run now neither
    /// ends there nor loops. Or else no way back was found, and none was ruled out.
    Unfinished,
    /// The saved step after the run cannot be taken.
    Departs {
        /// Whether that is only because it passes the protocol's bound or the queue limit.
        is_out_of_bounds: bool,
    },
}

impl Trace<Entry> {
    /// Takes the saved steps under the `rules` of `system`, which has the saved property among its goals.
    pub(crate) fn replay(&self, rules: &mut Rules, system: &System) -> Result<Replay, Error> {
        let goals: Vec<_> = system.goals.iter().filter(|goal| self.is_about(goal)).collect();
        let panic = system.goals.iter().find(|goal| goal.target == Target::Panic);
        let events: Vec<_> = self.moments.iter().map(|entry| entry.event.clone()).collect();
        // A run that lists no message as reaching a dead node lost those at the crash.
        let lists_misses = events.iter().any(|event| matches!(event, Event::Miss(_)));
        let is_unlisted = |step: &Step| {
            step.is_silent() || (!lists_misses && matches!(step.cause, Cause::Miss(..)))
        };

        let (mut reached, mut is_unmet) = (None, false);
        let mut judge = |rules: &mut Rules, run: &Run, taken| {
            let named = goals.first().copied().filter(|_| !self.property.is_empty());
            if let Some(goal) =
                named.filter(|goal| goal.kind.is_recovery() && taken == self.steps())
            {
                let is_stranded =
                    run.is_stranded(rules, goal, |it| !it.is_empty(), MOST_ROWS_AHEAD);
                is_unmet |= is_stranded.is_none();
                reached = (is_stranded == Some(true)).then_some((goal, Ending::NoWayBack));
                return is_stranded != Some(false);
            }
            is_unmet |= named.is_some_and(|goal| {
                !goal.kind.is_recovery() && self.is_unmet_at(rules, run, taken, goal)
            });
            let goals = goals.iter().copied().chain(panic);
            let mut due = goals.filter(|goal| goal.kind.is_reachability() || taken == self.steps());
            reached = due.find_map(|goal| Some((goal, run.reaches(rules, goal)?)));
            reached.is_some()
        };
        let followed = follow(rules, &events, self.ending.looped(), &is_unlisted, &mut judge)?;
        if let Some(panic) = rules.handlers.broken_condition() {
            return Err(Error::new(panic));
        }
        let outcome = match reached {
            Some((goal, _)) => Replayed::Reaches(goal.clone()),
            None if followed.taken < self.steps() => {
                Replayed::Departs { is_out_of_bounds: followed.is_out_of_bounds }
            }
            None if is_unmet => Replayed::Unfinished,
            None => Replayed::Gone,
        };
        let ending = reached.map_or(Ending::State, |(_, ending)| ending);
        Ok(Replay { run: followed.run.ending(ending), taken: followed.taken, outcome })
    }

    /// Whether `run`, after so many events, is in the saved loop or at the saved end, and meets `goal`.
    fn is_unmet_at(&self, rules: &Rules, run: &Run, taken: usize, goal: &Goal) -> bool {
        let target = goal.target;
        let meets = || {
            run.open_cases(rules, goal).iter().any(|(case, _)| rules.meets(case.target, run.end()))
        };
        match (self.ending, run.steps.last()) {
            (Ending::Loop { from }, Some(&step)) => {
                taken > from && (target.is_met_by(rules.step(step)) || meets())
            }
            _ => taken == self.steps() && (!target.is_about_states() || meets()),
        }
    }
}

impl Replay {
    /// What became of the saved run, in one line.
    pub fn verdict(&self, saved: &Trace<Entry>) -> String {
        let Self { taken, outcome, .. } = self;
        let (property, all) = (&saved.property, saved.steps());
        printable(&match outcome {
            Replayed::Reaches(goal) if property.is_empty() => {
                format!("violated: {}, at step {taken} of {all}", goal.name)
            }
            Replayed::Gone if property.is_empty() => "no violation: every step can be taken".into(),
            Replayed::Reaches(goal) if goal.name != *property => {
                format!("violated: a handler now panics, at step {taken} of {all}")
            }
            Replayed::Reaches(goal) if matches!(goal.kind, Kind::Witness { .. }) => {
                format!("still reached: {property}, at step {taken} of {all}")
            }
            Replayed::Reaches(..) => {
                format!("still violated: {property}, at step {taken} of {all}")
            }
            Replayed::Gone => {
                format!(
                    "no longer occurs: every step can be taken, and the run does not violate {property}"
                )
            }
            Replayed::Unfinished if saved.ending == Ending::NoWayBack => format!(
                "undecided after step {taken}, the last: no way back to {property} was found, and only a \
                 check can rule one out"
            ),
            Replayed::Unfinished => format!(
                "departs after step {taken}, the last: {property} is still unmet, \
                 but the run neither ends nor loops there"
            ),
            Replayed::Departs { is_out_of_bounds } => format!(
                "departs at step {} of {all}: \"{}\" {}",
                taken + 1,
                saved.moments[taken + 1].event,
                if *is_out_of_bounds {
                    "passes the protocol's bound or the queue limit"
                } else {
                    "cannot happen there"
                }
            ),
        })
    }

    /// What can happen at the end of the run, faults aside.
    pub fn possibilities(&self, rules: &mut Rules) -> String {
        const MOST: usize = 10;
        let steps = rules.successors(self.run.end()).into_iter().map(|(step, _)| step);
        let due: Vec<_> = steps.filter(|&step| rules.step(step).duty().is_some()).collect();
        if due.is_empty() {
            return "Nothing more has to happen there.\n".into();
        }
        let lines = due.iter().take(MOST).map(|&step| format!("  {}\n", rules.event(step)));
        let rest = (due.len() > MOST).then(|| format!("  and {} more\n", due.len() - MOST));
        format!("What can happen there, faults aside:\n{}", lines.chain(rest).collect::<String>())
    }
}
