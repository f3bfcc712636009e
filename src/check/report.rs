//! The outcome of a check.

use super::findings::{Finding, Findings};
use super::limits::{Guard, Limit};
use super::options::Engine;
use crate::system::goal::{Kind, Target};
use crate::system::rules::Rules;
use crate::{Scenario, Trace};
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// What is known of a property, or of a whole check. Later variants outweigh earlier ones.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// True of every run, under the report's assumptions.
    Holds,
    /// A [`Limit`] was reached first.
    Inconclusive,
    /// False of some run.
    Violated,
}

/// The verdict on one property.
#[derive(Clone, Debug)]
pub struct PropertyReport {
    /// The property's name.
    pub name: String,
    /// Whether it is about what happens eventually, and not about each state.
    pub is_liveness: bool,
    /// What is known of it.
    pub verdict: Verdict,
    /// The counterexample. A violation lacks one only if a limit ended the search for it.
    pub trace: Option<Trace>,
}

/// Whether a witness can be reached.
#[derive(Clone, Debug)]
pub struct WitnessReport {
    /// The witness's name.
    pub name: String,
    /// Whether it has to be reachable in this scenario.
    pub expected: bool,
    /// `None` if the search ended first.
    pub reached: Option<bool>,
    /// The way to it, if [`Options::witness_traces`](crate::Options::witness_traces) asks for that.
    pub trace: Option<Trace>,
}

impl WitnessReport {
    /// An expected witness that cannot be reached is a violation: a pass might be vacuous.
    pub fn verdict(&self) -> Verdict {
        match self.reached {
            Some(false) if self.expected => Verdict::Violated,
            None if self.expected => Verdict::Inconclusive,
            _ => Verdict::Holds,
        }
    }
}

/// The outcome of a check. It prints as `hustings check` does.
#[derive(Clone, Debug)]
#[must_use = "a check fails nothing until its verdict is looked at"]
pub struct Report {
    /// The protocol's name.
    pub protocol: String,
    /// The scenario that was checked.
    pub scenario: Scenario,
    /// The engine that was asked for.
    pub engine: Engine,
    /// Each property, and `no-panic` if that is violated.
    pub properties: Vec<PropertyReport>,
    /// Each witness.
    pub witnesses: Vec<WitnessReport>,
    /// How many reachable states were found.
    pub states: BigUint,
    /// Whether those are all there are.
    pub is_exhaustive: bool,
    /// Whether runs may have been left out for passing the protocol's bound.
    pub is_bounded: bool,
    /// What ended the search early, if anything did.
    pub limit: Option<Limit>,
    /// How long the check took.
    pub elapsed: Duration,
}

impl Report {
    /// The worst verdict of any property or expected witness.
    pub fn verdict(&self) -> Verdict {
        let properties = self.properties.iter().map(|property| property.verdict);
        // Even with witnesses alone to find, a pass says that no handler can panic.
        let search = if self.is_exhaustive { Verdict::Holds } else { Verdict::Inconclusive };
        properties
            .chain(self.witnesses.iter().map(WitnessReport::verdict))
            .fold(search, Verdict::max)
    }

    /// The verdict on the property called `name`, if it was checked.
    pub fn property(&self, name: &str) -> Option<&PropertyReport> {
        self.properties.iter().find(|property| property.name == name)
    }

    /// The counterexamples, in the order of their properties.
    pub fn counterexamples(&self) -> impl Iterator<Item = &Trace> {
        self.properties.iter().filter_map(|property| property.trace.as_ref())
    }

    pub(super) fn new(
        rules: &mut Rules,
        protocol: &str,
        engine: Engine,
        findings: &Findings,
        guard: &Guard,
    ) -> Self {
        rules.audit_again();
        let impure = rules.impure_handler().map(|handler| Limit::Impure(handler.into()));
        let is_trusted = impure.is_none();
        let flaw = impure
            .or(findings.has_panicked().then_some(Limit::Panic))
            .or(findings.overflowed.then(|| Limit::Queue(rules.scenario.longest_queue())));

        let (mut properties, mut witnesses) = (Vec::new(), Vec::new());
        for (goal, finding) in &findings.goals {
            let (reached, run) = match finding {
                Finding::Reached(run) if is_trusted => {
                    (Some(true), run.as_ref().filter(|_| findings.wants_run(goal)))
                }
                Finding::RuledOut if flaw.is_none() => (Some(false), None),
                _ => (None, None),
            };
            let trace = run.map(|run| {
                let is_real = run.is_allowed(rules) && run.shows(rules, goal, run.ending);
                assert!(is_real, "a run that a search finds replays on the explicit model");
                run.trace(rules, protocol, &goal.name)
            });
            let name = goal.name.clone();
            if let Kind::Witness { expected } = goal.kind {
                witnesses.push(WitnessReport { name, expected, reached, trace });
            } else if goal.target != Target::Panic || reached == Some(true) {
                let verdict = reached.map_or(Verdict::Inconclusive, |is| {
                    if is { Verdict::Violated } else { Verdict::Holds }
                });
                properties.push(PropertyReport {
                    name,
                    is_liveness: goal.kind == Kind::Liveness,
                    verdict,
                    trace,
                });
            }
        }
        let is_exhaustive = findings.is_counted && flaw.is_none();
        let is_unfinished = !findings.open(|_| true).is_empty();
        Self {
            protocol: protocol.into(),
            scenario: rules.scenario.clone(),
            engine,
            properties,
            witnesses,
            states: findings.states.clone(),
            is_exhaustive,
            is_bounded: rules.meets_bound,
            limit: flaw.or(guard.reached()).or(is_unfinished.then_some(Limit::Settled)),
            elapsed: guard.elapsed(),
        }
    }
}
