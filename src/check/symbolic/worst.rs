//! How many ticks can pass, after the last fault, before a liveness goal is out of reach for good.

use super::Engine;
use super::forest::{Set, Stoppable};
use super::relation::{Relation, Relations};
use crate::check::findings::{Findings, Longest};
use crate::check::way::Way;
use crate::run::Run;
use crate::spec::Micros;
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Cause, Step};

fn is_tick(step: &Step) -> bool {
    step.cause == Cause::Wait
}

impl Engine<'_> {
    /// Rules out the liveness goals that cannot be met once enough ticks have passed, and returns rows
    /// that hold every fair cycle through the others.
    pub fn time_liveness(
        &mut self,
        reachable: Set,
        unit: Micros,
        findings: &mut Findings,
    ) -> Stoppable {
        let known = self.known.steps.clone();
        let mut calm = |keep: fn(&Step) -> bool| {
            self.relation(&known, Relations::add, |step| !step.is_disturbance() && keep(step))
        };
        let (instant, tick, traffic) =
            (calm(|step| !is_tick(step)), calm(is_tick), calm(|step| step.sends_traffic));
        // Where no clock runs, time passes and changes nothing.
        let tick = if self.relations.has_no_steps(tick) { Relation::DONE } else { tick };
        let endings = self.relation(&known, Relations::add_guard, |step| {
            step.is_disturbance() && step.duty().is_some()
        });
        let (calm, goals) =
            (self.stuck(reachable, endings)?, findings.open(|kind| kind == Kind::Liveness));
        let meeting = goals.iter().map(|&(_, target)| match target.is_about_states() {
            true => self.select(calm, target),
            false => self.preimage(calm, calm, traffic),
        });
        let meeting = meeting.collect::<Stoppable<Vec<_>>>()?;

        // Saturating under fewer steps leaves nothing that would be right for all of them.
        self.forest.cache.clear();
        let all = std::mem::replace(&mut self.known.all, instant);
        let layers = self.layers(calm, tick, &meeting);
        self.known.all = all;
        let layers = layers?;

        let mut endless = Set::EMPTY;
        for (&(goal, target), &meeting) in goals.iter().zip(&meeting) {
            let mut ticks = layers.len();
            while ticks > 0 && self.forest.intersect(layers[ticks - 1], meeting)? == Set::EMPTY {
                ticks -= 1;
            }
            if ticks == layers.len() {
                endless = layers[ticks - 1];
                continue;
            }
            let run = match ticks > 1 && findings.longest.is_some() {
                true => {
                    let way = self.narrowed(&layers[..ticks], meeting, [instant, tick])?;
                    Some(self.longest_run(reachable, &way, target)?)
                }
                false => None,
            };
            findings.outlast(Longest { goal, time: ticks.saturating_sub(1) as Micros * unit, run });
        }
        Ok(endless)
    }

    /// Layer `k` has the rows that can come `k` ticks or more after the last fault. The last has no row of
    /// any of `meeting`, or else is the same as all that would follow it.
    fn layers(&mut self, calm: Set, tick: Relation, meeting: &[Set]) -> Stoppable<Vec<Set>> {
        let (watermark, mut layers, mut met) =
            (self.forest.watermark(), vec![calm], meeting.to_vec());
        loop {
            let layer = layers[layers.len() - 1];
            while let Some(&meeting) = met.last()
                && self.forest.intersect(layer, meeting)? == Set::EMPTY
            {
                met.pop();
            }
            if met.is_empty() {
                return Ok(layers);
            }
            let ticked = self.image(layer, tick)?;
            let mut next = self.reach(ticked)?;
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

    /// For each of `layers`, a few rows that lead on, through one tick to each later layer, into `meeting`.
    fn narrowed(
        &mut self,
        layers: &[Set],
        meeting: Set,
        [instant, tick]: [Relation; 2],
    ) -> Stoppable<Vec<Set>> {
        let mut way = layers.to_vec();
        for index in (0..layers.len()).rev() {
            let last = match way.get(index + 1) {
                Some(&next) => self.preimage(layers[index], next, tick)?,
                None => self.forest.intersect(layers[index], meeting)?,
            };
            let last = self.forest.first(last)?;
            way[index] = self.reaching(layers[index], last, instant)?;
        }
        Ok(way)
    }

    /// A run into the first set of `way` and through them all, up to the step that leaves `target` behind.
    fn longest_run(&mut self, reachable: Set, way: &[Set], target: Target) -> Stoppable<Run> {
        let mut run = self.any_path(None, way[0], reachable)?.expect("every row can be reached");
        let Self { rules, layout, forest, .. } = self;
        let has = |set, row: &Row| layout.contains(forest, set, row);
        for pair in way.windows(2) {
            let stays = |step: &Step, next: &Row| {
                !step.is_disturbance() && has(pair[usize::from(is_tick(step))], next)
            };
            let way = Way { guard: &forest.guard, is_allowed: &stays, patience: 0 };
            way.extend(rules, &mut run, &|rules, _, step, _| is_tick(rules.step(step)))?;
        }
        let leaves = |rules: &mut Rules, row: &Row, step, next: &Row| {
            target.is_met_by(rules.step(step))
                || (rules.meets(target, row.locals()) && !rules.meets(target, next.locals()))
        };
        let is_instant = |step: &Step, next: &Row| {
            !step.is_disturbance() && !is_tick(step) && has(reachable, next)
        };
        // This model's runs may end at the bound instead, which is for another search to report.
        let way = Way { guard: &forest.guard, is_allowed: &is_instant, patience: 0 };
        for (step, row) in way.seek(rules, run.end(), &leaves)?.unwrap_or_default() {
            run.push(step, row);
        }
        Ok(run)
    }
}
