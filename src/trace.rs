//! A run of a system, told moment by moment.

use crate::check::Debts;
use crate::system::goal::{Goal, Kind};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use crate::{Moment, Scenario};
use serde::{Deserialize, Serialize};

/// A counterexample, or the way to a witness. It has been replayed on the explicit model.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// The protocol's name.
    pub protocol: String,
    /// The scenario of the run.
    pub scenario: Scenario,
    /// The property that it violates, or the witness that it reaches.
    pub property: String,
    /// The start, and then one moment for each step.
    pub moments: Vec<Moment>,
    /// What the last moment shows.
    pub ending: Ending,
}

/// How a [`Trace`] ends.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Ending {
    /// The last state breaks an invariant, or is a witness.
    State,
    /// Nothing more has to happen in the last state, and the liveness condition is false in it.
    EndState,
    /// The last state is the one after step `from`, and the steps between can repeat for ever.
    Loop {
        /// How many steps come before the loop.
        from: usize,
    },
}

impl Trace {
    /// How many steps the run takes.
    pub fn steps(&self) -> usize {
        self.moments.len() - 1
    }

    /// Replays `steps` on the explicit model. `None` unless every step is enabled and the run
    /// really reaches `goal` in the way that `ending` says.
    pub(crate) fn replay(
        rules: &mut Rules,
        protocol: &str,
        goal: &Goal,
        steps: &[StepId],
        ending: Ending,
    ) -> Option<Self> {
        let (mut rows, mut candidates) = (vec![rules.initial.clone()], Vec::new());
        for &step in steps {
            let (row, mut next) = (rows.last()?, Row::default());
            rules.candidates(row, &mut candidates);
            let is_taken = candidates.contains(&step)
                && rules.apply(row, step, &mut next)
                && rules.admits(&next);
            rows.push(is_taken.then_some(next)?);
        }
        let causes = [None].into_iter().chain(steps.iter().copied().map(Some));
        reaches(rules, goal, steps, &rows, ending).then(|| Self {
            protocol: protocol.into(),
            scenario: rules.scenario.clone(),
            property: goal.name.clone(),
            moments: causes.zip(&rows).map(|(step, row)| rules.moment(step, row)).collect(),
            ending,
        })
    }
}

/// Whether the run through `rows` reaches `goal` in the way that `ending` says.
pub(crate) fn reaches(
    rules: &mut Rules,
    goal: &Goal,
    steps: &[StepId],
    rows: &[Row],
    ending: Ending,
) -> bool {
    let last = &rows[steps.len()];
    match (ending, goal.kind == Kind::Liveness) {
        (Ending::State, false) => rules.meets(goal.target, last.locals()),
        (Ending::EndState, true) => {
            rules.meets(goal.target, last.locals()) && rules.duties(last).is_empty()
        }
        (Ending::Loop { from }, true) if from < steps.len() && rows[from] == *last => {
            let round = steps[from..].iter().zip(&rows[from + 1..]);
            let debts = Debts::at(rules, last, goal.target);
            round.fold(debts, |debts, (&step, next)| debts.after(rules, step, next)).count() == 0
        }
        _ => false,
    }
}
