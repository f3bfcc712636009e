//! What an election needs of the network, made from datagrams.

use super::link::{Link, Packet};
use crate::protocols::wrapping::run_inner;
use crate::runtime::BEATS_PER_TIMEOUT;
use crate::spec::{Claim, Expectation};
use crate::{Checkable, Elector, Protocol, Scenario, TIMEOUT, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Command, Id, Out};
use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

/// Runs any [`Elector`] on a network that loses, repeats and reorders.
///
/// - It sends every peer five heartbeats in each timeout, and anything from a peer restarts the
///   [watches](Timeout::Watch) on it. A watch is on one life of the peer, and runs out once that is over.
/// - It repeats each message with every heartbeat until that is acknowledged, for one timeout. The
///   elector gets each message at most once, and in the order sent. Its own
///   [heartbeats](Elector::is_heartbeat) are sent just once.
/// - It gives each start of a node a new number, and a message is for one such life only. The
///   elector starts one timeout after the node, when the peers have learnt that number.
#[derive(Clone, Debug)]
pub struct Heartbeats<A> {
    /// The election.
    pub elector: A,
    /// The size of the cluster.
    pub nodes: usize,
    /// What stands for [`TIMEOUT`]: the elector's timers are stretched in that proportion.
    pub timeout: Duration,
    /// The least number for the next life. With the time of day here, peers take a node back even
    /// if it has lost its storage.
    pub least_life: u64,
}

/// Where a node stands.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct State<S, M, T, D> {
    /// `None` until the elector starts.
    elector: Option<S>,
    stored: Stored<D>,
    /// By peer. A node's messages to itself go the same way as any other.
    links: Vec<Link<M>>,
    /// The elector's running watches on peers that have not restarted, with their lengths.
    watches: Vec<(Id, T, Range<Duration>)>,
}

type StateOf<A> = <Heartbeats<A> as Actor>::State;

/// What must survive a restart.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Stored<D> {
    life: u64,
    elector: Option<D>,
}

/// What a node waits for.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Timer<T> {
    /// It is time to start the elector.
    Join,
    /// It is time for a heartbeat.
    Beat,
    /// One of the elector's own.
    Elector(T),
}

impl<A: Checkable + Elector> Protocol<A> {
    /// This election inside [`Heartbeats`], as a process runs it, with its bound and the election
    /// properties that it promises. Every timer goes by the clock. Its name has `+heartbeats` added.
    ///
    /// # Panics
    ///
    /// If it has any other property, since that is not about the wrapper's states and messages.
    pub fn with_heartbeats(self) -> Protocol<Heartbeats<A>> {
        let (claims, bound, assumptions) =
            (self.claims.clone(), self.bound.clone(), self.assumptions.clone());
        let mut wrapped = self.with_heartbeats_from(0);
        wrapped.assumptions = assumptions;
        wrapped
            .claims
            .retain(|it| claims.is_empty() || claims.iter().any(|own| own.name == it.name));
        for own in claims.iter().filter(|it| !matches!(it.expectation, Expectation::Sometimes(_))) {
            // One that has been replaced under the same name no longer has the same meaning.
            let is_same = |it: &&mut Claim<_>| (&it.name, it.meaning) == (&own.name, own.meaning);
            let Some(same) = wrapped.claims.iter_mut().find(is_same) else {
                panic!(
                    "`{}` cannot be checked inside the wrapper: take it off with `without`, and add \
                     what you need to the wrapped protocol",
                    own.name
                );
            };
            same.promised = own.promised;
        }
        let Some(within) = bound else { return wrapped };
        wrapped.bounded_by_actor(move |actor, state| {
            state.elector.as_ref().is_none_or(|state| within(&actor.elector, state))
        })
    }

    pub(super) fn with_heartbeats_from(self, least_life: u64) -> Protocol<Heartbeats<A>> {
        let name = format!("{}+heartbeats", self.name);
        let wrapped = Protocol::configured(&name, move |scenario| {
            let (nodes, timeout) = (scenario.nodes, scenario.timeout.unwrap_or(TIMEOUT.start));
            let (electors, _) =
                self.instantiate(&Scenario { timeout: None, ..scenario.clone() })?;
            let wrap = |elector| Heartbeats { elector, nodes, timeout, least_life };
            Ok(electors.into_iter().map(wrap).collect())
        });
        wrapped.elector().scales_with_timeout()
    }
}

impl<A: Elector> Heartbeats<A> {
    fn set_timer(&self, timer: Timer<A::Timer>, length: Duration, o: &mut Out<Self>) {
        o.set_timer(timer, length..length);
    }

    fn stretched(&self, asked: Range<Duration>) -> Range<Duration> {
        let stretch = |it: Duration| it.mul_f64(self.timeout.div_duration_f64(TIMEOUT.start));
        let asked = if asked.end.max(asked.start).is_zero() { TIMEOUT } else { asked };
        stretch(asked.start)..stretch(asked.end)
    }

    /// A node that knows each peer by the life `peers`, and whose elector has yet to start.
    fn boot(
        &self,
        id: Id,
        stored: Stored<A::Storage>,
        peers: u64,
        o: &mut Out<Self>,
    ) -> StateOf<A> {
        o.save(stored.clone());
        self.set_timer(Timer::Beat, self.timeout / BEATS_PER_TIMEOUT, o);
        let mut links = vec![Link::to(peers); self.nodes];
        links[usize::from(id)] = Link::to(stored.life);
        State { elector: None, stored, links, watches: Vec::new() }
    }

    /// Runs a handler of the elector, if that has started. Until then the node counts as down.
    fn relay(
        &self,
        id: Id,
        state: &mut StateOf<A>,
        o: &mut Out<Self>,
        handler: impl FnOnce(&mut Cow<A::State>, &mut Out<A>),
    ) {
        let Some(elector) = &mut state.elector else { return };
        let commands = run_inner(elector, handler);
        self.carry_out(id, state, commands, o);
    }

    fn carry_out(&self, id: Id, state: &mut StateOf<A>, commands: Out<A>, o: &mut Out<Self>) {
        for command in commands {
            match command {
                Command::Send(to, message) => match state.links.get_mut(usize::from(to)) {
                    Some(link) if A::is_heartbeat(&message) => link.send_once(message),
                    Some(link) => link.queue(message),
                    None => {}
                },
                Command::SetTimer(timer, asked) => {
                    state.watches.retain(|(_, watch, _)| *watch != timer);
                    if let Timeout::Watch(peer) = self.elector.timeout(id, &timer) {
                        state.watches.push((peer, timer.clone(), self.stretched(asked.clone())));
                    }
                    o.set_timer(Timer::Elector(timer), self.stretched(asked));
                }
                Command::CancelTimer(timer) => {
                    state.watches.retain(|(_, watch, _)| *watch != timer);
                    o.cancel_timer(Timer::Elector(timer));
                }
                Command::ChooseRandom(key, options) => o.choose_random(key, options),
                Command::Save(storage) => {
                    state.stored.elector = Some(storage);
                    o.save(state.stored.clone());
                }
            }
        }
    }

    fn beat(id: Id, state: &mut StateOf<A>) {
        let links = state.links.iter_mut().enumerate();
        let needed = links.filter(|(peer, link)| *peer != usize::from(id) || !link.is_idle());
        needed.for_each(|(_, link)| link.beat());
    }

    /// Every handler ends with this, so nothing is sent before what it depends on is saved.
    fn flush(state: &mut StateOf<A>, o: &mut Out<Self>) {
        for (peer, link) in state.links.iter_mut().enumerate() {
            if let Some(packet) = link.packet(state.stored.life) {
                o.send(peer.into(), packet);
            }
        }
    }
}

impl<A: Elector> Actor for Heartbeats<A> {
    type Msg = Packet<A::Msg>;
    type State = State<A::State, A::Msg, A::Timer, A::Storage>;
    type Timer = Timer<A::Timer>;
    type Random = A::Random;
    type Storage = Stored<A::Storage>;

    fn on_start(&self, id: Id, stored: &Option<Self::Storage>, o: &mut Out<Self>) -> Self::State {
        let Stored { life, elector } = stored.clone().unwrap_or(Stored { life: 0, elector: None });
        let stored = Stored { life: life.saturating_add(1).max(self.least_life), elector };
        let mut state = self.boot(id, stored, 0, o);
        self.set_timer(Timer::Join, self.timeout, o);
        Self::beat(id, &mut state);
        Self::flush(&mut state, o);
        state
    }

    fn on_msg(
        &self,
        id: Id,
        state: &mut Cow<Self::State>,
        src: Id,
        packet: Self::Msg,
        o: &mut Out<Self>,
    ) {
        let is_foreign = |message| A::highest_named(message) >= Some(Id::from(self.nodes));
        if usize::from(src) >= self.nodes || packet.contents().any(is_foreign) {
            return;
        }
        let state = state.to_mut();
        let link = &mut state.links[usize::from(src)];
        if link.is_outlived_by(&packet) {
            state.watches.retain(|(peer, ..)| *peer != src);
        }
        let Some(messages) = link.receive(packet, state.stored.life) else { return };
        for (_, watch, length) in state.watches.iter().filter(|(peer, ..)| *peer == src) {
            o.set_timer(Timer::Elector(watch.clone()), length.clone());
        }
        for message in messages {
            self.relay(id, state, o, |state, o| self.elector.on_msg(id, state, src, message, o));
        }
        Self::flush(state, o);
    }

    fn on_timeout(
        &self,
        id: Id,
        state: &mut Cow<Self::State>,
        timer: &Self::Timer,
        o: &mut Out<Self>,
    ) {
        let state = state.to_mut();
        match timer {
            Timer::Join => {
                let mut commands = Out::new();
                state.elector =
                    Some(self.elector.on_start(id, &state.stored.elector, &mut commands));
                self.carry_out(id, state, commands, o);
            }
            Timer::Beat => {
                self.set_timer(Timer::Beat, self.timeout / BEATS_PER_TIMEOUT, o);
                Self::beat(id, state);
            }
            Timer::Elector(timer) => {
                state.watches.retain(|(_, watch, _)| watch != timer);
                self.relay(id, state, o, |state, o| self.elector.on_timeout(id, state, timer, o));
            }
        }
        Self::flush(state, o);
    }

    fn on_random(
        &self,
        id: Id,
        state: &mut Cow<Self::State>,
        choice: &A::Random,
        o: &mut Out<Self>,
    ) {
        let state = state.to_mut();
        self.relay(id, state, o, |state, o| self.elector.on_random(id, state, choice, o));
        Self::flush(state, o);
    }
}

impl<A: Elector> Timed for Heartbeats<A> {
    fn timeout(&self, id: Id, timer: &Self::Timer) -> Timeout {
        match timer {
            Timer::Elector(timer) if self.elector.timeout(id, timer) == Timeout::Deadline => {
                Timeout::Deadline
            }
            _ => Timeout::Clock,
        }
    }
}

impl<A: Elector> Elector for Heartbeats<A> {
    fn coordinator(id: Id, state: &Self::State) -> Option<Id> {
        A::coordinator(id, state.elector.as_ref()?)
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> Self::State {
        let life = self.least_life.max(1);
        let mut state = self.boot(id, Stored { life, elector: None }, life, o);
        let mut commands = Out::new();
        state.elector = Some(self.elector.settled(id, &mut commands));
        self.carry_out(id, &mut state, commands, o);
        Self::flush(&mut state, o);
        state
    }

    fn is_heartbeat(packet: &Self::Msg) -> bool {
        packet.is_heartbeat()
    }

    fn term(state: &Self::State) -> Option<u64> {
        A::term(state.elector.as_ref()?)
    }

    fn part_in_election(state: &Self::State) -> String {
        state.elector.as_ref().map_or("waiting to join".into(), A::part_in_election)
    }
}
