//! What the page shows of the selected step.

use super::details::{changes, details};
use super::link::{Link, checksum};
use super::stock::state_text;
use super::{Session, choices};
use crate::render::TraceFormat;
use crate::render::picture::{self, Sequence};
use crate::run::Run;
use crate::system::goal::{Goal, Kind, Target};
use crate::system::rules::Rules;
use crate::{Ending, Error, Moment};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct View {
    step: usize,
    /// The start, and then each step of the whole run.
    path: Vec<Waypoint>,
    checksum: String,
    sentence: String,
    /// The properties that the run has violated by ending, or looping, at this step.
    violated: Vec<String>,
    /// If that is one property, what it promises.
    meaning: Option<&'static str>,
    conclusion: String,
    truths: Vec<Truth>,
    changes: Vec<String>,
    details: Vec<String>,
    cluster: String,
    sequence: String,
}

/// The fields are those of the stock script's `Step`.
#[derive(Serialize)]
struct Waypoint {
    action: String,
    state: String,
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
    pub(super) fn view(&self, link: &Link) -> Result<View, Error> {
        let run = self.run(link)?;
        self.with(|rules, _| self.view_of(rules, link.step(&run), run))
    }

    /// The whole run as a file, which names the property that its end violates, if any.
    pub(super) fn download(&self, link: &Link, format: TraceFormat) -> Result<String, Error> {
        let run = self.run(link)?;
        self.with(|rules, _| {
            let violations = run.violations(rules, &self.system);
            let (property, ending) = telling(&violations);
            let trace = run.ending(ending).trace(rules, self.system.protocol(), property);
            format.render(&trace.without_silence(), self.meanings.get(property).copied())
        })
    }

    fn view_of(&self, rules: &mut Rules, step: usize, run: Run) -> View {
        let (system, so_far) = (&self.system, run.prefix(step));
        let (here, at_end) = (so_far.violations(rules, system), run.violations(rules, system));
        let run = run.ending(telling(&at_end).1);

        let mut trace = run.trace(rules, system.protocol(), "");
        let waypoint = |(moment, row): (&Moment, _)| Waypoint {
            action: choices::label(&moment.event),
            state: state_text(moment, row),
        };
        let path = trace.moments.iter().zip(&run.rows).map(waypoint).collect();
        let violated = &names(&at_end);
        let sequence = Sequence { trace: &trace, violated, meaning: None, selected: Some(step) };
        let (sequence, cluster) =
            (sequence.draw().svg(), picture::cluster(&trace.moments, step).svg());
        trace.moments.truncate(step + 1);
        trace.ending = telling(&here).1;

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
            truths: truths.collect(),
            step,
            path,
            checksum: checksum(rules, &run),
            sentence: trace.sentence(step),
            meaning: match &violated[..] {
                [name] => self.meanings.get(name).copied(),
                _ => None,
            },
            violated,
            conclusion: trace.brief_conclusion(),
            changes: changes(rules, &run.rows[step.saturating_sub(1)], so_far.end()),
            details,
            cluster,
            sequence,
        }
    }
}

fn names(violations: &[(String, Ending)]) -> Vec<String> {
    violations.iter().map(|(name, _)| name.clone()).collect()
}

/// The violation whose ending accounts for them all: the longest loop, or else the end state.
fn telling(violations: &[(String, Ending)]) -> (&str, Ending) {
    let rank = |&(_, ending): &(_, Ending)| match ending {
        Ending::Loop { from } => (0, from),
        Ending::EndState => (1, 0),
        Ending::NoWayBack => (2, 0),
        Ending::State => (3, 0),
    };
    let violations = violations.iter().map(|(name, ending)| (name.as_str(), *ending));
    violations.min_by_key(rank).unwrap_or(("", Ending::State))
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
