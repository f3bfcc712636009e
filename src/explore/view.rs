//! What the page shows of the selected step.

use super::Session;
use super::details::details;
use crate::render::picture::{self, Sequence};
use crate::run::Run;
use crate::system::goal::{Goal, Kind, Target};
use crate::system::rules::Rules;
use crate::{Ending, Error, System};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct View {
    step: usize,
    steps: usize,
    sentence: String,
    /// The properties that the run has violated by ending, or looping, at this step.
    violated: Vec<String>,
    conclusion: String,
    truths: Vec<Truth>,
    details: Vec<String>,
    cluster: String,
    sequence: String,
}

/// How a property or witness stands at one step. This says nothing of other runs, so it is never
/// called "holds".
#[derive(Serialize)]
struct Truth {
    name: String,
    words: &'static str,
    is_violated: bool,
}

impl Session {
    /// The run that `path` names, seen `offset` steps before its end.
    pub(super) fn view(&self, path: &str, offset: usize) -> Result<View, Error> {
        let run = self.run(path)?;
        self.with(|rules, _| view(rules, &self.system, run, offset))
    }
}

fn view(rules: &mut Rules, system: &System, run: Run, offset: usize) -> View {
    let (steps, step) = (run.steps.len(), run.steps.len().saturating_sub(offset));
    let so_far = run.prefix(step);
    let (here, at_end) = (so_far.violations(rules, system), run.violations(rules, system));

    let mut trace = run.ending(telling(&at_end)).trace(rules, system.protocol(), "");
    let sequence = Sequence { trace: &trace, violated: &names(&at_end), selected: Some(step) };
    let (sequence, cluster) = (sequence.draw().svg(), picture::cluster(&trace.moments, step).svg());
    trace.moments.truncate(step + 1);
    trace.ending = telling(&here);

    let mut details = details(rules, so_far.end());
    let successors = rules.successors(so_far.end());
    if successors.iter().any(|(_, next)| !rules.admits(next)) {
        details.push("Not offered: steps past the protocol's bound or the queue limit".into());
    }
    let violated = names(&here);
    let goals = system.goals.iter().cloned();
    let truths =
        goals.filter_map(|goal| truth(rules, &so_far, violated.contains(&goal.name), goal));
    View {
        step,
        steps,
        sentence: trace.sentence(step),
        conclusion: trace.conclusion(),
        truths: truths.collect(),
        violated,
        details,
        cluster,
        sequence,
    }
}

fn names(violations: &[(String, Ending)]) -> Vec<String> {
    violations.iter().map(|(name, _)| name.clone()).collect()
}

/// The ending that accounts for all of `violations`: the longest loop, or else the end state.
fn telling(violations: &[(String, Ending)]) -> Ending {
    let endings = violations.iter().map(|&(_, ending)| ending);
    let rank = |ending: &Ending| match *ending {
        Ending::Loop { from } => (0, from),
        Ending::EndState => (1, 0),
        Ending::NoWayBack => (2, 0),
        Ending::State => (3, 0),
    };
    endings.min_by_key(rank).unwrap_or(Ending::State)
}

fn truth(rules: &mut Rules, run: &Run, is_violated: bool, goal: Goal) -> Option<Truth> {
    let is_met = |target| rules.meets(target, run.end());
    let words = match (goal.kind, goal.target) {
        (Kind::Liveness, _) if is_violated => "violated by this run",
        _ if is_violated => "violated here",
        (_, Target::Panic) | (Kind::Doubt, _) => return None,
        _ if is_met(Target::Panic) => "unknown after a panic",
        (Kind::Safety, _) => "true here",
        (Kind::Witness { .. }, target) if is_met(target) => "reached here",
        (Kind::Witness { .. }, _) => "not here",
        (Kind::Recovery { .. }, target) if is_met(target) => "reached here",
        (Kind::Recovery { .. }, _) => "not reached here",
        (Kind::Liveness, Target::Request { .. }) if run.open_cases(rules, &goal).is_empty() => {
            "nothing waits"
        }
        (Kind::Liveness, Target::Request { .. }) => "waiting",
        (Kind::Liveness, Target::Traffic) if rules.duties(run.end()).is_empty() => "quiet for now",
        (Kind::Liveness, Target::Traffic) => "still running",
        (Kind::Liveness, target) if rules.meets(target, run.end()) => "false for now",
        (Kind::Liveness, _) => "true for now",
    };
    Some(Truth { name: goal.name, words, is_violated })
}
