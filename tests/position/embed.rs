//! Network coordinates, and `hustings embed`.

use crate::hustings;
use crate::synthetic::{distance, quantile};
use hustings::position::Embedding;
use hustings::table::Table;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const RTT: &str = include_str!("../../examples/data/rtt.csv");

/// The median relative error on all pairs of a plane with heights, from a share of them of which
/// some take a detour.
fn median_error(nodes: usize, measured: f64, detours: f64) -> f64 {
    let mut random = Pcg64::seed_from_u64(1);
    let truth: Vec<[f64; 3]> = (0..nodes).map(|_| random.random()).collect();
    let time = |a: usize, b: usize| {
        100.0 * distance(&truth[a][..2], &truth[b][..2]) + 9.0 * (truth[a][2] + truth[b][2])
    };
    let pairs = (0..nodes).flat_map(|a| (0..a).map(move |b| (a, b, time(a, b))));
    let probe = |(a, b, time)| {
        random
            .random_bool(measured)
            .then(|| (a, b, if random.random_bool(detours) { 2.0 * time } else { time }))
    };
    let embedding = Embedding::fit(nodes, pairs.clone().filter_map(probe));
    quantile(pairs.map(|(a, b, time)| (embedding.latency(a, b).unwrap() / time - 1.0).abs()), 0.5)
}

#[test]
fn unmeasured_pairs_are_estimated_despite_detours() {
    for (nodes, measured, detours, bound) in
        [(200, 0.15, 0.0, 0.003), (200, 0.15, 0.05, 0.01), (300, 1.0, 0.05, 0.003)]
    {
        let error = median_error(nodes, measured, detours);
        assert!(error < bound, "{nodes} nodes, {measured} measured, {detours} detours: {error}");
    }
}

#[test]
fn times_of_zero_and_a_lone_pair_are_fitted() {
    assert_eq!(Embedding::fit(2, [(0, 1, 0.0)]).latency(0, 1), Some(0.0));
    assert!((Embedding::fit(2, [(0, 1, 7e-4)]).latency(0, 1).unwrap() / 7e-4 - 1.0).abs() < 0.01);
}

#[test]
fn the_coordinates_read_back_as_positions_that_give_the_completed_matrix() {
    let output = |line| {
        Table::from_reader("output", hustings(line, &[("-", RTT)]).stdout.as_bytes()).unwrap()
    };
    let (positions, full) = (
        output("embed -").positions().unwrap(),
        output("embed - --complete").round_trips().unwrap(),
    );
    let given = Table::from_reader("input", RTT.as_bytes()).unwrap().round_trips().unwrap();
    assert_eq!(
        (&positions.names, positions.axes.dimension()),
        (&given.names, Embedding::DIMENSION)
    );
    assert_eq!(full.pairs().count(), 12 * 11 / 2);
    let heights = positions.heights.as_ref().unwrap();
    for (a, b, time) in full.pairs() {
        let estimate = distance(positions.point(a), positions.point(b)) + heights[a] + heights[b];
        assert!((given.get(a, b).unwrap_or(estimate) - time).abs() < 1e-2);
    }
}

#[test]
fn unconnected_groups_are_reported() {
    let files = [("-", "node,a,b,c,d,e\na,,5,,,\nb,,,,,\nc,,,,9,\nd,,,,,\ne,,,,,\n")];
    let run = hustings("embed -", &files);
    assert!(run.code == 1 && run.stderr.contains("3 unconnected groups"), "{}", run.stderr);
    assert_eq!(run.rows().iter().map(|row| &*row["group"]).collect::<String>(), "11223");
    let row = &hustings("embed - --complete", &files).rows()[1];
    assert_eq!([&row["a"], &row["b"], &row["c"]], ["5", "0", ""]);
}

#[test]
fn a_list_of_pairs_is_embedded_and_planned() {
    let rows = hustings("embed @pairs.csv", &[]).rows();
    assert_eq!(rows.iter().map(|row| &*row["node"]).collect::<String>(), "abc");
    let plan = hustings("assign @pairs.csv --count 1 --capacity 2", &[]).stdout;
    assert_eq!(plan, "node,super_peer,latency\na,b,12\nb,b,0\nc,b,16\n");
}
