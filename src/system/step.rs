//! One transition, as operations on single slots.

use super::local::{LocalId, ValueId};
use super::op::Op;
use super::slot::{Channel, MessageId, NodeIx, Slot};
use super::time::Dial;
use super::wire::{Leaves, Next};
use serde::{Deserialize, Serialize};
use stateright::actor::Id;

pub(crate) type StepId = u32;

#[derive(Debug)]
pub(crate) struct Step {
    pub cause: Cause,
    /// Sorted by slot. Those on one slot happen in the order given.
    pub ops: Box<[(Slot, Op)]>,
    /// One of those that often fails and is quick to try, before a row is copied.
    pub gate: Option<(Slot, Op)>,
    /// What it does to every clock and channel as well.
    pub sweep: Option<Sweep>,
    /// Whether its node crashes after so many of the handler's sends and saves.
    pub tear: Option<Tear>,
    /// Whether it sends a message that counts for `terminates`, even into a closed channel.
    pub sends_traffic: bool,
    /// The timers that it sets and the choices that it offers. Each starts its wait afresh.
    pub restarts: Box<[Duty]>,
    /// The clocks that it starts afresh, and those that must have run for long enough.
    pub winds: Box<[(NodeIx, Dial)]>,
    pub ripe: Box<[(NodeIx, Dial)]>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Sweep {
    RequireQuiet,
    /// One tick passes. Messages age too, unless they can take any time.
    Tick {
        ages_messages: bool,
    },
}

impl Sweep {
    pub fn op(self, slot: Slot) -> Option<Op> {
        match (self, slot) {
            (Self::RequireQuiet, Slot::Channel(_)) => Some(Op::RequireEmpty),
            (Self::Tick { ages_messages: true }, Slot::Channel(_)) => Some(Op::Age),
            (Self::Tick { .. }, Slot::Clocks(_)) => Some(Op::Tick),
            _ => None,
        }
    }
}

/// What a handler does that outlasts its node.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Deed {
    /// Perhaps to an id that no node has.
    Send(Id, MessageId),
    Save(ValueId),
}

/// Where in a handler a node dies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tear {
    pub done: u32,
    pub next: Deed,
}

/// Why a step happens.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Cause {
    Deliver(Channel, MessageId),
    /// A message reaches a node that is down.
    Miss(Channel, MessageId),
    Timeout {
        node: NodeIx,
        timer: ValueId,
        firing: Firing,
    },
    Choose {
        node: NodeIx,
        key: ValueId,
        choice: ValueId,
    },
    Crash(NodeIx),
    Recover(NodeIx),
    Cut,
    Heal(Channel),
    Lose(Channel, MessageId),
    Duplicate(Channel, MessageId),
    Pause(NodeIx),
    Resume(NodeIx),
    /// Delays to this node are short from now on.
    Calm(NodeIx),
    /// That heartbeats have stopped, or begun again, reaches a node.
    Notice {
        node: NodeIx,
        peer: NodeIx,
    },
    /// A heartbeat ends a silence.
    Heartbeat {
        node: NodeIx,
        peer: NodeIx,
    },
    /// The stopwatch starts afresh, to time a request.
    Attend,
    /// One tick passes or, with zones, time starts again once all that was overdue is done.
    Wait,
}

/// On what grounds a timer fires.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Firing {
    /// Its time is up, or what it waits for can no longer happen.
    Due,
    /// A crash, cut or loss made it run out, although the peer can be reached again by now.
    Overtaking,
    /// It is too short: a fault.
    Early,
    /// It is a watch that can run out between two heartbeats.
    Impatient,
}

/// Something that a fair run cannot leave enabled for ever without doing it.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Duty {
    /// The message is left out where only the oldest can be next.
    Deliver(Channel, Option<MessageId>),
    Fire(NodeIx, ValueId),
    Choose(NodeIx, ValueId),
    Hear(NodeIx, NodeIx),
    Heal(Channel),
    Resume(NodeIx),
    Calm(NodeIx),
}

impl Step {
    /// `None` for a step that never has to happen.
    ///
    /// Time is no duty. A cycle that honours every other keeps restarting each clock that could stop
    /// time, so it can be run slowly enough for time to pass (Herbreteau and Srivathsan, 2011).
    pub fn duty(&self) -> Option<Duty> {
        match self.cause {
            _ if self.tear.is_some() || self.leaves_remnant() => None,
            Cause::Deliver(channel, message) | Cause::Miss(channel, message) => {
                let is_in_order =
                    self.ops.iter().any(|(_, op)| matches!(op, Op::Take { next: Next::First, .. }));
                Some(Duty::Deliver(channel, (!is_in_order).then_some(message)))
            }
            Cause::Timeout { node, timer, firing: Firing::Due } => Some(Duty::Fire(node, timer)),
            Cause::Choose { node, key, .. } => Some(Duty::Choose(node, key)),
            Cause::Heal(channel) => Some(Duty::Heal(channel)),
            Cause::Resume(node) => Some(Duty::Resume(node)),
            Cause::Calm(node) => Some(Duty::Calm(node)),
            Cause::Notice { node, peer } | Cause::Heartbeat { node, peer } => {
                Some(Duty::Hear(node, peer))
            }
            _ => None,
        }
    }

    /// Whether it is a fault or the end of one. The worst case is counted from the last such step.
    pub fn is_disturbance(&self) -> bool {
        match self.cause {
            Cause::Crash(_)
            | Cause::Recover(_)
            | Cause::Cut
            | Cause::Heal(_)
            | Cause::Lose(..)
            | Cause::Duplicate(..)
            | Cause::Pause(_)
            | Cause::Resume(_)
            | Cause::Calm(_)
            | Cause::Attend
            | Cause::Timeout { firing: Firing::Early, .. } => true,
            _ => self.tear.is_some(),
        }
    }

    /// Whether it can no longer happen once faults stop. A crashed node may stay down, but a cut or a
    /// pause that has to end still does.
    pub fn is_fault(&self) -> bool {
        self.is_disturbance() && self.duty().is_none()
    }

    /// The message of which it takes one copy of many, and leaves more.
    pub fn drains(&self) -> Option<(Channel, MessageId)> {
        self.ops.iter().find_map(|&op| match op {
            (Slot::Channel(channel), Op::Take { message, leaves: Leaves::Rest, .. }) => {
                Some((channel, message))
            }
            _ => None,
        })
    }

    /// Whether a run can take it for ever. Faults stop in the end, and so does what they excuse.
    pub fn can_recur(&self) -> bool {
        !self.is_disturbance()
            && !matches!(self.cause, Cause::Timeout { firing: Firing::Overtaking, .. })
    }

    /// Such a step is no duty, so that a fair run gets to the last copy. But it can recur, as the copies can.
    fn leaves_remnant(&self) -> bool {
        self.ops.iter().any(|(_, op)| matches!(op, Op::Take { leaves: Leaves::Remnant, .. }))
    }

    /// Whether only the clocks notice it.
    pub fn is_silent(&self) -> bool {
        matches!(
            self.cause,
            Cause::Calm(_)
                | Cause::Notice { .. }
                | Cause::Heartbeat { .. }
                | Cause::Attend
                | Cause::Wait
        )
    }

    pub fn crosses_bound(&self) -> bool {
        self.movement().is_some_and(|(.., to)| to == LocalId::BEYOND_BOUND)
    }

    /// The duties that are not neglected by a run that takes this step again and again. A timer
    /// that keeps being restarted never has to fire.
    pub fn discharges(&self) -> impl Iterator<Item = Duty> {
        self.duty().into_iter().chain(self.restarts.iter().copied())
    }

    /// The node that acts, with its local state before and after.
    pub fn movement(&self) -> Option<(NodeIx, LocalId, LocalId)> {
        self.ops.iter().find_map(|&op| match op {
            (Slot::Node(node), Op::Move { from, to }) => Some((node, from, to)),
            _ => None,
        })
    }

    pub fn sends(&self) -> impl Iterator<Item = (Channel, MessageId)> {
        self.ops.iter().filter_map(|&op| match op {
            (Slot::Channel(channel), Op::Push { message, .. }) => Some((channel, message)),
            _ => None,
        })
    }
}
