//! Logs as people have them.

use crate::synthetic::distance;
use crate::{ROOM, Run, assert_ok_at, hustings};

fn locate(log: &str, flags: &str) -> Run {
    hustings(format!("locate - --anchors @room.csv {flags}").trim(), &[("-", log)])
}

/// A log of a node that is at (3, 4) in the first round and a metre further in each later one.
/// `time` gives the time of each round and anchor, or `None` to leave that reading out.
fn walk(rounds: usize, time: impl Fn(usize, usize) -> Option<String>) -> String {
    let line = |(round, anchor): (usize, usize)| {
        let (name, at) = ROOM[anchor];
        Some(format!("{},tag,{name},{}\n", time(round, anchor)?, distance(&at, &place(round))))
    };
    let readings = (0..rounds).flat_map(|round| (0..4).map(move |anchor| (round, anchor)));
    format!("time,node,anchor,range\n{}", readings.filter_map(line).collect::<String>())
}

fn place(round: usize) -> [f64; 2] {
    [3.0 + round as f64, 4.0]
}

#[track_caller]
fn assert_walks(run: &Run, rounds: usize) {
    assert_eq!(run.rows().len(), rounds, "{}{}", run.stdout, run.stderr);
    run.rows().iter().enumerate().for_each(|(round, row)| assert_ok_at(row, place(round), 1e-4));
}

#[test]
fn a_time_column_gives_a_fix_for_each_time() {
    let rows = hustings("locate @walk.csv --anchors @room.csv", &[]).rows();
    assert_eq!(rows.len(), 7);
    for (second, row) in rows.iter().enumerate() {
        assert_eq!((&*row["node"], &row["time"]), ("tag", &format!("{second}.0")));
        assert_ok_at(row, [3.0 + second as f64 / 2.0, 4.0], 0.1);
    }
}

#[test]
fn times_are_seconds_or_iso_8601_in_any_order() {
    let forms: [fn(usize) -> String; 6] = [
        |round| format!("{}", round as f64 * 4.5 - 9.0),
        |round| format!("171593820{round}.25"),
        |round| format!("2024-05-17T09:30:0{round}.25Z"),
        |round| format!("2024-05-17T0{}:30:0{round}+0{}:00", 9 - round, 9 - round),
        |round| format!("2024-05-1{round} 09:30:00"),
        |round| format!("09:3{round}:00"),
    ];
    for form in forms {
        let log = walk(5, |round, _| Some(form(round)));
        let mut lines: Vec<_> = log.lines().collect();
        lines[1..].reverse();
        let run = locate(&lines.join("\n"), "");
        assert_walks(&run, 5);
        assert_eq!(run.rows()[0]["time"], form(0));
    }
    let apart = walk(3, |round, _| Some(format!("2024-05-1{round},09:30:00")));
    assert_walks(&locate(&format!("date,{apart}"), ""), 3);
}

#[test]
fn times_that_cannot_be_ordered_are_refused() {
    for (second, cause) in
        [("05/06/2024", "ISO 8601"), ("", "missing"), ("2024-05-17", "differ in form")]
    {
        locate(&walk(2, |round, _| Some(["1", second][round].into())), "").assert_says(2, cause);
    }
}

#[test]
fn readings_at_their_own_instants_are_grouped_into_rounds() {
    let at =
        |round: usize, anchor: usize, gap: f64| (round as f64 + anchor as f64 * gap).to_string();
    let even = locate(&walk(6, |round, anchor| Some(at(round, anchor, 0.25))), "");
    assert_walks(&even, 6);
    even.assert_says(0, "grouped into 6 epochs");
    // A burst that lacks its first reading must not take that of the next.
    let bursts =
        walk(6, |round, anchor| ((round % 3, anchor) != (0, 0)).then(|| at(round, anchor, 0.01)));
    assert_walks(&locate(&bursts, ""), 6);
    assert_eq!(locate(&bursts, "--epoch 1.5").rows().len(), 3);
}

#[test]
fn missing_readings_are_counted_and_skipped() {
    let run = hustings("locate @failed-reading.csv --anchors @room.csv", &[]);
    assert_ok_at(&run.rows()[0], [4.0, 3.0], 0.01);
    run.assert_says(0, "1 reading is missing");

    let log =
        "node,anchor,range,sigma\nmute,a,NaN,\nmute,b,n/a,\ntag,a,5,1\ntag,b,6.71,1\ntag,d,6.4,1\n";
    let run = locate(log, "");
    run.assert_says(0, "2 readings are missing");
    assert_eq!((&*run.rows()[0]["node"], &*run.rows()[0]["status"]), ("mute", "too-few-anchors"));
    assert_ok_at(&run.rows()[1], [4.0, 3.0], 0.01);
    locate("node,anchor,range\ntag,a,\n", "").assert_says(2, "every reading is missing");
}

#[test]
fn every_layout_of_a_log_gives_the_same_fix() {
    assert_ok_at(
        &hustings("locate @wide.csv --anchors @room.csv", &[]).rows()[0],
        [4.0, 3.0],
        0.01,
    );
    let model = "--power -40 --exponent 2";
    let both =
        "node,anchor,rssi,range\nn,a,-53.98,5\nn,b,-56.53,6.71\nn,c,-57.85,7.81\nn,d,-56.13,6.4\n";
    for (log, flags) in [
        ("node,d,battery,b,a,c\nn,6.4,97,6.71,5,\n", ""),
        ("time,a,b,c,d\n0,5,6.71,7.81,6.4\n", ""),
        ("node,a_range,a_rssi,b_range,b_rssi,d_range,d_rssi\nn,5,-9,6.71,-9,6.4,-9\n", ""),
        ("node,a,b,c,d\nn,-53.98,-56.53,-57.85,-56.13\n", model),
        ("node,a,b,c,d\nn,105,106.71,107.81,106.4\n", "--quantity pseudorange"),
        ("node,a,b,c,d\nn,500,671,781,640\nTotal,500,671,781,640\n", "--unit cm"),
        ("Tag,AP,Distance (mm)\nn,a,5000\nn,b,6710\nn,d,6400\n", "--unit mm"),
        (both, ""),
        (both, &format!("--quantity rssi {model}")),
    ] {
        let run = locate(log, flags);
        assert_eq!(run.rows().len(), 1, "{log}{}", run.stderr);
        assert_ok_at(&run.rows()[0], [4.0, 3.0], 0.02);
    }
}

#[test]
fn a_column_that_might_matter_is_not_passed_over_in_silence() {
    locate("node,a,b,C,d\nn,5,6.71,7.81,6.4\n", "").assert_says(0, r#"not used: ["C"]"#);
    locate("node,anchor,range_mm\nn,a,5000\n", "").assert_says(2, "give --unit mm");
    locate("time,mac,anchor,range\n0,n,a,5\n", "").assert_says(2, "lacks a column named node");
}

#[test]
fn a_sigma_is_in_the_unit_of_the_ranges() {
    let metres = locate("node,a,b,c,d\nn,5,6.7,7.8,6.4\n", "--sigma 0.25").stdout;
    assert_eq!(locate("node,a,b,c,d\nn,500,670,780,640\n", "--sigma 25 --unit cm").stdout, metres);
    assert_eq!(locate("node,a,b,c,d,sigma\nn,500,670,780,640,25\n", "--unit cm").stdout, metres);
}

#[test]
fn time_differences_of_arrival_go_in_as_pseudoranges() {
    let log = "node,anchor,pseudorange\nn,a,0\nn,b,1.708204\nn,c,2.81025\nn,d,1.403124\n";
    assert_ok_at(&locate(log, "").rows()[0], [4.0, 3.0], 1e-4);
}
