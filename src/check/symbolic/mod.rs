//! The symbolic engine: saturation over decision diagrams. It knows nothing of any protocol.

mod attempt;
mod cache;
mod discover;
mod forest;
mod image;
mod layers;
mod layout;
mod liveness;
mod meetings;
mod memory;
mod paths;
mod preimage;
mod prune;
mod race;
mod recovery;
mod relation;
mod saturate;
mod search;
mod select;
mod sets;
mod worst;

pub(super) use search::{Saturation, Strategy};

use crate::system::rules::Rules;
use cache::{Key, Tag};
use discover::Known;
use forest::{Edge, Forest, Level, Set, Stoppable, Watermark};
use layout::Layout;
use relation::Relations;

/// The diagrams of one layout, at work on the rules of one system.
struct Engine<'a> {
    rules: &'a mut Rules,
    layout: &'a Layout,
    forest: &'a mut Forest,
    relations: &'a mut Relations,
    known: &'a mut Known,
    queue_limit: u32,
    /// Saturation returns what it has when the forest's work reaches this.
    pause_at: u64,
}

impl AsMut<Forest> for Engine<'_> {
    fn as_mut(&mut self) -> &mut Forest {
        self.forest
    }
}

impl Engine<'_> {
    #[inline]
    fn is_paused(&self) -> bool {
        self.forest.work >= self.pause_at || self.forest.is_crowded
    }

    /// Looks an operation up, or else works it out and remembers it.
    #[inline(always)]
    fn cached(
        &mut self,
        tag: Tag,
        a: Set,
        b: Set,
        operand: u32,
        compute: impl FnOnce(&mut Self) -> Stoppable,
    ) -> Stoppable {
        memory::cached(self, Key::new(tag, a, b, operand), |_| false, compute)
    }

    /// The node with the symbols of `set` and the children that `child` gives them.
    #[inline(always)]
    fn map(
        &mut self,
        set: Set,
        mut child: impl FnMut(&mut Self, Level, Edge) -> Stoppable,
    ) -> Stoppable {
        let (base, level) = (self.forest.stack.len(), self.forest.level(set));
        for position in self.forest.span(set) {
            let edge = self.forest.edge(position);
            let child = child(self, level, edge)?;
            self.forest.push(edge.symbol, child);
        }
        self.forest.make(level, base)
    }

    /// If memory is short, frees the sets made since `since`, except `roots`.
    fn collect_if_crowded(&mut self, since: Watermark, roots: &mut [Set]) {
        if self.forest.is_crowded {
            self.forest.collect(since, roots);
            self.known.forget_sets();
        }
    }
}
