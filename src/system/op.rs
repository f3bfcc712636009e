//! The operations on one slot.
//!
//! An operation reads a word from the front and rewrites it, so the explicit model can run it on one
//! word and the diagrams on a set of words.

use super::local::{LocalId, News};
use super::slot::link::{self, Flags};
use super::slot::{Countdown, DialId, MessageId, NodeIx, Symbol, tag};
use super::wire::{Leaves, Next, Wire};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Op {
    /// A node goes from one local state to another.
    Move { from: LocalId, to: LocalId },
    /// A fault has changed what this node can hear from `peer`.
    Tell { peer: NodeIx, news: News },
    /// A monitor sees all that one step shows it.
    Observe { monitor: u16, scene: u32 },
    /// One more fault happens, if fewer than `budget` have.
    Spend { budget: u32 },

    /// Finds a message that can be next.
    Take { message: MessageId, next: Next, leaves: Leaves },
    /// Adds a message, unless the link is closed.
    Push { message: MessageId, wire: Wire },
    /// Nothing is in flight.
    RequireEmpty,
    /// Nothing is in flight, or the link has one of these flags.
    RequireDrained(Flags),
    /// The link has one of these flags.
    Require(Flags),
    /// Nothing is in flight, and the link is silent.
    RequireSilent,
    /// Sets link flags, and loses what is in flight.
    Close(Flags),
    /// Sets link flags.
    Raise(Flags),
    /// Clears link flags.
    Lower(Flags),
    /// Sets the flags [`link::HELD`] to these, and perhaps gives each message so many ticks.
    Hold { flags: Flags, ticks: Option<u8> },
    /// A tick passes, unless a message is due.
    Age,

    /// Sets a slot to this symbol.
    Set(Symbol),

    /// Finds one of a node's clocks, and turns it.
    Clock(DialId, Turn),
    /// A tick passes, unless a clock is due.
    Tick,
}

/// Gives the results of the operations that are too much for a symbol alone.
pub(crate) trait Tables {
    /// See [`Op::Tell`].
    fn tell(&mut self, local: LocalId, peer: NodeIx, news: News) -> LocalId;
    /// See [`Op::Observe`].
    fn observe(&mut self, monitor: u16, state: Symbol, scene: u32) -> Symbol;
}

/// What a step does to one clock.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Turn {
    Wind(Countdown),
    /// Holds or releases it, and gives it so many more ticks.
    Adjust {
        can_wait: bool,
        ticks: i16,
    },
    /// It has run for long enough once at most so many ticks are left.
    RequireRipe(u16),
}

impl Turn {
    fn of(self, clock: Countdown) -> Option<Countdown> {
        match self {
            Self::Wind(countdown) => Some(countdown),
            Self::Adjust { can_wait, ticks } => {
                Some(Countdown { left: clock.left.saturating_add_signed(ticks), can_wait })
            }
            Self::RequireRipe(most) => (clock.left <= most).then_some(clock),
        }
    }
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
    pub(super) fn to<const N: usize>(replacement: [Symbol; N]) -> Self {
        let mut symbols = [0; 2];
        symbols[..N].copy_from_slice(&replacement);
        Self { symbols, len: N as u8, goes_on: false }
    }

    /// To a clock, if it is listed, and then to `rest`.
    fn to_clock(dial: DialId, countdown: Countdown, rest: Option<Symbol>) -> Self {
        match (countdown.pack(dial), rest) {
            (Some(clock), Some(rest)) => Self::to([clock, rest]),
            (Some(only), None) | (None, Some(only)) => Self::to([only]),
            (None, None) => Self::to([]),
        }
    }

    pub(super) fn and_on(self) -> Self {
        Self { goes_on: true, ..self }
    }

    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols[..usize::from(self.len)]
    }
}

impl Op {
    /// Reads one symbol. `None` means that the step is not enabled.
    #[inline(always)]
    pub fn read(self, symbol: Symbol, tables: &mut impl Tables) -> Option<Rewrite> {
        let keep = Rewrite::to([symbol]);
        let found = MessageId::of(symbol);
        let is_message = found.is_some();
        let is_many = is_message && symbol & tag::MANY != 0;
        let has = |flags: Flags| !is_message && symbol & Symbol::from(flags) != 0;
        match self {
            Self::Move { from, to } => (symbol == from.0).then(|| Rewrite::to([to.0])),
            Self::Tell { peer, news } => {
                Some(Rewrite::to([tables.tell(LocalId(symbol), peer, news).0]))
            }
            Self::Observe { monitor, scene } => {
                Some(Rewrite::to([tables.observe(monitor, symbol, scene)]))
            }
            Self::Spend { budget } => (symbol < budget).then(|| Rewrite::to([symbol + 1])),
            Self::Take { next: Next::Mingled, .. } if !is_many => None,
            Self::Take { message, leaves, next } if found == Some(message) => match leaves {
                Leaves::Nothing => Some(Rewrite::to([])),
                Leaves::Two => Some(Rewrite::to([symbol & !tag::LAST, symbol])),
                Leaves::Many => Some(Rewrite::to([symbol | tag::MANY])),
                Leaves::Rest | Leaves::Remnant => {
                    let is_remnant = next != Next::Any && symbol & tag::LAST == 0;
                    (is_many && is_remnant == (leaves == Leaves::Remnant)).then_some(keep)
                }
            },
            Self::Take { next: Next::First, .. } => None,
            Self::Take { message, next: Next::Any, .. } => {
                (is_message && symbol < message.0).then(|| keep.and_on())
            }
            Self::Take { .. } => is_many.then(|| keep.and_on()),
            Self::Push { wire, .. } if has(wire.closed.into()) => Some(keep),
            Self::Push { message, wire } => Some(wire.push(message, symbol)),
            Self::RequireEmpty => (!is_message).then_some(keep),
            Self::RequireSilent => has(link::SILENT).then_some(keep),
            Self::Close(_) if is_message => Some(Rewrite::to([]).and_on()),
            Self::RequireDrained(_) | Self::Require(_) | Self::Raise(_) | Self::Lower(_)
                if is_message =>
            {
                Some(keep.and_on())
            }
            Self::RequireDrained(_) => Some(keep),
            Self::Require(flags) => has(flags).then_some(keep),
            Self::Raise(flags) | Self::Close(flags) => {
                Some(Rewrite::to([symbol | Symbol::from(flags)]))
            }
            Self::Lower(flags) => Some(Rewrite::to([symbol & !Symbol::from(flags)])),
            Self::Hold { flags, ticks } => {
                let held = symbol & !Symbol::from(link::HELD) | Symbol::from(flags);
                let timed = |ticks| (held & !tag::TICKS) | (Symbol::from(ticks) * tag::ONE_TICK);
                let symbol = ticks.filter(|_| is_message).map_or(held, timed);
                Some(Rewrite { goes_on: is_message, ..Rewrite::to([symbol]) })
            }
            Self::Age if !is_message => Some(keep),
            Self::Age if symbol & tag::TICKS != 0 => {
                Some(Rewrite::to([symbol - tag::ONE_TICK]).and_on())
            }
            Self::Age => (symbol & Symbol::from(link::HELD) != 0).then(|| keep.and_on()),
            Self::Set(symbol) => Some(Rewrite::to([symbol])),
            Self::Clock(dial, turn) => Some(match Countdown::unpack(symbol) {
                Some((other, _)) if other < dial => keep.and_on(),
                Some((it, clock)) if it == dial => Rewrite::to_clock(dial, turn.of(clock)?, None),
                _ => Rewrite::to_clock(dial, turn.of(Countdown::IDLE)?, Some(symbol)),
            }),
            Self::Tick => {
                let Some((dial, clock)) = Countdown::unpack(symbol) else { return Some(keep) };
                let next = Countdown { left: clock.left.checked_sub(1)?, ..clock };
                Some(Rewrite::to_clock(dial, next, None).and_on())
            }
        }
    }

    /// What is left to do once a message has been passed.
    pub fn deeper(self) -> Self {
        match self {
            Self::RequireDrained(flags) => Self::Require(flags),
            Self::Take { message, next: Next::FirstOrMingled, leaves } => {
                Self::Take { message, next: Next::Mingled, leaves }
            }
            _ => self,
        }
    }

    /// An operation that is enabled exactly when this one is, unless that is always. It leaves the
    /// clocks aside: a timer is owed from when it is set, and not only once it is ripe.
    pub fn guard(self) -> Option<Self> {
        match self {
            Self::Move { from, .. } => Some(Self::Move { from, to: from }),
            Self::Take { .. } => Some(self),
            _ => self.is_condition().then_some(self),
        }
    }

    /// Whether it asks something of a budget or a link.
    pub fn is_condition(self) -> bool {
        use Op::{Require, RequireDrained, RequireEmpty, RequireSilent, Spend};
        matches!(self, Spend { .. } | Require(_) | RequireEmpty | RequireDrained(_) | RequireSilent)
    }

    /// The one local state or message that the word must start with, if there is such a one.
    pub fn first_symbol(self) -> Option<Symbol> {
        match self {
            Self::Move { from, .. } => Some(from.0),
            Self::Take { message, next: Next::First, .. } => Some(message.0),
            _ => None,
        }
    }

    /// The first symbols with which a word can pass, or more.
    pub fn accepts(self) -> [Symbol; 2] {
        match self {
            Self::Move { from, .. } => [from.0; 2],
            Self::Take { message, next: next @ (Next::First | Next::Any), .. } => [
                if next == Next::Any { 1 << tag::BITS } else { message.0 },
                message.0 | ((1 << tag::BITS) - 1),
            ],
            _ => [0, Symbol::MAX],
        }
    }

    /// Whether this only adds to the end of a queue, whatever is ahead.
    pub fn is_append(self) -> bool {
        matches!(self, Self::Push { wire: Wire { next: Next::First, folds: false, .. }, .. })
    }

    /// Whether this changes nothing that matters on a channel that no other kind of operation
    /// touches: such a channel is always empty, and its flags follow from the nodes.
    pub fn is_idle_on_unused_channel(self) -> bool {
        match self {
            Self::Raise(flags) | Self::Lower(flags) | Self::Close(flags) => {
                flags & link::SEVERED == 0
            }
            Self::RequireEmpty | Self::RequireDrained(_) | Self::Hold { .. } => true,
            _ => false,
        }
    }
}
