//! The system that is being browsed.

use super::link::{Link, checksum};
use crate::run::{Entry, Replay, Run};
use crate::suite::Meanings;
use crate::system::browse::StateGraph;
use crate::system::goal::{Kind, Target};
use crate::system::panics;
use crate::system::rules::Rules;
use crate::{Error, System, Trace};
use std::sync::{Arc, Mutex, PoisonError};

/// The page draws the whole run at each step, and the Explorer retraces it for each choice.
pub(super) const MAX_STEPS: usize = 1000;
const MAX_REMEMBERED_BYTES: usize = 32 << 20;

/// Clones share what has been browsed.
#[derive(Clone)]
pub(crate) struct Session {
    pub(super) system: System,
    pub(super) meanings: Arc<Meanings>,
    graph: Arc<Mutex<StateGraph>>,
}

impl Session {
    pub fn new(system: System, meanings: Arc<Meanings>) -> Self {
        let graph = StateGraph::new(&system.rules());
        Self { system, meanings, graph: Arc::new(Mutex::new(graph)) }
    }

    /// One that shares nothing with this.
    pub(super) fn afresh(&self) -> Result<Self, Error> {
        Ok(Self::new(self.system.modelled(self.system.semantics)?, Arc::clone(&self.meanings)))
    }

    /// What the protocol says of a property or witness, or else what is true of its kind.
    pub(super) fn meaning(&self, name: &str) -> Option<&'static str> {
        let goal = self.system.goals.iter().find(|goal| goal.name == name)?;
        self.meanings.get(name).copied().or(match (goal.kind, goal.target) {
            (_, Target::Panic) => Some("No handler panics."),
            (_, Target::Traffic) => Some("In the end no more traffic is sent."),
            (_, Target::Request { .. }) => Some("What is waited for always comes in the end."),
            (Kind::Recovery { .. }, _) => {
                Some("From every state there is a way back to it, once faults stop.")
            }
            (Kind::Safety, _) => Some("It is true in every state."),
            (Kind::Liveness, _) => Some("In the end it is true, for good."),
            (Kind::Witness { .. }, _) => {
                Some("A run that reaches it shows that the check is not vacuous.")
            }
            (Kind::Doubt, _) => None,
        })
    }

    pub fn replay(&self, saved: &Trace<Entry>) -> Result<Replay, Error> {
        self.with(|rules, _| saved.replay(rules, &self.system))?
    }

    /// Handlers aside, a protocol has conditions, sketches and `Debug` text. If one of those panics
    /// in `work`, that is the error, and the session goes on.
    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&mut Rules, &mut StateGraph) -> T,
    ) -> Result<T, Error> {
        let mut graph = self.graph.lock().unwrap_or_else(PoisonError::into_inner);
        let mut rules = self.system.rules();
        panics::catch(|| work(&mut rules, &mut graph))
            .map_err(|panic| Error::new(format!("the protocol's code panicked: {panic}")))
    }

    /// Keeps memory bounded. This renumbers the states, so it is for use between requests.
    pub(super) fn forget_if_large(&self) -> Result<(), Error> {
        self.with(|rules, graph| {
            if graph.bytes() > MAX_REMEMBERED_BYTES {
                *graph = StateGraph::new(rules);
            }
        })
    }

    /// The run that `link` names. Its start is `/0` unless a node dies in it.
    pub(super) fn run(&self, link: &Link) -> Result<Run, Error> {
        let mut choices = link.path.trim_matches('/').split('/');
        let start = choices.next().and_then(|it| it.parse().ok());
        let start = start.filter(|&start| start < self.system.rules().starts.len());
        let start = start.ok_or_else(|| Error::new("a link starts with #/steps/0"))?;
        if choices.clone().count() > MAX_STEPS {
            return Err(Error::new(format!(
                "the page follows a run for at most {MAX_STEPS} steps"
            )));
        }
        self.with(|rules, graph| {
            let (mut run, mut state) = (Run::at(graph.row(start).clone()), start);
            for (choice, number) in choices.zip(1..) {
                let edge = choice.parse().ok().and_then(|it| graph.follow(rules, state, it));
                let (step, next) = edge.ok_or_else(|| {
                    Error::new(format!(
                        "step {number} of this link does not exist; a link fits only the \
                         protocol and scenario that it was made for"
                    ))
                })?;
                run.push(step, graph.row(next).clone());
                state = next;
            }
            link.vouch_for(rules, &run).map(|()| run)
        })?
    }

    /// The fragment of the address at which the page shows `run`.
    pub(super) fn link(&self, run: &Run) -> Result<String, Error> {
        if run.steps.len() > MAX_STEPS {
            return Err(Error::new(format!(
                "the run has {} steps and the page follows at most {MAX_STEPS}; \
                 --save-trace can draw it",
                run.steps.len()
            )));
        }
        self.with(|rules, graph| {
            let mut state = rules.starts.get_index_of(&run.rows[0])?;
            let mut path = format!("#/steps/{state}");
            for step in &run.steps {
                let choice = graph.steps(rules, state).iter().position(|it| it == step)?;
                (_, state) = graph.follow(rules, state, choice)?;
                path += &format!("/{choice}");
            }
            Some(format!("{path}?run={}", checksum(rules, run)))
        })?
        .ok_or_else(|| Error::new("the run cannot be taken again"))
    }
}
