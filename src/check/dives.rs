//! Seeded random runs of the real model. They prove nothing, but find deep counterexamples and
//! witnesses long before a complete search gets there.

use super::findings::Findings;
use super::limits::{Guard, Stop};
use crate::Ending;
use crate::run::Run;
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Cause, StepId};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const LONGEST_DIVE: usize = 200;

/// Dives until a goal is reached or about `effort` is spent, and returns how much was.
pub(super) fn dive(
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
        // Each dive has a temper of its own: how rare faults are, and how rare timeouts.
        let rarity =
            [rng.random_range(1..8), rng.random_range(0..6)].map(|bits| f64::from(1 << bits));
        let start = if rng.random() { 0 } else { rng.random_range(0..rules.starts.len()) };
        let mut run = Run::at(rules.starts.get_index(start).expect("it is in range").0.clone());
        while run.steps.len() < LONGEST_DIVE {
            rules.candidates(run.end(), &mut candidates);
            spent += 16 + 4 * candidates.len() as u64;
            let turn = |&step: &StepId| {
                let step = rules.step(step);
                let rarity = match step.cause {
                    _ if step.is_disturbance() => rarity[0] * rules.scenario.nodes as f64,
                    Cause::Timeout { .. } => rarity[1],
                    _ => 1.0,
                };
                (-rng.random::<f64>().ln() * rarity).to_bits()
            };
            candidates.sort_by_cached_key(turn);
            let (mut next, mut is_at_bound) = (Row::default(), false);
            let step = candidates.iter().find(|&&step| {
                rules.apply(run.end(), step, &mut next) && {
                    is_at_bound |= next.is_beyond_bound();
                    rules.admits(&next)
                }
            });
            let mut is_reached = false;
            for &(index, target) in &open {
                let goal = findings.goals[index].0.clone();
                let ending =
                    if goal.kind == Kind::Liveness { Ending::EndState } else { Ending::State };
                let may_show = if target == Target::Bound {
                    is_at_bound
                } else {
                    rules.meets(target, run.end())
                };
                let is_judged = target == Target::Panic || !rules.meets(Target::Panic, run.end());
                if may_show && is_judged && run.shows(rules, &goal, ending) {
                    findings.reach(index, Some(run.clone().ending(ending)));
                    is_reached = true;
                }
            }
            match step {
                _ if is_reached => return Ok(spent + work(rules) - worked),
                Some(&step) => run.push(step, next),
                None => break,
            }
        }
        rules.zones.iter_mut().for_each(|zones| zones.truncate(known));
    }
    Ok(spent + work(rules) - worked)
}
