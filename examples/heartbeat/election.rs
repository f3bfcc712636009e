//! An election with terms, majority votes and heartbeats. It is a plain stateright actor, and knows
//! nothing of hustings.

use stateright::actor::{Actor, Id, Out, majority, model_peers, model_timeout};
use std::borrow::Cow;
use std::collections::BTreeSet;

pub type Term = u32;

pub struct Server {
    pub nodes: usize,
    /// Whether a node whose vote in this term is `voted_for` grants another.
    pub may_vote: fn(voted_for: Option<Id>) -> bool,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Msg {
    RequestVote(Term),
    Vote(Term),
    Heartbeat(Term),
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Timer {
    /// No leader is known.
    Stand,
    /// The leader's heartbeats have stopped.
    Silent(Id),
    /// It is time for the next heartbeat.
    Beat,
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct State {
    pub term: Term,
    voted_for: Option<Id>,
    pub role: Role,
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub enum Role {
    Follower(Option<Id>),
    Candidate(BTreeSet<Id>),
    Leader,
}

impl Role {
    fn timer(&self) -> Timer {
        match *self {
            Self::Follower(Some(leader)) => Timer::Silent(leader),
            Self::Follower(None) | Self::Candidate(_) => Timer::Stand,
            Self::Leader => Timer::Beat,
        }
    }
}

impl State {
    fn enter(&mut self, role: Role, o: &mut Out<Server>) {
        o.cancel_timer(self.role.timer());
        o.set_timer(role.timer(), model_timeout());
        self.role = role;
    }

    fn record(&mut self, term: Term, voted_for: Option<Id>, o: &mut Out<Server>) {
        (self.term, self.voted_for) = (term, voted_for);
        o.save((term, voted_for));
    }
}

impl Server {
    pub fn peers(&self, id: Id) -> Vec<Id> {
        model_peers(id.into(), self.nodes)
    }

    fn count(&self, votes: BTreeSet<Id>) -> Role {
        if votes.len() >= majority(self.nodes) { Role::Leader } else { Role::Candidate(votes) }
    }
}

impl Actor for Server {
    type Msg = Msg;
    type State = State;
    type Timer = Timer;
    type Random = ();
    type Storage = (Term, Option<Id>);

    fn on_start(&self, _: Id, storage: &Option<Self::Storage>, o: &mut Out<Self>) -> State {
        let (term, voted_for) = storage.unwrap_or_default();
        o.set_timer(Timer::Stand, model_timeout());
        State { term, voted_for, role: Role::Follower(None) }
    }

    fn on_msg(&self, _: Id, state: &mut Cow<State>, src: Id, msg: Msg, o: &mut Out<Self>) {
        let (Msg::RequestVote(term) | Msg::Vote(term) | Msg::Heartbeat(term)) = msg;
        if term < state.term {
            return;
        }
        let state = state.to_mut();
        if term > state.term {
            state.record(term, None, o);
            state.enter(Role::Follower(None), o);
        }
        match (msg, &state.role) {
            (Msg::RequestVote(_), _) if (self.may_vote)(state.voted_for) => {
                state.record(term, Some(src), o);
                o.send(src, Msg::Vote(term));
            }
            (Msg::Vote(_), Role::Candidate(votes)) => {
                state.enter(self.count(votes | &BTreeSet::from([src])), o)
            }
            (Msg::Heartbeat(_), _) => state.enter(Role::Follower(Some(src)), o),
            _ => {}
        }
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Timer, o: &mut Out<Self>) {
        let state = state.to_mut();
        if *timer == Timer::Beat {
            o.broadcast(&self.peers(id), &Msg::Heartbeat(state.term));
            return o.set_timer(Timer::Beat, model_timeout());
        }
        state.record(state.term + 1, Some(id), o);
        o.broadcast(&self.peers(id), &Msg::RequestVote(state.term));
        state.enter(self.count(BTreeSet::from([id])), o);
    }
}
