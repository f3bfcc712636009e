//! Which methods a problem gets, in what order, and for how long.

use super::assign::{optimise, populate};
use super::partition::partition;
use super::problem::{Cluster, Problem, heads, improves, total_cost};
use super::search::Search;
use super::spread::{Spread, best_spread};
use super::{exact, relaxation, repair};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// A cluster's best head shows in this many of its nodes, so larger ones are sampled.
const SAMPLE_PER_HEAD: usize = 128;
const SMALLEST_SAMPLE: usize = 4_000;
/// Settling a whole plan gains little after this many steps.
const SETTLING_STEPS: usize = 5;
/// How many limits are tried in search of the lowest that can be met.
const TIGHTENINGS: usize = 24;

// Budgets of work at an effort of 1. A unit takes two to four nanoseconds.
const BASE_WORK: f64 = 8e7;
const WORK_PER_NODE: f64 = 4e3;
/// For each node that a repair has to place.
const WORK_PER_PLACED_NODE: f64 = 1e5;
const ANNEALING_WORK_PER_PAIR: f64 = 1.2e3;
const MAX_ANNEALING_WORK: f64 = 2.8e8;
const RELAXATION_STEPS: f64 = 800.0;
/// Each step reads the cost of every pair.
const MAX_RELAXATION_READS: f64 = 1.5e9;

pub(super) struct Solution {
    pub clusters: Vec<Cluster>,
    /// No plan costs less.
    pub bound: Option<f64>,
}

/// No plan within the latency limit was found.
pub(super) struct Miss {
    pub is_proven: bool,
    /// A limit that the same strategy does meet.
    pub achievable: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Strategy<'a> {
    pub seed: u64,
    pub effort: f64,
    /// The share of the total latency that may be given up for spread.
    pub spread_budget: f64,
    pub progress: &'a dyn Fn(f64),
}

impl Strategy<'_> {
    pub fn solve(&self, problem: &Problem) -> Result<Solution, Miss> {
        let mut solution = self.cheapest(problem)?;
        if self.spread_budget > 0.0 {
            self.even_out(problem, &mut solution.clusters);
        }
        Ok(solution)
    }

    fn cheapest(&self, problem: &Problem) -> Result<Solution, Miss> {
        if exact::is_small(problem) {
            return solve_exactly(problem);
        }
        let mut rng = Pcg64Mcg::seed_from_u64(self.seed);
        let mut search = Search::new(*problem, &mut rng, self.progress);
        if problem.max_latency.is_infinite() {
            return Ok(self.attempt(&mut search));
        }
        let spread = best_spread(problem.latencies, problem.count);
        let mut is_proven = improves(problem.max_latency, spread.at_least);
        if !is_proven {
            let solution = self.attempt(&mut search);
            if problem.is_within_limit(&solution.clusters) {
                return Ok(solution);
            }
            is_proven = solution.bound.is_some_and(|bound| improves(problem.ceiling(), bound));
        }
        let clusters = self.tightest(problem, spread);
        if problem.is_within_limit(&clusters) {
            return Ok(self.refine(&mut search, clusters));
        }
        Err(Miss { is_proven, achievable: problem.worst_latency(&clusters) })
    }

    /// The work allowed for a search of `nodes` nodes.
    pub fn budget(&self, nodes: usize) -> usize {
        // Nodes beyond this many no longer fit the caches, so the same work takes longer.
        let counted = nodes.midpoint(nodes.min(100_000));
        self.scaled(BASE_WORK + WORK_PER_NODE * counted as f64)
    }

    fn scaled(&self, amount: f64) -> usize {
        (self.effort * amount) as usize
    }

    fn attempt(&self, search: &mut Search) -> Solution {
        let problem = search.problem;
        if problem.previous.is_empty() {
            let clusters = self.first_plan(search);
            return self.refine(search, clusters);
        }
        let (mut clusters, placed) = repair::patch(&problem, search.rng);
        let budget = self.budget(problem.nodes());
        search.settle(&mut clusters, SETTLING_STEPS);
        search.meet_limit(&mut clusters, budget);
        search
            .descend(&mut clusters, budget.min(self.scaled(WORK_PER_PLACED_NODE * placed as f64)));
        optimise(&problem, &mut clusters);
        Solution { clusters, bound: None }
    }

    fn first_plan(&self, search: &mut Search) -> Vec<Cluster> {
        let problem = search.problem;
        let nodes = problem.nodes();
        // The latency limit would only distort the regions' shares of the heads.
        let unlimited = Problem { max_latency: f64::INFINITY, ..problem };
        // So would differences between nodes, which are made good afterwards.
        let alike = Problem { capacities: &[], ..unlimited };
        let mut clusters = match sample_size(&problem) {
            Some(size) => self.rehearse(alike, size, search.rng),
            None => partition(&alike, &Vec::from_iter(0..nodes), search.rng),
        };
        if sample_size(&problem).is_some() || !problem.capacities.is_empty() {
            clusters.iter_mut().for_each(|cluster| cluster.members.clear());
            clusters = populate(&unlimited, clusters);
        }
        Search::new(unlimited, search.rng, self.progress).settle(&mut clusters, SETTLING_STEPS);
        clusters
    }

    /// A plan for a sample of `size` nodes.
    fn rehearse(&self, problem: Problem, size: usize, rng: &mut Pcg64Mcg) -> Vec<Cluster> {
        let sample = rand::seq::index::sample(rng, problem.nodes(), size).into_vec();
        let capacity = ((problem.capacity + 1) * size).div_ceil(problem.nodes()) - 1;
        let scaled = Problem { capacity, ..problem };
        let mut clusters = partition(&scaled, &sample, rng);
        let mut rehearsal = Search::new(scaled, rng, self.progress);
        rehearsal.settle(&mut clusters, SETTLING_STEPS);
        rehearsal.descend(&mut clusters, self.budget(size));
        clusters
    }

    /// Improves a plan for as long as the effort allows. It never gets costlier.
    fn refine(&self, search: &mut Search, mut clusters: Vec<Cluster>) -> Solution {
        let problem = search.problem;
        let nodes = problem.nodes();
        let mut bound = None;
        search.settle(&mut clusters, 1);
        if nodes <= relaxation::MAX_NODES {
            // The relaxation sizes its steps by the cost of a decent plan.
            search.descend(&mut clusters, self.scaled(WORK_PER_NODE * nodes as f64));
            let pairs = (nodes * nodes) as f64;
            let steps = self.scaled(RELAXATION_STEPS.min(MAX_RELAXATION_READS / pairs));
            let least = *bound.insert(relaxation::relax(search, &mut clusters, steps));
            if least <= problem.ceiling() {
                let budget = self.scaled(MAX_ANNEALING_WORK.min(ANNEALING_WORK_PER_PAIR * pairs));
                search.anneal(&mut clusters, budget, least);
            }
        } else {
            search.meet_limit(&mut clusters, self.budget(nodes));
            // A search of a sample has already done most of what can be done.
            let share = if sample_size(&problem).is_some() { 8 } else { 1 };
            if problem.is_within_limit(&clusters) {
                search.descend(&mut clusters, self.budget(nodes) / share);
            }
        }
        optimise(&problem, &mut clusters);
        Solution { clusters, bound }
    }

    /// The plan with the lowest worst latency that can be found. It does not depend on the limit
    /// or on a previous plan, so a request for that latency is sure to be met.
    fn tightest(&self, problem: &Problem, spread: Spread) -> Vec<Cluster> {
        let free =
            Problem { max_latency: f64::INFINITY, previous: &[], move_cost: 0.0, ..*problem };
        let mut rng = Pcg64Mcg::seed_from_u64(self.seed);
        let brief = Self { effort: self.effort / 4.0, ..*self };
        let mut best = brief.first_plan(&mut Search::new(free, &mut rng, self.progress));

        let mut covering = spread.heads;
        covering.sort_unstable();
        let spare = heads(&best).into_iter().filter(|head| covering.binary_search(head).is_err());
        let padded = covering.iter().copied().chain(spare).take(problem.count);
        let covering = Problem { max_latency: spread.at_most, ..free };
        let mut clusters = populate(&covering, padded.map(Cluster::new).collect());
        optimise(&covering, &mut clusters);
        if free.worst_latency(&clusters) < free.worst_latency(&best) {
            best = clusters;
        }

        // Small steps leave few nodes over the limit at a time, which the search handles best.
        let mut step = 0.2;
        for _ in 0..TIGHTENINGS {
            let met = free.worst_latency(&best);
            if met <= spread.at_least || step < 0.005 {
                break;
            }
            let max_latency = (met * (1.0 - step)).max(spread.at_least);
            let mut clusters = without_prices(best.clone());
            let mut search = Search::new(Problem { max_latency, ..free }, &mut rng, self.progress);
            search.settle(&mut clusters, 2);
            search.meet_limit(&mut clusters, brief.budget(problem.nodes()));
            if free.worst_latency(&clusters) > max_latency {
                step /= 2.0;
            }
            if free.worst_latency(&clusters) < met {
                best = clusters;
            }
        }
        without_prices(best)
    }
}

/// How many nodes to plan for first, if that is far fewer than all.
fn sample_size(problem: &Problem) -> Option<usize> {
    let size = (SAMPLE_PER_HEAD * problem.count).max(SMALLEST_SAMPLE);
    (2 * size < problem.nodes()).then_some(size)
}

/// Prices that include the penalties of one latency limit are a bad start for another.
pub(super) fn without_prices(mut clusters: Vec<Cluster>) -> Vec<Cluster> {
    clusters.iter_mut().for_each(|cluster| cluster.price = 0.0);
    clusters
}

fn solve_exactly(problem: &Problem) -> Result<Solution, Miss> {
    let clusters = exact::solve(problem);
    let mut achievable = problem.worst_latency(&clusters);
    if achievable <= problem.max_latency {
        return Ok(Solution { bound: Some(total_cost(&clusters)), clusters });
    }
    loop {
        let tighter = Problem { max_latency: achievable.next_down(), ..*problem };
        match problem.worst_latency(&exact::solve(&tighter)) {
            latency if latency < achievable => achievable = latency,
            _ => return Err(Miss { is_proven: true, achievable }),
        }
    }
}
