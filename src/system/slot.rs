//! The slots that a state is made of, and the operations on one slot.
//!
//! A slot holds a short word of symbols. A node or a budget is one symbol. A channel is its messages,
//! oldest first, and then the condition of its link. An operation reads a word from the front and
//! rewrites it, so the explicit model can run it on one word and the diagrams on a set of words.

use super::local::{LocalId, Locals};
use crate::spec::Fault;

/// A node's id as an index.
pub(crate) type NodeIx = u8;
pub(crate) type Symbol = u32;

/// The most nodes that the checker takes. Every slot then has a 16-bit place in a diagram.
pub(crate) const MAX_NODES: usize = 250;

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[repr(align(4))]
pub(crate) enum Slot {
    Node(NodeIx),
    /// How many faults of one kind have happened.
    Spent(Fault),
    Channel(Channel),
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
    pub const SENDER_DOWN: u8 = 1;
    pub const RECEIVER_DOWN: u8 = 2;
    pub const CUT: u8 = 4;
    pub const REVERSE_CUT: u8 = 8;

    /// What is sent is lost.
    pub const CLOSED: u8 = RECEIVER_DOWN | CUT;
    /// No heartbeat comes through.
    pub const SILENT: u8 = SENDER_DOWN | CUT;
    /// No round trip comes through.
    pub const SEVERED: u8 = CUT | REVERSE_CUT;
}

/// A message, numbered so that it is also its own symbol in a channel.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct MessageId(pub Symbol);

impl MessageId {
    /// Smaller symbols are link flags.
    const FIRST: Symbol = 16;

    pub fn new(index: u32) -> Self {
        Self(index + Self::FIRST)
    }

    pub fn index(self) -> u32 {
        self.0 - Self::FIRST
    }

    /// The message that a channel's `symbol` stands for, unless it is the last.
    pub fn of(symbol: Symbol) -> Option<Self> {
        (symbol >= Self::FIRST).then_some(Self(symbol))
    }
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Op {
    /// A node goes from one local state to another.
    Move { from: LocalId, to: LocalId },
    /// A fault has hidden `peer` from this node, so its running timers need not wait for it.
    /// Watches take notice only of an `outage`, and not of one lost message.
    Excuse { peer: NodeIx, outage: bool },
    /// One more fault happens, if fewer than `budget` have.
    Spend { budget: u32 },
    /// Removes a message, or doubles it. An unordered channel is kept sorted, and is searched.
    Take { message: MessageId, unordered: bool, double: bool },
    /// Adds a message, unless the link is closed.
    Push { message: MessageId, unordered: bool },
    /// Nothing is in flight.
    RequireEmpty,
    /// Nothing is in flight, or the link is severed.
    RequireDrained,
    /// The link is severed.
    RequireSevered,
    /// Nothing is in flight, and the link is silent.
    RequireSilent,
    /// Sets link flags. Closing a link loses what is in flight.
    Raise(u8),
    /// Clears link flags.
    Lower(u8),
}

/// What takes the place of the symbol that an operation has read.
#[derive(Clone, Copy)]
pub(crate) struct Rewrite {
    symbols: [Symbol; 2],
    len: u8,
    /// Whether [`Op::deeper`] goes on to the next symbol. Otherwise the rest of the word stays.
    pub goes_on: bool,
}

impl Rewrite {
    fn to<const N: usize>(replacement: [Symbol; N]) -> Self {
        let mut symbols = [0; 2];
        symbols[..N].copy_from_slice(&replacement);
        Self { symbols, len: N as u8, goes_on: false }
    }

    fn and_on(self) -> Self {
        Self { goes_on: true, ..self }
    }

    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols[..usize::from(self.len)]
    }
}

impl Op {
    /// Reads one symbol. `None` means that the step is not enabled.
    #[inline(always)]
    pub fn read(self, symbol: Symbol, locals: &mut Locals) -> Option<Rewrite> {
        let keep = Rewrite::to([symbol]);
        let is_message = MessageId::of(symbol).is_some();
        let has = |flags: u8| !is_message && symbol & Symbol::from(flags) != 0;
        match self {
            Self::Move { from, to } => (symbol == from.0).then(|| Rewrite::to([to.0])),
            Self::Excuse { peer, outage } => {
                Some(Rewrite::to([locals.excuse(LocalId(symbol), peer, outage).0]))
            }
            Self::Spend { budget } => (symbol < budget).then(|| Rewrite::to([symbol + 1])),
            Self::Take { message, double, .. } if symbol == message.0 => {
                Some(if double { Rewrite::to([symbol, symbol]) } else { Rewrite::to([]) })
            }
            Self::Take { message, unordered, .. } => {
                (unordered && is_message && symbol < message.0).then(|| keep.and_on())
            }
            Self::Push { message, unordered }
                if is_message && !(unordered && symbol >= message.0) =>
            {
                Some(keep.and_on())
            }
            Self::Push { .. } if has(link::CLOSED) => Some(keep),
            Self::Push { message, .. } => Some(Rewrite::to([message.0, symbol])),
            Self::RequireEmpty => (!is_message).then_some(keep),
            Self::RequireSilent => has(link::SILENT).then_some(keep),
            Self::Raise(flags) if is_message && flags & link::CLOSED != 0 => {
                Some(Rewrite::to([]).and_on())
            }
            Self::RequireDrained | Self::RequireSevered | Self::Raise(_) | Self::Lower(_)
                if is_message =>
            {
                Some(keep.and_on())
            }
            Self::RequireDrained => Some(keep),
            Self::RequireSevered => has(link::SEVERED).then_some(keep),
            Self::Raise(flags) => Some(Rewrite::to([symbol | Symbol::from(flags)])),
            Self::Lower(flags) => Some(Rewrite::to([symbol & !Symbol::from(flags)])),
        }
    }

    /// What is left to do once a message has been passed.
    pub fn deeper(self) -> Self {
        if self == Self::RequireDrained { Self::RequireSevered } else { self }
    }

    /// An operation that is enabled exactly when this one is, unless that is always.
    pub fn guard(self) -> Option<Self> {
        match self {
            Self::Excuse { .. } | Self::Push { .. } | Self::Raise(_) | Self::Lower(_) => None,
            Self::Move { from, .. } => Some(Self::Move { from, to: from }),
            _ => Some(self),
        }
    }

    /// The one symbol that the word must start with, if there is such a symbol.
    pub fn first_symbol(self) -> Option<Symbol> {
        match self {
            Self::Move { from, .. } => Some(from.0),
            Self::Take { message, unordered: false, .. } => Some(message.0),
            _ => None,
        }
    }

    /// Whether this changes nothing that matters on a channel that no other kind of operation
    /// touches: such a channel is always empty, and its flags follow from the nodes.
    pub fn is_idle_on_unused_channel(self) -> bool {
        match self {
            Self::Raise(flags) | Self::Lower(flags) => flags & link::SEVERED == 0,
            Self::RequireEmpty | Self::RequireDrained => true,
            _ => false,
        }
    }
}
