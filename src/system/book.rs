//! Looking steps up: in the rules, which work out what is new, or in a reprint of them that many
//! threads can read at once.

use super::handlers::Value;
use super::local::{LocalId, News};
use super::op::Tables;
use super::row::Row;
use super::rules::Rules;
use super::slot::{Channel, MessageId, NodeIx, Symbol};
use super::step::{Cause, Step, StepId};
use super::time::{Channels, Delay};
use super::wire::Next;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

type Steps = Range<StepId>;

/// Where the steps so far are.
#[derive(Default)]
pub(super) struct Index {
    own_steps: Vec<Option<Steps>>,
    deliveries: FxHashMap<(LocalId, NodeIx, MessageId), Steps>,
    mishaps: FxHashMap<(Channel, MessageId), Steps>,
    /// Of each message, as of the last reprint.
    ranks: Vec<u64>,
}

impl Index {
    pub fn bytes(&self) -> usize {
        self.deliveries.capacity() * 24 + size_of_val(&self.own_steps[..])
    }

    fn own_steps(&self, local: LocalId) -> Option<Steps> {
        self.own_steps.get(local.index())?.clone()
    }
}

pub(crate) trait Book {
    /// What a node can do, or suffer, without a message.
    fn own_steps(&mut self, local: LocalId) -> Steps;
    /// The steps in which `message` reaches a node.
    fn delivery(&mut self, local: LocalId, from: NodeIx, message: MessageId) -> Steps;
    /// What the network can do to a message that could be delivered.
    fn mishaps(&mut self, channel: Channel, message: MessageId) -> Steps;
    fn common_steps(&self) -> Steps;
    /// Whether a message other than the oldest may be next.
    fn is_unordered(&self) -> bool;
    fn has_mishaps(&self) -> bool;
    /// See [`Handlers::rank`](super::handlers::Handlers::rank).
    fn rank(&self, message: MessageId) -> u64;
    /// Writes the state after `step` into `next`, and says whether the step is enabled.
    fn apply(&mut self, row: &Row, step: StepId, next: &mut Row) -> bool;

    /// The steps that might be enabled in `row`, in an order that is the same on every run.
    fn candidates(&mut self, row: &Row, steps: &mut Vec<StepId>) {
        steps.clear();
        self.add_for_next_messages(row, steps, |book, channel, message| {
            book.delivery(row.local(channel.to), channel.from, message)
        });
        for local in row.locals() {
            steps.extend(self.own_steps(local));
        }
        if self.has_mishaps() {
            self.add_for_next_messages(row, steps, Self::mishaps);
        }
        steps.extend(self.common_steps());
    }

    /// Adds the steps of each message that could arrive next, by channel and then by rank.
    #[inline]
    fn add_for_next_messages(
        &mut self,
        row: &Row,
        steps: &mut Vec<StepId>,
        steps_of: impl Fn(&mut Self, Channel, MessageId) -> Steps,
    ) {
        let mut found = SmallVec::<[(MessageId, Steps); 8]>::new();
        for (channel, queue) in row.queues() {
            let next_up = if self.is_unordered() { queue } else { &queue[..1] };
            let mut last = None;
            for message in next_up.iter().filter_map(|token| MessageId::of(token.symbol)) {
                if last.replace(message) != Some(message) {
                    let its = steps_of(self, channel, message);
                    if !its.is_empty() {
                        found.push((message, its));
                    }
                }
            }
            if found.len() > 1 {
                found.sort_by_key(|&(message, _)| self.rank(message));
            }
            found.iter().for_each(|(_, its)| steps.extend(its.clone()));
            found.clear();
        }
    }
}

impl Book for Rules {
    #[inline]
    fn own_steps(&mut self, local: LocalId) -> Steps {
        self.index.own_steps(local).unwrap_or_else(|| self.add_own_steps(local))
    }

    #[inline]
    fn delivery(&mut self, local: LocalId, from: NodeIx, message: MessageId) -> Steps {
        if let Some(known) = self.index.deliveries.get(&(local, from, message)) {
            return known.clone();
        }
        let steps = self.record(|rules| rules.add_delivery(local, from, message));
        self.index.deliveries.insert((local, from, message), steps.clone());
        steps
    }

    #[inline]
    fn mishaps(&mut self, channel: Channel, message: MessageId) -> Steps {
        if !self.has_mishaps() {
            return 0..0;
        } else if let Some(known) = self.index.mishaps.get(&(channel, message)) {
            return known.clone();
        }
        let steps = self.record(|rules| rules.add_mishaps(channel, message));
        self.index.mishaps.insert((channel, message), steps.clone());
        steps
    }

    fn common_steps(&self) -> Steps {
        self.common_steps.clone()
    }

    fn is_unordered(&self) -> bool {
        self.wire.next != Next::First
    }

    fn has_mishaps(&self) -> bool {
        self.scenario.losses.max(self.scenario.duplications) > 0
            && self.semantics.channels != Channels::Set
    }

    fn rank(&self, message: MessageId) -> u64 {
        self.handlers.rank(Value::Message(message))
    }

    fn apply(&mut self, row: &Row, step: StepId, next: &mut Row) -> bool {
        row.apply(&self.steps[step as usize], Some, &mut self.locals, next)
            && (self.requests.is_empty() || self.attend(step, next))
            && match (&self.zones, self.semantics.delay) {
                (None, _) => true,
                (_, Delay::Any) if self.seen.constants.is_empty() => {
                    self.step(step).cause != Cause::Wait
                }
                _ => self.advance_zone(row, step as usize, next).is_some(),
            }
    }
}

impl Rules {
    #[cold]
    fn add_own_steps(&mut self, local: LocalId) -> Steps {
        let steps = self.record(|rules| {
            rules.add_timeouts(local);
            rules.add_choices(local);
            rules.add_heartbeat_steps(local);
            rules.add_outages(local);
        });
        let all = &mut self.index.own_steps;
        all.resize(all.len().max(local.index() + 1), None);
        all[local.index()].insert(steps).clone()
    }

    /// Each change of a node's state that the steps so far can make.
    pub fn moves(&self) -> impl Iterator<Item = (LocalId, LocalId)> {
        let moves = self.steps.iter().filter_map(Step::movement).map(|(_, from, to)| (from, to));
        moves.chain(self.locals.told.iter().map(|(&(from, ..), &to)| (from, to)))
    }

    /// Each receiver, sender and message that have been found to make no step.
    pub fn ignored(&self) -> impl Iterator<Item = (LocalId, NodeIx, MessageId)> {
        self.index.deliveries.iter().filter(|(_, steps)| steps.is_empty()).map(|(&it, _)| it)
    }

    /// `None` with zones, of which nearly every step makes a new one.
    pub fn reprint(&mut self) -> Option<Reprint<'_>> {
        let unranked = self.index.ranks.len()..self.handlers.messages();
        let ranks = Vec::from_iter(unranked.map(|index| self.rank(MessageId::new(index as u32))));
        self.index.ranks.extend(ranks);
        self.zones.is_none().then(|| Reprint {
            steps: &self.steps,
            index: &self.index,
            told: &self.locals.told,
            observed: self.locals.monitors.iter().map(|monitor| &monitor.after).collect(),
            common_steps: self.common_steps(),
            is_unordered: self.is_unordered(),
            has_mishaps: self.has_mishaps(),
            has_missed: false,
        })
    }
}

/// What the rules have worked out so far, and none of the user's code.
#[derive(Clone)]
pub(crate) struct Reprint<'a> {
    pub steps: &'a [Step],
    index: &'a Index,
    told: &'a FxHashMap<(LocalId, NodeIx, News), LocalId>,
    observed: Vec<&'a FxHashMap<(Symbol, u32), Symbol>>,
    common_steps: Steps,
    is_unordered: bool,
    has_mishaps: bool,
    has_missed: bool,
}

impl Reprint<'_> {
    /// Whether it knew every answer that it has given since this was last asked. If not, they were wrong.
    pub fn has_known_all(&mut self) -> bool {
        !std::mem::take(&mut self.has_missed)
    }

    fn or<T>(&mut self, known: Option<T>, otherwise: T) -> T {
        self.has_missed |= known.is_none();
        known.unwrap_or(otherwise)
    }
}

impl Book for Reprint<'_> {
    fn own_steps(&mut self, local: LocalId) -> Steps {
        self.or(self.index.own_steps(local), 0..0)
    }

    fn delivery(&mut self, local: LocalId, from: NodeIx, message: MessageId) -> Steps {
        self.or(self.index.deliveries.get(&(local, from, message)).cloned(), 0..0)
    }

    fn mishaps(&mut self, channel: Channel, message: MessageId) -> Steps {
        self.or(self.index.mishaps.get(&(channel, message)).cloned(), 0..0)
    }

    fn common_steps(&self) -> Steps {
        self.common_steps.clone()
    }

    fn is_unordered(&self) -> bool {
        self.is_unordered
    }

    fn has_mishaps(&self) -> bool {
        self.has_mishaps
    }

    fn rank(&self, message: MessageId) -> u64 {
        self.index.ranks[message.index() as usize]
    }

    fn apply(&mut self, row: &Row, step: StepId, next: &mut Row) -> bool {
        row.apply(&self.steps[step as usize], Some, self, next)
    }
}

impl Tables for Reprint<'_> {
    fn tell(&mut self, local: LocalId, peer: NodeIx, news: News) -> LocalId {
        self.or(self.told.get(&(local, peer, news)).copied(), local)
    }

    fn observe(&mut self, monitor: u16, state: Symbol, scene: u32) -> Symbol {
        self.or(self.observed[usize::from(monitor)].get(&(state, scene)).copied(), state)
    }
}
