//! Actors, network and faults as one transition relation.
//!
//! A state is a [`Row`] of slots, and a step is a short list of operations on single slots. Each rule
//! is written once, in those terms, and serves both the explicit model and the decision diagrams.

pub(crate) mod browse;
mod faults;
pub(crate) mod goal;
pub(crate) mod handlers;
pub(crate) mod local;
pub(crate) mod panics;
mod purity;
mod reactions;
pub(crate) mod row;
pub(crate) mod rules;
pub(crate) mod slot;
pub(crate) mod step;
pub(crate) mod story;

use crate::{Checkable, Cuts, Error, Protocol, Scenario};
use faults::MAX_NODES_IN_GROUPS;
use goal::Goal;
use handlers::{Handlers, Typed};
use row::Row;
use rules::Rules;
use slot::MAX_NODES;
use std::sync::{Arc, Mutex, MutexGuard};

/// A protocol under a scenario: the model that is checked, explored and replayed.
///
/// It implements [`stateright::Model`], so stateright's own checkers can walk it. It declares no
/// stateright properties, because those cannot express its liveness: use [`System::check`].
#[derive(Clone)]
pub struct System {
    protocol: String,
    scenario: Scenario,
    pub(crate) goals: Arc<[Goal]>,
    handlers: Arc<dyn Fn() -> Box<dyn Handlers> + Send + Sync>,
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
        let goals = goals.chain([Goal::no_panic()]).collect();
        let (protocol, actors) = (self.clone(), Arc::<[A]>::from(actors));
        let handlers = Arc::new(move || -> Box<dyn Handlers> {
            Box::new(Typed::new(protocol.clone(), Arc::clone(&actors), claims.clone()))
        });
        let rules = Arc::new(Mutex::new(Rules::new(scenario.clone(), handlers())?));
        Ok(System { protocol: self.name.clone(), scenario, goals, handlers, rules })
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

    /// The same system with no step known yet, so that a check shares nothing with any other.
    pub(crate) fn afresh(&self) -> Result<Self, Error> {
        let rules = Rules::new(self.scenario.clone(), (self.handlers)())?;
        Ok(Self { rules: Arc::new(Mutex::new(rules)), ..self.clone() })
    }

    pub(crate) fn rules(&self) -> MutexGuard<'_, Rules> {
        self.rules.lock().expect("a condition of this protocol panicked earlier")
    }
}

impl stateright::Model for System {
    type State = Row;
    type Action = Action;

    fn init_states(&self) -> Vec<Row> {
        vec![self.rules().initial.clone()]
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
