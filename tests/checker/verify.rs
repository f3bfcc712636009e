//! `hustings verify`, and the table in the docs that the built-in suite keeps true.

use crate::{assert_tells, hustings, hustings_in};
use serde_json::Value;
use std::fs;
use tempfile::TempDir;

const HOLDS: &str = "protocol = \"bully\"\ncrashes = 1\n";
const WEAKNESS: &str = "protocol = \"bully\"\npartitions = 1\nproperty = \"one-coordinator\"\n[expect]\none-coordinator = \"violated\"\n";

fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("suite")).unwrap();
    for (name, contents) in files {
        fs::write(folder.path().join("suite").join(name), contents).unwrap();
    }
    folder
}

/// Each test case's name, with the tag and message of its failure.
fn junit(folder: &TempDir) -> Vec<(String, Option<(String, String)>)> {
    let text = fs::read_to_string(folder.path().join("junit.xml")).unwrap();
    let document = roxmltree::Document::parse(&text).unwrap();
    let case = |case: roxmltree::Node| {
        let failure = case
            .first_element_child()
            .map(|it| (it.tag_name().name().into(), it.attribute("message").unwrap().into()));
        (case.attribute("name").unwrap().into(), failure)
    };
    document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect()
}

fn names(report: &Value) -> Vec<String> {
    report["scenarios"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_built_in_suite_passes_in_an_empty_folder_and_is_all_of_models() {
    let folder = tempfile::tempdir().unwrap();
    let run = hustings_in(folder.path(), "verify --json");
    assert_eq!((run.code, &run.json()["status"]), (0, &"passed".into()), "{}", run.out);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    let (names, models) = (names(&run.json()), concat!(env!("CARGO_MANIFEST_DIR"), "/models"));
    for file in walkdir::WalkDir::new(models)
        .into_iter()
        .map(Result::unwrap)
        .filter(|it| it.file_type().is_file())
    {
        let file = file.path().strip_prefix(models).unwrap().to_str().unwrap();
        assert!(names.iter().any(|name| name.starts_with(file)), "{file} is not built in");
    }
}

/// How many properties of a cell are slow to prove, and so left to `verify proofs`.
fn proved_apart(protocol: &str, faults: &str) -> usize {
    let read = |folder| {
        let path = format!("{}/{folder}/{protocol}/{faults}.toml", env!("CARGO_MANIFEST_DIR"));
        Some(fs::read_to_string(path).ok()?.parse::<toml::Table>().unwrap())
    };
    let (Some(mut proof), Some(mut cell)) = (read("proofs"), read("models/elections")) else {
        return 0;
    };
    let proved = proof.remove("property").unwrap();
    cell.retain(|key, _| !["property", "expect"].contains(&key));
    assert_eq!(proof, cell, "the proof is of another scenario");
    proved.as_array().unwrap().len()
}

#[test]
fn the_table_in_the_docs_is_what_the_suite_finds() {
    let report = hustings("verify models/elections --json").json();
    let cell = |protocol: &str, faults: &str| {
        let name = format!("models/elections/{protocol}/{faults}.toml");
        let Some(scenario) =
            report["scenarios"].as_array().unwrap().iter().find(|it| it["name"] == name)
        else {
            return "–".into();
        };
        let properties = scenario["report"]["properties"].as_array().unwrap();
        assert!(properties.iter().all(|it| it["verdict"] != "inconclusive"), "{name}");
        let violated = properties.iter().filter(|it| it["verdict"] == "violated");
        let initials: Vec<_> =
            violated.map(|it| it["name"].as_str().unwrap()[..1].to_uppercase()).collect();
        assert_eq!(scenario["report"]["scenario"]["nodes"], 4, "{name}");
        let unchecked =
            if properties.len() + proved_apart(protocol, faults) < 5 { " ?" } else { "" };
        format!("{}{unchecked}", if initials.is_empty() { "✓".into() } else { initials.join(" ") })
    };
    let cells = |line: &str| {
        line.trim_matches('|')
            .split('|')
            .map(|it| it.trim().trim_matches('`').to_owned())
            .collect::<Vec<_>>()
    };
    let page = include_str!("../../docs/protocols.md");
    let mut table = page
        .lines()
        .skip_while(|line| !line.starts_with("| Scenario |"))
        .take_while(|line| line.starts_with('|'))
        .map(cells);
    let (protocols, rows): (_, Vec<_>) =
        (table.next().unwrap().split_off(2), table.skip(1).collect());
    for row in &rows {
        assert_eq!(
            row[2..],
            protocols.iter().map(|protocol| cell(protocol, &row[0])).collect::<Vec<_>>(),
            "{}",
            row[0]
        );
    }
    assert_eq!(
        rows.iter().flat_map(|row| &row[2..]).filter(|it| *it != "–").count(),
        names(&report).len()
    );
}

#[test]
fn flipping_an_expectation_is_red_with_its_junit_entry_summary_and_trace() {
    let folder = folder_of(&[("a.toml", HOLDS), ("b.toml", WEAKNESS)]);
    let line = "verify suite --junit junit.xml --summary summary.md";
    assert_eq!(hustings_in(folder.path(), line).code, 0);

    fs::write(folder.path().join("suite/b.toml"), WEAKNESS.replace("violated", "holds")).unwrap();
    let run = hustings_in(folder.path(), line);
    assert_eq!(run.code, 1);
    assert_tells(
        &run.out,
        &["a.toml", "passed", "b.toml", "FAILED", "separates 1 from 2", "1 passed, 1 failed"],
    );
    let failure = ("failure".into(), "one-coordinator should hold, but is violated".into());
    assert_eq!(
        junit(&folder),
        [("suite/a.toml".into(), None), ("suite/b.toml".into(), Some(failure))]
    );
    assert_tells(
        &fs::read_to_string(folder.path().join("summary.md")).unwrap(),
        &["1 failed", "FAILED", "separates"],
    );
    assert!(folder.path().join("hustings-traces/suite-b-one-coordinator.json").exists());
}

#[test]
fn nothing_short_of_the_expected_result_is_green() {
    for (contents, code, tag, cause) in [
        (WEAKNESS.replace("partitions = 1", ""), 1, "failure", "should be violated, but holds"),
        (format!("{HOLDS}states = 5"), 1, "failure", "there should be 5 states"),
        (format!("{HOLDS}nodes = 4\nqueue-limit = 1"), 3, "error", "queue limit"),
        (
            WEAKNESS.replace("one-coordinator", "one-leader"),
            2,
            "error",
            "unknown property `one-leader`",
        ),
        ("protocol = [".into(), 2, "error", "line 1"),
    ] {
        let folder = folder_of(&[("a.toml", &contents), ("b.toml", HOLDS)]);
        assert_eq!(
            hustings_in(folder.path(), "verify suite --junit junit.xml").code,
            code,
            "{cause}"
        );
        let [(_, Some(failure)), (_, None)] = &junit(&folder)[..] else {
            panic!("{cause}: {:?}", junit(&folder))
        };
        assert_eq!(failure.0, tag);
        assert_tells(&failure.1, &[cause]);
    }
}

#[test]
fn an_empty_or_missing_folder_is_an_error_even_beside_a_good_one() {
    let folder = folder_of(&[("a.toml", HOLDS)]);
    fs::create_dir(folder.path().join("empty")).unwrap();
    for line in [
        "verify empty",
        "verify suite empty",
        "verify suite missing",
        "verify empty --shard 2/2",
        "verify missing --shard 2/2",
        "verify --shard 0/2",
    ] {
        assert_eq!(hustings_in(folder.path(), line).code, 2, "{line}");
    }
}

#[test]
fn shards_split_a_sweep_with_nothing_lost_or_repeated() {
    let folder =
        folder_of(&[("a.toml", &format!("{HOLDS}nodes = \"2..5\"")), ("b.toml", WEAKNESS)]);
    let run = |flags: &str| {
        names(&hustings_in(folder.path(), &format!("verify suite --json {flags}")).json())
    };
    let mut sharded: Vec<_> =
        (1..=3).flat_map(|index| run(&format!("--shard {index}/3"))).collect();
    sharded.sort();
    assert_eq!((sharded.len(), sharded), (5, run("")));
}

#[test]
fn a_shard_that_gets_no_scenario_passes_and_writes_its_reports() {
    let folder = folder_of(&[("a.toml", HOLDS)]);
    let line = "verify suite --shard 2/2 --json --junit junit.xml --summary summary.md";
    let run = hustings_in(folder.path(), line);
    assert_eq!((run.code, &run.json()["status"]), (0, &"passed".into()), "{}", run.out);
    assert_eq!((names(&run.json()), junit(&folder)), (vec![], vec![]));
    let summary = fs::read_to_string(folder.path().join("summary.md")).unwrap();
    assert_tells(&summary, &["0 passed, 0 failed"]);
}

#[cfg(target_os = "linux")]
#[test]
fn characters_that_xml_refuses_are_replaced_in_junit() {
    let folder = folder_of(&[("a\u{ffff}\u{1}.toml", r#"protocol = "b\uFFFF\uFFFE\u001Bc""#)]);
    hustings_in(folder.path(), "verify suite --junit junit.xml");
    let (name, failure) = junit(&folder).remove(0);
    assert_eq!(name, "suite/a\u{fffd}\u{fffd}.toml");
    assert_tells(&failure.unwrap().1, &["b\u{fffd}\u{fffd}\u{fffd}c"]);
}

#[cfg(unix)]
#[test]
fn a_name_with_markup_stays_text() {
    let name = "<img src=x>|&[a](b).toml";
    let folder = folder_of(&[(name, HOLDS)]);
    hustings_in(folder.path(), "verify suite --junit junit.xml --summary summary.md");
    assert_eq!(junit(&folder)[0].0, format!("suite/{name}"));
    let summary = fs::read_to_string(folder.path().join("summary.md")).unwrap();
    assert_tells(&summary, &[r"\<img src\=x\>\|\&\[a\](b).toml | passed"]);
}

#[test]
fn expect_adds_to_the_promises_and_only_property_narrows_them() {
    let head = "protocol = 'bully'\ncrashes = 1\nrecoveries = 1\n";
    let expect = "[expect]\nagreement = 'violated'\n";
    let narrowed = format!("{head}property = 'terminates'\n{expect}");
    let folder = folder_of(&[("all.toml", &format!("{head}{expect}")), ("few.toml", &narrowed)]);
    let run = hustings_in(folder.path(), "verify suite");
    assert_tells(
        &run.out,
        &["one-coordinator should hold", "converges should hold", "1 passed, 1 failed"],
    );

    let all = ["one-coordinator", "highest-wins", "agreement", "converges", "terminates"];
    for (line, checked) in [
        ("check suite/all.toml", &all[..]),
        ("simulate suite/all.toml --runs 1", &all),
        ("check suite/few.toml", &["agreement", "terminates"]),
        ("check suite/all.toml --property converges", &["converges"]),
    ] {
        let report = hustings_in(folder.path(), &format!("{line} --json")).json();
        let names =
            report["properties"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
        assert_eq!(Vec::from_iter(names), checked, "{line}");
    }
}

#[test]
fn hidden_files_and_folders_are_passed_over_unless_named() {
    let folder = folder_of(&[("a.toml", HOLDS), (".b.toml", "junk")]);
    fs::create_dir(folder.path().join("suite/.old")).unwrap();
    fs::write(folder.path().join("suite/.old/c.toml"), HOLDS).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("nowhere", folder.path().join("suite/.#a.toml")).unwrap();
    let found = |path| names(&hustings_in(folder.path(), &format!("verify {path} --json")).json());
    assert_eq!(found("suite"), ["suite/a.toml"]);
    assert_eq!(found("suite/.old"), ["suite/.old/c.toml"]);
}

#[cfg(unix)]
#[test]
fn a_pipe_among_the_scenarios_is_invalid_and_one_on_standard_input_is_read() {
    let folder = folder_of(&[("a.toml", HOLDS)]);
    let made =
        std::process::Command::new("mkfifo").arg(folder.path().join("suite/b.toml")).status();
    assert!(made.unwrap().success());
    for (path, code, words) in [
        ("suite", 2, "not a regular file"),
        ("suite/b.toml", 2, "not a regular file"),
        ("/dev/stdin", 0, "1 passed"),
    ] {
        let mut command = assert_cmd::cargo_bin_cmd!("hustings");
        command
            .current_dir(&folder)
            .args(["verify", path, "--junit", "junit.xml"])
            .write_stdin(HOLDS);
        let run = command.timeout(std::time::Duration::from_secs(60)).assert().code(code);
        assert_tells(&String::from_utf8_lossy(&run.get_output().stdout), &[words]);
    }
}

#[test]
fn only_its_own_traces_of_scenarios_that_now_pass_are_removed() {
    let failing = WEAKNESS.replace("violated", "holds");
    let folder = folder_of(&[("a.toml", &failing), ("b.toml", &failing)]);
    let traces = folder.path().join("hustings-traces");
    let verify = |path: &str, code| {
        assert_eq!(hustings_in(folder.path(), &format!("verify {path}")).code, code, "{path}");
        let files = fs::read_dir(&traces).unwrap().map(|it| it.unwrap().file_name());
        let mut files = Vec::from_iter(files.map(|it| it.into_string().unwrap()));
        files.sort();
        files
    };
    let [a, users, b] = ["a-one-coordinator", "b-one-coordinator", "b-one-coordinator_"]
        .map(|it| format!("suite-{it}.json"));
    let [a, users, b] = [&*a, &*users, &*b];
    fs::create_dir(&traces).unwrap();
    hustings_in(folder.path(), &format!("check suite/b.toml --save-trace hustings-traces/{users}"));
    assert_eq!(verify("suite", 1), [a, users, b]);
    assert_eq!(verify("suite", 1), [a, users, b]);
    assert_eq!(hustings_in(&traces, &format!("replay {a}")).code, 1);

    fs::copy(traces.join(a), traces.join("kept.json")).unwrap();
    fs::write(folder.path().join("suite/a.toml"), "junk").unwrap();
    fs::write(folder.path().join("suite/b.toml"), HOLDS).unwrap();
    assert_eq!(verify("suite/a.toml", 2), ["kept.json", a, users, b]);
    fs::write(folder.path().join("suite/a.toml"), HOLDS).unwrap();
    assert_eq!(verify("./suite/a.toml", 0), ["kept.json", users, b]);
    assert_eq!(verify("suite", 0), ["kept.json", users]);
}
