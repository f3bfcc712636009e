//! Which nodes each of a given set of super-peers serves.

use super::eligibility::qualify;
use super::problem::{Cluster, Problem, TOLERANCE, heads};
use super::transport::{self, Offer, Offers};
use super::tree::Market;
use rustc_hash::FxHashMap;

/// Up to this many clusters, every node is offered every one.
const FEW_CLUSTERS: usize = 48;
/// Up to this many offers, that is.
const FEW_OFFERS: usize = 1 << 21;
/// Otherwise a node is offered this many at a time.
const SHORTLIST: usize = 4;
/// A search of a [`Market`] takes about as long as reading this many offers.
const SEARCH_WORK: usize = 100;

/// Adds each of `nodes` to the cheapest cluster that still has room. There must be enough.
pub(super) fn admit(
    problem: &Problem,
    clusters: &mut [Cluster],
    nodes: impl Iterator<Item = usize>,
) {
    let is_full = |cluster: &Cluster| cluster.members.len() >= problem.places(cluster.head);
    let price = |cluster: &Cluster| if is_full(cluster) { f64::INFINITY } else { cluster.price };
    let mut market = Market::new(problem, clusters.iter().map(|it| (it.head, price(it))));
    let mut found = Vec::new();
    for node in nodes {
        market.cheapest(node, 1, f64::INFINITY, &mut found);
        let slot = found[0].slot;
        clusters[slot].members.push(node);
        if is_full(&clusters[slot]) {
            market.close(slot);
        }
    }
}

/// Fills empty clusters with all the other nodes, within the capacity but in no great way. Heads
/// that cannot serve are replaced first.
pub(super) fn populate(problem: &Problem, mut clusters: Vec<Cluster>) -> Vec<Cluster> {
    let mut heads = heads(&clusters);
    qualify(problem, &mut heads);
    clusters.iter_mut().zip(heads).for_each(|(cluster, head)| cluster.head = head);
    let mut is_head = vec![false; problem.nodes()];
    clusters.iter().for_each(|cluster| is_head[cluster.head] = true);
    admit(problem, &mut clusters, (0..problem.nodes()).filter(|&node| !is_head[node]));
    clusters
}

/// Moves the members that a new head has no places for to other clusters.
pub(super) fn shed(problem: &Problem, clusters: &mut [Cluster]) {
    let mut surplus = Vec::new();
    for cluster in clusters.iter_mut() {
        let places = problem.places(cluster.head).min(cluster.members.len());
        surplus.extend(cluster.members.drain(places..));
    }
    if !surplus.is_empty() {
        admit(problem, clusters, surplus.into_iter());
    }
}

/// Redistributes the members of `clusters` among them, never for the worse, and updates their
/// costs and prices. Among many clusters a node considers only a few. Returns the work done.
pub(super) fn improve(problem: &Problem, clusters: &mut [Cluster]) -> usize {
    let mut rows = Rows::new(problem, clusters);
    rows.solve();
    rows.finish(clusters)
}

/// Like [`improve`], but the result is optimal for these heads.
pub(super) fn optimise(problem: &Problem, clusters: &mut [Cluster]) -> usize {
    let mut rows = Rows::new(problem, clusters);
    rows.solve();
    while rows.add_better_offers() {
        rows.solve();
    }
    rows.finish(clusters)
}

/// The members of some clusters as a transportation problem, with a slot for each cluster.
struct Rows<'a> {
    problem: &'a Problem<'a>,
    heads: Vec<usize>,
    prices: Vec<f64>,
    nodes: Vec<usize>,
    slot_of: Vec<usize>,
    offers: Offers,
    work: usize,
}

impl<'a> Rows<'a> {
    fn new(problem: &'a Problem<'a>, clusters: &[Cluster]) -> Self {
        let (heads, prices) = clusters.iter().map(|cluster| (cluster.head, cluster.price)).unzip();
        let (mut nodes, mut slot_of) = (Vec::new(), Vec::new());
        for (slot, cluster) in clusters.iter().enumerate() {
            nodes.extend(&cluster.members);
            slot_of.resize(nodes.len(), slot);
        }
        let offers = Offers::default();
        let mut rows = Self { problem, heads, prices, nodes, slot_of, offers, work: 0 };
        let count = clusters.len();
        if count <= SHORTLIST || count <= FEW_CLUSTERS && count * rows.nodes.len() <= FEW_OFFERS {
            rows.offer_all();
        } else {
            rows.offer_shortlists();
        }
        rows
    }

    fn offer(&self, node: usize, slot: usize) -> Offer {
        Offer { slot, cost: self.problem.cost(node, self.heads[slot]) }
    }

    fn market(&self) -> Market<'a> {
        Market::new(self.problem, self.heads.iter().copied().zip(self.prices.iter().copied()))
    }

    fn offer_all(&mut self) {
        let count = self.heads.len();
        self.offers = Offers::complete(self.nodes.len(), count);
        for (slot, &head) in self.heads.iter().enumerate() {
            let mut column = self.offers.column_mut(slot, count);
            self.problem.visit_costs(head, &self.nodes, |cost| {
                column.next().into_iter().for_each(|cell| *cell = cost);
            });
        }
        self.work += self.offers.len();
    }

    fn offer_shortlists(&mut self) {
        let market = self.market();
        let slots: FxHashMap<usize, usize> = self.heads.iter().copied().zip(0..).collect();
        let (mut offers, mut found, mut listed) = (Offers::default(), Vec::new(), Vec::new());
        for (&node, &slot) in self.nodes.iter().zip(&self.slot_of) {
            market.cheapest(node, SHORTLIST, f64::INFINITY, &mut found);
            // The market does not know that staying is cheaper, so that offer is always made.
            let previous = self.problem.previous_head(node).and_then(|head| slots.get(&head));
            listed.clear();
            listed.extend(
                found.iter().map(|offer| offer.slot).chain([slot]).chain(previous.copied()),
            );
            listed.sort_unstable();
            listed.dedup();
            offers.push(listed.iter().map(|&slot| self.offer(node, slot)));
        }
        self.work += SEARCH_WORK * self.nodes.len();
        self.offers = offers;
    }

    fn solve(&mut self) {
        let places: Vec<_> = self.heads.iter().map(|&head| self.problem.places(head)).collect();
        self.work += transport::solve(&self.offers, &places, &mut self.slot_of, &mut self.prices);
    }

    fn cost(&self, row: usize) -> f64 {
        self.offers.held(row, self.slot_of[row])
    }

    /// Offers each node the slots that it would prefer at these prices. If there are none, the
    /// prices prove the assignment optimal among all slots.
    fn add_better_offers(&mut self) -> bool {
        if self.offers.len() == self.nodes.len() * self.heads.len() {
            return false;
        }
        let market = self.market();
        let (mut offers, mut found) = (Offers::default(), Vec::new());
        for (row, &node) in self.nodes.iter().enumerate() {
            let paid = self.cost(row) + self.prices[self.slot_of[row]];
            let moving = self.problem.previous_head(node).map_or(0.0, |_| self.problem.move_cost);
            market.cheapest(node, SHORTLIST, paid * (1.0 - TOLERANCE) - moving, &mut found);
            let new = found.iter().filter(|offer| self.offers.cost(row, offer.slot).is_none());
            let new = new.map(|offer| self.offer(node, offer.slot));
            offers.push(self.offers.row(row).iter().copied().chain(new));
        }
        self.work += SEARCH_WORK * self.nodes.len();
        let grew = offers.len() > self.offers.len();
        self.offers = offers;
        grew
    }

    fn finish(self, clusters: &mut [Cluster]) -> usize {
        for (cluster, &price) in clusters.iter_mut().zip(&self.prices) {
            cluster.members.clear();
            (cluster.price, cluster.cost) = (price, self.problem.cost(cluster.head, cluster.head));
        }
        for (row, &node) in self.nodes.iter().enumerate() {
            let cluster = &mut clusters[self.slot_of[row]];
            cluster.members.push(node);
            cluster.cost += self.cost(row);
        }
        self.work
    }
}
