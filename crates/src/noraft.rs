//! `noraft`: its node is `Clone`, and its `Debug` text is a whole fingerprint.

use crate::replica::{Raft, Replica};
use hustings::machine::{Adapter, Input};
use noraft::{Action, ClusterConfig, Log, LogEntries, LogPosition, Message, Node, NodeId, Term};
use std::time::Duration;

type Saved = (u64, Term, Option<NodeId>, Log);
type Io = hustings::machine::Io<Message, (), Saved>;

fn start(saved: Option<Saved>, io: &mut Io) -> Node {
    let voters = io.ids().map(|id| NodeId::new(id as u64)).collect();
    let config = ClusterConfig { voters, ..ClusterConfig::new() };
    let log = Log::new(config, LogEntries::new(LogPosition::ZERO));
    let (life, term, vote, log) = saved.unwrap_or((0, Term::ZERO, None, log));
    let mut node = Node::restart((io.id() as u64).into(), (life + 1).into(), term, vote, log);
    act(&mut node, io);
    node
}

fn step(node: &mut Node, input: Input<Message>, io: &mut Io) {
    match input {
        Input::Message(_, message) => node.handle_message(&message),
        Input::Timer(()) => node.handle_election_timeout(),
        Input::Request(()) => _ = node.propose_command(),
    }
    act(node, io);
}

fn act(node: &mut Node, io: &mut Io) {
    io.save((node.generation().get(), node.current_term(), node.voted_for(), node.log().clone()));
    let ms = Duration::from_millis;
    let timeout = if node.role().is_leader() { ms(50)..ms(50) } else { ms(150)..ms(300) };
    while let Some(action) = node.actions_mut().next() {
        match action {
            Action::SetElectionTimeout => io.set_timer((), timeout.clone()),
            Action::BroadcastMessage(it) => {
                node.peers().for_each(|to| io.send(to.get() as usize, it.clone()))
            }
            Action::SendMessage(to, message) => io.send(to.get() as usize, message),
            _ => {} // Saved above. Nothing is compacted, so no snapshot is asked for.
        }
    }
}

fn view(node: &Node) -> Replica {
    let committed = node.log().entries().iter().take(node.commit_index().get() as usize);
    Replica::new(node.role().is_leader(), node.current_term().get(), committed)
}

pub fn adapter() -> Adapter<impl Raft> {
    Adapter::new(start, step, view).cloning().fingerprint(|node, _| Some(format!("{node:?}")))
}
