//! Everything that belongs to one node: what a node's slot holds.

use super::heartbeats::{Pulse, Watch};
use super::monitors::Memories;
use super::op::Tables;
use super::slot::link::{self, Flags};
use super::slot::{NodeIx, Symbol};
use crate::spec::Span;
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
    pub const BEYOND_BOUND: Self = Self(Symbol::MAX << Self::BITS);

    /// The low bits say this much of the node, so that a row can tell without the table.
    const DOWN: Symbol = 1;
    const PAUSED: Symbol = 2;
    const SLOW: Symbol = 4;
    const BITS: u32 = 3;

    pub fn is_down(self) -> bool {
        self.0 & Self::DOWN != 0
    }

    /// The flags that this gives the links from the node.
    pub fn as_sender(self) -> Flags {
        self.flag(Self::DOWN, link::SENDER_DOWN) | self.flag(Self::PAUSED, link::SENDER_PAUSED)
    }

    /// The flags that this gives the links to the node.
    pub fn as_receiver(self) -> Flags {
        self.flag(Self::DOWN, link::RECEIVER_DOWN)
            | self.flag(Self::PAUSED, link::RECEIVER_PAUSED)
            | self.flag(Self::SLOW, link::SLOW)
    }

    fn flag(self, bit: Symbol, flag: Flags) -> Flags {
        if self.0 & bit != 0 { flag } else { 0 }
    }

    pub fn index(self) -> usize {
        self.0 as usize >> Self::BITS
    }
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Local {
    pub node: NodeIx,
    pub status: Status,
    pub storage: Option<ValueId>,
    pub has_crashed: bool,
    /// Whether it has ever passed the bound, as only a recovery may.
    pub is_past_bound: bool,
    /// Whether delays to it have yet to become short.
    pub is_slow: bool,
    /// The peers, in order, whose heartbeats are not simply arriving.
    pub pulses: Vec<Pulse>,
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
    pub is_paused: bool,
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
    /// It runs by the clock, if the model has one. A deadline does so through a pause.
    Clock {
        span: Option<Span>,
        is_deadline: bool,
    },
    Heartbeats(Box<Watch>),
}

/// What a fault means to a node that listens to a peer.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum News {
    /// An outage has ended, so running timers need not wait for the peer.
    Outage,
    /// The same after a lost message, of which watches take no notice.
    Loss,
    /// Its heartbeats stop, for the reason in these [`link::SILENT`] flags.
    Stop(u8),
    /// Those reasons have gone.
    Restart(u8),
}

impl Local {
    pub fn is_paused(&self) -> bool {
        self.running().is_some_and(|running| running.is_paused)
    }

    /// What is left of it after a crash.
    pub fn crashed(&self) -> Self {
        Self { status: Status::Down, has_crashed: true, pulses: self.pulses.clone(), ..*self }
    }

    /// Its running timers.
    pub fn timers_mut(&mut self) -> &mut [Armed] {
        if let Status::Up(running) = &mut self.status { &mut running.timers } else { &mut [] }
    }

    /// Lets its timers run out without waiting for `peer`.
    pub fn excuse(&mut self, peer: NodeIx, news: News) {
        for armed in self.timers_mut() {
            let affected = match &armed.waits {
                Waits::Reply(peers) => peers.contains(&peer),
                Waits::Watch(watched) => news == News::Outage && *watched == peer,
                _ => false,
            };
            if let (true, Err(place)) = (affected, armed.excused.binary_search(&peer)) {
                armed.excused.insert(place, peer);
            }
        }
    }

    pub fn running(&self) -> Option<&Running> {
        match &self.status {
            Status::Up(running) => Some(running),
            Status::Down | Status::Panicked(_) => None,
        }
    }
}

/// The local states met so far, by number, and those of the monitors.
#[derive(Default)]
pub(crate) struct Locals {
    pub monitors: Vec<Memories>,
    all: IndexSet<Local, FxBuildHasher>,
    pub(super) told: FxHashMap<(LocalId, NodeIx, News), LocalId>,
}

impl Locals {
    pub fn bytes(&self) -> usize {
        self.all.len() * (size_of::<Local>() + 2 * size_of::<Armed>())
            + self.told.capacity() * 16
            + self.monitors.iter().map(Memories::bytes).sum::<usize>()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Local> {
        self.all.iter()
    }

    pub fn intern(&mut self, local: Local) -> LocalId {
        let bit = |is: bool, bit| if is { bit } else { 0 };
        let bits = bit(local.status == Status::Down, LocalId::DOWN)
            | bit(local.is_paused(), LocalId::PAUSED)
            | bit(local.is_slow, LocalId::SLOW);
        LocalId((self.all.insert_full(local).0 as Symbol) << LocalId::BITS | bits)
    }
}

impl Tables for Locals {
    fn observe(&mut self, monitor: u16, state: Symbol, scene: u32) -> Symbol {
        self.monitors[usize::from(monitor)].observe(state, scene)
    }

    #[inline(never)]
    fn tell(&mut self, id: LocalId, peer: NodeIx, news: News) -> LocalId {
        if let Some(&known) = self.told.get(&(id, peer, news)) {
            return known;
        }
        let mut local = self[id].clone();
        match news {
            News::Outage | News::Loss => local.excuse(peer, news),
            News::Stop(reasons) => local.pulse_mut(peer).stop(reasons),
            News::Restart(reasons) => local.pulse_mut(peer).restart(reasons),
        }
        let after = self.intern(local);
        self.told.insert((id, peer, news), after);
        after
    }
}

impl std::ops::Index<LocalId> for Locals {
    type Output = Local;

    fn index(&self, id: LocalId) -> &Local {
        &self.all[id.index()]
    }
}
