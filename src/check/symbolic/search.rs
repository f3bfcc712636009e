//! The default search, in rounds of growing effort.
//!
//! The first rounds race a few orders of the nodes, and keep the one that finds the most states.
//!
//! Saturation decides nearly every model. But it can dive down an unbounded counter past a shallow
//! bug, and some models do not compress at all. So between rounds an explicit search, the scout, gets
//! a share of the effort, which is large only while the diagrams are not paying off. Effort is
//! counted and not timed, so every run takes the same course and tells the same story.

use super::Engine;
use super::attempt::Attempt;
use super::forest::{Set, Stoppable};
use super::layout::Wiring;
use crate::check::explicit::GraphSearch;
use crate::check::findings::Findings;
use crate::check::limits::Guard;
use crate::system::goal::Kind;
use crate::system::rules::Rules;
use num_bigint::BigUint;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use std::cmp::Reverse;

/// How a search divides its effort. A unit is about one diagram node, or a tenth of a microsecond.
#[derive(Clone, Copy)]
pub(in crate::check) struct Strategy {
    pub first_round: u64,
    /// Whether the explicit search takes part.
    pub scouts: bool,
    /// How many bytes of diagrams are first collected, if not a quarter of the memory limit.
    pub collect_at: Option<u64>,
}

impl Strategy {
    pub const DEFAULT: Self = Self { first_round: 1 << 13, scouts: true, collect_at: None };
}

/// After a round of this size only the leading order goes on.
const LAST_ROUND_OF_RACE: u64 = 1 << 17;
/// Before that, an order drops out once the leader has found this many times more states.
const HOPELESS_LEAD: u8 = 3;
/// While the diagrams pay off, the scout stops at this size.
const SMALL_SCOUT_STATES: usize = 1 << 18;

/// Decides the goals of `findings`.
pub(in crate::check) fn search(
    rules: &mut Rules,
    guard: &Guard,
    findings: &mut Findings,
    strategy: Strategy,
) -> Stoppable<()> {
    let collect_at = strategy.collect_at.unwrap_or(guard.memory_limit() / 4);
    let mut scout = strategy.scouts.then(|| GraphSearch::new(rules, guard, findings));
    if let Some(scout) = &mut scout {
        scout.peek(rules, guard, findings)?;
        if findings.is_done() {
            return scout.round_off(rules, guard, findings);
        }
    }
    let (mut wiring, mut attempts, mut effort) =
        (Wiring::default(), Vec::new(), strategy.first_round);
    loop {
        survey(rules, (effort / 64).min(1 << 13), guard)?;
        if wiring.update(rules) || attempts.is_empty() {
            let orders: Vec<_> = match &attempts[..] {
                [Attempt { order, .. }] if effort > LAST_ROUND_OF_RACE => vec![order.clone()],
                _ => wiring.orders(rules).into_iter().collect(),
            };
            attempts = orders
                .into_iter()
                .map(|order| Attempt::new(rules, &wiring, order, guard, collect_at))
                .collect();
        }
        race(&mut attempts, rules, effort)?;

        let leader = &mut attempts[0];
        let (reached, states, work) = (leader.reached, leader.states.clone(), leader.work());
        findings.count_at_least(states.clone());
        let mut engine = leader.engine(rules);
        engine.inspect(reached, findings)?;
        if engine.known.is_complete {
            return engine.conclude(reached, findings);
        }

        let work_per_state =
            u64::try_from(BigUint::from(work) / states).expect("it is at most the work");
        if let Some(scout) =
            scout.as_mut().filter(|scout| work_per_state > 0 || scout.states() < SMALL_SCOUT_STATES)
        {
            let share = if work_per_state == 0 {
                effort / 32
            } else {
                effort.saturating_mul(work_per_state.min(16))
            };
            scout.advance(engine.rules, guard, share, findings)?;
        }
        engine.find_missing_runs(findings)?;
        if findings.is_done() {
            return Ok(());
        } else if !engine.known.outgrew_layout {
            effort = effort.saturating_mul(if work_per_state == 0 { 4 } else { 2 });
        }
    }
}

/// Runs one round of each attempt, and keeps the promising ones, best first.
fn race(attempts: &mut Vec<Attempt>, rules: &mut Rules, effort: u64) -> Stoppable<()> {
    for index in 0..attempts.len() {
        if attempts[index].advance(rules, effort)? {
            // It has either finished, or found a channel that every layout lacks.
            attempts.swap(0, index);
            attempts.truncate(1);
            return Ok(());
        }
    }
    attempts.sort_by_key(|attempt| Reverse(attempt.states.clone()));
    let lead = attempts[0].states.clone();
    attempts.retain(|attempt| &attempt.states * HOPELESS_LEAD >= lead);
    if effort >= LAST_ROUND_OF_RACE {
        attempts.truncate(1);
    }
    Ok(())
}

impl Engine<'_> {
    /// Looks for safety violations and witnesses among `rows`, which are all reachable.
    fn inspect(&mut self, rows: Set, findings: &mut Findings) -> Stoppable<()> {
        for (goal, target) in findings.open(|kind| kind != Kind::Liveness) {
            if self.any_meets(rows, target)? {
                findings.reach(goal, None);
            }
        }
        Ok(())
    }

    /// Decides all that is still open, now that `reachable` is complete.
    fn conclude(&mut self, reachable: Set, findings: &mut Findings) -> Stoppable<()> {
        findings.finish_counting(self.known.overflows > 0);
        findings.rule_out(|kind| kind != Kind::Liveness);
        self.find_missing_runs(findings)?;
        if findings.is_settled() { Ok(()) } else { self.decide_liveness(reachable, findings) }
    }

    fn find_missing_runs(&mut self, findings: &mut Findings) -> Stoppable<()> {
        let initial = self.rules.initial.clone();
        for (goal, target) in findings.missing_runs() {
            let path = self.shortest_path(&initial, |engine, rows| engine.select(rows, target))?;
            findings.reach(goal, path);
        }
        Ok(())
    }
}

/// Runs random paths, only so that their steps show which channels are used.
fn survey(rules: &mut Rules, mut steps_left: u64, guard: &Guard) -> Stoppable<()> {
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
