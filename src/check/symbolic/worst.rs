//! How many ticks can pass, after the last fault, before a liveness goal is out of reach for good.

use super::Engine;
use super::forest::{Set, Stoppable};
use super::liveness::Sought;
use super::relation::{Relation, Relations};
use crate::check::findings::{Findings, Longest};
use crate::check::way::Way;
use crate::run::Run;
use crate::spec::Micros;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Cause, Step};

/// The steps that come after the last fault.
#[derive(Clone, Copy)]
struct Calm {
    all: Relation,
    instant: Relation,
    tick: Relation,
    traffic: Relation,
}

fn is_tick(step: &Step) -> bool {
    step.cause == Cause::Wait
}

impl Engine<'_> {
    /// Rules out the goals that cannot be met once enough ticks have passed, and narrows down where the
    /// others can loop.
    pub fn time_liveness(
        &mut self,
        sought: &mut [Sought],
        unit: Micros,
        findings: &mut Findings,
    ) -> Stoppable<()> {
        let known = self.known.steps.clone();
        let mut calm = |keep: fn(&Step) -> bool| {
            self.relation(&known, Relations::add, |step| !step.is_disturbance() && keep(step))
        };
        let (all, instant, tick) = (calm(|_| true), calm(|step| !is_tick(step)), calm(is_tick));
        let traffic = calm(|step| step.sends_traffic);
        // Where no clock runs, time passes and changes nothing.
        let tick = if self.relations.has_no_steps(tick) { Relation::DONE } else { tick };
        let steps = Calm { all, instant, tick, traffic };
        let endings = self.relation(&known, Relations::add_guard, |step| {
            step.is_disturbance() && step.duty().is_some()
        });

        for cases in sought.chunk_by_mut(|a, b| a.goal == b.goal) {
            let (mut longest, mut is_endless) =
                (Longest { goal: cases[0].goal, time: 0, run: None }, false);
            for it in cases {
                let calm = self.stuck(it.within, endings)?;
                let mut layers = self.layers(it, calm, steps)?;
                it.looping = layers[layers.len() - 1];
                if self.can_enter(it, it.looping)? {
                    is_endless = true;
                    continue;
                }
                it.looping = Set::EMPTY;
                while let Some(&last) = layers.last()
                    && !self.can_enter(it, last)?
                {
                    layers.pop();
                }
                let time = layers.len().saturating_sub(1) as Micros * unit;
                if time > longest.time {
                    let run = findings.longest.is_some().then(|| self.longest_run(it, &layers));
                    (longest.time, longest.run) = (time, run.transpose()?);
                }
            }
            if !is_endless {
                findings.outlast(longest);
            }
        }
        Ok(())
    }

    /// Layer `k` has the rows of `calm` from which `k` ticks or more can pass before the target is met once
    /// more. The last is the same as all that would follow it.
    fn layers(&mut self, sought: &Sought, calm: Set, steps: Calm) -> Stoppable<Vec<Set>> {
        let watermark = self.forest.watermark();
        let meeting = match sought.case.target.is_about_states() {
            true => self.select(calm, sought.case.target)?,
            false => self.preimage(calm, calm, steps.traffic)?,
        };
        let mut layers = vec![self.reaching(calm, meeting, steps.all)?];
        loop {
            let layer = layers[layers.len() - 1];
            let ticking = self.preimage(layer, layer, steps.tick)?;
            let next = self.reaching(layer, ticking, steps.instant)?;
            if next == layer {
                return Ok(layers);
            }
            layers.push(next);
            self.collect_if_crowded(watermark, &mut layers);
        }
    }

    /// A run into the last of `layers` and back through them all, up to the step that leaves the target behind.
    fn longest_run(&mut self, sought: &Sought, layers: &[Set]) -> Stoppable<Run> {
        let (mut run, target) =
            (self.enter_rows(sought, layers[layers.len() - 1])?, sought.case.target);
        let Self { rules, layout, forest, .. } = self;
        let has = |set, row: &Row| layout.contains(forest, set, row);
        for pair in layers.windows(2).rev() {
            let stays = |step: &Step, next: &Row| {
                !step.is_disturbance() && has(pair[usize::from(!is_tick(step))], next)
            };
            let way = Way { guard: &forest.guard, is_allowed: &stays, patience: 0 };
            way.extend(rules, &mut run, &|rules, _, step, _| is_tick(rules.step(step)))?;
        }
        let leaves = |rules: &mut Rules, row: &Row, step, next: &Row| {
            target.is_met_by(rules.step(step))
                || (rules.meets(target, row) && !rules.meets(target, next))
        };
        let is_instant = |step: &Step, next: &Row| {
            !step.is_disturbance() && !is_tick(step) && has(sought.reachable, next)
        };
        // This model's runs may end at the bound instead, which is for another search to report.
        let way = Way { guard: &forest.guard, is_allowed: &is_instant, patience: 0 };
        for (step, row) in way.seek(rules, run.end(), &leaves)?.unwrap_or_default() {
            run.push(step, row);
        }
        Ok(run)
    }
}
