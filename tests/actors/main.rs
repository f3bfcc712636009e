//! The `positioning` and `super-peer` actors. Their verdicts are pinned by the files in `models/`.

mod params;
mod positioning;
mod super_peer;

use hustings::{Engine, Options, Report, Scenario, System, Verdict};

fn scenario(toml: &str) -> Scenario {
    toml::from_str(toml).unwrap()
}

fn system(protocol: &str, toml: &str) -> System {
    hustings::protocols::catalog().system(protocol, &scenario(toml)).unwrap()
}

fn check(protocol: &str, toml: &str) -> Report {
    system(protocol, toml).check(&Options::default())
}

fn violated(report: &Report) -> Vec<&str> {
    let properties = report.properties.iter();
    properties.filter(|it| it.verdict == Verdict::Violated).map(|it| it.name.as_str()).collect()
}

#[track_caller]
fn assert_holds_and_reaches(report: &Report, witnesses: &[&str]) {
    assert_eq!(report.verdict(), Verdict::Holds, "{report}");
    for name in witnesses {
        let witness = report.witnesses.iter().find(|witness| witness.name == *name).unwrap();
        assert_eq!(witness.reached, Some(true), "{name}");
    }
}

#[test]
fn both_engines_agree() {
    for (protocol, toml) in [
        ("super-peer", "nodes = 4\ncrashes = 2"),
        ("super-peer/obeys-stale-plans", "nodes = 4\ncrashes = 2"),
        ("positioning", "nodes = 5\ncrashes = 2\nlosses = 1"),
        ("positioning/never-turns", "nodes = 5\ncrashes = 1"),
    ] {
        let symbolic = check(protocol, toml);
        let options = Options { engine: Engine::Stateright, ..Options::default() };
        let explicit = system(protocol, toml).check(&options);
        assert_eq!(symbolic.states, explicit.states, "{protocol}");
        assert_eq!(violated(&symbolic), violated(&explicit), "{protocol}");
    }
}
