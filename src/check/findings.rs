//! What a search has established so far.

use super::options::{Listener, Options, Progress, Until};
use crate::run::Run;
use crate::system::goal::{Goal, Kind, Target};
use num_bigint::BigUint;

#[derive(Clone)]
pub(super) enum Finding {
    Open,
    /// The run comes later, and a limit can cut its search short.
    Reached(Option<Run>),
    /// Not reached anywhere within the queue limit.
    RuledOut,
}

pub(super) struct Findings<'a> {
    pub goals: Vec<(Goal, Finding)>,
    pub states: BigUint,
    /// Whether `states` counts everything within the queue limit.
    pub is_counted: bool,
    /// Whether a reachable step leads past the queue limit.
    pub overflowed: bool,
    until: Until,
    witness_traces: bool,
    progress: Option<&'a Listener>,
}

impl<'a> Findings<'a> {
    pub fn new(goals: &[Goal], options: &'a Options) -> Self {
        let goals = goals.iter().map(|goal| (goal.clone(), Finding::Open)).collect();
        Self {
            goals,
            states: BigUint::ZERO,
            is_counted: false,
            overflowed: false,
            until: options.until,
            witness_traces: options.witness_traces,
            progress: options.progress.as_deref(),
        }
    }

    fn matching(&self, wanted: impl Fn(&Goal, &Finding) -> bool) -> Vec<(usize, Target)> {
        let goals = self.goals.iter().enumerate();
        goals
            .filter(|(_, (goal, finding))| wanted(goal, finding))
            .map(|(index, (goal, _))| (index, goal.target))
            .collect()
    }

    pub fn open(&self, wanted: impl Fn(Kind) -> bool) -> Vec<(usize, Target)> {
        self.matching(|goal, finding| wanted(goal.kind) && matches!(finding, Finding::Open))
    }

    /// The states that are known to be reachable, but not yet how.
    pub fn missing_runs(&self) -> Vec<(usize, Target)> {
        self.matching(|goal, finding| {
            goal.kind != Kind::Liveness
                && self.wants_run(goal)
                && matches!(finding, Finding::Reached(None))
        })
    }

    pub fn wants_run(&self, goal: &Goal) -> bool {
        self.witness_traces || !matches!(goal.kind, Kind::Witness { .. })
    }

    pub fn reach(&mut self, goal: usize, run: Option<Run>) {
        if !matches!(self.goals[goal].1, Finding::Reached(Some(_))) {
            self.goals[goal].1 = Finding::Reached(run);
            self.report_progress();
        }
    }

    pub fn rule_out(&mut self, searched: impl Fn(Kind) -> bool) {
        for (goal, _) in self.open(searched) {
            self.goals[goal].1 = Finding::RuledOut;
        }
    }

    pub fn has_liveness_ruled_out(&self) -> bool {
        !self
            .matching(|goal, finding| {
                goal.kind == Kind::Liveness && matches!(finding, Finding::RuledOut)
            })
            .is_empty()
    }

    /// Reopens the liveness goals that were ruled out, and returns a search for just those.
    pub fn reopen_liveness(&mut self) -> Self {
        // What this search reaches is no violation: it must neither be shown nor end the search.
        let mut again = Self {
            goals: self.goals.clone(),
            states: self.states.clone(),
            until: Until::Counted,
            progress: None,
            ..*self
        };
        for ((goal, first), (_, second)) in self.goals.iter_mut().zip(&mut again.goals) {
            *second = Finding::RuledOut;
            if goal.kind == Kind::Liveness && matches!(first, Finding::RuledOut) {
                *first = Finding::Open;
                // Past the bound, traffic can go on whatever is true at its edge.
                if goal.target.is_about_states() {
                    *second = Finding::Open;
                }
            }
        }
        again
    }

    /// Rules out the reopened goals that the search from [`Self::reopen_liveness`] has ruled out.
    pub fn confirm(&mut self, again: &Self) {
        for (goal, target) in self.open(|kind| kind == Kind::Liveness) {
            if target.is_about_states() && matches!(again.goals[goal].1, Finding::RuledOut) {
                self.goals[goal].1 = Finding::RuledOut;
            }
        }
    }

    pub fn count_at_least(&mut self, states: BigUint) {
        if states > self.states {
            self.states = states;
            self.report_progress();
        }
    }

    pub fn finish_counting(&mut self, overflowed: bool) {
        (self.is_counted, self.overflowed) = (true, overflowed);
    }

    fn violations(&self) -> impl Iterator<Item = &Goal> {
        let reached =
            self.goals.iter().filter(|(_, finding)| matches!(finding, Finding::Reached(_)));
        reached.map(|(goal, _)| goal).filter(|goal| !matches!(goal.kind, Kind::Witness { .. }))
    }

    /// After a panic the model says nothing about what the real system would do next.
    pub fn has_panicked(&self) -> bool {
        self.violations().any(|goal| goal.target == Target::Panic)
    }

    /// Whether the search may stop.
    pub fn is_settled(&self) -> bool {
        let is_violated = self.violations().next().is_some();
        let is_property_open = || {
            let open = self.open(|kind| !matches!(kind, Kind::Witness { .. }));
            open.iter().any(|&(_, target)| target != Target::Panic)
        };
        self.has_panicked()
            || self.open(|_| true).is_empty()
            || match self.until {
                Until::FirstViolation => is_violated,
                Until::Decided => is_violated && !is_property_open(),
                Until::Counted => false,
            }
    }

    /// Whether the search may stop, and has every run that it owes.
    pub fn is_done(&self) -> bool {
        self.is_settled() && self.missing_runs().is_empty()
    }

    fn report_progress(&self) {
        if let Some(listener) = self.progress {
            let violated = self.violations().map(|goal| goal.name.clone()).collect();
            listener(&Progress { states: self.states.clone(), violated });
        }
    }
}
