//! Super-peers that may serve, and have enough places, where nodes differ in that.

use super::problem::Problem;
use super::tree::Market;
use std::cmp::Reverse;

/// Replaces as few of `heads` as it takes for them to [serve](Problem::can_serve), with nodes
/// nearby where it can. The problem must have such a choice.
pub(super) fn qualify(problem: &Problem, heads: &mut [usize]) {
    if problem.can_serve(heads) {
        return;
    }
    let ordinary = problem.nodes() - heads.len();
    let mut places: usize = heads.iter().map(|&head| problem.places(head)).sum();
    let mut is_head = vec![false; problem.nodes()];
    heads.iter().for_each(|&head| is_head[head] = true);
    let mut roomiest: Vec<usize> = problem.eligible().collect();
    roomiest.sort_by_key(|&node| Reverse(problem.places(node)));

    // At least as many nodes as there are heads have this many places, so reserves never run out.
    let fair = ordinary.div_ceil(heads.len()).min(problem.places(roomiest[heads.len() - 1]));
    let is_reserve = |&node: &usize| !is_head[node] && problem.places(node) >= fair;
    let reserves: Vec<usize> = roomiest.iter().copied().filter(is_reserve).collect();
    let mut market = Market::new(problem, reserves.iter().map(|&node| (node, 0.0)));
    let mut slots: Vec<usize> = (0..heads.len()).collect();
    slots.sort_by_key(|&slot| problem.capacity_of(heads[slot]));
    let mut nearest = Vec::new();
    for &slot in &slots {
        let head = heads[slot];
        if problem.capacity_of(head).is_none_or(|own| own < fair && places < ordinary) {
            market.cheapest(head, 1, f64::INFINITY, &mut nearest);
            market.close(nearest[0].slot);
            heads[slot] = reserves[nearest[0].slot];
            is_head[heads[slot]] = true;
            places = places + problem.places(heads[slot]) - problem.places(head);
        }
    }

    // Where a few nodes hold most of the places, they are needed wherever they are.
    slots.sort_by_key(|&slot| problem.places(heads[slot]));
    for (slot, node) in slots.into_iter().zip(reserves.into_iter().filter(|&node| !is_head[node])) {
        if places < ordinary {
            places = places + problem.places(node) - problem.places(heads[slot]);
            heads[slot] = node;
        }
    }
}
