//! The optimum of a small problem, from every choice of super-peers.

use super::assign::optimise;
use super::problem::{Cluster, Problem, total_cost};

/// How many costs an enumeration may read: a few hundredths of a second.
const BUDGET: f64 = 3e7;

/// Whether [`solve`] is quick.
pub(super) fn is_small(problem: &Problem) -> bool {
    let (nodes, count) = (problem.nodes(), problem.count);
    let mut work = (count * (nodes - count)).max(nodes) as f64;
    for chosen in 0..count.min(nodes - count) {
        work *= (nodes - chosen) as f64 / (chosen + 1) as f64;
    }
    // Where the capacity binds, most choices need a transportation problem solved.
    work * if problem.capacity < nodes - count { 10.0 } else { 1.0 } <= BUDGET
}

/// The cheapest plan. Of equals, the one whose super-peers come first in order.
pub(super) fn solve(problem: &Problem) -> Vec<Cluster> {
    let (nodes, count) = (problem.nodes(), problem.count);
    let mut heads: Vec<usize> = (0..count).collect();
    let (mut least, mut best) = (f64::INFINITY, Vec::new());
    let mut ordinary = Vec::with_capacity(nodes);
    loop {
        ordinary.clear();
        ordinary.extend((0..nodes).filter(|node| heads.binary_search(node).is_err()));
        if may_cost_less(problem, &heads, &ordinary, least) {
            let clusters = assign(problem, &heads, &ordinary);
            let cost = total_cost(&clusters);
            if cost < least {
                (least, best) = (cost, clusters);
            }
        }
        let Some(at) = (0..count).rfind(|&at| heads[at] < nodes - count + at) else { return best };
        let next = heads[at] + 1;
        heads[at..].iter_mut().zip(next..).for_each(|(head, node)| *head = node);
    }
}

/// Whether `heads` would cost less than `least` if they had no capacity.
fn may_cost_less(problem: &Problem, heads: &[usize], ordinary: &[usize], least: f64) -> bool {
    let mut total: f64 = heads.iter().map(|&head| problem.cost(head, head)).sum();
    ordinary.iter().all(|&node| {
        total += heads.iter().map(|&head| problem.cost(node, head)).fold(f64::INFINITY, f64::min);
        total < least
    })
}

fn assign(problem: &Problem, heads: &[usize], ordinary: &[usize]) -> Vec<Cluster> {
    let mut clusters: Vec<Cluster> = heads.iter().copied().map(Cluster::new).collect();
    for (at, &node) in ordinary.iter().enumerate() {
        clusters[at % heads.len()].members.push(node);
    }
    optimise(problem, &mut clusters);
    clusters
}
