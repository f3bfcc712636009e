//! What a run shows: its properties, judged step by step and at the end, and its cost.

use super::judge::judged;
use super::world::{Due, End, World};
use super::{Micros, NodeIx, Settings, Step, duration, id};
use crate::election::Ballots;
use crate::spec::{Claim, Expectation};
use crate::text::{grouped, plain};
use crate::{Checkable, Ending};
use indexmap::IndexMap;
use std::fmt::Debug;
use std::mem::{Discriminant, discriminant};
use std::ops::Range;
use std::time::Duration;

/// As in the checker, this is judged for every protocol and listed only when it is violated.
const NO_PANIC: &str = "no-panic";

/// One simulated run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// What makes the simulator repeat this run.
    pub seed: u64,
    /// What became of each property.
    pub properties: IndexMap<String, Outcome>,
    /// The limit that ended it, if any.
    pub cutoff: Option<Cutoff>,
    /// How many deliveries, faults and expiries of timers it had.
    pub events: u64,
    /// The simulated time of its last step.
    pub duration: Duration,
    /// How many messages were sent, by the name of their variant. Heartbeats are not counted.
    pub sent: IndexMap<String, u64>,
    /// How many of those were sent to a node that was down or cut off.
    pub undeliverable: u64,
    /// How many were in flight at the end.
    pub in_flight: usize,
    /// Each time from when the live nodes stopped agreeing on a live coordinator until they all
    /// named a new one.
    pub elections: Vec<Duration>,
    /// How many timers ran out while a peer that they waited for could still be heard from.
    pub early_timeouts: u64,
    /// How many [`Timeout::Quiet`](crate::Timeout::Quiet) timers ran out while messages were in flight.
    pub timeouts_amid_traffic: u64,
    /// The scripted faults that could not happen, such as the recovery of a live node, or one after the end.
    pub skipped: Vec<String>,
    /// What [`Protocol::measured`](crate::Protocol::measured) found at the end.
    pub measures: Vec<(&'static str, f64)>,
}

/// What one run shows of one property.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Outcome {
    /// The run does not violate it. Other runs may.
    Passed,
    /// The run was ended before it showed either.
    Undecided,
    /// The run violates it.
    Violated {
        /// The step after which that is so.
        step: u64,
        /// What that step leads to.
        ending: Ending,
    },
}

/// Why a run was given up.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Cutoff {
    /// It had this many events.
    #[error("the limit of {} events was reached", grouped(&(*.0).into()))]
    Events(u64),
    /// More messages than this were in flight.
    #[error("the limit of {} messages in flight was reached", grouped(&(*.0).into()))]
    InFlight(usize),
    /// The deadline passed.
    #[error("the time limit was reached")]
    Time,
    /// The interrupt was set.
    #[error("the simulation was interrupted")]
    Interrupted,
    /// That limit came while the protocol's own code kept running, so nothing is known of the run.
    #[error("{0} while the protocol was busy setting up or in its handlers")]
    Unheeded(&'static Cutoff),
}

impl Run {
    pub(super) fn new<A: Checkable>(seed: u64, claims: &[Claim<A>]) -> Self {
        let properties = claims.iter().map(|claim| (claim.name.clone(), Outcome::Undecided));
        Self { seed, properties: properties.collect(), ..Self::default() }
    }

    /// How many messages were sent.
    pub fn messages(&self) -> u64 {
        self.sent.values().sum()
    }

    pub(super) fn panic(&mut self, step: Step) {
        self.properties.insert(NO_PANIC.into(), Outcome::Violated { step, ending: Ending::State });
    }
}

/// Counts messages by variant.
pub(super) struct Kinds<M>(pub Vec<(Discriminant<M>, String, u64)>);

impl<M: Debug> Kinds<M> {
    pub fn count(&mut self, message: &M) {
        match self.0.iter_mut().find(|(kind, ..)| *kind == discriminant(message)) {
            Some((.., count)) => *count += 1,
            None => {
                let mut name = plain(message);
                name.truncate(name.find([' ', '(']).unwrap_or(name.len()));
                let is_a_name = name.starts_with(char::is_uppercase);
                let name = if is_a_name { name } else { "Message".into() };
                self.0.push((discriminant(message), name, 1));
            }
        }
    }
}

impl<A: Checkable> World<'_, A> {
    /// Judges the state after a step in which only the `changed` nodes did anything.
    pub fn end_step(&mut self, changed: Range<NodeIx>) {
        self.show_nodes(changed.clone());
        self.judge(changed.start as usize..changed.end as usize);
        let (cast, hosts) = (self.cast, &self.hosts);
        if let Some(Ballots(coordinator)) = &cast.ballots {
            let vote = |node: NodeIx| {
                let named = hosts[node as usize].state().map(|state| coordinator(id(node), state));
                (node, named.map(|named| super::index(named?, hosts.len())))
            };
            self.census.update(changed.map(vote), self.now);
        }
        self.record_moment();
    }

    pub fn show_nodes(&mut self, changed: Range<NodeIx>) {
        if self.records.has_monitors() && !self.has_panicked {
            changed.for_each(|it| {
                self.records
                    .show_node(&self.hosts[it as usize].node(it as usize, &self.cast.actors))
            });
        }
    }

    /// Asks the judges of the claims that are followed, and have yet to be violated.
    pub fn judge(&mut self, changed: Range<usize>) {
        // A node that has panicked would look as if it were down.
        if self.has_panicked {
            return;
        }
        let node = |it: usize| self.hosts[it].node(it, &self.cast.actors);
        for ((claim, judge), outcome) in
            self.cast.claims.iter().zip(&mut self.judges).zip(self.run.properties.values_mut())
        {
            if !judge.is_followed || claim.condition.is_none() || *outcome != Outcome::Undecided {
                continue;
            }
            let culprit =
                || format!("the condition of `{}` panicked after step {}", claim.name, self.step);
            let is_met =
                judged(culprit, || judge.is_met(changed.clone(), &node, &self.records, self.now));
            judge.unmet_at =
                if is_met { judge.unmet_at.map(|at| at.min(self.now)) } else { Some(Micros::MAX) };
            if !is_met && matches!(claim.expectation, Expectation::Always) {
                *outcome = Outcome::Violated { step: self.step, ending: Ending::State };
            }
        }
    }

    pub fn is_traffic(&self, message: &A::Msg) -> bool {
        self.cast.protocol.traffic.as_ref().is_none_or(|counts| counts(message))
    }

    /// Counts a message that is sent, and says whether it did: heartbeats do not count.
    pub fn note_traffic(&mut self, message: &A::Msg) -> bool {
        if !self.is_traffic(message) {
            return false;
        }
        self.kinds.count(message);
        self.stirred_at = self.now;
        if self.horizon.is_some() {
            let mut claims = self.cast.claims.iter();
            let silence = claims.position(|it| matches!(it.expectation, Expectation::Silence));
            silence.inspect(|&claim| self.judges[claim].unmet_at = Some(self.now));
        }
        true
    }

    pub fn conclude(mut self, end: End) -> Run {
        if let End::Cutoff(cutoff) = end {
            self.run.cutoff = Some(cutoff);
        } else if !matches!(end, End::Abandoned) {
            let is_paused = self.nodes().any(|node| self.network.is_paused(node));
            let owes_healing = self.cast.scenario.heals && !self.network.cuts().is_empty();
            self.judge_end(matches!(end, End::Rest) && !is_paused && !owes_healing);
        }
        let Settings { script, until, .. } = &self.cast.settings;
        let too_late = script.iter().filter(|fault| until.is_some_and(|until| fault.at > until));
        self.run.skipped.extend(too_late.map(|fault| fault.words.clone()));
        for (_, name, count) in self.kinds.0 {
            *self.run.sent.entry(name).or_default() += count;
        }
        Run {
            duration: duration(self.stepped_at),
            in_flight: self.network.in_flight,
            elections: self.census.elections,
            ..self.run
        }
    }

    /// Only a run that has come to rest can violate liveness. One that could go on passes if it has
    /// been well for twice its longest timer and delay, or was cut short when no request had waited that
    /// long, and is otherwise undecided. So is one in which nothing has happened.
    fn judge_end(&mut self, is_at_rest: bool) {
        self.judges.iter_mut().for_each(|judge| judge.is_followed = true);
        self.judge(0..0);
        let is_traffic = |(_, due): &(_, Due<A>)| matches!(due, Due::Message { message, .. } if self.is_traffic(message));
        let has_traffic = self.agenda.iter().any(is_traffic);
        let longest_wait = self.longest_timer + self.cast.longest_delay;
        let well_since = self.horizon.unwrap_or(self.now) - 2 * longest_wait;
        let is_cut_short = self.cast.settings.until.is_some();
        let outcomes = self.run.properties.values_mut().zip(&self.judges);
        for (claim, (outcome, judge)) in self.cast.claims.iter().zip(outcomes) {
            let (is_met, has_lasted) = (
                judge.unmet_at != Some(Micros::MAX),
                judge.unmet_at.is_none_or(|at| at < well_since),
            );
            let (ends_well, goes_on_well, ending) = match claim.expectation {
                _ if *outcome != Outcome::Undecided => continue,
                Expectation::Silence => {
                    (!has_traffic, !has_traffic && has_lasted, Ending::EndState)
                }
                Expectation::LeadsTo { .. } => (
                    is_met,
                    judge.waiting.values().all(|&since| is_cut_short && since >= well_since),
                    Ending::EndState,
                ),
                Expectation::Recovery { .. } => (is_met, has_lasted, Ending::NoWayBack),
                _ => (is_met, has_lasted, Ending::EndState),
            };
            if is_at_rest && !ends_well {
                *outcome = Outcome::Violated { step: self.step, ending };
            } else if (is_at_rest || goes_on_well) && self.step > 0 {
                *outcome = Outcome::Passed;
            }
        }
        let nodes =
            self.hosts.iter().enumerate().map(|(index, host)| host.node(index, &self.cast.actors));
        let nodes: Vec<_> = nodes.collect();
        self.run.measures =
            self.cast.protocol.measure.iter().flat_map(|measure| measure(&nodes)).collect();
    }
}
