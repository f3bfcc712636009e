//! What a property sees of a run that the nodes alone do not show.

use super::Run;
use crate::system::conditions::Probe;
use crate::system::goal::{Goal, Kind, Target, Test};
use crate::system::rules::Rules;
use crate::text::list;
use std::collections::BTreeSet;

impl Run {
    /// For a run that reaches `goal`.
    pub fn remarks(&self, rules: &Rules, goal: &Goal) -> Vec<String> {
        let Some(claim) = goal.target.claim() else { return Vec::new() };
        let mut remarks = Vec::from_iter(self.unanswered(rules, goal));
        if rules.handlers.sees_network(claim) {
            remarks.push(match &rules.moment(None, self.end()).in_flight[..] {
                [] => "Nothing is in flight.".into(),
                messages => format!("In flight: {}.", list(messages)),
            });
        }
        let mut monitors = BTreeSet::new();
        rules.handlers.formula(Test { claim, is_premise: false, node: None }).map(&mut |probe| {
            monitors.extend(if let Probe::Monitor { monitor, .. } = *probe {
                Some(monitor)
            } else {
                None
            });
        });
        remarks.extend(
            monitors
                .into_iter()
                .map(|it| format!("The monitor is {}.", rules.memory(it, self.end()))),
        );
        remarks
    }

    fn unanswered(&self, rules: &Rules, goal: &Goal) -> Option<String> {
        let from = self.ending.looped().unwrap_or(self.steps.len());
        let cases = Some(goal)
            .filter(|goal| goal.kind == Kind::Liveness)
            .map(|goal| self.open_cases(rules, goal))?;
        let (case, _) = cases.into_iter().find(|&(_, stays_from)| stays_from <= from)?;
        let step = self.told(rules, self.asked_at(rules, case)?);
        Some(match case.target {
            Target::Condition { test: Test { node: Some(node), .. }, .. } => {
                format!("The request of node {node} at step {step} is never answered.")
            }
            _ => format!("From step {step} on, the condition never holds."),
        })
    }

    /// How many of the first `steps` a report tells.
    pub fn told(&self, rules: &Rules, steps: usize) -> usize {
        self.steps[..steps].iter().filter(|&&step| !rules.step(step).is_silent()).count()
    }
}
