//! `hustings verify`, and the table in the docs that the built-in suite keeps true.

use crate::{assert_tells, hustings, hustings_in};
use serde_json::Value;
use std::fs;
use tempfile::TempDir;

const HOLDS: &str = "protocol = \"bully\"\ncrashes = 1\n";
const WEAKNESS: &str =
    "protocol = \"bully\"\npartitions = 1\n[expect]\none-coordinator = \"violated\"\n";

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

#[test]
fn the_table_in_the_docs_is_what_the_suite_finds() {
    let report = hustings("verify models/elections --json").json();
    let cell = |protocol: &str, faults: &str| {
        let name = format!("models/elections/{protocol}/{faults}.toml");
        let scenario = report["scenarios"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .expect(&name);
        let properties = scenario["report"]["properties"].as_array().unwrap();
        assert!(properties.iter().all(|it| it["verdict"] != "inconclusive"), "{name}");
        let violated = properties.iter().filter(|it| it["verdict"] == "violated");
        let initials: Vec<_> =
            violated.map(|it| it["name"].as_str().unwrap()[..1].to_uppercase()).collect();
        let unchecked = if properties.len() < 5 { " ?" } else { "" };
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
    assert_eq!(rows.len() * protocols.len(), names(&report).len());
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
