//! What a search over zones adds to the explicit one.
//!
//! A row whose zone lies within another's can do nothing new, and is passed over. That loses the
//! cycles, so liveness is proved by the stopwatch instead: a goal that cannot be met once it has run
//! for some time is not met for ever.

use super::graph::{Graph, RowId};
use crate::check::findings::{Findings, Longest};
use crate::spec::Micros;
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use crate::system::time::Clocks;
use crate::system::widest::Widest;

pub(super) struct Cover {
    pub widest: Widest,
    laps: Vec<Lap>,
    /// Where the stopwatch ends.
    cap: Micros,
}

/// The most that the stopwatch has read when a liveness goal was met.
struct Lap {
    goal: usize,
    target: Target,
    time: Micros,
    /// The step that then left it behind, with the rows before and after.
    last: Option<(RowId, StepId, Row)>,
    /// Whether the row that is being expanded meets it.
    is_met: bool,
}

impl Cover {
    pub fn new(rules: &Rules, findings: &Findings) -> Self {
        let cap =
            if let Clocks::Zones { stopwatch } = rules.semantics.clocks { stopwatch } else { None };
        let goals = findings.open(|kind| kind == Kind::Liveness && cap.is_some()).into_iter();
        let laps =
            goals.map(|(goal, target)| Lap { goal, target, time: 0, last: None, is_met: false });
        Self { widest: Widest::default(), laps: laps.collect(), cap: cap.unwrap_or(0) }
    }

    /// Reads the stopwatch in a row that is about to be expanded, and says whether it counts there.
    pub fn time_row(&mut self, rules: &Rules, row: &Row) -> bool {
        let counts = !self.laps.is_empty() && rules.is_calm(row);
        for lap in self.laps.iter_mut().filter(|_| counts) {
            lap.is_met = rules.meets(lap.target, row);
            if lap.is_met && lap.time < self.cap && rules.stopwatch(row, None) >= Some(self.cap) {
                lap.time = self.cap;
            }
        }
        counts
    }

    /// Reads it at a step from that row.
    pub fn time_step(&mut self, rules: &Rules, (from, row): (RowId, &Row), id: StepId, next: &Row) {
        let step = rules.step(id);
        for lap in self.laps.iter_mut().filter(|_| !step.is_disturbance()) {
            if lap.target.is_met_by(step) || (lap.is_met && !rules.meets(lap.target, next)) {
                let time =
                    rules.stopwatch(row, Some(step)).expect("the step can be taken").min(self.cap);
                if time > lap.time {
                    (lap.time, lap.last) = (time, Some((from, id, next.clone())));
                }
            }
        }
    }

    /// Whether some goal can be met for as long as the stopwatch runs.
    pub fn is_outrun(&self) -> bool {
        self.laps.iter().any(|lap| lap.time == self.cap)
    }

    /// Settles what the stopwatch can, once `graph` is complete.
    pub fn conclude(&mut self, graph: &Graph, findings: &mut Findings) {
        for &Lap { goal, time, ref last, .. } in &self.laps {
            if time < self.cap && findings.is_open(goal) {
                let run = last.clone().map(|(from, step, next)| {
                    let mut run = graph.run_to(from);
                    run.push(step, next);
                    run
                });
                findings.outlast(Longest { goal, time, run });
            }
        }
        findings.drop(|kind| kind == Kind::Liveness);
    }
}
