//! The bully algorithm, as textbooks give it.
//!
//! A node that notices that the coordinator no longer responds sends `Election` to every higher id.
//! If none answers, it wins and announces itself. If one answers, that one takes over. In the best
//! case the second-highest node notices, has nobody left to ask, and wins at once.
//!
//! This is right under crashes. It is wrong when a node recovers, a timeout is early or a link is
//! cut: nothing makes a coordinator step down before the next takes office.

use super::{TIMEOUT, above, below, highest};
use crate::{Elector, Protocol, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;

/// `bully`, with the election properties.
pub fn protocol() -> Protocol<Bully> {
    Protocol::new("bully", |_, nodes| Bully { nodes }).elector()
}

/// One node of a bully election.
#[derive(Clone, Debug)]
pub struct Bully {
    /// The size of the cluster.
    pub nodes: usize,
}

/// What nodes say to each other.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Msg {
    /// Is anyone above me alive?
    Election,
    /// I am, and I take over from here.
    Answer,
    /// I have won.
    Coordinator,
}

/// Where a node stands.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum State {
    /// It is the coordinator.
    Leading,
    /// It takes this node for coordinator.
    Following(Id),
    /// It has challenged every higher node, and waits for an answer.
    Electing,
    /// This node has answered, and it waits for the winner's announcement.
    Deferring(Id),
}

/// What a node waits for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Timer {
    /// No higher node has answered.
    NoAnswer,
    /// The coordinator, or the node that answered, has stopped responding.
    Silent(Id),
}

impl State {
    fn timer(self) -> Option<Timer> {
        match self {
            Self::Leading => None,
            Self::Following(peer) | Self::Deferring(peer) => Some(Timer::Silent(peer)),
            Self::Electing => Some(Timer::NoAnswer),
        }
    }

    /// Sets the timer that goes with this state.
    fn begin(self, o: &mut Out<Bully>) -> Self {
        if let Some(timer) = self.timer() {
            o.set_timer(timer, TIMEOUT);
        }
        self
    }

    /// Goes to `next`, and exchanges the timers.
    pub(crate) fn enter(&mut self, next: Self, o: &mut Out<Bully>) {
        if let Some(timer) = self.timer() {
            o.cancel_timer(timer);
        }
        *self = next.begin(o);
    }
}

impl Bully {
    pub(crate) fn hold_election(&self, id: Id, o: &mut Out<Self>) -> State {
        if id == highest(self.nodes) {
            return win(id, o);
        }
        above(id, self.nodes).for_each(|higher| o.send(higher, Msg::Election));
        State::Electing
    }
}

fn win(id: Id, o: &mut Out<Bully>) -> State {
    below(id).for_each(|lower| o.send(lower, Msg::Coordinator));
    State::Leading
}

impl Actor for Bully {
    type Msg = Msg;
    type State = State;
    type Timer = Timer;
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> State {
        self.hold_election(id, o).begin(o)
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, src: Id, msg: Msg, o: &mut Out<Self>) {
        let next = match (msg, **state) {
            // The coordinator has nothing left to take over, and says who won.
            (Msg::Election, State::Leading) => return o.send(src, Msg::Coordinator),
            (Msg::Election, State::Electing | State::Deferring(_)) => {
                return o.send(src, Msg::Answer);
            }
            (Msg::Election, State::Following(_)) => {
                o.send(src, Msg::Answer);
                self.hold_election(id, o)
            }
            (Msg::Answer, State::Electing) => State::Deferring(src),
            (Msg::Answer, _) => return,
            (Msg::Coordinator, _) => State::Following(src),
        };
        state.to_mut().enter(next, o);
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Timer, o: &mut Out<Self>) {
        let next = match timer {
            // The only node that could answer has just been found silent.
            Timer::Silent(peer) if above(id, self.nodes).eq([*peer]) => win(id, o),
            Timer::Silent(_) => self.hold_election(id, o),
            Timer::NoAnswer => win(id, o),
        };
        state.to_mut().enter(next, o);
    }
}

impl Timed for Bully {
    fn timeout(&self, id: Id, timer: &Timer) -> Timeout {
        match *timer {
            Timer::NoAnswer => Timeout::Reply(above(id, self.nodes).collect()),
            Timer::Silent(peer) => Timeout::Watch(peer),
        }
    }
}

impl Elector for Bully {
    fn coordinator(id: Id, state: &State) -> Option<Id> {
        match *state {
            State::Leading => Some(id),
            State::Following(coordinator) => Some(coordinator),
            State::Electing | State::Deferring(_) => None,
        }
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        let coordinator = highest(self.nodes);
        if id == coordinator { State::Leading } else { State::Following(coordinator) }.begin(o)
    }

    fn part_in_election(state: &State) -> String {
        match *state {
            State::Deferring(peer) => format!("deferring to {}", usize::from(peer)),
            _ => "holding an election".into(),
        }
    }
}
