//! Which node of a cluster should be its head.

use super::latencies::squared_distance;
use super::problem::{Cluster, Problem, improves};

/// How many of the most promising members are tried as the head.
const CANDIDATES: usize = 4;
/// Without coordinates, how many nodes of a cluster judge which members are promising.
const SAMPLE: usize = 64;

/// Hands the cluster to a member that serves it more cheaply, if one is found, and returns the
/// work done. The cluster's cost must be up to date, and stays so.
pub(super) fn recentre(problem: &Problem, cluster: &mut Cluster) -> usize {
    let candidates = candidates(problem, cluster);
    for &at in &candidates {
        let head = cluster.members[at];
        let cost = problem.cluster_cost(cluster, head);
        if improves(cost, cluster.cost) {
            cluster.members[at] = std::mem::replace(&mut cluster.head, head);
            cluster.cost = cost;
        }
    }
    let judges =
        if problem.latencies.is_metric() { 2 } else { cluster.members.len().min(SAMPLE) / 2 };
    (candidates.len() + judges) * cluster.members.len()
}

/// The members worth trying, by their place in the cluster.
fn candidates(problem: &Problem, cluster: &Cluster) -> Vec<usize> {
    let (latencies, members) = (problem.latencies, &cluster.members);
    let can_serve = |&at: &usize| problem.capacity_of(members[at]) >= Some(members.len());
    let mut ranked: Vec<usize> = (0..members.len()).filter(can_serve).collect();
    if ranked.len() <= CANDIDATES {
        return ranked;
    }
    let mut guesses = if latencies.is_metric() {
        by_geometry(problem, cluster)
    } else {
        by_sampling(problem, cluster)
    };
    if problem.max_latency.is_finite() {
        // A head within the limit of the outermost nodes is probably within it of all.
        let mut outermost = cluster.head;
        for _ in 0..4 {
            let latency = |node: &usize| latencies.between(outermost, *node);
            outermost = cluster
                .nodes()
                .max_by(|a, b| latency(a).total_cmp(&latency(b)))
                .unwrap_or(outermost);
            for (guess, &node) in guesses.iter_mut().zip(members) {
                let latency = latencies.between(outermost, node);
                *guess += problem.penalised(latency) - latency;
            }
        }
    }
    ranked.select_nth_unstable_by(CANDIDATES, |&a, &b| guesses[a].total_cmp(&guesses[b]));
    ranked.truncate(CANDIDATES);
    ranked
}

/// About what each member would cost as the head, from its latency to some of the others.
fn by_sampling(problem: &Problem, cluster: &Cluster) -> Vec<f64> {
    let stride = cluster.members.len().div_ceil(SAMPLE);
    let mut guesses = vec![0.0; cluster.members.len()];
    for node in cluster.nodes().step_by(stride) {
        let mut at = 0;
        problem.latencies.visit(node, cluster.members.iter().copied(), |_, latency| {
            guesses[at] += latency * stride as f64;
            at += 1;
        });
    }
    guesses
}

/// About what each member would cost as the head, beyond the cost of the ideal point.
fn by_geometry(problem: &Problem, cluster: &Cluster) -> Vec<f64> {
    let (latencies, members) = (problem.latencies, &cluster.members);
    // One step of Weiszfeld's algorithm. Near the median that it heads for, the cost grows like
    // a parabola whose steepness is the total weight.
    let origin = latencies.point(cluster.head);
    let (mut target, mut total_weight) = (vec![0.0; origin.len()], 0.0);
    for &node in members {
        let point = latencies.point(node);
        let distance = squared_distance(origin, point).sqrt();
        if distance > 0.0 {
            let weight = 1.0 / distance;
            target.iter_mut().zip(point).for_each(|(sum, value)| *sum += weight * value);
            total_weight += weight;
        }
    }
    target.iter_mut().for_each(|sum| *sum /= total_weight.max(f64::MIN_POSITIVE));
    let excess = |node: usize| {
        let offset = squared_distance(&target, latencies.point(node));
        total_weight * offset / 2.0 + members.len() as f64 * latencies.height(node)
    };
    members.iter().map(|&node| excess(node)).collect()
}
