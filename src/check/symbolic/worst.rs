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
        let (instant, tick, traffic) =
            (calm(|step| !is_tick(step)), calm(is_tick), calm(|step| step.sends_traffic));
        // Where no clock runs, time passes and changes nothing.
        let tick = if self.relations.has_no_steps(tick) { Relation::DONE } else { tick };
        let endings = self.relation(&known, Relations::add_guard, |step| {
            step.is_disturbance() && step.duty().is_some()
        });
        let Some(first) = sought.first() else { return Ok(()) };
        let (calm, steps) = (self.stuck(first.reachable, endings)?, [instant, tick]);
        let meeting = sought.iter().map(|it| match it.case.target.is_about_states() {
            true => self.select(calm, it.case.target),
            false => self.preimage(calm, calm, traffic),
        });
        let meeting = meeting.collect::<Stoppable<Vec<_>>>()?;
        let settling = sought.iter().zip(&meeting).filter(|(it, _)| it.case.premise.is_none());
        let settling: Vec<_> = settling.map(|(_, &meeting)| meeting).collect();

        // Saturating under fewer steps leaves nothing that would be right for all of them.
        self.forest.cache.clear();
        let all = std::mem::replace(&mut self.known.all, instant);
        let layers = self.layers(calm, tick, &settling);
        self.known.all = all;
        let (layers, mut meeting) = (layers?, meeting.into_iter());

        for cases in sought.chunk_by_mut(|a, b| a.goal == b.goal) {
            let mut longest = Longest { goal: cases[0].goal, time: 0, run: None };
            for (it, meeting) in cases.iter_mut().zip(&mut meeting) {
                let way = match it.case.premise {
                    None => self.settling(it, &layers, meeting)?,
                    Some(_) => self.waiting(it, meeting, steps)?,
                };
                let time = way.len().saturating_sub(1) as Micros * unit;
                if time > longest.time && findings.longest.is_some() {
                    let way = it
                        .case
                        .premise
                        .map_or_else(|| self.narrowed(&way, meeting, steps), |_| Ok(way.clone()))?;
                    (longest.time, longest.run) = (time, Some(self.longest_run(it, &way)?));
                }
            }
            if cases.iter().all(|it| it.looping == Set::EMPTY) {
                findings.outlast(longest);
            }
        }
        Ok(())
    }

    /// The `layers` up to the last that has a row of `meeting`. If they all do, there is no last, and
    /// `sought` is told where it can loop.
    fn settling(
        &mut self,
        sought: &mut Sought,
        layers: &[Set],
        meeting: Set,
    ) -> Stoppable<Vec<Set>> {
        let mut way = layers.to_vec();
        while let Some(&last) = way.last()
            && self.forest.intersect(last, meeting)? == Set::EMPTY
        {
            way.pop();
        }
        sought.looping = if way.len() == layers.len() {
            way.drain(..).next_back().unwrap_or(Set::EMPTY)
        } else {
            Set::EMPTY
        };
        Ok(way)
    }

    /// The same for a request, where each set leads through one tick to the next without leaving
    /// `unanswered`. Saturation cannot keep within a set, so these are found from the end.
    fn waiting(
        &mut self,
        sought: &mut Sought,
        unanswered: Set,
        [instant, tick]: [Relation; 2],
    ) -> Stoppable<Vec<Set>> {
        let (watermark, mut way) = (self.forest.watermark(), vec![unanswered]);
        sought.looping = loop {
            let last = way[way.len() - 1];
            if !self.can_enter(sought, last)? {
                way.pop();
                break Set::EMPTY;
            }
            let ticking = self.preimage(last, last, tick)?;
            let earlier = self.reaching(last, ticking, instant)?;
            if earlier == last {
                way.clear();
                break last;
            }
            way.push(earlier);
            self.collect_if_crowded(watermark, &mut way);
        };
        way.reverse();
        Ok(way)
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

    /// A run into the first set of `way` and through them all, up to the step that leaves the target behind.
    fn longest_run(&mut self, sought: &Sought, way: &[Set]) -> Stoppable<Run> {
        let (mut run, target) = (self.enter_rows(sought, way[0])?, sought.case.target);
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
