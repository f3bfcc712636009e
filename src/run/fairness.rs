//! What makes a loop a counterexample.

use crate::system::goal::Target;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Duty, StepId};

/// What a loop has yet to do before it is fair and meets its target.
pub(crate) struct Obligations {
    /// Enabled in every row so far, and not yet fulfilled.
    duties: Vec<Duty>,
    target: Option<Target>,
}

impl Obligations {
    pub fn at(rules: &mut Rules, start: &Row, target: Target) -> Self {
        Self {
            duties: rules.duties(start),
            target: Some(target).filter(|_| !rules.meets(target, start)),
        }
    }

    pub fn after(&self, rules: &mut Rules, step: StepId, next: &Row) -> Self {
        let (enabled, step) = (rules.duties(next), rules.step(step));
        let is_met = |target: Target| target.is_met_by(step) || rules.meets(target, next);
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
