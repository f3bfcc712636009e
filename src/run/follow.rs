//! Finding the steps that a list of events stands for.

use super::Run;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Step, StepId};
use crate::{Error, Event};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// How many different states the same events may lead to.
const MAX_READINGS: usize = 4000;

/// Says whether a run, which has taken so many events after the start, is the one that is wanted.
pub(crate) type Judge<'a> = dyn FnMut(&mut Rules, &Run, usize) -> bool + 'a;

/// The run that was wanted, or else one that has taken as many events as any can.
pub(crate) struct Followed {
    pub run: Run,
    pub taken: usize,
    /// Whether the next event can be taken, but passes the protocol's bound or the queue limit.
    pub is_out_of_bounds: bool,
}

/// Tries each way to take `events`, of which the first is the start. One event can fit several steps,
/// and the steps that `is_unlisted` accepts can come between any two.
pub(crate) fn follow(
    rules: &mut Rules,
    events: &[Event],
    is_unlisted: &dyn Fn(&Step) -> bool,
    judge: &mut Judge,
) -> Result<Followed, Error> {
    let start = rules.starts.keys().find(|row| fits(&events[0], &rules.opening(row)));
    let start = start.ok_or_else(|| Error::new(format!("a run cannot begin so: {}", events[0])))?;
    let mut run = Run::at(start.clone());
    let mut best = Followed { run: run.clone(), taken: 0, is_out_of_bounds: false };
    let mut seen = vec![FxHashSet::<Row>::default(); events.len()];
    let (mut taken, mut ahead) = (0, Vec::<(usize, usize, StepId, Row)>::new());
    loop {
        if judge(rules, &run, taken) {
            return Ok(Followed { run, taken, ..best });
        }
        let (mut ways, mut is_out_of_bounds) = (Vec::new(), false);
        for (step, next) in rules.successors(run.end()) {
            let (event, wanted) = (rules.event(step), events.get(taken + 1));
            let is_listed = wanted.is_some_and(|wanted| fits(wanted, &event));
            if !rules.admits(&next) {
                is_out_of_bounds |= is_listed;
            } else if is_listed || is_unlisted(rules.step(step)) {
                ways.push((!is_listed, wanted != Some(&event), step, next));
            }
        }
        // Steps that match to the letter are tried first, and unlisted ones last.
        ways.sort_by_key(|way| (way.0, way.1));
        let is_dead_end = ways.first().is_none_or(|way| way.0);
        if is_dead_end && taken > best.taken {
            best = Followed { run: run.clone(), taken, ..best };
            best.is_out_of_bounds = false;
        }
        best.is_out_of_bounds |= is_out_of_bounds && taken == best.taken;
        let steps = run.steps.len();
        ahead.extend(
            ways.into_iter().rev().map(|way| (taken + usize::from(!way.0), steps, way.2, way.3)),
        );

        let is_new = |&(taken, _, step, ref row): &(usize, usize, StepId, Row)| {
            // Runs that end in the same row may still have taken their last step at different times.
            let is_last = taken + 1 == events.len() && !is_unlisted(rules.step(step));
            seen[taken].len() < MAX_READINGS && (seen[taken].insert(row.clone()) || is_last)
        };
        let Some((now_taken, steps, step, row)) = std::iter::from_fn(|| ahead.pop()).find(is_new)
        else {
            break;
        };
        taken = now_taken;
        run.truncate(steps);
        run.push(step, row);
    }
    match seen.iter().position(|rows| rows.len() == MAX_READINGS) {
        Some(steps) => Err(Error::new(format!(
            "more than {MAX_READINGS} runs fit the first {steps} steps; give messages, timers and \
             choices that differ a different `Debug` text"
        ))),
        None => Ok(best),
    }
}

/// A timeout is known by its node and timer, whatever the grounds on which it fires today.
pub(crate) fn fits(saved: &Event, today: &Event) -> bool {
    match (saved, today) {
        (Event::Timeout { node, timer, .. }, Event::Timeout { node: other, timer: name, .. }) => {
            (node, timer) == (other, name)
        }
        (Event::Cut { links }, Event::Cut { links: others }) => {
            links.len() == others.len() && BTreeSet::from_iter(links) == BTreeSet::from_iter(others)
        }
        (&Event::Heal { nodes: [a, b] }, Event::Heal { nodes }) => [[a, b], [b, a]].contains(nodes),
        (Event::Torn { during, death }, Event::Torn { during: other, death: again }) => {
            death == again && fits(during, other)
        }
        _ => saved == today,
    }
}
