//! One run of a system: its steps, what it shows, its story, and how it is saved and taken again.

mod fairness;
mod replay;
mod saved;
mod trace;

pub(crate) use fairness::Obligations;
pub(crate) use replay::{Replay, Replayed};
pub use trace::{Ending, Trace};

use crate::System;
use crate::system::goal::{Goal, Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;

/// Steps, with the state before the first and after each.
#[derive(Clone)]
pub(crate) struct Run {
    pub steps: Vec<StepId>,
    pub rows: Vec<Row>,
    /// What its end is said to show.
    pub ending: Ending,
}

impl Run {
    pub fn at(start: Row) -> Self {
        Self { steps: Vec::new(), rows: vec![start], ending: Ending::State }
    }

    /// From each step and the row after it, last first.
    pub fn backwards(start: Row, way: impl Iterator<Item = (StepId, Row)>) -> Self {
        let mut run = Self::at(start);
        way.collect::<Vec<_>>().into_iter().rev().for_each(|(step, row)| run.push(step, row));
        run
    }

    pub fn push(&mut self, step: StepId, row: Row) {
        self.steps.push(step);
        self.rows.push(row);
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// The same run, ended after so many steps.
    pub fn prefix(&self, steps: usize) -> Self {
        let (steps, rows) = (self.steps[..steps].into(), self.rows[..=steps].into());
        Self { steps, rows, ending: Ending::State }
    }

    pub fn end(&self) -> &Row {
        &self.rows[self.steps.len()]
    }

    /// Whether the explicit model takes every step, to the same rows.
    pub fn is_allowed(&self, rules: &mut Rules) -> bool {
        let mut moves = self.steps.iter().zip(self.rows.windows(2));
        moves.all(|(&step, rows)| {
            rules.admits(&rows[1]) && rules.successors(&rows[0]).contains(&(step, rows[1].clone()))
        })
    }

    /// Whether this run reaches `goal` in the way that `ending` says.
    pub fn shows(&self, rules: &mut Rules, goal: &Goal, ending: Ending) -> bool {
        let last = self.end();
        match (ending, goal.kind == Kind::Liveness) {
            (Ending::State, false) => rules.meets(goal.target, last.locals()),
            (Ending::EndState, true) => {
                rules.meets(goal.target, last.locals()) && rules.duties(last).is_empty()
            }
            (Ending::Loop { from }, true)
                if from < self.steps.len() && self.rows[from] == *last =>
            {
                let round = self.steps[from..].iter().zip(&self.rows[from + 1..]);
                let owed = Obligations::at(rules, last, goal.target);
                round.fold(owed, |owed, (&step, next)| owed.after(rules, step, next)).count() == 0
            }
            _ => false,
        }
    }

    /// How the end of this run violates a property or shows a witness, if it does. Of several
    /// loops that would do, this is the shortest.
    pub fn reaches(&self, rules: &mut Rules, goal: &Goal) -> Option<Ending> {
        let mut is_reached = |ending: &Ending| self.shows(rules, goal, *ending);
        [Ending::State, Ending::EndState].into_iter().find(&mut is_reached).or_else(|| {
            // A loop that takes in a fair one is fair as well, so the good starts come first.
            let returns = (0..self.steps.len()).filter(|&from| self.rows[from] == *self.end());
            let loops: Vec<_> = returns.map(|from| Ending::Loop { from }).collect();
            loops[..loops.partition_point(is_reached)].last().copied()
        })
    }

    /// The properties that the end of this run violates. A panicked node looks to a condition as if
    /// it were down, so after a panic no other property is judged.
    pub fn violations(&self, rules: &mut Rules, system: &System) -> Vec<(String, Ending)> {
        let has_panicked = rules.meets(Target::Panic, self.end().locals());
        let goals = system.goals.iter().filter(|goal| {
            !matches!(goal.kind, Kind::Witness { .. })
                && has_panicked == (goal.target == Target::Panic)
        });
        goals.filter_map(|goal| Some((goal.name.clone(), self.reaches(rules, goal)?))).collect()
    }

    /// The run in words.
    pub fn trace(&self, rules: &Rules, protocol: &str, property: &str) -> Trace {
        let causes = [None].into_iter().chain(self.steps.iter().copied().map(Some));
        Trace {
            protocol: protocol.into(),
            scenario: rules.scenario.clone(),
            property: property.into(),
            moments: causes.zip(&self.rows).map(|(step, row)| rules.moment(step, row)).collect(),
            ending: self.ending,
        }
    }
}
