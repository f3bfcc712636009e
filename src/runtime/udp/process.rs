//! The loop that gives an actor a socket, a clock and a file.

use super::store::Store;
use super::{Cluster, Heartbeats};
use crate::{Checkable, Elector, Error, Protocol, Scenario};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Command, Id, Out};
use std::borrow::Cow;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

/// The format of the datagrams.
const FORMAT: u32 = 1;
const MAX_DATAGRAM: usize = 1 << 16;
/// How long the loop may go without looking at `stop`.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
/// How many waiting datagrams are read before the timers have their turn.
const LONGEST_BACKLOG: usize = 1024;

/// One node of a [`Cluster`].
pub struct Process<'a> {
    /// The election, and where its nodes are.
    pub cluster: &'a Cluster,
    /// This node's id in the cluster file.
    pub id: u64,
    /// The file that holds what must survive a restart.
    pub state: &'a Path,
    /// Set this to stop.
    pub stop: &'a AtomicBool,
    /// Told what happens. An error stops the node.
    pub listener: &'a mut dyn FnMut(Notice) -> io::Result<()>,
}

/// Something that has happened at a node. Ids are those of the cluster file.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// It has its address and its state.
    Listening(SocketAddr),
    /// It now takes this node for coordinator, or none.
    Coordinator(Option<u64>),
    /// This member has sent a datagram that is malformed or from another cluster file. Told once.
    Unintelligible(u64),
    /// A datagram could not be sent to this member. Told once.
    Unreachable(u64, io::Error),
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Datagram<P> {
    format: u32,
    cluster: u32,
    packet: P,
}

struct Node<'a, A: Elector> {
    process: Process<'a>,
    actor: Heartbeats<A>,
    id: Id,
    socket: UdpSocket,
    store: Store<'a>,
    fingerprint: u32,
    timers: FxHashMap<<Heartbeats<A> as Actor>::Timer, Instant>,
    coordinator: Option<u64>,
    unintelligible: Vec<bool>,
    unreachable: Vec<bool>,
}

impl Process<'_> {
    pub(super) fn run_with<A>(self, protocol: &Protocol<A>) -> Result<(), Error>
    where
        A: Checkable + Elector<Random = ()>,
        A::Msg: Serialize + DeserializeOwned,
        A::Storage: Serialize + DeserializeOwned,
    {
        let (cluster, place) = (self.cluster, self.cluster.place(self.id)?);
        let (nodes, address) = (cluster.members.len(), cluster.members[place].1);
        let elector =
            protocol.instantiate(&Scenario { nodes, ..Scenario::default() })?.0.swap_remove(place);
        // The address comes first: it keeps a second copy of the node away from the state.
        let socket = UdpSocket::bind(address)
            .map_err(|error| Error::new(format!("cannot listen on {address}: {error}")))?;
        let least_life = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let mut node = Node {
            actor: Heartbeats { elector, nodes, timeout: cluster.timeout, least_life },
            id: place.into(),
            socket,
            store: Store { path: self.state, protocol: &cluster.protocol, node: self.id },
            fingerprint: cluster.fingerprint(),
            timers: FxHashMap::default(),
            coordinator: None,
            unintelligible: vec![false; nodes],
            unreachable: vec![false; nodes],
            process: self,
        };
        let served = node.serve(address);
        served.and(node.name(None))
    }
}

impl<A> Node<'_, A>
where
    A: Elector<Random = ()>,
    A::Msg: Serialize + DeserializeOwned,
    A::Storage: Serialize + DeserializeOwned,
{
    fn serve(&mut self, address: SocketAddr) -> Result<(), Error> {
        let mut out = Out::new();
        let mut state = Cow::Owned(self.actor.on_start(self.id, &self.store.load()?, &mut out));
        self.carry_out(&state, out)?;
        self.tell(Notice::Listening(address))?;

        let (mut buffer, mut backlog) = (vec![0; MAX_DATAGRAM], 0);
        while !self.process.stop.load(Relaxed) {
            let (timer, &due) =
                self.timers.iter().min_by_key(|(_, due)| **due).expect("a heartbeat is always due");
            let (timer, wait) = (timer.clone(), due.saturating_duration_since(Instant::now()));
            // After a pause, the heartbeats that would restart a watch are waiting in the socket.
            let received = match backlog < LONGEST_BACKLOG {
                true => self.receive(&mut buffer, wait)?,
                false => None,
            };
            backlog = if received.is_some() && wait.is_zero() { backlog + 1 } else { 0 };
            let mut out = Out::new();
            if let Some((length, source)) = received {
                let Some((peer, packet)) = self.decode(&buffer[..length], source)? else {
                    continue;
                };
                self.actor.on_msg(self.id, &mut state, peer, packet, &mut out);
            } else if wait.is_zero() {
                self.timers.remove(&timer);
                self.actor.on_timeout(self.id, &mut state, &timer, &mut out);
            }
            self.carry_out(&state, out)?;
        }
        Ok(())
    }

    fn receive(
        &self,
        buffer: &mut [u8],
        wait: Duration,
    ) -> Result<Option<(usize, SocketAddr)>, Error> {
        use io::ErrorKind::{
            ConnectionRefused, ConnectionReset, Interrupted, TimedOut, WouldBlock,
        };
        let received = self.socket.set_nonblocking(wait.is_zero()).and_then(|()| {
            self.socket
                .set_read_timeout(Some(wait.min(LONGEST_WAIT)).filter(|it| !it.is_zero()))?;
            self.socket.recv_from(buffer)
        });
        received.map(Some).or_else(|error| match error.kind() {
            // Some systems report here that an earlier datagram found its port closed.
            WouldBlock | TimedOut | Interrupted | ConnectionRefused | ConnectionReset => Ok(None),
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

    /// A node says that it has left office before it tells any peer, and a timer starts to run
    /// only when what it waits for has been asked.
    fn carry_out(
        &mut self,
        state: &<Heartbeats<A> as Actor>::State,
        out: Out<Heartbeats<A>>,
    ) -> Result<(), Error> {
        let members = &self.process.cluster.members;
        let coordinator = Heartbeats::<A>::coordinator(self.id, state);
        self.name(coordinator.map(|coordinator| members[usize::from(coordinator)].0))?;
        let is_timer = |command: &Command<_, _, _, _>| {
            matches!(command, Command::SetTimer(..) | Command::CancelTimer(_))
        };
        let (timers, others): (Vec<_>, Vec<_>) = out.into_iter().partition(is_timer);
        for command in others.into_iter().chain(timers) {
            match command {
                Command::Send(peer, packet) => self.send(peer.into(), packet)?,
                Command::Save(storage) => self.store.save(&storage)?,
                Command::SetTimer(timer, length) => {
                    self.timers.insert(timer, Instant::now() + length.start);
                }
                Command::CancelTimer(timer) => drop(self.timers.remove(&timer)),
                Command::ChooseRandom(..) => unreachable!("no built-in election draws lots"),
            }
        }
        Ok(())
    }

    fn send(&mut self, peer: usize, packet: impl Serialize) -> Result<(), Error> {
        let (id, address) = self.process.cluster.members[peer];
        let datagram = Datagram { format: FORMAT, cluster: self.fingerprint, packet };
        let bytes = serde_json::to_vec(&datagram).expect("every key is a string");
        match self.socket.send_to(&bytes, address) {
            Err(error) if !std::mem::replace(&mut self.unreachable[peer], true) => {
                self.tell(Notice::Unreachable(id, error))
            }
            _ => Ok(()),
        }
    }

    fn name(&mut self, coordinator: Option<u64>) -> Result<(), Error> {
        if std::mem::replace(&mut self.coordinator, coordinator) == coordinator {
            return Ok(());
        }
        self.tell(Notice::Coordinator(coordinator))
    }

    fn tell(&mut self, notice: Notice) -> Result<(), Error> {
        (self.process.listener)(notice)
            .map_err(|error| Error::new(format!("cannot report: {error}")))
    }
}
