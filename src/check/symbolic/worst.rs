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

fn is_instant(step: &Step) -> bool {
    !step.is_disturbance() && !is_tick(step)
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
        let mut steps = |keep: fn(&Step) -> bool| self.relation(&known, Relations::add, keep);
        let [instant, others, tick, traffic] = [
            steps(is_instant),
            steps(|step| !is_instant(step)),
            steps(is_tick),
            steps(|step| step.sends_traffic && !step.is_disturbance()),
        ];
        let Some(first) = sought.first() else { return Ok(()) };
        let (calm, steps) = (self.calm_rows(first.reachable)?, [instant, tick]);
        let settling = sought.iter().filter(|it| it.case.premise.is_none());
        let settling = settling.map(|it| it.case.target).collect();
        let layers = self
            .saturating_under([instant, others], |it| it.layers(calm, tick, settling, traffic))?;

        for cases in sought.chunk_by_mut(|a, b| a.goal == b.goal) {
            let mut longest = Longest { goal: cases[0].goal, time: 0, run: None };
            for it in &mut *cases {
                let mut way = match it.case.premise {
                    None => self.settling(it, &layers, traffic)?,
                    Some(_) => self.waiting(it, calm, steps)?,
                };
                let time = way.len().saturating_sub(1) as Micros * unit;
                if time > longest.time && findings.longest.is_some() {
                    if it.case.premise.is_none() {
                        let end = self.unsettled(way[way.len() - 1], it.case.target, traffic)?;
                        self.narrow(&mut way, end, steps)?;
                    }
                    (longest.time, longest.run) = (time, Some(self.longest_run(it, &way)?));
                }
            }
            if cases.iter().all(|it| it.looping == Set::EMPTY) {
                findings.outlast(longest);
            }
        }
        Ok(())
    }

    /// The `layers` up to the last that has an unsettled row. If they all do, there is no last, and
    /// `sought` is told where it can loop.
    fn settling(
        &mut self,
        sought: &mut Sought,
        layers: &[Set],
        traffic: Relation,
    ) -> Stoppable<Vec<Set>> {
        let mut way = layers.to_vec();
        while let Some(&last) = way.last()
            && self.unsettled(last, sought.case.target, traffic)? == Set::EMPTY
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

    /// The same for a request, where each set leads through one tick to the next without an
    /// answer. Saturation cannot keep within a set, so these are found from the end.
    fn waiting(
        &mut self,
        sought: &mut Sought,
        calm: Set,
        [instant, tick]: [Relation; 2],
    ) -> Stoppable<Vec<Set>> {
        let mut way = vec![self.select(calm, sought.case.target)?];
        let watermark = self.forest.watermark();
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

    /// Leaves of each layer a few rows that lead on, through one tick to each later layer, into `end`.
    fn narrow(
        &mut self,
        layers: &mut [Set],
        end: Set,
        [instant, tick]: [Relation; 2],
    ) -> Stoppable<()> {
        let mut next = None;
        for layer in layers.iter_mut().rev() {
            let last = next.map_or(Ok(end), |next| self.preimage(*layer, next, tick))?;
            let last = self.forest.first(last)?;
            *layer = self.reaching(*layer, last, instant)?;
            next = Some(*layer);
        }
        Ok(())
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
            let way = Way { guard: forest.guard(), is_allowed: &stays, patience: 0 };
            way.extend(rules, &mut run, &|rules, _, step, _| is_tick(rules.step(step)))?;
        }
        let leaves = |rules: &mut Rules, row: &Row, step, next: &Row| {
            target.is_met_by(rules.step(step))
                || (rules.meets(target, row) && !rules.meets(target, next))
        };
        let is_allowed = &|step: &Step, next: &Row| is_instant(step) && has(sought.reachable, next);
        // This model's runs may end at the bound instead, which is for another search to report.
        let way = Way { guard: forest.guard(), is_allowed, patience: 0 };
        way.seek(rules, &mut run, &leaves).map(|_| run)
    }
}
