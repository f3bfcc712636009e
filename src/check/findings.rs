//! What a search has established so far.

use super::options::{Options, Until};
use crate::run::Run;
use crate::spec::Micros;
use crate::system::goal::{Goal, Kind, Target};
use num_bigint::BigUint;

#[derive(Clone)]
pub(super) enum Finding<R> {
    Open,
    /// The run comes later, and a limit can cut its search short.
    Reached(Option<R>),
    /// Not reached anywhere within the queue limit.
    RuledOut,
    /// Left to another search.
    Dropped,
}

/// The longest from the last fault, or from a later request, until a liveness goal is out of reach, and a run whose last step
/// comes that late.
#[derive(Clone)]
pub(super) struct Longest {
    pub goal: usize,
    pub time: Micros,
    pub run: Option<Run>,
}

/// A search's runs are its own. Those of a whole check are traces.
#[derive(Clone)]
pub(super) struct Findings<R = Run> {
    pub goals: Vec<(Goal, Finding<R>)>,
    pub states: BigUint,
    /// Whether `states` counts everything within the queue limit.
    pub is_counted: bool,
    /// Whether a reachable step leads past the queue limit.
    pub overflowed: bool,
    /// For the goals that are ruled out, if it is wanted.
    pub longest: Option<Vec<Longest>>,
    pub witness_traces: bool,
    pub until: Until,
}

impl<R> Findings<R> {
    pub fn new(goals: &[Goal], options: &Options) -> Self {
        Self {
            goals: goals.iter().map(|goal| (goal.clone(), Finding::Open)).collect(),
            states: BigUint::ZERO,
            is_counted: false,
            overflowed: false,
            longest: None,
            witness_traces: options.witness_traces,
            until: options.until,
        }
    }

    pub fn matching(&self, wanted: impl Fn(&Goal, &Finding<R>) -> bool) -> Vec<(usize, Target)> {
        let goals = self.goals.iter().enumerate();
        goals
            .filter(|(_, (goal, finding))| wanted(goal, finding))
            .map(|(index, (goal, _))| (index, goal.target))
            .collect()
    }

    pub fn open(&self, wanted: impl Fn(Kind) -> bool) -> Vec<(usize, Target)> {
        self.matching(|goal, finding| wanted(goal.kind) && matches!(finding, Finding::Open))
    }

    pub fn is_open(&self, goal: usize) -> bool {
        matches!(self.goals[goal].1, Finding::Open)
    }

    /// The states that are known to be reachable, but not yet how.
    pub fn missing_runs(&self) -> Vec<(usize, Target)> {
        self.matching(|goal, finding| {
            goal.kind.is_reachability()
                && self.wants_run(goal)
                && matches!(finding, Finding::Reached(None))
        })
    }

    pub fn wants_run(&self, goal: &Goal) -> bool {
        self.witness_traces || !matches!(goal.kind, Kind::Witness { .. })
    }

    pub fn reach(&mut self, goal: usize, run: Option<R>) {
        if !matches!(self.goals[goal].1, Finding::Reached(Some(_))) {
            self.goals[goal].1 = Finding::Reached(run);
        }
    }

    pub fn rule_out(&mut self, searched: impl Fn(Kind) -> bool) {
        for (goal, _) in self.open(searched) {
            self.goals[goal].1 = Finding::RuledOut;
        }
    }

    /// Rules out a liveness goal, which is out of reach for good after so long.
    pub fn outlast(&mut self, longest: Longest) {
        self.goals[longest.goal].1 = Finding::RuledOut;
        if let Some(all) = &mut self.longest {
            all.push(longest);
        }
    }

    /// Settles a recovery goal by a run with no way back, or else as proved or left to another search.
    pub fn conclude_recovery(&mut self, goal: usize, run: Option<R>, is_proved: bool) {
        self.goals[goal].1 = match run {
            Some(_) => Finding::Reached(run),
            None if is_proved => Finding::RuledOut,
            None => Finding::Dropped,
        };
    }

    pub fn count_at_least(&mut self, states: BigUint) {
        self.states = states.max(std::mem::take(&mut self.states));
    }

    pub fn violations(&self) -> impl Iterator<Item = &Goal> {
        let reached =
            self.goals.iter().filter(|(_, finding)| matches!(finding, Finding::Reached(_)));
        reached.map(|(goal, _)| goal).filter(|goal| goal.is_property())
    }

    /// Whether a run can reach the bound, so that no liveness goal can be ruled out.
    pub fn is_doubted(&self) -> bool {
        self.goals
            .iter()
            .any(|(goal, it)| goal.kind == Kind::Doubt && matches!(it, Finding::Reached(_)))
    }

    /// Leaves the open goals of some kinds to another search.
    pub fn drop(&mut self, is_dropped: impl Fn(Kind) -> bool) {
        for (goal, _) in self.open(is_dropped) {
            self.goals[goal].1 = Finding::Dropped;
        }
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
            open.iter().any(|&(_, target)| !matches!(target, Target::Panic | Target::Bound))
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
}
