//! The ring algorithm exactly as textbooks give it, flaws included.
//!
//! A node that notices that the coordinator no longer responds sends an election message to its
//! successor, passing over successors that are down. Each node adds itself to the list. When the
//! message returns, the initiator sends a coordinator message round with the list, and the highest id
//! in it is coordinator. A successor is found to be down when it does not acknowledge a message.
//!
//! Only its initiator ever stops a message, so one whose initiator has crashed circles for ever. A
//! message can also die with the node that holds it. [`ring`](super::ring) repairs both.

use super::{Circle, Roll, TIMEOUT};
use crate::{Elector, Protocol, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;
use std::collections::VecDeque;

/// `ring-textbook`, with the election properties. The param `order` lists the ids round the ring.
pub fn protocol() -> Protocol<TextbookRing> {
    Circle::protocol("ring-textbook", TextbookRing)
}

/// One node of the textbook's ring election.
#[derive(Clone, Debug)]
pub struct TextbookRing(pub Circle);

/// What nodes say to each other.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Msg {
    /// These nodes are alive.
    Election(Roll),
    /// The highest of these has won.
    Coordinator(Roll),
    /// I have your message.
    Ack,
}

/// Where a node stands.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct State {
    coordinator: Option<Id>,
    successor: Id,
    /// What the successor has yet to acknowledge, oldest first.
    unacknowledged: VecDeque<Msg>,
}

/// What a node waits for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Timer {
    /// The coordinator has stopped responding.
    Silent(Id),
    /// The successor has not acknowledged.
    NoAck(Id),
}

impl TextbookRing {
    fn idle(&self, id: Id) -> State {
        State { coordinator: None, successor: self.0.after(id), unacknowledged: VecDeque::new() }
    }
}

impl State {
    fn pass_on(&mut self, msg: Msg, o: &mut Out<TextbookRing>) {
        if self.unacknowledged.is_empty() {
            o.set_timer(Timer::NoAck(self.successor), TIMEOUT);
        }
        self.unacknowledged.push_back(msg.clone());
        o.send(self.successor, msg);
    }

    fn follow(&mut self, id: Id, coordinator: Id, o: &mut Out<TextbookRing>) {
        if let Some(former) = self.coordinator.replace(coordinator) {
            o.cancel_timer(Timer::Silent(former));
        }
        if coordinator != id {
            o.set_timer(Timer::Silent(coordinator), TIMEOUT);
        }
    }
}

impl Actor for TextbookRing {
    type Msg = Msg;
    type State = State;
    type Timer = Timer;
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> State {
        let mut state = self.idle(id);
        state.pass_on(Msg::Election(Roll::begun_by(id)), o);
        state
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, src: Id, msg: Msg, o: &mut Out<Self>) {
        let state = state.to_mut();
        if msg != Msg::Ack {
            o.send(src, Msg::Ack);
        }
        match msg {
            Msg::Election(roll) if roll.initiator() != id => {
                state.pass_on(Msg::Election(roll.with(id)), o)
            }
            Msg::Coordinator(roll) if roll.initiator() == id => {}
            Msg::Election(roll) | Msg::Coordinator(roll) => {
                state.follow(id, roll.highest(), o);
                state.pass_on(Msg::Coordinator(roll), o);
            }
            Msg::Ack if src != state.successor => {}
            Msg::Ack => {
                state.unacknowledged.pop_front();
                if state.unacknowledged.is_empty() {
                    o.cancel_timer(Timer::NoAck(src));
                    // The next message tries every successor afresh.
                    state.successor = self.0.after(id);
                } else {
                    o.set_timer(Timer::NoAck(src), TIMEOUT);
                }
            }
        }
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Timer, o: &mut Out<Self>) {
        let state = state.to_mut();
        match *timer {
            Timer::Silent(_) => {
                state.coordinator = None;
                state.pass_on(Msg::Election(Roll::begun_by(id)), o);
            }
            Timer::NoAck(successor) => {
                state.successor = self.0.after(successor);
                std::mem::take(&mut state.unacknowledged)
                    .into_iter()
                    .for_each(|msg| state.pass_on(msg, o));
            }
        }
    }
}

impl Timed for TextbookRing {
    fn timeout(&self, _: Id, timer: &Timer) -> Timeout {
        match *timer {
            Timer::Silent(coordinator) => Timeout::Watch(coordinator),
            Timer::NoAck(successor) => Timeout::Reply(vec![successor]),
        }
    }
}

impl Elector for TextbookRing {
    fn coordinator(_: Id, state: &State) -> Option<Id> {
        state.coordinator
    }

    fn highest_named(msg: &Msg) -> Option<Id> {
        let (Msg::Election(roll) | Msg::Coordinator(roll)) = msg else { return None };
        Some(roll.highest())
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        let mut state = self.idle(id);
        state.follow(id, self.0.highest(), o);
        state
    }
}
