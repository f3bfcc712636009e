//! Finding the steps that a set of rows needs.
//!
//! A handler runs only on a node state and a message that some reachable row holds together. Of the
//! node's slot and the channel's, the upper one looks down to see what the other holds. The lower levels
//! must have been discovered first.

use super::Engine;
use super::cache::Tag;
use super::forest::{Closure, Edge, Level, Set, Stoppable};
use super::meetings::{Meetings, Party};
use super::relation::{Relation, Relations};
use crate::check::limits::Meter;
use crate::system::book::Book;
use crate::system::local::LocalId;
use crate::system::slot::{Channel, MessageId, NodeIx, Slot, Symbol};
use crate::system::step::StepId;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// What has been discovered so far.
pub(super) struct Known {
    /// Every step that has been added.
    pub all: Relation,
    /// On so many levels from the top, saturation has been given fewer.
    pub narrowed_levels: Level,
    /// Those that cross the protocol's bound.
    pub crossing: Relation,
    pub steps: Vec<StepId>,
    /// Whether saturation has ended, so that no step is left to discover.
    pub is_complete: bool,
    /// How often rows have been dropped for the length of a queue.
    pub overflows: u64,
    /// Whether a step uses a channel that the layout leaves out.
    pub outgrew_layout: bool,
    /// For the relations, and the tables here.
    meter: Meter,
    is_added: Vec<bool>,
    /// Numbers each sender and message, so that an inbox is a set of symbols.
    envelopes: IndexSet<(NodeIx, MessageId), FxBuildHasher>,
    meetings: Meetings,
    /// The edges that have been paired with each set of symbols below them.
    paired: FxHashSet<(Level, Symbol, Set)>,
}

impl Known {
    pub fn new(nodes: usize, relations: &mut Relations, meter: Meter) -> Self {
        Self {
            all: relations.empty(),
            narrowed_levels: 0,
            crossing: relations.empty(),
            steps: Vec::new(),
            is_complete: false,
            overflows: 0,
            outgrew_layout: false,
            meter,
            is_added: Vec::new(),
            envelopes: IndexSet::default(),
            meetings: Meetings::new(nodes),
            paired: FxHashSet::default(),
        }
    }

    /// To be called when sets are renumbered.
    pub fn forget_sets(&mut self) {
        self.paired.clear();
    }
}

/// A set of symbols is a node on this level, which no slot has.
const SYMBOLS: Level = Level::MAX - 1;

impl Engine<'_> {
    /// A handler call and its step cost about as much as this many nodes.
    const WORK_PER_STEP: u64 = 16;

    pub fn add_steps(&mut self, steps: impl IntoIterator<Item = StepId>) -> Stoppable<()> {
        for id in steps {
            self.known.is_added.resize(self.rules.steps.len(), false);
            if self.known.is_added[id as usize] {
                continue;
            }
            let step = self.rules.step(id);
            if !self.layout.has_room_for(step) {
                self.known.outgrew_layout = true;
                self.pause_at = 0;
                continue;
            } else if self.relations.is_full() {
                return Err(self.forest.guard().out_of_memory());
            }
            self.known.is_added[id as usize] = true;
            self.known.steps.push(id);
            self.relations.add(self.known.all, step, self.layout);
            if step.crosses_bound() {
                self.relations.add(self.known.crossing, step, self.layout);
            }
            self.forest.spend(Self::WORK_PER_STEP)?;
            let tables = self.known.meetings.bytes() + self.known.paired.capacity() * 13;
            self.known.meter.poll(self.relations.bytes() + tables)?;
            self.forest.guard().poll_with(self.rules)?;
        }
        Ok(())
    }

    /// Discovers every step of `set`, as saturation does on its way.
    pub fn discover(&mut self, set: Set) -> Stoppable<()> {
        self.discover_within(set, false)
    }

    fn discover_within(&mut self, set: Set, is_mid_queue: bool) -> Stoppable<()> {
        if self.forest.is(set, Closure::Saturated) {
            return Ok(());
        }
        self.visit(Tag::Discover, set, is_mid_queue.into(), |engine, level, edge| {
            engine.discover_within(edge.child, engine.forest.stays(level, edge.symbol))?;
            if is_mid_queue { Ok(()) } else { engine.discover_at(level, edge) }
        })
    }

    /// Discovers the steps whose upper read is the first symbol of `edge`.
    #[inline]
    pub fn discover_at(&mut self, level: Level, edge: Edge) -> Stoppable<()> {
        match self.layout.slot(level) {
            Slot::Node(node) => self.discover_at_node(level, node, edge),
            Slot::Channel(channel) => self.discover_at_channel(level, channel, edge),
            _ => Ok(()),
        }
    }

    fn discover_at_node(&mut self, level: Level, node: NodeIx, edge: Edge) -> Stoppable<()> {
        let local = LocalId(edge.symbol);
        let receiver = Party::Receiver(node, local);
        if self.known.meetings.arrive(receiver, true) {
            let own = self.rules.own_steps(local);
            self.add_steps(own)?;
        }
        if !self.known.meetings.has_strangers(receiver) {
            return Ok(());
        }
        let inbox = self.inbox(edge.child, node, false)?;
        self.pair((level, edge.symbol, inbox), receiver, |known, envelope| {
            let (from, message) = known.envelopes[envelope as usize];
            (local, from, message)
        })
    }

    /// Adds the `delivery` that `upper`, a symbol on a level, makes with each of the symbols below it.
    fn pair(
        &mut self,
        (level, symbol, below): (Level, Symbol, Set),
        upper: Party,
        delivery: impl Fn(&Known, Symbol) -> (LocalId, NodeIx, MessageId),
    ) -> Stoppable<()> {
        if !self.known.paired.insert((level, symbol, below)) {
            return Ok(());
        }
        for position in self.forest.span(below) {
            let (local, from, message) = delivery(self.known, self.forest.edge(position).symbol);
            if self.known.meetings.meet(upper, (local, from, message)) {
                let steps = self.rules.delivery(local, from, message);
                self.add_steps(steps)?;
            }
        }
        self.forest.spend(self.forest.span(below).len() as u64)
    }

    fn discover_at_channel(&mut self, level: Level, channel: Channel, edge: Edge) -> Stoppable<()> {
        let Some(message) = MessageId::of(edge.symbol) else { return Ok(()) };
        let (envelope, receiver) =
            (Party::Envelope(channel, message), self.layout.node_level(channel.to));
        if self.known.meetings.arrive(envelope, level > receiver) {
            let mishaps = self.rules.mishaps(channel, message);
            self.add_steps(mishaps)?;
        }
        if level < receiver && self.known.meetings.has_strangers(envelope) {
            let locals = self.locals(edge.child, receiver)?;
            self.pair((level, edge.symbol, locals), envelope, |_, local| {
                (LocalId(local), channel.from, message)
            })?;
        }
        if self.rules.is_unordered() {
            self.visit(Tag::DiscoverAlong, edge.child, 0, |engine, level, edge| {
                engine.discover_at_channel(level, channel, edge)
            })?;
        }
        Ok(())
    }

    /// Calls `each` on the edges of `set`, unless that has been done before.
    fn visit(
        &mut self,
        tag: Tag,
        set: Set,
        operand: u32,
        each: impl Fn(&mut Self, Level, Edge) -> Stoppable<()>,
    ) -> Stoppable<()> {
        self.cached(tag, set, Set::EMPTY, operand, |engine| {
            let level = engine.forest.level(set);
            engine
                .forest
                .span(set)
                .try_for_each(|position| each(engine, level, engine.forest.edge(position)))?;
            engine.forest.spend(1)?;
            Ok(Set::EMPTY)
        })?;
        Ok(())
    }

    /// The symbols that `set` has on the level of a node.
    fn locals(&mut self, set: Set, node: Level) -> Stoppable {
        self.cached(Tag::Locals, set, Set::EMPTY, node.into(), |engine| {
            let (base, has_arrived) = (engine.forest.stack.len(), engine.forest.level(set) == node);
            let mut below = Set::EMPTY;
            for position in engine.forest.span(set) {
                let edge = engine.forest.edge(position);
                if has_arrived {
                    engine.forest.push(edge.symbol, Set::END);
                } else {
                    let locals = engine.locals(edge.child, node)?;
                    below = engine.forest.union(below, locals)?;
                }
            }
            if has_arrived { engine.forest.make(SYMBOLS, base) } else { Ok(below) }
        })
    }

    /// The envelopes in `set` that could be delivered to `node` next.
    fn inbox(&mut self, set: Set, node: NodeIx, is_mid_queue: bool) -> Stoppable {
        let level = self.forest.level(set);
        if level > self.layout.last_inbox[usize::from(node)] {
            return Ok(Set::EMPTY);
        }
        self.cached(
            Tag::Inbox,
            set,
            Set::EMPTY,
            u32::from(node) << 1 | u32::from(is_mid_queue),
            |engine| {
                let is_next = !is_mid_queue || engine.rules.is_unordered();
                let sender = match engine.layout.slot(level) {
                    Slot::Channel(channel) if channel.to == node && is_next => Some(channel.from),
                    _ => None,
                };
                let (base, mut below) = (engine.forest.stack.len(), Set::EMPTY);
                for position in engine.forest.span(set) {
                    let edge = engine.forest.edge(position);
                    if let Some(envelope) = sender.zip(MessageId::of(edge.symbol)) {
                        engine.forest.push(
                            engine.known.envelopes.insert_full(envelope).0 as Symbol,
                            Set::END,
                        );
                    }
                    let inbox =
                        engine.inbox(edge.child, node, engine.forest.stays(level, edge.symbol))?;
                    below = engine.forest.union(below, inbox)?;
                }
                let here = engine.forest.merge(SYMBOLS, base)?;
                engine.forest.union(here, below)
            },
        )
    }
}
