//! What can be kept of a previous plan.

use super::Latencies;
use super::assign::{admit, populate};
use super::partition::partition;
use super::problem::{Cluster, Problem, heads};
use rand_pcg::Pcg64Mcg;
use std::cmp::Reverse;

/// The mean latency of the links that `previous` keeps: what a move must save unless told otherwise.
pub(super) fn default_move_cost(latencies: &Latencies, previous: &[Option<usize>]) -> f64 {
    let links = previous.iter().enumerate().filter_map(|(node, &head)| Some((node, head?)));
    let links = links.filter(|(node, head)| node != head);
    let (count, total) = links.fold((0, 0.0), |(count, total), (node, head)| {
        (count + 1, total + latencies.between(node, head))
    });
    if total > 0.0 {
        return total / f64::from(count);
    }
    // Any positive cost still settles ties in favour of staying.
    let extent = (0..latencies.nodes()).map(|node| latencies.between(0, node)).fold(0.0, f64::max);
    if extent > 0.0 { 1e-6 * extent } else { 1.0 }
}

/// A plan within the count and the capacity that keeps as much of the previous one as is easy,
/// and how many nodes it had to place.
pub(super) fn patch(problem: &Problem, rng: &mut Pcg64Mcg) -> (Vec<Cluster>, usize) {
    let (mut clusters, mut homeless) = survivors(problem);
    let missing = problem.count - clusters.len();
    if homeless.len() < missing {
        homeless.extend(evict_costliest(problem, &mut clusters, missing - homeless.len()));
    }
    let placed = homeless.len();
    if missing > 0 {
        let among_themselves =
            Problem { count: missing, capacity: placed, capacities: &[], ..*problem };
        let groups = partition(&among_themselves, &std::mem::take(&mut homeless), rng);
        for group in groups {
            clusters.push(Cluster::new(group.head));
            homeless.extend(group.members);
        }
    }
    let heads = heads(&clusters);
    if !problem.can_serve(&heads) {
        // The cost of moves draws the members back to the heads that stay.
        return (populate(problem, heads.into_iter().map(Cluster::new).collect()), placed.max(1));
    }
    admit(problem, &mut clusters, homeless.into_iter());
    (clusters, placed)
}

/// The clusters that can stay, and the nodes outside them.
fn survivors(problem: &Problem) -> (Vec<Cluster>, Vec<usize>) {
    let stays = |&node: &usize| {
        problem.previous_head(node) == Some(node) && problem.capacity_of(node).is_some()
    };
    let mut clusters: Vec<Cluster> = (0..problem.nodes()).filter(stays).map(Cluster::new).collect();
    let mut homeless = Vec::new();
    for node in (0..problem.nodes()).filter(|node| !stays(node)) {
        let slot = problem
            .previous_head(node)
            .filter(|&head| problem.latencies.between(node, head) <= problem.max_latency)
            .and_then(|head| clusters.binary_search_by_key(&head, |cluster| cluster.head).ok())
            .filter(|&slot| clusters[slot].members.len() < problem.places(clusters[slot].head));
        slot.map_or(&mut homeless, |slot| &mut clusters[slot].members).push(node);
    }
    clusters.sort_by_key(|cluster| Reverse(cluster.members.len()));
    for surplus in clusters.split_off(problem.count.min(clusters.len())) {
        homeless.extend(surplus.nodes());
    }
    (clusters, homeless)
}

/// Takes out the `count` members that are served worst.
fn evict_costliest(problem: &Problem, clusters: &mut [Cluster], count: usize) -> Vec<usize> {
    let mut members = Vec::new();
    for cluster in clusters.iter() {
        members
            .extend(cluster.members.iter().map(|&node| (problem.cost(node, cluster.head), node)));
    }
    members.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut evicted: Vec<usize> = members[..count].iter().map(|&(_, node)| node).collect();
    evicted.sort_unstable();
    for cluster in clusters {
        cluster.members.retain(|node| evicted.binary_search(node).is_err());
    }
    evicted
}
