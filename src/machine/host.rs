//! The actor that runs a machine.

use super::state::{Event, EventOf, Outcome};
use super::{Adapter, Input, Machine, State};
use stateright::actor::{Actor, Id, Out, model_timeout};
use std::borrow::Cow;
use std::fmt::{self, Debug, Formatter};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// The stateright actor that runs one node of a [`Machine`].
pub struct Host<M: Machine> {
    pub(super) adapter: Arc<Adapter<M>>,
    pub(super) nodes: usize,
}

/// A timer of a [`Host`]: one of the machine's own, or the moment of a request.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Alarm<Timer, Request>(pub(super) Kind<Timer, Request>);

#[derive(Clone, Eq, Hash, PartialEq)]
pub(super) enum Kind<Timer, Request> {
    Timer(Timer),
    Request(Request),
    /// Sets the requests' timers again, so that a fair run can put them off for ever.
    NoRequest,
}

impl<Timer: Debug, Request: Debug> Debug for Alarm<Timer, Request> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Timer(timer) => timer.fmt(f),
            Kind::Request(request) => write!(f, "Request({request:?})"),
            Kind::NoRequest => f.write_str("NoRequest"),
        }
    }
}

/// What a node knows of the world, and all that it can do to it. A crash can come between any two
/// sends or saves, so their order matters.
pub struct Io<'a, M: Machine> {
    host: &'a Host<M>,
    id: Id,
    now: Duration,
    out: &'a mut Out<Host<M>>,
}

impl<M: Machine> Io<'_, M> {
    /// This node's id.
    pub fn id(&self) -> usize {
        self.id.into()
    }

    /// Every node's id.
    pub fn ids(&self) -> Range<usize> {
        0..self.host.nodes
    }

    /// The time from this node's last start to its last tick.
    ///
    /// # Panics
    ///
    /// If the machine has no [ticks](Adapter::ticks), since its clock would stand still.
    pub fn now(&self) -> Duration {
        assert!(self.host.adapter.tick.is_some(), "a machine that reads the clock needs ticks");
        self.now
    }

    /// Sends `message` to node `to`.
    pub fn send(&mut self, to: usize, message: M::Message) {
        self.out.send(to.into(), message);
    }

    /// Replaces what the node will start from after a crash.
    pub fn save(&mut self, storage: M::Storage) {
        self.out.save(storage);
    }

    /// Starts `timer`, to fire at any moment in `after`. If it is running, it starts afresh.
    pub fn set_timer(&mut self, timer: M::Timer, after: Range<Duration>) {
        self.out.set_timer(Alarm(Kind::Timer(timer)), after);
    }

    /// Stops `timer`, if it is running.
    pub fn cancel_timer(&mut self, timer: M::Timer) {
        self.out.cancel_timer(Alarm(Kind::Timer(timer)));
    }
}

impl<M: Machine> Host<M> {
    fn feed(&self, node: Option<M::Node>, event: EventOf<M>, io: &mut Io<M>) -> M::Node {
        let input = match event {
            Event::Start(saved) => return self.adapter.machine.start(saved, io),
            Event::Message(from, message) => Input::Message(from, message),
            Event::Timer(timer) => Input::Timer(timer),
            Event::Request(request) => Input::Request(request),
        };
        let mut node = node.expect("a history begins with a start");
        self.adapter.machine.step(&mut node, input, io);
        node
    }

    fn rebuild(&self, id: Id, state: &State<M>) -> Option<M::Node> {
        if let Some(mould) = &state.outcome().mould {
            return Some(mould());
        }
        let out = &mut Out::new();
        Vec::from_iter(state.history()).into_iter().rfold(None, |node, (event, now)| {
            Some(self.feed(node, event.clone(), &mut Io { host: self, id, now, out }))
        })
    }

    fn advance(
        &self,
        id: Id,
        before: Option<&State<M>>,
        event: EventOf<M>,
        out: &mut Out<Self>,
    ) -> State<M> {
        let adapter = &*self.adapter;
        let (mut requests, mut now) = match before.map(State::outcome) {
            Some(before) => (before.requests.clone(), before.now),
            None => (adapter.requests_for(id.into()), Duration::ZERO),
        };
        if let Some((tick, period)) = &adapter.tick
            && (before.is_none() || matches!(&event, Event::Timer(timer) if timer == tick))
        {
            now += before.map_or(Duration::ZERO, |_| *period);
            out.set_timer(Alarm(Kind::Timer(tick.clone())), *period..*period);
        }
        if let Event::Request(request) = &event {
            requests.remove(requests.iter().position(|it| it == request).expect("it was awaited"));
        }
        if let Event::Start(_) | Event::Request(_) = event {
            Self::await_requests(&requests, out);
        }

        let node = before.and_then(|state| self.rebuild(id, state));
        let node = self.feed(node, event.clone(), &mut Io { host: self, id, now, out });
        let outcome = Outcome {
            view: adapter.machine.view(&node),
            fingerprint: adapter.fingerprint.and_then(|fingerprint| fingerprint(&node, now)),
            requests,
            now,
            mould: adapter.mould.map(|mould| mould(node)),
        };
        State::new(before.cloned(), event, outcome)
    }

    fn await_requests(requests: &[M::Request], out: &mut Out<Self>) {
        for request in requests {
            out.set_timer(Alarm(Kind::Request(request.clone())), model_timeout());
        }
        match requests {
            [] => out.cancel_timer(Alarm(Kind::NoRequest)),
            _ => out.set_timer(Alarm(Kind::NoRequest), model_timeout()),
        }
    }
}

impl<M: Machine> Actor for Host<M> {
    type Msg = M::Message;
    type State = State<M>;
    type Timer = Alarm<M::Timer, M::Request>;
    type Random = ();
    type Storage = M::Storage;

    fn on_start(&self, id: Id, saved: &Option<M::Storage>, o: &mut Out<Self>) -> State<M> {
        self.advance(id, None, Event::Start(saved.clone()), o)
    }

    fn on_msg(
        &self,
        id: Id,
        state: &mut Cow<State<M>>,
        src: Id,
        msg: M::Message,
        o: &mut Out<Self>,
    ) {
        *state = Cow::Owned(self.advance(id, Some(state), Event::Message(src.into(), msg), o));
    }

    fn on_timeout(
        &self,
        id: Id,
        state: &mut Cow<State<M>>,
        alarm: &Self::Timer,
        o: &mut Out<Self>,
    ) {
        let event = match alarm.0.clone() {
            Kind::Timer(timer) => Event::Timer(timer),
            Kind::Request(request) => Event::Request(request),
            Kind::NoRequest => return Self::await_requests(&state.outcome().requests, o),
        };
        *state = Cow::Owned(self.advance(id, Some(state), event, o));
    }
}
