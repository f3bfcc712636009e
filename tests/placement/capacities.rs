//! Nodes with capacities of their own, and nodes that may not be super-peers.

use crate::networks::{Case, Shape, cases, config};
use crate::twins::{assert_close, least_with, limited, subsets, total};
use hustings::placement::{Plan, PlanError};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// A third of the nodes are not eligible, and a tenth have far more room than the rest.
fn capacities(case: &Case) -> Vec<Option<usize>> {
    let mut rng = Pcg64Mcg::seed_from_u64(!case.seed);
    let capacity = |_| {
        let most = if rng.random_bool(0.1) { 4 * case.capacity } else { case.capacity };
        rng.random_bool(0.67).then(|| rng.random_range(0..=most))
    };
    (0..case.nodes).map(capacity).collect()
}

/// A case whose common capacity caps nothing.
fn uncapped(case: Case) -> Case {
    Case { capacity: case.nodes, ..case }
}

#[track_caller]
fn assert_honours(case: Case, plan: &Plan, capacities: &[Option<usize>]) {
    uncapped(case).assert_count_and_capacity(plan);
    for head in plan.super_peers() {
        let load = plan.assignment().iter().filter(|&&other| other == head).count() - 1;
        assert!(Some(load) <= capacities[head], "{head} serves {load} of {:?}", capacities[head]);
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn tiny_plans_match_brute_force(case in cases(1..=9)) {
        let (network, capacities) = (case.network(), capacities(&case));
        let cost = limited(&network, f64::INFINITY);
        let choices = subsets(case.nodes, case.count).filter(|heads| heads.iter().all(|&head| capacities[head].is_some()));
        let costs = choices.map(|heads| least_with(&heads, case.nodes, |head| capacities[head].unwrap(), cost));
        let least = costs.fold(f64::INFINITY, f64::min);
        match uncapped(case).planner().capacities(&capacities).plan(&network) {
            Ok(plan) => {
                assert_honours(case, &plan, &capacities);
                assert_close(total(&plan, cost), least);
            }
            Err(PlanError::TooFewEligible { .. } | PlanError::TooFewPlaces { .. }) => assert!(least.is_infinite()),
            Err(other) => panic!("{other}"),
        }
    }

    #[test]
    fn plans_and_repairs_honour_each_capacity_or_there_is_none(case in cases(20..=200), limit in 20.0..200.0) {
        let (network, capacities) = (case.network(), capacities(&case));
        let mut roomiest: Vec<_> = capacities.iter().flatten().collect();
        roomiest.sort_by(|a, b| b.cmp(a));
        let is_feasible = roomiest.get(..case.count).is_some_and(|it| it.iter().copied().sum::<usize>() + case.count >= case.nodes);
        let before = case.planner().effort(0.0).plan(&network).unwrap();
        let previous: Vec<_> = before.assignment().iter().copied().map(Some).collect();
        let planner = uncapped(case).planner().effort(0.002).capacities(&capacities).spread_budget(0.05);
        for plan in [planner.plan(&network), planner.repair(&network, &previous)] {
            assert_eq!(plan.is_ok(), is_feasible);
            plan.iter().for_each(|plan| assert_honours(case, plan, &capacities));
        }
        planner.max_latency(limit).plan(&network).iter().for_each(|plan| assert_honours(case, plan, &capacities));
    }
}

#[test]
fn large_plans_honour_each_capacity() {
    for count in [20, 300] {
        let case =
            Case { shape: Shape::Plane, nodes: 9_000, count, capacity: 9_000 / count, seed: 1 };
        let capacities = capacities(&case);
        let plan = uncapped(case).planner().capacities(&capacities).plan(&case.network()).unwrap();
        assert_honours(case, &plan, &capacities);
    }
}
