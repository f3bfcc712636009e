//! Saturation under one layout, a round at a time.

use super::Engine;
use super::discover::Known;
use super::forest::{Forest, Set, Stoppable, Watermark};
use super::layout::{Layout, Order, Wiring};
use super::relation::Relations;
use crate::check::limits::Guard;
use crate::system::rules::Rules;
use num_bigint::BigUint;

pub(super) struct Attempt {
    pub order: Order,
    /// The rows that the last round found.
    pub reached: Set,
    /// How many each round found.
    pub counts: Vec<BigUint>,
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
        order: Order,
        guard: &Guard,
        collect_at: u64,
    ) -> Self {
        let layout = Layout::new(rules, wiring, &order);
        let forest = Forest::new(layout.slots.clone(), guard, collect_at);
        let mut relations = Relations::new();
        let known = Known::new(rules.scenario.nodes, &mut relations, guard.meter());
        Self {
            order,
            reached: Set::EMPTY,
            counts: Vec::new(),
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

    pub fn states(&self) -> &BigUint {
        self.counts.last().expect("it has had a round")
    }

    /// It is 0 while the diagrams pay off.
    pub fn work_per_state(&self) -> u64 {
        u64::try_from(BigUint::from(self.work()) / self.states()).expect("it is at most the work")
    }

    pub fn is_complete(&self) -> bool {
        self.known.is_complete
    }

    /// Saturates for about `effort`, and says whether this layout has gone as far as it can.
    ///
    /// Each round starts over and finds its way back through the cache. Going on from the ragged,
    /// partial set would be slower, and is done only when the cache has had to be freed.
    pub fn advance(&mut self, rules: &mut Rules, effort: u64) -> Stoppable<bool> {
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
        (self.saved, self.reached) = (saved, reached);
        self.counts.push(self.forest.count(reached));
        Ok(self.known.is_complete || self.known.outgrew_layout)
    }
}
