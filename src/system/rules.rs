//! The transition relation, worked out step by step as a search needs it.
//!
//! A handler is a pure function of one node's state and one input, so each distinct pair is run once
//! and kept as a [`Step`]. The steps of nodes are made in `reactions`, `timers` and `heartbeats`, and
//! those of faults in `faults`.

use super::book::{Book, Index};
use super::clocks::Zones;
use super::goal::{Case, Goal};
use super::handlers::Handlers;
use super::local::{Locals, ValueId};
use super::monitors::Memories;
use super::op::Op;
use super::purity::Audit;
use super::row::Row;
use super::slot::{Channel, DialId, MessageId, NodeIx, Slot, link};
use super::start::Opening;
use super::step::{Cause, Duty, Step, StepId, Sweep};
use super::time::{Channels, Clocks, Dial, Semantics};
use super::wire::{Next, Wire};
use crate::spec::Micros;
use crate::{Error, Limit, Network, Scenario};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use stateright::actor::Id;
use std::collections::BTreeSet;
use std::ops::Range;

pub(crate) struct Rules {
    pub scenario: Scenario,
    pub semantics: Semantics,
    pub handlers: Box<dyn Handlers>,
    pub locals: Locals,
    pub steps: Vec<Step>,
    pub starts: IndexMap<Row, Opening, FxBuildHasher>,
    /// Every cut and healing, and the passing of time. They do not depend on any actor.
    pub common_steps: Range<StepId>,
    pub seen: Seen,
    pub zones: Option<Zones>,
    pub(super) wire: Wire,
    pub(super) dials: IndexSet<Dial, FxBuildHasher>,
    /// How many operations all the steps have.
    pub(super) ops: usize,
    pub(super) audit: Audit,
    /// What the stopwatch can attend to.
    pub(super) requests: Vec<Case>,
    pub(super) index: Index,
}

/// What the handlers have done in the steps so far. No run need reach those steps.
#[derive(Default)]
pub(crate) struct Seen {
    pub meets_bound: bool,
    pub may_panic: bool,
    /// The ids that have been sent to, and that no node has.
    pub strays: BTreeSet<Id>,
    /// The timers that fire as is declared of them.
    pub declared: IndexSet<(NodeIx, ValueId), FxBuildHasher>,
    /// The ends of the spans of the timers that run by the clock.
    pub constants: BTreeSet<Micros>,
    /// Whether one of those has no duration.
    pub has_unstated_timer: bool,
    /// Whether a watch goes by heartbeats.
    pub has_watch: bool,
    pub ignores_messages: bool,
    /// A channel that a search has seen to pass the queue limit.
    pub overflowing: Option<Channel>,
}

impl Rules {
    pub(super) fn new(
        scenario: Scenario,
        semantics: Semantics,
        goals: &[Goal],
        handlers: Box<dyn Handlers>,
    ) -> Result<Self, Error> {
        let ticks = match (semantics.clocks, semantics.delay.bound()) {
            (Clocks::Ticks(unit), Some(delay)) if semantics.channels != Channels::Set => {
                (delay + unit - 1) / unit
            }
            _ => 0,
        };
        assert!(ticks <= MessageId::MOST_TICKS.into(), "the tick is chosen so that a delay fits");
        let closed = if scenario.keeps_mail_for_the_dead() { 0 } else { link::RECEIVER_DOWN };
        let next = match semantics.channels {
            _ if scenario.network == Network::Unordered => Next::Any,
            Channels::Exact | Channels::Folded => Next::First,
            Channels::Mingled => Next::FirstOrMingled,
            Channels::Bag | Channels::Set => Next::Any,
        };
        let wire = Wire {
            next,
            folds: semantics.channels != Channels::Exact,
            repeats: semantics.channels == Channels::Set,
            ticks: ticks as u8,
            folds_timed: semantics.channels != Channels::Exact && next != Next::First,
            closed: (link::CUT | closed) as u8,
        };
        let has_recovery = goals.iter().any(|goal| goal.kind.is_recovery());
        let mut rules = Self {
            scenario,
            semantics,
            handlers,
            locals: Locals::default(),
            steps: Vec::new(),
            starts: IndexMap::default(),
            common_steps: 0..0,
            seen: Seen::default(),
            zones: match semantics.clocks {
                Clocks::Zones { stopwatch } => {
                    Some(Zones::new(has_recovery && stopwatch.is_none()))
                }
                Clocks::Ignored | Clocks::Ticks(_) => None,
            },
            wire,
            dials: IndexSet::default(),
            ops: 0,
            audit: Audit::default(),
            requests: Vec::new(),
            index: Index::default(),
        };
        rules.locals.monitors = rules.handlers.monitors().into_iter().map(Memories::new).collect();
        rules.start()?;
        rules.common_steps = rules.record(|rules| {
            rules.add_link_steps();
            if let Clocks::Zones { stopwatch: Some(_) } = semantics.clocks {
                rules.add_attention(goals);
            }
            if let Clocks::Ticks(_) = semantics.clocks {
                let tick = Sweep::Tick { ages_messages: rules.wire.ticks > 0 };
                rules.add_step(Cause::Wait, Vec::new()).sweep = Some(tick);
            } else if rules.zones.is_some() && rules.scenario.pauses > 0 {
                rules.add_step(Cause::Wait, Vec::new());
            }
        });
        Ok(rules)
    }

    pub fn nodes(&self) -> Range<NodeIx> {
        0..self.scenario.nodes as NodeIx
    }

    /// Whether the steps so far may allow a run that is not real.
    pub fn is_approximate(&self) -> bool {
        match self.semantics.clocks {
            _ if self.wire.folds => true,
            Clocks::Ignored => !self.seen.constants.is_empty(),
            Clocks::Ticks(_) => true,
            Clocks::Zones { .. } => false,
        }
    }

    /// Whether a channel that overflows may do so only because nothing limits how long a message waits,
    /// or how often it is repeated.
    pub fn may_fold(&self) -> bool {
        let Scenario { partitions, pauses, losses, duplications, .. } = self.scenario;
        let has_clocks = self.seen.has_unstated_timer || !self.seen.constants.is_empty();
        // Across a link that is cut one way, a declared timer no longer waits for the request to arrive.
        let asks_unheard = partitions > 0 && !self.seen.declared.is_empty();
        has_clocks || asks_unheard || pauses > 0 || losses.max(duplications) == Scenario::UNLIMITED
    }

    pub fn step(&self, id: StepId) -> &Step {
        &self.steps[id as usize]
    }

    pub(super) fn record(&mut self, add: impl FnOnce(&mut Self)) -> Range<StepId> {
        let first = self.steps.len() as StepId;
        add(self);
        first..self.steps.len() as StepId
    }

    /// The duty of `step`, if in `row` it is enabled or only waits for its time. `scratch` is overwritten.
    pub fn owed(&mut self, row: &Row, step: StepId, scratch: &mut Row) -> Option<Duty> {
        let step = &self.steps[step as usize];
        step.duty().filter(|_| row.apply(step, Op::guard, &mut self.locals, scratch))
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
        steps.into_iter().filter_map(|step| self.owed(row, step, &mut next)).collect()
    }

    /// Whether `row` is within the protocol's bound and the queue limit.
    pub fn admits(&self, row: &Row) -> bool {
        !row.is_beyond_bound() && row.queue_over(self.scenario.longest_queue()).is_none()
    }

    /// About how much memory the steps and the actor's values take.
    pub fn bytes(&self) -> usize {
        let steps = self.steps.capacity() * size_of::<Step>() + self.ops * size_of::<(Slot, Op)>();
        let starts = self.starts.len() * 2 * size_of_val(&self.initial().0[..]);
        let zones = self.zones.as_ref().map_or(0, |zones| zones.bytes);
        steps + self.index.bytes() + starts + zones + self.locals.bytes() + self.handlers.bytes()
    }

    /// How often a handler has run, as a measure of work.
    pub fn handler_calls(&self) -> u64 {
        self.audit.calls()
    }

    /// The effort that has gone into handlers and zones, in units of about a tenth of a microsecond.
    pub fn work(&self) -> u64 {
        const WORK_PER_CALL: u64 = 12;
        WORK_PER_CALL * self.handler_calls() + self.zones.as_ref().map_or(0, |zones| zones.work)
    }

    /// Why no verdict on these steps can be trusted, if that is so.
    pub fn flaw(&self) -> Option<Limit> {
        let is_full = self.handlers.messages() > MessageId::MOST
            || self.dials.len() > usize::from(DialId::MAX / 16);
        let flaw = self
            .handlers
            .broken_condition()
            .map(Limit::Condition)
            .or_else(|| self.audit.flaw.clone());
        flaw.or(is_full.then_some(Limit::Values))
    }

    /// Repeats calls now that time has passed, and on the values that were taken for equal.
    pub fn audit_again(&mut self) {
        self.audit.rehearse(&mut *self.handlers);
    }
}
