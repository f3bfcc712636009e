//! Seeded random runs of the real model. They prove nothing, but find deep counterexamples and
//! witnesses long before a complete search gets there.

mod landmarks;
mod temper;

use super::findings::Findings;
use super::limits::{Guard, Stop};
use crate::Ending;
use crate::run::Run;
use crate::system::book::Book;
use crate::system::goal::{Goal, Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use landmarks::Landmarks;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use temper::Temper;

/// A dive ends once it has come back so often to where it has been since its last fault.
const MOST_RETURNS: u32 = 64;

/// Notices when a dive comes back to a row, the clocks aside, with no fault in between.
#[derive(Default)]
struct Returns {
    first_visits: FxHashMap<u64, usize>,
    count: u32,
}

impl Returns {
    /// Where the loop that `run` has just closed begins. It takes long to test one, and a longer one
    /// is more likely to be fair, so only ever fewer are given.
    fn loop_to_test(&mut self, rules: &Rules, run: &Run) -> Option<Ending> {
        if run.steps.last().is_some_and(|&step| !rules.step(step).can_recur()) {
            *self = Self::default();
        }
        let row = FxBuildHasher.hash_one(run.end().split_zone().1);
        let from = *self.first_visits.entry(row).or_insert(run.steps.len());
        let has_returned = from < run.steps.len();
        self.count += u32::from(has_returned);
        (has_returned && self.count.is_power_of_two()).then_some(Ending::Loop { from })
    }
}

/// A search by dives.
#[derive(Default)]
pub(super) struct Dives {
    landmarks: Landmarks,
}

impl Dives {
    /// Dives until a goal is reached or about `effort` is spent, and returns how much was.
    pub fn round(
        &mut self,
        rules: &mut Rules,
        guard: &Guard,
        effort: u64,
        findings: &mut Findings,
    ) -> Result<u64, Stop> {
        let work = |rules: &Rules| rules.zones.as_ref().map_or(0, |zones| zones.work);
        let (mut rng, mut spent, worked) = (Pcg64Mcg::seed_from_u64(effort), 0, work(rules));
        let (open, mut candidates) = (findings.open(|_| true), Vec::new());
        while spent + work(rules) - worked < effort {
            guard.poll_with(rules)?;
            let known = rules.zones.as_ref().map_or(0, |zones| zones.len());
            let (start, mut run) = self.landmarks.begin(rules, &mut rng);
            let (mut temper, mut returns) =
                (Temper::new(&mut rng, rules.scenario.nodes), Returns::default());
            let begun = run.steps.len();
            while run.steps.len() < begun + temper.steps && returns.count < MOST_RETURNS {
                rules.candidates(run.end(), &mut candidates);
                spent += 16 + 4 * candidates.len() as u64;
                candidates.sort_by_cached_key(|&step| temper.turn(rules.step(step), &mut rng));
                let (mut next, mut is_at_bound) = (Row::default(), false);
                let step = candidates.iter().find(|&&step| {
                    rules.apply(run.end(), step, &mut next) && {
                        is_at_bound |= next.is_beyond_bound();
                        rules.admits(&next)
                    }
                });
                let (looped, mut is_reached) = (returns.loop_to_test(rules, &run), false);
                for &(index, _) in &open {
                    if let Some(ending) =
                        ending(rules, &run, &findings.goals[index].0, is_at_bound, looped)
                    {
                        findings.reach(index, Some(run.clone().ending(ending)));
                        is_reached = true;
                    }
                }
                if is_reached {
                    return Ok(spent + work(rules) - worked);
                }
                let Some(&step) = step else { break };
                temper.note(rules.step(step), &mut rng);
                run.push(step, next);
            }
            self.landmarks.note(rules, start, &run, begun);
            rules.zones.iter_mut().for_each(|zones| zones.truncate(known));
        }
        Ok(spent + work(rules) - worked)
    }
}

/// How the end of `run` reaches `goal`, if it does. The cheap tests come first.
fn ending(
    rules: &mut Rules,
    run: &Run,
    goal: &Goal,
    is_at_bound: bool,
    looped: Option<Ending>,
) -> Option<Ending> {
    let (target, is_liveness) = (goal.target, goal.kind == Kind::Liveness);
    if target != Target::Panic && rules.meets(Target::Panic, run.end()) {
        return None;
    }
    let meets = |rules: &Rules, row| match target {
        Target::Bound => is_at_bound,
        Target::Request { .. } => {
            target.cases(rules.scenario.nodes).iter().any(|it| rules.meets(it.target, row))
        }
        _ => rules.meets(target, row),
    };
    let here = if is_liveness { Ending::EndState } else { Ending::State };
    if meets(rules, run.end()) && run.shows(rules, goal, here) {
        return Some(here);
    }
    let looped @ Ending::Loop { from } = looped.filter(|_| is_liveness)? else { return None };
    let is_met_in_loop = (from..run.steps.len())
        .any(|at| target.is_met_by(rules.step(run.steps[at])) || meets(rules, &run.rows[at]));
    (is_met_in_loop && run.shows(rules, goal, looped))
        .then(|| run.reaches(rules, goal).unwrap_or(looped))
}
