//! Which slot lies on which level. This order decides the size of every diagram.

use super::forest::{Forest, Level, Outcome, Set};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::slot::{Channel, Fault, NodeIx, Slot, Symbol};
use crate::system::step::Step;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The channels that known steps use. The others stay out of the diagrams, so that a ring of 100
/// nodes has 100 channels and not 10,000.
#[derive(Default)]
pub(super) struct Wiring {
    /// How many steps use each channel.
    uses: BTreeMap<Channel, u32>,
    steps_read: usize,
}

impl Wiring {
    /// Reads the steps made since last time, and says whether they use a new channel.
    pub fn update(&mut self, rules: &Rules) -> bool {
        let known = self.uses.len();
        for (channel, _) in rules.initial.in_flight() {
            self.uses.entry(channel).or_default();
        }
        for channel in rules.steps[self.steps_read..].iter().flat_map(channels_used_by) {
            *self.uses.entry(channel).or_default() += 1;
        }
        self.steps_read = rules.steps.len();
        self.uses.len() > known
    }
}

fn channels_used_by(step: &Step) -> impl Iterator<Item = Channel> {
    step.ops.iter().filter_map(|&(slot, op)| match slot {
        Slot::Channel(channel) if !op.is_idle_on_unused_channel() => Some(channel),
        _ => None,
    })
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
    pub fn new(rules: &Rules, wiring: &Wiring) -> Self {
        let order: Vec<_> = rules.nodes().collect();
        let mut place = vec![0_i32; order.len()];
        for (index, &node) in order.iter().enumerate() {
            place[usize::from(node)] = index as i32;
        }
        let place = |node: NodeIx| place[usize::from(node)];
        let budgets =
            Fault::ALL.into_iter().filter(|&fault| rules.scenario.budgets()[fault as usize].2 > 0);
        let mut slots: Vec<_> =
            budgets.map(Slot::Spent).chain(rules.nodes().map(Slot::Node)).collect();
        slots.extend(wiring.uses.keys().copied().map(Slot::Channel));
        slots.sort_by_key(|&slot| match slot {
            Slot::Spent(_) => (-1, -1, false),
            Slot::Node(node) => (place(node), -1, false),
            Slot::Channel(Channel { from, to }) => {
                (place(from).min(place(to)), place(from).max(place(to)), place(from) > place(to))
            }
        });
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

    pub fn singleton(&self, forest: &mut Forest, row: &Row) -> Outcome {
        self.spell(row)
            .rev()
            .try_fold(Set::END, |child, (level, symbol)| forest.single(level, symbol, child))
    }

    pub fn contains(&self, forest: &Forest, set: Set, row: &Row) -> bool {
        self.spell(row).fold(set, |set, (_, symbol)| forest.follow(set, symbol)) == Set::END
    }
}
