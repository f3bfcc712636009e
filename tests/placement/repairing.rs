//! Plans that start from a previous one.

use crate::networks::{Case, Shape, cases, config};
use crate::twins::{assert_close, best_assignment, brute_force, total, worst_latency};
use hustings::placement::{Latencies, Plan, PlanError, Planner, Quota};
use proptest::prelude::*;

/// The assignment of `plan` among the nodes that `stay`, renumbered, and `joiners` more.
fn after(plan: &Plan, stay: &[usize], joiners: usize) -> Vec<Option<usize>> {
    let heads = stay.iter().map(|&node| stay.binary_search(&plan.assignment()[node]).ok());
    heads.chain(vec![None; joiners]).collect()
}

fn among(network: &Latencies, nodes: &[usize]) -> Latencies {
    Latencies::from_matrix(nodes.len(), |a, b| Some(network.between(nodes[a], nodes[b]))).unwrap()
}

/// A plan for an unrelated network, so that much is worth changing, with a joiner at the end.
fn stale(case: &Case, count: usize) -> Vec<Option<usize>> {
    let nodes = case.nodes - 1;
    let planner = Planner::new(Quota::Count(count.clamp(1, nodes)), nodes).effort(0.0);
    after(
        &planner.plan(&Shape::Plane.network(nodes, case.seed)).unwrap(),
        &Vec::from_iter(0..nodes),
        1,
    )
}

fn with_moves(
    network: &Latencies,
    previous: &[Option<usize>],
    move_cost: f64,
) -> impl Fn(usize, usize) -> f64 + Copy {
    move |node, head| {
        let moves = previous[node].is_some_and(|before| before != head);
        network.between(node, head) + if moves { move_cost } else { 0.0 }
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn tiny_repairs_match_brute_force(case in cases(2..=8), count in 1..5_usize, move_cost in 0.0..50.0) {
        let (network, previous) = (case.network(), stale(&case, count));
        let plan = case.planner().move_cost(move_cost).repair(&network, &previous).unwrap();
        case.assert_count_and_capacity(&plan);
        let cost = with_moves(&network, &previous, move_cost);
        assert_close(total(&plan, cost), brute_force(case.nodes, case.count, case.capacity, cost));
    }

    #[test]
    fn a_repair_assigns_optimally(case in cases(20..=160), growth in 0.5..1.5, move_cost in 0.0..50.0) {
        let (network, previous) = (case.network(), stale(&case, (case.count as f64 * growth) as usize));
        let plan = case.planner().move_cost(move_cost).repair(&network, &previous).unwrap();
        case.assert_count_and_capacity(&plan);
        let cost = with_moves(&network, &previous, move_cost);
        assert_close(total(&plan, cost), best_assignment(&plan, case.capacity, cost));
    }

    #[test]
    fn nothing_moves_if_nothing_changed(case in cases(1..=120)) {
        let network = case.network();
        let plan = case.planner().plan(&network).unwrap();
        let previous = after(&plan, &Vec::from_iter(0..case.nodes), 0);
        let repaired = case.planner().seed(1).repair(&network, &previous).unwrap();
        assert_eq!(repaired.assignment(), plan.assignment());
    }
}

#[test]
fn churn_moves_few_nodes_and_costs_little_latency() {
    let world = Shape::Plane.network(420, 3);
    let planner = Planner::new(Quota::Fraction(0.05), 24).effort(0.1);
    let plan = planner.plan(&among(&world, &Vec::from_iter(0..400))).unwrap();
    let lost: Vec<usize> = plan.super_peers().take(2).collect();
    let stay: Vec<usize> = (0..400).filter(|node| node % 20 != 0 && !lost.contains(node)).collect();
    let network = among(&world, &Vec::from_iter(stay.iter().copied().chain(400..420)));
    let previous = after(&plan, &stay, 20);

    let (repaired, fresh) =
        (planner.repair(&network, &previous).unwrap(), planner.plan(&network).unwrap());
    let latency = |plan| total(plan, |node, head| network.between(node, head));
    assert!(repaired.moves_from(&previous) <= 10, "{} moved", repaired.moves_from(&previous));
    assert!(fresh.moves_from(&previous) > 50);
    assert!(latency(&repaired) < 1.1 * latency(&fresh));
}

#[test]
fn a_repair_meets_a_new_limit() {
    let network = Shape::Plane.network(300, 5);
    let planner = Planner::new(Quota::Count(15), 40).effort(0.1);
    let plan = planner.plan(&network).unwrap();
    let (limit, previous) =
        (0.8 * worst_latency(&plan, &network), after(&plan, &Vec::from_iter(0..300), 0));
    let repaired = planner.max_latency(limit).repair(&network, &previous).unwrap();
    assert!(worst_latency(&repaired, &network) <= limit);
    assert!(repaired.moves_from(&previous) < 150);
}

#[test]
fn a_previous_plan_that_is_none_is_refused() {
    let (network, planner) = (Shape::Plane.network(2, 0), Planner::new(Quota::Count(1), 1));
    for previous in [&[None][..], &[Some(1), None], &[Some(1), Some(0)], &[Some(0), Some(7)]] {
        assert!(matches!(planner.repair(&network, previous), Err(PlanError::Invalid(_))));
    }
}
