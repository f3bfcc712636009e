//! The numbers for the four requirements.

use crate::networks::{cases, config};
use crate::twins::{assert_close, farthest, subsets, total, worst_latency};
use hustings::placement::{Latencies, Planner, Quota};
use proptest::prelude::*;

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_best_spread_of_a_tiny_network_is_exact(case in cases(1..=12)) {
        let network = case.network();
        let summary = case.planner().plan(&network).unwrap().summary(&network);
        let spreads = subsets(case.nodes, case.count).map(|heads| farthest(&network, &heads));
        let best = spreads.fold(f64::MAX, f64::min);
        assert_close(summary.best_farthest_at_least, best);
        assert_close(summary.best_farthest_at_most, best);
        assert!(summary.is_optimal);
    }

    #[test]
    fn the_summary_matches_a_direct_count(case in cases(2..=100)) {
        let network = case.network();
        let plan = case.planner().plan(&network).unwrap();
        let summary = plan.summary(&network);
        let ordinary = (case.nodes - case.count) as f64;
        assert_close(summary.mean_latency * ordinary, total(&plan, |a, b| network.between(a, b)));
        assert_eq!(summary.max_latency, worst_latency(&plan, &network));
        assert_eq!(summary.farthest, farthest(&network, &Vec::from_iter(plan.super_peers())));
        assert_eq!((summary.nodes, summary.super_peers), (case.nodes, case.count));
    }
}

#[test]
fn loads_count_only_ordinary_nodes() {
    let line = Latencies::from_points(1, vec![0.0, 1.0, 2.0, 3.0, 4.0, 100.0]).unwrap();
    let summary = Planner::new(Quota::Count(2), 4).plan(&line).unwrap().summary(&line);
    assert_eq!((summary.min_load, summary.max_load, summary.load_deviation), (0, 4, 2.0));
}
