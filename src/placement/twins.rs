//! The private solvers against exhaustive ones, on problems that users would get solved exactly.

use super::partition::partition;
use super::problem::{Problem, improves, total_cost};
use super::search::Search;
use super::tree::Remoteness;
use super::{Latencies, exact, relaxation};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// Nodes in the plane, with heights.
fn networks(nodes: std::ops::Range<usize>) -> impl Strategy<Value = Latencies> {
    vec(([0.0..100.0, 0.0..100.0], 0.0..10.0), nodes).prop_map(|nodes| {
        let (points, heights): (Vec<[f64; 2]>, _) = nodes.into_iter().unzip();
        Latencies::from_points_with_heights(2, points.concat(), heights).unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_bound_stays_below_the_optimum_and_the_search_reaches_it(
        network in networks(10..16),
        count in 2..6_usize,
        slack in 0..3_usize,
        max_latency in prop_oneof![Just(f64::INFINITY), 30.0..80.0],
    ) {
        let nodes = network.nodes();
        let capacity = (nodes - count).div_ceil(count) + slack;
        let problem = Problem { max_latency, ..Problem::unlimited(&network, count, capacity) };
        let optimum = total_cost(&exact::solve(&problem));

        let mut rng = Pcg64Mcg::seed_from_u64(0);
        let mut clusters = partition(&problem, &Vec::from_iter(0..nodes), &mut rng);
        let mut search = Search::new(problem, &mut rng, &|_| ());
        let bound = relaxation::relax(&mut search, &mut clusters, 400);
        assert!(!improves(optimum, bound), "the bound {bound} is above the optimum {optimum}");
        // Fractions of super-peers can meet a limit that whole ones cannot, so the gap may be wide.
        assert!(max_latency.is_finite() || bound > 0.8 * optimum, "{bound} is far below {optimum}");
        search.anneal(&mut clusters, 1_000_000, bound);
        assert!(!improves(optimum, total_cost(&clusters)));
    }

    #[test]
    fn the_tree_finds_the_most_remote_node(network in networks(1..150)) {
        let mut remoteness = Remoteness::new(&network);
        let mut nearest = vec![f64::INFINITY; network.nodes()];
        for _ in 0..network.nodes() {
            let (farthest, chosen) = (remoteness.farthest(), remoteness.choose_farthest());
            assert_eq!(nearest[chosen], farthest);
            for (node, nearest) in nearest.iter_mut().enumerate() {
                *nearest = nearest.min(network.between(chosen, node));
            }
            assert_eq!(remoteness.farthest(), nearest.iter().copied().fold(0.0, f64::max));
        }
    }
}
