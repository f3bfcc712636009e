//! Seeded networks of every kind, and requests to make of them.

use hustings::placement::{Latencies, Plan, Planner, Quota};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use std::ops::RangeInclusive;

pub fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(6);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Plane,
    /// Many nodes at each of a few places.
    Duplicates,
    /// Eight dimensions, with heights.
    Embedding,
    Globe,
    /// Whole numbers with many ties, and no triangle inequality.
    Matrix,
}

pub const SHAPES: [Shape; 5] =
    [Shape::Plane, Shape::Duplicates, Shape::Embedding, Shape::Globe, Shape::Matrix];

impl Shape {
    pub fn network(self, nodes: usize, seed: u64) -> Latencies {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        // Squaring crowds the nodes into one corner, so that capacities bind.
        let mut values = |each: usize| -> Vec<f64> {
            (0..nodes * each).map(|_| 80.0 * rng.random::<f64>().powi(2)).collect()
        };
        let network = match self {
            Self::Plane => Latencies::from_points(2, values(2)),
            Self::Duplicates => {
                Latencies::from_points(2, values(2).iter().map(|x| (x / 30.0).floor()).collect())
            }
            Self::Embedding => Latencies::from_points_with_heights(8, values(8), values(1)),
            Self::Globe => Latencies::from_geographic(
                values(2).chunks(2).map(|at| [at[0], 170.0 + 3.0 * at[1]]),
            ),
            Self::Matrix => {
                let cells = values(nodes);
                Latencies::from_matrix(nodes, |from, to| Some(cells[from * nodes + to].floor()))
            }
        };
        network.unwrap()
    }
}

/// A request whose count and capacity can be met.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub shape: Shape,
    pub nodes: usize,
    pub count: usize,
    pub capacity: usize,
    pub seed: u64,
}

pub fn cases(nodes: RangeInclusive<usize>) -> impl Strategy<Value = Case> {
    let slack = prop_oneof![Just(0), 0..3_usize, 0..20_usize];
    (prop::sample::select(&SHAPES), nodes, 0.0..1.0_f64, slack, any::<u64>()).prop_map(
        |(shape, nodes, share, slack, seed)| {
            let count = 1 + (share * share * nodes as f64) as usize;
            Case { shape, nodes, count, capacity: (nodes - count).div_ceil(count) + slack, seed }
        },
    )
}

impl Case {
    pub fn network(&self) -> Latencies {
        self.shape.network(self.nodes, self.seed)
    }

    /// A planner in a hurry: what it promises must hold at any effort.
    pub fn planner(&self) -> Planner<'static> {
        Planner::new(Quota::Count(self.count), self.capacity).seed(self.seed).effort(0.01)
    }

    #[track_caller]
    pub fn assert_count_and_capacity(&self, plan: &Plan) {
        let assignment = plan.assignment();
        assert_eq!(assignment.len(), self.nodes);
        assert!(assignment.iter().all(|&head| assignment[head] == head));
        assert_eq!(plan.super_peers().count(), self.count);
        let mut sizes = vec![0; self.nodes];
        assignment.iter().for_each(|&head| sizes[head] += 1);
        assert!(sizes.iter().all(|&size| size <= self.capacity + 1));
    }
}
