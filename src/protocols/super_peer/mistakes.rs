//! Broken variations, each with one rule swapped, that show that the properties can fail.

use super::overlay::Overlay;
use super::{Census, Msg, Peer, State, SuperPeer, Timer, promise};
use crate::Protocol;
use crate::placement::Quota;
use crate::protocols::bully_halt::{self, BullyHalt};
use crate::protocols::wrapping::delegate;
use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;
use std::sync::Arc;

pub(crate) struct Flawed(SuperPeer<BullyHalt>, Flaw);

#[derive(Clone, Copy)]
enum Flaw {
    /// Every plan is within capacity, but the move from one to the next is not.
    TrustsThePlan,
    /// A dead coordinator's last assignment can overtake its successor's, and no reminder puts that right.
    ObeysStalePlans,
    IgnoresReminders,
    Plans(fn(&Overlay, &Census) -> Vec<Id>),
}

pub(crate) fn all() -> [Protocol<Flawed>; 6] {
    [
        ("super-peer/trusts-the-plan", Flaw::TrustsThePlan),
        ("super-peer/obeys-stale-plans", Flaw::ObeysStalePlans),
        ("super-peer/ignores-reminders", Flaw::IgnoresReminders),
        ("super-peer/counts-the-dead", Flaw::Plans(count_the_dead)),
        ("super-peer/deals-in-turn", Flaw::Plans(deal_in_turn)),
        ("super-peer/picks-highest-ids", Flaw::Plans(pick_highest_ids)),
    ]
    .map(|(name, flaw)| {
        promise(Protocol::configured(name, move |scenario| {
            let overlay = Arc::new(Overlay::new(scenario)?);
            if let Flaw::Plans(plan) = flaw {
                overlay.first_plan.get_or_init(|| plan(&overlay, &overlay.unassigned()));
            }
            let elector = BullyHalt { nodes: scenario.nodes };
            let peer = SuperPeer { elector, overlay };
            Ok((0..scenario.nodes).map(|_| Flawed(peer.clone(), flaw)).collect())
        }))
    })
}

impl Flawed {
    fn proceed(&self, id: Id, state: &mut State<bully_halt::State>, o: &mut Out<Self>) {
        let Self(peer, flaw) = self;
        delegate(o, |o| {
            if let (Flaw::Plans(plan), Some(roster)) = (flaw, &mut state.roster) {
                roster.update_plan(|census| plan(&peer.overlay, census), id, o);
            }
            peer.proceed(id, state, o);
            if matches!(flaw, Flaw::TrustsThePlan) && state.assigned == Some(id) {
                state.seats.fill(usize::MAX, o);
            }
        });
    }
}

impl Peer for Flawed {
    type Elector = BullyHalt;

    fn peer(&self) -> &SuperPeer<BullyHalt> {
        &self.0
    }
}

impl Actor for Flawed {
    type Msg = Msg<bully_halt::Msg>;
    type State = State<bully_halt::State>;
    type Timer = Timer<bully_halt::Timer>;
    type Random = ();
    type Storage = Option<<BullyHalt as Actor>::Storage>;

    fn on_start(&self, id: Id, stored: &Option<Self::Storage>, o: &mut Out<Self>) -> Self::State {
        let mut state = delegate(o, |o| self.0.boot(id, stored, o));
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
        match (self.1, msg) {
            (Flaw::ObeysStalePlans, Msg::Assign(host)) => state.to_mut().assigned = Some(host),
            (Flaw::ObeysStalePlans | Flaw::IgnoresReminders, Msg::Remind(_)) => {}
            (_, msg) => delegate(o, |o| self.0.receive(id, state.to_mut(), src, msg, o)),
        }
        self.proceed(id, state.to_mut(), o);
    }

    fn on_timeout(
        &self,
        id: Id,
        state: &mut Cow<Self::State>,
        timer: &Self::Timer,
        o: &mut Out<Self>,
    ) {
        delegate(o, |o| self.0.expire(id, state.to_mut(), timer, o));
        self.proceed(id, state.to_mut(), o);
    }
}

/// Takes the fraction of all nodes, and not of those that are up.
fn count_the_dead(overlay: &Overlay, census: &Census) -> Vec<Id> {
    let count = Quota::Fraction(overlay.fraction).of(overlay.sites.nodes());
    overlay.plan_for(Quota::Count(count.min(census.len())), census)
}

/// Chooses the right super-peers, but shares out the other nodes without regard to distance.
fn deal_in_turn(overlay: &Overlay, census: &Census) -> Vec<Id> {
    let mut super_peers = overlay.plan(census);
    super_peers.sort_unstable();
    super_peers.dedup();
    deal(&super_peers, census)
}

/// Chooses super-peers as an election would, wherever they stand.
fn pick_highest_ids(overlay: &Overlay, census: &Census) -> Vec<Id> {
    let count = Quota::Fraction(overlay.fraction).of(census.len());
    let highest = census[census.len() - count..].iter().map(|&(id, _)| id);
    deal(&highest.collect::<Vec<_>>(), census)
}

fn deal(super_peers: &[Id], census: &Census) -> Vec<Id> {
    let mut turns = super_peers.iter().copied().cycle();
    let host = |&(id, _): &_| if super_peers.contains(&id) { Some(id) } else { turns.next() };
    census.iter().filter_map(host).collect()
}
