//! Leaving out the steps that a counterexample can do without.

use super::Run;
use crate::Ending;
use crate::system::book::Book;
use crate::system::goal::Goal;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Step, StepId};

/// Each step is left out in turn and the rest taken again, so longer runs are left as they are.
const MOST_STEPS: usize = 300;

impl Run {
    /// A run that ends as this one does, and from which no one step can be left out.
    pub fn shortened(mut self, rules: &mut Rules, goal: &Goal) -> Self {
        let mut before = MOST_STEPS + 1;
        while self.steps.len() < before && matches!(self.ending, Ending::State | Ending::EndState) {
            before = self.steps.len();
            for index in (0..before).rev() {
                if index < self.steps.len()
                    && let Some(shorter) = self.without(rules, goal, index)
                {
                    self = shorter;
                }
            }
        }
        self
    }

    /// The run without the step at `index` and those that depend on it, if that still reaches `goal`.
    fn without(&self, rules: &mut Rules, goal: &Goal, index: usize) -> Option<Self> {
        let (mut run, mut later, mut candidates) =
            (self.prefix(index), self.steps[index + 1..].iter(), Vec::new());
        let essence = |step: &Step| (step.cause, step.tear.map(|tear| tear.done));
        while !run.shows(rules, goal, self.ending) {
            let (&wanted, mut next) = (later.next()?, Row::default());
            rules.candidates(run.end(), &mut candidates);
            // The step itself comes first, since one cut has the same cause as another.
            candidates
                .retain(|&step: &StepId| essence(rules.step(step)) == essence(rules.step(wanted)));
            candidates.sort_by_key(|&step| step != wanted);
            if let Some(&step) = candidates
                .iter()
                .find(|&&step| rules.apply(run.end(), step, &mut next) && rules.admits(&next))
            {
                run.push(step, next);
            }
        }
        Some(run.ending(self.ending))
    }
}
