//! Finding one's position from distances to landmarks.
//!
//! The first few nodes are landmarks, whose positions are surveyed. Every other node probes the
//! nodes in its reach one at a time, landmarks first. One that knows its position answers with it,
//! and the prober measures the distance. If one does not know, or is down and stays silent, the
//! prober turns to the next. It stops once the [solver](crate::position) has a fix that is sure to
//! be near the truth, and then serves as a landmark itself. If it runs out of nodes, it rests and starts
//! again.

mod field;
mod fixing;
mod measures;
pub(crate) mod mistakes;
mod properties;

pub use measures::Measures;

use super::TIMEOUT;
use super::sites::{map_from_round_trips, on_map};
use super::wrapping::unwrapped;
use crate::{Checkable, Protocol, Sketch, Timed, Timeout};
use field::Field;
use ordered_float::OrderedFloat;
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Id, Out};
use std::borrow::{Borrow, Cow};
use std::sync::Arc;

/// `positioning`, with its properties.
pub fn protocol() -> Protocol<Positioning> {
    assemble("positioning", |actor| actor)
}

/// A [`Positioning`], or an actor that wraps one.
trait Seeker: Checkable<State = State, Timer = Timer, Storage = ()> + Borrow<Positioning> {
    fn inner(&self) -> &Positioning {
        self.borrow()
    }
}

impl<A: Checkable<State = State, Timer = Timer, Storage = ()> + Borrow<Positioning>> Seeker for A {}

fn assemble<S: Seeker>(name: &str, wrap: fn(Positioning) -> S) -> Protocol<S> {
    let protocol = Protocol::configured(name, move |scenario| {
        let actor = Positioning { field: Arc::new(Field::new(scenario)?) };
        Ok(std::iter::repeat_n(actor, scenario.nodes).map(wrap).collect())
    });
    properties::add(protocol)
        .explained(&[
            ("independent", "A position rests on enough nodes, well apart, to be the only fit."),
            ("accurate", "A reported position is within the tolerance of the true one."),
            ("positioned", "In the end every live node whose neighbours allow it has a position."),
            ("all-positioned", "In the end every live node has a position."),
        ])
        .timeouts(|actor, id, timer| actor.inner().timeout(id, timer))
        .sketched(|actor, id, state| actor.inner().sketch(id, state))
        .mapped(map_from_round_trips)
        .measured(|nodes| Measures::of(&unwrapped(nodes, S::inner)).named())
}

/// One node, landmark or not.
#[derive(Clone, Debug)]
pub struct Positioning {
    field: Arc<Field>,
}

/// A coordinate or a distance.
pub type Length = OrderedFloat<f64>;

/// What nodes say to each other.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Msg {
    /// Where are you?
    Probe,
    /// Here.
    Here(Beacon),
    /// I cannot tell you.
    Unknown,
}

/// A position, as a node announces it.
#[derive(Clone, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Beacon {
    /// The coordinates.
    pub at: Vec<Length>,
    /// How many fixes lie between it and the survey: 0 for a landmark.
    pub hops: u8,
    /// How far from `at` the node may really be.
    pub error: Length,
}

/// As it reads in a trace: "[3.0, 4.0], surveyed" or "[3.0, 4.0], hop 1".
impl std::fmt::Debug for Beacon {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.hops {
            0 => write!(f, "{:?}, surveyed", self.coordinates()),
            hops => write!(f, "{:?}, hop {hops}", self.coordinates()),
        }
    }
}

impl Beacon {
    fn coordinates(&self) -> Vec<f64> {
        self.at.iter().map(|coordinate| coordinate.0).collect()
    }
}

/// The measured distance to a node of known position.
#[derive(Clone, Debug, Hash, PartialEq)]
pub struct Reading {
    anchor: Id,
    beacon: Beacon,
    range: Length,
}

/// Where a node stands.
#[derive(Clone, Debug, Hash, PartialEq)]
pub enum State {
    /// It has tried every node in its reach, and will try them all again.
    Resting,
    /// It has these readings, and has probed this node.
    Probing(Vec<Reading>, Id),
    /// It has these readings, and measures its distance to this node, which has answered.
    Measuring(Vec<Reading>, Id, Beacon),
    /// It knows its position, from these nodes. A landmark needed none.
    Positioned(Beacon, Vec<Id>),
}

impl State {
    /// The position that the node reports.
    pub fn position(&self) -> Option<Vec<f64>> {
        let Self::Positioned(beacon, _) = self else { return None };
        Some(beacon.coordinates())
    }
}

/// What a node waits for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Timer {
    /// This node has not answered a probe.
    NoAnswer(Id),
    /// It is time for another round.
    Rested,
}

fn after(peer: Id) -> usize {
    usize::from(peer) + 1
}

fn anchors(readings: &[Reading]) -> Vec<Id> {
    readings.iter().map(|reading| reading.anchor).collect()
}

impl Positioning {
    /// Probes the first node in reach from id `first` up, or else ends the round.
    fn probe_from(&self, id: Id, first: usize, readings: Vec<Reading>, o: &mut Out<Self>) -> State {
        let Some(peer) = self.field.in_reach(id, first).next() else {
            o.set_timer(Timer::Rested, TIMEOUT);
            return State::Resting;
        };
        o.send(peer, Msg::Probe);
        o.set_timer(Timer::NoAnswer(peer), TIMEOUT);
        State::Probing(readings, peer)
    }

    /// Takes a reading that is off by `error`, and solves.
    fn measure(&self, id: Id, state: &mut State, error: Length, o: &mut Out<Self>) {
        let State::Measuring(readings, anchor, beacon) = state else { return };
        let (mut readings, anchor) = (std::mem::take(readings), *anchor);
        readings.push(self.reading(id, anchor, beacon.clone(), error));
        *state = match self.field.fix(&readings) {
            Some(beacon) => State::Positioned(beacon, anchors(&readings)),
            None => self.probe_from(id, after(anchor), readings, o),
        };
    }

    fn reading(&self, id: Id, anchor: Id, beacon: Beacon, error: Length) -> Reading {
        let range = (error.0 + self.field.sites.between(id, anchor)).max(0.0).into();
        Reading { anchor, beacon, range }
    }

    /// What a node answers to a probe. Errors add up with each hop, so the chain has an end.
    fn beacon<'a>(&self, state: &'a State) -> Option<&'a Beacon> {
        let State::Positioned(beacon, _) = state else { return None };
        (beacon.hops < self.field.max_hops).then_some(beacon)
    }

    fn sketch(&self, id: Id, state: &State) -> Sketch {
        let sites = &self.field.sites;
        let (words, relies_on) = match state {
            State::Resting => ("without a position".into(), Vec::new()),
            State::Probing(readings, peer) => {
                (format!("probing {}", usize::from(*peer)), anchors(readings))
            }
            State::Measuring(readings, peer, _) => {
                (format!("measuring its distance to {}", usize::from(*peer)), anchors(readings))
            }
            State::Positioned(Beacon { at, hops: 0, .. }, _) => {
                (format!("a landmark at {at:?}"), Vec::new())
            }
            State::Positioned(Beacon { at, .. }, anchors) => {
                let ids: Vec<_> = anchors.iter().map(|&id| usize::from(id).to_string()).collect();
                let claim = match sites.position(id) {
                    Some(truth) => format!("at {truth:?}, and believes it is at {at:?}"),
                    None => format!("positioned at {at:?}"),
                };
                (format!("{claim} by {}", ids.join(", ")), anchors.clone())
            }
        };
        let survey = self.field.survey.get(usize::from(id)).map(Vec::as_slice);
        // Spheres do not meet where their outlines on a map do.
        let ranged = relies_on.iter().filter(|_| self.field.dimension <= 2);
        Sketch {
            words,
            coordinator: None,
            place: survey.or(sites.position(id)).map(on_map),
            estimate: state.position().filter(|_| survey.is_none()).as_deref().map(on_map),
            ranges: ranged.map(|&anchor| (anchor, sites.between(id, anchor))).collect(),
            relies_on,
            title: survey.map(|_| "landmark"),
        }
    }
}

impl Actor for Positioning {
    type Msg = Msg;
    type State = State;
    type Timer = Timer;
    /// The error of one measurement.
    type Random = Length;
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> State {
        let Some(position) = self.field.survey.get(usize::from(id)) else {
            return self.probe_from(id, 0, Vec::new(), o);
        };
        let at = position.iter().copied().map(OrderedFloat).collect();
        State::Positioned(Beacon { at, hops: 0, error: OrderedFloat(0.0) }, Vec::new())
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, src: Id, msg: Msg, o: &mut Out<Self>) {
        match (msg, &**state) {
            (Msg::Probe, state) => {
                o.send(src, self.beacon(state).cloned().map_or(Msg::Unknown, Msg::Here))
            }
            (Msg::Unknown, State::Probing(readings, peer)) if src == *peer => {
                o.cancel_timer(Timer::NoAnswer(src));
                *state = Cow::Owned(self.probe_from(id, after(src), readings.clone(), o));
            }
            (Msg::Here(beacon), State::Probing(readings, peer)) if src == *peer => {
                o.cancel_timer(Timer::NoAnswer(src));
                *state = Cow::Owned(State::Measuring(readings.clone(), src, beacon));
                match self.field.noise[..] {
                    [error] => self.measure(id, state.to_mut(), error, o),
                    _ => o.choose_random("noise", self.field.noise.clone()),
                }
            }
            (Msg::Here(_) | Msg::Unknown, _) => {}
        }
    }

    fn on_random(&self, id: Id, state: &mut Cow<State>, &error: &Length, o: &mut Out<Self>) {
        self.measure(id, state.to_mut(), error, o);
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, _: &Timer, o: &mut Out<Self>) {
        let (first, readings) = match &**state {
            State::Probing(readings, peer) => (after(*peer), readings.clone()),
            State::Resting => (0, Vec::new()),
            State::Measuring(..) | State::Positioned(..) => return,
        };
        *state = Cow::Owned(self.probe_from(id, first, readings, o));
    }
}

impl Timed for Positioning {
    fn timeout(&self, _: Id, timer: &Timer) -> Timeout {
        match *timer {
            Timer::NoAnswer(peer) => Timeout::Reply(vec![peer]),
            Timer::Rested => Timeout::Anytime,
        }
    }
}
