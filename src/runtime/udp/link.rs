//! Messages in order and at most once, between one life of a node and one life of its peer.

use crate::runtime::BEATS_PER_TIMEOUT;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// With the largest cluster and its longest messages, this many still fit in a datagram.
const MAX_MESSAGES: usize = 32;

/// What one node tells another: that it is alive, what it has received, and what it has to say.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Packet<M> {
    /// The sender's life.
    life: u64,
    /// The receiver's life, for which the rest is meant, or 0 if the sender knows of none.
    to: u64,
    /// The number of the next message that the sender expects.
    expects: u64,
    /// The number of the first of `messages`. Earlier ones are acknowledged or given up.
    first: u64,
    messages: Vec<M>,
    /// The election's own heartbeats. They follow `messages`, and are neither numbered nor repeated.
    heartbeats: Vec<M>,
}

impl<M> Packet<M> {
    pub(super) fn contents(&self) -> impl Iterator<Item = &M> {
        self.messages.iter().chain(&self.heartbeats)
    }

    pub(super) fn is_heartbeat(&self) -> bool {
        self.messages.is_empty()
    }
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) struct Link<M> {
    /// The latest life of the peer that has been heard from, or 0.
    peer: u64,
    expects: u64,
    first: u64,
    /// Oldest first, each with its age in heartbeats.
    unacknowledged: VecDeque<(M, u32)>,
    heartbeats: Vec<M>,
    has_news: bool,
}

impl<M: Clone> Link<M> {
    /// A link to the life `peer`.
    pub fn to(peer: u64) -> Self {
        let (unacknowledged, heartbeats) = (VecDeque::new(), Vec::new());
        Self { peer, expects: 0, first: 0, unacknowledged, heartbeats, has_news: false }
    }

    /// Whether `packet` shows that the life which was known has ended.
    pub fn is_outlived_by(&self, packet: &Packet<M>) -> bool {
        self.peer != 0 && packet.life > self.peer
    }

    pub fn is_idle(&self) -> bool {
        self.unacknowledged.is_empty()
    }

    pub fn send_once(&mut self, heartbeat: M) {
        self.heartbeats.push(heartbeat);
        self.has_news = true;
    }

    pub fn queue(&mut self, message: M) {
        self.unacknowledged.push_back((message, 0));
        self.has_news = true;
    }

    /// A peer that has acknowledged nothing for a whole timeout is down or cut off, and as in the
    /// checker the message is lost.
    pub fn beat(&mut self) {
        self.unacknowledged.iter_mut().for_each(|(_, age)| *age += 1);
        self.forget(self.unacknowledged.partition_point(|&(_, age)| age > BEATS_PER_TIMEOUT));
        self.has_news = true;
    }

    fn forget(&mut self, messages: usize) {
        self.unacknowledged.drain(..messages);
        self.first += messages as u64;
    }

    /// What to send, if there is any reason to.
    pub fn packet(&mut self, life: u64) -> Option<Packet<M>> {
        let messages = self.unacknowledged.iter().take(MAX_MESSAGES).map(|(it, _)| it.clone());
        std::mem::take(&mut self.has_news).then(|| Packet {
            life,
            to: self.peer,
            expects: self.expects,
            first: self.first,
            messages: messages.collect(),
            heartbeats: std::mem::take(&mut self.heartbeats),
        })
    }

    /// The messages that are new. `None` if the packet is from an earlier life of the peer.
    pub fn receive(&mut self, packet: Packet<M>, life: u64) -> Option<Vec<M>> {
        if packet.life < self.peer {
            return None;
        } else if packet.life > self.peer {
            // What was queued went to a node that was down.
            *self = Self { has_news: true, ..Self::to(packet.life) };
        }
        if packet.to != life {
            return Some(Vec::new());
        }
        let waiting = self.unacknowledged.len();
        let acknowledged = packet.expects.saturating_sub(self.first).min(waiting as u64);
        self.forget(acknowledged as usize);

        let end = packet.first.saturating_add(packet.messages.len() as u64);
        let known = self.expects.clamp(packet.first, end) - packet.first;
        let mut new: Vec<_> = packet.messages.into_iter().skip(known as usize).collect();
        self.expects = self.expects.max(end);
        self.has_news |= !new.is_empty() || (acknowledged > 0 && waiting > MAX_MESSAGES);
        // A heartbeat that later messages have overtaken is lost, so that the order is kept.
        if self.expects == end {
            new.extend(packet.heartbeats);
        }
        Some(new)
    }
}
