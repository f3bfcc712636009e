//! The optimum of a small problem, from every choice of super-peers.

use super::assign::{optimise, shed};
use super::problem::{Cluster, Problem, heads, improves, total_cost};
use super::spread::farthest;

/// How many costs an enumeration may read: a few hundredths of a second.
const BUDGET: f64 = 3e7;

/// Whether [`solve`] is quick.
pub(super) fn is_small(problem: &Problem) -> bool {
    let (nodes, count) = (problem.nodes(), problem.count);
    let eligible = problem.eligible().count();
    let mut work = (count * (nodes - count)).max(nodes) as f64;
    for chosen in 0..count.min(eligible - count) {
        work *= (eligible - chosen) as f64 / (chosen + 1) as f64;
    }
    // Where the capacity binds, most choices need a transportation problem solved.
    let binds = problem.eligible().any(|node| problem.places(node) < nodes - count);
    work * if binds { 10.0 } else { 1.0 } <= BUDGET
}

/// The cheapest plan. Of equals, the one whose super-peers come first in order.
pub(super) fn solve(problem: &Problem) -> Vec<Cluster> {
    let (mut least, mut best) = (f64::INFINITY, Vec::new());
    for_each_choice(problem, |heads, ordinary| {
        if may_cost_less(problem, heads, ordinary, least) {
            let clusters = assign(problem, heads, ordinary);
            let cost = total_cost(&clusters);
            if cost < least {
                (least, best) = (cost, clusters);
            }
        }
    });
    best
}

/// Improves `best` to the plan, of those that cost at most `allowed`, whose farthest node is
/// nearest to a head. Of equals, and of those within `enough`, it is the cheapest.
pub(super) fn even_out(problem: &Problem, best: &mut Vec<Cluster>, allowed: f64, enough: f64) {
    let radius_of = |heads: &[usize]| farthest(problem.latencies, heads).max(enough);
    let mut least = radius_of(&heads(best));
    for_each_choice(problem, |heads, ordinary| {
        if may_cost_less(problem, heads, ordinary, allowed.next_up())
            && let radius = radius_of(heads)
            && radius <= least
            && let clusters = assign(problem, heads, ordinary)
            && total_cost(&clusters) <= allowed
            && problem.is_within_limit(&clusters)
            && (radius < least || improves(total_cost(&clusters), total_cost(best)))
        {
            (least, *best) = (radius, clusters);
        }
    });
}

/// Passes each choice of heads that can serve, in order, to `visit`, with the other nodes.
fn for_each_choice(problem: &Problem, mut visit: impl FnMut(&[usize], &[usize])) {
    let (eligible, count) = (Vec::from_iter(problem.eligible()), problem.count);
    let mut picks: Vec<usize> = (0..count).collect();
    let (mut heads, mut ordinary) = (Vec::new(), Vec::new());
    loop {
        heads.clear();
        heads.extend(picks.iter().map(|&pick| eligible[pick]));
        if problem.can_serve(&heads) {
            ordinary.clear();
            ordinary.extend((0..problem.nodes()).filter(|node| heads.binary_search(node).is_err()));
            visit(&heads, &ordinary);
        }
        let Some(at) = (0..count).rfind(|&at| picks[at] < eligible.len() - count + at) else {
            return;
        };
        let next = picks[at] + 1;
        picks[at..].iter_mut().zip(next..).for_each(|(pick, next)| *pick = next);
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
    shed(problem, &mut clusters);
    optimise(problem, &mut clusters);
    clusters
}
