//! Taking one random run further.

use super::temper::Temper;
use crate::Ending;
use crate::run::Run;
use crate::system::book::Book;
use crate::system::goal::{Goal, Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// A dive ends once it has come back so often to where it has been since its last fault.
const MOST_RETURNS: u32 = 64;
/// The effort of taking one step, besides a unit for each candidate.
const WORK_PER_STEP: u64 = 16;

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

pub(super) struct Diver<'a> {
    pub rules: &'a mut Rules,
    pub rng: Pcg64Mcg,
    work: u64,
}

impl<'a> Diver<'a> {
    pub fn new(rules: &'a mut Rules, seed: u64) -> Self {
        Self { rules, rng: Pcg64Mcg::seed_from_u64(seed), work: 0 }
    }

    /// A count of effort, which need not start at 0.
    pub fn work(&self) -> u64 {
        self.work + self.rules.work()
    }

    /// Extends `run` until it reaches some of `goals`, and returns their numbers with the runs that
    /// show them. If there are none, `temper` has run out or nothing more is to be seen.
    pub fn go_on(
        &mut self,
        run: &mut Run,
        mut temper: Temper,
        goals: &[(usize, &Goal)],
    ) -> Vec<(usize, Run)> {
        let Self { rules, rng, work } = self;
        let (last, mut returns) = (run.steps.len() + temper.steps, Returns::default());
        let mut candidates = Vec::new();
        while run.steps.len() < last && returns.count < MOST_RETURNS {
            rules.candidates(run.end(), &mut candidates);
            candidates.retain(|&step| temper.allows(rules.step(step)));
            *work += WORK_PER_STEP + candidates.len() as u64;
            candidates.sort_by_cached_key(|&step| temper.turn(rules.step(step), rng));
            let (mut next, mut is_at_bound) = (Row::default(), false);
            let step = candidates.iter().find(|&&step| {
                rules.apply(run.end(), step, &mut next) && {
                    is_at_bound |= next.is_beyond_bound();
                    rules.admits(&next)
                }
            });
            let looped = returns.loop_to_test(rules, run);
            let reached = Vec::from_iter(goals.iter().filter_map(|&(index, goal)| {
                let ending = ending(rules, run, goal, is_at_bound, looped)?;
                Some((index, run.clone().ending(ending)))
            }));
            let Some(&step) = step.filter(|_| reached.is_empty()) else { return reached };
            temper.note(rules.step(step), rng);
            run.push(step, next);
        }
        Vec::new()
    }

    /// A shorter run than `run` that violates a liveness `goal`, if calming down sooner gives one.
    /// Mostly the harm is done early, and the rest of a dive only hides it.
    pub fn calm_sooner(&mut self, run: &Run, goal: (usize, &Goal)) -> Option<Run> {
        let lengths = std::iter::successors(Some(0), |steps| Some(steps + 1 + steps / 2));
        lengths.take_while(|&steps| steps < run.steps.len()).find_map(|steps| {
            let (_, other) = self.go_on(&mut run.prefix(steps), Temper::CALM, &[goal]).pop()?;
            (other.steps.len() < run.steps.len()).then_some(other)
        })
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
