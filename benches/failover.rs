//! Real `bully-lease` processes under random faults, against the worst case that `check` proves.
//!
//! It fails if two terms of office overlap, or if the nodes are ever slower than proved to agree.

#[path = "../tests/runtime/rig/mod.rs"]
mod rig;

use hustings::protocols::bully_lease;
use hustings::{Options, Scenario, TIMEOUT, Verdict};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rig::{Fault, Rig};
use std::time::Duration;

const NODES: usize = 3;
/// The clusters run side by side, and each has every kind of fault so many times.
const CLUSTERS: u64 = 4;
const REPEATS: usize = 10;

/// Does a fault to a node for some time, and returns how long the nodes then take to agree.
type Trial = fn(&mut Rig, usize, Duration) -> Duration;

/// Each kind of fault, with the scenario that covers it.
const KINDS: [(&str, &str, Trial); 6] = [
    ("crash", "crashes = 1", |rig, node, wait| {
        std::thread::sleep(wait / 10);
        rig.kill(node);
        let took = rig.settle();
        rig.start(node);
        rig.settle();
        took
    }),
    ("pause", "pauses = 1", |rig, node, time| after(rig, Fault::Pause(node), time)),
    ("isolation", "partitions = 1", |rig, node, time| after(rig, Fault::Isolate(node), time)),
    ("one-way cut", "partitions = 1", |rig, node, time| after(rig, Fault::Deafen(node), time)),
    ("loss", "losses = 'unlimited'", |rig, _, time| after(rig, Fault::Loss, time)),
    ("restarts", "crashes = 2\nrecoveries = 2", |rig, node, time| {
        after(rig, Fault::Restarts(node, 2), time)
    }),
];

fn after(rig: &mut Rig, fault: Fault, lasting: Duration) -> Duration {
    rig.inflict(fault, lasting);
    rig.settle()
}

fn proved(faults: &str) -> Duration {
    let scenario = format!("nodes = {NODES}\nmax-delay = '20ms'\n{faults}");
    let scenario: Scenario = toml::from_str(&scenario).unwrap();
    let report = bully_lease::protocol().system(&scenario).unwrap().check(&Options::default());
    assert_eq!(report.verdict(), Verdict::Holds, "{report}");
    report.property("converges").unwrap().worst_case.as_ref().unwrap().at_most
}

/// The time after each fault, with the index of its kind, and how many terms of office there were.
fn measure(seed: u64) -> (Vec<(usize, Duration)>, usize) {
    let (mut rng, mut rig) = (Pcg64Mcg::seed_from_u64(seed), Rig::new("", NODES, TIMEOUT.start));
    let trial = |kind: usize| {
        // Half of the faults hit the coordinator.
        let node = rng.random_range(0..2 * (NODES - 1)).min(NODES - 1);
        (kind, KINDS[kind].2(&mut rig, node, TIMEOUT.start.mul_f64(rng.random_range(0.2..3.0))))
    };
    let times = (0..REPEATS).flat_map(|_| 0..KINDS.len()).map(trial).collect();
    (times, rig.ledger.terms)
}

fn main() {
    let clusters: Vec<_> =
        (0..CLUSTERS).map(|seed| std::thread::spawn(move || measure(seed))).collect();
    let (times, terms): (Vec<_>, Vec<_>) =
        clusters.into_iter().map(|it| it.join().unwrap()).unzip();
    println!("{} terms of office, and none overlapped\n", terms.iter().sum::<usize>());
    println!("| Fault | Times | Slowest, ms | Proved worst case, ms |\n|---|--:|--:|--:|");
    let mut is_within = true;
    for (index, (name, faults, _)) in KINDS.into_iter().enumerate() {
        let of_kind = || times.iter().flatten().filter(|(kind, _)| *kind == index);
        let (slowest, bound) = (of_kind().map(|&(_, time)| time).max().unwrap(), proved(faults));
        let count = of_kind().count();
        println!("| {name} | {count} | {} | {} |", slowest.as_millis(), bound.as_millis());
        is_within &= slowest <= bound;
    }
    assert!(is_within, "the processes were slower than the proved worst case");
}
