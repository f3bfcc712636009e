//! Scenario files as people type, save and damage them.

use crate::{Run, assert_tells, hustings_in};
use rand::{RngExt, SeedableRng};
use std::fs;

/// Every key of format 1. This must keep opening in every release.
const FORMAT_1: &str = r#"format = 1
protocol = "ring"
nodes = "3..3"
crashes = 1
recoveries = 0
partitions = 0
losses = 0
duplications = 1
early-timeouts = 0
network = "fifo"
start = "settled"
cuts = "any"
heals = true
timers = "accurate"
queue-limit = 20
property = ["converges"]
states = [854]

[params]
order = [0, 1, 2]

[expect]
agreement = "violated"
"#;

fn run_on(contents: impl AsRef<[u8]>, command: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.toml"), contents).unwrap();
    hustings_in(folder.path(), &format!("{command} s.toml"))
}

#[test]
fn format_1_opens_whole() {
    let report = run_on(FORMAT_1, "verify --json").json();
    assert_eq!(report["status"], "passed");
    let scenario = &report["scenarios"][0]["report"]["scenario"];
    assert_eq!((&scenario["duplications"], &scenario["queue-limit"]), (&1.into(), &20.into()));
    assert_eq!(scenario["property"], serde_json::json!(["converges", "agreement"]));
}

#[test]
fn another_way_of_typing_or_saving_gives_the_same_result() {
    let clean = run_on(FORMAT_1, "check").out;
    assert_tells(&clean, &["854 states"]);
    let utf16 = format!("\u{feff}{FORMAT_1}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let retyped = |from, to| FORMAT_1.replace(from, to).into_bytes();
    for variant in [
        utf16,
        format!("\u{feff}{FORMAT_1}").into_bytes(),
        retyped("\n", "\r\n\r\n"),
        retyped("early-timeouts", "Early_Timeouts"),
        retyped("\"ring\"", "'Ring'"),
        retyped("fifo", "FIFO"),
        retyped("\"3..3\"", "3"),
        retyped("property = [\"converges\"]", "properties = \"converges\""),
    ] {
        assert_eq!(run_on(variant, "check").out, clean);
    }
}

#[test]
fn a_mistake_is_named_with_its_file() {
    for (from, to, cause) in [
        ("crashes", "crashs", "unknown key `crashs` (did you mean `crashes`?)"),
        ("crashes = 1", "crashes = -1", "crashes"),
        ("crashes = 1", "crashes = 1.5", "crashes"),
        ("crashes = 1", "crashes = 1\nCrashes = 2", "given twice"),
        ("crashes = 1", "crashes: 1", "line 4"),
        ("format = 1", "format = 2\nnovelty = 1", "format 2"),
        ("protocol = \"ring\"", "", "`protocol` is missing"),
        ("3..3", "5..3", "nodes is"),
        ("[854]", "[854, 855]", "2 counts"),
        ("\"violated\"", "\"inconclusive\"", "must be \"holds\" or \"violated\""),
    ] {
        let run = run_on(FORMAT_1.replace(from, to), "check");
        assert_eq!(run.code, 2, "{to}");
        assert_tells(&run.err, &["s.toml", cause]);
    }
}

#[test]
fn damaged_files_each_get_an_outcome() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), rand_pcg::Pcg64Mcg::seed_from_u64(1));
    let splinters: [&[u8]; 9] =
        [b"", b"\"", b"[", b"=", b"\n", b"-", b"99999999999999999999", b"\xff\0", b".."];
    for index in 0..500 {
        let mut bytes = FORMAT_1.as_bytes().to_vec();
        for _ in 0..rng.random_range(1..3) {
            let at = rng.random_range(0..bytes.len());
            let end = bytes.len().min(at + rng.random_range(0..4));
            bytes.splice(at..end, splinters[rng.random_range(0..splinters.len())].iter().copied());
        }
        fs::write(folder.path().join(format!("{index}.toml")), bytes).unwrap();
    }
    let run = hustings_in(folder.path(), "verify . --json --time-limit 2s");
    assert_eq!((run.code, run.json()["scenarios"].as_array().unwrap().len()), (2, 500));
}

#[test]
fn an_error_names_its_cause_without_quoting_a_huge_line() {
    let long = "é".repeat(200_000);
    for (line, command, cause) in [
        (format!("crashes = '{long}"), "check", "line 2, column"),
        (format!("crashes = '{long}"), "run --id 0", "line 2, column"),
        (format!("crashes = '{long}'"), "check", "in `crashes`"),
        (format!("nodes = '{long}'"), "check", "must be a count"),
        (format!("'{long}' = 1"), "check", "unknown key"),
        (format!("'{long}' = 1"), "run --id 0", "unknown field"),
        (String::new(), &format!("check --param order='{}", &long[..20_000]), "line 1, column"),
    ] {
        let run = run_on(format!("protocol = 'ring'\n{line}"), command);
        assert!(run.code == 2 && run.err.len() < 2500, "{cause}: {} bytes", run.err.len());
        assert_tells(&run.err, &[cause]);
    }
}
