//! Bully with Garcia-Molina's acknowledged halt.
//!
//! A node that finds no higher one alive does not take office at once. It first halts the lower
//! nodes one by one, from the top down, and each stops leading or following before it acknowledges.
//! Only then does it announce itself, and a node accepts only the one that halted it last. So there
//! are never two coordinators, even when nodes recover.
//!
//! Each bid for office has a number, kept in storage, so that an acknowledgement from an earlier bid
//! or an earlier life is never counted.

use super::{TIMEOUT, above, below, highest};
use crate::{Elector, Protocol, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;

/// `bully-halt`, which promises all five election properties.
pub fn protocol() -> Protocol<BullyHalt> {
    Protocol::new("bully-halt", |_, nodes| BullyHalt { nodes }).elector().promising(&[
        "one-coordinator",
        "highest-wins",
        "agreement",
        "converges",
        "terminates",
    ])
}

/// One node of a bully election with halts.
#[derive(Clone, Debug)]
pub struct BullyHalt {
    /// The size of the cluster.
    pub nodes: usize,
}

/// How many bids for office a node has made.
pub type Bid = u32;

/// What nodes say to each other.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Msg {
    /// Is anyone above me alive?
    Election,
    /// I am.
    Answer,
    /// Stop leading or following, and wait for me.
    Halt(Bid),
    /// I have stopped.
    Ack(Bid),
    /// That halt was for a bid that I have given up.
    Release,
    /// Everyone has stopped, and I take office.
    Coordinator,
}

/// Where a node stands.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct State {
    /// Its part in the election.
    pub phase: Phase,
    /// Its latest bid.
    pub bid: Bid,
}

/// A node's part in the election.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Phase {
    /// It is the coordinator.
    Leading,
    /// It takes this node for coordinator.
    Following(Id),
    /// It has challenged every higher node, and waits for an answer.
    Electing,
    /// This node has answered, and it waits to be halted.
    Deferring(Id),
    /// It has won, and waits for this node to acknowledge its halt.
    Halting(Id),
    /// This node has halted it, and it waits for the announcement.
    HaltedBy(Id),
}

/// What a node waits for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Timer {
    /// No higher node has answered.
    NoAnswer,
    /// This node has not acknowledged its halt.
    NoAck(Id),
    /// The higher node that it relies on has stopped responding.
    Silent(Id),
}

impl Phase {
    fn timer(self) -> Option<Timer> {
        match self {
            Self::Leading => None,
            Self::Following(peer) | Self::Deferring(peer) | Self::HaltedBy(peer) => {
                Some(Timer::Silent(peer))
            }
            Self::Electing => Some(Timer::NoAnswer),
            Self::Halting(peer) => Some(Timer::NoAck(peer)),
        }
    }
}

impl State {
    /// A node that has no timer running.
    fn idle(bid: Bid) -> Self {
        Self { phase: Phase::Leading, bid }
    }

    /// Goes to `next`, and exchanges the timers.
    fn enter(&mut self, next: Phase, o: &mut Out<BullyHalt>) {
        if let Some(timer) = std::mem::replace(&mut self.phase, next).timer() {
            o.cancel_timer(timer);
        }
        if let Some(timer) = next.timer() {
            o.set_timer(timer, TIMEOUT);
        }
    }

    fn hold_election(&mut self, id: Id, nodes: usize, o: &mut Out<BullyHalt>) {
        if id == highest(nodes) {
            return self.win(id, o);
        }
        above(id, nodes).for_each(|higher| o.send(higher, Msg::Election));
        self.enter(Phase::Electing, o);
    }

    fn win(&mut self, id: Id, o: &mut Out<BullyHalt>) {
        self.make_bid(o);
        self.halt_below(id, id, o);
    }

    fn make_bid(&mut self, o: &mut Out<BullyHalt>) {
        self.bid = self.bid.wrapping_add(1);
        o.save(self.bid);
    }

    /// Every node from `halted` up is halted or down: halts the next, or takes office.
    fn halt_below(&mut self, halted: Id, id: Id, o: &mut Out<BullyHalt>) {
        if let Some(next) = below(halted).next_back() {
            return self.halt(next, o);
        }
        below(id).for_each(|lower| o.send(lower, Msg::Coordinator));
        self.enter(Phase::Leading, o);
    }

    fn halt(&mut self, peer: Id, o: &mut Out<BullyHalt>) {
        o.send(peer, Msg::Halt(self.bid));
        self.enter(Phase::Halting(peer), o);
    }
}

impl Actor for BullyHalt {
    type Msg = Msg;
    type State = State;
    type Timer = Timer;
    type Random = ();
    type Storage = Bid;

    fn on_start(&self, id: Id, last_bid: &Option<Bid>, o: &mut Out<Self>) -> State {
        let mut state = State::idle(last_bid.unwrap_or(0));
        state.hold_election(id, self.nodes, o);
        state
    }

    fn on_msg(&self, id: Id, state: &mut Cow<State>, src: Id, msg: Msg, o: &mut Out<Self>) {
        let state = state.to_mut();
        match (msg, state.phase) {
            (Msg::Election, phase) => {
                o.send(src, Msg::Answer);
                if phase == Phase::Leading {
                    // The challenger has restarted or been released, so it must be halted again.
                    state.make_bid(o);
                    state.halt(src, o);
                }
            }
            (Msg::Answer, Phase::Electing) => state.enter(Phase::Deferring(src), o),
            (Msg::Halt(bid), _) => {
                o.send(src, Msg::Ack(bid));
                state.enter(Phase::HaltedBy(src), o);
            }
            (Msg::Ack(bid), Phase::Halting(peer)) if src == peer && bid == state.bid => {
                state.halt_below(peer, id, o)
            }
            (Msg::Ack(_), Phase::Leading | Phase::Halting(_)) => {}
            (Msg::Ack(_), _) => o.send(src, Msg::Release),
            (Msg::Release, Phase::HaltedBy(peer)) if src == peer => {
                state.hold_election(id, self.nodes, o)
            }
            (Msg::Coordinator, Phase::HaltedBy(peer)) if src == peer => {
                state.enter(Phase::Following(src), o)
            }
            // The winner took this node for dead.
            (Msg::Coordinator, Phase::Deferring(_)) => state.hold_election(id, self.nodes, o),
            (Msg::Answer | Msg::Release | Msg::Coordinator, _) => {}
        }
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Timer, o: &mut Out<Self>) {
        let state = state.to_mut();
        match *timer {
            Timer::Silent(_) => state.hold_election(id, self.nodes, o),
            Timer::NoAnswer => state.win(id, o),
            Timer::NoAck(peer) => state.halt_below(peer, id, o),
        }
    }
}

impl Timed for BullyHalt {
    fn timeout(&self, id: Id, timer: &Timer) -> Timeout {
        match *timer {
            Timer::NoAnswer => Timeout::Reply(above(id, self.nodes).collect()),
            Timer::NoAck(peer) => Timeout::Reply(vec![peer]),
            Timer::Silent(peer) => Timeout::Watch(peer),
        }
    }
}

impl Elector for BullyHalt {
    fn coordinator(id: Id, state: &State) -> Option<Id> {
        match state.phase {
            Phase::Leading => Some(id),
            Phase::Following(coordinator) => Some(coordinator),
            _ => None,
        }
    }

    fn settled(&self, id: Id, o: &mut Out<Self>) -> State {
        let mut state = State::idle(0);
        if id != highest(self.nodes) {
            state.enter(Phase::Following(highest(self.nodes)), o);
        }
        state
    }

    fn part_in_election(state: &State) -> String {
        match state.phase {
            Phase::Deferring(peer) => format!("deferring to {}", usize::from(peer)),
            Phase::Halting(peer) => format!("halting {}", usize::from(peer)),
            Phase::HaltedBy(peer) => format!("halted by {}", usize::from(peer)),
            _ => "holding an election".into(),
        }
    }
}
