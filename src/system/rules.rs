//! The transition relation, worked out step by step as a search needs it.
//!
//! A handler is a pure function of one node's state and one input, so each distinct pair is run once
//! and kept as a [`Step`]. The steps of nodes are made in `reactions`, and those of faults in `faults`.

use super::goal::Target;
use super::handlers::{Call, Handlers, Value};
use super::local::{Local, LocalId, Locals, Status};
use super::purity::Audit;
use super::row::Row;
use super::slot::{Channel, MessageId, NodeIx, Op, Slot};
use super::step::{Duty, Step, StepId};
use crate::{Error, Network, Scenario, Start};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

pub(crate) struct Rules {
    pub scenario: Scenario,
    pub handlers: Box<dyn Handlers>,
    pub locals: Locals,
    pub steps: Vec<Step>,
    pub initial: Row,
    /// What the nodes sent as they started.
    pub initial_sends: Vec<(Channel, MessageId)>,
    /// Every cut and healing. They do not depend on any actor.
    pub link_steps: Range<StepId>,
    /// Whether some step leads past the protocol's bound.
    pub meets_bound: bool,
    /// Whether some step ends in a panic. No run need reach that step.
    pub may_panic: bool,
    /// How many operations all the steps have.
    pub(super) ops: usize,
    pub(super) audit: Audit,
    own_steps: Vec<Option<Range<StepId>>>,
    deliveries: FxHashMap<(LocalId, NodeIx, MessageId), StepId>,
    mishaps: FxHashMap<(Channel, MessageId), Range<StepId>>,
}

impl Rules {
    pub(super) fn new(scenario: Scenario, handlers: Box<dyn Handlers>) -> Result<Self, Error> {
        let mut rules = Self {
            scenario,
            handlers,
            locals: Locals::default(),
            steps: Vec::new(),
            initial: Row::default(),
            initial_sends: Vec::new(),
            link_steps: 0..0,
            meets_bound: false,
            may_panic: false,
            ops: 0,
            audit: Audit::default(),
            own_steps: Vec::new(),
            deliveries: FxHashMap::default(),
            mishaps: FxHashMap::default(),
        };
        rules.start()?;
        rules.link_steps = rules.record(Self::add_link_steps);
        Ok(rules)
    }

    fn start(&mut self) -> Result<(), Error> {
        let settled = self.scenario.start == Some(Start::Settled);
        let call = if settled { Call::Settle } else { Call::Start { storage: None } };
        let off = |node| Local { node, status: Status::Down, storage: None, has_crashed: false };
        let reactions: Vec<_> = self.nodes().map(|node| self.react(off(node), call)).collect();
        self.initial = Row::of_nodes(reactions.iter().map(|reaction| reaction.local));
        self.initial_sends = reactions.into_iter().flat_map(|reaction| reaction.sends).collect();
        for &(channel, message) in &self.initial_sends {
            let (slot, op) = self.push(channel, message);
            self.initial.operate(slot, op, &mut self.locals);
        }
        if self.initial.is_beyond_bound() {
            return Err(Error::new(
                "a node starts outside the protocol's bound, so there is nothing to check",
            ));
        }
        if self.initial.has_queue_over(self.scenario.longest_queue()) {
            return Err(Error::new(
                "the nodes send more than queue-limit messages on one channel as they start",
            ));
        }
        Ok(())
    }

    pub fn nodes(&self) -> Range<NodeIx> {
        0..self.scenario.nodes as NodeIx
    }

    pub fn is_unordered(&self) -> bool {
        self.scenario.network == Network::Unordered
    }

    pub fn step(&self, id: StepId) -> &Step {
        &self.steps[id as usize]
    }

    /// What a node can do, or suffer, without a message.
    pub fn own_steps(&mut self, local: LocalId) -> Range<StepId> {
        let index = local.index();
        if let Some(Some(known)) = self.own_steps.get(index) {
            return known.clone();
        }
        let steps = self.record(|rules| {
            rules.add_timeouts(local);
            rules.add_choices(local);
            rules.add_crash_or_recovery(local);
        });
        self.own_steps.resize(self.own_steps.len().max(index + 1), None);
        self.own_steps[index] = Some(steps.clone());
        steps
    }

    /// The step in which a node receives `message`, if the node is up.
    pub fn delivery(&mut self, local: LocalId, from: NodeIx, message: MessageId) -> Option<StepId> {
        if let Some(&known) = self.deliveries.get(&(local, from, message)) {
            return Some(known);
        }
        let step = self.record(|rules| rules.add_delivery(local, from, message)).next()?;
        self.deliveries.insert((local, from, message), step);
        Some(step)
    }

    /// What the network can do to a message that could be delivered.
    pub fn mishaps(&mut self, channel: Channel, message: MessageId) -> Range<StepId> {
        if self.scenario.losses + self.scenario.duplications == 0 {
            return 0..0;
        }
        if let Some(known) = self.mishaps.get(&(channel, message)) {
            return known.clone();
        }
        let steps = self.record(|rules| rules.add_mishaps(channel, message));
        self.mishaps.insert((channel, message), steps.clone());
        steps
    }

    fn record(&mut self, add: impl FnOnce(&mut Self)) -> Range<StepId> {
        let first = self.steps.len() as StepId;
        add(self);
        first..self.steps.len() as StepId
    }

    /// The steps that might be enabled in `row`, in an order that is the same on every run.
    pub fn candidates(&mut self, row: &Row, steps: &mut Vec<StepId>) {
        let mut next_up: SmallVec<[_; 32]> = row.in_flight().collect();
        if self.is_unordered() {
            next_up.dedup();
            for queue in next_up.chunk_by_mut(|a, b| a.0 == b.0).filter(|queue| queue.len() > 1) {
                queue.sort_by_cached_key(|&(_, message)| {
                    self.handlers.rank(Value::Message(message))
                });
            }
        } else {
            next_up.dedup_by_key(|(channel, _)| *channel);
        }
        steps.clear();
        for &(channel, message) in &next_up {
            steps.extend(self.delivery(row.local(channel.to), channel.from, message));
        }
        for local in row.locals() {
            steps.extend(self.own_steps(local));
        }
        for &(channel, message) in &next_up {
            steps.extend(self.mishaps(channel, message));
        }
        steps.extend(self.link_steps.clone());
    }

    /// Writes the state after `step` into `next`, and says whether the step is enabled.
    pub fn apply(&mut self, row: &Row, step: StepId, next: &mut Row) -> bool {
        row.apply(&self.steps[step as usize], &mut self.locals, next)
    }

    /// Every enabled step with the state after it, which may lie past a bound.
    pub fn successors(&mut self, row: &Row) -> Vec<(StepId, Row)> {
        let mut steps = Vec::new();
        self.candidates(row, &mut steps);
        let successor = |step| {
            let mut next = Row::default();
            self.apply(row, step, &mut next).then_some((step, next))
        };
        steps.into_iter().filter_map(successor).collect()
    }

    /// The duties that are enabled in `row`, in the order of their steps. An end state has none.
    pub fn duties(&mut self, row: &Row) -> Vec<Duty> {
        let (mut steps, mut next) = (Vec::new(), Row::default());
        self.candidates(row, &mut steps);
        steps
            .into_iter()
            .filter_map(|step| self.step(step).duty().filter(|_| self.apply(row, step, &mut next)))
            .collect()
    }

    /// Whether `row` is within the protocol's bound and the queue limit.
    pub fn admits(&self, row: &Row) -> bool {
        !row.is_beyond_bound() && !row.has_queue_over(self.scenario.longest_queue())
    }

    /// Whether these nodes, in id order, are what a search for `target` wants.
    pub fn meets(&self, target: Target, nodes: impl Iterator<Item = LocalId>) -> bool {
        let mut nodes = nodes.map(|local| &self.locals[local]);
        match target {
            Target::Condition { claim, is } => {
                self.handlers.holds(claim, &nodes.collect::<SmallVec<[_; 8]>>()) == is
            }
            Target::Panic => {
                self.may_panic && nodes.any(|local| matches!(local.status, Status::Panicked(_)))
            }
            Target::Traffic => false,
        }
    }

    /// While waived, a step past the bound is no duty. Runs that would have to cross the bound
    /// then end or circle at its edge, where a liveness search can see them.
    pub fn waive_steps_past_bound(&mut self, is_waived: bool) {
        for step in &mut self.steps {
            step.is_waived =
                is_waived && step.movement().is_some_and(|(.., to)| to == LocalId::BEYOND_BOUND);
        }
    }

    /// About how much memory the steps and the actor's values take.
    pub fn bytes(&self) -> usize {
        let steps = self.steps.capacity() * size_of::<Step>() + self.ops * size_of::<(Slot, Op)>();
        let index = self.deliveries.capacity() * 20 + size_of_val(&self.own_steps[..]);
        steps + index + self.locals.bytes() + self.handlers.bytes()
    }

    /// How often a handler has run, as a measure of work.
    pub fn handler_calls(&self) -> u64 {
        self.audit.calls()
    }

    /// A call that has given two different results, in words.
    pub fn impure_handler(&self) -> Option<&str> {
        self.audit.impure.as_deref()
    }

    /// Repeats the first calls, now that time has passed.
    pub fn audit_again(&mut self) {
        self.audit.repeat_early_calls(&mut *self.handlers);
    }
}
