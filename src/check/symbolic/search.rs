//! The default search, in rounds of growing effort.
//!
//! Saturation decides nearly every model. But it can dive down an unbounded counter past a shallow
//! bug, and some models do not compress at all. So between rounds an explicit search, the scout, gets
//! a share of the effort, which is large only while the diagrams are not paying off. Effort is
//! counted and not timed, so every run takes the same course and tells the same story.

use super::Engine;
use super::forest::{Set, Stoppable};
use super::race::Race;
use crate::check::explicit::GraphSearch;
use crate::check::findings::Findings;
use crate::check::limits::Guard;
use crate::system::book::Book;
use crate::system::goal::Kind;
use crate::system::rules::Rules;
use crate::system::step::Cause;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

/// How a search divides its effort. A unit is about one diagram node, or a tenth of a microsecond.
#[derive(Clone, Copy)]
pub(in crate::check) struct Strategy {
    pub first_round: u64,
    /// Whether the explicit search takes part.
    pub scouts: bool,
    /// How many bytes of diagrams are first collected, if not a quarter of the memory limit.
    pub collect_at: Option<u64>,
    /// The effort of a whole check from which its rounds are played ahead of their turn.
    pub plays_ahead_from: u64,
}

impl Strategy {
    pub const DEFAULT: Self =
        Self { first_round: 1 << 13, scouts: true, collect_at: None, plays_ahead_from: 1 << 20 };
}

/// While the diagrams pay off, the scout stops at this size.
const SMALL_SCOUT_STATES: usize = 1 << 18;

/// A survey has about so many chances of a fault, however long it is.
const FAULTS_PER_SURVEY: u64 = 256;
/// It starts again after so many steps, and one more for each pair of nodes.
const STEPS_PER_PATH: u64 = 128;
/// It lets up to so many ticks pass at once.
const TICKS_AT_ONCE: u32 = 128;

/// A search that goes on a round at a time.
pub(in crate::check) struct Saturation {
    strategy: Strategy,
    scout: Option<GraphSearch>,
    race: Race,
}

impl Saturation {
    pub fn new(strategy: Strategy, guard: &Guard) -> Self {
        let collect_at = strategy.collect_at.unwrap_or(guard.memory_limit() / 4);
        let race = Race::new(strategy.first_round, collect_at, guard.clone());
        Self { strategy, scout: None, race }
    }

    /// Works on the goals of `findings`, and returns about how much effort that took.
    pub fn round(
        &mut self,
        rules: &mut Rules,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Stoppable<u64> {
        if self.strategy.scouts && self.scout.is_none() {
            let scout = self.scout.insert(GraphSearch::forgetful(rules, guard, findings));
            scout.peek(rules, findings)?;
            if findings.is_done() {
                return scout.round_off(rules, findings).map(|()| 0);
            }
        }
        if !self.race.is_complete() {
            survey(rules, (self.race.effort() / 64).min(1 << 13), guard)?;
        }
        let mut spent = self.race.round(rules)?;

        let leader = self.race.leader();
        let (reached, work, work_per_state) =
            (leader.reached, leader.work(), leader.work_per_state());
        findings.count_at_least(leader.states().clone());
        let mut engine = leader.engine(rules);
        findings.overflowed |= engine.known.overflows > 0;
        engine.inspect(reached, findings)?;
        if engine.known.is_complete {
            return engine.conclude(reached, findings).map(|()| spent + engine.forest.work - work);
        }

        if let Some(scout) = self
            .scout
            .as_mut()
            .filter(|scout| work_per_state > 0 || scout.states() < SMALL_SCOUT_STATES)
        {
            // The scout is the faster from about eight units a state, and the diagrams mostly get worse.
            let share = spent.saturating_mul(work_per_state.clamp(1, 10).pow(3)) / 32;
            scout.advance(engine.rules, share, findings)?;
            spent += share;
        }
        engine.find_missing_runs(reached, findings)?;
        Ok(spent)
    }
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
            } else if path.is_none() {
                break;
            }
            findings.reach(goal, path);
        }
        Ok(())
    }
}

/// Runs random paths, only so that their steps show which channels are used. A channel that turns up
/// later costs all the work so far.
fn survey(rules: &mut Rules, mut steps_left: u64, guard: &Guard) -> Stoppable<()> {
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(steps_left);
    let (mut row, mut next, mut candidates) =
        (rules.initial().clone(), Default::default(), Vec::new());
    // A fault has to last if timers are to notice it, and a path that never ended would see only the faults
    // that it began with.
    let (lull, longest) =
        (1 + steps_left / FAULTS_PER_SURVEY, STEPS_PER_PATH + rules.scenario.nodes.pow(2) as u64);
    let mut taken = 0_u64;
    while steps_left > 0 {
        taken += 1;
        guard.poll()?;
        rules.candidates(&row, &mut candidates);
        steps_left = steps_left.saturating_sub(1 + candidates.len() as u64 / 8);
        candidates.shuffle(&mut rng);
        if !taken.is_multiple_of(lull) {
            candidates.sort_by_key(|&step| rules.step(step).is_disturbance());
        }
        let moved = candidates.iter().find(|&&step| {
            rules.apply(&row, step, &mut next) && rules.admits(&next) && next != row
        });
        let moved = moved.filter(|_| !taken.is_multiple_of(longest));
        row.clone_from(if moved.is_some() { &next } else { rules.initial() });
        // One tick at a time, a timer would hardly ever run out.
        if let Some(&tick) = moved.filter(|&&step| rules.step(step).cause == Cause::Wait) {
            for _ in 0..rng.random_range(0..TICKS_AT_ONCE) {
                if !rules.apply(&row, tick, &mut next) {
                    break;
                }
                row.clone_from(&next);
            }
        }
    }
    Ok(())
}
