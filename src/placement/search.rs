//! Local search: move one super-peer, let its surroundings settle, and keep what is cheaper.

use super::centre::recentre;
use super::crossover::keep_best_parts;
use super::problem::{Cluster, Problem, improves, total_cost};
use super::tree::Market;
use super::{assign, swap};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

/// More rounds of assigning and recentring than a region needs to come to rest.
const SETTLING_STEPS: usize = 30;
/// How many times annealing heats up and cools down.
const ANNEALING_CYCLES: f64 = 12.0;
/// A region has at least this many clusters, and a random number more.
const SMALLEST_REGION: f64 = 5.0;
/// How many random clusters compete to be the one that gains, or loses, a head.
const ENTRANTS: usize = 4;

/// A search that counts its work instead of reading a clock, so that a seed decides the result.
pub(super) struct Search<'a> {
    pub problem: Problem<'a>,
    pub rng: &'a mut Pcg64Mcg,
    /// Told what share of its budget a stage has used.
    pub progress: &'a dyn Fn(f64),
    /// How promising each node is as a head. May be empty.
    pub favour: Vec<f64>,
    /// About how many latencies have been read.
    work: usize,
}

impl<'a> Search<'a> {
    pub fn new(problem: Problem<'a>, rng: &'a mut Pcg64Mcg, progress: &'a dyn Fn(f64)) -> Self {
        Self { problem, rng, progress, favour: Vec::new(), work: 0 }
    }

    /// Alternates between assigning nodes and recentring heads, at most `steps` times.
    pub fn settle(&mut self, clusters: &mut [Cluster], steps: usize) {
        self.settle_towards(clusters, steps, f64::INFINITY);
    }

    /// Settles `clusters` for as long as they may still get cheaper than `goal`, and says whether
    /// they did.
    pub fn settles_below(&mut self, clusters: &mut [Cluster], goal: f64) -> bool {
        self.settle_towards(clusters, SETTLING_STEPS, goal);
        improves(total_cost(clusters), goal)
    }

    fn settle_towards(&mut self, clusters: &mut [Cluster], steps: usize, goal: f64) {
        let mut centred_at = vec![None; clusters.len()];
        let mut before = None;
        for _ in 0..steps {
            self.work += assign::improve(&self.problem, clusters);
            let assigned = total_cost(clusters);
            for (cluster, centred_at) in clusters.iter_mut().zip(&mut centred_at) {
                // The same cost as last time means the same head and members.
                if centred_at.replace(cluster.cost) != Some(cluster.cost) {
                    self.work += recentre(&self.problem, cluster);
                }
            }
            let cost = total_cost(clusters);
            // Gains shrink from step to step, so what is left is about twice the last one.
            let pace = before.replace(cost).map_or(2.0 * (assigned - cost), |before| before - cost);
            if cost == assigned || cost - 2.0 * pace > goal {
                return;
            }
        }
    }

    /// Tries swaps for about `budget` work, and keeps those that lower the cost.
    pub fn descend(&mut self, clusters: &mut [Cluster], budget: usize) {
        self.descend_until(clusters, budget, |clusters| total_cost(clusters) == 0.0);
    }

    /// Like [`Self::descend`], but stops as soon as the latency limit is met.
    pub fn meet_limit(&mut self, clusters: &mut [Cluster], budget: usize) {
        let problem = self.problem;
        self.descend_until(clusters, budget, |clusters| problem.is_within_limit(clusters));
    }

    fn descend_until(
        &mut self,
        clusters: &mut [Cluster],
        budget: usize,
        is_done: impl Fn(&[Cluster]) -> bool,
    ) {
        let start = self.work;
        while self.work - start < budget && !is_done(clusters) {
            let Some(survey) = Survey::new(&self.problem, clusters) else { return };
            // Enough swaps to outweigh the pass over the whole plan that follows them.
            for _ in 0..survey.unsettled.len().max(clusters.len() / 8).max(16) {
                self.try_swap(clusters, &survey, 0.0);
                if self.work - start >= budget {
                    break;
                }
                (self.progress)((self.work - start) as f64 / budget as f64);
            }
            // Only this lets load flow further than one region.
            self.settle(clusters, 1);
        }
    }

    /// Like [`Self::descend`], but escapes local minima by simulated annealing. It needs thousands
    /// of swaps for each head to pay off. Stops early if the cost reaches `bound`.
    pub fn anneal(&mut self, best: &mut Vec<Cluster>, budget: usize, bound: f64) {
        let (start, mut clusters) = (self.work, best.clone());
        while self.work - start < budget && improves(bound, total_cost(best)) {
            let Some(survey) = Survey::new(&self.problem, &clusters) else { return };
            let done = (self.work - start) as f64 / budget as f64;
            let heat = (1.0 - (done * ANNEALING_CYCLES).fract()).powi(2);
            for _ in 0..clusters.len() {
                if self.try_swap(&mut clusters, &survey, heat) {
                    self.work += keep_best_parts(best, &clusters, self.problem.nodes());
                }
            }
            if self.settles_below(&mut clusters, total_cost(best)) {
                best.clone_from(&clusters);
            }
            (self.progress)(done);
        }
    }

    /// Moves one head within a random region, and says whether the result was kept. A rise in cost
    /// of about `heat` times that of one cluster is accepted.
    fn try_swap(&mut self, clusters: &mut [Cluster], survey: &Survey, heat: f64) -> bool {
        let slots = self.choose_region(clusters, survey);
        let mut region: Vec<Cluster> = slots.iter().map(|&slot| clusters[slot].clone()).collect();
        let cost = total_cost(&region);
        let allowance = heat * cost / region.len() as f64 * -(1.0 - self.rng.random::<f64>()).ln();
        // Setting up a region takes this long however small it is.
        self.work += 100 * region.len();
        self.work += swap::shake(&self.problem, &mut region, &self.favour, self.rng);
        if !self.settles_below(&mut region, cost + allowance) {
            return false;
        }
        // Prices in a region without room have no anchor, and would mislead its neighbours.
        let is_full = region.iter().all(|it| it.members.len() == self.problem.places(it.head));
        for (slot, cluster) in slots.into_iter().zip(region) {
            let price = if is_full { clusters[slot].price } else { cluster.price };
            clusters[slot] = Cluster { price, ..cluster };
        }
        true
    }

    /// The surroundings of one cluster, or of a costly one and a cheap one, so that a head can
    /// move far to where it is needed more.
    fn choose_region(&mut self, clusters: &[Cluster], survey: &Survey) -> Vec<usize> {
        let rng = &mut *self.rng;
        let growth = (survey.reach as f64 / SMALLEST_REGION).powf(rng.random());
        let mut reach = (SMALLEST_REGION * growth).round() as usize;
        // What one more head would save here, up to a factor.
        let need = |slot: &usize| {
            let Cluster { head, cost, price, .. } = clusters[*slot];
            cost + 2.0 * price * self.problem.places(head) as f64
        };
        let by_need = |a: &usize, b: &usize| need(a).total_cmp(&need(b));
        let mut centres = vec![survey.unsettled[rng.random_range(0..survey.unsettled.len())]];
        if rng.random_bool(if survey.has_slack { 0.5 } else { 0.1 }) {
            let needy = (0..ENTRANTS)
                .map(|_| survey.unsettled[rng.random_range(0..survey.unsettled.len())])
                .max_by(by_need);
            let spare = (0..ENTRANTS).map(|_| rng.random_range(0..clusters.len())).min_by(by_need);
            centres = needy.into_iter().chain(spare).collect();
            reach = reach * 3 / 4;
        }
        let (mut slots, mut found) = (centres.clone(), Vec::new());
        for centre in centres {
            survey.heads.cheapest(clusters[centre].head, reach, f64::INFINITY, &mut found);
            slots.extend(found.iter().map(|offer| offer.slot));
        }
        slots.sort_unstable();
        slots.dedup();
        slots
    }
}

/// Where the clusters were at the start of a round of swaps.
struct Survey<'a> {
    heads: Market<'a>,
    /// The clusters worth shaking: those that break the latency limit, or else those that differ
    /// from the previous plan.
    unsettled: Vec<usize>,
    /// The most clusters in a region.
    reach: usize,
    /// Whether a region can be expected to do with one head fewer.
    has_slack: bool,
}

impl<'a> Survey<'a> {
    fn new(problem: &Problem<'a>, clusters: &[Cluster]) -> Option<Self> {
        let slots_where = |test: &dyn Fn(&Cluster) -> bool| -> Vec<usize> {
            (0..clusters.len()).filter(|&slot| test(&clusters[slot])).collect()
        };
        let mut unsettled =
            slots_where(&|cluster| !problem.is_within_limit(std::slice::from_ref(cluster)));
        let served: usize = clusters.iter().map(|cluster| cluster.members.len()).sum();
        let places: usize = clusters.iter().map(|cluster| problem.places(cluster.head)).sum();
        // A node over the limit may need room from far away. Otherwise about 600 nodes will do.
        let mut reach = 24;
        if unsettled.is_empty() {
            reach = (600 * clusters.len() / served.max(1)).clamp(10, 16);
            unsettled = slots_where(&|cluster| {
                cluster.nodes().any(|node| problem.previous_head(node) != Some(cluster.head))
            });
        }
        (!unsettled.is_empty()).then(|| Self {
            heads: Market::new(problem, clusters.iter().map(|cluster| (cluster.head, 0.0))),
            unsettled,
            reach,
            has_slack: 20 * served < 19 * places,
        })
    }
}
