//! Slow, plain solvers that share nothing with the planner.

use hustings::placement::{Latencies, Plan};

/// Stands for a link that is not allowed. It outweighs any plan in these tests.
pub const FORBIDDEN: f64 = 1e8;

#[track_caller]
pub fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() <= 1e-7 * (1.0 + expected), "{actual} is not {expected}");
}

pub fn total(plan: &Plan, cost: impl Fn(usize, usize) -> f64) -> f64 {
    plan.assignment().iter().enumerate().map(|(node, &head)| cost(node, head)).sum()
}

pub fn worst_latency(plan: &Plan, network: &Latencies) -> f64 {
    let links = plan.assignment().iter().enumerate();
    links.map(|(node, &head)| network.between(node, head)).fold(0.0, f64::max)
}

pub fn farthest(network: &Latencies, heads: &[usize]) -> f64 {
    let nearest =
        |node| heads.iter().map(|&head| network.between(node, head)).fold(f64::MAX, f64::min);
    (0..network.nodes()).map(nearest).fold(0.0, f64::max)
}

/// Latency as a cost, under a limit.
pub fn limited(network: &Latencies, limit: f64) -> impl Fn(usize, usize) -> f64 + Copy {
    move |node, head| {
        Some(network.between(node, head)).filter(|&it| it <= limit).unwrap_or(FORBIDDEN)
    }
}

/// Every set of `count` of the nodes.
pub fn subsets(nodes: usize, count: usize) -> impl Iterator<Item = Vec<usize>> {
    let masks = (0_u32..1 << nodes).filter(move |mask| mask.count_ones() as usize == count);
    masks.map(move |mask| (0..nodes).filter(|node| mask >> node & 1 == 1).collect())
}

/// The least cost of any plan, from listing every one.
pub fn brute_force(
    nodes: usize,
    count: usize,
    capacity: usize,
    cost: impl Fn(usize, usize) -> f64,
) -> f64 {
    let plans = subsets(nodes, count).map(|heads| least_with(&heads, nodes, |_| capacity, &cost));
    plans.fold(f64::INFINITY, f64::min)
}

/// The least cost with these super-peers, from listing every assignment.
pub fn least_with(
    heads: &[usize],
    nodes: usize,
    capacity: impl Fn(usize) -> usize,
    cost: impl Fn(usize, usize) -> f64,
) -> f64 {
    fn least(
        rest: &[usize],
        rooms: &mut [(usize, usize)],
        cost: &dyn Fn(usize, usize) -> f64,
    ) -> f64 {
        let Some((&node, rest)) = rest.split_first() else { return 0.0 };
        let mut best = f64::INFINITY;
        for at in 0..rooms.len() {
            if rooms[at].1 > 0 {
                rooms[at].1 -= 1;
                best = best.min(cost(node, rooms[at].0) + least(rest, rooms, cost));
                rooms[at].1 += 1;
            }
        }
        best
    }
    let rest: Vec<usize> = (0..nodes).filter(|node| !heads.contains(node)).collect();
    let mut rooms: Vec<_> = heads.iter().map(|&head| (head, capacity(head))).collect();
    heads.iter().map(|&head| cost(head, head)).sum::<f64>() + least(&rest, &mut rooms, &cost)
}

/// The least cost with the super-peers of `plan`, from matching nodes to single places.
pub fn best_assignment(plan: &Plan, capacity: usize, cost: impl Fn(usize, usize) -> f64) -> f64 {
    let places: Vec<usize> = plan.super_peers().flat_map(|head| vec![head; capacity]).collect();
    let ordinary = plan.assignment().iter().enumerate().filter(|(node, head)| node != *head);
    let rows: Vec<Vec<f64>> =
        ordinary.map(|(node, _)| places.iter().map(|&head| cost(node, head)).collect()).collect();
    plan.super_peers().map(|head| cost(head, head)).sum::<f64>() + hungarian(&rows, places.len())
}

/// The cheapest way to give each row a column of its own.
fn hungarian(rows: &[Vec<f64>], columns: usize) -> f64 {
    let (mut row_duals, mut column_duals) = (vec![0.0; rows.len()], vec![0.0; columns]);
    let mut holders: Vec<Option<usize>> = vec![None; columns];
    for new in 0..rows.len() {
        let (mut slack, mut via) = (vec![f64::INFINITY; columns], vec![None; columns]);
        let (mut in_tree, mut row, mut last) = (vec![false; columns], Some(new), None);
        while let Some(from) = row {
            let outside = || (0..columns).filter(|&column| !in_tree[column]);
            for column in outside() {
                let reduced = rows[from][column] - row_duals[from] - column_duals[column];
                if reduced < slack[column] {
                    (slack[column], via[column]) = (reduced, last);
                }
            }
            let next = outside().min_by(|&a, &b| slack[a].total_cmp(&slack[b])).unwrap();
            let step = slack[next];
            row_duals[new] += step;
            for column in 0..columns {
                if in_tree[column] {
                    row_duals[holders[column].unwrap()] += step;
                    column_duals[column] -= step;
                } else {
                    slack[column] -= step;
                }
            }
            (in_tree[next], row, last) = (true, holders[next], Some(next));
        }
        while let Some(column) = last {
            last = via[column];
            holders[column] = last.map_or(Some(new), |earlier| holders[earlier]);
        }
    }
    holders.iter().enumerate().filter_map(|(column, row)| Some(rows[(*row)?][column])).sum()
}
