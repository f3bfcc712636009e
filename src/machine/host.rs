//! The actor that runs a machine.

use super::adapter::IoOf;
use super::io::Output;
use super::state::{Event, EventOf, Outcome};
use super::{Adapter, Input, Io, Machine, State};
use stateright::actor::{Actor, Id, Out, model_timeout};
use std::borrow::Cow;
use std::fmt::{self, Debug, Formatter};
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
    /// The number tells apart the copies that are scheduled. It is 0 for one that is set.
    Timer(Timer, usize),
    Request(Request),
    /// Sets the requests' timers again, so that a fair run can put them off for ever.
    NoRequest,
}

impl<Timer: Debug, Request: Debug> Debug for Alarm<Timer, Request> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Timer(timer, _) => timer.fmt(f),
            Kind::Request(request) => write!(f, "Request({request:?})"),
            Kind::NoRequest => f.write_str("NoRequest"),
        }
    }
}

impl<M: Machine> Host<M> {
    fn io(&self, id: Id, now: Duration) -> IoOf<M> {
        let now = self.adapter.tick.is_some().then_some(now);
        Io { id: id.into(), nodes: self.nodes, now, outputs: Vec::new() }
    }

    fn feed(&self, node: Option<M::Node>, event: EventOf<M>, io: &mut IoOf<M>) -> M::Node {
        let input = match event {
            Event::Start(saved) => return (self.adapter.start)(saved, io),
            Event::Message(from, message) => Input::Message(from, message),
            Event::Timer(timer, _) => Input::Timer(timer),
            Event::Request(request) => Input::Request(request),
        };
        let mut node = node.expect("a history begins with a start");
        (self.adapter.step)(&mut node, input, io);
        node
    }

    fn rebuild(&self, id: Id, state: &State<M>) -> Option<M::Node> {
        if let Some(mould) = &state.outcome().mould {
            return Some(mould());
        }
        Vec::from_iter(state.history()).into_iter().rfold(None, |node, (event, now)| {
            Some(self.feed(node, event.clone(), &mut self.io(id, now)))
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
        let (mut requests, mut scheduled, mut now) = match before.map(State::outcome) {
            Some(before) => (before.requests.clone(), before.scheduled.clone(), before.now),
            None => (adapter.requests_for(id.into()), Vec::new(), Duration::ZERO),
        };
        if let Some((tick, period)) = &adapter.tick
            && (before.is_none() || matches!(&event, Event::Timer(timer, 0) if timer == tick))
        {
            now += before.map_or(Duration::ZERO, |_| *period);
            out.set_timer(Alarm(Kind::Timer(tick.clone(), 0)), *period..*period);
        }
        match &event {
            Event::Timer(timer, copy) => scheduled.retain(|it| (&it.0, it.1) != (timer, *copy)),
            Event::Request(request) => {
                let place = requests.iter().position(|it| it == request);
                requests.remove(place.expect("it was awaited"));
                Self::await_requests(&requests, out);
            }
            Event::Start(_) => Self::await_requests(&requests, out),
            Event::Message(..) => {}
        }

        let (node, mut io) = (before.and_then(|state| self.rebuild(id, state)), self.io(id, now));
        let node = self.feed(node, event.clone(), &mut io);
        Self::pass_on(io, &mut scheduled, out);
        let outcome = Outcome {
            view: (adapter.view)(&node),
            fingerprint: adapter.fingerprint.and_then(|fingerprint| fingerprint(&node, now)),
            requests,
            scheduled,
            now,
            mould: adapter.mould.map(|mould| mould(node)),
        };
        State::new(before.cloned(), event, outcome)
    }

    fn pass_on(io: IoOf<M>, scheduled: &mut Vec<(M::Timer, usize)>, out: &mut Out<Self>) {
        for output in io.outputs {
            match output {
                Output::Send(to, message) => out.send(to.into(), message),
                Output::Save(storage) => out.save(storage),
                Output::Set(timer, after) => out.set_timer(Alarm(Kind::Timer(timer, 0)), after),
                Output::Cancel(timer) => out.cancel_timer(Alarm(Kind::Timer(timer, 0))),
                Output::Schedule(timer, after) => {
                    let mut new = (timer, 1);
                    while scheduled.contains(&new) {
                        new.1 += 1;
                    }
                    out.set_timer(Alarm(Kind::Timer(new.0.clone(), new.1)), after);
                    scheduled.push(new);
                }
            }
        }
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
            Kind::Timer(timer, copy) => Event::Timer(timer, copy),
            Kind::Request(request) => Event::Request(request),
            Kind::NoRequest => return Self::await_requests(&state.outcome().requests, o),
        };
        *state = Cow::Owned(self.advance(id, Some(state), event, o));
    }
}
