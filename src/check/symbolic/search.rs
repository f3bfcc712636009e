//! The default search, in rounds of growing effort.
//!
//! Saturation decides nearly every model. But it can dive down an unbounded counter past a shallow
//! bug, and some models do not compress at all. So between rounds an explicit search, the scout, gets
//! a share of the effort, which is large only while the diagrams are not paying off. Effort is
//! counted and not timed, so every run takes the same course and tells the same story.

use super::Engine;
use super::discover::Known;
use super::forest::{Forest, Outcome, Set, Watermark};
use super::layout::{Layout, Wiring};
use super::relation::Relations;
use crate::check::explicit::Explorer;
use crate::check::findings::{Findings, Run};
use crate::check::limits::Guard;
use crate::system::goal::Kind;
use crate::system::rules::Rules;
use crate::system::slot::Slot;
use num_bigint::BigUint;
use rand::SeedableRng;
use rand::seq::SliceRandom;

/// Saturation under one layout.
struct Attempt {
    layout: Layout,
    forest: Forest,
    relations: Relations,
    known: Known,
    /// What the next round starts from, if not the initial row.
    saved: Option<Set>,
}

impl Attempt {
    fn new(rules: &Rules, wiring: &Wiring, guard: &Guard) -> Self {
        let layout = Layout::new(rules, wiring);
        let is_channel = layout.slots.iter().map(|slot| matches!(slot, Slot::Channel(_))).collect();
        let mut relations = Relations::new();
        let known = Known::new(relations.empty());
        Self {
            layout,
            forest: Forest::new(is_channel, guard.clone()),
            relations,
            known,
            saved: None,
        }
    }

    fn engine<'a>(&'a mut self, rules: &'a mut Rules) -> Engine<'a> {
        let Self { layout, forest, relations, known, .. } = self;
        Engine {
            queue_limit: rules.scenario.longest_queue(),
            rules,
            layout,
            forest,
            relations,
            known,
            pause_at: u64::MAX,
        }
    }

    /// Saturates for about `effort`, and returns the rows found.
    ///
    /// The next round starts over and finds its way back through the cache. Going on from the
    /// ragged, partial set would be slower, and is done only when the cache has to be freed.
    fn advance(&mut self, rules: &mut Rules, effort: u64) -> Outcome {
        let saved = self.saved;
        let mut engine = self.engine(rules);
        engine.pause_at = engine.forest.work.saturating_add(effort);
        engine.add_steps(engine.rules.link_steps.clone())?;
        let start = saved
            .map_or_else(|| engine.layout.singleton(engine.forest, &engine.rules.initial), Ok)?;
        let mut reached = engine.reach(start)?;
        engine.known.is_complete = !engine.is_paused();
        if engine.forest.is_crowded {
            engine.collect_if_crowded(Watermark::START, std::slice::from_mut(&mut reached));
            self.saved = Some(reached);
        }
        Ok(reached)
    }
}

impl Engine<'_> {
    /// Looks for safety violations and witnesses among `rows`, which are all reachable.
    fn inspect(&mut self, rows: Set, findings: &mut Findings) -> Outcome<()> {
        for (goal, target) in findings.open(|kind| kind != Kind::Liveness) {
            if self.any_meets(rows, target)? {
                findings.reach(goal, None);
            }
        }
        Ok(())
    }

    fn find_missing_runs(&mut self, findings: &mut Findings) -> Outcome<()> {
        let initial = self.rules.initial.clone();
        for (goal, target) in findings.missing_runs() {
            let path = self.shortest_path(&initial, |engine, rows| engine.select(rows, target))?;
            findings.reach(goal, path.map(|path| Run::to_state(path.steps)));
        }
        Ok(())
    }
}

/// Runs random paths, only so that their steps show which channels are used.
fn survey(rules: &mut Rules, mut steps_left: u64, guard: &Guard) -> Outcome<()> {
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(steps_left);
    let (mut row, mut next, mut candidates) =
        (rules.initial.clone(), Default::default(), Vec::new());
    while steps_left > 0 {
        guard.poll()?;
        rules.candidates(&row, &mut candidates);
        steps_left = steps_left.saturating_sub(1 + candidates.len() as u64 / 8);
        candidates.shuffle(&mut rng);
        let moved = candidates
            .iter()
            .any(|&step| rules.apply(&row, step, &mut next) && rules.admits(&next));
        row.clone_from(if moved { &next } else { &rules.initial });
    }
    Ok(())
}

/// Decides the goals of `findings`. Without `scouting`, diagrams alone do.
pub(in crate::check) fn search(
    rules: &mut Rules,
    guard: &Guard,
    findings: &mut Findings,
    scouting: bool,
) -> Outcome<()> {
    let mut effort: u64 = 1 << 14;
    let mut scout = scouting.then(|| Explorer::new(rules, findings));
    let mut wiring = Wiring::default();
    survey(rules, 256, guard)?;
    wiring.update(rules);
    let mut attempt = Attempt::new(rules, &wiring, guard);
    loop {
        let reached = attempt.advance(rules, effort)?;
        let states = attempt.forest.count(reached);
        let is_paying_off = states > BigUint::from(attempt.forest.work);
        findings.count_at_least(states);
        let mut engine = attempt.engine(rules);
        engine.inspect(reached, findings)?;
        if engine.known.is_complete {
            findings.finish_counting(engine.known.overflowed);
            findings.rule_out(|kind| kind != Kind::Liveness);
            engine.find_missing_runs(findings)?;
            return if findings.is_settled() {
                Ok(())
            } else {
                engine.decide_liveness(reached, findings)
            };
        }
        if let Some(scout) = &mut scout {
            scout.advance(
                engine.rules,
                guard,
                if is_paying_off { (effort / 64).min(1 << 18) } else { effort },
                findings,
            )?;
        }
        engine.find_missing_runs(findings)?;
        if findings.is_settled() && findings.missing_runs().is_empty() {
            return Ok(());
        }
        survey(rules, (effort / 256).min(1 << 13), guard)?;
        if wiring.update(rules) || attempt.known.outgrew_layout {
            attempt = Attempt::new(rules, &wiring, guard);
        } else {
            effort = effort.saturating_mul(4);
        }
    }
}
