//! The actor's own code, behind numbers.
//!
//! Only this and `conditions` are compiled once per actor type. Everything above them
//! sees states, messages and timers as integers.

use super::conditions::{Claims, Conditions};
use super::histories::Premises;
use super::local::{Local, ValueId};
use super::numbering::{Numbering, Sameness};
use super::panics;
use super::slot::{MessageId, NodeIx};
use crate::spec::{Claim, Span, Summaries};
use crate::text::plain;
use crate::{Checkable, Node, Protocol, Sketch, Timeout};
use stateright::actor::{self, Id, Out};
use std::any::type_name;
use std::borrow::Cow;
use std::ptr;
use std::sync::Arc;

/// How a call treats the values that share a number.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trial {
    /// Picks its arguments from among them, in place of the first.
    pub roll: Option<usize>,
    /// Whether it adds its results to them.
    pub keeps_aliases: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Call {
    Settle,
    Start { storage: Option<ValueId> },
    Message { state: ValueId, from: NodeIx, message: MessageId },
    Timer { state: ValueId, timer: ValueId },
    Random { state: ValueId, choice: ValueId },
}

impl Call {
    /// The state that it is given.
    pub fn state(self) -> Option<ValueId> {
        match self {
            Self::Settle | Self::Start { .. } => None,
            Self::Message { state, .. }
            | Self::Timer { state, .. }
            | Self::Random { state, .. } => Some(state),
        }
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct Effects {
    pub state: ValueId,
    pub commands: Vec<Command>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Command {
    Send(Id, MessageId),
    SetTimer(ValueId, Span),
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
    State(ValueId),
    Storage(ValueId),
    Message(MessageId),
    Timer(ValueId),
    Key(ValueId),
    Choice(ValueId),
}

pub(crate) trait Handlers: Conditions + Send {
    /// Runs one handler. The error is its panic.
    fn run(&mut self, node: NodeIx, call: Call, trial: Trial) -> Result<Effects, String>;
    /// Whether the protocol says what any of its timers wait for.
    fn has_declarations(&self) -> bool;
    fn scales_with_timeout(&self) -> bool;
    /// Whether the actors can read the scenario, and so differ from one to the next.
    fn is_configured(&self) -> bool;
    fn timeout(&self, node: NodeIx, timer: ValueId) -> Timeout;
    fn is_traffic(&self, message: MessageId) -> bool;
    fn is_within_bound(&self, node: NodeIx, state: ValueId) -> bool;
    /// Whether a state past the bound is followed all the same, for the sake of a recovery.
    fn is_within_allowance(&self, state: ValueId) -> bool;
    /// About how much memory the values take.
    fn bytes(&self) -> usize;
    /// How many distinct messages there have been.
    fn messages(&self) -> usize;

    /// What the check rests on, if the actor runs a machine.
    fn premises(&self) -> Option<&Premises>;
    fn has_fingerprint(&self) -> bool {
        self.premises().is_some_and(|premises| premises.has_fingerprint)
    }
    /// Keeps only the first of the values that share a number.
    fn forget_aliases(&mut self);
    /// Whether two values that share a number have printed differently.
    fn has_suspect_values(&self) -> bool;
    fn argument_types(&self, call: Call) -> String;
    /// A type whose values have changed in storage, or whose equal values a condition tells apart.
    fn deceptive_type(&mut self) -> Option<String>;

    fn words(&self, value: Value) -> String;
    /// A sort key that, unlike the value's number, does not depend on the order of the search.
    fn rank(&self, value: Value) -> u64;
    fn sketch(&self, node: NodeIx, state: ValueId) -> Sketch;
}

pub(super) struct Typed<A: Checkable> {
    protocol: Protocol<A>,
    actors: Arc<[A]>,
    pub claims: Claims<A>,
    states: Numbering<A::State>,
    pub messages: Numbering<A::Msg>,
    timers: Numbering<A::Timer>,
    keys: Numbering<String>,
    choices: Numbering<A::Random>,
    storages: Numbering<A::Storage>,
}

impl<A: Checkable> Typed<A> {
    pub fn new(protocol: Protocol<A>, actors: Arc<[A]>, claims: &[Claim<A>]) -> Self {
        Self {
            protocol,
            actors,
            claims: Claims::new(claims),
            states: Numbering::new(),
            messages: Numbering::new(),
            timers: Numbering::new(),
            keys: Numbering::new(),
            choices: Numbering::new(),
            storages: Numbering::new(),
        }
    }

    fn call(
        &self,
        node: NodeIx,
        call: Call,
        roll: Option<usize>,
        o: &mut Out<A>,
    ) -> Cow<'_, A::State> {
        let (actor, id) = (&self.actors[usize::from(node)], id(node));
        let mut state = call.state().map(|state| Cow::Borrowed(self.states.pick(state, roll)));
        match (call, &mut state) {
            (Call::Message { from, message, .. }, Some(state)) => {
                let message = self.messages.pick(message.index(), roll).clone();
                actor.on_msg(id, state, self::id(from), message, o);
            }
            (Call::Timer { timer, .. }, Some(state)) => {
                actor.on_timeout(id, state, self.timers.pick(timer, roll), o)
            }
            (Call::Random { choice, .. }, Some(state)) => {
                actor.on_random(id, state, self.choices.pick(choice, roll), o)
            }
            (Call::Start { storage }, _) => {
                let storage = storage.map(|storage| self.storages.pick(storage, roll).clone());
                state = Some(Cow::Owned(actor.on_start(id, &storage, o)));
            }
            _ => {
                state = self.protocol.settle.as_ref().map(|settle| Cow::Owned(settle(actor, id, o)))
            }
        }
        state.expect("only a protocol that can settle starts settled")
    }

    fn number(
        &mut self,
        command: actor::Command<A::Msg, A::Timer, A::Random, A::Storage>,
        keeps: bool,
    ) -> Command {
        let (whole, equal) = (Sameness::Whole(0), Sameness::Equal);
        match command {
            actor::Command::Send(to, message) => {
                Command::Send(to, MessageId::new(self.messages.number(message, whole, keeps)))
            }
            actor::Command::SetTimer(timer, asked) => {
                Command::SetTimer(self.timers.number(timer, equal, keeps), Span::of(&asked))
            }
            actor::Command::CancelTimer(timer) => {
                Command::CancelTimer(self.timers.number(timer, equal, false))
            }
            actor::Command::ChooseRandom(key, options) => Command::Offer {
                key: self.keys.number(key, equal, false),
                options: options
                    .into_iter()
                    .map(|option| self.choices.number(option, whole, keeps))
                    .collect(),
            },
            actor::Command::Save(storage) => {
                Command::Save(self.storages.number(storage, whole, keeps))
            }
        }
    }

    pub fn node(&self, local: &Local) -> Node<'_, A> {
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
    fn run(
        &mut self,
        node: NodeIx,
        call: Call,
        Trial { roll, keeps_aliases }: Trial,
    ) -> Result<Effects, String> {
        let mut out = Out::new();
        let state = match (panics::catch(|| self.call(node, call, roll, &mut out))?, call.state()) {
            (Cow::Borrowed(it), Some(state)) if ptr::eq(it, self.states.pick(state, roll)) => state,
            (state, _) => {
                let state = state.into_owned();
                self.states.number(state, Sameness::Whole(node), keeps_aliases)
            }
        };
        Ok(Effects {
            state,
            commands: out.into_iter().map(|command| self.number(command, keeps_aliases)).collect(),
        })
    }

    fn timeout(&self, node: NodeIx, timer: ValueId) -> Timeout {
        let (actor, timer) = (&self.actors[usize::from(node)], self.timers.get(timer));
        self.protocol.timeout(actor, id(node), timer)
    }

    fn has_declarations(&self) -> bool {
        self.protocol.timeouts.is_some()
    }

    fn scales_with_timeout(&self) -> bool {
        self.protocol.scales_with_timeout
    }

    fn is_configured(&self) -> bool {
        self.protocol.is_configured
    }

    fn is_traffic(&self, message: MessageId) -> bool {
        self.protocol
            .traffic
            .as_ref()
            .is_none_or(|counts| counts(self.messages.get(message.index())))
    }

    fn is_within_bound(&self, node: NodeIx, state: ValueId) -> bool {
        let (actor, state) = (&self.actors[usize::from(node)], self.states.get(state));
        self.protocol.bound.as_ref().is_none_or(|within| within(actor, state))
    }

    fn is_within_allowance(&self, state: ValueId) -> bool {
        self.claims.has_recovery
            && self.protocol.allowance.as_ref().is_some_and(|within| within(self.states.get(state)))
    }

    fn bytes(&self) -> usize {
        self.states.bytes + self.messages.bytes + self.storages.bytes
    }

    fn messages(&self) -> usize {
        self.messages.len()
    }

    fn premises(&self) -> Option<&Premises> {
        self.protocol.attached()
    }

    fn forget_aliases(&mut self) {
        self.states.forget_aliases();
        self.messages.forget_aliases();
        self.timers.forget_aliases();
        self.storages.forget_aliases();
    }

    fn has_suspect_values(&self) -> bool {
        let Self { states, messages, timers, choices, storages, .. } = self;
        states.is_suspect
            || messages.is_suspect
            || timers.is_suspect
            || choices.is_suspect
            || storages.is_suspect
    }

    fn argument_types(&self, call: Call) -> String {
        let input = match call {
            Call::Settle | Call::Start { .. } => return format!("`{}`", type_name::<A::Storage>()),
            Call::Message { .. } => type_name::<A::Msg>(),
            Call::Timer { .. } => type_name::<A::Timer>(),
            Call::Random { .. } => type_name::<A::Random>(),
        };
        format!("`{}` or `{input}`", type_name::<A::State>())
    }

    fn deceptive_type(&mut self) -> Option<String> {
        let is_told_apart = |(node, alias, first)| {
            let actor = &self.actors[usize::from(node)];
            let with = |state| Node {
                id: id(node),
                actor,
                state: Some(state),
                storage: None,
                has_crashed: false,
            };
            let differs = |summaries: &mut Box<dyn Summaries<A>>| {
                panics::catch(|| summaries.add(0, &with(alias)) != summaries.add(0, &with(first)))
                    == Ok(true)
            };
            self.claims.summaries.iter_mut().flatten().any(differs)
        };
        let types = [
            (
                self.states.has_changed() || self.states.merged().any(is_told_apart),
                type_name::<A::State>(),
            ),
            (self.messages.has_changed(), type_name::<A::Msg>()),
            (self.storages.has_changed(), type_name::<A::Storage>()),
        ];
        types.into_iter().find_map(|(is_deceptive, name)| is_deceptive.then(|| format!("`{name}`")))
    }

    fn words(&self, value: Value) -> String {
        match value {
            Value::State(state) => plain(self.states.get(state)),
            Value::Storage(storage) => plain(self.storages.get(storage)),
            Value::Message(message) => plain(self.messages.get(message.index())),
            Value::Timer(timer) => plain(self.timers.get(timer)),
            Value::Key(key) => self.keys.get(key).clone(),
            Value::Choice(choice) => plain(self.choices.get(choice)),
        }
    }

    fn rank(&self, value: Value) -> u64 {
        match value {
            Value::State(state) => self.states.rank(state),
            Value::Storage(storage) => self.storages.rank(storage),
            Value::Message(message) => self.messages.rank(message.index()),
            Value::Timer(timer) => self.timers.rank(timer),
            Value::Key(key) => self.keys.rank(key),
            Value::Choice(choice) => self.choices.rank(choice),
        }
    }

    fn sketch(&self, node: NodeIx, state: ValueId) -> Sketch {
        self.protocol.sketch(&self.actors[usize::from(node)], id(node), self.states.get(state))
    }
}

pub(crate) fn id(node: NodeIx) -> Id {
    Id::from(usize::from(node))
}
