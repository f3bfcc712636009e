use crate::{assert_holds_and_reaches, check, scenario, violated};
use hustings::Condition;
use hustings::Verdict;
use hustings::protocols::positioning::{self, Measures};
use hustings::runtime::Settings;
use rand::{RngExt, SeedableRng};

#[test]
fn nodes_turn_to_other_landmarks_and_to_each_other() {
    let report = check("positioning", "nodes = 6\ncrashes = 2\nparams.landmarks = 4");
    assert_holds_and_reaches(&report, &["landmark-replaced", "node-serves-as-landmark"]);
}

#[test]
fn the_defaults_position_every_node_at_every_size() {
    for nodes in 3..=8 {
        let properties = "property = ['independent', 'accurate', 'all-positioned']";
        let report = check("positioning", &format!("nodes = {nodes}\n{properties}"));
        assert_holds_and_reaches(&report, &["fix-found"]);
    }
}

#[test]
fn the_noise_reaches_the_position() {
    let with = |noise| {
        check("positioning", &format!("nodes = 5\nparams = {{ tolerance = 1, noise = {noise} }}"))
    };
    assert_holds_and_reaches(&with("[0]"), &["fix-found"]);
    assert_eq!(violated(&with("[-3, 3]")), ["accurate"]);
}

#[test]
fn a_chain_of_fixes_ends_at_max_hops() {
    // Each node hears only the two before it and the two after it.
    let chain = |hops| {
        let params =
            "positions = [[0], [10], [20], [30], [40]]\nlandmarks = 2\nreach = 25\nnoise = [0]";
        let properties = "property = ['accurate', 'positioned', 'all-positioned']";
        check(
            "positioning",
            &format!("nodes = 5\n{properties}\n[params]\n{params}\nmax-hops = {hops}"),
        )
    };
    assert_eq!(violated(&chain(2)), ["all-positioned"]);
    assert_holds_and_reaches(&chain(3), &["node-serves-as-landmark"]);
}

#[test]
fn errors_are_measured() {
    // Rounding moves the last two nodes by 2 and by 4, and from 34 apart to 40.
    let measured = Condition::cluster(|nodes| {
        let it = Measures::of(nodes);
        (it.live, it.positioned) == (2, 2)
            && (it.median_error, it.max_error) == (Some(2.0), Some(4.0))
            && it.median_relative_error == Some(6.0 / 34.0)
    });
    let params =
        "positions = [[0], [200], [72], [106]]\nlandmarks = 2\nnoise = [0]\nresolution = 10";
    let line = scenario(&format!("nodes = 4\n[params]\n{params}"));
    positioning::protocol().eventually("measured", measured).assert_holds(&line);
}

#[test]
fn it_holds_on_random_maps_and_beside_a_landmark() {
    let (mut rng, mut fixed) = (rand_pcg::Pcg64Mcg::seed_from_u64(1), 0);
    for case in 0..300 {
        let (dimension, side) = (2 + case % 2, [30, 100, 1000][case % 3]);
        let landmarks = dimension + rng.random_range(1..=2);
        let mut point = |side: i32| (0..dimension).map(|_| rng.random_range(0..=side)).collect();
        let mut positions: Vec<Vec<i32>> = (0..=landmarks).map(|_| point(side)).collect();
        positions.push(positions[1].iter().zip(point(2)).map(|(at, off)| at + off).collect());
        let params = format!("landmarks = {landmarks}\npositions = {positions:?}");
        let report =
            check("positioning", &format!("nodes = {}\n[params]\n{params}", landmarks + 2));
        assert_eq!(report.verdict(), Verdict::Holds, "{params}\n{report}");
        fixed += usize::from(report.witnesses[0].reached == Some(true));
    }
    assert!(fixed > 280, "only {fixed} maps gave a fix");
}

#[test]
fn a_hundred_thousand_nodes_find_their_positions() {
    let simulator =
        positioning::protocol().simulator(&scenario("nodes = 100_000"), &Settings::default());
    let summary = simulator.unwrap().summary(1, 1.try_into().ok(), &|| ());
    assert_eq!(summary.verdict(), Verdict::Holds, "{summary}");
    assert_eq!(summary.measures["nodes without a position"].max, 0.0);
    assert!(summary.measures["median relative error of a pair"].max < 0.01, "{summary}");
}
