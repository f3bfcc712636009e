//! `omnipaxos`: most of its state is private, so it has no fingerprint. This glue saves
//! nothing, and is not for scenarios with recoveries.

use crate::replica::{agreeing, lasting};
use Request::{Append, Lead};
use hustings::Protocol;
use hustings::machine::{Adapter, Host, Input, Io, Machine, Wire};
use omnipaxos::storage::{Entry, NoSnapshot};
use omnipaxos::{ClusterConfig, OmniPaxos, ServerConfig, messages::Message, util::LogEntry};
use omnipaxos_storage::memory_storage::MemoryStorage;

type Node = OmniPaxos<By, MemoryStorage<By>>;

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

fn start(_: Option<()>, io: &mut Io<Wire>) -> Node {
    let nodes = io.ids().map(|id| id as u64 + 1).collect();
    let cluster = ClusterConfig { configuration_id: 1, nodes, flexible_quorum: None };
    let server = ServerConfig { pid: io.id() as u64 + 1, buffer_size: 4, ..Default::default() };
    cluster.build_for_server(server, MemoryStorage::default()).unwrap()
}

fn step(node: &mut Node, input: Input<Wire, (), Request>, io: &mut Io<Wire>) {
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

/// The author of each decided entry.
fn view(node: &Node) -> Vec<usize> {
    let author = |entry| if let LogEntry::Decided(By(id)) = entry { Some(id) } else { None };
    node.read_decided_suffix(0).into_iter().flatten().filter_map(author).collect()
}

/// Each node may be asked once to lead, and node `client` to append. Each takes `depth` inputs.
pub fn protocol(client: usize, depth: usize) -> Protocol<Host<impl Machine>> {
    let adapter = Adapter::new(start, step, view).requests([Lead]).requests_at(client, [Append]);
    agreeing(lasting(adapter.depth(depth).protocol("omnipaxos"), Vec::len), Vec::clone)
}
