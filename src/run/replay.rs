//! Running saved events against today's code.

use super::Run;
use crate::system::goal::{Goal, Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use crate::text::printable;
use crate::{Ending, Error, Event, System, Trace};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeSet;

/// How many different states the same events may lead to.
const MAX_READINGS: usize = 1000;

/// A saved run, as far as it can be taken today.
pub(crate) struct Replay {
    pub run: Run,
    pub outcome: Replayed,
}

pub(crate) enum Replayed {
    /// The run ends by reaching this goal: the saved one, or else a panic.
    Reaches(Goal),
    /// Every step can be taken, and the property is true where it was false.
    Gone,
    /// Every step can be taken and the liveness condition is still unmet, but the run now neither
    /// ends there nor loops.
    Unfinished,
    /// The saved step after the run cannot be taken.
    Departs {
        /// Whether that is only because it passes the protocol's bound or the queue limit.
        is_out_of_bounds: bool,
    },
}

/// The states that the events so far can lead to, each with its parent in the layer before and the
/// step from there. There is more than one where an event fits several steps.
type Layer = IndexMap<Row, (usize, StepId), FxBuildHasher>;

impl Trace<Event> {
    /// Takes the saved steps under the `rules` of `system`, which has the saved property among its goals.
    pub(crate) fn replay(&self, rules: &mut Rules, system: &System) -> Result<Replay, Error> {
        let goal = system.goals.iter().find(|goal| goal.name == self.property);
        let goal = goal.expect("the system was made for this trace");
        let (layers, departure) = follow(rules, &self.moments)?;
        let panic = system.goals.iter().find(|goal| goal.target == Target::Panic);
        let reached = [goal].into_iter().chain(panic).find_map(|goal| {
            Some(Replay {
                run: find(rules, &layers, goal)?,
                outcome: Replayed::Reaches(goal.clone()),
            })
        });
        Ok(reached.unwrap_or_else(|| Replay {
            run: run_to(rules, &layers, 0),
            outcome: departure.unwrap_or_else(|| self.outcome_at_end(rules, &layers, goal)),
        }))
    }

    /// The outcome when every step was taken and the goal was not reached.
    fn outcome_at_end(&self, rules: &Rules, layers: &[Layer], goal: &Goal) -> Replayed {
        let from = match self.ending {
            Ending::Loop { from } => from + 1,
            Ending::State | Ending::EndState => self.steps(),
        };
        let is_unmet = |(row, &(_, step)): (&Row, &(usize, StepId))| {
            goal.target.is_met_by(rules.step(step))
                || rules.meets(goal.target, row.locals())
                || !(goal.target.is_about_states() || matches!(self.ending, Ending::Loop { .. }))
        };
        if layers[from..].iter().flatten().any(is_unmet) {
            Replayed::Unfinished
        } else {
            Replayed::Gone
        }
    }
}

impl Run {
    /// A run with these events, from the start, as far as the model allows them.
    pub fn following<'a>(
        rules: &mut Rules,
        events: impl IntoIterator<Item = &'a Event>,
    ) -> Result<Self, Error> {
        follow(rules, events).map(|(layers, _)| run_to(rules, &layers, 0))
    }
}

/// The layer after each event, as far as they can be taken, and why not if that is not all.
fn follow<'a>(
    rules: &mut Rules,
    events: impl IntoIterator<Item = &'a Event>,
) -> Result<(Vec<Layer>, Option<Replayed>), Error> {
    let mut layers = vec![Layer::from_iter([(rules.initial.clone(), (0, 0))])];
    for event in events.into_iter().skip(1) {
        let mut next = advance(rules, &layers[layers.len() - 1], event);
        let is_enabled = !next.is_empty();
        next.retain(|row, _| rules.admits(row));
        if next.is_empty() {
            return Ok((layers, Some(Replayed::Departs { is_out_of_bounds: is_enabled })));
        } else if next.len() > MAX_READINGS {
            return Err(Error::new(format!(
                "more than {MAX_READINGS} runs fit the first {} steps; give messages, timers \
                     and choices that differ a different `Debug` text",
                layers.len()
            )));
        }
        layers.push(next);
    }
    Ok((layers, None))
}

/// Where `event` can lead from `layer`. Steps that match it to the letter come first.
fn advance(rules: &mut Rules, layer: &Layer, event: &Event) -> Layer {
    let mut next = Layer::default();
    for (parent, row) in layer.keys().enumerate() {
        let mut fitting = rules.successors(row);
        fitting.retain(|&(step, _)| fits(event, &rules.event(step)));
        fitting.sort_by_key(|&(step, _)| rules.event(step) != *event);
        for (step, row) in fitting {
            next.entry(row).or_insert((parent, step));
        }
    }
    next
}

/// A timeout is known by its node and timer, whatever the grounds on which it fires today.
fn fits(saved: &Event, today: &Event) -> bool {
    match (saved, today) {
        (Event::Timeout { node, timer, .. }, Event::Timeout { node: other, timer: name, .. }) => {
            (node, timer) == (other, name)
        }
        (Event::Cut { links }, Event::Cut { links: others }) => {
            links.len() == others.len() && BTreeSet::from_iter(links) == BTreeSet::from_iter(others)
        }
        (&Event::Heal { nodes: [a, b] }, Event::Heal { nodes }) => [[a, b], [b, a]].contains(nodes),
        _ => saved == today,
    }
}

/// A run through `layers` that reaches `goal`: for liveness in the last layer, and otherwise as
/// early as it can.
fn find(rules: &mut Rules, layers: &[Layer], goal: &Goal) -> Option<Run> {
    if goal.kind == Kind::Liveness {
        return (0..layers.last()?.len()).find_map(|end| {
            let run = run_to(rules, layers, end);
            run.reaches(rules, goal).map(|ending| run.ending(ending))
        });
    }
    layers.iter().enumerate().find_map(|(depth, layer)| {
        let end = layer.keys().position(|row| rules.meets(goal.target, row.locals()))?;
        Some(run_to(rules, &layers[..=depth], end))
    })
}

/// The run to the state at position `end` of the last layer.
fn run_to(rules: &Rules, layers: &[Layer], end: usize) -> Run {
    let backwards = layers[1..].iter().rev().scan(end, |at, layer| {
        let (row, &(parent, step)) = layer.get_index(*at)?;
        *at = parent;
        Some((step, row.clone()))
    });
    Run::backwards(rules.initial.clone(), backwards)
}

impl Replay {
    /// What became of the saved run, in one line.
    pub fn verdict(&self, saved: &Trace<Event>) -> String {
        let Self { run, outcome } = self;
        let (property, taken, all) = (&saved.property, run.steps.len(), saved.steps());
        printable(&match outcome {
            Replayed::Reaches(goal) if goal.name != *property => {
                format!("violated: a handler now panics, at step {taken} of {all}")
            }
            Replayed::Reaches(goal) if matches!(goal.kind, Kind::Witness { .. }) => {
                format!("still reached: {property}, at step {taken} of {all}")
            }
            Replayed::Reaches(..) => {
                format!("still violated: {property}, at step {taken} of {all}")
            }
            Replayed::Gone => {
                format!(
                    "no longer occurs: every step can be taken, and the run does not violate {property}"
                )
            }
            Replayed::Unfinished => format!(
                "departs after step {taken}, the last: {property} is still unmet, \
             but the run neither ends nor loops there"
            ),
            Replayed::Departs { is_out_of_bounds } => format!(
                "departs at step {} of {all}: \"{}\" {}",
                taken + 1,
                saved.moments[taken + 1],
                if *is_out_of_bounds {
                    "passes the protocol's bound or the queue limit"
                } else {
                    "cannot happen there"
                }
            ),
        })
    }

    /// What can happen at the end of the run, faults aside.
    pub fn possibilities(&self, rules: &mut Rules) -> String {
        const MOST: usize = 10;
        let steps = rules.successors(self.run.end()).into_iter().map(|(step, _)| step);
        let due: Vec<_> = steps.filter(|&step| rules.step(step).duty().is_some()).collect();
        if due.is_empty() {
            return "Nothing more has to happen there.\n".into();
        }
        let lines = due.iter().take(MOST).map(|&step| format!("  {}\n", rules.event(step)));
        let rest = (due.len() > MOST).then(|| format!("  and {} more\n", due.len() - MOST));
        format!("What can happen there, faults aside:\n{}", lines.chain(rest).collect::<String>())
    }
}
