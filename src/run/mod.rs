//! One run of a system: its steps, what it shows, its story, and how it is saved and taken again.

pub(crate) mod changes;
mod fairness;
mod follow;
mod recovery;
mod remarks;
mod replay;
mod saved;
mod schedule;
mod shorten;
mod trace;

pub(crate) use fairness::Obligations;
#[cfg(test)]
pub(crate) use follow::fits;
pub(crate) use follow::follow;
pub(crate) use recovery::{Outlook, Share};
pub(crate) use replay::{Replay, Replayed};
pub(crate) use saved::Entry;
pub(crate) use schedule::Schedule;
pub use trace::{Ending, Trace};

use crate::spec::{duration, micros};
use crate::system::book::Book;
use crate::system::goal::{Case, Goal, Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Step, StepId};
use crate::system::zone::Zone;
use crate::{Event, Moment, System};
use rustc_hash::FxHashSet;
use std::time::Duration;

/// Steps, with the state before the first and after each.
#[derive(Clone)]
pub(crate) struct Run {
    pub steps: Vec<StepId>,
    pub rows: Vec<Row>,
    /// What its end is said to show.
    pub ending: Ending,
    /// What the clocks have to read in the end, if it shows that only at some times.
    pub ends_within: Option<Zone>,
}

impl Run {
    pub fn at(start: Row) -> Self {
        Self { steps: Vec::new(), rows: vec![start], ending: Ending::State, ends_within: None }
    }

    /// From each step and the row after it, last first.
    pub fn backwards(start: Row, way: Vec<(StepId, Row)>) -> Self {
        let mut run = Self::at(start);
        way.into_iter().rev().for_each(|(step, row)| run.push(step, row));
        run
    }

    pub fn push(&mut self, step: StepId, row: Row) {
        self.steps.push(step);
        self.rows.push(row);
    }

    /// Goes on with `rest`, which starts where this ends.
    pub fn append(&mut self, rest: Self) {
        self.steps.extend(rest.steps);
        self.rows.extend(rest.rows.into_iter().skip(1));
    }

    pub fn truncate(&mut self, steps: usize) {
        self.steps.truncate(steps);
        self.rows.truncate(steps + 1);
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// The same run, ended after so many steps.
    pub fn prefix(&self, steps: usize) -> Self {
        let (steps, rows) = (self.steps[..steps].into(), self.rows[..=steps].into());
        Self { steps, rows, ending: Ending::State, ends_within: None }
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
        const MOST_ROWS_AHEAD: usize = 1 << 11;
        let last = self.end();
        match (ending, goal.kind) {
            (Ending::NoWayBack, _) => {
                self.is_stranded(rules, goal, Share::is_all, MOST_ROWS_AHEAD) == Some(true)
            }
            (Ending::EndState, _) if !rules.duties(last).is_empty() => false,
            (_, Kind::Liveness) => self
                .open_cases(rules, goal)
                .into_iter()
                .any(|(case, stays_from)| self.ends_in(rules, case.target, stays_from, ending)),
            (Ending::State, Kind::Doubt) => {
                rules.successors(last).iter().any(|(_, next)| next.is_beyond_bound())
            }
            (Ending::State, kind) => kind.is_reachability() && rules.meets(goal.target, last),
            _ => false,
        }
    }

    /// Whether the end of this run cannot recover as `goal` asks, at a share of its times that `counts`, if
    /// the `most` rows after it can tell.
    pub fn is_stranded(
        &self,
        rules: &mut Rules,
        goal: &Goal,
        counts: fn(&Share) -> bool,
        most: usize,
    ) -> Option<bool> {
        match goal.kind {
            Kind::Recovery { is_for_good } if !rules.meets(Target::Allowance, self.end()) => {
                Outlook::new(rules, [self.end().clone()]).strands(
                    rules,
                    (goal.target, is_for_good),
                    counts,
                    most,
                )
            }
            _ => Some(false),
        }
    }

    /// The cases of a liveness goal that this run may go on to show, each with the first moment at
    /// which its loop could start.
    pub fn open_cases(&self, rules: &Rules, goal: &Goal) -> Vec<(Case, usize)> {
        let open = |case: Case| match case.premise {
            None => Some((case, 0)),
            Some(_) => self.asked_at(rules, case).map(|_| (case, self.stays_from(rules, case))),
        };
        goal.target.cases(rules.scenario.nodes).into_iter().filter_map(open).collect()
    }

    /// The moment since which a request of `case` has been waiting, if one is.
    pub fn asked_at(&self, rules: &Rules, case: Case) -> Option<usize> {
        let premise = case.premise?;
        (self.stays_from(rules, case)..self.rows.len())
            .find(|&at| rules.meets(premise, &self.rows[at]))
    }

    fn stays_from(&self, rules: &Rules, case: Case) -> usize {
        self.rows.iter().rposition(|row| !rules.meets(case.target, row)).map_or(0, |last| last + 1)
    }

    /// Whether this run, if it is over, ends in `target`, or else returns to it in a fair loop that
    /// starts at `first` or later.
    fn ends_in(&self, rules: &mut Rules, target: Target, first: usize, ending: Ending) -> bool {
        let last = self.end();
        match ending {
            Ending::EndState => rules.meets(target, last),
            Ending::Loop { from } if from >= first && self.returns_to(from) => {
                let round = self.steps[from..].iter().zip(&self.rows[from + 1..]);
                let owed = Obligations::at(rules, last, target);
                round.fold(owed, |owed, (&step, next)| owed.after(rules, step, next)).count() == 0
                    && self.can_repeat(rules, from)
            }
            _ => false,
        }
    }

    /// Whether the steps after the first `from` lead back to where they began, the clocks aside.
    fn returns_to(&self, from: usize) -> bool {
        from < self.steps.len() && self.rows[from].split_zone().1 == self.end().split_zone().1
    }

    /// Whether those steps are no faults, and the clocks let them come round for ever.
    fn can_repeat(&self, rules: &mut Rules, from: usize) -> bool {
        const MOST_ROUNDS: usize = 10_000;
        let (round, mut seen) =
            (&self.steps[from..], FxHashSet::from_iter([self.rows[from].split_zone().0]));
        let (mut row, mut next) = (self.end().clone(), Row::default());
        while seen.insert(row.split_zone().0) {
            let mut take =
                |&step: &StepId| rules.apply(&row, step, &mut next).then(|| row.clone_from(&next));
            if seen.len() > MOST_ROUNDS || round.iter().try_for_each(&mut take).is_none() {
                return false;
            }
        }
        round.iter().all(|&step| rules.step(step).can_recur())
    }

    /// How the end of this run violates a property or shows a witness, if it does. Of several
    /// loops that would do, this is the shortest.
    pub fn reaches(&self, rules: &mut Rules, goal: &Goal) -> Option<Ending> {
        let mut endings = [Ending::State, Ending::EndState, Ending::NoWayBack].into_iter();
        let ending = endings.find(|&ending| self.shows(rules, goal, ending));
        if ending.is_some() || goal.kind != Kind::Liveness {
            return ending;
        }
        let last_fault = self.steps.iter().rposition(|&step| !rules.step(step).can_recur());
        self.open_cases(rules, goal).into_iter().find_map(|(case, stays_from)| {
            let first = last_fault.map_or(0, |last| last + 1).max(stays_from);
            let returns = (first..self.steps.len()).filter(|&from| self.returns_to(from));
            let loops: Vec<_> = returns.map(|from| Ending::Loop { from }).collect();
            let is_reached = |ending: &Ending| self.ends_in(rules, case.target, first, *ending);
            if self.end().split_zone().0 != 0 {
                return loops.into_iter().rev().take(64).find(is_reached);
            }
            // A loop that takes in a fair one is fair as well, so the good starts come first.
            loops[..loops.partition_point(is_reached)].last().copied()
        })
    }

    /// The properties that the end of this run violates. A panicked node looks to a condition as if
    /// it were down, so after a panic no other property is judged.
    pub fn violations(&self, rules: &mut Rules, system: &System) -> Vec<(String, Ending)> {
        let has_panicked = rules.meets(Target::Panic, self.end());
        let goals = system
            .goals
            .iter()
            .filter(|goal| goal.is_property() && has_panicked == (goal.target == Target::Panic));
        goals.filter_map(|goal| Some((goal.name.clone(), self.reaches(rules, goal)?))).collect()
    }

    /// The start, and then the event of each step that `is_kept`.
    pub fn events(&self, rules: &Rules, is_kept: impl Fn(&Step) -> bool) -> Vec<Event> {
        let steps = self.steps.iter().filter(|&&step| is_kept(rules.step(step)));
        [rules.opening(&self.rows[0])]
            .into_iter()
            .chain(steps.map(|&step| rules.event(step)))
            .collect()
    }

    /// The run in words, at the earliest times.
    pub fn trace(&self, rules: &Rules, protocol: &str, property: &str) -> Trace {
        self.timed_trace(rules, protocol, property, Schedule::of(rules, self))
    }

    /// The run's schedule, with the steps that are not silent at these `times` if they can be.
    pub fn schedule_like(
        &self,
        rules: &Rules,
        times: impl Iterator<Item = Duration>,
    ) -> Option<Schedule> {
        let schedule = Schedule::of(rules, self)?;
        let told = (1..).zip(&self.steps).filter(|&(_, &step)| !rules.step(step).is_silent());
        Some(
            schedule
                .clone()
                .pinned(told.map(|(at, _)| at).zip(times.map(micros)))
                .unwrap_or(schedule),
        )
    }

    /// The run in words, at the earliest times of `schedule`.
    pub fn timed_trace(
        &self,
        rules: &Rules,
        protocol: &str,
        property: &str,
        schedule: Option<Schedule>,
    ) -> Trace {
        let solved =
            schedule.map(|it| it.times().expect("real clocks can produce what zones allow"));
        let causes = [None].into_iter().chain(self.steps.iter().copied().map(Some));
        let moment = |(index, (step, row)): (usize, _)| {
            let time = solved.as_ref().map(|(times, _): &(Vec<_>, _)| duration(times[index]));
            Moment { time, ..rules.moment(step, row) }
        };
        let moments = causes.zip(&self.rows).enumerate().map(moment).collect();
        Trace {
            ending: self.ending,
            slowest_message: solved.map(|(_, slowest)| duration(slowest)),
            ..Trace::new(protocol, rules.scenario.clone(), property, moments)
        }
    }
}
