//! A lower bound, and good super-peers, from Lagrangian relaxation.
//!
//! Drop the rule that each node is served exactly once, and let it offer a reward instead. Each
//! candidate then serves whichever nodes pay it best, and the best candidates are chosen. That
//! bounds the cost from below whatever the rewards, and subgradient steps raise the bound.

use super::assign::populate;
use super::problem::{Cluster, Problem, improves, total_cost};
use super::search::Search;

/// The relaxation keeps every cost in memory and reads them all at each step.
pub(super) const MAX_NODES: usize = 2_000;

struct Relaxation<'a> {
    problem: Problem<'a>,
    /// A row for each candidate.
    costs: Vec<f64>,
    rewards: Vec<f64>,
    /// For each candidate, the highest profit that it last had to refuse.
    thresholds: Vec<f64>,
}

struct Bid {
    head: usize,
    profit: f64,
    /// Each node that the head would serve, itself included, after the profit from it.
    served: Vec<(f64, usize)>,
}

/// The optimum of the relaxed problem.
struct Choice {
    heads: Vec<usize>,
    bound: f64,
    /// For each node, one less the number of times that it is served.
    shortfall: Vec<f64>,
}

/// Returns a lower bound on the cost. Replaces `best` with any cheaper plan met on the way, and
/// tells `search` which heads were chosen often.
pub(super) fn relax(search: &mut Search, best: &mut Vec<Cluster>, steps: usize) -> f64 {
    let problem = search.problem;
    let mut relaxation = Relaxation::new(&problem, best);
    let (mut bound, mut pace, mut stalled) = (0.0_f64, 1.0, 0);
    let mut chosen = vec![0.0_f64; problem.nodes()];
    for step in 0..steps {
        let choice = relaxation.choose();
        stalled = if choice.bound > bound { 0 } else { stalled + 1 };
        bound = bound.max(choice.bound);
        if stalled > steps / 60 {
            (pace, stalled) = (pace * 0.7, 0);
        }
        // Later choices, made at better rewards, count for more.
        choice.heads.iter().for_each(|&head| chosen[head] += (step + 1) as f64);
        let norm: f64 = choice.shortfall.iter().map(|shortfall| shortfall * shortfall).sum();
        if step % 10 == 0 || norm == 0.0 {
            let mut clusters =
                populate(&problem, choice.heads.into_iter().map(Cluster::new).collect());
            if search.settles_below(&mut clusters, total_cost(best)) {
                *best = clusters;
            }
            (search.progress)(step as f64 / steps as f64);
        }
        // While no plan meets the latency limit, aim to prove that none can.
        let target = total_cost(best).min(1.1 * problem.ceiling());
        if norm == 0.0 || pace < 1e-3 || !improves(bound, target) || bound > problem.ceiling() {
            break;
        }
        for (reward, shortfall) in relaxation.rewards.iter_mut().zip(choice.shortfall) {
            *reward += pace * (target - choice.bound) / norm * shortfall;
        }
    }
    search.favour = chosen.into_iter().map(f64::sqrt).collect();
    bound
}

impl<'a> Relaxation<'a> {
    fn new(problem: &Problem<'a>, clusters: &[Cluster]) -> Self {
        let nodes = problem.nodes();
        let row = |head| (0..nodes).map(move |node| problem.cost(node, head));
        let mut rewards = vec![0.0; nodes];
        for cluster in clusters {
            let mean = cluster.cost / (cluster.members.len() + 1) as f64;
            for node in cluster.nodes() {
                let reward = problem.cost(node, cluster.head).midpoint(mean) + cluster.price;
                rewards[node] = reward.min(problem.max_latency);
            }
        }
        let costs = (0..nodes).flat_map(row).collect();
        let thresholds = vec![0.0; nodes];
        Self { problem: *problem, costs, rewards, thresholds }
    }

    fn row(&self, head: usize) -> &[f64] {
        &self.costs[head * self.rewards.len()..][..self.rewards.len()]
    }

    /// At least the profit of `head`, and quicker to find: it has no selection in it.
    fn profit_at_most(&self, head: usize) -> f64 {
        let (row, threshold) = (self.row(head), self.thresholds[head]);
        let surplus = |reward: f64, cost: f64| {
            let surplus = reward - cost - threshold;
            if surplus > 0.0 { surplus } else { 0.0 }
        };
        // Separate sums let the compiler use vector instructions.
        let mut sums = [0.0; 8];
        let ((rewards, last_rewards), (costs, last_costs)) =
            (self.rewards.as_chunks::<8>(), row.as_chunks::<8>());
        for (rewards, costs) in rewards.iter().zip(costs) {
            (0..8).for_each(|lane| sums[lane] += surplus(rewards[lane], costs[lane]));
        }
        let rest =
            last_rewards.iter().zip(last_costs).map(|(&reward, &cost)| surplus(reward, cost));
        let own = self.rewards[head] - row[head] - surplus(self.rewards[head], row[head]);
        rest.chain(sums).sum::<f64>() + own + threshold * self.problem.places(head) as f64
    }

    /// What `head` would earn, and from whom.
    fn bid(&mut self, head: usize) -> Bid {
        let profits = self.rewards.iter().zip(self.row(head)).map(|(reward, cost)| reward - cost);
        let mut served: Vec<_> =
            profits.zip(0..).filter(|&(profit, node)| profit > 0.0 && node != head).collect();
        self.thresholds[head] = 0.0;
        let places = self.problem.places(head);
        if served.len() > places {
            let by_profit = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
            let (_, first_refused, _) = served.select_nth_unstable_by(places, by_profit);
            self.thresholds[head] = first_refused.0;
            served.truncate(places);
        }
        served.push((self.rewards[head] - self.row(head)[head], head));
        Bid { head, profit: served.iter().map(|&(profit, _)| profit).sum(), served }
    }

    fn choose(&mut self) -> Choice {
        let nodes = self.rewards.len();
        let mut hopes: Vec<_> =
            self.problem.eligible().map(|head| (self.profit_at_most(head), head)).collect();
        hopes.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut winners: Vec<Bid> = Vec::new();
        for (hope, head) in hopes {
            if winners.get(self.problem.count - 1).is_some_and(|last| last.profit >= hope) {
                break;
            }
            let bid = self.bid(head);
            winners.insert(winners.partition_point(|other| other.profit >= bid.profit), bid);
            winners.truncate(self.problem.count);
        }
        let mut shortfall = vec![1.0; nodes];
        winners.iter().flat_map(|bid| &bid.served).for_each(|&(_, node)| shortfall[node] -= 1.0);
        let profit: f64 = winners.iter().map(|bid| bid.profit).sum();
        let heads = winners.iter().map(|bid| bid.head).collect();
        Choice { heads, bound: self.rewards.iter().sum::<f64>() - profit, shortfall }
    }
}
