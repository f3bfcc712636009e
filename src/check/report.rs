//! The outcome of a check.

use super::findings::{Finding, Findings};
use super::growth::Growth;
use super::limits::Guard;
use super::options::Engine;
use crate::spec::{Micros, duration};
use crate::system::book::Book;
use crate::system::goal::{Kind, Target};
use crate::system::handlers::Value;
use crate::system::rules::Rules;
use crate::system::step::Cause;
use crate::system::time::{Delay, Semantics};
use crate::{Limit, Scenario, System, Timeout, Trace};
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;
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
    /// With `max-delay`, how long a liveness property that holds can take, if that has a bound.
    pub worst_case: Option<WorstCase>,
}

/// The longest time from the last fault, or from the start, until a condition holds for good. A
/// recovery, a healing and the end of a pause each count as a fault. For a request it is the time until
/// the answer, from the request or from the last fault if that is later.
#[derive(Clone, Debug)]
pub struct WorstCase {
    /// No run takes longer.
    pub at_most: Duration,
    /// How long `trace` takes. That is less only if finding the exact time was too much work.
    pub at_least: Duration,
    /// The longest run that was found, unless it takes no time.
    pub trace: Option<Trace>,
    /// The step of `trace` from which the time is counted.
    pub since: usize,
}

impl WorstCase {
    /// Whether some run takes as long as any can.
    pub fn is_exact(&self) -> bool {
        self.at_least == self.at_most
    }

    /// The best of what two searches have found.
    pub(super) fn and(self, other: Option<Self>) -> Self {
        let Some(other) = other else { return self };
        let at_most = self.at_most.min(other.at_most);
        Self { at_most, ..if self.at_least > other.at_least { self } else { other } }
    }
}

/// What the searches of one check have noticed, besides their goals.
#[derive(Default)]
pub(super) struct Notes {
    /// By goal. `None` if there is no bound.
    pub worst_cases: BTreeMap<usize, Option<WorstCase>>,
    /// The delay on which a proof of liveness rests.
    eventual_delay: Option<Micros>,
    growth: Growth,
    flaw: Option<Limit>,
    meets_bound: bool,
    timing: Timing,
    strays: BTreeSet<usize>,
}

/// How the timers of a check fire.
#[derive(Clone, Debug, Default)]
pub(super) struct Timing {
    /// The name of each declared timer, with one of its declarations of each kind.
    pub declared: Vec<(String, Timeout)>,
    pub has_durations: bool,
    pub has_unstated: bool,
    pub has_watches: bool,
}

impl Notes {
    /// Notes what a proof under `semantics` assumes.
    pub fn take_proof(&mut self, kind: Kind, semantics: Semantics) {
        if let (false, Delay::InTheEnd(delay)) = (kind.is_reachability(), semantics.delay) {
            self.eventual_delay = Some(delay);
        }
    }

    /// Audits the handlers of a search that is over.
    pub fn audit(&mut self, rules: &mut Rules) {
        rules.audit_again();
        self.take_flaw(rules);
        self.growth.measure(rules);
    }

    /// The first flaw of any search, now that `rules` have been looked at too.
    pub fn take_flaw(&mut self, rules: &Rules) -> Option<Limit> {
        self.flaw = self.flaw.take().or(rules.flaw());
        self.flaw.clone()
    }

    pub fn take_seen(&mut self, rules: &Rules) {
        self.meets_bound |= rules.seen.meets_bound;
        self.strays.extend(rules.seen.strays.iter().map(|&id| usize::from(id)));
        let timing = &mut self.timing;
        timing.has_durations |= !rules.seen.constants.is_empty();
        timing.has_unstated |= rules.seen.has_unstated_timer;
        timing.has_watches |= rules.seen.has_watch;
        for &(node, timer) in &rules.seen.declared {
            let (words, timeout) =
                (rules.handlers.words(Value::Timer(timer)), rules.handlers.timeout(node, timer));
            let name = without_numbers(&words);
            let is_known = |(other, it): &(String, Timeout)| {
                *other == name && discriminant(it) == discriminant(&timeout)
            };
            if !timing.declared.iter().any(is_known) {
                timing.declared.push((name, timeout));
            }
        }
        timing.declared.sort_by_cached_key(|(name, timeout)| format!("{name} {timeout:?}"));
    }
}

/// "Silent(2)" as "Silent(_)", so that one line serves for every node.
fn without_numbers(words: &str) -> String {
    let (name, fields) = words.split_at(words.find(['(', '{']).unwrap_or(words.len()));
    let pieces: Vec<_> =
        fields.split(|it: char| it.is_ascii_digit()).filter(|it| !it.is_empty()).collect();
    name.to_owned() + &pieces.join("_")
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
    /// The scenario that was checked, with its `eventual_delay` if a verdict rests on one.
    pub scenario: Scenario,
    /// The engine that was asked for.
    pub engine: Engine,
    /// Each property, and `no-panic` if that is violated.
    pub properties: Vec<PropertyReport>,
    /// Each witness.
    pub witnesses: Vec<WitnessReport>,
    /// How many reachable states were found, in the model that gave the last proof.
    pub states: BigUint,
    /// Whether those are all there are.
    pub is_exhaustive: bool,
    /// Whether runs may have been left out for passing the protocol's bound.
    pub is_bounded: bool,
    /// A run that reaches that bound, if that is why a liveness property has no verdict.
    pub run_to_bound: Option<Trace>,
    /// The ids that a handler sends to, although no node has them.
    pub strays: Vec<usize>,
    /// What ended the search early, if anything did.
    pub limit: Option<Limit>,
    /// If the model was too large, what grew and what would help, one sentence each.
    pub growth: Vec<String>,
    /// How long the check took.
    pub elapsed: Duration,
    pub(super) timing: Timing,
    /// The protocol's own assumptions.
    pub(super) own_assumptions: Vec<String>,
}

impl Report {
    /// The worst verdict of any property or expected witness.
    pub fn verdict(&self) -> Verdict {
        let witnesses = self.witnesses.iter().map(WitnessReport::verdict);
        witnesses.fold(self.verdict_on_properties(), Verdict::max)
    }

    pub(super) fn verdict_on_properties(&self) -> Verdict {
        // Even with witnesses alone to find, a pass says that no handler can panic.
        let search = if self.is_exhaustive { Verdict::Holds } else { Verdict::Inconclusive };
        self.properties.iter().map(|property| property.verdict).fold(search, Verdict::max)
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
        system: &System,
        engine: Engine,
        findings: Findings<Trace>,
        mut notes: Notes,
        guard: &Guard,
    ) -> Self {
        let mut scenario = system.scenario().clone();
        let is_trusted = notes.flaw.is_none();
        let has_fingerprint = system.rules().handlers.has_fingerprint();
        let flaw = (notes.flaw.take())
            .or(findings.has_panicked().then_some(Limit::Panic))
            .or(findings.overflowed.then(|| Limit::Queue(scenario.longest_queue())))
            .or_else(|| is_idle(&mut system.rules()).then_some(Limit::Idle));
        let is_ruled_out = |target| {
            findings
                .matching(|goal, it| goal.target == target && !matches!(it, Finding::RuledOut))
                .is_empty()
        };
        // A proof counts only if no real run panics, and one of liveness only if none leaves the bound.
        let is_exhaustive = flaw.is_none() && is_ruled_out(Target::Panic);
        let stays_within_bound = is_ruled_out(Target::Bound);
        let is_unfinished = !findings.open(|_| true).is_empty();

        let (mut properties, mut witnesses, mut doubt) = (Vec::new(), Vec::new(), None);
        let wants_run: Vec<_> =
            findings.goals.iter().map(|(goal, _)| findings.wants_run(goal)).collect();
        for (index, (goal, finding)) in findings.goals.into_iter().enumerate() {
            let is_liveness = !goal.kind.is_reachability();
            let (reached, trace) = match finding {
                // With no run to take again, a violation would rest on the fingerprint.
                Finding::Reached(None) if has_fingerprint && goal.is_property() => (None, None),
                Finding::Reached(trace) if is_trusted => {
                    (Some(true), trace.filter(|_| wants_run[index]))
                }
                Finding::RuledOut
                    if is_exhaustive && (stays_within_bound || goal.kind != Kind::Liveness) =>
                {
                    (Some(false), None)
                }
                _ => (None, None),
            };
            let name = goal.name;
            if let Kind::Witness { expected } = goal.kind {
                witnesses.push(WitnessReport { name, expected, reached, trace });
            } else if goal.kind == Kind::Doubt {
                doubt = (reached == Some(true)).then_some(trace);
            } else if goal.target != Target::Panic || reached == Some(true) {
                let verdict = reached.map_or(Verdict::Inconclusive, |is| {
                    if is { Verdict::Violated } else { Verdict::Holds }
                });
                let worst_case = notes
                    .worst_cases
                    .remove(&index)
                    .flatten()
                    .filter(|_| verdict == Verdict::Holds);
                let assumed = trace.as_ref().and_then(|trace| trace.scenario.eventual_delay);
                scenario.eventual_delay =
                    assumed.or(notes.eventual_delay.map(duration)).or(scenario.eventual_delay);
                properties.push(PropertyReport { name, is_liveness, verdict, trace, worst_case });
            }
        }
        let doubt = doubt.filter(|_| {
            properties.iter().any(|it| it.is_liveness && it.verdict == Verdict::Inconclusive)
        });
        let limit = flaw
            .or(guard.reached())
            .or(doubt.as_ref().map(|_| Limit::Bound))
            .or(is_unfinished.then_some(Limit::Settled));
        Self {
            protocol: system.protocol().into(),
            scenario,
            engine,
            properties,
            witnesses,
            states: findings.states,
            is_exhaustive,
            is_bounded: notes.meets_bound,
            strays: notes.strays.into_iter().collect(),
            growth: limit
                .as_ref()
                .map(|limit| notes.growth.advice(limit, system.scenario()))
                .unwrap_or_default(),
            limit,
            run_to_bound: doubt.flatten(),
            elapsed: guard.elapsed(),
            timing: notes.timing,
            own_assumptions: system.assumptions.to_vec(),
        }
    }
}

/// Whether the one first row is all that there is.
fn is_idle(rules: &mut Rules) -> bool {
    let mut steps = Vec::new();
    let (row, mut next) = (rules.initial().clone(), Default::default());
    rules.candidates(&row, &mut steps);
    rules.starts.len() == 1
        && !steps.into_iter().any(|step| {
            !matches!(rules.step(step).cause, Cause::Calm(_) | Cause::Wait)
                && rules.apply(&row, step, &mut next)
                && !next.is_beyond_bound()
        })
}
