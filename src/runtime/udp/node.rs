//! The loop that gives an actor a socket, a clock and a file.

use super::store::Store;
use super::{Notice, Process};
use crate::election::{Ballots, Terms};
use crate::text::plain;
use crate::{Checkable, Error, Protocol, Scenario, TIMEOUT, Timeout};
use indexmap::IndexMap;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, poll};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stateright::actor::{Command, Id, Out};
use std::borrow::Cow;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The format of the datagrams.
const FORMAT: u32 = 2;
const MAX_DATAGRAM: usize = 1 << 16;
/// How long the loop may go without looking at `stop`.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
/// How many waiting datagrams are read before the timers have their turn.
const LONGEST_BACKLOG: usize = 1024;
/// A timer that is longer than this never fires, and its end would overflow the clock.
const LONGEST_TIMER: Duration = Duration::from_secs(1 << 32);

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Datagram<P> {
    format: u32,
    cluster: u32,
    packet: P,
}

/// What the listener has been told of the node.
#[derive(Clone, PartialEq)]
enum Told {
    /// Its coordinator, with the term of office if that has a number.
    Coordinator(Option<(u64, Option<u64>)>),
    State(String),
}

struct Node<'a, A: Checkable> {
    process: Process<'a>,
    protocol: &'a Protocol<A>,
    actor: A,
    id: Id,
    socket: UdpSocket,
    store: Store<'a>,
    fingerprint: u32,
    timers: FxHashMap<A::Timer, Instant>,
    /// The lots that have been drawn, and that the actor has yet to hear of.
    choices: IndexMap<String, A::Random>,
    told: Told,
    unintelligible: Vec<bool>,
    unreachable: Vec<bool>,
}

fn is_deadline(kind: Timeout) -> bool {
    kind == Timeout::Deadline
}

pub(super) fn run<A>(protocol: &Protocol<A>, process: Process) -> Result<(), Error>
where
    A: Checkable<Msg: Serialize + DeserializeOwned, Storage: Serialize + DeserializeOwned>,
{
    let Process { cluster, id, state, stop, listener } = process;
    let (place, nodes) = (cluster.place(id)?, cluster.members.len());
    let scenario = Scenario { nodes, timeout: cluster.timeout, ..Scenario::default() };
    let actor = protocol.instantiate(&scenario)?.0.swap_remove(place);
    // The address comes first: it keeps a second copy of the node away from the state.
    let address = cluster.listen.unwrap_or(cluster.members[place].1);
    let socket = UdpSocket::bind(address)
        .and_then(|socket| socket.set_nonblocking(true).map(|()| socket))
        .map_err(|error| Error::new(format!("cannot listen on {address}: {error}")))?;
    let mut node = Node {
        process: Process { cluster, id, state, stop, listener },
        protocol,
        actor,
        id: place.into(),
        socket,
        store: Store { path: state, protocol: cluster.protocol(), node: id },
        fingerprint: cluster.fingerprint(),
        timers: FxHashMap::default(),
        choices: IndexMap::new(),
        told: Told::Coordinator(None),
        unintelligible: vec![false; nodes],
        unreachable: vec![false; nodes],
    };
    let served = node.serve();
    match node.told {
        Told::Coordinator(_) => served.and(node.report(Told::Coordinator(None))),
        Told::State(_) => served,
    }
}

impl<A> Node<'_, A>
where
    A: Checkable<Msg: Serialize + DeserializeOwned, Storage: Serialize + DeserializeOwned>,
{
    fn serve(&mut self) -> Result<(), Error> {
        let mut out = Out::new();
        let mut state = Cow::Owned(self.actor.on_start(self.id, &self.store.load()?, &mut out));
        self.carry_out(&mut state, out)?;
        let address = self.socket.local_addr().map_err(|error| Error::new(error.to_string()))?;
        self.tell(Notice::Listening(address))?;

        let (mut buffer, mut backlog) = (vec![0; MAX_DATAGRAM], 0);
        while !self.process.stop.load(Relaxed) {
            let wait = self.time_to_next_turn();
            // After a pause, the heartbeats that would restart a watch are waiting in the socket.
            let received = match backlog < LONGEST_BACKLOG {
                true => self.receive(&mut buffer, wait)?,
                false => None,
            };
            backlog = if received.is_some() && wait.is_zero() { backlog + 1 } else { 0 };
            if self.overdue(is_deadline).is_some() {
                self.carry_out(&mut state, Out::new())?;
            }
            let mut out = Out::new();
            if let Some((length, source)) = received {
                let Some((peer, msg)) = self.decode(&buffer[..length], source)? else { continue };
                self.actor.on_msg(self.id, &mut state, peer, msg, &mut out);
            } else if !wait.is_zero() {
                continue;
            } else if let Some((timer, _)) = self.take_overdue(|_| true) {
                self.actor.on_timeout(self.id, &mut state, &timer, &mut out);
            } else if let Some((_, choice)) = self.choices.shift_remove_index(0) {
                self.actor.on_random(self.id, &mut state, &choice, &mut out);
            }
            self.carry_out(&mut state, out)?;
        }
        Ok(())
    }

    fn time_to_next_turn(&self) -> Duration {
        let now = Instant::now();
        let turns = self.timers.values().copied().chain(self.choices.values().map(|_| now));
        turns.min().map_or(LONGEST_WAIT, |due| due.saturating_duration_since(now))
    }

    /// The longest overdue of the timers of a `kind`.
    fn overdue(&self, kind: fn(Timeout) -> bool) -> Option<&A::Timer> {
        let now = Instant::now();
        let overdue = self.timers.iter().filter(|&(timer, &due)| {
            due <= now && kind(self.protocol.timeout(&self.actor, self.id, timer))
        });
        Some(overdue.min_by_key(|(_, due)| **due)?.0)
    }

    /// Stops that timer, and says when it was due.
    fn take_overdue(&mut self, kind: fn(Timeout) -> bool) -> Option<(A::Timer, Instant)> {
        let timer = self.overdue(kind)?.clone();
        self.timers.remove_entry(&timer)
    }

    /// The order matters. Nothing is sent before what it depends on is saved. A lease that has run out,
    /// during a pause or a slow write, ends before anything else happens. And a node says that it has left
    /// office before it tells any peer.
    fn carry_out(&mut self, state: &mut Cow<A::State>, out: Out<A>) -> Result<(), Error> {
        let mut sends = self.all_but_send(out, None)?;
        while let Some((timer, due)) = self.take_overdue(is_deadline) {
            let mut out = Out::new();
            self.actor.on_timeout(self.id, state, &timer, &mut out);
            sends.extend(self.all_but_send(out, Some(due))?);
        }
        self.report(self.view(state))?;
        sends.into_iter().try_for_each(|(peer, msg)| self.send(peer.into(), msg))
    }

    /// Returns what is left to send. A timer starts after a slow write, but before its request leaves. One
    /// that is set at a `deadline` runs from then, as it does in a check.
    fn all_but_send(
        &mut self,
        out: Out<A>,
        deadline: Option<Instant>,
    ) -> Result<Vec<(Id, A::Msg)>, Error> {
        if let Some(Command::Save(storage)) = out.iter().rfind(|it| matches!(it, Command::Save(_)))
        {
            self.store.save(storage)?;
        }
        let (now, mut sends) = (deadline.unwrap_or_else(Instant::now), Vec::new());
        for command in out {
            match command {
                Command::Send(peer, msg) => sends.push((peer, msg)),
                Command::SetTimer(timer, asked) => {
                    let due = now + self.length(&timer, asked)?.min(LONGEST_TIMER);
                    self.timers.insert(timer, due);
                }
                Command::CancelTimer(timer) => drop(self.timers.remove(&timer)),
                Command::ChooseRandom(key, options) => {
                    self.choices.shift_remove(&key);
                    self.choices
                        .extend(options.choose(&mut rand::rng()).map(|it| (key, it.clone())));
                }
                Command::Save(_) => {}
            }
        }
        Ok(sends)
    }

    /// As in a check or a simulation with the cluster's timeout.
    fn length(&self, timer: &A::Timer, asked: Range<Duration>) -> Result<Duration, Error> {
        if let Timeout::Watch(_) = self.protocol.timeout(&self.actor, self.id, timer) {
            return Err(Error::new(format!(
                "the timer {} is a watch, which needs `.runnable_with_heartbeats()`",
                plain(timer)
            )));
        }
        Ok(match self.process.cluster.timeout.filter(|_| !self.protocol.scales_with_timeout) {
            Some(length) => length,
            // stateright's `model_timeout()` says nothing of how long to wait.
            None if asked.end.max(asked.start).is_zero() => TIMEOUT.start,
            None if asked.is_empty() => asked.start,
            None => rand::rng().random_range(asked),
        })
    }

    fn receive(
        &self,
        buffer: &mut [u8],
        wait: Duration,
    ) -> Result<Option<(usize, SocketAddr)>, Error> {
        use io::ErrorKind::{ConnectionRefused, ConnectionReset, Interrupted, WouldBlock};
        // A socket's own timeout goes by the kernel's ticks, and can end 8 ms late.
        let wait = wait.min(LONGEST_WAIT).try_into().expect("it is short");
        let waited = poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], Some(&wait));
        let received = waited.map_err(io::Error::from).and_then(|_| self.socket.recv_from(buffer));
        received.map(Some).or_else(|error| match error.kind() {
            // Some systems report here that an earlier datagram found its port closed.
            WouldBlock | Interrupted | ConnectionRefused | ConnectionReset => Ok(None),
            _ => Err(Error::new(format!("cannot receive: {error}"))),
        })
    }

    fn decode<P: DeserializeOwned>(
        &mut self,
        bytes: &[u8],
        source: SocketAddr,
    ) -> Result<Option<(Id, P)>, Error> {
        let members = &self.process.cluster.members;
        let is_source = |at: &SocketAddr| (at.ip(), at.port()) == (source.ip(), source.port());
        let Some(peer) = members.iter().position(|(_, at)| is_source(at)) else { return Ok(None) };
        match serde_json::from_slice(bytes) {
            Ok(Datagram { format: FORMAT, cluster, packet }) if cluster == self.fingerprint => {
                return Ok(Some((peer.into(), packet)));
            }
            _ if std::mem::replace(&mut self.unintelligible[peer], true) => {}
            _ => self.tell(Notice::Unintelligible(members[peer].0))?,
        }
        Ok(None)
    }

    fn send(&mut self, peer: usize, packet: impl Serialize) -> Result<(), Error> {
        // As in the checker, a message to an id that no node has never arrives.
        let Some(&(id, address)) = self.process.cluster.members.get(peer) else { return Ok(()) };
        let datagram = Datagram { format: FORMAT, cluster: self.fingerprint, packet };
        let bytes = serde_json::to_vec(&datagram)
            .map_err(|error| Error::new(format!("cannot write a message as JSON: {error}")))?;
        match self.socket.send_to(&bytes, address) {
            Err(error) if !std::mem::replace(&mut self.unreachable[peer], true) => {
                self.tell(Notice::Unreachable(id, error))
            }
            _ => Ok(()),
        }
    }

    fn view(&self, state: &A::State) -> Told {
        let Some(Ballots(coordinator)) = self.protocol.attached::<Ballots<A>>() else {
            return Told::State(self.protocol.sketch(&self.actor, self.id, state).words);
        };
        let term = self.protocol.attached::<Terms<A>>().and_then(|Terms(term)| term(state));
        let member = |id: Id| self.process.cluster.members.get(usize::from(id));
        Told::Coordinator(coordinator(self.id, state).and_then(member).map(|&(id, _)| (id, term)))
    }

    fn report(&mut self, view: Told) -> Result<(), Error> {
        if std::mem::replace(&mut self.told, view.clone()) == view {
            return Ok(());
        }
        self.tell(match view {
            Told::Coordinator(Some((coordinator, Some(term)))) => {
                Notice::Term { coordinator, term }
            }
            Told::Coordinator(named) => Notice::Coordinator(named.map(|(id, _)| id)),
            Told::State(words) => Notice::State(words),
        })
    }

    fn tell(&mut self, notice: Notice) -> Result<(), Error> {
        (self.process.listener)(notice)
            .map_err(|error| Error::new(format!("cannot report: {error}")))
    }
}
