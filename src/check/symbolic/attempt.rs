//! Saturation under one layout, a round at a time.

use super::Engine;
use super::discover::Known;
use super::forest::{Forest, Set, Stoppable, Watermark};
use super::layout::{Layout, Wiring};
use super::relation::Relations;
use crate::check::limits::Guard;
use crate::system::rules::Rules;
use crate::system::slot::NodeIx;
use num_bigint::BigUint;

pub(super) struct Attempt {
    pub order: Vec<NodeIx>,
    /// The rows that the last round found, and how many they are.
    pub reached: Set,
    pub states: BigUint,
    layout: Layout,
    forest: Forest,
    relations: Relations,
    known: Known,
    /// What each round starts from, if not the first rows.
    saved: Option<Set>,
}

impl Attempt {
    pub fn new(
        rules: &Rules,
        wiring: &Wiring,
        order: Vec<NodeIx>,
        guard: &Guard,
        collect_at: u64,
    ) -> Self {
        let layout = Layout::new(rules, wiring, &order);
        let forest = Forest::new(layout.slots.clone(), guard.clone(), collect_at);
        let mut relations = Relations::new();
        let known = Known::new(&mut relations, guard.meter());
        Self {
            order,
            reached: Set::EMPTY,
            states: BigUint::ZERO,
            layout,
            forest,
            relations,
            known,
            saved: None,
        }
    }

    pub fn engine<'a>(&'a mut self, rules: &'a mut Rules) -> Engine<'a> {
        let Self { layout, forest, relations, known, .. } = self;
        let queue_limit = rules.scenario.longest_queue();
        Engine { rules, layout, forest, relations, known, queue_limit, pause_at: u64::MAX }
    }

    pub fn work(&self) -> u64 {
        self.forest.work
    }

    pub fn is_complete(&self) -> bool {
        self.known.is_complete
    }

    /// Saturates for about `effort`, and says whether this layout has gone as far as it can.
    ///
    /// Each round starts over and finds its way back through the cache. Going on from the ragged,
    /// partial set would be slower, and is done only when the cache has had to be freed.
    pub fn advance(&mut self, rules: &mut Rules, effort: u64) -> Stoppable<bool> {
        if self.known.is_complete {
            return Ok(true);
        }
        let (mut saved, pause_at) = (self.saved, self.work().saturating_add(effort));
        let mut engine = self.engine(rules);
        engine.pause_at = pause_at;
        engine.add_steps(engine.rules.common_steps.clone())?;
        let reached = loop {
            let start = saved.map_or_else(
                || engine.layout.set_of(engine.forest, engine.rules.starts.keys()),
                Ok,
            )?;
            let mut reached = engine.reach(start)?;
            engine.known.is_complete = !engine.is_paused();
            if !engine.forest.is_crowded {
                break reached;
            }
            if reached == start {
                // Collecting as often again would never get any further.
                engine.forest.allow_more_garbage();
            }
            engine.collect_if_crowded(Watermark::START, std::slice::from_mut(&mut reached));
            saved = Some(reached);
        };
        (self.saved, self.reached, self.states) = (saved, reached, self.forest.count(reached));
        Ok(self.known.is_complete || self.known.outgrew_layout)
    }
}
