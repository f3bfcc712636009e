//! What can be run as a process, and what it tells.

use super::{Cluster, node};
use crate::protocols::{bully, bully_halt, bully_lease, chang_roberts, fixed, ring, ring_textbook};
use crate::{Checkable, Elector, Error, Protocol};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

/// One node of a [`Cluster`].
pub struct Process<'a> {
    /// The protocol, and where its nodes are.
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
    /// In place of that, if terms of office are numbered and it has a coordinator.
    Term {
        /// The node that it now takes for coordinator.
        coordinator: u64,
        /// The number of that node's term.
        term: u64,
    },
    /// In a protocol that has no coordinator, its state is now this, in the words of a trace.
    State(String),
    /// This member has sent a datagram that is malformed or from another cluster file. Told once.
    Unintelligible(u64),
    /// A datagram could not be sent to this member. Told once.
    Unreachable(u64, io::Error),
}

/// It is attached to a protocol that can be run.
struct Runner<A: Checkable>(fn(&Protocol<A>, Process) -> Result<(), Error>);

impl<A> Protocol<A>
where
    A: Checkable<Msg: Serialize + DeserializeOwned, Storage: Serialize + DeserializeOwned>,
{
    /// Lets a [`Process`] run the actor as it is, with a datagram for each message. Those can be
    /// lost, doubled and reordered.
    pub fn runnable(self) -> Self {
        self.attach(Runner::<A>(node::run))
    }

    /// Lets a [`Process`] run the election [with heartbeats](Self::with_heartbeats), which it needs
    /// if it has watches or counts on the order of messages.
    pub fn runnable_with_heartbeats(self) -> Self
    where
        A: Elector,
    {
        self.attach(Runner::<A>(|protocol, process| {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
            node::run(&protocol.clone().with_heartbeats_from(now), process)
        }))
    }
}

impl Process<'_> {
    /// Runs the built-in election that the cluster names, until `stop` is set.
    pub fn run(self) -> Result<(), Error> {
        const NAMES: [&str; 7] = [
            "bully-lease",
            "bully-halt",
            "bully",
            "ring",
            "ring-textbook",
            "chang-roberts",
            "fixed",
        ];
        match self.cluster.protocol() {
            "bully-lease" => self.run_with(&bully_lease::protocol().runnable()),
            "bully-halt" => self.run_with(&bully_halt::protocol().runnable_with_heartbeats()),
            "bully" => self.run_with(&bully::protocol().runnable_with_heartbeats()),
            "ring" => self.run_with(&ring::protocol().runnable_with_heartbeats()),
            "ring-textbook" => self.run_with(&ring_textbook::protocol().runnable_with_heartbeats()),
            "chang-roberts" => self.run_with(&chang_roberts::protocol().runnable_with_heartbeats()),
            "fixed" => self.run_with(&fixed::protocol().runnable_with_heartbeats()),
            other => Err(Error::unknown("election", other, &NAMES)),
        }
    }

    /// Runs a protocol that has been made [runnable](Protocol::runnable), until `stop` is set.
    pub fn run_with<A: Checkable>(self, protocol: &Protocol<A>) -> Result<(), Error> {
        let Some(Runner(run)) = protocol.attached::<Runner<A>>() else {
            return Err(Error::new(format!(
                "{} cannot be run: call `.runnable()` on its `Protocol`",
                protocol.name
            )));
        };
        run(protocol, self)
    }
}
