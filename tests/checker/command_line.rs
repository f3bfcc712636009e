//! `hustings check`: its output, its exit codes and its errors.

use crate::{assert_tells, hustings};
use serde_json::json;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

#[test]
fn json_has_the_verdict_the_count_as_a_string_and_each_property() {
    let run = hustings("check bully --nodes 5 --crashes 2 --handlers atomic --json");
    let report = run.json();
    assert_eq!(
        (run.code, &report["verdict"], &report["states"]),
        (0, &json!("holds"), &json!("165138"))
    );
    let holding = ["one-coordinator", "highest-wins", "converges", "terminates"]
        .map(|name| json!({"name": name, "verdict": "holds"}));
    assert_eq!(report["properties"], json!(holding));
}

#[test]
fn flags_override_a_scenario_file() {
    let run = hustings(
        "check models/bugs/both-ends-lead.toml --partitions 0 --nodes 4 --crashes 1 --property converges",
    );
    assert_eq!(run.code, 0);
    assert_tells(&run.out, &["bully: 4 nodes, 1 crash\n\n  holds         converges\n  reached"]);
}

#[test]
fn a_limit_gives_exit_3_and_is_named() {
    for (flag, name) in [
        ("--time-limit 20ms", "time limit of 20ms"),
        ("--memory-limit 2MiB", "memory limit of 2.0 MiB"),
    ] {
        let run = hustings(&format!("check bully --nodes 12 --crashes 4 {flag}"));
        assert_eq!(run.code, 3);
        assert_tells(&run.out, &["inconclusive  one-coordinator", "inconclusive: at least", name]);
    }
}

#[test]
fn the_story_is_the_same_on_every_run() {
    for engine in ["symbolic", "stateright"] {
        let line = format!(
            "check bully --nodes 3 --crashes 1 --recoveries 1 --network unordered --threads 2 --engine {engine}"
        );
        let first = hustings(&line).out;
        assert_tells(&first, &["A run that violates"]);
        assert!((0..4).all(|_| hustings(&line).out == first));
    }
}

#[test]
fn a_mistake_is_named_and_gives_exit_2() {
    for (line, cause) in [
        ("buly", "unknown protocol `buly` (did you mean `bully`?)"),
        ("bully --property one-cordinator", "did you mean `one-coordinator`"),
        ("bully --nodes 0", "nodes is 0"),
        ("bully --nodes 1001", "at most 1000"),
        ("bully --nodes -3", "--nodes"),
        ("bully --crashes 4", "crashes is 4"),
        ("bully --recoveries 1", "only a crashed node recovers"),
        ("bully --nodes 15 --partitions 1", "at most 14"),
        ("bully --network lossy", "lossy"),
        ("bully --time-limit soon", "--time-limit"),
        ("bully --threads 0", "--threads"),
        ("bully --memory-limit 4", "give a unit"),
        ("bully --param order=[0,1,2]", "unknown param `order`"),
        ("ring --param order=[0,1,1]", "each id from 0 to 2 once"),
        ("ring --param ordre=[0,1,2]", "ordre"),
        ("bully-lease --param last-term=4", "`last-term` must be from 2 to 3"),
        ("absent.toml", "absent.toml"),
    ] {
        let run = hustings(&format!("check {line}"));
        assert_eq!((run.code, run.out.as_str()), (2, ""), "{line}");
        assert_tells(&run.err, &[cause]);
    }
}

#[test]
fn broken_variations_are_listed_apart_from_the_real_protocols() {
    for text in [hustings("check --help").out, hustings("check nothing").err] {
        let (real, broken) = text.split_once("Broken on purpose: ").unwrap();
        assert_tells(real, &["bully, bully-halt", "positioning"]);
        assert!(!real.contains("bully/") && broken.contains("bully/never-stands"), "{text}");
    }
}

fn command(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hustings"));
    command.args(line.split(' '));
    command
}

#[test]
fn a_closed_pipe_keeps_the_exit_code() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command("check bully --partitions 1").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(1), &b""[..]));
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_reports_what_is_known() {
    let child = command("check bully --nodes 12 --crashes 4 --time-limit 60s")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // The handler is in place once it has a thread, and the search has another.
    let deadline = Instant::now() + Duration::from_secs(60);
    while std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count() < 3 {
        assert!(Instant::now() < deadline, "the search never started");
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert_tells(
        &String::from_utf8_lossy(&output.stdout),
        &["inconclusive: at least", "interrupted"],
    );
}

#[test]
fn every_command_has_an_example_and_completes() {
    let (help, script) = (hustings("--help").out, hustings("completions bash").out);
    let listed = help
        .split_once("Commands:\n")
        .unwrap()
        .1
        .lines()
        .map_while(|line| line.split_whitespace().next());
    for name in listed.filter(|&name| name != "help") {
        assert_tells(
            &hustings(&format!("{name} --help")).out,
            &["Example", &format!("hustings {name}")],
        );
        assert_tells(&script, &[&format!("hustings,{name})")]);
    }
}
