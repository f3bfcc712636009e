//! Running saved events against today's code.

use super::SavedTrace;
use crate::inspect::Walk;
use crate::system::goal::{Goal, Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use crate::{Catalog, Ending, Error, Event, Scenario, System};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeSet;

/// How many different states the same events may lead to.
const MAX_READINGS: usize = 1000;

/// A saved run, as far as it can be taken today.
pub(crate) struct Replay {
    pub walk: Walk,
    pub outcome: Outcome,
}

pub(crate) enum Outcome {
    /// The walk ends by reaching this goal: the saved one, or else a panic.
    Reaches(Goal, Ending),
    /// Every step can be taken, and the property is true where it was false.
    Gone,
    /// Every step can be taken and the liveness condition is still unmet, but the run now neither
    /// ends there nor loops.
    Unfinished,
    /// The saved step after the walk cannot be taken.
    Departs {
        /// Whether that is only because it passes the protocol's bound or the queue limit.
        is_out_of_bounds: bool,
    },
}

/// The states that the events so far can lead to, each with its parent in the layer before and the
/// step from there. There is more than one where an event fits several steps.
type Layer = IndexMap<Row, (usize, StepId), FxBuildHasher>;

impl SavedTrace {
    /// The saved protocol under `scenario`, with the saved property among its goals.
    pub fn system(&self, catalog: &Catalog, scenario: &Scenario) -> Result<System, Error> {
        let system = catalog.system(&self.protocol, scenario)?;
        let goals = system.rules().goals.clone();
        if goals.iter().any(|goal| goal.name == self.property) {
            return Ok(system);
        }
        let is_claimed = |goal: &Goal| {
            goal.target != Target::Panic && !matches!(goal.kind, Kind::Witness { .. })
        };
        let names = goals.into_iter().filter(is_claimed).map(|goal| goal.name);
        let properties = names.chain([self.property.clone()]).collect();
        catalog.system(&self.protocol, &Scenario { properties, ..scenario.clone() })
    }

    /// Takes the saved steps under `rules`, which have the saved property among their goals.
    pub fn replay(&self, rules: &mut Rules) -> Result<Replay, Error> {
        let goal = rules.goals.iter().find(|goal| goal.name == self.property);
        let goal = goal.expect("the system was made for this trace").clone();
        let mut layers = vec![Layer::from_iter([(rules.initial.clone(), (0, 0))])];
        let mut departure = None;
        for event in &self.steps {
            let mut next = advance(rules, &layers[layers.len() - 1], event);
            let is_enabled = !next.is_empty();
            next.retain(|row, _| rules.admits(row));
            if next.is_empty() {
                departure = Some(Outcome::Departs { is_out_of_bounds: is_enabled });
                break;
            } else if next.len() > MAX_READINGS {
                return Err(Error::new(format!(
                    "more than {MAX_READINGS} runs fit the first {} steps; give messages, timers \
                     and choices that differ a different `Debug` text",
                    layers.len()
                )));
            }
            layers.push(next);
        }

        let panic = rules.goals.iter().find(|goal| goal.target == Target::Panic).cloned();
        if let Some(replay) = [goal.clone()].into_iter().chain(panic).find_map(|goal| {
            let (walk, ending) = find(rules, &layers, &goal)?;
            Some(Replay { walk, outcome: Outcome::Reaches(goal, ending) })
        }) {
            return Ok(replay);
        }
        let outcome = departure.unwrap_or_else(|| self.outcome_at_end(rules, &layers, &goal));
        Ok(Replay { walk: walk_to(rules, &layers, 0), outcome })
    }

    /// The outcome when every step was taken and the goal was not reached.
    fn outcome_at_end(&self, rules: &Rules, layers: &[Layer], goal: &Goal) -> Outcome {
        let from = match self.ending {
            Ending::Loop { from } => from + 1,
            Ending::State | Ending::EndState => self.steps.len(),
        };
        let is_unmet = |(row, &(_, step)): (&Row, &(usize, StepId))| match goal.target {
            Target::Traffic if matches!(self.ending, Ending::Loop { .. }) => {
                rules.step(step).sends_traffic
            }
            Target::Traffic => true,
            target => rules.meets(target, row.locals()),
        };
        if layers[from..].iter().flatten().any(is_unmet) {
            Outcome::Unfinished
        } else {
            Outcome::Gone
        }
    }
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
fn find(rules: &mut Rules, layers: &[Layer], goal: &Goal) -> Option<(Walk, Ending)> {
    if goal.kind == Kind::Liveness {
        return (0..layers.last()?.len()).find_map(|end| {
            let walk = walk_to(rules, layers, end);
            walk.reaches(rules, goal).map(|ending| (walk, ending))
        });
    }
    layers.iter().enumerate().find_map(|(depth, layer)| {
        let end = layer.keys().position(|row| rules.meets(goal.target, row.locals()))?;
        Some((walk_to(rules, &layers[..=depth], end), Ending::State))
    })
}

/// The run to the state at position `end` of the last layer.
fn walk_to(rules: &Rules, layers: &[Layer], end: usize) -> Walk {
    let backwards = layers[1..].iter().rev().scan(end, |at, layer| {
        let (row, &(parent, step)) = layer.get_index(*at)?;
        *at = parent;
        Some((step, row))
    });
    let mut walk = Walk::new(rules);
    for (step, row) in backwards.collect::<Vec<_>>().into_iter().rev() {
        walk.push(step, row.clone());
    }
    walk
}
