//! One state of the whole system.

use super::local::LocalId;
use super::op::{Op, Tables};
use super::slot::{Channel, MessageId, NodeIx, Place, Slot, Symbol, link};
use super::step::{Step, Sweep};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};

/// A state of a [`System`](crate::System): every node, channel and fault budget.
///
/// It means something only to the system that made it.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Row(pub(crate) Vec<Token>);

/// One symbol of a slot's word. A row lists them by slot, nodes first. It leaves out an untouched
/// budget and the end of a link that is not severed, so that idle channels cost nothing.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Token {
    place: Place,
    pub symbol: Symbol,
}

impl Row {
    pub(crate) fn of_nodes(locals: impl IntoIterator<Item = LocalId>) -> Self {
        let token =
            |(node, local): (usize, LocalId)| Token::new(Slot::Node(node as NodeIx), local.0);
        Self(locals.into_iter().enumerate().map(token).collect())
    }

    pub(crate) fn local(&self, node: NodeIx) -> LocalId {
        LocalId(self.0[usize::from(node)].symbol)
    }

    pub(crate) fn locals(&self) -> impl Iterator<Item = LocalId> {
        self.0
            .iter()
            .take_while(|token| matches!(token.slot(), Slot::Node(_)))
            .map(|token| LocalId(token.symbol))
    }

    /// The whole word in `slot`, with its last symbol even if that is left out of the row.
    pub(crate) fn word(&self, slot: Slot) -> impl DoubleEndedIterator<Item = Symbol> {
        let (tokens, place) = (&self.0[self.start_of(slot)..], Place::of(slot));
        let tokens = &tokens[..tokens.iter().take_while(|token| token.place == place).count()];
        let is_whole = tokens.last().is_some_and(|token| !slot.goes_on_after(token.symbol));
        tokens.iter().map(|token| token.symbol).chain((!is_whole).then(|| self.implied(slot)))
    }

    #[inline]
    fn start_of(&self, slot: Slot) -> usize {
        const SHORT: usize = 64;
        let place = Place::of(slot);
        match slot {
            Slot::Node(node) => usize::from(node),
            // A short row is quicker to count through than to search.
            _ if self.0.len() <= SHORT => {
                self.0.iter().map(|token| u32::from(token.place < place)).sum::<u32>() as usize
            }
            _ => self.0.partition_point(|token| token.place < place),
        }
    }

    /// The last symbol of a word, where the row leaves it out.
    fn implied(&self, slot: Slot) -> Symbol {
        let Slot::Channel(Channel { from, to }) = slot else { return 0 };
        (self.local(from).as_sender() | self.local(to).as_receiver()).into()
    }

    /// Whether `channel` has any of these [`link`](super::slot::link) flags.
    pub(crate) fn link_has(&self, channel: Channel, flags: link::Flags) -> bool {
        self.word(Slot::Channel(channel))
            .next_back()
            .is_some_and(|link| link & Symbol::from(flags) != 0)
    }

    /// By channel, and then in the channel's order.
    pub(crate) fn in_flight(&self) -> impl Iterator<Item = (Channel, MessageId)> {
        self.0.iter().filter_map(|token| token.message())
    }

    /// Each channel that is not idle, with what the row lists of its word.
    #[inline]
    pub(crate) fn queues(&self) -> impl Iterator<Item = (Channel, &[Token])> {
        let words = self.0.chunk_by(|a, b| a.place == b.place);
        words.filter_map(|word| Some((word[0].slot().channel()?, word)))
    }

    /// `is_dropped` is given the receiver's state, the channel and the message.
    #[inline]
    pub(crate) fn drop_messages(
        &mut self,
        mut is_dropped: impl FnMut(LocalId, Channel, MessageId) -> bool,
    ) {
        let mut kept = 0;
        for at in 0..self.0.len() {
            let token = self.0[at];
            if !token.message().is_some_and(|(on, it)| is_dropped(self.local(on.to), on, it)) {
                self.0[kept] = token;
                kept += 1;
            }
        }
        self.0.truncate(kept);
    }

    pub(crate) fn is_quiet(&self) -> bool {
        self.in_flight().next().is_none()
    }

    /// The number of its zone, and the rest.
    pub(crate) fn split_zone(&self) -> (Symbol, &[Token]) {
        match self.0.split_last() {
            Some((last, rest)) if last.slot() == Slot::Zone => (last.symbol, rest),
            _ => (0, &self.0),
        }
    }

    pub(super) fn set_zone(&mut self, symbol: Symbol) {
        self.0.truncate(self.split_zone().1.len());
        self.0.extend(is_listed(Slot::Zone, symbol).then(|| Token::new(Slot::Zone, symbol)));
    }

    /// Writes the state after `part` of each operation of `step` into `next`, and says whether those
    /// are enabled.
    #[inline]
    pub(super) fn apply(
        &self,
        step: &Step,
        part: impl Fn(Op) -> Option<Op>,
        tables: &mut impl Tables,
        next: &mut Self,
    ) -> bool {
        if (step.sweep == Some(Sweep::RequireQuiet) && !self.is_quiet())
            || step.gate.is_some_and(|(slot, op)| !self.allows(slot, op, tables))
        {
            return false;
        }
        next.0.clone_from(&self.0);
        let mut operate = |(slot, op)| part(op).is_none_or(|op| next.operate(slot, op, tables));
        let Some(tick @ Sweep::Tick { .. }) = step.sweep else {
            return step.ops.iter().copied().all(operate);
        };
        let mut ops: SmallVec<[_; 16]> = self
            .0
            .iter()
            .filter_map(|token| Some((token.slot(), tick.op(token.slot())?)))
            .collect();
        ops.dedup();
        ops.into_iter().all(&mut operate)
    }

    fn allows(&self, slot: Slot, mut op: Op, tables: &mut impl Tables) -> bool {
        let (mut at, place) = (self.start_of(slot), Place::of(slot));
        loop {
            match op.read(self.listed(at, place).unwrap_or_else(|| self.implied(slot)), tables) {
                Some(rewrite) if rewrite.goes_on => (at, op) = (at + 1, op.deeper()),
                rewrite => return rewrite.is_some(),
            }
        }
    }

    #[inline]
    fn listed(&self, at: usize, place: Place) -> Option<Symbol> {
        self.0.get(at).filter(|token| token.place == place).map(|token| token.symbol)
    }

    /// Runs `op` along the word in `slot`, and says whether it is enabled.
    pub(super) fn operate(&mut self, slot: Slot, mut op: Op, tables: &mut impl Tables) -> bool {
        let (mut at, place) = (self.start_of(slot), Place::of(slot));
        loop {
            let mut old = self.listed(at, place);
            let Some(rewrite) = op.read(old.unwrap_or_else(|| self.implied(slot)), tables) else {
                return false;
            };
            for &symbol in rewrite.symbols() {
                if is_listed(slot, symbol) {
                    match old.take() {
                        Some(_) => self.0[at].symbol = symbol,
                        None => self.0.insert(at, Token { place, symbol }),
                    }
                    at += 1;
                }
            }
            if old.is_some() {
                self.0.remove(at);
            }
            if !rewrite.goes_on {
                return true;
            }
            op = op.deeper();
        }
    }

    pub(crate) fn is_beyond_bound(&self) -> bool {
        self.locals().any(|local| local == LocalId::BEYOND_BOUND)
    }

    /// The first channel that holds more than `limit` messages.
    pub(crate) fn queue_over(&self, limit: u32) -> Option<Channel> {
        self.0.windows(limit as usize + 1).find_map(|tokens| {
            let last = tokens[limit as usize];
            Some(last.message().filter(|_| tokens[0].place == last.place)?.0)
        })
    }
}

#[inline]
fn is_listed(slot: Slot, symbol: Symbol) -> bool {
    match slot {
        Slot::Node(_) => true,
        Slot::Channel(_) => {
            MessageId::of(symbol).is_some() || symbol & Symbol::from(link::SEVERED) != 0
        }
        _ => symbol > 0,
    }
}

impl Hash for Token {
    /// As one word, since rows are hashed more than anything else is done to them.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(u64::from(self.place.0) << 32 | u64::from(self.symbol));
    }
}

impl Token {
    fn new(slot: Slot, symbol: Symbol) -> Self {
        Self { place: Place::of(slot), symbol }
    }

    #[inline]
    pub fn slot(self) -> Slot {
        self.place.slot()
    }

    fn message(self) -> Option<(Channel, MessageId)> {
        Some((self.slot().channel()?, MessageId::of(self.symbol)?))
    }
}
