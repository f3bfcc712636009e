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

/// A step that is yet to be tried.
struct Way {
    /// How many steps of the run it follows, and how many events have been taken with it.
    after: usize,
    taken: usize,
    step: StepId,
    row: Row,
    is_listed: bool,
    is_to_the_letter: bool,
}

/// Tries each way to take `events`, of which the first is the start. One event can fit several steps,
/// and the steps that `is_unlisted` accepts can come between any two. If they end in a loop, that starts
/// after `looped` steps.
pub(crate) fn follow(
    rules: &mut Rules,
    events: &[Event],
    looped: Option<usize>,
    is_unlisted: &dyn Fn(&Step) -> bool,
    judge: &mut Judge,
) -> Result<Followed, Error> {
    let start = rules.starts.keys().find(|row| fits(&events[0], &rules.opening(row)));
    let start = start.ok_or_else(|| Error::new(format!("a run cannot begin so: {}", events[0])))?;
    let mut run = Run::at(start.clone());
    let mut best = Followed { run: run.clone(), taken: 0, is_out_of_bounds: false };
    let mut seen = vec![FxHashSet::<Row>::default(); events.len()];
    let (mut taken, mut ahead) = (0, Vec::<Way>::new());
    loop {
        if judge(rules, &run, taken) {
            return Ok(Followed { run, taken, ..best });
        }
        let (mut ways, mut is_out_of_bounds) = (Vec::new(), false);
        for (step, row) in rules.successors(run.end()) {
            let (event, wanted) = (rules.event(step), events.get(taken + 1));
            let is_listed = wanted.is_some_and(|wanted| fits(wanted, &event));
            if !rules.admits(&row) {
                is_out_of_bounds |= is_listed;
            } else if is_listed || is_unlisted(rules.step(step)) {
                let (after, taken) = (run.steps.len(), taken + usize::from(is_listed));
                let is_to_the_letter = wanted == Some(&event);
                ways.push(Way { after, taken, step, row, is_listed, is_to_the_letter });
            }
        }
        // Steps that match to the letter are tried first, and unlisted ones last.
        ways.sort_by_key(|way| (!way.is_listed, !way.is_to_the_letter));
        let is_dead_end = ways.first().is_none_or(|way| !way.is_listed);
        if is_dead_end && taken > best.taken {
            best = Followed { run: run.clone(), taken, ..best };
            best.is_out_of_bounds = false;
        }
        best.is_out_of_bounds |= is_out_of_bounds && taken == best.taken;
        ahead.extend(ways.into_iter().rev());

        let is_new = |&Way { taken, step, ref row, is_listed, .. }: &Way| {
            // A loop has to return to where it began, so a row counts afresh for each beginning.
            if is_listed && looped == Some(taken - 1) {
                seen[taken..]
                    .iter_mut()
                    .filter(|it| it.len() < MAX_READINGS)
                    .for_each(FxHashSet::clear);
            }
            // Runs that end in the same row may still have taken their last step at different times.
            let is_last = taken + 1 == events.len() && !is_unlisted(rules.step(step));
            seen[taken].len() < MAX_READINGS && (seen[taken].insert(row.clone()) || is_last)
        };
        let Some(way) = std::iter::from_fn(|| ahead.pop()).find(is_new) else { break };
        taken = way.taken;
        run.truncate(way.after);
        run.push(way.step, way.row);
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
