//! One node: its election, its duties as coordinator, and its place in the overlay.

use super::overlay::Overlay;
use super::roster::Roster;
use super::seating::{Link, Seats};
use crate::protocols::highest;
use crate::protocols::sites::on_map;
use crate::protocols::wrapping::{forward, run_inner};
use crate::{Elector, Sketch, Timed, Timeout};
use serde::{Deserialize, Serialize};
use stateright::actor::{Actor, Command, Id, Out};
use std::borrow::Cow;
use std::sync::Arc;

/// One node of an overlay whose coordinator is elected by `E`.
#[derive(Clone, Debug)]
pub struct SuperPeer<E> {
    pub(super) elector: E,
    pub(super) overlay: Arc<Overlay>,
}

/// What nodes say to each other.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Msg<M> {
    /// A message of the election.
    Vote(M),
    /// If I am your coordinator, report to me.
    RollCall,
    /// I am up, and this is my assignment so far.
    Report(Option<Id>),
    /// This is your super-peer. If it is you, you are one.
    Assign(Id),
    /// I would like a seat.
    Join,
    /// You have one.
    Welcome,
    /// I no longer want one.
    Leave,
    /// You have no seat here, and are not waiting for one.
    Unseated,
    /// I have crashed, and forgotten every seat.
    Restarted,
    /// In case you have missed it, this is how I see things between us.
    Remind(Reminder),
}

/// What a node repeats at each heartbeat of its coordinator. It is answered only if it is wrong.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Reminder {
    /// To the coordinator: this is my assignment.
    Assigned(Option<Id>),
    /// I wait for your answer about a seat.
    Unanswered,
    /// I have a seat with you.
    Seated,
    /// You have a seat with me, or wait for one.
    Listed,
}

/// What a node waits for.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Timer<T> {
    /// A timer of the election.
    Vote(T),
    /// To the coordinator: this node has stopped responding.
    NodeSilent(Id),
    /// To a super-peer: this node, which has or wants a seat, has stopped responding.
    GuestSilent(Id),
    /// This node, which owes an answer to a withdrawn request for a seat, has stopped responding.
    HostSilent(Id),
}

/// Where a node stands. `S` is the state of its election.
#[derive(Clone, Debug, Hash, PartialEq)]
pub struct State<S> {
    election: S,
    /// The last coordinator that the election named. It stays while another election runs.
    coordinator: Option<Id>,
    /// Kept by the coordinator alone.
    pub(super) roster: Option<Roster>,
    /// The super-peer that the node has been told to use.
    pub(super) assigned: Option<Id>,
    pub(super) link: Link,
    pub(super) seats: Seats,
}

impl<S> State<S> {
    /// The node itself if it is a super-peer, or else the one that has welcomed it.
    pub fn super_peer(&self, id: Id) -> Option<Id> {
        match self.link {
            Link::Seated(host) => Some(host),
            _ => self.assigned.filter(|&assigned| assigned == id),
        }
    }

    /// The nodes to which it has given a seat, in ascending order.
    pub fn serves(&self) -> impl ExactSizeIterator<Item = Id> {
        self.seats.seated.iter().copied()
    }

    pub(super) fn has_planned(&self) -> bool {
        self.roster.as_ref().is_some_and(|roster| !roster.needs_plan)
    }

    fn unassigned(election: S) -> Self {
        let (link, seats) = (Link::None, Seats::default());
        Self { election, coordinator: None, roster: None, assigned: None, link, seats }
    }
}

impl<E: Elector> SuperPeer<E> {
    /// Whom the election at node `id` names.
    pub(super) fn coordinator(id: Id, state: &State<E::State>) -> Option<Id> {
        E::coordinator(id, &state.election)
    }

    /// Whether `msg` is sent only because something has changed.
    pub(super) fn is_traffic(msg: &Msg<E::Msg>) -> bool {
        match msg {
            Msg::Vote(msg) => !E::is_heartbeat(msg),
            msg => !matches!(msg, Msg::Remind(_)),
        }
    }

    pub(super) fn boot(
        &self,
        id: Id,
        stored: &Option<Option<E::Storage>>,
        o: &mut Out<Self>,
    ) -> State<E::State> {
        if stored.is_some() {
            // It may be back before anyone has noticed that it was gone.
            let others = self.overlay.ids().filter(|&other| other != id);
            others.for_each(|other| o.send(other, Msg::Restarted));
        } else {
            o.save(None);
        }
        let mut commands = Out::new();
        let election = self.elector.on_start(id, &stored.clone().flatten(), &mut commands);
        let mut state = State::unassigned(election);
        self.heed_election(id, &mut state, o);
        pass_on(commands, o);
        state
    }

    pub(super) fn receive(
        &self,
        id: Id,
        state: &mut State<E::State>,
        src: Id,
        msg: Msg<E::Msg>,
        o: &mut Out<Self>,
    ) {
        match msg {
            Msg::Vote(msg) => {
                let is_heartbeat = E::is_heartbeat(&msg);
                self.elect(id, state, o, |it, o| self.elector.on_msg(id, it, src, msg, o));
                if is_heartbeat && Self::coordinator(id, state) == Some(src) {
                    self.remind(id, state, o);
                }
            }
            Msg::RollCall if state.coordinator == Some(src) => {
                o.send(src, Msg::Report(state.assigned));
            }
            Msg::Assign(host) if state.coordinator == Some(src) => state.assigned = Some(host),
            Msg::RollCall | Msg::Assign(_) => {}
            Msg::Report(assigned) | Msg::Remind(Reminder::Assigned(assigned)) => {
                if let Some(roster) = &mut state.roster {
                    roster.enrol(src, assigned, o);
                }
            }
            Msg::Join => state.seats.queue(src, o),
            Msg::Leave => state.seats.leave(src, o),
            Msg::Welcome => state.link.welcomed_by(src, o),
            Msg::Unseated => state.link.drop_from(src, o),
            Msg::Restarted => {
                state.seats.remove(src, o);
                state.link.drop_from(src, o);
            }
            Msg::Remind(Reminder::Unanswered) => state.seats.answer_again(src, o),
            Msg::Remind(Reminder::Seated) => state.seats.confirm(src, o),
            Msg::Remind(Reminder::Listed) => state.link.confirm(src, o),
        }
    }

    /// Repeats all that the node's peers should know of it.
    fn remind(&self, id: Id, state: &State<E::State>, o: &mut Out<Self>) {
        if let Some(coordinator) = Self::coordinator(id, state).filter(|&it| it != id) {
            o.send(coordinator, Msg::Remind(Reminder::Assigned(state.assigned)));
        }
        state.link.remind(o);
        state.seats.remind(o);
    }

    pub(super) fn expire(
        &self,
        id: Id,
        state: &mut State<E::State>,
        timer: &Timer<E::Timer>,
        o: &mut Out<Self>,
    ) {
        match *timer {
            Timer::Vote(ref timer) => {
                self.elect(id, state, o, |it, o| self.elector.on_timeout(id, it, timer, o));
                let is_heartbeat = |command: &_| match command {
                    Command::Send(_, Msg::Vote(msg)) => E::is_heartbeat(msg),
                    _ => false,
                };
                if o.iter().any(is_heartbeat) {
                    self.remind(id, state, o);
                }
            }
            Timer::NodeSilent(node) => {
                if let Some(roster) = &mut state.roster {
                    roster.strike_off(node);
                }
            }
            Timer::GuestSilent(guest) => state.seats.evict(guest, o),
            Timer::HostSilent(host) => state.link.drop_from(host, o),
        }
    }

    /// Lets the election take a step, acts on its outcome, and passes its commands on.
    fn elect(
        &self,
        id: Id,
        state: &mut State<E::State>,
        o: &mut Out<Self>,
        step: impl FnOnce(&mut Cow<E::State>, &mut Out<E>),
    ) {
        let commands = run_inner(&mut state.election, step);
        // A roll call goes out ahead of the winner's announcement, so that a node that has yet to
        // hear the announcement ignores it, and reports once and not twice.
        self.heed_election(id, state, o);
        pass_on(commands, o);
    }

    fn heed_election(&self, id: Id, state: &mut State<E::State>, o: &mut Out<Self>) {
        let named = E::coordinator(id, &state.election);
        let Some(coordinator) = named.filter(|_| named != state.coordinator) else { return };
        state.coordinator = named;
        if let Some(roster) = state.roster.take() {
            roster.close(o);
        }
        if coordinator == id {
            state.roster = Some(Roster::call(&self.overlay, id, state.assigned, o));
        } else {
            o.send(coordinator, Msg::Report(state.assigned));
        }
    }

    /// Ends every step: does whatever the node's new knowledge calls for.
    pub(super) fn proceed(&self, id: Id, state: &mut State<E::State>, o: &mut Out<Self>) {
        if let Some(roster) = &mut state.roster {
            state.assigned = roster.update_plan(|census| self.overlay.plan(census), id, o);
        }
        state.link.pursue(state.assigned.filter(|&assigned| assigned != id), o);
        if state.assigned == Some(id) {
            state.seats.fill(self.overlay.capacity, o);
        }
    }

    /// Starts node `id` as if the first plan had long been in force.
    pub(super) fn settled(&self, id: Id, o: &mut Out<Self>) -> State<E::State> {
        let plan = self.overlay.first_plan();
        let (assigned, coordinator) = (plan[usize::from(id)], highest(plan.len()));
        let is_guest = |&node: &Id| node != id && plan[usize::from(node)] == id;
        let mut commands = Out::new();
        let election = self.elector.settled(id, &mut commands);
        o.save(None);
        pass_on(commands, o);
        State {
            election,
            coordinator: Some(coordinator),
            roster: (id == coordinator).then(|| Roster::settled(plan, id, o)),
            assigned: Some(assigned),
            link: if assigned == id { Link::None } else { Link::Seated(assigned) },
            seats: Seats::settled(self.overlay.ids().filter(is_guest), o),
        }
    }

    pub(super) fn sketch(&self, id: Id, state: &State<E::State>) -> Sketch {
        let part = match state.link {
            _ if state.assigned == Some(id) => "a super-peer".into(),
            Link::None => "unassigned".into(),
            Link::Asking(host) => format!("asking {} for a seat", usize::from(host)),
            Link::Seated(host) => format!("served by {}", usize::from(host)),
            Link::Withdrawing(host) => format!("withdrawing from {}", usize::from(host)),
        };
        let guests: Vec<_> = state.serves().map(|guest| usize::from(guest).to_string()).collect();
        let serving = if guests.is_empty() {
            String::new()
        } else {
            format!(" serving {}", guests.join(", "))
        };
        Sketch {
            words: format!("{} and {part}{serving}", E::describe(id, &state.election)),
            coordinator: Self::coordinator(id, state),
            place: self.overlay.sites.position(id).map(on_map),
            relies_on: state.super_peer(id).filter(|&host| host != id).into_iter().collect(),
            title: (state.assigned == Some(id)).then_some("super-peer"),
            ..Sketch::default()
        }
    }
}

fn pass_on<E: Elector>(commands: Out<E>, o: &mut Out<SuperPeer<E>>) {
    forward(commands, o, Msg::Vote, Timer::Vote);
}

impl<E: Elector> Actor for SuperPeer<E> {
    type Msg = Msg<E::Msg>;
    type State = State<E::State>;
    type Timer = Timer<E::Timer>;
    type Random = E::Random;
    /// What the election has saved. That anything is stored shows that the node has run before.
    type Storage = Option<E::Storage>;

    fn on_start(&self, id: Id, stored: &Option<Self::Storage>, o: &mut Out<Self>) -> Self::State {
        let mut state = self.boot(id, stored, o);
        self.proceed(id, &mut state, o);
        state
    }

    fn on_msg(
        &self,
        id: Id,
        state: &mut Cow<Self::State>,
        src: Id,
        msg: Self::Msg,
        o: &mut Out<Self>,
    ) {
        let state = state.to_mut();
        self.receive(id, state, src, msg, o);
        self.proceed(id, state, o);
    }

    fn on_timeout(
        &self,
        id: Id,
        state: &mut Cow<Self::State>,
        timer: &Self::Timer,
        o: &mut Out<Self>,
    ) {
        let state = state.to_mut();
        self.expire(id, state, timer, o);
        self.proceed(id, state, o);
    }

    fn on_random(
        &self,
        id: Id,
        state: &mut Cow<Self::State>,
        choice: &E::Random,
        o: &mut Out<Self>,
    ) {
        let state = state.to_mut();
        self.elect(id, state, o, |election, o| self.elector.on_random(id, election, choice, o));
        self.proceed(id, state, o);
    }
}

impl<E: Elector> Timed for SuperPeer<E> {
    fn timeout(&self, id: Id, timer: &Self::Timer) -> Timeout {
        match *timer {
            Timer::Vote(ref timer) => self.elector.timeout(id, timer),
            Timer::NodeSilent(peer) | Timer::GuestSilent(peer) | Timer::HostSilent(peer) => {
                Timeout::Watch(peer)
            }
        }
    }
}
