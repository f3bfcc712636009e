//! `hustings assign`, as a user runs it.

use assert_cmd::cargo::cargo_bin_cmd;
use std::fs;

const LINE: &str = "node,x,y\na,0,0\nb,1,0\nc,2,0\nd,10,0\ne,11,0\nf,12,0\n";

/// The exit code, the output and the diagnostics, from a run in `folder`.
fn assign_in(folder: &tempfile::TempDir, input: &str, flags: &str) -> (i32, String, String) {
    let mut command = cargo_bin_cmd!("hustings");
    command.current_dir(folder).args(["assign", "-"]).args(flags.split(' ')).write_stdin(input);
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn assign(input: &str, flags: &str) -> (i32, String, String) {
    assign_in(&tempfile::tempdir().unwrap(), input, flags)
}

#[test]
fn prints_the_plan_and_the_four_requirements() {
    let (code, plan, report) = assign(LINE, "--fraction 0.3 --capacity 2");
    assert_eq!(code, 0);
    assert_eq!(plan, "node,super_peer,latency\na,b,1\nb,b,0\nc,b,1\nd,e,1\ne,e,0\nf,e,1\n");
    assert_eq!(
        report,
        "latency     mean 1.000 (optimal), highest 1.000\n\
         spread      farthest node 1.000 (best achievable 1.000), load 2.0 ± 0.0\n\
         proportion  2 of 6 nodes (33.33%)\n\
         capacity    loads from 2 to 2, of 2 allowed\n"
    );
}

#[test]
fn reads_matrices_heights_and_geographic_positions() {
    for (input, row) in [
        (",a,b,c\na,0,10,\nb,20,0,4\nc,,,0\n", "a,b,15\n"),
        ("node,x,y,height\na,0,0,1\nb,3,4,2\nc,6,8,1\n", "a,b,8\n"),
        ("node,lat,lon\na,0,179\nb,0,180\nc,0,-179\n", "c,b,111.19"),
    ] {
        let (_, plan, report) = assign(input, "--count 1 --capacity 2");
        assert!(plan.contains(row), "{plan}{report}");
    }
}

#[test]
fn an_infeasible_request_exits_1_and_a_senseless_one_2() {
    for (flags, expected_code, message) in [
        ("--count 1 --capacity 2", 1, "a count of at least 2 or a capacity of at least 5"),
        ("--count 2 --capacity 2 --max-latency 0.5", 1, "a limit of 1 can be met"),
        ("--count 7 --capacity 2", 1, "7 super-peers cannot be chosen from 6 nodes"),
        ("--fraction 5 --capacity 2", 2, "at most 1"),
        ("--capacity 2", 2, "--count"),
    ] {
        let (code, plan, report) = assign(LINE, flags);
        assert_eq!((code, plan.as_str()), (expected_code, ""));
        assert!(report.contains(message), "{report}");
    }
}

#[test]
fn repairs_its_own_output() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("plan.csv"), assign(LINE, "--count 2 --capacity 2").1).unwrap();
    let changed = LINE.replace("e,11,0", "g,13,0");
    let (_, plan, report) =
        assign_in(&folder, &changed, "--count 2 --capacity 2 --previous plan.csv");
    assert_eq!(plan, "node,super_peer,latency\na,b,1\nb,b,0\nc,b,1\nd,f,2\ng,f,1\nf,f,0\n");
    assert!(report.contains("3 new or orphaned nodes placed, 0 others moved"), "{report}");
}

#[test]
fn names_stay_text_in_the_table_and_the_map() {
    let (folder, input) = (tempfile::tempdir().unwrap(), LINE.replace("b,1", "=<b>\u{ffff},1"));
    let (_, plan, _) = assign_in(&folder, &input, "--count 2 --capacity 2 --svg map.svg");
    assert!(plan.contains("a,'=<b>\u{ffff},1"), "{plan}");
    let map = fs::read_to_string(folder.path().join("map.svg")).unwrap();
    assert!(map.contains("=&lt;b&gt;\u{fffd}") && !map.contains("<b>"));
    roxmltree::Document::parse(&map).unwrap();
}

/// The super-peer of each node, joined.
fn heads(plan: &str) -> String {
    plan.lines().skip(1).filter_map(|line| line.split(',').nth(1)).collect()
}

#[test]
fn gives_up_a_little_of_the_mean_for_spread_by_default() {
    // From c the mean is 3% higher than from b, and e is nearer.
    let line = "node,x,y\nz,-1,0\na,0,0\nb,1,0\nc,2,0\ne,30,0\n";
    assert_eq!(heads(&assign(line, "--count 1 --capacity 4").1), "ccccc");
    assert_eq!(heads(&assign(line, "--count 1 --capacity 4 --spread-budget 0").1), "bbbbb");
}

#[test]
fn honours_the_columns_capacity_and_eligible() {
    let nodes = include_str!("data/capacities.csv");
    let matrix = "node,a,b,c,Eligible\na,0,1,2,yes\nb,1,0,1,FALSE\nc,2,1,0,0\n";
    for (input, flags, expected) in [
        (nodes, "--count 1 --capacity 5", "srv1".repeat(5)),
        (nodes, "--count 1", "srv1".repeat(5)),
        (matrix, "--count 1 --capacity 2", "a".repeat(3)),
    ] {
        assert_eq!(heads(&assign(input, flags).1), expected);
    }
    for (input, flags, expected_code, message) in [
        (nodes, "--count 2 --capacity 5", 1, "from 1 eligible nodes"),
        (nodes, "--count 1 --capacity 3", 1, "places for only 3 of the 4 others"),
        (&nodes.replace("yes", "maybe"), "--count 1", 2, "neither yes nor no"),
        (&nodes.replace("5,", "2.5,"), "--count 1", 2, "whole number"),
        (LINE, "--count 2", 2, "give --capacity"),
    ] {
        let (code, _, report) = assign(input, flags);
        assert!(code == expected_code && report.contains(message), "{report}");
    }
}

#[test]
fn a_total_row_is_no_node_and_a_zero_is_no_time() {
    for (input, flags, expected, note) in [
        (
            include_str!("data/total-row.csv"),
            "--count 2 --capacity 5",
            "aaaddd",
            "\"Total\" is skipped",
        ),
        (
            include_str!("data/zeros.csv"),
            "--count 2 --capacity 3",
            "bbbbffff",
            "count as unmeasured",
        ),
    ] {
        let (_, plan, report) = assign(input, flags);
        assert!(heads(&plan) == expected && report.contains(note), "{plan}{report}");
    }
}
