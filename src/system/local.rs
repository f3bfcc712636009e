//! Everything that belongs to one node: what a node's slot holds.

use super::slot::{NodeIx, Symbol};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// The number that [`Handlers`](super::handlers::Handlers) gave to one of the actor's own values: a
/// state, a timer, a storage, a random choice or its key.
pub(crate) type ValueId = u32;

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct LocalId(pub Symbol);

impl LocalId {
    /// Where a step that crosses the protocol's bound leads. The step counts as enabled, so that
    /// the state before it is no end state, but it is never taken.
    pub const BEYOND_BOUND: Self = Self(Symbol::MAX - 1);

    /// The lowest bit says whether the node is down, so that a row can tell without the table.
    pub fn is_down(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn index(self) -> usize {
        self.0 as usize >> 1
    }
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Local {
    pub node: NodeIx,
    pub status: Status,
    pub storage: Option<ValueId>,
    pub has_crashed: bool,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Status {
    Up(Running),
    Down,
    Panicked(Box<str>),
}

#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct Running {
    pub state: ValueId,
    /// Sorted by timer.
    pub timers: Vec<Armed>,
    /// The open random choices: keys in order, each with its options.
    pub choices: Vec<(ValueId, Vec<ValueId>)>,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Armed {
    pub timer: ValueId,
    pub waits: Waits,
    /// The peers, in order, that a fault has hidden since the timer was set. Their silence may
    /// already have lasted long enough, whatever they send now.
    pub excused: Peers,
}

pub(crate) type Peers = SmallVec<[NodeIx; 8]>;

/// A [`Timeout`](crate::Timeout) as the scenario applies it.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Waits {
    Quiet,
    Anytime,
    Reply(Peers),
    Watch(NodeIx),
}

impl Local {
    pub fn running(&self) -> Option<&Running> {
        match &self.status {
            Status::Up(running) => Some(running),
            Status::Down | Status::Panicked(_) => None,
        }
    }
}

/// The local states met so far, by number.
#[derive(Default)]
pub(crate) struct Locals {
    all: IndexSet<Local, FxBuildHasher>,
    excused: FxHashMap<(LocalId, NodeIx, bool), LocalId>,
}

impl Locals {
    pub fn bytes(&self) -> usize {
        self.all.len() * (size_of::<Local>() + 2 * size_of::<Armed>())
            + self.excused.capacity() * 16
    }

    pub fn intern(&mut self, local: Local) -> LocalId {
        let is_down = local.status == Status::Down;
        LocalId((self.all.insert_full(local).0 as Symbol) << 1 | Symbol::from(is_down))
    }

    /// See [`Op::Excuse`](super::slot::Op::Excuse).
    #[inline(never)]
    pub fn excuse(&mut self, id: LocalId, peer: NodeIx, outage: bool) -> LocalId {
        if let Some(&known) = self.excused.get(&(id, peer, outage)) {
            return known;
        }
        let mut local = self[id].clone();
        if let Status::Up(running) = &mut local.status {
            for armed in &mut running.timers {
                let affected = match &armed.waits {
                    Waits::Reply(peers) => peers.contains(&peer),
                    Waits::Watch(watched) => outage && *watched == peer,
                    Waits::Quiet | Waits::Anytime => false,
                };
                if let (true, Err(place)) = (affected, armed.excused.binary_search(&peer)) {
                    armed.excused.insert(place, peer);
                }
            }
        }
        let after = self.intern(local);
        self.excused.insert((id, peer, outage), after);
        after
    }
}

impl std::ops::Index<LocalId> for Locals {
    type Output = Local;

    fn index(&self, id: LocalId) -> &Local {
        &self.all[id.index()]
    }
}
