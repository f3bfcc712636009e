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
use crate::system::step::Cause;
use num_bigint::BigUint;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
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

/// A search that goes on a round at a time.
pub(in crate::check) struct Saturation {
    strategy: Strategy,
    scout: Option<GraphSearch>,
    wiring: Wiring,
    attempts: Vec<Attempt>,
    effort: u64,
}

impl Saturation {
    pub fn new(strategy: Strategy) -> Self {
        Self {
            strategy,
            scout: None,
            wiring: Wiring::default(),
            attempts: Vec::new(),
            effort: strategy.first_round,
        }
    }

    /// Works on the goals of `findings`, and returns about how much effort that took.
    pub fn round(
        &mut self,
        rules: &mut Rules,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Stoppable<u64> {
        let &mut Self { strategy, ref mut scout, ref mut wiring, ref mut attempts, effort } = self;
        if strategy.scouts && scout.is_none() {
            let scout = scout.insert(GraphSearch::new(rules, guard, findings));
            scout.peek(rules, findings)?;
            if findings.is_done() {
                return scout.round_off(rules, findings).map(|()| 0);
            }
        }
        let is_complete = attempts.first().is_some_and(Attempt::is_complete);
        if !is_complete {
            survey(rules, (effort / 64).min(1 << 13), guard)?;
        }
        if !is_complete && (wiring.update(rules) || attempts.is_empty()) {
            let orders: Vec<_> = match &attempts[..] {
                [Attempt { order, .. }] if effort > LAST_ROUND_OF_RACE => vec![order.clone()],
                _ => wiring.orders(rules).into_iter().collect(),
            };
            let collect_at = strategy.collect_at.unwrap_or(guard.memory_limit() / 4);
            *attempts = orders
                .into_iter()
                .map(|order| Attempt::new(rules, wiring, order, guard, collect_at))
                .collect();
        }
        let mut spent = race(attempts, rules, effort)?;

        let leader = &mut attempts[0];
        let (reached, states, work) = (leader.reached, leader.states.clone(), leader.work());
        findings.count_at_least(states.clone());
        let mut engine = leader.engine(rules);
        findings.overflowed |= engine.known.overflows > 0;
        engine.inspect(reached, findings)?;
        if engine.known.is_complete {
            return engine.conclude(reached, findings).map(|()| spent + engine.forest.work - work);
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
            scout.advance(engine.rules, share, findings)?;
            spent += share;
        }
        engine.find_missing_runs(reached, findings)?;
        if !engine.known.outgrew_layout {
            self.effort = effort.saturating_mul(if work_per_state == 0 { 4 } else { 2 });
        }
        Ok(spent)
    }
}

/// Runs one round of each attempt, and keeps the promising ones, best first. Returns the work done.
fn race(attempts: &mut Vec<Attempt>, rules: &mut Rules, effort: u64) -> Stoppable<u64> {
    let mut spent = 0;
    for index in 0..attempts.len() {
        let before = attempts[index].work();
        let is_over = attempts[index].advance(rules, effort)?;
        spent += attempts[index].work() - before;
        if is_over {
            // It has either finished, or found a channel that every layout lacks.
            attempts.swap(0, index);
            attempts.truncate(1);
            return Ok(spent);
        }
    }
    attempts.sort_by_key(|attempt| Reverse(attempt.states.clone()));
    let lead = attempts[0].states.clone();
    attempts.retain(|attempt| &attempt.states * HOPELESS_LEAD >= lead);
    if effort >= LAST_ROUND_OF_RACE {
        attempts.truncate(1);
    }
    Ok(spent)
}

impl Engine<'_> {
    /// Looks for safety violations and witnesses among `rows`, which are all reachable.
    fn inspect(&mut self, rows: Set, findings: &mut Findings) -> Stoppable<()> {
        for (goal, target) in findings.open(Kind::is_reachability) {
            if self.any_meets(rows, target)? {
                findings.reach(goal, None);
            }
        }
        Ok(())
    }

    /// Decides all that is still open, now that `reachable` is complete.
    fn conclude(&mut self, reachable: Set, findings: &mut Findings) -> Stoppable<()> {
        findings.is_counted = true;
        findings.rule_out(Kind::is_reachability);
        self.find_missing_runs(reachable, findings)?;
        // Past the queue limit or the bound, a run has no worst case to tell.
        let is_doubted = findings.is_doubted();
        findings.longest.take_if(|_| findings.overflowed || is_doubted);
        if !findings.is_settled() {
            self.decide_liveness(reachable, findings)?;
        }
        if findings.is_settled() { Ok(()) } else { self.decide_recovery(reachable, findings) }
    }

    fn find_missing_runs(&mut self, reached: Set, findings: &mut Findings) -> Stoppable<()> {
        for (goal, target) in findings.missing_runs() {
            let mut path =
                self.shortest_path(None, Set::ANY, |engine, rows| engine.select(rows, target))?;
            if path.is_none() && self.rules.is_approximate() {
                let met = self.select(reached, target)?;
                path = self.any_path(None, met, reached)?;
            }
            findings.reach(goal, path);
        }
        Ok(())
    }
}

/// Runs random paths, only so that their steps show which channels are used.
fn survey(rules: &mut Rules, mut steps_left: u64, guard: &Guard) -> Stoppable<()> {
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(steps_left);
    let (mut row, mut next, mut candidates) =
        (rules.initial().clone(), Default::default(), Vec::new());
    while steps_left > 0 {
        guard.poll()?;
        rules.candidates(&row, &mut candidates);
        steps_left = steps_left.saturating_sub(1 + candidates.len() as u64 / 8);
        candidates.shuffle(&mut rng);
        let moved = candidates.iter().find(|&&step| {
            rules.apply(&row, step, &mut next) && rules.admits(&next) && next != row
        });
        row.clone_from(if moved.is_some() { &next } else { rules.initial() });
        // One tick at a time, a timer would hardly ever run out.
        if let Some(&tick) = moved.filter(|&&step| rules.step(step).cause == Cause::Wait) {
            for _ in 0..rng.random_range(0..128) {
                if !rules.apply(&row, tick, &mut next) {
                    break;
                }
                row.clone_from(&next);
            }
        }
    }
    Ok(())
}
