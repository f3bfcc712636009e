//! A register on a majority of replicas (Attiya, Bar-Noy and Dolev, 1995). It is a plain stateright
//! actor that speaks stateright's `RegisterMsg`, and knows nothing of hustings.

use stateright::actor::register::RegisterMsg::{self, Get, GetOk, Internal, Put, PutOk};
use stateright::actor::{Actor, Id, Out, majority, model_peers};
use std::borrow::Cow;
use std::collections::BTreeSet;

type Request = u64;

pub struct Replica {
    pub replicas: usize,
    /// Whether it answers a read from its own copy, which is a mistake.
    pub reads_alone: bool,
}

/// Later writes compare greater.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Version {
    count: u32,
    writer: Id,
    value: char,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Peer {
    Ask(Request),
    Have(Request, Version),
    Keep(Request, Version),
    Kept(Request),
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct State {
    newest: Version,
    serving: Option<Job>,
}

/// A client's request. It goes through two rounds, each with a majority.
#[derive(Clone, Debug, Hash, PartialEq)]
struct Job {
    client: Id,
    request: Request,
    write: Option<char>,
    /// What the second round spreads, once the first is over.
    spreading: Option<Version>,
    answered: BTreeSet<Id>,
}

impl Replica {
    fn tell_peers(&self, id: Id, message: Peer, o: &mut Out<Self>) {
        o.broadcast(&model_peers(id.into(), self.replicas), &Internal(message));
    }

    /// Counts an answer from `peer`, and ends the round if that makes a majority.
    fn count(&self, id: Id, state: &mut State, peer: Id, o: &mut Out<Self>) {
        let Some(job) = &mut state.serving else { return };
        job.answered.insert(peer);
        if job.answered.len() < majority(self.replicas) {
            return;
        }
        let Some(spread) = job.spreading else {
            if let Some(value) = job.write {
                state.newest = Version { count: state.newest.count + 1, writer: id, value };
            }
            (job.spreading, job.answered) = (Some(state.newest), BTreeSet::new());
            self.tell_peers(id, Peer::Keep(job.request, state.newest), o);
            return self.count(id, state, id, o);
        };
        o.send(
            job.client,
            job.write.map_or(GetOk(job.request, spread.value), |_| PutOk(job.request)),
        );
        state.serving = None;
    }
}

impl Actor for Replica {
    type Msg = RegisterMsg<Request, char, Peer>;
    type State = State;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, _: &mut Out<Self>) -> State {
        State::default()
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, src: Id, msg: Self::Msg, o: &mut Out<Self>) {
        let state = state.to_mut();
        let round = state.serving.as_ref().map(|job| (job.request, job.spreading.is_some()));
        match msg {
            Get(request) if self.reads_alone => o.send(src, GetOk(request, state.newest.value)),
            // A replica serves one request at a time, and drops the others.
            Get(request) | Put(request, _) if round.is_none() => {
                let write = if let Put(_, value) = msg { Some(value) } else { None };
                state.serving = Some(Job {
                    client: src,
                    request,
                    write,
                    spreading: None,
                    answered: BTreeSet::new(),
                });
                self.tell_peers(id, Peer::Ask(request), o);
                self.count(id, state, id, o);
            }
            Internal(Peer::Ask(request)) => {
                o.send(src, Internal(Peer::Have(request, state.newest)))
            }
            Internal(Peer::Have(request, version)) if round == Some((request, false)) => {
                state.newest = state.newest.max(version);
                self.count(id, state, src, o);
            }
            Internal(Peer::Keep(request, version)) => {
                state.newest = state.newest.max(version);
                o.send(src, Internal(Peer::Kept(request)));
            }
            Internal(Peer::Kept(request)) if round == Some((request, true)) => {
                self.count(id, state, src, o)
            }
            _ => {}
        }
    }
}
