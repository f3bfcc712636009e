//! The actor's own code, behind numbers.
//!
//! This is the only part of the checker that is compiled once per actor type. Everything above it
//! sees states, messages and timers as integers.

use super::local::{Local, ValueId};
use super::panics;
use super::slot::{MessageId, NodeIx};
use crate::spec::{Claim, Summaries};
use crate::text::plain;
use crate::{Checkable, Node, Protocol, Sketch, Timeout};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use stateright::actor::{self, Id, Out};
use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Call {
    Settle,
    Start { storage: Option<ValueId> },
    Message { state: ValueId, from: NodeIx, message: MessageId },
    Timer { state: ValueId, timer: ValueId },
    Random { state: ValueId, choice: ValueId },
}

#[derive(Clone, PartialEq)]
pub(crate) struct Effects {
    pub state: ValueId,
    pub commands: Vec<Command>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Command {
    Send(Id, MessageId),
    SetTimer(ValueId),
    CancelTimer(ValueId),
    /// No options withdraws the choice.
    Offer {
        key: ValueId,
        options: Vec<ValueId>,
    },
    Save(ValueId),
}

/// A value of the actor's that can be put into words.
#[derive(Clone, Copy)]
pub(crate) enum Value {
    Message(MessageId),
    Timer(ValueId),
    Key(ValueId),
    Choice(ValueId),
}

pub(crate) trait Handlers: Send {
    /// Runs one handler. The error is its panic.
    fn run(&mut self, node: NodeIx, call: Call) -> Result<Effects, String>;
    fn timeout(&self, node: NodeIx, timer: ValueId) -> Timeout;
    fn is_traffic(&self, message: MessageId) -> bool;
    fn is_within_bound(&self, state: ValueId) -> bool;
    /// About how much memory the values take.
    fn bytes(&self) -> usize;

    fn words(&self, value: Value) -> String;
    /// A sort key that, unlike the value's number, does not depend on the order of the search.
    fn rank(&self, value: Value) -> u64;
    fn sketch(&self, node: NodeIx, state: ValueId) -> Sketch;
    /// The `Debug` text of a node's state and of its storage, where it has them.
    fn internals(&self, node: &Local) -> [Option<String>; 2];

    /// Whether the condition of a claim is true of these nodes, which are in id order.
    fn holds(&self, claim: usize, nodes: &[&Local]) -> bool;
    /// Whether that condition can take the nodes one at a time, with the next two methods.
    fn has_summaries(&self, claim: usize) -> bool;
    fn summarise(&mut self, claim: usize, summary: u32, node: &Local) -> u32;
    fn summary_holds(&self, claim: usize, summary: u32) -> bool;
}

pub(super) struct Typed<A: Checkable> {
    protocol: Protocol<A>,
    actors: Arc<[A]>,
    claims: Vec<Claim<A>>,
    summaries: Vec<Option<Box<dyn Summaries<A>>>>,
    states: Numbering<A::State>,
    messages: Numbering<A::Msg>,
    timers: Numbering<A::Timer>,
    keys: Numbering<String>,
    choices: Numbering<A::Random>,
    storages: Numbering<A::Storage>,
}

impl<A: Checkable> Typed<A> {
    pub fn new(protocol: Protocol<A>, actors: Arc<[A]>, claims: Vec<Claim<A>>) -> Self {
        Self {
            protocol,
            actors,
            summaries: claims.iter().map(|claim| claim.condition.as_ref()?.summaries()).collect(),
            claims,
            states: Numbering::new(),
            messages: Numbering::new(),
            timers: Numbering::new(),
            keys: Numbering::new(),
            choices: Numbering::new(),
            storages: Numbering::new(),
        }
    }

    fn call(&self, node: NodeIx, call: Call, o: &mut Out<A>) -> Cow<'_, A::State> {
        let (actor, id) = (&self.actors[usize::from(node)], id(node));
        let mut state = match call {
            Call::Settle => {
                let settle =
                    self.protocol.settle.as_ref().expect("only such a protocol starts settled");
                return Cow::Owned(settle(actor, id, o));
            }
            Call::Start { storage } => {
                let storage = storage.map(|storage| self.storages.get(storage).clone());
                return Cow::Owned(actor.on_start(id, &storage, o));
            }
            Call::Message { state, .. }
            | Call::Timer { state, .. }
            | Call::Random { state, .. } => Cow::Borrowed(self.states.get(state)),
        };
        match call {
            Call::Message { from, message, .. } => {
                actor.on_msg(
                    id,
                    &mut state,
                    self::id(from),
                    self.messages.get(message.index()).clone(),
                    o,
                );
            }
            Call::Timer { timer, .. } => {
                actor.on_timeout(id, &mut state, self.timers.get(timer), o)
            }
            Call::Random { choice, .. } => {
                actor.on_random(id, &mut state, self.choices.get(choice), o)
            }
            Call::Settle | Call::Start { .. } => {}
        }
        state
    }

    fn number(
        &mut self,
        command: actor::Command<A::Msg, A::Timer, A::Random, A::Storage>,
    ) -> Command {
        match command {
            actor::Command::Send(to, message) => {
                Command::Send(to, MessageId::new(self.messages.number(message)))
            }
            actor::Command::SetTimer(timer, _) => Command::SetTimer(self.timers.number(timer)),
            actor::Command::CancelTimer(timer) => Command::CancelTimer(self.timers.number(timer)),
            actor::Command::ChooseRandom(key, options) => Command::Offer {
                key: self.keys.number(key),
                options: options.into_iter().map(|option| self.choices.number(option)).collect(),
            },
            actor::Command::Save(storage) => Command::Save(self.storages.number(storage)),
        }
    }

    fn node(&self, local: &Local) -> Node<'_, A> {
        Node {
            id: id(local.node),
            actor: &self.actors[usize::from(local.node)],
            state: local.running().map(|running| self.states.get(running.state)),
            storage: local.storage.map(|storage| self.storages.get(storage)),
            has_crashed: local.has_crashed,
        }
    }
}

impl<A: Checkable> Handlers for Typed<A> {
    fn run(&mut self, node: NodeIx, call: Call) -> Result<Effects, String> {
        let mut out = Out::new();
        let state = match (panics::catch(|| self.call(node, call, &mut out))?, call) {
            (
                Cow::Borrowed(_),
                Call::Message { state, .. }
                | Call::Timer { state, .. }
                | Call::Random { state, .. },
            ) => state,
            (state, _) => {
                let state = state.into_owned();
                self.states.number(state)
            }
        };
        Ok(Effects {
            state,
            commands: out.into_iter().map(|command| self.number(command)).collect(),
        })
    }

    fn timeout(&self, node: NodeIx, timer: ValueId) -> Timeout {
        let (actor, timer) = (&self.actors[usize::from(node)], self.timers.get(timer));
        self.protocol
            .timeouts
            .as_ref()
            .map_or(Timeout::Quiet, |timeout| timeout(actor, id(node), timer))
    }

    fn is_traffic(&self, message: MessageId) -> bool {
        self.protocol
            .traffic
            .as_ref()
            .is_none_or(|counts| counts(self.messages.get(message.index())))
    }

    fn is_within_bound(&self, state: ValueId) -> bool {
        self.protocol.bound.as_ref().is_none_or(|within| within(self.states.get(state)))
    }

    fn bytes(&self) -> usize {
        self.states.bytes + self.messages.bytes + self.storages.bytes
    }

    fn words(&self, value: Value) -> String {
        match value {
            Value::Message(message) => plain(self.messages.get(message.index())),
            Value::Timer(timer) => plain(self.timers.get(timer)),
            Value::Key(key) => self.keys.get(key).clone(),
            Value::Choice(choice) => plain(self.choices.get(choice)),
        }
    }

    fn rank(&self, value: Value) -> u64 {
        match value {
            Value::Message(message) => self.messages.rank(message.index()),
            Value::Timer(timer) => self.timers.rank(timer),
            Value::Key(key) => self.keys.rank(key),
            Value::Choice(choice) => self.choices.rank(choice),
        }
    }

    fn sketch(&self, node: NodeIx, state: ValueId) -> Sketch {
        self.protocol.sketch(&self.actors[usize::from(node)], id(node), self.states.get(state))
    }

    fn internals(&self, node: &Local) -> [Option<String>; 2] {
        let Node { state, storage, .. } = self.node(node);
        [state.map(|state| plain(state)), storage.map(|storage| plain(storage))]
    }

    fn holds(&self, claim: usize, nodes: &[&Local]) -> bool {
        let nodes: SmallVec<[_; 8]> = nodes.iter().map(|local| self.node(local)).collect();
        self.claims[claim].condition.as_ref().is_none_or(|condition| condition.holds(&nodes))
    }

    fn has_summaries(&self, claim: usize) -> bool {
        self.summaries[claim].is_some()
    }

    fn summarise(&mut self, claim: usize, summary: u32, node: &Local) -> u32 {
        let mut summaries = self.summaries[claim].take().expect("only a fold has summaries");
        let next = summaries.add(summary, &self.node(node));
        self.summaries[claim] = Some(summaries);
        next
    }

    fn summary_holds(&self, claim: usize, summary: u32) -> bool {
        self.summaries[claim].as_ref().expect("only a fold has summaries").holds(summary)
    }
}

pub(crate) fn id(node: NodeIx) -> Id {
    Id::from(usize::from(node))
}

/// Numbers values by equality, never by hash alone, so that distinct states cannot merge.
struct Numbering<T> {
    values: IndexSet<Reflexive<T>, FxBuildHasher>,
    bytes: usize,
}

/// Counts the bytes that a value hashes, which is all that can be seen of what it has on the heap.
struct Scales(usize);

impl Hasher for Scales {
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}

/// stateright asks only `PartialEq` of a state. One that differs from itself gets a new number each
/// time, and is then reported as the result of an impure handler.
#[derive(Hash, PartialEq)]
struct Reflexive<T>(T);

impl<T: PartialEq> Eq for Reflexive<T> {}

impl<T: Hash + PartialEq> Numbering<T> {
    fn new() -> Self {
        Self { values: IndexSet::default(), bytes: 0 }
    }

    fn number(&mut self, value: T) -> ValueId {
        let (number, is_new) = self.values.insert_full(Reflexive(value));
        if is_new {
            let mut scales = Scales(size_of::<T>() + 24);
            self.values[number].hash(&mut scales);
            self.bytes += scales.0;
        }
        number as ValueId
    }

    fn get(&self, number: ValueId) -> &T {
        &self.values[number as usize].0
    }

    fn rank(&self, number: ValueId) -> u64 {
        FxBuildHasher.hash_one(self.get(number))
    }
}
