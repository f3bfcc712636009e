//! An actor that each test scripts for itself.

use hustings::{Condition, Protocol};
use stateright::actor::{Actor, Id, Out, model_timeout};
use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// With what was saved, if anything.
    Start(Option<u32>),
    Message(u32),
    Timer(u32),
    Random(u32),
}

/// Takes a node's id, its state (0 at the start) and an input, and gives its next state.
#[derive(Clone, Copy)]
pub struct Script(pub fn(usize, u32, Input, &mut Out<Self>) -> u32);

pub fn script(handler: fn(usize, u32, Input, &mut Out<Script>) -> u32) -> Protocol<Script> {
    Protocol::new("script", move |_, _| Script(handler))
}

pub fn send(o: &mut Out<Script>, to: usize, message: u32) {
    o.send(to.into(), message);
}

pub fn arm(o: &mut Out<Script>, timer: u32) {
    o.set_timer(timer, model_timeout());
}

/// Node `id` is up, and in `state`.
pub fn is(id: usize, state: u32) -> Condition<Script> {
    Condition::any(move |node| node.id == id.into() && node.state == Some(&state))
}

pub fn nobody_is(state: u32) -> Condition<Script> {
    Condition::each(move |node| node.state != Some(&state))
}

impl Script {
    fn step(&self, id: Id, state: &mut Cow<u32>, input: Input, o: &mut Out<Self>) {
        *state = Cow::Owned(self.0(id.into(), **state, input, o));
    }
}

impl Actor for Script {
    type Msg = u32;
    type State = u32;
    type Timer = u32;
    type Random = u32;
    type Storage = u32;

    fn on_start(&self, id: Id, storage: &Option<u32>, o: &mut Out<Self>) -> u32 {
        self.0(id.into(), 0, Input::Start(*storage), o)
    }

    fn on_msg(&self, id: Id, state: &mut Cow<u32>, _: Id, message: u32, o: &mut Out<Self>) {
        self.step(id, state, Input::Message(message), o);
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<u32>, timer: &u32, o: &mut Out<Self>) {
        self.step(id, state, Input::Timer(*timer), o);
    }

    fn on_random(&self, id: Id, state: &mut Cow<u32>, choice: &u32, o: &mut Out<Self>) {
        self.step(id, state, Input::Random(*choice), o);
    }
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Sets a timer that runs for so many milliseconds.
pub fn arm_for(o: &mut Out<Script>, timer: u32, millis: RangeInclusive<u64>) {
    o.set_timer(timer, ms(*millis.start())..ms(*millis.end()));
}

/// At most one node is in `state`.
pub fn at_most_one_is(state: u32) -> Condition<Script> {
    Condition::fold(
        0,
        move |&count, node| 2.min(count + u8::from(node.state == Some(&state))),
        |&count| count < 2,
    )
}
