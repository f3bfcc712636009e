//! Actors, network and faults as one transition relation.
//!
//! A state is a [`Row`] of slots, and a step is a short list of operations on single slots. Each rule
//! is written once, in those terms, and serves both the explicit model and the decision diagrams.

pub(crate) mod book;
pub(crate) mod browse;
pub(crate) mod clocks;
pub(crate) mod conditions;
mod faults;
pub(crate) mod goal;
pub(crate) mod handlers;
mod heartbeats;
pub(crate) mod histories;
mod likeness;
pub(crate) mod limit;
pub(crate) mod local;
mod monitors;
pub(crate) mod numbering;
pub(crate) mod op;
pub(crate) mod panics;
mod purity;
mod reactions;
pub(crate) mod row;
pub(crate) mod rules;
pub(crate) mod slot;
mod start;
pub(crate) mod step;
pub(crate) mod story;
mod targets;
mod ticks;
pub(crate) mod time;
mod timers;
pub(crate) mod widest;
mod wire;
pub(crate) mod zone;

use crate::spec::Claim;
use crate::{Checkable, Cuts, Error, Protocol, Scenario};
use book::Book;
use faults::MAX_NODES_IN_GROUPS;
use goal::{Goal, Kind};
use handlers::{Handlers, Typed};
use histories::Premises;
use row::Row;
use rules::Rules;
use slot::MAX_NODES;
use std::sync::{Arc, Mutex, MutexGuard};
use time::Semantics;

/// A protocol under a scenario: the model that is checked, explored and replayed.
///
/// It implements [`stateright::Model`], so stateright's own checkers can walk it. It declares no
/// stateright properties, because those cannot express its liveness: use [`System::check`].
#[derive(Clone)]
pub struct System {
    protocol: String,
    scenario: Scenario,
    pub(crate) goals: Arc<[Goal]>,
    /// What the protocol says that its verdicts rest on.
    pub(crate) assumptions: Arc<[String]>,
    source: Arc<dyn Source>,
    pub(crate) semantics: Semantics,
    /// The steps that have been browsed, which clones share.
    rules: Arc<Mutex<Rules>>,
}

/// A step of a [`System`]. It means something only to the system that made it.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Action(pub(crate) step::StepId);

impl<A: Checkable> Protocol<A> {
    /// This protocol under `scenario`.
    pub fn system(&self, scenario: &Scenario) -> Result<System, Error> {
        check_size(scenario)?;
        let (actors, scenario) = self.instantiate(scenario)?;
        let claims = self.claims_for(&scenario)?;
        let goals = claims.iter().enumerate();
        let goals =
            goals.map(|(index, claim)| Goal::new(index, &claim.name, claim.expectation, &scenario));
        let mut goals: Vec<_> = goals.chain([Goal::no_panic()]).collect();
        if self.bound.is_some() && goals.iter().any(|goal| goal.kind == Kind::Liveness) {
            goals.push(Goal::bound());
        }
        if let Some(goal) = goals.iter().find(|goal| goal.kind.is_recovery()) {
            self.admit_recovery(&goal.name)?;
        }
        let source = Arc::new(Cast { protocol: self.clone(), actors: actors.into(), claims });
        let semantics = Semantics::real(&scenario);
        let rules = Arc::new(Mutex::new(Rules::new(
            scenario.clone(),
            semantics,
            &goals,
            source.handlers(),
        )?));
        Ok(System {
            protocol: self.name.clone(),
            assumptions: self.assumptions.iter().filter_map(|it| it(&scenario)).collect(),
            scenario,
            goals: goals.into(),
            source,
            semantics,
            rules,
        })
    }

    fn admit_recovery(&self, name: &str) -> Result<(), Error> {
        if self.attached().is_some_and(|premises: &Premises| premises.has_depth) {
            Err(Error::new(format!(
                "`{name}` asks for a way back, which may be longer than the machine's depth, so give \
                 it a fingerprint and no depth"
            )))
        } else if self.bound.is_some() && self.allowance.is_none() {
            Err(Error::new(format!(
                "`{name}` has to recover from states at the bound, so say how far past it a recovery \
                 may go, with `recovering_within`"
            )))
        } else {
            Ok(())
        }
    }
}

/// A [`Cast`] with its actor type erased.
trait Source: Send + Sync {
    fn handlers(&self) -> Box<dyn Handlers>;
    fn system(&self, scenario: &Scenario) -> Result<System, Error>;
}

struct Cast<A: Checkable> {
    protocol: Protocol<A>,
    actors: Arc<[A]>,
    claims: Vec<Claim<A>>,
}

impl<A: Checkable> Source for Cast<A> {
    fn handlers(&self) -> Box<dyn Handlers> {
        Box::new(Typed::new(self.protocol.clone(), Arc::clone(&self.actors), &self.claims))
    }

    fn system(&self, scenario: &Scenario) -> Result<System, Error> {
        self.protocol.system(scenario)
    }
}

fn check_size(&Scenario { nodes, partitions, cuts, .. }: &Scenario) -> Result<(), Error> {
    if nodes > MAX_NODES {
        return Err(Error::new(format!(
            "nodes is {nodes}, but the checker takes at most {MAX_NODES}"
        )));
    }
    if partitions > 0 && matches!(cuts, Cuts::Any | Cuts::Groups) && nodes > MAX_NODES_IN_GROUPS {
        return Err(Error::new(format!(
            "nodes is {nodes}, but the checker splits at most {MAX_NODES_IN_GROUPS} into groups; \
             set cuts to `pair` or `one-way`"
        )));
    }
    Ok(())
}

impl System {
    /// The protocol's name.
    pub fn protocol(&self) -> &str {
        &self.protocol
    }

    /// The scenario, with its start filled in.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// The same protocol under another scenario.
    pub(crate) fn under(&self, scenario: &Scenario) -> Result<Self, Error> {
        self.source.system(scenario)
    }

    /// The same system under `semantics` and with no step known yet, so that a search shares nothing
    /// with any other. It fails only if the actors no longer start as they did.
    pub(crate) fn modelled(&self, semantics: Semantics) -> Result<Self, Error> {
        let rules =
            Rules::new(self.scenario.clone(), semantics, &self.goals, self.source.handlers())?;
        Ok(Self { semantics, rules: Arc::new(Mutex::new(rules)), ..self.clone() })
    }

    pub(crate) fn rules(&self) -> MutexGuard<'_, Rules> {
        self.rules.lock().expect("the code of this protocol panicked earlier")
    }
}

impl stateright::Model for System {
    type State = Row;
    type Action = Action;

    fn init_states(&self) -> Vec<Row> {
        self.rules().starts.keys().cloned().collect()
    }

    /// Lists exactly the steps that are enabled and stay within the bounds.
    fn actions(&self, row: &Row, actions: &mut Vec<Action>) {
        let mut rules = self.rules();
        let successors = rules.successors(row);
        actions.extend(
            successors
                .into_iter()
                .filter(|(_, next)| rules.admits(next))
                .map(|(step, _)| Action(step)),
        );
    }

    fn next_state(&self, row: &Row, Action(step): Action) -> Option<Row> {
        let mut next = Row::default();
        self.rules().apply(row, step, &mut next).then_some(next)
    }

    fn format_action(&self, &Action(step): &Action) -> String {
        self.rules().event(step).to_string()
    }
}
