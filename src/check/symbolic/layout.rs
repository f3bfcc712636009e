//! Which slot lies on which level. This order decides the size of every diagram.

use super::forest::{Forest, Level, Set, Stoppable};
use crate::Scenario;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::slot::{Channel, NodeIx, Slot, Symbol};
use crate::system::step::Step;
use crate::system::time::Clocks;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use std::cmp::Ordering;
use std::collections::BTreeMap;

/// The channels that known steps use. The others stay out of the diagrams, so that a ring of 100
/// nodes has 100 channels and not 10,000.
#[derive(Default)]
pub(super) struct Wiring {
    /// How many steps use each channel.
    uses: BTreeMap<Channel, u32>,
    steps_read: usize,
    has_read_starts: bool,
}

impl Wiring {
    /// Reads the steps made since last time, and says whether they use a new channel.
    pub fn update(&mut self, rules: &Rules) -> bool {
        let known = self.uses.len();
        if !std::mem::replace(&mut self.has_read_starts, true) {
            let slots = rules.starts.keys().flat_map(|row| &row.0).map(|token| token.slot());
            self.uses.extend(slots.filter_map(Slot::channel).map(|channel| (channel, 0)));
        }
        for channel in rules.steps[self.steps_read..].iter().flat_map(channels_used_by) {
            *self.uses.entry(channel).or_default() += 1;
        }
        self.steps_read = rules.steps.len();
        self.uses.len() > known
    }

    /// Whether every channel can have a level, with room left for the other slots.
    pub fn fits_levels(&self) -> bool {
        self.uses.len() <= 250 * 250
    }

    /// The orders of the nodes that are worth trying.
    pub fn orders(&self, rules: &Rules) -> IndexSet<Order> {
        let (by_id, tour): (Vec<_>, _) = (rules.nodes().collect(), self.tour(rules));
        let reversed = |order: &[NodeIx]| order.iter().copied().rev().collect();
        let orders = [by_id.clone(), reversed(&tour), reversed(&by_id), tour];
        orders.into_iter().map(|nodes| Order { nodes, is_mirrored: false }).collect()
    }

    /// Whether the reverse of `channel` is used as well.
    fn is_two_way(&self, channel: Channel) -> bool {
        self.uses.contains_key(&channel.reverse())
    }

    /// The mirror image of `order`, if that is a different layout.
    pub fn mirror(&self, order: &Order) -> Option<Order> {
        let differs = self.uses.keys().any(|&channel| self.is_two_way(channel));
        differs.then(|| Order { is_mirrored: !order.is_mirrored, ..order.clone() })
    }

    /// The nodes in the order in which messages tend to travel: each is followed by the one that it
    /// talks to most. On a ring that is the ring's order, whatever the ids.
    fn tour(&self, rules: &Rules) -> Vec<NodeIx> {
        let mut left: Vec<NodeIx> = rules.nodes().collect();
        let mut tour = Vec::from_iter(left.pop());
        while let Some(&from) = tour.last().filter(|_| !left.is_empty()) {
            let traffic =
                |&index: &usize| (self.uses.get(&Channel { from, to: left[index] }), index);
            let next = (0..left.len()).max_by_key(traffic).expect("some node is left");
            tour.push(left.remove(next));
        }
        tour
    }
}

fn channels_used_by(step: &Step) -> impl Iterator<Item = Channel> {
    let ops = step.ops.iter().filter(|(_, op)| !op.is_idle_on_unused_channel());
    ops.filter_map(|(slot, _)| slot.channel())
}

/// The choices that make a layout.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(super) struct Order {
    nodes: Vec<NodeIx>,
    /// Whether each node lies below its two-way channels, and not above them.
    is_mirrored: bool,
}

pub(super) struct Layout {
    /// From the root down.
    pub slots: Vec<Slot>,
    levels: FxHashMap<Slot, Level>,
    node_levels: Vec<Level>,
    /// For each node, the level of its lowest incoming channel, or 0.
    pub last_inbox: Vec<Level>,
}

impl Layout {
    /// The budgets, and then each node in `order` with its clocks and the channels between it and later nodes.
    /// The monitors come last, so that they see only steps that are enabled.
    ///
    /// The two directions of a pair stay together, those of the farthest peer next to the node. A channel with no reverse that
    /// leads to a later node goes above its sender, where saturation can append to it all at once.
    pub fn new(
        rules: &Rules,
        wiring: &Wiring,
        Order { nodes: order, is_mirrored }: &Order,
    ) -> Self {
        let mut places = vec![0; order.len()];
        for (place, &node) in order.iter().enumerate() {
            places[usize::from(node)] = place;
        }
        let mut body: Vec<_> = rules.nodes().map(Slot::Node).collect();
        if let Clocks::Ticks(_) = rules.semantics.clocks {
            body.extend(rules.nodes().map(Slot::Clocks));
        }
        body.extend(wiring.uses.keys().copied().map(Slot::Channel));
        body.sort_by_key(|&slot| match slot {
            Slot::Channel(channel) => {
                let [from, to] = [channel.from, channel.to].map(|node| places[usize::from(node)]);
                let peer = from.max(to) as isize;
                let (side, rank) = match wiring.is_two_way(channel) {
                    true if *is_mirrored => (Ordering::Less, peer),
                    false if from < to => (Ordering::Less, -peer),
                    _ => (Ordering::Greater, -peer),
                };
                (from.min(to), side, rank, from > to)
            }
            Slot::Node(node) | Slot::Clocks(node) => {
                (places[usize::from(node)], Ordering::Equal, 0, false)
            }
            _ => unreachable!("the body has no such slot"),
        });
        let budgets = rules
            .scenario
            .budgets()
            .filter(|&(_, budget)| budget != Scenario::UNLIMITED)
            .map(|(fault, _)| Slot::Spent(fault));
        let monitors = (0..rules.locals.monitors.len() as u16).map(Slot::Monitor);
        let slots: Vec<_> = budgets.chain(body).chain(monitors).collect();
        let levels: FxHashMap<_, _> = slots.iter().copied().zip(0..).collect();
        let mut last_inbox = vec![0; order.len()];
        for (&slot, level) in slots.iter().zip(0..) {
            if let Slot::Channel(channel) = slot {
                last_inbox[usize::from(channel.to)] = level;
            }
        }
        let node_levels = rules.nodes().map(|node| levels[&Slot::Node(node)]).collect();
        Self { slots, levels, node_levels, last_inbox }
    }

    pub fn slot(&self, level: Level) -> Slot {
        self.slots[usize::from(level)]
    }

    /// `None` for a channel that is left out.
    pub fn level(&self, slot: Slot) -> Option<Level> {
        self.levels.get(&slot).copied()
    }

    pub fn node_level(&self, node: NodeIx) -> Level {
        self.node_levels[usize::from(node)]
    }

    pub fn has_room_for(&self, step: &Step) -> bool {
        channels_used_by(step).all(|channel| self.levels.contains_key(&Slot::Channel(channel)))
    }

    /// The path that spells `row`.
    fn spell<'a>(&'a self, row: &'a Row) -> impl DoubleEndedIterator<Item = (Level, Symbol)> + 'a {
        let levels = self.slots.iter().enumerate();
        levels.flat_map(|(level, &slot)| row.word(slot).map(move |symbol| (level as Level, symbol)))
    }

    pub fn set_of<'a>(
        &self,
        forest: &mut Forest,
        rows: impl IntoIterator<Item = &'a Row>,
    ) -> Stoppable {
        rows.into_iter().try_fold(Set::EMPTY, |set, row| {
            let path = self
                .spell(row)
                .rev()
                .try_fold(Set::END, |child, (level, symbol)| forest.single(level, symbol, child))?;
            forest.union(set, path)
        })
    }

    pub fn contains(&self, forest: &Forest, set: Set, row: &Row) -> bool {
        self.spell(row).fold(set, |set, (_, symbol)| forest.follow(set, symbol)) == Set::END
    }
}
