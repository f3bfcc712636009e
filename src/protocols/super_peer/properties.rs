//! The four requirements, judged from the true distances and from who is really up.

use super::Peer;
use super::overlay::{Overlay, has_bound};
use crate::protocols::can_lose_highest;
use crate::{Condition, Lookup, Node, Protocol, Scenario, Tracker};
use rustc_hash::{FxHashMap, FxHashSet};
use stateright::actor::Id;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(super) fn add<P: Peer>(protocol: Protocol<P>) -> Protocol<P> {
    protocol
        .always("capacity", within_capacity())
        .eventually("served", served())
        .eventually("proportion", in_proportion())
        .eventually("latency", within_latency())
        .promised_if(|scenario| has_bound(scenario, "max-latency"))
        .eventually("spread", within_spread())
        .promised_if(|scenario| has_bound(scenario, "max-spread"))
        .sometimes_if("node-rehomed", can_lose_a_host, rehomed())
        .sometimes_if("coordinator-replaced", can_lose_the_coordinator, coordinator_replaced())
        .sometimes_if("waits-for-a-seat", |_| false, waits_for_a_seat())
}

/// The super-peer that a live node counts on, which may be itself.
fn super_peer<P: Peer>(node: &Node<P>) -> Option<Id> {
    node.state?.super_peer(node.id)
}

/// The other node that a live node counts on.
fn host<P: Peer>(node: &Node<P>) -> Option<Id> {
    super_peer(node).filter(|&host| host != node.id)
}

fn is_super_peer<P: Peer>(node: &Node<P>) -> bool {
    super_peer(node) == Some(node.id)
}

/// No node gives out more seats than the capacity, and no more nodes than that count on it.
///
/// A crash wipes out seats, of which the nodes that held them learn only later. So the second half
/// is about nodes that have never crashed.
fn within_capacity<P: Peer>() -> Condition<P> {
    /// The seats that are left at each node, or `None` where the count no longer matters.
    type Room = BTreeMap<Id, Option<isize>>;
    let add = |room: &Option<Room>, node: &Node<P>| {
        let capacity = node.actor.peer().overlay.capacity;
        let gives = node.state.map_or(0, |state| state.serves().len());
        let mut room = room.clone().filter(|_| gives <= capacity)?;
        if node.has_crashed {
            room.insert(node.id, None);
        } else if let Some(host) = host(node)
            && let Some(left) = room.entry(host).or_insert(Some(capacity as isize))
        {
            *left -= 1;
        }
        Some(room)
    };
    Condition::fold(Some(Room::new()), add, |room| {
        room.as_ref().is_some_and(|room| room.values().flatten().all(|&left| left >= 0))
    })
    .tracked(|| Box::new(Loads::default()))
}

/// [`within_capacity`], kept up to date at a cost that does not grow with the cluster.
#[derive(Default)]
struct Loads {
    /// The host of each node that has never crashed.
    hosts: FxHashMap<Id, Id>,
    /// How many of those nodes count on each host.
    guests: FxHashMap<Id, usize>,
    overfull: FxHashSet<Id>,
}

impl<P: Peer> Tracker<P> for Loads {
    fn holds(&mut self, changed: Range<usize>, node: Lookup<P>) -> bool {
        for guest in changed.map(node) {
            let after = host(&guest).filter(|_| !guest.has_crashed);
            let before = self.hosts.remove(&guest.id);
            self.hosts.extend(after.map(|host| (guest.id, host)));
            before.inspect(|&host| *self.guests.entry(host).or_default() -= 1);
            after.inspect(|&host| *self.guests.entry(host).or_default() += 1);
            for id in [Some(guest.id), before, after].into_iter().flatten() {
                let host = node(id.into());
                let gives = host.state.map_or(0, |state| state.serves().len());
                let guests = self.guests.get(&id).copied().filter(|_| !host.has_crashed);
                match gives.max(guests.unwrap_or(0)) > host.actor.peer().overlay.capacity {
                    true => self.overfull.insert(id),
                    false => self.overfull.remove(&id),
                };
            }
        }
        self.overfull.is_empty()
    }
}

/// Every live node is a super-peer or has one, and the seats that live super-peers have given are
/// exactly those that live nodes count on.
fn served<P: Peer>() -> Condition<P> {
    /// Each node and its super-peer, while only one of the two has claimed the seat.
    type Unmatched = BTreeSet<(Id, Id)>;
    let add = |unmatched: &Option<Unmatched>, node: &Node<P>| {
        let Some(state) = node.state else { return unmatched.clone() };
        let claims = match super_peer(node)? {
            host if host == node.id => state.serves().map(|guest| (guest, host)).collect(),
            host if state.serves().len() == 0 => Unmatched::from([(node.id, host)]),
            _ => return None,
        };
        Some(unmatched.as_ref()? ^ &claims)
    };
    Condition::fold(Some(Unmatched::new()), add, |unmatched| {
        unmatched.as_ref().is_some_and(Unmatched::is_empty)
    })
}

/// The number of super-peers is the fraction of the live nodes, rounded up.
fn in_proportion<P: Peer>() -> Condition<P> {
    let add = |&(live, super_peers, _): &(u32, u32, bool), node: &Node<P>| {
        let live = live + u32::from(node.state.is_some());
        let super_peers = super_peers + u32::from(is_super_peer(node));
        // In binary, 0.07 times 100 is a little over 7.
        let share = node.actor.peer().overlay.fraction * f64::from(live) * (1.0 - 1e-12);
        (live, super_peers, f64::from(super_peers) == share.ceil())
    };
    Condition::fold((0, 0, true), add, |&(.., is_right)| is_right)
}

/// Every live node has a super-peer within the latency bound.
fn within_latency<P: Peer>() -> Condition<P> {
    Condition::each(|node: &Node<P>| {
        let overlay = &node.actor.peer().overlay;
        let is_near = |host| overlay.sites.between(node.id, host) <= overlay.max_latency;
        node.state.is_none() || super_peer(node).is_some_and(is_near)
    })
}

/// Every live node is within the spread bound of some live super-peer, its own or not.
fn within_spread<P: Peer>() -> Condition<P> {
    /// The super-peers, and the live nodes that are far from all of them.
    type Cover = (BTreeSet<Id>, BTreeSet<Id>);
    let add = |cover: &Cover, node: &Node<P>| {
        let (mut super_peers, mut remote) = cover.clone();
        let overlay = &node.actor.peer().overlay;
        let is_far = |&other: &Id| overlay.sites.between(node.id, other) > overlay.max_spread;
        if is_super_peer(node) {
            remote.retain(is_far);
            super_peers.insert(node.id);
        } else if node.state.is_some() && super_peers.iter().all(is_far) {
            remote.insert(node.id);
        }
        (super_peers, remote)
    };
    Condition::fold(Cover::default(), add, |(_, remote)| remote.is_empty())
}

fn can_lose_the_coordinator(scenario: &Scenario) -> bool {
    scenario.nodes > 1 && can_lose_highest(scenario)
}

/// With a large fraction, there may be no ordinary node to move.
fn can_lose_a_host(scenario: &Scenario) -> bool {
    let is_at_risk =
        |(guest, &host): (usize, &Id)| host != guest.into() && scenario.may_fail(host.into());
    let has_one = |overlay: Overlay| overlay.first_plan().iter().enumerate().any(is_at_risk);
    scenario.crashes > 0 && Overlay::new(scenario).is_ok_and(has_one)
}

/// A node has another super-peer than the first plan gave it.
fn rehomed<P: Peer>() -> Condition<P> {
    Condition::any(|node: &Node<P>| {
        let first = node.actor.peer().overlay.first_plan()[usize::from(node.id)];
        super_peer(node).is_some_and(|now| now != first)
    })
}

/// A node other than the highest has taken office and made a plan.
fn coordinator_replaced<P: Peer>() -> Condition<P> {
    Condition::any(|node: &Node<P>| {
        let is_highest = usize::from(node.id) + 1 == node.actor.peer().overlay.sites.nodes();
        !is_highest && node.state.is_some_and(|state| state.has_planned())
    })
}

/// A full super-peer keeps a node waiting, so the capacity is really put to the test.
fn waits_for_a_seat<P: Peer>() -> Condition<P> {
    Condition::any(|node: &Node<P>| {
        is_super_peer(node) && node.state.is_some_and(|state| state.seats.has_queue())
    })
}

#[cfg(test)]
mod tests {
    use super::super::seating::Link;
    use super::super::{Measures, SuperPeer, protocol};
    use super::*;
    use rand::seq::SliceRandom;
    use rand::{RngExt, SeedableRng};
    use stateright::actor::Out;

    /// Damages settled overlays at random, and feeds each fold the nodes in a random order.
    #[test]
    fn the_folds_agree_with_plain_definitions_in_any_order() {
        let (actors, _) =
            protocol().instantiate(&Scenario { nodes: 5, ..Scenario::default() }).unwrap();
        let overlay = &actors[0].overlay;
        let folds = [within_capacity(), served(), in_proportion(), within_spread()];
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut seen = BTreeSet::new();
        let mut loads = folds[0].on_nodes().tracker();
        for _ in 0..5000 {
            let settled = overlay.ids().map(|id| actors[0].settled(id, &mut Out::new()));
            let mut states: Vec<_> = settled.map(Some).collect();
            for _ in 0..rng.random_range(0..5) {
                let (node, other) = (rng.random_range(0..5), rng.random_range(0..5));
                let Some(state) = &mut states[node] else { continue };
                match rng.random_range(0..5) {
                    0 => states[node] = None,
                    1 => state.link = Link::None,
                    2 => state.seats.seated.clear(),
                    _ if node == other => {
                        (state.assigned, state.link) = (Some(node.into()), Link::None)
                    }
                    3 => state.link = Link::Seated(other.into()),
                    _ => drop(state.seats.seated.insert(other.into())),
                }
            }
            let node = |(id, state): (Id, _)| {
                let state = Option::as_ref(state);
                Node { id, actor: &actors[0], state, storage: None, has_crashed: state.is_none() }
            };
            let mut nodes: Vec<_> = overlay.ids().zip(&states).map(node).collect();

            let measures = Measures::of(&nodes);
            let seats = |node: &Node<SuperPeer<crate::protocols::bully_halt::BullyHalt>>| {
                node.state.map_or(0, |it| it.serves().len())
            };
            let counted_on = |id| nodes.iter().filter(|node| host(node) == Some(id)).count();
            let is_overfull = |node| seats(node).max(counted_on(node.id)) > overlay.capacity;
            let expected = [
                !nodes.iter().filter(|node| node.state.is_some()).any(is_overfull),
                measures.unserved == 0
                    && nodes.iter().map(seats).sum::<usize>()
                        == measures.live - measures.super_peers,
                measures.super_peers == measures.live.div_ceil(3),
                measures.farthest.is_some_and(|farthest| farthest <= overlay.max_spread),
            ];
            assert_eq!(loads.holds(0..5, &|id| Node { ..nodes[id] }), expected[0], "{states:#?}");
            nodes.shuffle(&mut rng);
            assert_eq!(
                folds.each_ref().map(|fold| fold.on_nodes().holds(&nodes)),
                expected,
                "{states:#?}"
            );
            seen.extend(expected.into_iter().enumerate());
        }
        assert_eq!(seen.len(), 2 * folds.len(), "each is seen to hold and to fail");
    }
}
