//! What the planner minimises, and the form of its answers.

use super::Latencies;

/// Relative differences in cost below this are rounding.
pub(super) const TOLERANCE: f64 = 1e-11;

/// A capacitated p-median problem. A latency limit and a wish not to move nodes are both folded
/// into its costs, so that every solver honours them.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub latencies: &'a Latencies,
    pub count: usize,
    /// Of the roomiest head.
    pub capacity: usize,
    /// Each node's own capacity, or `None` if it may not be a head. Empty if all are alike.
    pub capacities: &'a [Option<usize>],
    /// Infinite if there is no limit.
    pub max_latency: f64,
    /// The super-peer that each node would rather keep. Empty for a fresh plan.
    pub previous: &'a [Option<usize>],
    pub move_cost: f64,
}

/// A super-peer and the nodes that it serves.
#[derive(Clone, Debug)]
pub(super) struct Cluster {
    pub head: usize,
    /// Without the head, and never more than its capacity.
    pub members: Vec<usize>,
    /// What one more place here would save: the dual value of the capacity.
    pub price: f64,
    /// The cost of the head and the members when they were last assigned.
    pub cost: f64,
}

impl Cluster {
    pub fn new(head: usize) -> Self {
        Self { head, members: Vec::new(), price: 0.0, cost: 0.0 }
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.members.iter().copied().chain([self.head])
    }
}

pub(super) fn total_cost(clusters: &[Cluster]) -> f64 {
    clusters.iter().map(|cluster| cluster.cost).sum()
}

pub(super) fn heads(clusters: &[Cluster]) -> Vec<usize> {
    clusters.iter().map(|cluster| cluster.head).collect()
}

/// Whether `cost` is below `other` by more than rounding.
#[inline]
pub(super) fn improves(cost: f64, other: f64) -> bool {
    cost < other * (1.0 - TOLERANCE)
}

impl<'a> Problem<'a> {
    /// A problem with no latency limit and no previous plan.
    pub fn unlimited(latencies: &'a Latencies, count: usize, capacity: usize) -> Self {
        Self {
            latencies,
            count,
            capacity,
            capacities: &[],
            max_latency: f64::INFINITY,
            previous: &[],
            move_cost: 0.0,
        }
    }

    pub fn nodes(&self) -> usize {
        self.latencies.nodes()
    }

    /// How many members `node` could serve, if it may be a head at all.
    #[inline]
    pub fn capacity_of(&self, node: usize) -> Option<usize> {
        let own = self.capacities.get(node).copied().unwrap_or(Some(self.capacity));
        own.map(|own| own.min(self.capacity))
    }

    /// How many members `head` may serve.
    #[inline]
    pub fn places(&self, head: usize) -> usize {
        self.capacity_of(head).unwrap_or(0)
    }

    /// The nodes that may be heads, in order.
    pub fn eligible(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.nodes()).filter(|&node| self.capacity_of(node).is_some())
    }

    /// Whether all of `heads` are eligible, and together have a place for every other node.
    pub fn can_serve(&self, heads: &[usize]) -> bool {
        let places: Option<usize> = heads.iter().map(|&head| self.capacity_of(head)).sum();
        places.is_some_and(|places| places + heads.len() >= self.nodes())
    }

    pub fn previous_head(&self, node: usize) -> Option<usize> {
        self.previous.get(node).copied().flatten()
    }

    /// The cost of serving `node` from `head`, which may be the node itself.
    #[inline]
    pub fn cost(&self, node: usize, head: usize) -> f64 {
        self.cost_at(self.latencies.between(head, node), node, head)
    }

    /// Passes the cost of serving each of `nodes` from `head` to `visit`.
    #[inline(always)]
    pub fn visit_costs(&self, head: usize, nodes: &[usize], mut visit: impl FnMut(f64)) {
        let nodes = nodes.iter().copied();
        self.latencies.visit(head, nodes, |node, latency| visit(self.cost_at(latency, node, head)));
    }

    /// The cost of serving all of `cluster` from `head`.
    pub fn cluster_cost(&self, cluster: &Cluster, head: usize) -> f64 {
        let mut total = self.cost(cluster.head, head);
        self.visit_costs(head, &cluster.members, |cost| total += cost);
        total
    }

    /// A plan costs more than this exactly if it breaks the latency limit.
    pub fn ceiling(&self) -> f64 {
        (self.max_latency + self.move_cost) * self.nodes() as f64
    }

    #[inline]
    fn cost_at(&self, latency: f64, node: usize, head: usize) -> f64 {
        let moves = self.previous_head(node).is_some_and(|previous| previous != head);
        self.penalised(latency) + if moves { self.move_cost } else { 0.0 }
    }

    /// One link over the limit costs more than any whole plan within it. The penalty still grows
    /// with latency, which leads a search towards the limit.
    #[inline]
    pub fn penalised(&self, latency: f64) -> f64 {
        if latency <= self.max_latency {
            latency
        } else {
            (latency + self.move_cost) * self.nodes() as f64
        }
    }

    pub fn is_within_limit(&self, clusters: &[Cluster]) -> bool {
        self.worst_latency(clusters) <= self.max_latency
    }

    /// The highest latency between a node and its head.
    pub fn worst_latency(&self, clusters: &[Cluster]) -> f64 {
        let links = clusters.iter().flat_map(|cluster| {
            cluster.members.iter().map(|&node| self.latencies.between(cluster.head, node))
        });
        links.fold(0.0, f64::max)
    }
}
