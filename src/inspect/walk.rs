//! One run of a system, and what it shows.

use crate::system::goal::{Goal, Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use crate::trace::reaches;
use crate::{Ending, Moment, Trace};

/// Steps, with the state before the first and after each.
pub(crate) struct Walk {
    pub steps: Vec<StepId>,
    pub rows: Vec<Row>,
}

impl Walk {
    pub fn new(rules: &Rules) -> Self {
        Self { steps: Vec::new(), rows: vec![rules.initial.clone()] }
    }

    pub fn push(&mut self, step: StepId, row: Row) {
        self.steps.push(step);
        self.rows.push(row);
    }

    /// The same run, ended after so many steps.
    pub fn prefix(&self, steps: usize) -> Self {
        Self { steps: self.steps[..steps].into(), rows: self.rows[..=steps].into() }
    }

    pub fn end(&self) -> &Row {
        &self.rows[self.steps.len()]
    }

    /// How the end of this run violates a property or shows a witness, if it does. Of several
    /// loops that would do, this is the shortest.
    pub fn reaches(&self, rules: &mut Rules, goal: &Goal) -> Option<Ending> {
        let mut is_reached =
            |ending: &Ending| reaches(rules, goal, &self.steps, &self.rows, *ending);
        if goal.kind != Kind::Liveness {
            return Some(Ending::State).filter(is_reached);
        }
        if is_reached(&Ending::EndState) {
            return Some(Ending::EndState);
        }
        // A loop that takes in a fair one is fair as well, so the good starts come first.
        let returns = (0..self.steps.len()).filter(|&from| self.rows[from] == *self.end());
        let loops: Vec<_> = returns.map(|from| Ending::Loop { from }).collect();
        loops[..loops.partition_point(is_reached)].last().copied()
    }

    /// The properties that the end of this run violates. A panicked node looks to a condition as if
    /// it were down, so after a panic no other property is judged.
    pub fn violations(&self, rules: &mut Rules) -> Vec<(String, Ending)> {
        let has_panicked = rules.meets(Target::Panic, self.end().locals());
        let goals = rules.goals.clone().into_iter().filter(|goal| {
            !matches!(goal.kind, Kind::Witness { .. })
                && has_panicked == (goal.target == Target::Panic)
        });
        goals
            .filter_map(|goal| self.reaches(rules, &goal).map(|ending| (goal.name, ending)))
            .collect()
    }

    /// The run in words. Nothing here checks that it ends as `ending` says.
    pub fn trace(&self, rules: &Rules, protocol: &str, property: &str, ending: Ending) -> Trace {
        let causes = [None].into_iter().chain(self.steps.iter().copied().map(Some));
        let moments: Vec<Moment> =
            causes.zip(&self.rows).map(|(step, row)| rules.moment(step, row)).collect();
        let scenario = rules.scenario.clone();
        Trace { protocol: protocol.into(), scenario, property: property.into(), moments, ending }
    }
}
