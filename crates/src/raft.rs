//! TiKV's `raft`: not `Clone`, driven by ticks, and with messages that only serialise.

use crate::replica::{Raft, Replica};
use hustings::machine::{Adapter, Input, Printed, Wire};
use protobuf::Message as _;
use raft::{StateRole, prelude::*, storage::MemStorage};
use std::{collections::BTreeMap, time::Duration};

pub type Node = RawNode<MemStorage>;
pub type Saved = Printed<(HardState, Vec<Entry>)>;
pub type Io = hustings::machine::Io<Wire, &'static str, Saved>;

pub fn start(saved: Option<Saved>, io: &mut Io) -> Node {
    let Printed((state, log)) = saved.unwrap_or_default();
    let config = Config { applied: state.commit, ..Config::new(io.id() as u64 + 1) };
    // With one possible timeout, the crate's own random numbers decide nothing.
    let config = Config { heartbeat_tick: 1, election_tick: 2, max_election_tick: 3, ..config };
    let store = MemStorage::new_with_conf_state((io.ids().map(|id| id as u64 + 1), []));
    store.wl().append(&log).unwrap();
    store.wl().set_hardstate(state);
    RawNode::new(&config, store, &slog::Logger::root(slog::Discard, slog::o!())).unwrap()
}

fn step(node: &mut Node, input: Input<Wire, &str>, io: &mut Io) {
    match input {
        Input::Message(_, it) => _ = node.step(Message::parse_from_bytes(it.bytes()).unwrap()),
        Input::Timer(_) => _ = node.tick(),
        Input::Request(()) => _ = node.propose(vec![], vec![io.id() as u8]),
    }
    let send = |io: &mut Io, it: Message| {
        let words = format!("{:?}({}{})", it.msg_type, it.term, ["", ", no"][it.reject as usize]);
        io.send(it.to as usize - 1, Wire::new(it.write_to_bytes().unwrap(), words));
    };
    while node.has_ready() {
        let mut ready = node.ready();
        ready.take_messages().into_iter().for_each(|it| send(io, it));
        node.store().wl().append(ready.entries()).unwrap();
        io.save(Printed((node.raft.hard_state(), node.raft.raft_log.all_entries())));
        ready.take_persisted_messages().into_iter().for_each(|it| send(io, it));
        node.advance(ready).take_messages().into_iter().for_each(|it| send(io, it));
    }
}

fn view(RawNode { raft, .. }: &Node) -> Replica {
    let committed = &raft.raft_log.all_entries()[..raft.raft_log.committed as usize];
    Replica::new(raft.state == StateRole::Leader, raft.term, committed)
}

/// The term and the commit index are in the view. Leaders' heartbeats are due at every tick.
fn fingerprint(RawNode { raft, .. }: &Node, _: Duration) -> Option<String> {
    let votes = BTreeMap::from_iter(raft.prs().votes());
    let peers = BTreeMap::from_iter(raft.prs().iter());
    let role = (raft.state, raft.vote, raft.leader_id, raft.election_elapsed);
    Some(format!("{:?}", (role, raft.raft_log.all_entries(), votes, peers)))
}

pub fn adapter(start: fn(Option<Saved>, &mut Io) -> Node) -> Adapter<impl Raft<Node = Node>> {
    let tick = Duration::from_millis(100);
    Adapter::new(start, step, view).fingerprint(fingerprint).ticks("Tick", tick)
}
