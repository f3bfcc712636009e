//! A k-d tree over some of the nodes, for finding cheap super-peers and remote nodes.
//!
//! A matrix has no coordinates, so there every bound is 0 and a search reads every node.

use super::Latencies;
use super::problem::Problem;
use super::transport::Offer;
use std::ops::Range;

const LEAF_SIZE: usize = 8;

/// A subtree: its number, as in a binary heap, and the range of entries below it.
#[derive(Clone)]
struct Branch {
    id: usize,
    entries: Range<usize>,
}

impl Branch {
    fn children(&self) -> Option<[Self; 2]> {
        let Range { start, end } = self.entries;
        let middle = start.midpoint(end);
        let child = |side, entries| Self { id: 2 * self.id + side, entries };
        (end - start > LEAF_SIZE).then(|| [child(0, start..middle), child(1, middle..end)])
    }
}

#[derive(Clone, Copy)]
struct Entry {
    node: usize,
    /// Where the node stood in the list that the tree was built from.
    slot: usize,
    value: f64,
}

/// Nodes that each carry a value, with the least value of every subtree.
struct Tree<'a> {
    latencies: &'a Latencies,
    entries: Vec<Entry>,
    /// For each subtree, the range of each coordinate.
    boxes: Vec<[f64; 2]>,
    least_height: Vec<f64>,
    least_value: Vec<f64>,
}

impl<'a> Tree<'a> {
    fn new(latencies: &'a Latencies, nodes: impl Iterator<Item = (usize, f64)>) -> Self {
        let entry = |(slot, (node, value))| Entry { node, slot, value };
        let entries: Vec<Entry> = nodes.enumerate().map(entry).collect();
        let ids = 2 * entries.len().div_ceil(LEAF_SIZE).next_power_of_two();
        let boxes = vec![[f64::INFINITY, f64::NEG_INFINITY]; ids * latencies.dimension()];
        let (least_height, least_value) = (vec![0.0; ids], vec![0.0; ids]);
        let mut tree = Self { latencies, entries, boxes, least_height, least_value };
        tree.build(&tree.root());
        tree
    }

    fn root(&self) -> Branch {
        Branch { id: 1, entries: 0..self.entries.len() }
    }

    fn build(&mut self, branch: &Branch) {
        let (latencies, dimension) = (self.latencies, self.latencies.dimension());
        let entries = &mut self.entries[branch.entries.clone()];
        let sides = &mut self.boxes[branch.id * dimension..][..dimension];
        for entry in entries.iter() {
            for ([low, high], &value) in sides.iter_mut().zip(latencies.point(entry.node)) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        let heights = entries.iter().map(|entry| latencies.height(entry.node));
        self.least_height[branch.id] = heights.fold(f64::INFINITY, f64::min);
        if let Some(children) = branch.children() {
            let width = |axis: usize| sides[axis][1] - sides[axis][0];
            if let Some(axis) = (0..dimension).max_by(|&a, &b| width(a).total_cmp(&width(b))) {
                let along = |entry: &Entry| latencies.point(entry.node)[axis];
                let middle = children[0].entries.len();
                entries.select_nth_unstable_by(middle, |a, b| along(a).total_cmp(&along(b)));
            }
            children.iter().for_each(|child| self.build(child));
        }
        self.refresh(branch);
    }

    fn refresh(&mut self, branch: &Branch) {
        self.least_value[branch.id] = match branch.children() {
            Some([left, right]) => self.least_value[left.id].min(self.least_value[right.id]),
            None => self.leaf(branch).iter().map(|entry| entry.value).fold(f64::INFINITY, f64::min),
        };
    }

    fn leaf(&self, branch: &Branch) -> &[Entry] {
        &self.entries[branch.entries.clone()]
    }

    fn set_value(&mut self, branch: &Branch, position: usize, value: f64) {
        match branch.children() {
            Some([left, right]) => {
                let child = if left.entries.contains(&position) { left } else { right };
                self.set_value(&child, position, value);
            }
            None => self.entries[position].value = value,
        }
        self.refresh(branch);
    }

    /// No more than the latency from `node` to any other node below `branch`.
    #[inline]
    fn least_latency(&self, node: usize, branch: &Branch) -> f64 {
        let point = self.latencies.point(node);
        let sides = &self.boxes[branch.id * point.len()..][..point.len()];
        let gaps = point.iter().zip(sides).map(|(at, [low, high])| {
            let outside = if low - at > at - high { low - at } else { at - high };
            if outside > 0.0 { outside } else { 0.0 }
        });
        let distance = gaps.fold(0.0, |sum, gap| sum + gap * gap).sqrt();
        let heights = self.latencies.height(node) + self.least_height[branch.id];
        self.latencies.at_least(distance) + heights
    }
}

/// Super-peers, each with a price on top of its latency.
pub(super) struct Market<'a> {
    problem: Problem<'a>,
    tree: Tree<'a>,
    /// Where each slot's entry is in the tree.
    positions: Vec<usize>,
}

impl<'a> Market<'a> {
    /// Takes the head and the price of each slot.
    pub fn new(problem: &Problem<'a>, heads: impl Iterator<Item = (usize, f64)>) -> Self {
        let tree = Tree::new(problem.latencies, heads);
        let mut positions = vec![0; tree.entries.len()];
        tree.entries.iter().enumerate().for_each(|(at, entry)| positions[entry.slot] = at);
        Self { problem: *problem, tree, positions }
    }

    /// Leaves a slot out of later searches.
    pub fn close(&mut self, slot: usize) {
        self.tree.set_value(&self.tree.root(), self.positions[slot], f64::INFINITY);
    }

    /// Fills `found` with the `wanted` slots that are cheapest for `node`, cheapest first, among
    /// those that cost less than `limit`. Costs include the price but not the cost of moving.
    pub fn cheapest(&self, node: usize, wanted: usize, limit: f64, found: &mut Vec<Offer>) {
        found.clear();
        self.search(&self.tree.root(), &mut Query { node, wanted, limit, found });
    }

    fn search(&self, branch: &Branch, query: &mut Query) {
        let Some(mut children) = branch.children() else {
            let leaf = self.tree.leaf(branch);
            let (heads, mut at) = (leaf.iter().map(|entry| entry.node), 0);
            self.problem.latencies.visit(query.node, heads, |_, latency| {
                let cost = self.problem.penalised(latency) + leaf[at].value;
                query.consider(Offer { slot: leaf[at].slot, cost });
                at += 1;
            });
            return;
        };
        let mut bounds = children.each_ref().map(|child| {
            let latency = self.tree.least_latency(query.node, child);
            self.problem.penalised(latency) + self.tree.least_value[child.id]
        });
        if bounds[1] < bounds[0]
            || bounds[1] == bounds[0] && prefers_right(query.node, branch.id.ilog2())
        {
            children.reverse();
            bounds.reverse();
        }
        for (child, bound) in children.iter().zip(bounds) {
            if bound < query.limit {
                self.search(child, query);
            }
        }
    }
}

struct Query<'a> {
    node: usize,
    wanted: usize,
    limit: f64,
    found: &'a mut Vec<Offer>,
}

impl Query<'_> {
    #[inline]
    fn consider(&mut self, offer: Offer) {
        if offer.cost < self.limit {
            self.found.truncate(self.wanted - 1);
            let rank = self.found.iter().take_while(|other| other.cost <= offer.cost).count();
            self.found.insert(rank, offer);
            if let Some(last) = self.found.get(self.wanted - 1) {
                self.limit = last.cost;
            }
        }
    }
}

/// Every node's latency to the nearest of a growing set of chosen nodes.
pub(super) struct Remoteness<'a> {
    /// Values are negated latencies, so the least is the most remote. Chosen nodes are infinite.
    tree: Tree<'a>,
}

impl<'a> Remoteness<'a> {
    pub fn new(latencies: &'a Latencies) -> Self {
        let nodes = (0..latencies.nodes()).map(|node| (node, f64::NEG_INFINITY));
        Self { tree: Tree::new(latencies, nodes) }
    }

    /// The latency of the most remote node, or 0 once all are chosen.
    pub fn farthest(&self) -> f64 {
        (-self.tree.least_value[1]).max(0.0)
    }

    /// Chooses the most remote node.
    pub fn choose_farthest(&mut self) -> usize {
        let (mut branch, least) = (self.tree.root(), self.tree.least_value[1]);
        while let Some([left, right]) = branch.children() {
            branch = if self.tree.least_value[left.id] == least { left } else { right };
        }
        let position = branch.entries.find(|&at| self.tree.entries[at].value == least);
        let position = position.expect("the least value of a subtree is in one of its leaves");
        let (root, node) = (self.tree.root(), self.tree.entries[position].node);
        self.tree.set_value(&root, position, f64::INFINITY);
        self.draw_nearer(&root, node);
        node
    }

    fn draw_nearer(&mut self, branch: &Branch, chosen: usize) {
        if self.tree.least_latency(chosen, branch) >= -self.tree.least_value[branch.id] {
            return;
        }
        if let Some(children) = branch.children() {
            children.iter().for_each(|child| self.draw_nearer(child, chosen));
        } else {
            for entry in &mut self.tree.entries[branch.entries.clone()] {
                entry.value = entry.value.max(-self.tree.latencies.between(chosen, entry.node));
            }
        }
        self.tree.refresh(branch);
    }
}

/// Nodes break ties differently, or all those at one place would pick the same few slots.
fn prefers_right(node: usize, depth: u32) -> bool {
    node >> depth & 1 == 1
}
