//! A first plan, from cutting the network in two again and again.
//!
//! Local search moves super-peers between regions only slowly, so each region should start with
//! about the right number. In a good plan the clusters that are not full cost about the same.
//! Each node therefore has a weight, its share of a super-peer; the cuts balance weight, and the
//! weights are corrected from the costs of the clusters that result.

use super::centre::recentre;
use super::problem::{Cluster, Problem};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

const PASSES: usize = 3;
/// How many nodes of a region decide where it is cut, and how many pairs of them are tried.
const SAMPLE: usize = 48;
const POLE_TRIALS: usize = 12;

#[derive(Clone, Copy)]
struct Item {
    node: usize,
    weight: f64,
    /// How much nearer the node is to one pole of a cut than to the other.
    side: f64,
}

/// Divides `nodes` into clusters within the capacity.
pub(super) fn partition(problem: &Problem, nodes: &[usize], rng: &mut Pcg64Mcg) -> Vec<Cluster> {
    let mut items: Vec<Item> =
        nodes.iter().map(|&node| Item { node, weight: 1.0, side: 0.0 }).collect();
    let mut clusters = Vec::new();
    for _ in 0..PASSES {
        reweigh(problem, &clusters, &mut items);
        clusters.clear();
        cut(problem, &mut items, problem.count, rng, &mut clusters);
    }
    clusters
}

/// Weighs `items`, which lie cluster after cluster.
fn reweigh(problem: &Problem, clusters: &[Cluster], items: &mut [Item]) {
    // In the plane, cutting a cluster into k parts divides the cost of each by k to the 3/2.
    let exponent = 2.0 / 3.0;
    let size = |cluster: &Cluster| (cluster.members.len() + 1) as f64;
    let deserved: Vec<f64> = clusters.iter().map(|cluster| cluster.cost.powf(exponent)).collect();
    let total: f64 = deserved.iter().sum();
    if total == 0.0 {
        return;
    }
    let share = |scale: f64, at: usize| {
        (scale * deserved[at] / total).max(size(&clusters[at]) / (problem.capacity + 1) as f64)
    };
    let mut scale = problem.count as f64;
    for _ in 0..30 {
        scale *= problem.count as f64 / (0..clusters.len()).map(|at| share(scale, at)).sum::<f64>();
    }
    let weights = clusters.iter().enumerate().flat_map(|(at, cluster)| {
        std::iter::repeat_n(share(scale, at) / size(cluster), cluster.members.len() + 1)
    });
    items.iter_mut().zip(weights).for_each(|(item, weight)| item.weight = weight);
}

fn cut(
    problem: &Problem,
    items: &mut [Item],
    count: usize,
    rng: &mut Pcg64Mcg,
    clusters: &mut Vec<Cluster>,
) {
    if count == 1 {
        let mut cluster = Cluster::new(items[items.len() / 2].node);
        cluster.members =
            items.iter().map(|item| item.node).filter(|&node| node != cluster.head).collect();
        cluster.cost = problem.cluster_cost(&cluster, cluster.head);
        (0..2).for_each(|_| _ = recentre(problem, &mut cluster));
        clusters.push(cluster);
        return;
    }
    let [near, far] = poles(problem, items, rng);
    for item in items.iter_mut() {
        let latency = |pole| problem.latencies.between(pole, item.node);
        item.side = latency(near).powi(2) - latency(far).powi(2);
    }
    items.sort_unstable_by(|a, b| a.side.total_cmp(&b.side));

    // Follow the natural boundary as closely as whole super-peers allow, but never so lopsidedly
    // that the recursion gets deep.
    let weight = |items: &[Item]| items.iter().map(|item| item.weight).sum::<f64>();
    let per_head = weight(items) / count as f64;
    let natural = weight(&items[..items.partition_point(|item| item.side < 0.0)]) / per_head;
    let left = (natural.round() as usize).clamp(count.div_ceil(8), count - count.div_ceil(8));
    let right = count - left;
    let mut remaining = left as f64 * per_head;
    let balanced = items.iter().take_while(|item| {
        remaining -= item.weight;
        remaining > -item.weight / 2.0
    });
    let largest = problem.capacity + 1;
    let fewest = left.max(items.len().saturating_sub(right * largest));
    let at = balanced.count().clamp(fewest, (left * largest).min(items.len() - right));
    let (near, far) = items.split_at_mut(at);
    cut(problem, near, left, rng, clusters);
    cut(problem, far, right, rng, clusters);
}

/// Two nodes that would serve a sample of `items` well.
fn poles(problem: &Problem, items: &[Item], rng: &mut Pcg64Mcg) -> [usize; 2] {
    let mut pick = || items[rng.random_range(0..items.len())].node;
    let sample: Vec<usize> = (0..SAMPLE.min(items.len())).map(|_| pick()).collect();
    let cost = |[a, b]: [usize; 2]| -> f64 {
        let latency = |pole, node| problem.latencies.between(pole, node);
        sample.iter().map(|&node| latency(a, node).min(latency(b, node))).sum()
    };
    let mut best = [pick(), pick()];
    let mut least = cost(best);
    for trial in 0..POLE_TRIALS {
        let mut poles = best;
        poles[trial % 2] = pick();
        if cost(poles) < least {
            (best, least) = (poles, cost(poles));
        }
    }
    best
}
