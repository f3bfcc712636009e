//! One node: as candidate, as coordinator and as voter.

use super::{Counters, Term};
use crate::protocols::{below, highest};
use crate::{Elector, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Duration;

pub(super) const LEASE_BEATS: u32 = 4;
pub(super) const PROMISE_BEATS: u32 = 5;

/// One node of a bully election with leases.
#[derive(Clone, Debug)]
pub struct BullyLease {
    pub(super) nodes: usize,
    pub(super) beat: Duration,
    pub(super) counters: Counters,
}

/// One request for promises. Its number tells a promise from that for an earlier request.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Round {
    /// The term of office that is asked for.
    pub term: Term,
    /// It is 0 for the request with which a node stands.
    pub number: u64,
}

/// What nodes say to each other.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Msg {
    /// Can you hear me?
    Canvass,
    /// I can, and this is the latest term that I know of.
    Here(Term),
    /// Support me for this new term.
    Stand(Round),
    /// I am in office: go on supporting me.
    Renew(Round),
    /// I will support no other for five beats.
    Promise(Round),
}

/// Where a node stands.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct State {
    /// Its part in the election.
    pub phase: Phase,
    /// What it has saved.
    pub stored: Stored,
}

/// What must survive a restart.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Stored {
    /// The latest term that the node has stood for, supported or heard of.
    pub known: Term,
    /// The latest term in which it has held office, or 0.
    pub held: Term,
}

/// A node's part in the election.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Phase {
    /// It has just started, and may have forgotten a promise.
    Waiting,
    /// It has promised nothing, and has yet to canvass.
    Free,
    /// These nodes have answered its canvass.
    Canvassing(BTreeSet<Id>),
    /// These nodes have promised to support it for a new term.
    Standing(Round, BTreeSet<Id>),
    /// It is the coordinator.
    Leading {
        /// The round on which its lease rests.
        lease: Round,
        /// The nodes that have promised in the next round, once that has begun.
        renewal: Option<BTreeSet<Id>>,
    },
    /// It has promised its support to this candidate.
    Backing(Id),
    /// It has promised its support to this coordinator, in this term.
    Following(Id, Term),
}

/// What a node waits for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Timer {
    /// It is time to ask again.
    Beat,
    /// The promises for the round with this number can no longer be counted on.
    Lease(u64),
    /// Its own promise has lapsed.
    Promise,
}

impl BullyLease {
    /// One of `nodes`, whose promises last for `timeout`. A round trip must take under a fifth of that.
    pub fn new(nodes: usize, timeout: Duration) -> Self {
        Self { nodes, beat: timeout / PROMISE_BEATS, counters: Counters::WIDE }
    }

    pub(super) fn set_timer(&self, timer: Timer, beats: u32, o: &mut Out<Self>) {
        o.set_timer(timer, self.beat * beats..self.beat * beats);
    }

    /// Whether a node and `others` more are a majority.
    pub(super) fn is_majority(&self, others: usize) -> bool {
        2 * (1 + others) > self.nodes
    }

    pub(super) fn next(&self, round: Round) -> Round {
        Round { number: self.counters.round_after(round.number), ..round }
    }

    fn ask(&self, id: Id, request: Msg, o: &mut Out<Self>) {
        self.set_timer(Timer::Beat, 1, o);
        below(id).for_each(|lower| o.send(lower, request));
    }

    /// Gives up any claim to office.
    pub(super) fn withdraw(&self, id: Id, state: &mut State, o: &mut Out<Self>) {
        let rounds = match std::mem::replace(&mut state.phase, Phase::Free) {
            Phase::Standing(round, _) => vec![round],
            Phase::Leading { lease, .. } => vec![lease, self.next(lease)],
            _ => Vec::new(),
        };
        rounds.into_iter().for_each(|round| o.cancel_timer(Timer::Lease(round.number)));
        // Only a node with enough others below it can stand. It leaves a beat for a higher one to ask.
        if self.is_majority(id.into()) {
            self.set_timer(Timer::Beat, 1, o);
        }
    }

    fn learn(&self, term: Term, state: &mut State, o: &mut Out<Self>) {
        if term > state.stored.known {
            state.stored.known = term;
            o.save(state.stored);
        }
    }

    fn promise(&self, id: Id, state: &mut State, to: Id, next: (Phase, Round), o: &mut Out<Self>) {
        let (phase, round) = next;
        self.withdraw(id, state, o);
        self.learn(round.term, state, o);
        state.phase = phase;
        o.cancel_timer(Timer::Beat);
        self.set_timer(Timer::Promise, PROMISE_BEATS, o);
        o.send(to, Msg::Promise(round));
    }

    /// Ends every step: a majority takes the node on to its next phase.
    fn count(&self, id: Id, state: &mut State, o: &mut Out<Self>) {
        match &state.phase {
            Phase::Canvassing(heard) if self.is_majority(heard.len()) => {
                let round = Round { term: self.counters.term_after(state.stored.known), number: 0 };
                self.learn(round.term, state, o);
                state.phase = Phase::Standing(round, BTreeSet::new());
                self.set_timer(Timer::Lease(round.number), LEASE_BEATS, o);
                self.ask(id, Msg::Stand(round), o);
                self.count(id, state, o);
            }
            &Phase::Standing(lease, ref backers) if self.is_majority(backers.len()) => {
                state.stored.held = lease.term;
                o.save(state.stored);
                state.phase = Phase::Leading { lease, renewal: None };
            }
            &Phase::Leading { lease, renewal: Some(ref backers) }
                if self.is_majority(backers.len()) =>
            {
                o.cancel_timer(Timer::Lease(lease.number));
                state.phase = Phase::Leading { lease: self.next(lease), renewal: None };
            }
            _ => {}
        }
    }
}

impl Phase {
    /// The node that has its promise.
    fn promised(&self) -> Option<Id> {
        let (Self::Backing(peer) | Self::Following(peer, _)) = *self else { return None };
        Some(peer)
    }

    fn can_promise(&self, to: Id) -> bool {
        *self != Self::Waiting && self.promised().is_none_or(|peer| peer == to)
    }
}

impl Actor for BullyLease {
    type Msg = Msg;
    type State = State;
    type Timer = Timer;
    type Random = ();
    type Storage = Stored;

    fn on_start(&self, _: Id, stored: &Option<Stored>, o: &mut Out<Self>) -> State {
        self.set_timer(Timer::Promise, PROMISE_BEATS, o);
        State { phase: Phase::Waiting, stored: stored.unwrap_or_default() }
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, src: Id, msg: Msg, o: &mut Out<Self>) {
        let state = state.to_mut();
        let (known, can_promise) = (state.stored.known, state.phase.can_promise(src));
        match (msg, &mut state.phase) {
            (Msg::Canvass, phase) if phase.promised() <= Some(src) => o.send(src, Msg::Here(known)),
            (Msg::Stand(round), _) if can_promise && self.counters.is_later(round.term, known) => {
                self.promise(id, state, src, (Phase::Backing(src), round), o)
            }
            (Msg::Renew(round), _) if can_promise && round.term >= known => {
                self.promise(id, state, src, (Phase::Following(src, round.term), round), o)
            }
            // The asker's term is out of date, and it must stand again to have this node's support.
            (Msg::Stand(_) | Msg::Renew(_), _) if can_promise => o.send(src, Msg::Here(known)),

            (Msg::Here(term), Phase::Canvassing(heard)) => {
                heard.insert(src);
                self.learn(term, state, o);
            }
            (Msg::Here(term), Phase::Leading { lease, .. }) if term > lease.term => {
                self.withdraw(id, state, o);
                self.learn(term, state, o);
            }
            (Msg::Here(term), _) => self.learn(term, state, o),
            (Msg::Promise(round), Phase::Standing(asked, backers)) if round == *asked => {
                backers.insert(src);
            }
            (Msg::Promise(round), Phase::Leading { lease, renewal: Some(backers) })
                if round == self.next(*lease) =>
            {
                backers.insert(src);
            }
            _ => {}
        }
        self.count(id, state, o);
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Timer, o: &mut Out<Self>) {
        let state = state.to_mut();
        match (timer, &mut state.phase) {
            (Timer::Lease(_) | Timer::Promise, _) => self.withdraw(id, state, o),
            (Timer::Beat, Phase::Leading { lease, renewal }) => {
                let round = self.next(*lease);
                // A request that is repeated still counts from the first time.
                if renewal.is_none() {
                    *renewal = Some(BTreeSet::new());
                    self.set_timer(Timer::Lease(round.number), LEASE_BEATS, o);
                }
                self.ask(id, Msg::Renew(round), o);
            }
            (Timer::Beat, _) => {
                self.withdraw(id, state, o);
                state.phase = Phase::Canvassing(BTreeSet::new());
                self.ask(id, Msg::Canvass, o);
            }
        }
        self.count(id, state, o);
    }
}

impl Timed for BullyLease {
    fn timeout(&self, _: Id, timer: &Timer) -> Timeout {
        match timer {
            Timer::Lease(_) => Timeout::Deadline,
            Timer::Beat | Timer::Promise => Timeout::Clock,
        }
    }
}

impl Elector for BullyLease {
    fn coordinator(id: Id, state: &State) -> Option<Id> {
        match state.phase {
            Phase::Leading { .. } => Some(id),
            Phase::Following(coordinator, _) => Some(coordinator),
            _ => None,
        }
    }

    fn term(state: &State) -> Option<Term> {
        match state.phase {
            Phase::Leading { lease, .. } => Some(lease.term),
            Phase::Following(_, term) => Some(term),
            _ => None,
        }
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        let (top, term) = (highest(self.nodes), self.counters.term_after(0));
        let stored = Stored { known: term, held: if id == top { term } else { 0 } };
        o.save(stored);
        if id != top {
            self.set_timer(Timer::Promise, PROMISE_BEATS, o);
            return State { phase: Phase::Following(top, term), stored };
        }
        let lease = Round { term, number: 0 };
        self.set_timer(Timer::Lease(lease.number), LEASE_BEATS, o);
        self.set_timer(Timer::Beat, 1, o);
        State { phase: Phase::Leading { lease, renewal: None }, stored }
    }

    fn is_heartbeat(msg: &Msg) -> bool {
        !matches!(msg, Msg::Stand(_))
    }

    fn part_in_election(state: &State) -> String {
        match state.phase {
            Phase::Waiting => "waiting out any promise".into(),
            Phase::Canvassing(_) => "canvassing".into(),
            Phase::Standing(round, _) => format!("standing for term {}", round.term),
            Phase::Backing(candidate) => format!("backing {}", usize::from(candidate)),
            _ => "free to promise".into(),
        }
    }
}
