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
