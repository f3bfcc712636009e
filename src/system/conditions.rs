//! The user's conditions and monitors, behind numbers.

use super::goal::Test;
use super::handlers::{Typed, id};
use super::local::{Local, ValueId};
use super::monitors::{Sight, Update};
use super::numbering::{Numbering, Sameness};
use super::panics;
use super::slot::{Channel, MessageId};
use crate::Checkable;
use crate::spec::{
    Atom, Claim, Expectation, Formula, Hooks, MemoryTest, MessageTest, NodeTest, Opaque, Summaries,
};
use crate::text::{list, plain};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use stateright::actor::{Envelope, Id};
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

/// An atom of a condition, by its number among those of its kind.
#[derive(Clone, Copy)]
pub(crate) enum Probe {
    Nodes(usize),
    InFlight(usize),
    Monitor { monitor: usize, test: usize },
}

pub(crate) trait Conditions {
    fn formula(&self, test: Test) -> &Formula<Probe>;
    /// Whether the condition or the premise of a claim looks at the messages in flight.
    fn sees_network(&self, claim: usize) -> bool;
    fn sees_only_nodes(&self) -> bool;
    /// The first panic of a condition, in words.
    fn broken_condition(&self) -> Option<String>;

    /// Whether a test is true of these nodes, which are in id order.
    fn holds(&self, test: usize, nodes: &[&Local]) -> bool;
    /// Whether that test can take the nodes one at a time, with the next two methods.
    fn has_summaries(&self, test: usize) -> bool;
    fn summarise(&mut self, test: usize, summary: u32, node: &Local) -> u32;
    fn summary_holds(&self, test: usize, summary: u32) -> bool;
    fn holds_of_message(&self, test: usize, channel: Channel, message: MessageId) -> bool;
    fn holds_of_memory(&self, test: usize, number: ValueId, memory: &Opaque) -> bool;

    /// The first state of each monitor.
    fn monitors(&self) -> Vec<Opaque>;
    /// The number of the view that a monitor takes of a node, if it takes any.
    fn view(&mut self, monitor: usize, node: &Local) -> Option<ValueId>;
    /// What a monitor does on a sight, unless that is nothing in every state.
    fn update(&self, monitor: usize, sight: Sight) -> Option<Update>;
}

/// The atoms of all the claims, each with the name of its own.
pub(super) struct Claims<A: Checkable> {
    pub has_recovery: bool,
    pub summaries: Vec<Option<Box<dyn Summaries<A>>>>,
    /// The condition and the premise of each claim.
    formulas: Vec<[Option<Formula<Probe>>; 2]>,
    sees_network: Vec<bool>,
    node_tests: Vec<(String, NodeTest<A>)>,
    message_tests: Vec<(String, Arc<MessageTest<A>>)>,
    memory_tests: Vec<(String, Arc<MemoryTest>)>,
    /// Testing a history can take a search of its own.
    memory_verdicts: RefCell<FxHashMap<(usize, ValueId), bool>>,
    monitors: Vec<Arc<Hooks<A>>>,
    views: Numbering<Opaque>,
    broken: OnceCell<String>,
}

impl<A: Checkable> Claims<A> {
    pub fn new(claims: &[Claim<A>]) -> Self {
        let mut this = Self {
            has_recovery: claims
                .iter()
                .any(|it| matches!(it.expectation, Expectation::Recovery { .. })),
            summaries: Vec::new(),
            formulas: Vec::new(),
            sees_network: Vec::new(),
            node_tests: Vec::new(),
            message_tests: Vec::new(),
            memory_tests: Vec::new(),
            memory_verdicts: RefCell::default(),
            monitors: Vec::new(),
            views: Numbering::new(),
            broken: OnceCell::new(),
        };
        for Claim { name, condition, premise, .. } in claims {
            let before = this.message_tests.len();
            let formulas = [condition, premise]
                .map(|it| Some(it.as_ref()?.0.map(&mut |atom| this.probe(name, atom))));
            this.formulas.push(formulas);
            this.sees_network.push(this.message_tests.len() > before);
        }
        this
    }

    fn probe(&mut self, name: &str, atom: &Atom<A>) -> Probe {
        fn add<T: Clone>(tests: &mut Vec<(String, T)>, name: &str, test: &T) -> usize {
            tests.push((name.into(), test.clone()));
            tests.len() - 1
        }
        match atom {
            Atom::Nodes(test) => {
                self.summaries.push(test.summaries());
                Probe::Nodes(add(&mut self.node_tests, name, test))
            }
            Atom::InFlight(test) => Probe::InFlight(add(&mut self.message_tests, name, test)),
            Atom::Monitor(hooks, test) => Probe::Monitor {
                monitor: hooks.place_in(&mut self.monitors),
                test: add(&mut self.memory_tests, name, test),
            },
        }
    }

    /// Runs the user's `code`, and keeps its first panic with what `culprit` says of it.
    fn run<T>(&self, code: impl FnOnce() -> T, culprit: impl FnOnce() -> String) -> Option<T> {
        let note = |panic| _ = self.broken.set(format!("{}: {panic}", culprit()));
        panics::catch(code).map_err(note).ok()
    }
}

fn panicked(name: &str, when: &str) -> String {
    format!("the condition of `{name}` panicked when {when}")
}

impl<A: Checkable> Typed<A> {
    fn blame(&self, test: usize, nodes: &[&Local]) -> String {
        let words = |local: &&Local| {
            let state = self.node(local).state.map_or("down".into(), |state| plain(state));
            format!("node {} is {state}", local.node)
        };
        let name = &self.claims.node_tests[test].0;
        match nodes {
            [] => panicked(name, "it was given all the nodes"),
            _ => panicked(name, &list(nodes.iter().map(words))),
        }
    }

    fn envelope(&self, [src, dst]: [Id; 2], message: MessageId) -> Envelope<&A::Msg> {
        Envelope { src, dst, msg: self.messages.get(message.index()) }
    }
}

impl<A: Checkable> Conditions for Typed<A> {
    fn formula(&self, Test { claim, is_premise, .. }: Test) -> &Formula<Probe> {
        self.claims.formulas[claim][usize::from(is_premise)]
            .as_ref()
            .expect("a goal was made from it")
    }

    fn sees_network(&self, claim: usize) -> bool {
        self.claims.sees_network[claim]
    }

    fn sees_only_nodes(&self) -> bool {
        self.claims.message_tests.is_empty() && self.claims.monitors.is_empty()
    }

    fn broken_condition(&self) -> Option<String> {
        self.claims.broken.get().cloned()
    }

    fn holds(&self, test: usize, locals: &[&Local]) -> bool {
        let nodes: SmallVec<[_; 8]> = locals.iter().map(|local| self.node(local)).collect();
        let holds = || self.claims.node_tests[test].1.holds(&nodes);
        self.claims.run(holds, || self.blame(test, locals)).unwrap_or(true)
    }

    fn has_summaries(&self, test: usize) -> bool {
        self.claims.summaries[test].is_some()
    }

    fn summarise(&mut self, test: usize, summary: u32, node: &Local) -> u32 {
        let mut summaries = self.claims.summaries[test].take().expect("only a fold has summaries");
        let next = self
            .claims
            .run(|| summaries.add(summary, &self.node(node)), || self.blame(test, &[node]));
        self.claims.summaries[test] = Some(summaries);
        next.unwrap_or(summary)
    }

    fn summary_holds(&self, test: usize, summary: u32) -> bool {
        let summaries = self.claims.summaries[test].as_ref().expect("only a fold has summaries");
        self.claims.run(|| summaries.holds(summary), || self.blame(test, &[])).unwrap_or(true)
    }

    fn holds_of_message(&self, test: usize, channel: Channel, message: MessageId) -> bool {
        let (name, test) = &self.claims.message_tests[test];
        let envelope = self.envelope([channel.from, channel.to].map(id), message);
        let culprit = || panicked(name, &format!("{} is in flight", plain(envelope.msg)));
        self.claims.run(|| test(envelope), culprit).unwrap_or(true)
    }

    fn holds_of_memory(&self, test: usize, number: ValueId, memory: &Opaque) -> bool {
        *self.claims.memory_verdicts.borrow_mut().entry((test, number)).or_insert_with(|| {
            if let Some(panic) = memory.breakage() {
                self.claims.broken.get_or_init(|| panic.into());
                return true;
            }
            let (name, test) = &self.claims.memory_tests[test];
            let culprit = || panicked(name, &format!("its monitor is {}", plain(memory)));
            self.claims.run(|| test(memory), culprit).unwrap_or(true)
        })
    }

    fn monitors(&self) -> Vec<Opaque> {
        self.claims.monitors.iter().map(|hooks| hooks.first.clone()).collect()
    }

    fn view(&mut self, monitor: usize, node: &Local) -> Option<ValueId> {
        let (view, _) = self.claims.monitors[monitor].on_change.as_ref()?;
        let view = panics::catch(|| view(&self.node(node))).unwrap_or_else(|panic| {
            Opaque::broken(format!("a monitor's view of node {} panicked: {panic}", node.node))
        });
        Some(self.claims.views.number(view, Sameness::Whole(0), false))
    }

    fn update(&self, monitor: usize, sight: Sight) -> Option<Update> {
        let hooks = &self.claims.monitors[monitor];
        let breaks = |broken: Opaque| Some(Box::new(move |_: &_| Some(broken.clone())) as Update);
        match sight {
            Sight::Message(passage, ends, message) => {
                let envelope @ Envelope { src, dst, msg } = self.envelope(ends, message);
                match panics::catch(|| hooks.on(passage, envelope)) {
                    Ok(hook) => {
                        let (hook, msg) = (hook?.clone(), msg.clone());
                        Some(Box::new(move |memory| hook(memory, Envelope { src, dst, msg: &msg })))
                    }
                    Err(panic) => breaks(Opaque::broken(format!(
                        "a monitor's filter panicked on {}: {panic}",
                        plain(msg)
                    ))),
                }
            }
            Sight::View(node, view) => match self.claims.views.get(view).clone() {
                view if view.breakage().is_some() => breaks(view),
                view => {
                    let hook = hooks.on_change.as_ref()?.1.clone();
                    Some(Box::new(move |memory| hook(memory, id(node), &view)))
                }
            },
        }
    }
}
