//! What a search looks for: counterexamples and witnesses.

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
    /// Violated by a fair run that ends in the target, or returns to it for ever.
    Liveness,
    /// Shown by reaching the target.
    Witness { expected: bool },
    /// Reaching the target leaves liveness unproved.
    Doubt,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Target {
    /// A state in which the condition of a claim `is` true, or false.
    Condition { claim: usize, is: bool },
    /// A state in which a handler has panicked.
    Panic,
    /// A step that sends traffic.
    Traffic,
    /// A state from which a step crosses the protocol's bound.
    Bound,
}

impl Target {
    pub fn is_about_states(self) -> bool {
        self != Self::Traffic
    }

    /// Whether taking `step` meets this target, whatever state it leads to.
    pub fn is_met_by(self, step: &Step) -> bool {
        !self.is_about_states() && step.sends_traffic
    }
}

impl Goal {
    pub(super) fn new(
        claim: usize,
        name: &str,
        expectation: Expectation,
        scenario: &Scenario,
    ) -> Self {
        let broken = Target::Condition { claim, is: false };
        let (kind, target) = match expectation {
            Expectation::Always => (Kind::Safety, broken),
            Expectation::Eventually => (Kind::Liveness, broken),
            Expectation::Silence => (Kind::Liveness, Target::Traffic),
            Expectation::Sometimes(expected) => (
                Kind::Witness { expected: expected(scenario) },
                Target::Condition { claim, is: true },
            ),
        };
        Self { name: name.into(), kind, target }
    }

    /// Looked for if a protocol with a bound has a liveness property.
    pub(super) fn bound() -> Self {
        Self { name: "the bound".into(), kind: Kind::Doubt, target: Target::Bound }
    }

    pub fn is_property(&self) -> bool {
        matches!(self.kind, Kind::Safety | Kind::Liveness)
    }

    /// Checked for every protocol, and reported only when it is violated.
    pub(super) fn no_panic() -> Self {
        Self { name: "no-panic".into(), kind: Kind::Safety, target: Target::Panic }
    }
}
