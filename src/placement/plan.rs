//! A finished plan, and how well it meets the four requirements.

use super::Latencies;
use super::problem::{Problem, improves, total_cost};
use super::spread::{best_spread, farthest};
use super::strategy::Solution;
use serde::Serialize;

/// Who serves whom. It has the number of super-peers asked for, none of them over capacity, and
/// no assignment to those super-peers has a lower mean without a higher maximum.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    assignment: Vec<usize>,
    /// On the total latency.
    bound: Option<f64>,
    is_optimal: bool,
}

/// A plan's numbers for the four requirements.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Latency: the mean, over ordinary nodes, to their own super-peer; 0 if there are none.
    pub mean_latency: f64,
    /// Latency: the highest from a node to its own super-peer.
    pub max_latency: f64,
    /// Latency: no plan has a lower mean. Known for fresh plans of up to 2,000 nodes.
    pub lower_bound: Option<f64>,
    /// Latency: whether the mean is proven to be the least possible.
    pub is_optimal: bool,
    /// Spread: the highest latency from a node to its nearest super-peer.
    pub farthest: f64,
    /// Spread: no choice of this many super-peers has a lower `farthest`, whatever the capacity.
    pub best_farthest_at_least: f64,
    /// Spread: some choice of this many super-peers has a `farthest` this low.
    pub best_farthest_at_most: f64,
    /// Spread: the standard deviation of the super-peers' loads.
    pub load_deviation: f64,
    /// Proportion: all nodes, super-peers included.
    pub nodes: usize,
    /// Proportion: how many of them are super-peers.
    pub super_peers: usize,
    /// Capacity: the fewest ordinary nodes that a super-peer serves.
    pub min_load: usize,
    /// Capacity: the most ordinary nodes that a super-peer serves.
    pub max_load: usize,
}

impl Plan {
    pub(super) fn new(problem: &Problem, solution: &Solution) -> Self {
        let mut assignment = vec![0; problem.nodes()];
        for cluster in &solution.clusters {
            cluster.nodes().for_each(|node| assignment[node] = cluster.head);
        }
        // The bound of a repair includes the cost of moves, so it says nothing about latency.
        let bound = solution.bound.filter(|_| problem.previous.is_empty());
        let is_optimal =
            bound.is_some_and(|bound| !improves(bound, total_cost(&solution.clusters)));
        Self { assignment, bound, is_optimal }
    }

    /// The super-peer of each node. A super-peer names itself.
    pub fn assignment(&self) -> &[usize] {
        &self.assignment
    }

    /// The super-peers, in ascending order.
    pub fn super_peers(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.assignment.len()).filter(|&node| self.assignment[node] == node)
    }

    /// How many nodes have left the super-peer that `previous` gives them.
    pub fn moves_from(&self, previous: &[Option<usize>]) -> usize {
        let pairs = previous.iter().zip(&self.assignment);
        pairs.filter(|&(before, now)| before.is_some_and(|before| before != *now)).count()
    }

    /// Measures the plan. Bounding the best spread is a search of its own, so this takes longer
    /// than a pass over the nodes.
    ///
    /// # Panics
    ///
    /// If `latencies` has another number of nodes than the plan.
    pub fn summary(&self, latencies: &Latencies) -> Summary {
        let nodes = self.assignment.len();
        assert_eq!(nodes, latencies.nodes(), "the plan is for another network");
        let heads: Vec<usize> = self.super_peers().collect();
        let ordinary = (nodes - heads.len()).max(1) as f64;

        let (mut total, mut max_latency, mut served) = (0.0, 0.0_f64, vec![0; nodes]);
        for (node, &head) in self.assignment.iter().enumerate() {
            let latency = latencies.between(node, head);
            (total, max_latency) = (total + latency, max_latency.max(latency));
            served[head] += usize::from(node != head);
        }

        let farthest = farthest(latencies, &heads);
        let loads = || heads.iter().map(|&head| served[head]);
        let mean_load = (nodes - heads.len()) as f64 / heads.len() as f64;
        let squares: f64 = loads().map(|load| (load as f64 - mean_load).powi(2)).sum();
        let best = best_spread(latencies, heads.len());
        Summary {
            mean_latency: total / ordinary,
            max_latency,
            lower_bound: self.bound.map(|bound| bound.min(total) / ordinary),
            is_optimal: self.is_optimal,
            farthest,
            best_farthest_at_least: best.at_least.min(farthest),
            best_farthest_at_most: best.at_most.min(farthest),
            load_deviation: (squares / heads.len() as f64).sqrt(),
            nodes,
            super_peers: heads.len(),
            min_load: loads().min().unwrap_or(0),
            max_load: loads().max().unwrap_or(0),
        }
    }
}
