//! The budget for spread.

use crate::networks::{Case, Shape, cases, config};
use crate::twins::{
    assert_close, best_assignment, farthest, least_with, limited, subsets, total, worst_latency,
};
use hustings::placement::{Latencies, Plan};
use proptest::prelude::*;

fn radius(plan: &Plan, network: &Latencies) -> f64 {
    farthest(network, &Vec::from_iter(plan.super_peers()))
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn a_tiny_plan_has_the_best_spread_within_the_budget(case in cases(2..=9), budget in 0.01..0.5) {
        let network = case.network();
        let cost = limited(&network, f64::INFINITY);
        let allowed = (1.0 + budget) * total(&case.planner().plan(&network).unwrap(), cost);
        let choices = subsets(case.nodes, case.count).filter(|heads| least_with(heads, case.nodes, |_| case.capacity, cost) <= allowed);
        let best = choices.map(|heads| farthest(&network, &heads)).fold(f64::MAX, f64::min);
        let plan = case.planner().spread_budget(budget).plan(&network).unwrap();
        assert!(total(&plan, cost) <= allowed);
        assert_close(radius(&plan, &network), best);
    }

    #[test]
    fn spread_never_gets_worse_or_costs_more_than_the_budget(case in cases(20..=160)) {
        let network = case.network();
        let [cheapest, even] = [0.0, 0.05].map(|budget| case.planner().spread_budget(budget).plan(&network).unwrap());
        let cost = limited(&network, worst_latency(&even, &network));
        case.assert_count_and_capacity(&even);
        assert!(total(&even, cost) <= 1.050_001 * total(&cheapest, |a, b| network.between(a, b)));
        assert!(radius(&even, &network) <= radius(&cheapest, &network));
        assert_close(total(&even, cost), best_assignment(&even, case.capacity, cost));
    }
}

#[test]
fn remote_nodes_are_brought_nearer_and_a_repair_does_not_spend_the_budget_again() {
    let case = Case { shape: Shape::Plane, nodes: 600, count: 30, capacity: 30, seed: 1 };
    let (network, planner) = (case.network(), case.planner().effort(0.2));
    let [cheapest, even] =
        [0.0, 0.05].map(|budget| planner.spread_budget(budget).plan(&network).unwrap());
    assert!(radius(&even, &network) < 0.85 * radius(&cheapest, &network));
    let previous: Vec<_> = even.assignment().iter().copied().map(Some).collect();
    assert_eq!(
        planner.spread_budget(0.05).repair(&network, &previous).unwrap().moves_from(&previous),
        0
    );
}
