//! Giving up a little mean latency to bring the farthest node nearer to a super-peer.

use super::assign::optimise;
use super::exact;
use super::problem::{Cluster, Problem, heads, total_cost};
use super::search::Search;
use super::spread::farthest;
use super::strategy::{Strategy, without_prices};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// The share by which the first trial tightens the limit. It halves after each failure, down to
/// the last.
const FIRST_STEP: f64 = 0.2;
const LAST_STEP: f64 = 0.005;
const MAX_TRIALS: usize = 16;

impl Strategy<'_> {
    /// Spends the budget for spread, starting from the cheapest plan.
    pub(super) fn even_out(&self, problem: &Problem, best: &mut Vec<Cluster>) {
        let cost = |problem: &Problem, clusters: &[Cluster]| -> f64 {
            clusters.iter().map(|cluster| problem.cluster_cost(cluster, cluster.head)).sum()
        };
        let latency = cost(&Problem { previous: &[], ..*problem }, best);
        let allowed = total_cost(best) + self.spread_budget * latency;
        // A repair only restores the spread that there was, or each would spend the budget again.
        let links =
            (0..problem.nodes()).filter_map(|node| Some((node, problem.previous_head(node)?)));
        let enough = links.map(|(a, b)| problem.latencies.between(a, b)).fold(0.0, f64::max);
        if exact::is_small(problem) {
            return exact::even_out(problem, best, allowed, enough);
        }

        // A limit on every node's own latency is what the search can meet, and it bounds the spread.
        let mut rng = Pcg64Mcg::seed_from_u64(self.seed);
        let work = self.budget(problem.nodes()) / MAX_TRIALS;
        let (mut limit, mut step) = (problem.worst_latency(best), FIRST_STEP);
        let (mut radius, mut evened) = (farthest(problem.latencies, &heads(best)), None);
        for trial in 0..MAX_TRIALS {
            if limit <= enough || step < LAST_STEP {
                break;
            }
            (self.progress)(trial as f64 / MAX_TRIALS as f64);
            let max_latency = (limit * (1.0 - step)).max(enough);
            let mut search = Search::new(Problem { max_latency, ..*problem }, &mut rng, &|_| ());
            let mut clusters = without_prices(evened.as_ref().unwrap_or(&*best).clone());
            search.settle(&mut clusters, 1);
            search.meet_limit(&mut clusters, work);
            let worst = problem.worst_latency(&clusters);
            if worst >= limit {
                step /= 2.0;
                continue;
            }
            // What the limit has cost is won back only when the budget needs it.
            search.problem.max_latency = max_latency.max(worst);
            if cost(problem, &clusters) > allowed {
                clusters = without_prices(clusters);
                search.settle(&mut clusters, 1);
                search.descend(&mut clusters, 2 * work);
            }
            let reached = farthest(problem.latencies, &heads(&clusters));
            let is_kept = cost(problem, &clusters) <= allowed && reached <= radius;
            if !is_kept || worst > max_latency {
                step /= 2.0;
            }
            if is_kept {
                (limit, radius) = (problem.worst_latency(&clusters), reached);
                evened = Some(clusters);
            }
        }
        if let Some(clusters) =
            evened.filter(|_| radius < farthest(problem.latencies, &heads(best)))
        {
            *best = without_prices(clusters);
            optimise(&Problem { max_latency: limit, ..*problem }, best);
        }
    }
}
