//! Seeded problems with known truth, and a plain solver to compare with. The benchmarks share them.

#![allow(dead_code, reason = "each test and benchmark uses a part")]

use hustings::position::{Batch, Measurement, PathLoss};
use nalgebra::{DVector, SMatrix, SVector};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use std::ops::RangeInclusive;

pub const PATH_LOSS: PathLoss = PathLoss { power: -45.0, exponent: 2.5 };
pub const CLOCK_OFFSET: f64 = 1234.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Range,
    Pseudorange,
    Signal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// Anchors and node anywhere in a cube of 100 m.
    Spread,
    /// In a room of 20 m, anchors 2.85 to 3.15 m up and the node under 2 m.
    Ceiling,
}

/// A family of random problems.
#[derive(Clone, Debug)]
pub struct Scene {
    pub kind: Kind,
    pub layout: Layout,
    pub dimension: usize,
    pub anchors: RangeInclusive<usize>,
    pub sigma: f64,
    /// The share of problems in which the first measurement is 10 to 50 too large.
    pub blunders: f64,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: Kind,
    pub anchors: Vec<Vec<f64>>,
    pub values: Vec<f64>,
    pub truth: Vec<f64>,
    pub has_blunder: bool,
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

pub fn gaussian(random: &mut Pcg64) -> f64 {
    let (radius, turn): (f64, f64) = random.random();
    (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * turn).cos()
}

pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let rank = share * (values.len() - 1) as f64;
    let (low, high) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
    if low == high { low } else { low + (high - low) * rank.fract() }
}

impl Scene {
    /// Ranges to spread anchors.
    pub fn new(dimension: usize, anchors: usize, sigma: f64) -> Self {
        let (kind, layout, anchors) = (Kind::Range, Layout::Spread, anchors..=anchors);
        Self { kind, layout, dimension, anchors, sigma, blunders: 0.0 }
    }

    pub fn problems(&self, count: usize, seed: u64) -> Vec<Problem> {
        let mut random = Pcg64::seed_from_u64(seed);
        (0..count).map(|_| self.problem(&mut random)).collect()
    }

    fn problem(&self, random: &mut Pcg64) -> Problem {
        let count = random.random_range(self.anchors.clone());
        let mut point = |heights: std::ops::Range<f64>| -> Vec<f64> {
            let span = |axis| match self.layout {
                Layout::Spread => 0.0..100.0,
                Layout::Ceiling if axis + 1 == self.dimension => heights.clone(),
                Layout::Ceiling => 0.0..20.0,
            };
            (0..self.dimension).map(|axis| random.random_range(span(axis))).collect()
        };
        let anchors: Vec<_> = (0..count).map(|_| point(2.85..3.15)).collect();
        let truth = point(0.0..2.0);
        let measure = |anchor: &Vec<f64>| {
            let (distance, noise) = (distance(anchor, &truth), self.sigma * gaussian(random));
            match self.kind {
                Kind::Range => (distance + noise).abs(),
                Kind::Pseudorange => distance + noise + CLOCK_OFFSET,
                Kind::Signal => PATH_LOSS.strength(distance) + noise,
            }
        };
        let mut values: Vec<_> = anchors.iter().map(measure).collect();
        let has_blunder = random.random_bool(self.blunders);
        if has_blunder {
            values[0] += random.random_range(10.0..50.0);
        }
        Problem { kind: self.kind, anchors, values, truth, has_blunder }
    }
}

pub fn batch(problems: &[Problem]) -> Batch {
    let mut batch = Batch::new();
    for problem in problems {
        batch.push(problem.measurements()).unwrap();
    }
    batch
}

impl Problem {
    pub fn measurements(&self) -> Vec<Measurement<'_>> {
        (self.anchors.iter().zip(&self.values))
            .map(|(anchor, &value)| match self.kind {
                Kind::Range => Measurement::range(anchor, value),
                Kind::Pseudorange => Measurement::pseudorange(anchor, value),
                Kind::Signal => Measurement::signal(anchor, value, PATH_LOSS),
            })
            .collect()
    }

    /// Predicted less measured, with the best clock offset for pseudoranges.
    fn errors(&self, point: &[f64]) -> DVector<f64> {
        let error = |i: usize, _| match (self.kind, distance(&self.anchors[i], point)) {
            (Kind::Signal, distance) => PATH_LOSS.strength(distance) - self.values[i],
            (_, distance) => distance - self.values[i],
        };
        let errors = DVector::from_fn(self.values.len(), error);
        if self.kind == Kind::Pseudorange { errors.add_scalar(-errors.mean()) } else { errors }
    }

    pub fn cost(&self, point: &[f64]) -> f64 {
        self.errors(point).norm_squared()
    }

    /// Levenberg-Marquardt with a numerical Jacobian.
    fn descend<const D: usize>(&self, mut point: SVector<f64, D>) -> SVector<f64, D> {
        let mut damping = 1e-2;
        for _ in 0..200 {
            let errors = self.errors(point.as_slice());
            let columns: [_; D] = std::array::from_fn(|axis| {
                let mut nudged = point;
                nudged[axis] += 1e-6;
                (self.errors(nudged.as_slice()) - &errors) * 1e6
            });
            let normal = SMatrix::<f64, D, D>::from_fn(|i, j| columns[i].dot(&columns[j]));
            let gradient = SVector::<f64, D>::from_fn(|i, _| columns[i].dot(&errors));
            let Some(factors) = (normal + SMatrix::identity() * damping).cholesky() else { break };
            let step = factors.solve(&gradient);
            if self.cost((point - step).as_slice()) < errors.norm_squared() {
                (point, damping) = (point - step, damping / 3.0);
            } else {
                damping *= 5.0;
            }
            if step.norm() < 1e-5 {
                break;
            }
        }
        point
    }

    /// The best of the minima reached from a grid that overhangs the layout.
    fn multi_start<const D: usize>(&self, layout: Layout, per_axis: usize) -> Vec<f64> {
        let start = |cell: usize| {
            SVector::<f64, D>::from_fn(|axis, _| {
                let share =
                    (cell / per_axis.pow(axis as u32) % per_axis) as f64 / (per_axis - 1) as f64;
                match layout {
                    Layout::Spread => 150.0 * share - 25.0,
                    Layout::Ceiling if axis + 1 == D => 12.0 * share - 3.0,
                    Layout::Ceiling => 30.0 * share - 5.0,
                }
            })
        };
        let minima =
            (0..per_axis.pow(D as u32)).map(|cell| self.descend(start(cell)).as_slice().to_vec());
        minima.min_by(|a, b| self.cost(a).total_cmp(&self.cost(b))).unwrap()
    }

    /// The best minimum of a dense multi-start, in two or three dimensions.
    pub fn best_minimum(&self, layout: Layout) -> Vec<f64> {
        match self.truth.len() {
            2 => self.multi_start::<2>(layout, 7),
            _ => self.multi_start::<3>(layout, 4),
        }
    }

    /// Whether `point` costs more than `best`, and is more than 10 cm from it.
    pub fn is_worse(&self, point: &[f64], best: &[f64]) -> bool {
        self.cost(point) > self.cost(best) * (1.0 + 1e-6) + 1e-12 && distance(point, best) > 0.1
    }
}
