//! `hustings locate`.

use crate::synthetic::{Kind, PATH_LOSS, Problem, Scene, distance};
use crate::{hustings, numbers};
use rand::SeedableRng;
use rand::seq::SliceRandom;

const RANGES: &str = include_str!("../../examples/data/ranges.csv");
const ANCHORS: &str = include_str!("../../examples/data/anchors.csv");
const SAMPLE: [(&str, &str); 2] = [("r.csv", RANGES), ("a.csv", ANCHORS)];

/// One line for each measurement of two-dimensional problems.
fn lines(problems: &[Problem]) -> Vec<String> {
    let mut lines = Vec::new();
    for (node, problem) in problems.iter().enumerate() {
        for (anchor, (at, value)) in problem.anchors.iter().zip(&problem.values).enumerate() {
            lines.push(format!("n{node},a{anchor},{},{},{value}\n", at[0], at[1]));
        }
    }
    lines
}

#[test]
fn every_node_gets_a_row_and_a_hopeless_one_stops_no_other() {
    let run = hustings("locate r.csv --anchors a.csv", &SAMPLE);
    assert!(run.code == 0 && run.stdout.starts_with("node,x,y,status,"), "{}", run.stderr);
    let rows = run.rows();
    let statuses: Vec<_> = rows.iter().map(|row| row["status"].as_str()).collect();
    assert_eq!(statuses, ["ok", "ok", "ok", "ok", "ok", "ambiguous", "too-few-anchors"]);
    assert!(distance(&numbers(&rows[1], ["x", "y"]), &[17.0, 11.0]) < 0.5);
    assert_eq!(rows[1]["rejected"], "dock");
    assert!(distance(&numbers(&rows[5], ["other_x", "other_y"]), &[9.0, 2.5]) < 0.5);
    assert_eq!((&*rows[6]["x"], &*rows[6]["note"]), ("", "3 anchors are needed"));
}

#[test]
fn a_side_settles_the_mirror_image() {
    let row = &hustings("locate r.csv --anchors a.csv --side above", &SAMPLE).rows()[5];
    assert!(row["status"] == "ok" && distance(&numbers(row, ["x", "y"]), &[9.0, 2.5]) < 0.5);
}

#[test]
fn json_holds_the_same_fixes_with_their_covariances() {
    let run = hustings("locate r.csv --anchors a.csv --json", &SAMPLE);
    let fixes: Vec<serde_json::Value> = serde_json::from_str(&run.stdout).unwrap();
    let rows = hustings("locate r.csv --anchors a.csv", &SAMPLE).rows();
    assert_eq!(fixes.len(), rows.len());
    let [x, sd_y] = numbers(&rows[1], ["x", "sd_y"]);
    assert!((fixes[1]["x"].as_f64().unwrap() - x).abs() < 1e-6);
    assert!((fixes[1]["covariance"][1][1].as_f64().unwrap().sqrt() - sd_y).abs() < 1e-6);
    assert_eq!((&fixes[1]["rejected"][0], &fixes[6]["x"]), (&"dock".into(), &().into()));
}

#[test]
fn the_order_of_rows_changes_no_fix() {
    let problems =
        Scene { anchors: 3..=14, blunders: 0.2, ..Scene::new(2, 0, 0.3) }.problems(5000, 1);
    let mut lines = lines(&problems);
    let locate = |lines: &[String]| {
        let mut rows =
            hustings("locate -", &[("-", &format!("node,anchor,x,y,range\n{}", lines.concat()))])
                .rows();
        rows.sort_by(|a, b| a["node"].cmp(&b["node"]));
        rows
    };
    let in_order = locate(&lines);
    lines.shuffle(&mut rand_pcg::Pcg64::seed_from_u64(1));
    assert_eq!(in_order.len(), 5000);
    for (a, b) in in_order.iter().zip(locate(&lines)) {
        assert_eq!((&a["status"], &a["rejected"]), (&b["status"], &b["rejected"]));
        let columns = ["x", "y", "residual"];
        assert!(distance(&numbers(a, columns), &numbers(&b, columns)) < 1e-5, "{a:?} {b:?}");
    }
}

#[test]
fn signal_strengths_take_a_given_or_a_calibrated_model() {
    let problems = Scene { kind: Kind::Signal, ..Scene::new(2, 5, 0.0) }.problems(6, 1);
    let table = format!("node,anchor,x,y,rssi\n{}", lines(&problems).concat());
    let known =
        |node: usize| format!("n{node},{},{}\n", problems[node].truth[0], problems[node].truth[1]);
    let files = [("m.csv", &*table), ("k.csv", &format!("node,x,y\n{}{}", known(0), known(1)))];
    let given =
        format!("locate m.csv --power {} --exponent {}", PATH_LOSS.power, PATH_LOSS.exponent);
    for line in [&given, "locate m.csv --known k.csv"] {
        let row = &hustings(line, &files).rows()[5];
        assert!(distance(&numbers(row, ["x", "y"]), &problems[5].truth) < 1e-4, "{row:?}");
    }
    let run = hustings("locate m.csv", &files);
    assert!(run.code == 2 && run.stderr.contains("--known"), "{}", run.stderr);
}

#[test]
fn anchors_can_carry_their_own_path_loss() {
    let anchors = "anchor,x,y,power,exponent\na,10,0,-40,2\nb,0,10,-50,3\nc,-10,0,-30,4\n";
    let table = "node,anchor,rssi\nn,a,-60\nn,b,-80\nn,c,-70\n";
    let row = &hustings("locate - --anchors a.csv", &[("-", table), ("a.csv", anchors)]).rows()[0];
    assert_eq!(numbers(row, ["x", "y"]), [0.0, 0.0]);
}

#[test]
fn bad_input_exits_2_and_names_its_cause() {
    let bad = format!("{RANGES}cart,gate,far\n");
    for (line, cause) in [
        ("locate bad.csv --anchors a.csv", "bad.csv, line 34, column 3"),
        ("locate none.csv", "none.csv"),
        ("locate r.csv", "no table of anchors"),
        ("locate r.csv --anchors a.csv --height -1", "no z or alt"),
        ("locate r.csv --anchors a.csv --sigma 0", "positive"),
        ("locate r.csv --anchors a.csv --power -40", "only for an rssi column"),
        ("locate r.csv --anchors a.csv --known a.csv", "lacks a column named node"),
        ("locate r.csv --anchors a.csv --track", "needs a time column"),
        ("locate r.csv --anchors a.csv --epoch 1", "no time column"),
        ("locate r.csv --anchors a.csv --bounds 0,0,9", "four numbers"),
        ("locate r.csv --anchors a.csv --bounds 9,0,0,9", "below its upper bound"),
        ("locate r.csv --anchors a.csv --quantity rssi", "lacks a column named rssi"),
        ("locate r.csv --anchors a.csv --plot none/p.svg", "cannot write none/p.svg"),
    ] {
        let run = hustings(line, &[SAMPLE[0], SAMPLE[1], ("bad.csv", &bad)]);
        assert!(
            run.code == 2 && run.stdout.is_empty() && run.stderr.contains(cause),
            "{line}: {}",
            run.stderr
        );
    }
}

#[test]
fn names_stay_text_in_the_table_and_the_plot() {
    let ranges = RANGES.replace("forklift", "=cmd()").replace("trolley", "<b>&\u{1}");
    let run = hustings("locate - --anchors a.csv --plot p.svg", &[("-", &ranges), SAMPLE[1]]);
    assert_eq!(run.rows()[0]["node"], "'=cmd()");
    let plot = std::fs::read_to_string(run.folder.path().join("p.svg")).unwrap();
    assert!(plot.contains("&lt;b&gt;&amp;\u{fffd}") && !plot.contains("<b>"));
    assert_eq!(plot.matches("<ellipse").count(), 6);
}
