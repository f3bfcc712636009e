//! What an election needs of the network, made from datagrams.

use super::link::{Link, Packet};
use crate::protocols::wrapping::run_inner;
use crate::runtime::BEATS_PER_TIMEOUT;
use crate::{Elector, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Command, Id, Out};
use std::borrow::Cow;
use std::time::Duration;

/// Runs any [`Elector`] on a network that loses, repeats and reorders.
///
/// - It sends every peer five heartbeats in each timeout, and anything from a peer restarts the
///   [watches](Timeout::Watch) on it.
/// - It repeats each message with every heartbeat until that is acknowledged, for one timeout. The
///   elector gets each message at most once, and in the order sent.
/// - It gives each start of a node a new number, and a message is for one such life only. The
///   elector starts one timeout after the node, when the peers have learnt that number.
#[derive(Clone, Debug)]
pub struct Heartbeats<A> {
    /// The election.
    pub elector: A,
    /// The size of the cluster.
    pub nodes: usize,
    /// How long each of the elector's timers runs.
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
    /// The elector's running watches.
    watches: Vec<(Id, T)>,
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

impl<A: Elector> Heartbeats<A> {
    /// Whom node `id` takes for coordinator.
    pub fn coordinator(id: Id, state: &StateOf<A>) -> Option<Id> {
        A::coordinator(id, state.elector.as_ref()?)
    }

    fn set_timer(&self, timer: Timer<A::Timer>, o: &mut Out<Self>) {
        let parts = if timer == Timer::Beat { BEATS_PER_TIMEOUT } else { 1 };
        o.set_timer(timer, self.timeout / parts..self.timeout / parts);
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
                Command::Send(to, message) => {
                    if let Some(link) = state.links.get_mut(usize::from(to)) {
                        link.queue(message);
                    }
                }
                Command::SetTimer(timer, _) => {
                    state.watches.retain(|(_, watch)| *watch != timer);
                    if let Timeout::Watch(peer) = self.elector.timeout(id, &timer) {
                        state.watches.push((peer, timer.clone()));
                    }
                    self.set_timer(Timer::Elector(timer), o);
                }
                Command::CancelTimer(timer) => {
                    state.watches.retain(|(_, watch)| *watch != timer);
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

    fn beat(&self, state: &mut StateOf<A>, o: &mut Out<Self>) {
        state.links.iter_mut().for_each(Link::beat);
        self.set_timer(Timer::Beat, o);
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

    fn on_start(&self, _: Id, stored: &Option<Self::Storage>, o: &mut Out<Self>) -> Self::State {
        let Stored { life, elector } = stored.clone().unwrap_or(Stored { life: 0, elector: None });
        let stored = Stored { life: life.saturating_add(1).max(self.least_life), elector };
        o.save(stored.clone());
        let links = vec![Link::default(); self.nodes];
        let mut state = State { elector: None, stored, links, watches: Vec::new() };
        self.set_timer(Timer::Join, o);
        self.beat(&mut state, o);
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
        if usize::from(src) >= self.nodes || packet.messages().iter().any(is_foreign) {
            return;
        }
        let state = state.to_mut();
        let link = &mut state.links[usize::from(src)];
        let Some(messages) = link.receive(packet, state.stored.life) else { return };
        for (_, watch) in state.watches.iter().filter(|(peer, _)| *peer == src) {
            self.set_timer(Timer::Elector(watch.clone()), o);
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
            Timer::Beat => self.beat(state, o),
            Timer::Elector(timer) => {
                state.watches.retain(|(_, watch)| watch != timer);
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
