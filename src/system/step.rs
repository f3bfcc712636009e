//! One transition, as operations on single slots.

use super::local::{LocalId, ValueId};
use super::slot::{Channel, MessageId, NodeIx, Op, Slot};
use serde::{Deserialize, Serialize};

pub(crate) type StepId = u32;

#[derive(Debug)]
pub(crate) struct Step {
    pub cause: Cause,
    /// Sorted by slot. Those on one slot happen in the order given.
    pub ops: Box<[(Slot, Op)]>,
    /// Whether every channel must be empty as well.
    pub needs_quiet: bool,
    /// Whether it sends a message that counts for `terminates`, even into a closed channel.
    pub sends_traffic: bool,
    /// The timers that it sets and the choices that it offers. Each starts its wait afresh.
    pub restarts: Box<[Duty]>,
    /// Whether its duty is set aside; see [`Rules::waive_steps_past_bound`](super::rules::Rules::waive_steps_past_bound).
    pub is_waived: bool,
}

/// Why a step happens.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Cause {
    Deliver(Channel, MessageId),
    Timeout { node: NodeIx, timer: ValueId, firing: Firing },
    Choose { node: NodeIx, key: ValueId, choice: ValueId },
    Crash(NodeIx),
    Recover(NodeIx),
    Cut,
    Heal(Channel),
    Lose(Channel, MessageId),
    Duplicate(Channel, MessageId),
}

/// On what grounds a timer fires.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Firing {
    /// What it waits for can no longer happen.
    Due,
    /// A crash, cut or loss made it run out, although the peer can be reached again by now.
    Overtaking,
    /// It is too short: a fault.
    Early,
}

/// Something that a fair run cannot leave enabled for ever without doing it.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Duty {
    /// The message is given only on an unordered channel: elsewhere only the oldest can be next.
    Deliver(Channel, Option<MessageId>),
    Fire(NodeIx, ValueId),
    Choose(NodeIx, ValueId),
    Heal(Channel),
}

impl Step {
    /// `None` for a fault or an overtaking timeout. Those never have to happen, and each can happen
    /// only finitely often, so no cycle has one.
    pub fn duty(&self) -> Option<Duty> {
        match self.cause {
            _ if self.is_waived => None,
            Cause::Deliver(channel, message) => {
                let unordered =
                    self.ops.iter().any(|(_, op)| matches!(op, Op::Take { unordered: true, .. }));
                Some(Duty::Deliver(channel, unordered.then_some(message)))
            }
            Cause::Timeout { node, timer, firing: Firing::Due } => Some(Duty::Fire(node, timer)),
            Cause::Choose { node, key, .. } => Some(Duty::Choose(node, key)),
            Cause::Heal(channel) => Some(Duty::Heal(channel)),
            _ => None,
        }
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
