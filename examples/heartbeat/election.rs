//! An election with terms, majority votes and heartbeats. It is a plain stateright actor, and knows
//! nothing of hustings.

use stateright::actor::{Actor, Id, Out, majority, model_peers};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

const PATIENCE: Range<Duration> = Duration::from_millis(150)..Duration::from_millis(300);
const BEAT: Range<Duration> = Duration::from_millis(50)..Duration::from_millis(50);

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
    /// No leader has been heard from.
    Stand,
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

impl State {
    fn enter(&mut self, role: Role, o: &mut Out<Server>) {
        let (stopped, started, length) = match role {
            Role::Leader => (Timer::Stand, Timer::Beat, BEAT),
            Role::Follower(_) | Role::Candidate(_) => (Timer::Beat, Timer::Stand, PATIENCE),
        };
        o.cancel_timer(stopped);
        o.set_timer(started, length);
        self.role = role;
    }

    fn record(&mut self, term: Term, voted_for: Option<Id>, o: &mut Out<Server>) {
        (self.term, self.voted_for) = (term, voted_for);
        o.save((term, voted_for));
    }
}

impl Server {
    fn peers(&self, id: Id) -> Vec<Id> {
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
        o.set_timer(Timer::Stand, PATIENCE);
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
            return o.set_timer(Timer::Beat, BEAT);
        }
        state.record(state.term + 1, Some(id), o);
        o.broadcast(&self.peers(id), &Msg::RequestVote(state.term));
        state.enter(self.count(BTreeSet::from([id])), o);
    }
}
