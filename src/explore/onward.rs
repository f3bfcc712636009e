//! Continuing a run on request: to a violation, or to a settled end.

use super::Session;
use super::link::Link;
use super::session::MAX_STEPS;
use crate::check::nearest_violation;
use crate::run::Run;
use crate::system::goal::{Kind, Target};
use crate::system::rules::Rules;
use crate::system::step::Cause;
use crate::{Error, Options, System};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;
use rustc_hash::FxHashSet;
use std::time::Duration;

/// The server answers nobody else in the meantime.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MEMORY_LIMIT: u64 = 512 << 20;

/// Adds steps to a run, or says why it cannot.
type Extend = fn(&mut Rules, &System, &mut Run) -> Result<(), Error>;

impl Session {
    /// The link to a run that goes on from the selected step.
    pub(super) fn onward(&self, link: &Link, extend: Extend) -> Result<String, Error> {
        // What a search learns is forgotten with this.
        let scratch = self.afresh()?;
        let mut run = scratch.run(link)?;
        run.truncate(link.step(&run));
        scratch.with(|rules, _| extend(rules, &scratch.system, &mut run))??;
        scratch.link(&run)
    }
}

/// Takes the shortest way to violate a property that the run does not violate where it ends.
pub(super) fn violate(rules: &mut Rules, system: &System, run: &mut Run) -> Result<(), Error> {
    if rules.meets(Target::Panic, run.end()) {
        return Err(Error::new("no property is judged after a panic"));
    }
    let violated = run.violations(rules, system);
    let mut open = system.goals.to_vec();
    open.retain(|goal| goal.is_property() && violated.iter().all(|(name, _)| *name != goal.name));
    let (time_limit, memory_limit) = (Some(TIME_LIMIT), Some(MEMORY_LIMIT));
    let options = Options { time_limit, memory_limit, ..Options::default() };
    let other = if violated.is_empty() { "" } else { " other" };
    let way = nearest_violation(rules, run, &open, options)
        .map_err(|limit| Error::new(format!("none was found, but there may be one: {limit}")))?
        .ok_or_else(|| {
            Error::new(format!(
                "no steps that the page offers lead from here to any{other} violation"
            ))
        })?;
    run.append(way);
    Ok(())
}

/// Takes steps with no further fault, and lets a timer fire only when nothing else can happen. It
/// stops when nothing more has to happen or, as heartbeats never end, when a state comes round again
/// with every liveness property met all the way.
pub(super) fn settle(rules: &mut Rules, system: &System, run: &mut Run) -> Result<(), Error> {
    if rules.duties(run.end()).is_empty() {
        return Err(Error::new("nothing more has to happen here"));
    }
    // Taking the first choice each time could starve the others.
    let (mut dice, mut calm) = (Pcg64::seed_from_u64(0), FxHashSet::default());
    while run.steps.len() < MAX_STEPS {
        let mut ways = rules.successors(run.end());
        ways.retain(|(step, next)| {
            let step = rules.step(*step);
            (step.duty().is_some() || step.cause == Cause::Wait) && rules.admits(next)
        });
        let (timers, others): (Vec<_>, Vec<_>) = ways.into_iter().partition(|&(step, _)| {
            matches!(rules.step(step).cause, Cause::Timeout { .. } | Cause::Wait)
        });
        let (step, next) =
            others.choose(&mut dice).or(timers.choose(&mut dice)).ok_or_else(|| {
                Error::new("the run that was tried reaches the protocol's bound or the queue limit")
            })?;
        run.push(*step, next.clone());

        let mut liveness = system.goals.iter().filter(|goal| goal.kind == Kind::Liveness);
        let is_restless = liveness
            .any(|goal| goal.target.is_met_by(rules.step(*step)) || rules.meets(goal.target, next));
        if is_restless {
            calm.clear();
        }
        if rules.duties(next).is_empty() || (!is_restless && !calm.insert(next.clone())) {
            return Ok(());
        }
    }
    Err(Error::new(format!("the run that was tried has not settled by step {MAX_STEPS}")))
}
