//! Broken variations, each with one rule swapped, that show that the properties can fail.

use super::overlay::Overlay;
use super::{Census, Rules, SuperPeer, variation};
use crate::Protocol;
use crate::placement::Quota;
use crate::protocols::bully_halt::BullyHalt;
use stateright::actor::Id;

pub(crate) fn all() -> [Protocol<SuperPeer<BullyHalt>>; 5] {
    [
        // Every plan is within capacity, but the move from one to the next is not.
        ("super-peer/trusts-the-plan", Rules { has_room: |_, _| true, ..Rules::SOUND }),
        // A dead coordinator's last assignment can overtake its successor's.
        ("super-peer/obeys-stale-plans", Rules { obeys: |_, _| true, ..Rules::SOUND }),
        ("super-peer/counts-the-dead", Rules { plan: count_the_dead, ..Rules::SOUND }),
        ("super-peer/deals-in-turn", Rules { plan: deal_in_turn, ..Rules::SOUND }),
        ("super-peer/picks-highest-ids", Rules { plan: pick_highest_ids, ..Rules::SOUND }),
    ]
    .map(|(name, rules)| variation(name, rules))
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
