//! Network coordinates from round-trip times.

use super::median;
use nalgebra::{DMatrix, SVector};
use petgraph::algo::dijkstra;
use petgraph::graph::UnGraph;
use petgraph::unionfind::UnionFind;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// Below about five dimensions the Internet fits worse, and above eight no better.
const DIMENSION: usize = 8;
/// The nodes from which shortest paths are measured, for the start.
const LANDMARKS: usize = 64;
/// On a full matrix each node keeps this many of its nearest pairs, and this many at random. More
/// would take time and change little.
const NEAREST_PAIRS: usize = 16;
const RANDOM_PAIRS: usize = 112;
const STEPS: usize = 400;
/// The first step, as a share of the median time.
const FIRST_STEP: f64 = 0.02;
/// The relative error, at the median time, beyond which a pair pulls no harder.
const TOLERANCE: f64 = 0.05;
/// A slight pull on every pair, which makes heights and not spare dimensions explain slow nodes.
const TENSION: f64 = 0.05;

type Point = SVector<f64, DIMENSION>;
/// Two nodes and the time between them.
type Pair = (usize, usize, f64);

/// A point and a height for every node. The latency between two nodes is the distance between
/// their points, for the core of the network, plus both heights, for their access links.
///
/// ```
/// use hustings::position::Embedding;
///
/// // Six nodes in a row, 10 ms apart. The two ends never measured each other.
/// let pairs = (0..6).flat_map(|a| (a + 1..6).map(move |b| (a, b, 10.0 * (b - a) as f64)));
/// let embedding = Embedding::fit(6, pairs.filter(|&(a, b, _)| b - a < 5));
/// assert!((embedding.latency(0, 5).unwrap() - 50.0).abs() < 1.0);
/// ```
#[derive(Clone, Debug)]
pub struct Embedding {
    coordinates: Vec<Coordinate>,
    group_of: Vec<usize>,
    groups: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Coordinate {
    point: Point,
    height: f64,
}

impl Coordinate {
    fn latency(&self, other: &Self) -> f64 {
        (self.point - other.point).norm() + self.height + other.height
    }
}

impl Embedding {
    /// The number of coordinates of a point.
    pub const DIMENSION: usize = DIMENSION;

    /// Fits all nodes at once to the measured `(node, node, time)`, with a loss that gives up on
    /// pairs whose route is a detour. The same input gives the same result.
    ///
    /// # Panics
    ///
    /// If a node is not below `nodes`, or a time is negative or not finite.
    pub fn fit(nodes: usize, pairs: impl IntoIterator<Item = (usize, usize, f64)>) -> Self {
        let pairs = thinned(nodes, pairs.into_iter().filter(|pair| pair.0 != pair.1).collect());
        let mut links = UnionFind::<usize>::new(nodes);
        for &(a, b, _) in &pairs {
            links.union(a, b);
        }
        let mut groups = vec![Vec::new(); nodes];
        (0..nodes).for_each(|node| groups[links.find_mut(node)].push(node));
        groups.retain(|group| !group.is_empty());
        groups.sort_by_key(|group| (usize::MAX - group.len(), group[0]));

        let (mut group_of, mut rank) = (vec![0; nodes], vec![0; nodes]);
        for (number, group) in groups.iter().enumerate() {
            for (at, &node) in group.iter().enumerate() {
                (group_of[node], rank[node]) = (number, at);
            }
        }
        let mut pairs_of = vec![Vec::new(); groups.len()];
        pairs.iter().for_each(|&(a, b, time)| pairs_of[group_of[a]].push((rank[a], rank[b], time)));

        // Groups lie far apart, so that no reader of the points takes strangers for neighbours.
        let gap = 100.0 * pairs.iter().map(|pair| pair.2).fold(1.0, f64::max);
        let mut coordinates = vec![Coordinate::default(); nodes];
        for (number, (group, pairs)) in groups.iter().zip(pairs_of).enumerate() {
            for (&node, mut coordinate) in group.iter().zip(fit_connected(group.len(), pairs)) {
                coordinate.point[0] += gap * number as f64;
                coordinates[node] = coordinate;
            }
        }
        Self { coordinates, group_of, groups }
    }

    /// A node's point.
    pub fn point(&self, node: usize) -> &[f64] {
        self.coordinates[node].point.as_slice()
    }

    /// A node's height, which is never negative.
    pub fn height(&self, node: usize) -> f64 {
        self.coordinates[node].height
    }

    /// The sets of nodes that chains of measurements connect, largest first.
    pub fn groups(&self) -> &[Vec<usize>] {
        &self.groups
    }

    /// Which of the [groups](Self::groups) a node is in.
    pub fn group_of(&self, node: usize) -> usize {
        self.group_of[node]
    }

    /// The estimated time between two nodes, unless they are in different groups.
    pub fn latency(&self, a: usize, b: usize) -> Option<f64> {
        let latency = if a == b { 0.0 } else { self.coordinates[a].latency(&self.coordinates[b]) };
        (self.group_of[a] == self.group_of[b]).then_some(latency)
    }
}

/// Drops pairs of nodes that both have plenty, but none that alone connects two parts.
fn thinned(nodes: usize, mut pairs: Vec<Pair>) -> Vec<Pair> {
    let mut degrees = vec![0; nodes];
    for &(a, b, time) in &pairs {
        assert!(time.is_finite() && time >= 0.0, "the time between nodes {a} and {b} is {time}");
        degrees[a] += 1;
        degrees[b] += 1;
    }
    pairs.sort_unstable_by(|a, b| a.2.total_cmp(&b.2).then((a.0, a.1).cmp(&(b.0, b.1))));
    let (mut seen, mut links) = (vec![0; nodes], UnionFind::<usize>::new(nodes));
    let mut random = Pcg64::seed_from_u64(0);
    pairs.retain(|&(a, b, _)| {
        (seen[a], seen[b]) = (seen[a] + 1, seen[b] + 1);
        links.union(a, b)
            || seen[a].min(seen[b]) <= NEAREST_PAIRS
            || random.random_range(0..degrees[a].min(degrees[b])) < RANDOM_PAIRS
    });
    pairs.sort_unstable_by_key(|pair| (pair.0, pair.1));
    pairs
}

fn fit_connected(nodes: usize, mut pairs: Vec<Pair>) -> Vec<Coordinate> {
    let Some(unit) = median(pairs.iter().map(|pair| pair.2).filter(|&time| time > 0.0)) else {
        return vec![Coordinate::default(); nodes];
    };
    pairs.iter_mut().for_each(|pair| pair.2 /= unit);
    let mut coordinates = landmark_start(nodes, &pairs);

    // A convex loss untangles the start. Then one that lets go of outliers fits the rest closely.
    descend(&mut coordinates, &pairs, FIRST_STEP, |error| {
        error / (error * error + TOLERANCE * TOLERANCE).sqrt()
    });
    let error = |&(a, b, time): &Pair| {
        (coordinates[a].latency(&coordinates[b]) - time).abs() * weight(time)
    };
    let typical = median(pairs.iter().map(error)).unwrap_or(0.0);
    let width = (4.0 * typical).clamp(TOLERANCE / 10.0, TOLERANCE);
    descend(&mut coordinates, &pairs, FIRST_STEP / 2.0, |error| {
        2.0 * width * error / (error * error + width * width)
    });
    coordinates
        .iter()
        .map(|at| Coordinate { point: at.point * unit, height: at.height * unit })
        .collect()
}

/// Errors grow with the time, though less than in proportion.
fn weight(time: f64) -> f64 {
    (time + 0.02).sqrt().recip()
}

/// Classical scaling of the shortest paths from a few landmarks, after de Silva and Tenenbaum.
fn landmark_start(nodes: usize, pairs: &[Pair]) -> Vec<Coordinate> {
    let graph = UnGraph::<(), f64, usize>::from_edges(pairs);
    let mut random = Pcg64::seed_from_u64(0);
    let count = nodes.min(LANDMARKS);
    let landmarks = rand::seq::index::sample(&mut random, nodes, count).into_vec();
    let mut squares = DMatrix::zeros(count, nodes);
    for (row, &landmark) in landmarks.iter().enumerate() {
        for (node, path) in dijkstra(&graph, landmark.into(), None, |edge| *edge.weight()) {
            squares[(row, node.index())] = path * path;
        }
    }
    let among = squares.select_columns(&landmarks);
    let (means, mean) = (among.column_mean(), among.mean());
    let products =
        DMatrix::from_fn(count, count, |i, j| (means[i] + means[j] - mean - among[(i, j)]) / 2.0);
    let eigen = products.symmetric_eigen();
    let mut axes: Vec<_> = (0..count).filter(|&k| eigen.eigenvalues[k] > 1e-6 * mean).collect();
    axes.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));

    let place = |node| {
        let excess = &means - squares.column(node);
        let along = |&k: &usize| {
            eigen.eigenvectors.column(k).dot(&excess) / (2.0 * eigen.eigenvalues[k].sqrt())
        };
        // The jitter parts nodes that would start at one point, where nothing pulls them apart.
        let point = Point::from_fn(|axis, _| {
            axes.get(axis).map_or(0.0, along) + random.random_range(-1e-4..1e-4)
        });
        Coordinate { point, height: 0.0 }
    };
    (0..nodes).map(place).collect()
}

/// Adam, with a step that shrinks to nothing. `pull` is the derivative of the loss.
fn descend(
    coordinates: &mut [Coordinate],
    pairs: &[Pair],
    first_step: f64,
    pull: impl Fn(f64) -> f64,
) {
    let weights: Vec<_> = pairs.iter().map(|pair| weight(pair.2)).collect();
    let mut gradients = vec![Coordinate::default(); coordinates.len()];
    let (mut momenta, mut powers) = (gradients.clone(), vec![0.0; coordinates.len()]);
    for step in 0..STEPS {
        for (&(a, b, time), weight) in pairs.iter().zip(&weights) {
            let offset = coordinates[a].point - coordinates[b].point;
            let distance = offset.norm().max(1e-12);
            let force = weight
                * pull(weight * (distance + coordinates[a].height + coordinates[b].height - time));
            let along = offset * ((force + TENSION) / distance);
            gradients[a].point += along;
            gradients[b].point -= along;
            gradients[a].height += force;
            gradients[b].height += force;
        }
        let length = first_step * (1.0 - step as f64 / STEPS as f64).powi(2);
        let warmth = 1.0 - 0.99f64.powi(step as i32 + 1);
        for (node, coordinate) in coordinates.iter_mut().enumerate() {
            let (gradient, momentum) = (std::mem::take(&mut gradients[node]), &mut momenta[node]);
            momentum.point = momentum.point * 0.9 + gradient.point * 0.1;
            momentum.height = momentum.height * 0.9 + gradient.height * 0.1;
            let power =
                (gradient.point.norm_squared() + gradient.height.powi(2)) / (DIMENSION + 1) as f64;
            powers[node] = powers[node] * 0.99 + power * 0.01;
            let rate = length / (powers[node] / warmth + 1e-12).sqrt();
            coordinate.point -= momentum.point * rate;
            coordinate.height = (coordinate.height - momentum.height * rate).max(0.0);
        }
    }
}
