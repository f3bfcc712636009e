"""The methods that the planner is compared with. Each returns the total latency of its plan."""

import numpy as np
from k_means_constrained import KMeansConstrained
from ortools.graph.python import min_cost_flow
from scipy.spatial.distance import cdist


def flow(cost, capacity):
    """Assign rows to columns by min-cost flow. Returns the total and each row's column."""
    rows, columns = cost.shape
    solver = min_cost_flow.SimpleMinCostFlow()
    add = solver.add_arcs_with_capacity_and_unit_cost
    slots, sink = rows + np.arange(columns), rows + columns
    units = np.rint(cost.ravel() * 1000).astype(np.int64)
    arcs = add(np.repeat(np.arange(rows), columns), np.tile(slots, rows), np.ones_like(units), units)
    add(slots, np.full(columns, sink), np.full(columns, capacity), np.zeros(columns, np.int64))
    solver.set_nodes_supplies(np.r_[np.arange(rows), sink], np.r_[np.ones(rows, np.int64), -rows])
    if solver.solve() != solver.OPTIMAL:
        raise ValueError("the capacity is too small")
    chosen = solver.flows(arcs).reshape(rows, columns).argmax(1)
    return cost[np.arange(rows), chosen].sum(), chosen


def assign(matrix, heads, capacity):
    """The total latency of the best assignment to `heads`, and its clusters."""
    rest = np.setdiff1d(np.arange(len(matrix)), heads)
    total, chosen = flow(matrix[np.ix_(rest, heads)], capacity)
    return total, [np.r_[head, rest[chosen == at]] for at, head in enumerate(heads)]


def settle(matrix, heads, capacity):
    """Assign and recentre until nothing improves."""
    best = (np.inf, heads)
    while True:
        total, clusters = assign(matrix, heads, capacity)
        if total >= best[0] - 1e-9:
            return best
        best = (total, heads)
        heads = np.array([nodes[matrix[np.ix_(nodes, nodes)].sum(0).argmin()] for nodes in clusters])
        if (heads == best[1]).all():
            return best


def lagrangian_then_swaps(matrix, count, capacity):
    """4,000 subgradient steps, then 3,000 random swaps."""
    nodes, rng = len(matrix), np.random.default_rng(0)
    best = settle(matrix, rng.choice(nodes, count, replace=False), capacity)
    rewards = np.sort(matrix, 1)[:, (capacity + 1) // 2].copy()
    best_bound, pace, stalled = -np.inf, 2.0, 0
    for step in range(4000):
        reduced = matrix - rewards
        np.fill_diagonal(reduced, 0)
        served = np.argpartition(reduced, capacity, 1)[:, :capacity]
        values = np.minimum(np.take_along_axis(reduced, served, 1), 0)
        worth = values.sum(1) - rewards
        heads = np.argsort(worth)[:count]
        bound = rewards.sum() + worth[heads].sum()
        best_bound, stalled = (bound, 0) if bound > best_bound else (best_bound, stalled + 1)
        if stalled > 40:
            pace, stalled = pace * 0.7, 0
        if step % 10 == 0 and (total := assign(matrix, heads, capacity)[0]) < best[0]:
            best = (total, heads)
        shortfall = 1 - np.bincount(np.r_[served[heads][values[heads] < 0], heads], minlength=nodes)
        if not shortfall.any() or pace < 1e-4:
            break
        rewards += pace * (best[0] - bound) / (shortfall @ shortfall) * shortfall
    for _ in range(3000):
        trial = best[1].copy()
        trial[rng.integers(count)] = rng.choice(np.setdiff1d(np.arange(nodes), trial))
        best = min(settle(matrix, trial, capacity), best, key=lambda plan: plan[0])
    return best[0]


def k_means_clusters(points, count, capacity):
    model = KMeansConstrained(count, size_max=capacity + 1, n_init=1, random_state=0, n_jobs=1)
    labels = model.fit(points).labels_
    return [np.flatnonzero(labels == label) for label in range(count)]


def k_means_then_flow(points, count, capacity):
    """`k-means-constrained`, then the best assignment to the clusters' medoids."""
    clusters = k_means_clusters(points, count, capacity)
    heads = [nodes[cdist(points[nodes], points[nodes]).sum(1).argmin()] for nodes in clusters]
    return flow(cdist(np.delete(points, heads, 0), points[heads]), capacity)[0]


def k_means_on_blocks(points, count, capacity):
    """`k-means-constrained` on blocks of at most 32 clusters, each served by its medoid."""
    if count <= 32:
        clusters = k_means_clusters(points, count, capacity)
        return sum(cdist(points[nodes], points[nodes]).sum(1).min() for nodes in clusters)
    points, half = points[np.argsort(points[:, points.std(0).argmax()])], count // 2
    near, far = np.split(points, [len(points) * half // count])
    return k_means_on_blocks(near, half, capacity) + k_means_on_blocks(far, count - half, capacity)
