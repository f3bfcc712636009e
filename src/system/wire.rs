//! How a channel carries messages: in which order, and whether it tells copies apart.

use super::op::{Op, Rewrite};
use super::slot::{MessageId, Slot, Symbol, link, tag};

/// Which messages of a channel can be the next to leave it.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Next {
    First,
    /// The first or, if that is [`tag::MANY`], any in the stretch of such that it begins.
    FirstOrMingled,
    /// Any in the rest of that stretch.
    Mingled,
    /// The channel is kept sorted, and is searched.
    Any,
}

/// What is left in the place of a message that is taken.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Leaves {
    Nothing,
    Two,
    Many,
    /// The rest of many copies, which more can still join.
    Rest,
    /// The rest of many copies that other messages are behind, so that they run out before those can arrive.
    Remnant,
}

/// How channels carry what is sent.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Wire {
    pub next: Next,
    /// Whether equal messages that can wait for any length of time become one that is [`tag::MANY`].
    pub folds: bool,
    /// Whether the step can be repeated at once, so that its messages are many from the first if they
    /// can wait or mingle.
    pub repeats: bool,
    /// Whether equal messages that are due at the same tick are folded as well.
    pub folds_timed: bool,
    /// How long a message has to arrive, or 0 if that is not counted here.
    pub ticks: u8,
    /// With any of these flags, what is sent is lost. They are among the low eight.
    pub closed: u8,
}

impl Wire {
    /// For a step that does `ops`, and perhaps `stays` in the same state.
    pub fn for_step(self, ops: &[(Slot, Op)], stays: bool) -> Self {
        let has = |wanted: fn(&Op) -> bool| ops.iter().any(|(_, op)| wanted(op));
        let uses_up =
            has(|op| matches!(op, Op::Take { leaves: Leaves::Nothing, .. } | Op::Spend { .. }));
        let drains =
            has(|op| matches!(op, Op::Take { leaves: Leaves::Rest | Leaves::Remnant, .. }));
        let repeats = stays && (!uses_up || self.next == Next::FirstOrMingled);
        Self {
            repeats: self.repeats || (self.folds && repeats),
            // A node that answers each of many copies sends any number of answers at one moment. Other
            // sends stay apart, since two requests that passed for many could run up a counter without end.
            folds_timed: self.folds_timed || (self.folds && (stays || drains)),
            ..self
        }
    }

    /// What sending `message` makes of the next `symbol` of an open channel.
    #[inline(always)]
    pub(super) fn push(self, message: MessageId, symbol: Symbol) -> Rewrite {
        let held = symbol & Symbol::from(link::HELD);
        let is_ageless =
            symbol & Symbol::from(if self.folds { link::HELD } else { link::SLOW }) != 0;
        let ticks = if is_ageless { 0 } else { Symbol::from(self.ticks) };
        let (is_unordered, mingles) = (self.next == Next::Any, self.next == Next::FirstOrMingled);
        let last = if self.folds && !is_unordered { tag::LAST } else { 0 };
        let many = if self.repeats && (ticks == 0 || mingles) { tag::MANY } else { 0 };
        let new = message.0 | held | last | many | (ticks * tag::ONE_TICK);
        let Some(other) = MessageId::of(symbol) else { return Rewrite::to([new, symbol]) };
        let is_last = symbol & tag::LAST != 0;
        let is_alike = ticks == 0 || (self.folds_timed && symbol & tag::TICKS == new & tag::TICKS);
        let is_beside = is_unordered || (is_last && is_alike && mingles && symbol & many != 0);
        if self.folds && other == message && is_alike && (is_unordered || is_last) {
            Rewrite::to([new | tag::MANY])
        } else if is_beside && other > message {
            Rewrite::to([new, symbol])
        } else if is_beside {
            Rewrite::to([symbol]).and_on()
        } else {
            Rewrite::to([symbol & !tag::LAST]).and_on()
        }
    }
}
