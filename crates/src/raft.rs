//! TiKV's `raft`: not `Clone`, driven by ticks, and with messages that only serialise.

use crate::replica::Replica;
use hustings::machine::{Adapter, Input, Io, Machine, Wire};
use protobuf::Message as _;
use raft::{StateRole, prelude::*, storage::MemStorage};
use std::collections::BTreeMap;
use std::time::Duration;

/// Without `saves_vote`, the glue has the classic mistake.
pub struct Raft {
    pub saves_vote: bool,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Tick;

impl Machine for Raft {
    type Node = RawNode<MemStorage>;
    type Message = Wire;
    type Timer = Tick;
    type Request = ();
    /// The term, vote and commit index, and the bytes of each entry.
    type Storage = ([u64; 3], Vec<Vec<u8>>);
    type View = Replica;

    fn start(&self, saved: Option<Self::Storage>, io: &mut Io<Self>) -> Self::Node {
        let ([term, vote, commit], log) = saved.unwrap_or_default();
        let store = MemStorage::new_with_conf_state((io.ids().map(|id| id as u64 + 1), []));
        store
            .wl()
            .append(&Vec::from_iter(log.iter().map(|it| Entry::parse_from_bytes(it).unwrap())))
            .unwrap();
        store.wl().set_hardstate(HardState { term, vote, commit, ..HardState::new() });
        // With one possible timeout, the crate's own random numbers decide nothing.
        let ticks = Config { election_tick: 2, max_election_tick: 3, ..Config::default() };
        let config = Config { id: io.id() as u64 + 1, heartbeat_tick: 1, applied: commit, ..ticks };
        RawNode::new(&config, store, &slog::Logger::root(slog::Discard, slog::o!())).unwrap()
    }

    fn step(&self, node: &mut Self::Node, input: Input<Self>, io: &mut Io<Self>) {
        match input {
            Input::Message(_, wire) => {
                _ = node.step(Message::parse_from_bytes(wire.bytes()).unwrap())
            }
            Input::Timer(Tick) => _ = node.tick(),
            Input::Request(()) => _ = node.propose(vec![], vec![io.id() as u8]),
        }
        while node.has_ready() {
            let mut ready = node.ready();
            send(ready.take_messages(), io);
            node.store().wl().append(ready.entries()).unwrap();
            let HardState { term, vote, commit, .. } = node.raft.hard_state();
            let log = node.raft.raft_log.all_entries();
            let log = log.iter().map(|it| it.write_to_bytes().unwrap()).collect();
            io.save(([term, if self.saves_vote { vote } else { 0 }, commit], log));
            send(ready.take_persisted_messages(), io);
            send(node.advance(ready).take_messages(), io);
        }
    }

    fn view(&self, RawNode { raft, .. }: &Self::Node) -> Replica {
        let entries = &raft.raft_log.all_entries()[..raft.raft_log.committed as usize];
        let committed = entries.iter().map(|it| format!("{}:{:?}", it.term, it.data)).collect();
        Replica { leads: raft.state == StateRole::Leader, term: raft.term, committed }
    }
}

fn send(messages: Vec<Message>, io: &mut Io<Raft>) {
    for it in messages {
        let refusal = if it.reject { ", no" } else { "" };
        let words = format!("{:?}({}{refusal})", it.msg_type, it.term);
        io.send(it.to as usize - 1, Wire::new(it.write_to_bytes().unwrap(), words));
    }
}

/// The term and the commit index are in the view. Leaders' heartbeats are due at every tick.
fn fingerprint(RawNode { raft, .. }: &RawNode<MemStorage>, _: Duration) -> Option<String> {
    let votes = BTreeMap::from_iter(raft.prs().votes());
    let peers = BTreeMap::from_iter(raft.prs().iter());
    let role = (raft.state, raft.vote, raft.leader_id, raft.election_elapsed);
    Some(format!("{:?}", (role, raft.raft_log.all_entries(), votes, peers)))
}

pub fn adapter(raft: Raft) -> Adapter<Raft> {
    Adapter::new(raft).fingerprint(fingerprint).ticks(Tick, Duration::from_millis(100))
}
