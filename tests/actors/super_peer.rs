use crate::{assert_holds_and_reaches, check, scenario, violated};
use hustings::protocols::super_peer::{self, Measures};
use hustings::protocols::{bully::Bully, fixed::Fixed};
use hustings::{Condition, Options};

#[test]
fn five_nodes_survive_two_crashes_with_a_full_super_peer_on_the_way() {
    let report = check("super-peer", "nodes = 5\ncrashes = 2");
    assert_eq!(report.properties.len(), 5);
    assert_holds_and_reaches(
        &report,
        &["node-rehomed", "coordinator-replaced", "waits-for-a-seat"],
    );
}

#[test]
fn the_defaults_suit_every_size_and_fraction() {
    for nodes in 1..=5 {
        for fraction in [0.1, 0.3, 0.5, 0.8, 1.0] {
            let toml = format!("nodes = {nodes}\ncrashes = 1\nparams.fraction = {fraction:?}");
            assert_holds_and_reaches(&check("super-peer", &toml), &[]);
        }
    }
}

#[test]
fn it_runs_over_other_elections_and_is_only_as_live_as_they_are() {
    let crashes = scenario("nodes = 4\ncrashes = 2");
    super_peer::over("over-bully", |_, nodes| Bully { nodes }).assert_holds(&crashes);

    let fixed = super_peer::over("over-fixed", |_, nodes| Fixed { nodes });
    let report = fixed.system(&crashes).unwrap().check(&Options::default());
    assert_eq!(violated(&report), ["served", "proportion"]);
}

#[test]
fn nodes_are_still_served_when_no_plan_meets_the_bounds() {
    let report = check("super-peer", "nodes = 4\ncrashes = 1\nparams.max-latency = 5");
    assert_eq!(violated(&report), ["latency"]);
}

#[test]
fn a_bound_changes_the_plan() {
    // Node 2 gives the least mean latency, but only node 3 is within 60 of both ends.
    let line = "nodes = 5\n[params]\npositions = [[0], [1], [2], [45], [100]]\nfraction = 0.2\n";
    for bound in ["max-latency = 60", "max-spread = 60"] {
        let report = check("super-peer", &format!("{line}{bound}"));
        assert_eq!(report.properties.len(), 4, "the other bound is not given, so not checked");
        assert_holds_and_reaches(&report, &[]);
    }
}

#[test]
fn a_settled_overlay_is_measured() {
    let measured = Condition::cluster(|nodes| {
        let it = Measures::of(nodes);
        (it.mean_latency, it.max_latency, it.farthest) == (3.0, 4.0, Some(4.0))
            && (it.live, it.super_peers, it.unserved) == (5, 2, 0)
            && (it.min_load, it.max_load, it.capacity) == (1, 2, 2)
    });
    let line =
        scenario("nodes = 5\nstart = 'settled'\nparams.positions = [[0], [2], [6], [50], [53]]");
    super_peer::protocol().always("measured", measured).assert_holds(&line);
}
