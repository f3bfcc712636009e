//! `hustings simulate`.

use crate::{finish, hustings};
use serde_json::Value;
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

const CRASH: &str = "--fault=crash the coordinator at 2 s";

fn simulate(words: &str, more: &[&str]) -> (i32, String, String) {
    finish(hustings().arg("simulate").args(words.split(' ')).args(more))
}

fn json(words: &str, more: &[&str]) -> (i32, Value) {
    let (code, stdout, stderr) = simulate(&format!("{words} --json"), more);
    (code, serde_json::from_str(&stdout).expect(&stderr))
}

#[test]
fn a_pass_has_percentiles_and_never_says_holds() {
    let (code, report) = json("bully-halt --nodes 5 --runs 50", &[CRASH]);
    assert_eq!((code, &report["verdict"], &report["runs"]), (0, &"passed".into(), &50.into()));
    assert_eq!(report["messages_by_kind"]["Halt"]["max"], 6.0);
    let times = ["min", "median", "p90", "max"].map(|it| report["new_coordinator_ms"][it].as_f64());
    assert!(times.is_sorted_by(|a, b| a < b), "{times:?}");
    assert!(!simulate("bully-halt", &[CRASH]).1.contains("holds"));
}

#[test]
fn a_failure_is_repeated_by_its_seed() {
    let model = "bully --crashes 1 --recoveries 1 --property one-coordinator";
    let (code, many) = json(model, &[]);
    let failure = &many["properties"][0];
    let (_, one) = json(&format!("{model} --runs 1 --seed {}", failure["seed"]), &[]);
    assert_eq!(code, 1);
    assert_eq!(one["properties"][0]["trace"], failure["trace"]);
    assert!(failure["trace"]["conclusion"].as_str().unwrap().contains("are coordinator"));
}

#[test]
fn a_long_failure_shows_its_faults_and_its_last_steps() {
    let (code, text, _) =
        simulate("ring --nodes 1000 --runs 1", &[CRASH, "--fault=recover 999 at 20s"]);
    assert_eq!(code, 1);
    assert!(text.contains("   1. node 999 crashes\n2001. node 999 recovers\n"), "{text}");
    assert!(text.contains("nodes 998 and 999 are coordinator"), "{text}");
    assert!(text.len() < 5000, "{text}");
}

#[test]
fn an_endless_election_is_shown_as_a_loop() {
    let words = "chang-roberts --start cold --max-events 1000 --property terminates";
    let (code, text, _) = simulate(words, &["--fault=crash 2 at 1ms"]);
    assert_eq!(code, 1);
    assert!(text.contains("can repeat for ever"), "{text}");
}

#[test]
fn a_storm_is_inconclusive_and_says_why() {
    let (code, text, _) = simulate("bully --nodes 200 --start cold --max-events 50000", &[]);
    assert_eq!(code, 3);
    assert!(text.contains("the limit of 50,000 events") && text.contains("Election most often"));
}

#[test]
fn a_matrix_shows_that_a_timeout_is_too_short() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rtt.csv");
    fs::write(&path, ",a,b,c,d\na,0,5,300,5\nb,5,0,300,5\nc,300,300,0,5\nd,5,5,5,0\n").unwrap();
    let with = |timeout| json(timeout, &[CRASH, "--rtt", path.to_str().unwrap()]);

    let (code, short) = with("bully-halt --timeout 200ms");
    assert_eq!((code, &short["runs_with_early_timeouts"]), (1, &100.into()));
    assert_eq!(short["slowest_round_trip_ms"], 360.0);
    let (code, adequate) = with("bully-halt --timeout 361ms");
    assert_eq!((code, &adequate["runs_with_early_timeouts"]), (0, &0.into()));
    assert_eq!(adequate["scenario"]["nodes"], 4);

    fs::write(&path, ",a,b,c\na,0,5,\nb,5,0,1\nc,,1,0\n").unwrap();
    let (code, _, error) = simulate("bully --rtt", &[path.to_str().unwrap()]);
    assert_eq!(code, 2);
    assert!(error.contains(r#"no round-trip time between "a" and "c""#), "{error}");
}

#[test]
fn a_matrix_is_also_the_map_of_the_super_peers() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rtt.csv");
    fs::write(&path, ",a,b,c,d\na,0,4,20,9\nb,4,0,6,9\nc,20,6,0,9\nd,9,9,9,0\n").unwrap();
    let (code, report) = json("super-peer --runs 5", &[CRASH, "--rtt", path.to_str().unwrap()]);
    let worst = |name: &str| report["measures"][name]["max"].as_f64().unwrap();
    assert_eq!((code, &report["new_coordinator_ms"]["samples"]), (0, &5.into()));
    // Of the three that are left, the one in the middle serves the others.
    let names = ["mean latency", "farthest from a super-peer", "highest load", "unserved nodes"];
    assert_eq!(names.map(worst), [5.0, 6.0, 2.0, 0.0]);
}

#[test]
fn a_sweep_has_a_row_and_a_point_for_each_protocol_and_size() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cost.svg");
    let words = "ring --versus chang-roberts --sweep 11,6,21 --runs 3";
    let (code, report) = json(words, &[CRASH, "--plot", path.to_str().unwrap()]);
    let rows = report["sweep"].as_array().unwrap();
    let medians: Vec<_> = rows.iter().map(|row| row["messages"]["median"].clone()).collect();
    assert_eq!(code, 0);
    assert_eq!(medians, [10.0, 20.0, 40.0, 10.0, 20.0, 40.0]);
    assert_eq!(fs::read_to_string(path).unwrap().matches("<circle").count(), 2 * 6);
}

#[test]
fn a_random_recovery_waits_for_a_late_scripted_crash() {
    let (code, text, _) = simulate("bully --recoveries 1", &["--fault=crash coordinator at 5s"]);
    assert!(code == 1 && text.contains("node 2 recovers"), "{text}");
}

#[test]
fn a_scripted_fault_after_the_end_is_named() {
    let (_, text, _) = simulate("bully --until 1s --runs 1", &[CRASH]);
    assert!(text.contains("at 2 s` could not happen in 1 run"), "{text}");
}

#[test]
fn a_run_that_ends_in_a_scripted_cut_replays() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("cut.json");
    let more = ["--fault=isolate 2 at 1s", "--save-trace", saved.to_str().unwrap()];
    assert_eq!(simulate("bully --property converges", &more).0, 1);
    let (code, text, _) = finish(hustings().arg("replay").arg(saved));
    assert_eq!(code, 1, "{text}");
}

#[test]
fn the_lease_counts_no_stale_promise_after_many_pauses() {
    let (code, text, _) = simulate("bully-lease --max-delay 20ms --pauses 6", &[]);
    assert_eq!(code, 0, "{text}");
}

#[test]
fn scripted_cuts_split_the_cluster_until_they_heal() {
    let (code, text, _) = simulate("bully --runs 1", &["--fault=isolate 2 at 1s"]);
    assert_eq!(code, 1);
    assert!(text.contains("a partition separates"), "{text}");
    let brief =
        ["--fault=cut 2 to 1 at 1s", "--fault=heal at 1100ms", "--fault=recover 0 at 3s", CRASH];
    let (code, text, _) = simulate("bully --runs 2", &brief);
    assert_eq!(code, 0);
    assert!(text.contains("`recover 0 at 3s` could not happen in 2 runs"), "{text}");
}

#[test]
fn bad_arguments_name_their_cause() {
    for (argument, cause) in [
        ("--fault=crash 3 at 1s", "the ids run from 0 to 2"),
        ("--fault=crash 1", "must end with its time"),
        ("--fault=explode at 1s", "one of: crash coordinator"),
        ("--fault=recover 1 at 1s", "only a crashed node recovers"),
        ("--fault=isolate 0,1,2 at 1s", "no node on the other side"),
        ("--jitter=NaN", "jitter is NaN"),
        ("--timeout=0s", "timeout must be from 1us"),
        ("--timeout=500us", "at least 1ms"),
        ("--latency=5", "unit"),
        ("--latency=1h", "at most 600 s"),
        ("--versus=rung", "did you mean `ring`"),
        ("--sweep=3,0", "nodes is 0"),
    ] {
        let (code, stdout, stderr) = simulate("bully", &[argument]);
        assert_eq!((code, &*stdout), (2, ""), "{argument}");
        assert!(stderr.contains(cause), "{argument}: {stderr}");
    }
}

#[test]
fn the_time_limit_ends_a_start_or_a_set_up_that_takes_too_long() {
    let ends_in_time = |words: &str| {
        let mut command = hustings();
        command.args(words.split(' ')).args(["--time-limit", "100ms", "--json"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (_open, deadline) = (child.stdin.take(), Instant::now() + Duration::from_secs(30));
        while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(3), "{words}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["verdict"], "inconclusive");
        assert!(report["limit"].as_str().unwrap().contains("time limit"), "{report}");
    };
    ends_in_time("simulate super-peer --nodes 100000 --start settled");
    ends_in_time("simulate bully --rtt -");
}
