//! Surveyed nodes, and calibrations that are saved and used again.

use crate::synthetic::{PATH_LOSS, distance, gaussian};
use crate::{ROOM, assert_ok_at, hustings, numbers};
use rand::SeedableRng;
use rand_pcg::Pcg64;

const OFFSETS: [f64; 4] = [0.9, -0.4, 0.2, 1.5];
const KNOWN: &str = "node,x,y\nn0,1,1\nn1,2,3\nn2,3,5\n";
const FORMAT_1: &str = include_str!("data/calibration-1.json");

fn place(node: usize) -> [f64; 2] {
    [1.0 + (node % 9) as f64, 1.0 + (2 * node % 7) as f64]
}

/// A log of 40 nodes, whose `reading` follows from the node, the anchor and the distance.
fn log(quantity: &str, reading: impl Fn(usize, usize, f64) -> f64) -> String {
    let mut random = Pcg64::seed_from_u64(1);
    let line = |at: usize| {
        let (node, (name, anchor)) = (at / 4, ROOM[at % 4]);
        let value = reading(node, at % 4, distance(&anchor, &place(node)));
        format!("n{node},{name},{}\n", value + 0.01 * gaussian(&mut random))
    };
    format!("node,anchor,{quantity}\n{}", (0..160).map(line).collect::<String>())
}

fn logs() -> [String; 3] {
    [
        log("range", |_, anchor, distance| distance + OFFSETS[anchor]),
        log("pseudorange", |node, anchor, distance| distance + OFFSETS[anchor] + node as f64),
        log("rssi", |_, anchor, distance| PATH_LOSS.strength(distance) + 4.0 * OFFSETS[anchor]),
    ]
}

#[test]
fn known_nodes_calibrate_each_anchor_and_a_saved_calibration_gives_the_same_fix_alone() {
    for log in logs() {
        let line = "locate - --anchors @room.csv --known k.csv --save-calibration c.json";
        let run = hustings(line, &[("-", &log), ("k.csv", KNOWN)]);
        let rows = run.rows();
        assert_eq!(rows.len(), 40, "{}", run.stderr);
        rows.iter().enumerate().for_each(|(node, row)| assert_ok_at(row, place(node), 0.1));

        let saved = std::fs::read_to_string(run.folder.path().join("c.json")).unwrap();
        let lone: Vec<_> =
            log.lines().filter(|line| line.starts_with("no") || line.starts_with("n22,")).collect();
        let files = [("-", &*lone.join("\n")), ("c.json", &saved)];
        let row = &hustings("locate - --anchors @room.csv --calibration c.json", &files).rows()[0];
        let columns = ["x", "y", "ellipse_major"];
        assert!(distance(&numbers(row, columns), &numbers(&rows[22], columns)) < 1e-4, "{row:?}");
    }
}

#[test]
fn a_known_name_that_matches_nothing_is_reported() {
    let run = |known: &str| {
        hustings(
            "locate - --anchors @room.csv --known k.csv",
            &[("-", &logs()[0]), ("k.csv", known)],
        )
    };
    run(&format!("{KNOWN}N3,4,7\n")).assert_says(0, r#"these nodes have no measurements: ["N3"]"#);
    run("node,x,y\nN3,4,7\n").assert_says(2, "none of the known nodes");
}

#[test]
fn a_calibration_of_format_1_is_read_or_refused_with_its_cause() {
    let locate = |log: &str, calibration: &str| {
        hustings(
            "locate - --anchors @room.csv --calibration c.json",
            &[("-", log), ("c.json", calibration)],
        )
    };
    let ranges = "node,a,b,c,d\nn,6,6.708204,7.31025,6.403124\n";
    let run = locate(ranges, FORMAT_1);
    assert_ok_at(&run.rows()[0], [4.0, 3.0], 1e-4);
    run.assert_says(0, "Gaussian, sigma 0.100");
    locate(ranges, &FORMAT_1.replace("\"d\"", "\"e\"")).assert_says(0, r#"typical: ["d"]"#);
    locate(ranges, &FORMAT_1.replace("\"format\": 1", "\"format\": 2")).assert_says(2, "format 2");
    locate(ranges, &FORMAT_1.replace("0.1", "-0.1")).assert_says(2, "positive");
    locate(ranges, &FORMAT_1[..50]).assert_says(2, "cannot use the calibration c.json");
    locate("node,a,b,c\nn,-50,-60,-70\n", FORMAT_1).assert_says(2, "another quantity");
}
