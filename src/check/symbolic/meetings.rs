//! Which states of a node have been seen together with which messages for it.
//!
//! Finding out takes a walk down the diagram. A state or a message that has met every one there is on
//! the other side needs no such walk, and in many protocols all soon have.

use crate::system::local::LocalId;
use crate::system::slot::{Channel, MessageId, NodeIx};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;

/// One side of a delivery.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Party {
    Receiver(NodeIx, LocalId),
    Envelope(Channel, MessageId),
}

impl Party {
    /// The number of its crowd: the states of one node, or the envelopes for it. The two are neighbours.
    fn crowd(self) -> usize {
        match self {
            Self::Receiver(node, _) => 2 * usize::from(node),
            Self::Envelope(channel, _) => 2 * usize::from(channel.to) + 1,
        }
    }
}

pub(super) struct Meetings {
    pairs: FxHashSet<(LocalId, NodeIx, MessageId)>,
    /// How many of the parties below it each has met.
    met: FxHashMap<Party, u32>,
    /// How many of each crowd lie below some of the other.
    below: Vec<u32>,
}

impl Meetings {
    pub fn new(nodes: usize) -> Self {
        Self { pairs: FxHashSet::default(), met: FxHashMap::default(), below: vec![0; 2 * nodes] }
    }

    pub fn bytes(&self) -> usize {
        self.pairs.capacity() * 13 + self.met.capacity() * 17
    }

    /// Notes a party that a reachable row holds, and says whether it is new.
    pub fn arrive(&mut self, party: Party, can_be_below: bool) -> bool {
        let Entry::Vacant(entry) = self.met.entry(party) else { return false };
        entry.insert(0);
        self.below[party.crowd()] += u32::from(can_be_below);
        true
    }

    /// Whether some party has arrived below `upper` that it has yet to meet.
    pub fn has_strangers(&self, upper: Party) -> bool {
        let (met, all) = (self.met[&upper], self.below[upper.crowd() ^ 1]);
        assert!(met <= all, "the lower levels are discovered first");
        met < all
    }

    /// Notes a delivery that `upper` has a part in, and says whether it is new.
    pub fn meet(&mut self, upper: Party, delivery: (LocalId, NodeIx, MessageId)) -> bool {
        let is_new = self.pairs.insert(delivery);
        self.met.entry(upper).and_modify(|met| *met += u32::from(is_new));
        is_new
    }
}
