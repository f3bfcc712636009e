//! The best parts of two plans.
//!
//! Two good plans tend to differ in a few separate parts of the network. Annealing rarely has all
//! of them at their best at once, but each part can be taken from whichever plan does it better.

use super::problem::{Cluster, improves, total_cost};
use petgraph::unionfind::UnionFind;

#[derive(Clone, Default)]
struct Part {
    /// The slots of this part in each of the two plans.
    slots: [Vec<usize>; 2],
    costs: [f64; 2],
}

/// Copies into `best` each group of clusters of `other` that serves the same nodes, with as many
/// heads, for less, or all of `other` if that is cheaper still. Returns the work done.
pub(super) fn keep_best_parts(best: &mut [Cluster], other: &[Cluster], nodes: usize) -> usize {
    let mut together = UnionFind::new(nodes);
    for cluster in best.iter().chain(other) {
        for &node in &cluster.members {
            together.union(cluster.head, node);
        }
    }
    let mut parts = vec![Part::default(); nodes];
    for (side, plan) in [&*best, other].into_iter().enumerate() {
        for (slot, cluster) in plan.iter().enumerate() {
            let part = &mut parts[together.find(cluster.head)];
            part.slots[side].push(slot);
            part.costs[side] += cluster.cost;
        }
    }
    for Part { slots: [ours, theirs], costs } in parts {
        if ours.len() == theirs.len() && improves(costs[1], costs[0]) {
            ours.into_iter().zip(theirs).for_each(|(to, from)| best[to].clone_from(&other[from]));
        }
    }
    if improves(total_cost(other), total_cost(best)) {
        best.clone_from_slice(other);
    }
    4 * nodes
}
