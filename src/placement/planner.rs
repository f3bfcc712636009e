//! What to ask of the planner, and why it may refuse.

use super::problem::Problem;
use super::repair::default_move_cost;
use super::strategy::{Miss, Strategy};
use super::{Latencies, Plan};

/// How many of the nodes become super-peers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quota {
    /// Exactly this many.
    Count(usize),
    /// This share of the nodes, above 0 and at most 1, rounded up.
    Fraction(f64),
}

impl Quota {
    /// The number of super-peers among `nodes` nodes.
    ///
    /// ```
    /// use hustings::placement::Quota;
    ///
    /// assert_eq!(Quota::Fraction(0.07).of(100), 7);
    /// assert_eq!(Quota::Fraction(0.07).of(101), 8);
    /// ```
    pub fn of(self, nodes: usize) -> usize {
        match self {
            Self::Count(count) => count,
            // In binary, 0.07 times 100 is a little over 7.
            Self::Fraction(share) => (share * nodes as f64 * (1.0 - 1e-14)).ceil() as usize,
        }
    }
}

/// Why there is no plan.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum PlanError {
    /// A setting makes no sense, whatever the network.
    #[error("{0}")]
    Invalid(&'static str),
    /// The quota exceeds the number of nodes.
    #[error("{count} super-peers cannot be chosen from {nodes} nodes")]
    TooFewNodes {
        /// The super-peers asked for.
        count: usize,
        /// The most that there can be.
        nodes: usize,
    },
    /// The super-peers have too few places for the other nodes.
    #[error(
        "the super-peers cannot serve all the other nodes; that takes a count of at least \
         {least_count} or a capacity of at least {least_capacity}"
    )]
    TooLittleCapacity {
        /// The fewest super-peers that would do at this capacity.
        least_count: usize,
        /// The least capacity that would do with this many super-peers.
        least_capacity: usize,
    },
    /// The quota exceeds the number of nodes that may be super-peers.
    #[error("{count} super-peers cannot be chosen from {eligible} eligible nodes")]
    TooFewEligible {
        /// The super-peers asked for.
        count: usize,
        /// The most that there can be.
        eligible: usize,
    },
    /// The nodes' own capacities leave too few places, whichever are chosen.
    #[error(
        "the roomiest eligible nodes have places for only {places} of the {ordinary} others; {}",
        least_count.map_or("no count is enough".into(), |count| format!("that takes a count of at least {count}"))
    )]
    TooFewPlaces {
        /// The most places that this many super-peers have.
        places: usize,
        /// The nodes that need one.
        ordinary: usize,
        /// The fewest super-peers that would do, if any number would.
        least_count: Option<usize>,
    },
    /// No plan within the latency limit was found.
    #[error(
        "{}; a limit of {achievable} can be met",
        if *is_proven { "no plan meets the latency limit" } else { "no plan within the latency limit was found" }
    )]
    LatencyLimit {
        /// Whether it is certain that there is none.
        is_proven: bool,
        /// A limit that this planner meets, with the same seed and effort.
        achievable: f64,
    },
}

/// Chooses super-peers and assigns the other nodes to them, for the least mean latency.
///
/// The same settings and latencies always give the same plan. Planning starts no threads and
/// reads no clock.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    quota: Quota,
    capacity: usize,
    capacities: &'a [Option<usize>],
    max_latency: f64,
    move_cost: Option<f64>,
    strategy: Strategy<'a>,
}

impl<'a> Planner<'a> {
    /// A planner whose super-peers each serve at most `capacity` ordinary nodes.
    pub fn new(quota: Quota, capacity: usize) -> Self {
        let strategy = Strategy { seed: 0, effort: 1.0, spread_budget: 0.0, progress: &|_| () };
        let max_latency = f64::INFINITY;
        Self { quota, capacity, capacities: &[], max_latency, move_cost: None, strategy }
    }

    /// Gives each node a capacity of its own, which the common one still caps, or `None` if it may
    /// not be a super-peer.
    ///
    /// ```
    /// use hustings::placement::{Latencies, Planner, Quota};
    ///
    /// let line = Latencies::from_points(1, vec![0.0, 1.0, 2.0])?;
    /// let planner = Planner::new(Quota::Count(1), 2).capacities(&[None, Some(1), Some(8)]);
    /// assert_eq!(planner.plan(&line)?.assignment(), [2, 2, 2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn capacities(self, capacities: &'a [Option<usize>]) -> Self {
        Self { capacities, ..self }
    }

    /// Gives up at most this share of the mean latency to bring the
    /// [farthest](super::Summary::farthest) node nearer to a super-peer. A repair spends it only to
    /// keep the previous plan's spread. The default is 0, where `hustings assign` has 0.05.
    pub fn spread_budget(self, spread_budget: f64) -> Self {
        Self { strategy: Strategy { spread_budget, ..self.strategy }, ..self }
    }

    /// Allows no node a higher latency to its super-peer than this. By default there is no limit.
    pub fn max_latency(self, max_latency: f64) -> Self {
        Self { max_latency, ..self }
    }

    /// The latency that [`repair`](Self::repair) must save, in total, for each node that it moves
    /// by choice. The default is the mean latency of the surviving links.
    pub fn move_cost(self, move_cost: f64) -> Self {
        Self { move_cost: Some(move_cost), ..self }
    }

    /// Seeds the search. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { strategy: Strategy { seed, ..self.strategy }, ..self }
    }

    /// Scales how long the search runs, from 0 to 1,000. The default is 1.
    pub fn effort(self, effort: f64) -> Self {
        Self { strategy: Strategy { effort, ..self.strategy }, ..self }
    }

    /// Calls `progress` often with how far the current stage of the search is, from 0 to 1.
    pub fn on_progress(self, progress: &'a dyn Fn(f64)) -> Self {
        Self { strategy: Strategy { progress, ..self.strategy }, ..self }
    }

    /// Plans from scratch. Up to 16 nodes, the plan is optimal.
    pub fn plan(&self, latencies: &Latencies) -> Result<Plan, PlanError> {
        self.solve(&self.problem(latencies)?)
    }

    /// Plans after nodes have left or joined, for the least total latency plus the
    /// [cost of moves](Self::move_cost).
    ///
    /// `previous` gives each node's super-peer, in the numbering of `latencies`. A super-peer names
    /// itself. A node that is new, or whose super-peer has left, has `None` and moves for free.
    ///
    /// ```
    /// use hustings::placement::{Latencies, Planner, Quota};
    ///
    /// // The super-peer of the last three nodes has left.
    /// let line = Latencies::from_points(1, vec![0.0, 1.0, 20.0, 21.0, 22.0])?;
    /// let previous = [Some(1), Some(1), None, None, None];
    /// let plan = Planner::new(Quota::Count(2), 2).repair(&line, &previous)?;
    /// assert_eq!(plan.assignment(), [1, 1, 3, 3, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn repair(
        &self,
        latencies: &Latencies,
        previous: &[Option<usize>],
    ) -> Result<Plan, PlanError> {
        require(previous.len() == latencies.nodes(), "the previous plan must list every node")?;
        let is_super_peer = |&head: &usize| previous.get(head) == Some(&Some(head));
        require(
            previous.iter().flatten().all(is_super_peer),
            "a previous super-peer must name itself",
        )?;
        if previous.iter().all(Option::is_none) {
            return self.plan(latencies);
        }
        let problem = self.problem(latencies)?;
        let move_cost = self.move_cost.unwrap_or_else(|| default_move_cost(latencies, previous));
        self.solve(&Problem { previous, move_cost, ..problem })
    }

    fn problem<'p>(&'p self, latencies: &'p Latencies) -> Result<Problem<'p>, PlanError> {
        if let Quota::Fraction(share) = self.quota {
            require(share > 0.0 && share <= 1.0, "the fraction must be above 0 and at most 1")?;
        }
        let (nodes, count) = (latencies.nodes(), self.quota.of(latencies.nodes()));
        require(count > 0, "the count must be at least 1")?;
        require(self.max_latency >= 0.0, "the latency limit must be 0 or more")?;
        require((0.0..=1e3).contains(&self.strategy.effort), "the effort must be from 0 to 1000")?;
        let is_cost = |cost| (0.0..=1e9).contains(&cost);
        require(self.move_cost.is_none_or(is_cost), "the cost of a move must be from 0 to 1e9")?;
        let budget = self.strategy.spread_budget;
        require((0.0..=1.0).contains(&budget), "the spread budget is a share, from 0 to 1")?;
        require([0, nodes].contains(&self.capacities.len()), "capacities must list every node")?;
        if count > nodes {
            return Err(PlanError::TooFewNodes { count, nodes });
        }
        let capacity = match self.capacities {
            [] => self.common_capacity(nodes, count)?,
            _ => self.greatest_capacity(nodes, count)?,
        };
        Ok(Problem {
            capacities: self.capacities,
            max_latency: self.max_latency,
            ..Problem::unlimited(latencies, count, capacity.min(nodes - count))
        })
    }

    fn common_capacity(&self, nodes: usize, count: usize) -> Result<usize, PlanError> {
        let least_capacity = (nodes - count).div_ceil(count);
        if self.capacity < least_capacity {
            let least_count = nodes.div_ceil(self.capacity + 1);
            return Err(PlanError::TooLittleCapacity { least_count, least_capacity });
        }
        Ok(self.capacity)
    }

    fn greatest_capacity(&self, nodes: usize, count: usize) -> Result<usize, PlanError> {
        let capped = |&own: &usize| own.min(self.capacity).min(nodes);
        let mut roomiest: Vec<usize> = self.capacities.iter().flatten().map(capped).collect();
        if roomiest.len() < count {
            return Err(PlanError::TooFewEligible { count, eligible: roomiest.len() });
        }
        roomiest.sort_unstable_by(|a, b| b.cmp(a));
        let (places, ordinary) = (roomiest[..count].iter().sum(), nodes - count);
        if places < ordinary {
            let mut covered = 0;
            let last = roomiest.iter().position(|own| {
                covered += own + 1;
                covered >= nodes
            });
            let least_count = last.map(|last| last + 1);
            return Err(PlanError::TooFewPlaces { places, ordinary, least_count });
        }
        Ok(roomiest[0])
    }

    fn solve(&self, problem: &Problem) -> Result<Plan, PlanError> {
        match self.strategy.solve(problem) {
            Ok(solution) => Ok(Plan::new(problem, &solution)),
            Err(Miss { is_proven, achievable }) => {
                Err(PlanError::LatencyLimit { is_proven, achievable })
            }
        }
    }
}

fn require(condition: bool, rule: &'static str) -> Result<(), PlanError> {
    if condition { Ok(()) } else { Err(PlanError::Invalid(rule)) }
}
