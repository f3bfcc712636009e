//! Bully in which a coordinator keeps announcing itself to everyone, so that two of them meet when a
//! partition heals. Bully follows any announcement, even from below, so both can give way.

use crate::protocols::bully::{self, Bully, Msg, State};
use crate::protocols::wrapping::forward;
use crate::protocols::{TIMEOUT, ids};
use crate::{Elector, Protocol, Timed, Timeout};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;

pub fn protocol() -> Protocol<Greeting> {
    Protocol::new("bully/both-yield", |_, nodes| Greeting(Bully { nodes })).elector()
}

pub struct Greeting(Bully);

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Timer {
    Bully(bully::Timer),
    Announce,
}

/// Runs a bully handler, which gives the next state. Only a coordinator keeps announcing.
fn run(o: &mut Out<Greeting>, handler: impl FnOnce(&mut Out<Bully>) -> State) -> State {
    let mut commands = Out::new();
    let state = handler(&mut commands);
    forward(commands, o, |msg| msg, Timer::Bully);
    match state {
        State::Leading => o.set_timer(Timer::Announce, TIMEOUT),
        _ => o.cancel_timer(Timer::Announce),
    }
    state
}

impl Actor for Greeting {
    type Msg = Msg;
    type State = State;
    type Timer = Timer;
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, storage: &Option<()>, o: &mut Out<Self>) -> State {
        run(o, |o| self.0.on_start(id, storage, o))
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, src: Id, msg: Msg, o: &mut Out<Self>) {
        run(o, |o| {
            self.0.on_msg(id, state, src, msg, o);
            **state
        });
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Timer, o: &mut Out<Self>) {
        run(o, |o| {
            match timer {
                Timer::Bully(timer) => self.0.on_timeout(id, state, timer, o),
                Timer::Announce => ids(0..self.0.nodes)
                    .filter(|&peer| peer != id)
                    .for_each(|peer| o.send(peer, Msg::Coordinator)),
            }
            **state
        });
    }
}

impl Timed for Greeting {
    fn timeout(&self, id: Id, timer: &Timer) -> Timeout {
        match timer {
            Timer::Bully(timer) => self.0.timeout(id, timer),
            Timer::Announce => Timeout::Anytime,
        }
    }
}

impl Elector for Greeting {
    fn coordinator(id: Id, state: &State) -> Option<Id> {
        Bully::coordinator(id, state)
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        run(o, |o| self.0.settled(id, o))
    }
}
