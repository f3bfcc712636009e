"""Compare `hustings assign` with its peers in one run, and check every plan that it prints.

DATA holds planetlab/rtt.csv, seattle/rtt.csv and synthetic/clusters-{10000,100000}.csv.
Needs GNU time. Times are CPU seconds: of the whole process for hustings, of the solve for a peer.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

# The numerical libraries read these when they load.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import pandas as pd

import peers

CASES = [
    ("planetlab/rtt.csv", 25, 23, peers.lagrangian_then_swaps),
    ("seattle/rtt.csv", 5, 23, peers.lagrangian_then_swaps),
    ("synthetic/clusters-10000.csv", 100, 119, peers.k_means_then_flow),
    ("synthetic/clusters-100000.csv", 1000, 119, peers.k_means_on_blocks),
]


def load(path):
    """Points, or a matrix made symmetric and complete by the planner's rules."""
    values = pd.read_csv(path, index_col=0).to_numpy(float)
    if values.shape[0] != values.shape[1]:
        return values
    measured = np.ma.masked_invalid([values, values.T]).mean(0).filled(np.inf)
    matrix = measured.copy()
    for a, b in zip(*np.where(np.isinf(measured))):
        matrix[a, b] = (measured[a] + measured[b]).min()
    return matrix


def write_clusters(path, nodes):
    """A mixture of 30 round Gaussians, like the smaller synthetic sets."""
    rng = np.random.default_rng(1)
    centres, deviations = rng.uniform(0, 1000, (30, 2)), rng.uniform(10, 50, (30, 1))
    chosen = rng.choice(30, nodes, p=rng.dirichlet([2] * 30))
    points = centres[chosen] + deviations[chosen] * rng.normal(size=(nodes, 2))
    pd.DataFrame(points.round(2), columns=["x", "y"]).to_csv(path, index_label="node")


def run_hustings(binary, path, count, capacity, budget, scratch):
    usage, output = scratch / "usage", scratch / "plan.csv"
    command = ["time", "-f", "%U %S %M", "-o", usage, binary, "assign", path]
    with output.open("w") as sink:
        settings = [f"--count={count}", f"--capacity={capacity}", f"--spread-budget={budget}"]
        subprocess.run(command + settings, stdout=sink, stderr=subprocess.DEVNULL, check=True)
    user, system, kilobytes = map(float, usage.read_text().split())

    plan, values = pd.read_csv(output, index_col="node"), load(path)
    heads, nodes = plan.index.get_indexer(plan.super_peer), len(values)
    assert len(heads) == nodes and (heads[heads] == heads).all()
    assert len(set(heads)) == count and np.bincount(heads).max() <= capacity + 1
    if values.shape[1] == nodes:
        links = values[np.arange(nodes), heads]
    else:
        links = np.linalg.norm(values - values[heads], axis=1)
    result = f"{links.sum() / (nodes - count):.3f} | {links.max():.1f}"
    usage = f"{user + system:.2f} s | {kilobytes / 1024:.0f} MB"
    print(f"| {path.parent.name}/{path.name} | budget {budget} | {result} | {usage} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--binary", default="target/release/hustings")
    args = parser.parse_args()
    print("| Input | Method | Mean | Highest | Time | Memory |\n|---|---|--:|--:|--:|--:|")
    for name, count, capacity, peer in CASES:
        values, start = load(args.data / name), time.process_time()
        mean = peer(values, count, capacity) / (len(values) - count)
        seconds = time.process_time() - start
        print(f"| {name} | {peer.__name__} | {mean:.3f} | | {seconds:.2f} s | |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        million = scratch / "clusters-1000000.csv"
        write_clusters(million, 1_000_000)
        inputs = [(args.data / name, count, capacity) for name, count, capacity, _ in CASES]
        for path, count, capacity in inputs + [(million, 10_000, 119)]:
            for budget in (0, 0.05):
                run_hustings(args.binary, path, count, capacity, budget, scratch)


if __name__ == "__main__":
    main()
