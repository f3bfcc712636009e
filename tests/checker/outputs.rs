//! No output flag destroys an input, or a file of another kind.

use crate::{assert_tells, hustings_in};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const SCENARIO: &str = "protocol = 'bully'\ncrashes = 1\nrecoveries = 1\n";
const POSITIONS: &str = "node,x,y\na,0,0\nb,1,0\nc,0,1\n";
const RANGES: &str = "node,anchor,x,y,range\nn,a,0,0,5\nn,b,6,0,5\nn,c,0,8,5\n";

fn desk() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("suite")).unwrap();
    for (name, contents) in [
        ("a.toml", SCENARIO),
        ("suite/b.toml", SCENARIO),
        ("scenario.md", SCENARIO),
        ("positions.csv", POSITIONS),
        ("positions.svg", POSITIONS),
        ("ranges.csv", RANGES),
        ("ranges.svg", RANGES),
        ("rtt.svg", ",a,b\na,0,1\nb,1,0\n"),
        ("cluster.toml", "protocol = 'bully'\nnodes = { 0 = 7100 }\n"),
        ("package.json", "{\"name\": \"site\"}"),
        ("pom.xml", "<project/>"),
        ("Makefile", "all:\n"),
        ("README.md", "### Notes\n"),
        ("bug.json", include_str!("../explore/format-1.json")),
        ("state.json", include_str!("../runtime/fixtures/state-v1.json")),
    ] {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    folder
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|it| it.unwrap().into_path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

#[track_caller]
fn assert_refused(desk: &TempDir, line: &str, cause: &str) {
    let before = files(desk.path());
    let run = hustings_in(desk.path(), line);
    assert_eq!((run.code, run.out.as_str()), (2, ""), "{line}: {}", run.err);
    assert_tells(&run.err, &[cause]);
    assert!(!run.err.contains("delete") && files(desk.path()) == before, "{line}");
}

#[test]
fn an_input_is_never_replaced() {
    let desk = desk();
    for line in [
        "verify suite --junit suite/../suite/b.toml",
        "verify scenario.md --summary ./scenario.md",
        "check a.toml --save-graph a.toml",
        "check scenario.md --save-trace scenario.md",
        "simulate scenario.md --save-trace scenario.md",
        "simulate bully --rtt rtt.svg --sweep 2 --plot rtt.svg",
        "replay bug.json --save-trace bug.json",
        "locate ranges.svg --plot ranges.svg",
        "assign positions.svg --count 1 --capacity 2 --svg positions.svg",
        "assign positions.csv --count 1 --capacity 2 --summary positions.csv",
        // No node has this id, so that none starts even if the file is let through.
        "run cluster.toml --id 9 --state cluster.toml",
    ] {
        assert_refused(&desk, line, "would replace the input");
    }
}

#[cfg(unix)]
#[test]
fn nor_is_it_through_a_link() {
    let desk = desk();
    let path = |name| desk.path().join(name);
    std::os::unix::fs::symlink("bug.json", path("soft.json")).unwrap();
    std::os::unix::fs::symlink(".", path("here")).unwrap();
    fs::hard_link(path("bug.json"), path("hard.json")).unwrap();
    for name in ["soft.json", "hard.json", "here/bug.json"] {
        assert_refused(
            &desk,
            &format!("replay bug.json --save-trace {name}"),
            "the input bug.json",
        );
    }
}

#[cfg(unix)]
#[test]
fn a_device_cannot_keep_a_state() {
    assert_refused(&desk(), "run cluster.toml --id 9 --state /dev/null", "not a regular file");
}

#[test]
fn a_file_of_another_kind_is_never_replaced() {
    let desk = desk();
    for (line, cause) in [
        ("verify --junit a.toml suite/b.toml", "is not a JUnit report"),
        ("verify a.toml --summary README.md", "is not a summary from `verify`"),
        ("check a.toml --save-trace README.md", "is not a run in Markdown"),
        ("verify suite --junit pom.xml", "is not a JUnit report"),
        ("verify suite --summary Makefile", "is not a summary from `verify`"),
        ("verify suite --traces a.toml", "is not a folder"),
        ("verify a.toml --junit suite", "is a folder"),
        ("verify suite --junit out --summary suite/../out", "cannot be both"),
        ("check bully --save-graph a.toml", "is not a DOT graph"),
        ("check a.toml --save-trace package.json", "is not a saved trace"),
        ("check a.toml --save-trace state.json", "is not a saved trace"),
        ("locate ranges.csv --plot positions.csv", "is not an SVG picture"),
        ("assign positions.csv --count 1 --capacity 2 --svg ranges.csv", "is not an SVG picture"),
        ("assign positions.csv --count 1 --capacity 2 --summary bug.json", "is not a plan's"),
        ("run cluster.toml --id 9 --state a.toml", "is not a node's state"),
        ("run cluster.toml --id 9 --state bug.json", "is not a node's state"),
    ] {
        assert_refused(&desk, line, cause);
    }
}

#[test]
fn a_blank_file_or_an_earlier_output_is_replaced_whatever_its_name() {
    for (line, code) in [
        ("verify a.toml --junit out", 1),
        ("verify a.toml --summary out", 1),
        ("check a.toml --save-graph out", 1),
        ("locate ranges.csv --plot out", 0),
        ("assign positions.csv --count 1 --capacity 2 --svg out", 0),
        ("assign positions.csv --count 1 --capacity 2 --summary out", 0),
    ] {
        let desk = desk();
        let out = desk.path().join("out");
        for _ in 0..2 {
            let earlier = fs::read_to_string(&out).unwrap_or_default();
            fs::write(&out, earlier + "\n\n\n").unwrap();
            assert_eq!(hustings_in(desk.path(), line).code, code, "{line}");
            assert!(!fs::read_to_string(&out).unwrap().ends_with("\n\n\n"), "{line}");
        }
    }
}

#[cfg(unix)]
#[test]
fn standard_output_and_the_job_summary_are_added_to() {
    let desk = desk();
    let piped = hustings_in(desk.path(), "verify a.toml --junit /dev/stdout --summary /dev/stdout");
    assert_tells(&piped.out, &["1 failed", "<testsuites", "## hustings"]);

    let [log, summary] = ["log", "step_summary_1"].map(|name| desk.path().join(name));
    for path in [&log, &summary] {
        fs::write(path, "earlier\n").unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_hustings"));
    command.args(["verify", "a.toml", "--junit", "/dev/stdout", "--summary"]).arg(&summary);
    command.current_dir(&desk).env("GITHUB_STEP_SUMMARY", &summary);
    let output = command.stdout(fs::File::options().append(true).open(&log).unwrap()).output();
    assert_eq!(output.unwrap().status.code(), Some(1));
    assert_tells(&fs::read_to_string(log).unwrap(), &["earlier", "1 failed", "<testsuites"]);
    assert_tells(&fs::read_to_string(summary).unwrap(), &["earlier", "## hustings"]);
}
