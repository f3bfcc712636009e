//! The built-in elections fail where they are known to, and for the known reason.

use crate::{assert_tells, hustings, on_both_engines};
use hustings::{Engine, Limit, Options, Scenario, Start, Until, Verdict, protocols};

#[track_caller]
fn assert_fails(line: &str, story: &[&str]) {
    for engine in ["symbolic", "stateright"] {
        let run = hustings(&format!("check {line} --engine {engine}"));
        assert_eq!(run.code, 1, "{}{}", run.out, run.err);
        assert_tells(&run.out, story);
    }
}

#[test]
fn a_recovered_bully_leads_beside_its_successor() {
    assert_fails(
        "bully --crashes 1 --recoveries 1",
        &[
            "violates one-coordinator",
            "1. node 2 crashes",
            "2. node 1 times out",
            "3. node 2 recovers",
            "Now",
            "nodes 1 and 2 are coordinator",
        ],
    );
}

#[test]
fn one_early_timeout_gives_bully_two_coordinators_and_a_wrong_winner() {
    let story = [
        "violates one-coordinator",
        "node 1 times out",
        "(too early)",
        "nodes 1 and 2 are coordinator",
        "violates highest-wins",
    ];
    assert_fails("bully --early-timeouts 1", &story);
}

#[test]
fn a_partition_gives_bully_two_coordinators_for_good() {
    let story = [
        "violates one-coordinator",
        "separates 1 from 2",
        "nodes 1 and 2 are coordinator",
        "violates converges",
        "heals",
    ];
    assert_fails("bully --partitions 1", &story);
}

#[test]
fn bully_followers_can_disagree_after_one_crash() {
    assert_fails(
        "bully --crashes 1 --property agreement",
        &["node 0 is following 2, node 1 is coordinator"],
    );
}

#[test]
fn a_textbook_ring_message_outlives_its_initiator() {
    let story = [
        "violates terminates",
        "node 2 crashes",
        "crashes",
        "the loop starts here",
        "receives",
        "can repeat for ever",
    ];
    assert_fails("ring-textbook --crashes 2 --property terminates", &story);
}

#[test]
fn a_fixed_coordinator_is_a_single_point_of_failure() {
    let story = [
        "violates converges",
        "1. node 2 crashes",
        "Nothing more has to happen",
        "following 2, node 2 is down",
    ];
    assert_fails("fixed --crashes 1", &story);
}

#[test]
fn both_engines_agree_on_every_election_under_every_kind_of_fault() {
    let crash = Scenario { crashes: 1, ..Scenario::default() };
    let scenarios = [
        Scenario { nodes: 4, crashes: 3, ..Scenario::default() },
        Scenario { crashes: 2, ..Scenario::default() },
        Scenario { recoveries: 1, ..crash.clone() },
        Scenario { losses: 1, duplications: 1, ..crash.clone() },
        Scenario { partitions: 1, heals: false, ..Scenario::default() },
        Scenario { early_timeouts: 1, ..crash.clone() },
        Scenario {
            start: Some(Start::Cold),
            network: hustings::Network::Unordered,
            ..Scenario::default()
        },
    ];
    let mut counted = 0;
    for name in ["bully", "bully-halt", "ring", "ring-textbook", "chang-roberts", "fixed"] {
        // The textbook ring can fill any queue, which leaves its invariants undecided. Its states can
        // be listed only with short queues, three nodes and a crash.
        let floods = name == "ring-textbook";
        for scenario in scenarios.iter().filter(|it| !floods || (it.nodes == 3 && it.crashes > 0)) {
            let scenario = &Scenario { queue_limit: floods.then_some(2), ..scenario.clone() };
            let [symbolic, explicit] =
                on_both_engines(|| protocols::catalog().system(name, scenario).unwrap());
            if name == "fixed" && scenario.start == Some(Start::Cold) {
                assert_eq!([symbolic.limit, explicit.limit], [const { Some(Limit::Idle) }; 2]);
                continue;
            }
            for (ours, theirs) in symbolic.properties.iter().zip(&explicit.properties) {
                assert_eq!(ours.verdict, theirs.verdict, "{symbolic}\n{explicit}");
                let has_flooded = floods && symbolic.limit == Some(Limit::Queue(2));
                assert!(ours.verdict != Verdict::Inconclusive || has_flooded, "{symbolic}");
                assert!(ours.is_liveness || ours.trace == theirs.trace, "{symbolic}\n{explicit}");
            }
            // A violation can end either search early, so count again to the end.
            let [symbolic, explicit] = [Engine::Symbolic, Engine::Stateright].map(|engine| {
                let scenario =
                    Scenario { queue_limit: Some(if floods { 2 } else { 3 }), ..scenario.clone() };
                let options = Options { engine, until: Until::Counted, ..Options::default() };
                protocols::catalog().system(name, &scenario).unwrap().check(&options)
            });
            assert_eq!(
                (&symbolic.states, &symbolic.limit),
                (&explicit.states, &explicit.limit),
                "{symbolic}"
            );
            counted += usize::from(symbolic.is_exhaustive);
        }
    }
    assert!(counted >= 24, "only {counted} searches were exhaustive");
}

#[test]
fn a_witness_is_expected_only_if_the_node_that_it_needs_may_fail() {
    for protocol in ["bully-lease --max-delay 20ms", "super-peer", "fixed"] {
        let run = hustings(&format!("check {protocol} --crashes 1 --faulty 0"));
        assert_eq!(run.code, 0, "{}", run.out);
    }
}

#[test]
fn of_two_nodes_in_office_one_has_a_term_that_does_not_rise() {
    let run = hustings(
        "check bully-lease/short-promise --max-delay 20ms --partitions 1 --property terms-rise",
    );
    assert_eq!(run.code, 1, "{}", run.out);
    assert_tells(&run.out, &["Terms count up to 3"]);
}

#[test]
fn the_wrapper_keeps_what_an_election_promises() {
    let wrapped = protocols::bully_halt::protocol().with_heartbeats();
    let scenario = Scenario { crashes: 1, ..crate::within(20, crate::nodes(2)) };
    let report = wrapped.system(&scenario).unwrap().check(&Options::default());
    assert_eq!(report.property("agreement").map(|it| it.verdict), Some(Verdict::Holds));
}

#[test]
#[should_panic = "`converges` cannot be checked inside the wrapper"]
fn the_wrapper_drops_no_property_in_silence() {
    let never = hustings::Condition::each(|_| false);
    let protocol = protocols::bully_halt::protocol().without(&["converges"]);
    protocol.eventually("converges", never).with_heartbeats();
}
