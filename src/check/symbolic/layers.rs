//! What is left of a set of rows ever longer after the last fault.
//!
//! Most rows are passed only once, while things settle. Saturation sheds them a lap at a time, which is
//! far cheaper than to look for cycles among them.

use super::Engine;
use super::forest::{Set, Stoppable};
use super::liveness::Sought;
use super::prune::lap_steps;
use super::relation::{Relation, Relations};
use crate::system::goal::Target;
use crate::system::step::StepId;
use rustc_hash::FxHashSet;

impl Engine<'_> {
    /// Narrows down where each of `sought` can loop by `steps`. With ticks, a tick is the lap instead.
    pub fn shed_transients(&mut self, sought: &mut [Sought], steps: &[StepId]) -> Stoppable<()> {
        let laps = lap_steps(self.rules, steps);
        let between: FxHashSet<_> =
            steps.iter().filter(|step| laps.binary_search(step).is_err()).collect();
        let (between, others) = self.known.steps.iter().partition(|step| between.contains(step));
        let [lap, between, others] =
            [laps, between, others].map(|steps| self.relation(&steps, Relations::add, |_| true));
        let traffic = self.relation(steps, Relations::add, |step| step.sends_traffic);
        let calm = self.calm_rows(sought[0].reachable)?;
        let targets = sought.iter().map(|it| it.case.target).collect();
        let layers =
            self.saturating_under([between, others], |it| it.layers(calm, lap, targets, traffic))?;
        for it in sought {
            it.looping = self.forest.intersect(it.looping, layers[layers.len() - 1])?;
        }
        Ok(())
    }

    /// The rows in which no fault has yet to end.
    pub fn calm_rows(&mut self, rows: Set) -> Stoppable {
        let mut endings = self.known.steps.clone();
        endings
            .retain(|&id| self.rules.step(id).is_disturbance() && !self.rules.step(id).is_fault());
        if endings.is_empty() {
            return Ok(rows);
        }
        let endings = self.relation(&endings, Relations::add_guard, |_| true);
        self.stuck(rows, endings)
    }

    /// The `rows` that meet `target`, or can send `traffic` if that is the target.
    pub fn unsettled(&mut self, rows: Set, target: Target, traffic: Relation) -> Stoppable {
        match target.is_about_states() {
            true => self.select(rows, target),
            false => self.preimage(rows, Set::ANY, traffic),
        }
    }

    /// Layer `k` has the rows that can come `k` steps of `lap` or more after the last fault, with those that
    /// saturation takes in between. The last has settled every one of `targets`, or else is the same as
    /// all that would follow it.
    pub fn layers(
        &mut self,
        calm: Set,
        lap: Relation,
        mut targets: Vec<Target>,
        traffic: Relation,
    ) -> Stoppable<Vec<Set>> {
        let (watermark, mut layers) = (self.forest.watermark(), vec![calm]);
        // The early layers are the large ones, and seldom settled, so most are not asked.
        let mut asked_at = self.forest.work;
        loop {
            let layer = layers[layers.len() - 1];
            if self.forest.work > asked_at + asked_at / 2 {
                while let Some(&target) = targets.last()
                    && self.unsettled(layer, target, traffic)? == Set::EMPTY
                {
                    targets.pop();
                }
                asked_at = self.forest.work;
            }
            if targets.is_empty() {
                return Ok(layers);
            }
            let lapped = self.image(layer, lap)?;
            let mut next = self.reach(lapped)?;
            while self.forest.is_crowded {
                self.forest.allow_more_garbage();
                layers.push(next);
                self.collect_if_crowded(watermark, &mut layers);
                let part = layers.pop().expect("it was just added");
                next = self.reach(part)?;
            }
            if next == layers[layers.len() - 1] {
                return Ok(layers);
            }
            layers.push(next);
        }
    }
}
