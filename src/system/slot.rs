//! The slots that a state is made of.
//!
//! A slot holds a short word of symbols. A node, a monitor or a budget is one symbol. A channel is its
//! messages, oldest first, and then the condition of its link. A node's clocks are listed by dial, and
//! end in a zero.

use crate::spec::Fault;

/// A node's id as an index.
pub(crate) type NodeIx = u16;
/// The number of a [`Dial`](super::time::Dial).
pub(crate) type DialId = u16;
pub(crate) type Symbol = u32;

/// The most nodes that the checker takes.
pub(crate) const MAX_NODES: usize = 1000;

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Slot {
    Node(NodeIx),
    /// How many faults of one kind have happened.
    Spent(Fault),
    /// The clocks that a node has running, if time is counted in ticks.
    Clocks(NodeIx),
    Channel(Channel),
    /// The state of one of the user's monitors.
    Monitor(u16),
    /// One more than the number of the request that the stopwatch times, if it times any.
    Attended,
    /// The values that all the clocks can have, if time is not counted in ticks.
    Zone,
}

impl Slot {
    pub fn channel(self) -> Option<Channel> {
        if let Self::Channel(channel) = self { Some(channel) } else { None }
    }

    /// Whether `symbol` is a message or a clock, so that its word goes on.
    #[inline]
    pub fn goes_on_after(self, symbol: Symbol) -> bool {
        matches!(self, Self::Channel(_) | Self::Clocks(_)) && symbol >> tag::BITS > 0
    }
}

/// A slot as one number, which sorts as slots do.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Place(pub u32);

impl Place {
    const NODE_BITS: u32 = 14;
    const KIND: u32 = 2 * Self::NODE_BITS;

    #[inline]
    pub fn of(slot: Slot) -> Self {
        let (kind, index) = match slot {
            Slot::Node(node) => (0, node.into()),
            Slot::Spent(fault) => (1, fault as u32),
            Slot::Clocks(node) => (2, node.into()),
            Slot::Channel(it) => (3, u32::from(it.from) << Self::NODE_BITS | u32::from(it.to)),
            Slot::Monitor(monitor) => (4, monitor.into()),
            Slot::Attended => (5, 0),
            Slot::Zone => (6, 0),
        };
        Self(kind << Self::KIND | index)
    }

    #[inline]
    pub fn slot(self) -> Slot {
        let node = |shift: u32| (self.0 >> shift) as NodeIx % (1 << Self::NODE_BITS);
        match self.0 >> Self::KIND {
            0 => Slot::Node(node(0)),
            1 => Slot::Spent(Fault::ALL[usize::from(node(0))]),
            2 => Slot::Clocks(node(0)),
            3 => Slot::Channel(Channel { from: node(Self::NODE_BITS), to: node(0) }),
            4 => Slot::Monitor(self.0 as u16),
            5 => Slot::Attended,
            _ => Slot::Zone,
        }
    }
}

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Channel {
    pub from: NodeIx,
    pub to: NodeIx,
}

impl Channel {
    pub fn reverse(self) -> Self {
        Self { from: self.to, to: self.from }
    }
}

/// The last symbol of a channel is a set of these flags. They repeat what other slots know, so that
/// a send or a timeout need only read the channel.
pub(crate) mod link {
    pub type Flags = u16;

    pub const SENDER_DOWN: Flags = 1;
    pub const RECEIVER_DOWN: Flags = 2;
    pub const CUT: Flags = 4;
    pub const REVERSE_CUT: Flags = 8;
    pub const SENDER_PAUSED: Flags = 16;
    pub const RECEIVER_PAUSED: Flags = 128;
    /// Delays have yet to become short.
    pub const SLOW: Flags = 256;

    /// No heartbeat comes through.
    pub const SILENT: Flags = SENDER_DOWN | SENDER_PAUSED | CUT;
    /// No round trip comes through.
    pub const SEVERED: Flags = CUT | REVERSE_CUT;
    /// A message can wait for any length of time. Each message repeats these flags.
    pub const HELD: Flags = RECEIVER_PAUSED | SLOW;
}

/// The low bits of a message's symbol, besides [`link::HELD`].
pub(super) mod tag {
    use super::Symbol;

    /// In a folded channel, it stands for one copy or more.
    pub const MANY: Symbol = 1;
    /// It must arrive within as many ticks as these bits count.
    pub const TICKS: Symbol = 126;
    pub const ONE_TICK: Symbol = 2;
    /// In a folded first-in, first-out channel, nothing is behind it but what it mingles with.
    pub const LAST: Symbol = 512;
    pub const BITS: u32 = 10;
}

/// A message, numbered so that with a tag it is its own symbol in a channel.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct MessageId(pub Symbol);

impl MessageId {
    /// How many can be told apart, less room for those of the handler that passes this number.
    pub const MOST: usize = 4_000_000;
    /// The longest that a message can be given to arrive.
    pub const MOST_TICKS: Symbol = tag::TICKS / tag::ONE_TICK;

    pub fn new(index: u32) -> Self {
        Self((index + 1) << tag::BITS)
    }

    pub fn index(self) -> u32 {
        (self.0 >> tag::BITS) - 1
    }

    /// The message that a channel's `symbol` stands for, unless it is the link's flags.
    pub fn of(symbol: Symbol) -> Option<Self> {
        (symbol >> tag::BITS > 0).then_some(Self(symbol >> tag::BITS << tag::BITS))
    }
}

/// The ticks that a clock has left.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Countdown {
    pub left: u16,
    /// Whether time goes on once none are left: it sets no deadline, or its node is paused.
    pub can_wait: bool,
}

impl Countdown {
    /// It stops nothing, and is left out of its word.
    pub const IDLE: Self = Self { left: 0, can_wait: true };
    pub const MOST_TICKS: u16 = u16::MAX >> 1;

    /// Symbols rise as time passes, which is the order in which saturation visits them.
    pub fn pack(self, dial: DialId) -> Option<Symbol> {
        let countdown = !self.left << 1 | u16::from(self.can_wait);
        (self != Self::IDLE).then(|| (Symbol::from(dial) + 1) << 16 | Symbol::from(countdown))
    }

    /// `None` at the end of the word.
    pub fn unpack(symbol: Symbol) -> Option<(DialId, Self)> {
        let dial = ((symbol >> 16) as DialId).checked_sub(1)?;
        Some((dial, Self { left: !symbol as u16 >> 1, can_wait: symbol & 1 != 0 }))
    }
}
