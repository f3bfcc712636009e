//! Which super-peer of a region to move, and where to.

use super::assign::shed;
use super::problem::{Cluster, Problem};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_pcg::Pcg64Mcg;

/// How many sites compete for one swap.
const DRAWS: usize = 8;
/// The same, for sites that the relaxation favours, and the share of swaps that use those.
const GUIDED_DRAWS: usize = 2;
const GUIDED_SHARE: f64 = 0.7;

/// The nodes of a region, cluster after cluster, and what they pay at the current prices.
struct Customers {
    nodes: Vec<usize>,
    slots: Vec<usize>,
    pays: Vec<f64>,
    /// What each would pay at its second choice.
    fallbacks: Vec<f64>,
}

/// Makes the customer at `site` the head of the cluster in `slot`.
struct Swap {
    site: usize,
    slot: usize,
    price: f64,
    /// The change in cost if prices elsewhere held.
    estimate: f64,
}

/// Moves one head of `region` to the most promising of a few random nodes, and returns the work
/// done. Nodes are drawn by `favour` if it has weights, and otherwise by what they pay.
pub(super) fn shake(
    problem: &Problem,
    region: &mut [Cluster],
    favour: &[f64],
    rng: &mut Pcg64Mcg,
) -> usize {
    let customers = Customers::new(problem, region);
    let is_guided = !favour.is_empty() && rng.random_bool(GUIDED_SHARE);
    let weights = customers.nodes.iter().enumerate().map(|(at, &node)| match is_guided {
        _ if region[customers.slots[at]].head == node => 0.0,
        _ if problem.capacity_of(node).is_none() => 0.0,
        true => favour[node],
        false => customers.pays[at],
    });
    let draws = if is_guided { GUIDED_DRAWS } else { DRAWS };
    let work = customers.nodes.len() * (region.len() + 2 * draws);
    let Ok(sites) = WeightedIndex::new(weights) else { return work };
    let swaps = (0..draws).filter_map(|_| {
        // Replacing a node's own head looks best, but usually settles back to where it was.
        let may_replace_own = region.len() == 1 || rng.random_bool(0.1);
        customers.best_swap(problem, region, rng.sample(&sites), may_replace_own)
    });
    if let Some(swap) = swaps.min_by(|a, b| a.estimate.total_cmp(&b.estimate)) {
        let promoted = customers.nodes[swap.site];
        let demoted = std::mem::replace(&mut region[swap.slot].head, promoted);
        region[swap.slot].price = swap.price;
        let members = &mut region[customers.slots[swap.site]].members;
        members.iter_mut().filter(|node| **node == promoted).for_each(|node| *node = demoted);
        shed(problem, region);
    }
    work
}

impl Customers {
    fn new(problem: &Problem, region: &[Cluster]) -> Self {
        let (mut nodes, mut slots) = (Vec::new(), Vec::new());
        for (slot, cluster) in region.iter().enumerate() {
            nodes.extend(cluster.nodes());
            slots.resize(nodes.len(), slot);
        }
        let (mut pays, mut fallbacks) = (vec![0.0; nodes.len()], vec![f64::MAX; nodes.len()]);
        for (slot, cluster) in region.iter().enumerate() {
            let mut at = 0;
            problem.visit_costs(cluster.head, &nodes, |cost| {
                if slots[at] == slot {
                    pays[at] = cost + cluster.price;
                } else {
                    fallbacks[at] = lesser(fallbacks[at], cost + cluster.price);
                }
                at += 1;
            });
        }
        Self { nodes, slots, pays, fallbacks }
    }

    /// Finds the head that is best given up for one at `site`, if any leaves enough places.
    fn best_swap(
        &self,
        problem: &Problem,
        region: &[Cluster],
        site: usize,
        may_replace_own: bool,
    ) -> Option<Swap> {
        let mut costs = Vec::with_capacity(self.nodes.len());
        problem.visit_costs(self.nodes[site], &self.nodes, |cost| costs.push(cost));

        // The new head charges just enough to attract no more nodes than it has places for.
        let size = |head| problem.places(head) + 1;
        let places = size(self.nodes[site]);
        let gains = self.pays.iter().zip(&costs).map(|(pays, cost)| pays - cost);
        let mut gains: Vec<f64> = gains.filter(|&gain| gain > 0.0).collect();
        let mut price = 0.0;
        if gains.len() > places {
            price = *gains.select_nth_unstable_by(places, |a, b| b.total_cmp(a)).1;
        }

        let mut change = -price * places as f64;
        let mut losses: Vec<f64> =
            region.iter().map(|cluster| cluster.price * size(cluster.head) as f64).collect();
        for (at, cost) in costs.into_iter().enumerate() {
            let with_both = lesser(self.pays[at], cost + price);
            change += with_both - self.pays[at];
            losses[self.slots[at]] += lesser(self.fallbacks[at], cost + price) - with_both;
        }
        let total = places + region.iter().map(|cluster| size(cluster.head)).sum::<usize>();
        let slots = (0..region.len())
            .filter(|&slot| may_replace_own || slot != self.slots[site])
            .filter(|&slot| total - size(region[slot].head) >= self.nodes.len());
        let slot = slots.min_by(|&a, &b| losses[a].total_cmp(&losses[b]))?;
        Some(Swap { site, slot, price, estimate: change + losses[slot] })
    }
}

/// One instruction, where `f64::min` spends several on NaN.
#[inline]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
