//! Bully with Garcia-Molina's acknowledged halt, and his poll.
//!
//! 1. A node that finds no higher one alive does not take office at once. It halts the lower nodes,
//!    and each stops leading or following before it acknowledges.
//! 2. It halts them a second time, since a lower candidate may have had the last word with some of
//!    them before it was halted itself.
//! 3. Only then does it announce itself, and a node accepts only the halt that it got last. So there
//!    are never two coordinators, even when nodes recover.
//! 4. The coordinator keeps polling all the others, which halts any lower node that does not follow
//!    it. That repairs whatever a pause, a loss or a partition has left behind.
//!
//! Each halt has a number, kept in storage, so that an acknowledgement of an earlier one is never
//! counted, even from an earlier life.

use super::{TIMEOUT, above, below, highest};
use crate::{Elector, Protocol, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;
use std::collections::BTreeSet;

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

/// The number of a halt.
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
    /// Everyone has stopped, and I am in office.
    Coordinator(Bid),
    /// I am still in office. If you are below me and do not follow me, this halts you.
    Poll(Bid),
}

/// Where a node stands.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct State {
    /// Its part in the election.
    pub phase: Phase,
    /// Its latest bid.
    pub bid: Bid,
}

/// A node's part in the election.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Phase {
    /// It is the coordinator.
    Leading,
    /// It takes this node for coordinator.
    Following(Id),
    /// It has challenged every higher node, and waits for an answer.
    Electing,
    /// This node has answered, and it waits to be halted.
    Deferring(Id),
    /// It has won, and waits for these nodes to acknowledge its halt.
    Halting(Pass, BTreeSet<Id>),
    /// This node has halted it, and it waits for the announcement.
    HaltedBy(Id, Bid),
}

/// Which of a winner's two halts is under way.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Pass {
    /// After this one, no lower node leads or stands.
    First,
    /// After this one, none follows another.
    Second,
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
    /// It is time to poll.
    Poll,
}

impl Phase {
    /// The higher node that it relies on.
    fn superior(&self) -> Option<Id> {
        match *self {
            Self::Following(peer) | Self::Deferring(peer) | Self::HaltedBy(peer, _) => Some(peer),
            Self::Leading | Self::Electing | Self::Halting(..) => None,
        }
    }

    fn timers(&self) -> Vec<Timer> {
        match self {
            Self::Leading => vec![Timer::Poll],
            Self::Electing => vec![Timer::NoAnswer],
            Self::Halting(_, awaited) => awaited.iter().copied().map(Timer::NoAck).collect(),
            waiting => waiting.superior().map(Timer::Silent).into_iter().collect(),
        }
    }
}

impl State {
    /// A node that has no timer running.
    fn idle(bid: Bid) -> Self {
        Self { phase: Phase::Halting(Pass::First, BTreeSet::new()), bid }
    }

    /// Goes to `next`, and exchanges the timers.
    fn enter(&mut self, next: Phase, o: &mut Out<BullyHalt>) {
        self.phase.timers().into_iter().for_each(|timer| o.cancel_timer(timer));
        self.phase = next;
        self.phase.timers().into_iter().for_each(|timer| o.set_timer(timer, TIMEOUT));
    }

    fn hold_election(&mut self, id: Id, nodes: usize, o: &mut Out<BullyHalt>) {
        if id == highest(nodes) {
            return self.halt_all(Pass::First, id, o);
        }
        above(id, nodes).for_each(|higher| o.send(higher, Msg::Election));
        self.enter(Phase::Electing, o);
    }

    fn new_bid(&mut self, o: &mut Out<BullyHalt>) -> Bid {
        self.bid = self.bid.wrapping_add(1);
        o.save(self.bid);
        self.bid
    }

    fn halt_all(&mut self, pass: Pass, id: Id, o: &mut Out<BullyHalt>) {
        if id == Id::from(0) {
            return self.enter(Phase::Leading, o);
        }
        let bid = self.new_bid(o);
        below(id).for_each(|lower| o.send(lower, Msg::Halt(bid)));
        self.enter(Phase::Halting(pass, below(id).collect()), o);
    }

    fn stop_for(&mut self, winner: Id, bid: Bid, o: &mut Out<BullyHalt>) {
        o.send(winner, Msg::Ack(bid));
        self.enter(Phase::HaltedBy(winner, bid), o);
    }

    /// `peer` is halted or down. Once all are, halts them again or takes office.
    fn tick_off(&mut self, peer: Id, id: Id, o: &mut Out<BullyHalt>) {
        let Phase::Halting(pass, awaited) = &mut self.phase else { return };
        awaited.remove(&peer);
        o.cancel_timer(Timer::NoAck(peer));
        match pass {
            _ if !awaited.is_empty() => {}
            Pass::First => self.halt_all(Pass::Second, id, o),
            Pass::Second => {
                below(id).for_each(|lower| o.send(lower, Msg::Coordinator(self.bid)));
                self.enter(Phase::Leading, o);
            }
        }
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
        match (msg, &state.phase) {
            // The challenger must be halted again, and the coordinator stays in office meanwhile.
            (Msg::Election, Phase::Leading) => {
                let bid = state.new_bid(o);
                o.send(src, Msg::Halt(bid));
            }
            (Msg::Election, _) => o.send(src, Msg::Answer),
            (Msg::Answer, Phase::Electing) => state.enter(Phase::Deferring(src), o),

            (Msg::Halt(bid), _) => state.stop_for(src, bid, o),
            (Msg::Ack(bid), Phase::Halting(..)) if bid == state.bid => state.tick_off(src, id, o),
            (Msg::Ack(_), Phase::Halting(..)) => {}
            (Msg::Ack(bid), Phase::Leading) => o.send(src, Msg::Coordinator(bid)),
            (Msg::Ack(_), _) => o.send(src, Msg::Release),
            (Msg::Release, &Phase::HaltedBy(peer, _)) if src == peer => {
                state.hold_election(id, self.nodes, o)
            }

            (Msg::Coordinator(bid), phase) if *phase == Phase::HaltedBy(src, bid) => {
                state.enter(Phase::Following(src), o)
            }

            // A lower node is in office, and has missed this one's poll or halt.
            (Msg::Poll(_), Phase::Leading) if src < id => o.send(src, Msg::Poll(state.bid)),
            (Msg::Poll(_), Phase::Halting(..)) if src < id => o.send(src, Msg::Halt(state.bid)),
            (Msg::Poll(bid), phase)
                if src > id && phase.superior() <= Some(src) && *phase != Phase::Following(src) =>
            {
                state.stop_for(src, bid, o)
            }
            (Msg::Answer | Msg::Release | Msg::Coordinator(_) | Msg::Poll(_), _) => {}
        }
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<State>, timer: &Timer, o: &mut Out<Self>) {
        let state = state.to_mut();
        match *timer {
            Timer::Silent(_) => state.hold_election(id, self.nodes, o),
            Timer::NoAnswer => state.halt_all(Pass::First, id, o),
            Timer::NoAck(peer) => state.tick_off(peer, id, o),
            Timer::Poll => {
                let others = below(id).chain(above(id, self.nodes));
                others.for_each(|peer| o.send(peer, Msg::Poll(state.bid)));
                o.set_timer(Timer::Poll, TIMEOUT);
            }
        }
    }
}

impl Timed for BullyHalt {
    fn timeout(&self, id: Id, timer: &Timer) -> Timeout {
        match *timer {
            Timer::NoAnswer => Timeout::Reply(above(id, self.nodes).collect()),
            Timer::NoAck(peer) => Timeout::Reply(vec![peer]),
            Timer::Silent(peer) => Timeout::Watch(peer),
            Timer::Poll => Timeout::Quiet,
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
        let (mut state, top) = (State::idle(0), highest(self.nodes));
        state.enter(if id == top { Phase::Leading } else { Phase::Following(top) }, o);
        state
    }

    fn is_heartbeat(msg: &Msg) -> bool {
        matches!(msg, Msg::Poll(_))
    }

    fn part_in_election(state: &State) -> String {
        match state.phase {
            Phase::Deferring(peer) => format!("deferring to {}", usize::from(peer)),
            Phase::Halting(pass, ref awaited) => {
                let ids: Vec<_> = awaited.iter().map(|&id| usize::from(id).to_string()).collect();
                let again = if pass == Pass::Second { " again" } else { "" };
                format!("halting {}{again}", ids.join(", "))
            }
            Phase::HaltedBy(peer, _) => format!("halted by {}", usize::from(peer)),
            _ => "holding an election".into(),
        }
    }
}
