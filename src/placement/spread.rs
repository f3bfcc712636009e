//! How near to a super-peer every node could be brought, whatever the capacity: the p-centre
//! problem.

use super::Latencies;
use super::problem::Problem;
use super::tree::{Market, Remoteness};
use fixedbitset::FixedBitSet;

/// Above this many points, comparing all pairs would take longer than planning did.
const MAX_POINTS: usize = 2_000;
/// How many words of bit sets the search for one cover may read.
const COVER_BUDGET: usize = 4_000_000;
const BISECTIONS: usize = 16;

/// What is known about the least radius within which some number of heads can cover all nodes.
pub(super) struct Spread {
    /// Proven.
    pub at_least: f64,
    /// The radius of `heads`.
    pub at_most: f64,
    /// Perhaps fewer than were allowed.
    pub heads: Vec<usize>,
}

pub(super) fn best_spread(latencies: &Latencies, count: usize) -> Spread {
    let mut remoteness = Remoteness::new(latencies);
    let heads = (0..count).map(|_| remoteness.choose_farthest()).collect();
    let at_most = remoteness.farthest();
    // The heads and the most remote node are all this far apart, and two must share a super-peer.
    let at_least = if latencies.is_metric() { at_most / 2.0 } else { 0.0 };
    let mut spread = Spread { at_least, at_most, heads };
    if latencies.nodes() <= MAX_POINTS || !latencies.is_metric() {
        spread.narrow(latencies, count);
    }
    spread
}

impl Spread {
    /// Bisects. Radii that stay undecided form a band, which is approached from both sides.
    fn narrow(&mut self, latencies: &Latencies, count: usize) {
        let mut undecided: Option<[f64; 2]> = None;
        for round in 0.. {
            let radius = match undecided {
                _ if self.at_least >= self.at_most => return,
                None => self.at_least.midpoint(self.at_most).min(self.at_most.next_down()),
                Some(_) if round >= BISECTIONS => return,
                Some([low, _]) if round % 2 == 0 => self.at_least.midpoint(low),
                Some([_, high]) => self.at_most.midpoint(high),
            };
            let mut cover = Cover::new(latencies, radius);
            let mut uncovered = FixedBitSet::with_capacity(latencies.nodes());
            uncovered.insert_range(..);
            match cover.search(&uncovered, count) {
                Some(true) => {
                    let radius = farthest(latencies, &cover.heads);
                    if radius < self.at_most {
                        (self.at_most, self.heads) = (radius, cover.heads);
                    }
                }
                Some(false) => self.at_least = self.at_least.max(cover.next_radius),
                None => {
                    let [low, high] = undecided.unwrap_or([radius; 2]);
                    undecided = Some([low.min(radius), high.max(radius)]);
                }
            }
        }
    }
}

/// The highest latency from any node to the nearest of `heads`.
pub(super) fn farthest(latencies: &Latencies, heads: &[usize]) -> f64 {
    let unlimited = Problem::unlimited(latencies, heads.len(), latencies.nodes());
    let market = Market::new(&unlimited, heads.iter().map(|&head| (head, 0.0)));
    let mut nearest = Vec::new();
    // The tree overestimates only a head's latency to itself, where nodes have heights.
    let mut sorted = heads.to_vec();
    sorted.sort_unstable();
    (0..latencies.nodes()).filter(|node| sorted.binary_search(node).is_err()).fold(
        0.0,
        |farthest, node| {
            market.cheapest(node, 1, f64::INFINITY, &mut nearest);
            nearest[0].cost.max(farthest)
        },
    )
}

/// Branch and bound for heads that leave no node beyond a radius.
struct Cover {
    /// The nodes within the radius of each node.
    balls: Vec<FixedBitSet>,
    /// The nodes, those with the fewest possible heads first.
    order: Vec<usize>,
    /// The least latency above the radius.
    next_radius: f64,
    heads: Vec<usize>,
    work: usize,
}

impl Cover {
    fn new(latencies: &Latencies, radius: f64) -> Self {
        let (nodes, mut next_radius) = (latencies.nodes(), f64::INFINITY);
        let ball = |centre| {
            let mut ball = FixedBitSet::with_capacity(nodes);
            latencies.visit(centre, 0..nodes, |node, latency| {
                if latency <= radius {
                    ball.insert(node);
                } else if latency < next_radius {
                    next_radius = latency;
                }
            });
            ball
        };
        let balls: Vec<FixedBitSet> = (0..nodes).map(ball).collect();
        let mut order: Vec<usize> = (0..nodes).collect();
        order.sort_by_cached_key(|&node| balls[node].count_ones(..));
        Self { balls, order, next_radius, heads: Vec::new(), work: 0 }
    }

    /// Whether `count` more heads can cover `uncovered`, or `None` if the budget ran out first.
    fn search(&mut self, uncovered: &FixedBitSet, count: usize) -> Option<bool> {
        let Some(&hardest) = self.order.iter().find(|&&node| uncovered[node]) else {
            return Some(true);
        };
        if self.work > COVER_BUDGET {
            return None;
        }
        if self.heads_needed(uncovered) > count {
            return Some(false);
        }
        let mut heads: Vec<usize> = self.balls[hardest].ones().collect();
        heads.sort_by_cached_key(|&head| uncovered.difference_count(&self.balls[head]));
        let mut failed: Vec<FixedBitSet> = Vec::new();
        for head in heads {
            let mut rest = uncovered.clone();
            rest.difference_with(&self.balls[head]);
            self.work += (failed.len() + 4) * rest.as_slice().len();
            if failed.iter().any(|easier| easier.is_subset(&rest)) {
                continue;
            }
            self.heads.push(head);
            if self.search(&rest, count - 1)? {
                return Some(true);
            }
            self.heads.pop();
            failed.push(rest);
        }
        Some(false)
    }

    /// Counts uncovered nodes of which no two can share a head.
    fn heads_needed(&mut self, uncovered: &FixedBitSet) -> usize {
        let mut taken = FixedBitSet::with_capacity(uncovered.len());
        self.work += self.order.len() + uncovered.count_ones(..) * uncovered.as_slice().len() / 2;
        let balls =
            self.order.iter().filter(|&&node| uncovered[node]).map(|&node| &self.balls[node]);
        let mut needed = 0;
        for ball in balls {
            if ball.is_disjoint(&taken) {
                taken.union_with(ball);
                needed += 1;
            }
        }
        needed
    }
}
