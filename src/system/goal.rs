//! What a search looks for: counterexamples and witnesses.

use super::slot::NodeIx;
use super::step::Step;
use crate::Scenario;
use crate::spec::Expectation;

#[derive(Clone, Debug)]
pub(crate) struct Goal {
    pub name: String,
    pub kind: Kind,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Kind {
    /// Violated by reaching the target.
    Safety,
    /// Violated by a fair run that shows one of the target's [cases](Case).
    Liveness,
    /// Violated by reaching a state from which no run without faults leads to the target or, for good,
    /// to a state from which only a fault can leave it.
    Recovery { is_for_good: bool },
    /// Shown by reaching the target.
    Witness { expected: bool },
    /// Reaching the target leaves liveness unproved.
    Doubt,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Target {
    /// A state in which a test `is` true, or false.
    Condition { test: Test, is: bool },
    /// A request of this claim that waits. A state meets it only while a stopwatch attends to one.
    Request { claim: usize, is_for_each_node: bool },
    /// A state in which a handler has panicked.
    Panic,
    /// A step that sends traffic.
    Traffic,
    /// A state from which a step crosses the protocol's bound.
    Bound,
    /// A state past that bound, in which a recovery is still followed.
    Allowance,
}

/// The condition or the premise of a claim, on all the nodes or on one alone.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Test {
    pub claim: usize,
    pub is_premise: bool,
    pub node: Option<NodeIx>,
}

/// One way to violate a liveness goal: a fair run that ends in `target` or returns to it for ever. If
/// there is a `premise`, the run meets that and never leaves `target` from then on.
#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub target: Target,
    pub premise: Option<Target>,
}

impl Kind {
    /// Whether it is enough to reach one state that meets the target.
    pub fn is_reachability(self) -> bool {
        matches!(self, Self::Safety | Self::Witness { .. } | Self::Doubt)
    }

    pub fn is_recovery(self) -> bool {
        matches!(self, Self::Recovery { .. })
    }
}

impl Target {
    pub fn is_about_states(self) -> bool {
        self != Self::Traffic
    }

    /// Whether taking `step` meets this target, whatever state it leads to.
    pub fn is_met_by(self, step: &Step) -> bool {
        !self.is_about_states() && step.sends_traffic
    }

    pub fn claim(self) -> Option<usize> {
        match self {
            Self::Condition { test: Test { claim, .. }, .. } | Self::Request { claim, .. } => {
                Some(claim)
            }
            _ => None,
        }
    }

    pub fn cases(self, nodes: usize) -> Vec<Case> {
        let Self::Request { claim, is_for_each_node } = self else {
            return vec![Case { target: self, premise: None }];
        };
        let case = |node| {
            let part = |is_premise| Self::Condition {
                test: Test { claim, is_premise, node },
                is: is_premise,
            };
            Case { target: part(false), premise: Some(part(true)) }
        };
        match is_for_each_node {
            true => (0..nodes as NodeIx).map(Some).map(case).collect(),
            false => vec![case(None)],
        }
    }
}

impl Goal {
    pub(super) fn new(
        claim: usize,
        name: &str,
        expectation: Expectation,
        scenario: &Scenario,
    ) -> Self {
        let test = Test { claim, is_premise: false, node: None };
        let [broken, met] = [false, true].map(|is| Target::Condition { test, is });
        let (kind, target) = match expectation {
            Expectation::Always => (Kind::Safety, broken),
            Expectation::Eventually => (Kind::Liveness, broken),
            Expectation::Silence => (Kind::Liveness, Target::Traffic),
            Expectation::LeadsTo { is_for_each_node } => {
                (Kind::Liveness, Target::Request { claim, is_for_each_node })
            }
            Expectation::Recovery { is_for_good } => (Kind::Recovery { is_for_good }, met),
            Expectation::Sometimes(expected) => {
                (Kind::Witness { expected: expected(scenario) }, met)
            }
        };
        Self { name: name.into(), kind, target }
    }

    /// Looked for if a protocol with a bound has a liveness property.
    pub(super) fn bound() -> Self {
        Self { name: "the bound".into(), kind: Kind::Doubt, target: Target::Bound }
    }

    pub fn is_property(&self) -> bool {
        !matches!(self.kind, Kind::Witness { .. } | Kind::Doubt)
    }

    /// Checked for every protocol, and reported only when it is violated.
    pub(super) fn no_panic() -> Self {
        Self { name: "no-panic".into(), kind: Kind::Safety, target: Target::Panic }
    }
}
