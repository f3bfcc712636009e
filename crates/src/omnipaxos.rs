//! `omnipaxos`: most of its state is private, so it has no fingerprint. This glue saves
//! nothing, and is not for scenarios with recoveries.

use crate::replica::{agreeing, lasting};
use Request::{Append, Lead};
use hustings::Protocol;
use hustings::machine::{Adapter, Host, Input, Io, Machine, Wire};
use omnipaxos::storage::{Entry, NoSnapshot};
use omnipaxos::{ClusterConfig, OmniPaxos, ServerConfig, messages::Message, util::LogEntry};
use omnipaxos_storage::memory_storage::MemoryStorage;

pub struct Paxos;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Request {
    Lead,
    Append,
}

/// An entry names the node that appended it.
#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct By(pub usize);

impl Entry for By {
    type Snapshot = NoSnapshot;
}

impl Machine for Paxos {
    type Node = OmniPaxos<By, MemoryStorage<By>>;
    type Message = Wire;
    type Timer = ();
    type Request = Request;
    type Storage = ();
    /// The author of each decided entry.
    type View = Vec<usize>;

    fn start(&self, _: Option<()>, io: &mut Io<Self>) -> Self::Node {
        let nodes = io.ids().map(|id| id as u64 + 1).collect();
        let cluster = ClusterConfig { configuration_id: 1, nodes, flexible_quorum: None };
        let server = ServerConfig { pid: io.id() as u64 + 1, buffer_size: 4, ..Default::default() };
        cluster.build_for_server(server, MemoryStorage::default()).unwrap()
    }

    fn step(&self, node: &mut Self::Node, input: Input<Self>, io: &mut Io<Self>) {
        match input {
            Input::Message(_, wire) => node.handle_incoming(wire.value()),
            Input::Request(Lead) => node.try_become_leader(),
            Input::Request(Append) => node.append(By(io.id())).unwrap(),
            Input::Timer(()) => {}
        }
        let mut outgoing = Vec::new();
        node.take_outgoing_messages(&mut outgoing);
        // Leaders come by request, so the heartbeats of the crate's own election are left out.
        for message in outgoing {
            let Message::SequencePaxos(it) = &message else { continue };
            io.send(it.to as usize - 1, Wire::json(&message, &it.msg));
        }
    }

    fn view(&self, node: &Self::Node) -> Vec<usize> {
        let author = |entry| if let LogEntry::Decided(By(id)) = entry { Some(id) } else { None };
        node.read_decided_suffix(0).into_iter().flatten().filter_map(author).collect()
    }
}

/// Each node may be asked once to lead, and node `client` to append. Each takes `depth` inputs.
pub fn protocol(client: usize, depth: usize) -> Protocol<Host<Paxos>> {
    let adapter = Adapter::new(Paxos).requests([Lead]).requests_at(client, [Append]).depth(depth);
    agreeing(lasting(adapter.protocol("omnipaxos"), Vec::len), Vec::clone)
}
