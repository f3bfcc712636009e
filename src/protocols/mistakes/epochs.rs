//! Bully with each victory numbered one higher than any that the winner knows of.

use crate::protocols::bully::{self, Bully, Timer};
use crate::protocols::wrapping::{forward, run_inner};
use crate::{Condition, Elector, Protocol, Timed, Timeout};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;
use std::fmt;

/// Unchanged bully. The numbers only let a property see an old announcement displace a newer one.
pub fn numbered() -> Protocol<Epochs> {
    let is_current =
        Condition::<Epochs>::each(|node| node.state.is_none_or(|state| !state.was_misled));
    Protocol::new("bully/numbered", |_, nodes| Epochs {
        bully: Bully { nodes },
        drops_stale: false,
    })
    .elector()
    .always("newest-announcement", is_current)
}

/// Stale announcements are dropped, but the epoch is kept in memory only.
pub fn volatile() -> Protocol<Epochs> {
    Protocol::new("bully/volatile-epochs", |_, nodes| Epochs {
        bully: Bully { nodes },
        drops_stale: true,
    })
    .elector()
}

pub struct Epochs {
    bully: Bully,
    drops_stale: bool,
}

/// Only an announcement has an epoch.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Stamped(bully::Msg, Option<u32>);

impl fmt::Debug for Stamped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)?;
        self.1.map_or(Ok(()), |epoch| write!(f, "(epoch {epoch})"))
    }
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct State {
    bully: bully::State,
    /// The highest that it knows of.
    epoch: u32,
    /// Whether the last announcement that it accepted was older than one before.
    was_misled: bool,
}

impl State {
    fn new(bully: bully::State, epoch: u32, commands: Out<Bully>, o: &mut Out<Epochs>) -> Self {
        let mut state = Self { bully, epoch, was_misled: false };
        state.stamp(false, commands, o);
        state
    }

    fn run(
        &mut self,
        o: &mut Out<Epochs>,
        handler: impl FnOnce(&mut Cow<bully::State>, &mut Out<Bully>),
    ) {
        let was_leading = self.bully == bully::State::Leading;
        let commands = run_inner(&mut self.bully, handler);
        self.stamp(was_leading, commands, o);
    }

    fn stamp(&mut self, was_leading: bool, commands: Out<Bully>, o: &mut Out<Epochs>) {
        self.epoch += u32::from(!was_leading && self.bully == bully::State::Leading);
        forward(
            commands,
            o,
            |msg| Stamped(msg, (msg == bully::Msg::Coordinator).then_some(self.epoch)),
            |timer| timer,
        );
    }
}

impl Actor for Epochs {
    type Msg = Stamped;
    type State = State;
    type Timer = Timer;
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, storage: &Option<()>, o: &mut Out<Self>) -> State {
        let mut commands = Out::new();
        State::new(self.bully.on_start(id, storage, &mut commands), 0, commands, o)
    }

    fn on_msg(
        &self,
        id: Id,
        state: &mut Cow<State>,
        src: Id,
        Stamped(msg, epoch): Stamped,
        o: &mut Out<Self>,
    ) {
        let state = state.to_mut();
        if let Some(epoch) = epoch {
            if epoch < state.epoch && self.drops_stale {
                return;
            }
            (state.was_misled, state.epoch) = (epoch < state.epoch, epoch.max(state.epoch));
        }
        state.run(o, |bully, o| self.bully.on_msg(id, bully, src, msg, o));
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Timer, o: &mut Out<Self>) {
        state.to_mut().run(o, |bully, o| self.bully.on_timeout(id, bully, timer, o));
    }
}

impl Timed for Epochs {
    fn timeout(&self, id: Id, timer: &Timer) -> Timeout {
        self.bully.timeout(id, timer)
    }
}

impl Elector for Epochs {
    fn coordinator(id: Id, state: &State) -> Option<Id> {
        Bully::coordinator(id, &state.bully)
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        let mut commands = Out::new();
        State { epoch: 1, ..State::new(self.bully.settled(id, &mut commands), 0, commands, o) }
    }

    fn describe(id: Id, state: &State) -> String {
        format!("{} in epoch {}", Bully::describe(id, &state.bully), state.epoch)
    }
}
