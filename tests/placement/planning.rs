//! Plans from scratch.

use crate::networks::{Case, SHAPES, Shape, cases, config};
use crate::twins::{
    FORBIDDEN, assert_close, best_assignment, brute_force, limited, total, worst_latency,
};
use hustings::placement::{Latencies, PlanError, Planner, Quota};
use proptest::prelude::*;

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn tiny_plans_match_brute_force(case in cases(1..=9)) {
        let network = case.network();
        let cost = limited(&network, f64::INFINITY);
        let plan = case.planner().plan(&network).unwrap();
        case.assert_count_and_capacity(&plan);
        assert_close(total(&plan, cost), brute_force(case.nodes, case.count, case.capacity, cost));
    }

    #[test]
    fn tiny_plans_under_a_limit_match_brute_force(case in cases(2..=8), share in 0.0..1.0) {
        let network = case.network();
        let limit = share * network.between(0, 1);
        let least = |limit| brute_force(case.nodes, case.count, case.capacity, limited(&network, limit));
        match case.planner().max_latency(limit).plan(&network) {
            Ok(plan) => assert_close(total(&plan, limited(&network, limit)), least(limit)),
            Err(PlanError::LatencyLimit { is_proven, achievable }) => {
                assert!(is_proven && achievable > limit);
                assert!(least(achievable) < FORBIDDEN && least(achievable.next_down()) >= FORBIDDEN);
            }
            Err(other) => panic!("{other}"),
        }
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_assignment_is_optimal_for_the_chosen_super_peers(case in cases(20..=220)) {
        let network = case.network();
        let cost = limited(&network, f64::INFINITY);
        let plan = case.planner().plan(&network).unwrap();
        case.assert_count_and_capacity(&plan);
        assert_close(total(&plan, cost), best_assignment(&plan, case.capacity, cost));
        assert_eq!(case.planner().plan(&network).unwrap(), plan);
    }

    #[test]
    fn a_limit_is_met_or_the_one_suggested_is(case in cases(20..=160), share in 0.3..1.0) {
        let network = case.network();
        let within = |limit| case.planner().effort(0.002).max_latency(limit).plan(&network);
        let mut limit = share * worst_latency(&within(f64::INFINITY).unwrap(), &network);
        let plan = within(limit).unwrap_or_else(|error| {
            let PlanError::LatencyLimit { achievable, .. } = error else { panic!("{error}") };
            assert!(achievable > limit);
            limit = achievable;
            within(limit).unwrap()
        });
        case.assert_count_and_capacity(&plan);
        assert!(worst_latency(&plan, &network) <= limit);
        let cost = limited(&network, limit);
        assert_close(total(&plan, cost), best_assignment(&plan, case.capacity, cost));
    }
}

#[test]
fn large_plans_meet_the_count_and_the_capacity() {
    for shape in SHAPES {
        let nodes = if matches!(shape, Shape::Matrix) { 2_100 } else { 9_000 };
        for (count, slack) in [(3, 0), (90, 0), (90, 20), (1_500, 1)] {
            let capacity = usize::div_ceil(nodes - count, count) + slack;
            let case = Case { shape, nodes, count, capacity, seed: 1 };
            case.assert_count_and_capacity(&case.planner().plan(&case.network()).unwrap());
        }
    }
}

/// Each island is a centre with a ring of nodes around it, so the optimum is known.
#[test]
fn finds_the_centres_of_many_separate_islands() {
    let (islands, ring) = (150, 16);
    let mut coordinates = Vec::new();
    for island in 0..islands {
        let centre = [f64::from(island % 13) * 100.0, f64::from(island / 13) * 100.0];
        coordinates.extend(centre);
        for node in 0..ring {
            let (y, x) = (f64::from(node) * std::f64::consts::TAU / f64::from(ring)).sin_cos();
            coordinates.extend([centre[0] + x, centre[1] + y]);
        }
    }
    let network = Latencies::from_points(2, coordinates).unwrap();
    let plan = Planner::new(Quota::Count(150), 20).effort(0.2).plan(&network).unwrap();
    assert_eq!(Vec::from_iter(plan.super_peers()), Vec::from_iter((0..150).map(|at| at * 17)));
}

#[test]
fn capacity_decides_where_the_super_peers_are() {
    // Without a capacity, the lone far node would be a super-peer of its own.
    let line = Latencies::from_points(1, vec![0.0, 1.0, 2.0, 3.0, 4.0, 100.0]).unwrap();
    let plan = |capacity| Planner::new(Quota::Count(2), capacity).plan(&line).unwrap();
    assert_eq!(plan(4).assignment(), [2, 2, 2, 2, 2, 5]);
    assert_eq!(plan(2).assignment(), [1, 1, 1, 4, 4, 4]);
}

#[test]
fn an_infeasible_request_says_what_would_do() {
    let network = Shape::Plane.network(100, 0);
    let plan =
        |count, capacity| Planner::new(Quota::Count(count), capacity).effort(0.0).plan(&network);
    assert_eq!(
        plan(7, 10),
        Err(PlanError::TooLittleCapacity { least_count: 10, least_capacity: 14 })
    );
    assert!(plan(10, 10).is_ok() && plan(9, 10).is_err());
    assert!(plan(7, 14).is_ok() && plan(7, 13).is_err());
    assert_eq!(plan(101, 1), Err(PlanError::TooFewNodes { count: 101, nodes: 100 }));
    assert!(plan(100, 0).is_ok() && plan(1, usize::MAX).is_ok());
}

#[test]
fn senseless_settings_are_refused() {
    let network = Shape::Plane.network(4, 0);
    let sound = Planner::new(Quota::Count(2), 2);
    let quotas =
        [Quota::Count(0), Quota::Fraction(0.0), Quota::Fraction(1.5), Quota::Fraction(f64::NAN)];
    let others = [
        sound.max_latency(-1.0),
        sound.max_latency(f64::NAN),
        sound.effort(-1.0),
        sound.spread_budget(5.0),
        sound.capacities(&[Some(2)]),
        sound.move_cost(f64::INFINITY),
    ];
    for planner in quotas.map(|quota| Planner::new(quota, 2)).into_iter().chain(others) {
        assert!(matches!(planner.plan(&network), Err(PlanError::Invalid(_))));
    }
}

#[test]
fn a_fraction_rounds_up_as_decimals_do() {
    for percent in 1..=100_usize {
        for nodes in 1..=300 {
            let quota = Quota::Fraction(percent as f64 / 100.0);
            assert_eq!(quota.of(nodes), (percent * nodes).div_ceil(100));
        }
    }
}
