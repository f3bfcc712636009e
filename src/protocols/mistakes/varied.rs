//! An actor with some of its handlers replaced.

use crate::{Elector, Timed, Timeout};
use stateright::actor::{Actor, Id, Out};
use std::borrow::{Borrow, Cow};

type OnStart<A> = fn(&A, Id, &Option<<A as Actor>::Storage>, &mut Out<A>) -> <A as Actor>::State;
type OnMsg<A> = fn(&A, Id, &mut Cow<<A as Actor>::State>, Id, <A as Actor>::Msg, &mut Out<A>);
type OnTimeout<A> = fn(&A, Id, &mut Cow<<A as Actor>::State>, &<A as Actor>::Timer, &mut Out<A>);
type OnRandom<A> = fn(&A, Id, &mut Cow<<A as Actor>::State>, &<A as Actor>::Random, &mut Out<A>);

/// A replacement deals with the case that it changes, and calls the original for the rest.
pub struct Varied<A: Actor> {
    pub original: A,
    pub on_start: OnStart<A>,
    pub on_msg: OnMsg<A>,
    pub on_timeout: OnTimeout<A>,
    pub on_random: OnRandom<A>,
    /// Edits the commands of every handler.
    pub censor: fn(Out<A>) -> Out<A>,
}

impl<A: Actor> Varied<A> {
    /// With nothing changed yet.
    pub fn of(original: A) -> Self {
        Self {
            original,
            on_start: A::on_start,
            on_msg: A::on_msg,
            on_timeout: A::on_timeout,
            on_random: A::on_random,
            censor: |o| o,
        }
    }

    fn run<T>(&self, o: &mut Out<Self>, handler: impl FnOnce(&A, &mut Out<A>) -> T) -> T {
        let mut commands = Out::new();
        let result = handler(&self.original, &mut commands);
        o.append(&mut (self.censor)(commands));
        result
    }
}

impl<A: Actor> Actor for Varied<A> {
    type Msg = A::Msg;
    type State = A::State;
    type Timer = A::Timer;
    type Random = A::Random;
    type Storage = A::Storage;

    fn on_start(&self, id: Id, storage: &Option<A::Storage>, o: &mut Out<Self>) -> A::State {
        self.run(o, |actor, o| (self.on_start)(actor, id, storage, o))
    }

    fn on_msg(&self, id: Id, state: &mut Cow<A::State>, src: Id, msg: A::Msg, o: &mut Out<Self>) {
        self.run(o, |actor, o| (self.on_msg)(actor, id, state, src, msg, o));
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<A::State>, timer: &A::Timer, o: &mut Out<Self>) {
        self.run(o, |actor, o| (self.on_timeout)(actor, id, state, timer, o));
    }

    fn on_random(&self, id: Id, state: &mut Cow<A::State>, choice: &A::Random, o: &mut Out<Self>) {
        self.run(o, |actor, o| (self.on_random)(actor, id, state, choice, o));
    }
}

impl<A: Actor> Borrow<A> for Varied<A> {
    fn borrow(&self) -> &A {
        &self.original
    }
}

impl<A: Timed> Timed for Varied<A> {
    fn timeout(&self, id: Id, timer: &A::Timer) -> Timeout {
        self.original.timeout(id, timer)
    }
}

impl<A: Elector> Elector for Varied<A> {
    fn coordinator(id: Id, state: &A::State) -> Option<Id> {
        A::coordinator(id, state)
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> A::State {
        self.run(o, |actor, o| actor.settled(id, o))
    }

    fn is_heartbeat(msg: &A::Msg) -> bool {
        A::is_heartbeat(msg)
    }

    fn term(state: &A::State) -> Option<u64> {
        A::term(state)
    }

    fn part_in_election(state: &A::State) -> String {
        A::part_in_election(state)
    }
}
