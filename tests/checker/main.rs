//! The checker, through the public library and the binary.

mod bugs;
mod command_line;
mod elections;
mod floods;
mod layers;
mod limits;
mod machines;
mod outputs;
mod questions;
mod recovery;
mod scenario_files;
mod script;
mod semantics;
mod solving;
mod time;
mod values;
mod verify;
mod workloads;

use hustings::runtime::Settings;
use hustings::{Checkable, Engine, Options, Protocol, Report, Scenario, System, Verdict};
use std::path::Path;

/// What a run of the binary gave.
struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Run {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("not JSON: {}{}", self.out, self.err))
    }
}

/// Runs `hustings` with `line` split at spaces.
fn hustings_in(folder: &Path, line: &str) -> Run {
    let output = assert_cmd::cargo_bin_cmd!("hustings")
        .current_dir(folder)
        .args(line.split_whitespace())
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code().expect("no signal"), out, err }
}

fn hustings(line: &str) -> Run {
    hustings_in(Path::new(env!("CARGO_MANIFEST_DIR")), line)
}

fn on_both_engines(system: impl Fn() -> System) -> [Report; 2] {
    [Engine::Symbolic, Engine::Stateright]
        .map(|engine| system().check(&Options { engine, ..Options::default() }))
}

/// The report of the default engine, whose verdicts the other must share.
#[track_caller]
fn check<A: Checkable>(protocol: &Protocol<A>, scenario: &Scenario) -> Report {
    let [ours, twin] = on_both_engines(|| protocol.system(scenario).unwrap());
    let verdicts = |report: &Report| Vec::from_iter(report.properties.iter().map(|it| it.verdict));
    assert_eq!(
        (ours.verdict(), verdicts(&ours)),
        (twin.verdict(), verdicts(&twin)),
        "{ours}\n{twin}"
    );
    ours
}

fn simulated<A: Checkable>(
    protocol: &Protocol<A>,
    scenario: &Scenario,
    settings: Settings,
) -> Verdict {
    protocol
        .simulator(scenario, &settings)
        .unwrap()
        .summary(1, 2000.try_into().ok(), &|| {})
        .verdict()
}

fn nodes(nodes: usize) -> Scenario {
    Scenario { nodes, ..Scenario::default() }
}

fn within(millis: u64, scenario: Scenario) -> Scenario {
    Scenario { max_delay: Some(script::ms(millis)), ..scenario }
}

/// Asserts that `text` has each of `parts`, in order.
#[track_caller]
fn assert_tells(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("expected `{part}`, in order, in:\n{text}"))
            .1;
    }
}
