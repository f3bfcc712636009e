//! What is known of each crate. `--nocapture` shows the reports, and `--ignored` runs the slow checks.

use hustings::machine::{Adapter, Host};
use hustings::{
    Checkable, Ending, Limit, Options, Protocol, Report, Scenario, Timeout, Until, Verdict,
};
use hustings_crates::replica::{Raft, promises};
use hustings_crates::{forgetting_the_vote, noraft, omnipaxos, quiet_foca, raft};
use std::time::Duration;

fn check<A: Checkable>(protocol: Protocol<A>, scenario: &Scenario) -> Report {
    let time_limit = Some(Duration::from_secs(300));
    let options = Options { until: Until::FirstViolation, time_limit, ..Options::default() };
    let report = protocol.system(scenario).unwrap().check(&options);
    println!("{report}");
    report
}

fn violated(report: &Report) -> Vec<&str> {
    report.counterexamples().map(|trace| trace.property.as_str()).collect()
}

fn up_to<M: Raft>(term: u64, adapter: Adapter<M>) -> Protocol<Host<M>> {
    promises(adapter.protocol(&format!("terms up to {term}")), term)
}

fn raft() -> Adapter<impl Raft<Node = raft::Node>> {
    raft::adapter(raft::start)
}

fn partition() -> Scenario {
    Scenario { partitions: 1, ..Scenario::default() }
}

fn restart() -> Scenario {
    Scenario { crashes: 1, recoveries: 1, ..Scenario::default() }
}

fn within(millis: u64, scenario: Scenario) -> Scenario {
    Scenario { max_delay: Some(Duration::from_millis(millis)), ..scenario }
}

#[test]
fn raft_is_safe_for_a_term_in_real_time() {
    for scenario in [partition(), restart()] {
        assert_eq!(check(up_to(1, raft()), &within(10, scenario)).verdict(), Verdict::Holds);
    }
}

#[test]
fn raft_is_safe_for_two_terms_if_ticks_wait_for_messages() {
    for scenario in [partition(), Scenario { early_timeouts: 1, ..restart() }] {
        let protocol = up_to(2, raft().timeouts(|_| Timeout::Quiet));
        assert_eq!(check(protocol, &scenario).verdict(), Verdict::Holds);
    }
}

#[test]
#[ignore = "slow"]
fn raft_is_safe_for_two_terms_in_real_time() {
    for scenario in [partition(), restart()] {
        assert_eq!(check(up_to(2, raft()), &within(10, scenario)).verdict(), Verdict::Holds);
    }
}

#[test]
#[ignore = "slow"]
fn raft_is_safe_for_a_term_however_slow_messages_are() {
    for scenario in [partition(), restart()] {
        assert_eq!(check(up_to(1, raft()), &scenario).verdict(), Verdict::Holds);
    }
}

#[test]
#[ignore = "slow"]
fn raft_is_safe_for_two_terms_with_a_proposal() {
    for scenario in [partition(), restart()] {
        let protocol = up_to(2, raft().timeouts(|_| Timeout::Quiet).requests_at(0, [()]));
        assert_eq!(check(protocol, &scenario).verdict(), Verdict::Holds);
    }
}

#[test]
fn raft_elects_two_leaders_if_the_vote_is_not_saved() {
    let report = check(up_to(1, raft::adapter(forgetting_the_vote)), &within(10, restart()));
    assert_eq!(violated(&report), ["one-leader-per-term"]);
}

#[test]
fn a_fingerprint_of_raft_that_leaves_out_the_vote_is_reported() {
    let careless = raft().fingerprint(|node, _| {
        let raft = &node.raft;
        let votes = std::collections::BTreeMap::from_iter(raft.prs().votes());
        let peers = std::collections::BTreeMap::from_iter(raft.prs().iter());
        let role = (raft.state, raft.leader_id, raft.election_elapsed);
        Some(format!("{:?}", (role, raft.raft_log.all_entries(), votes, peers)))
    });
    let report = check(up_to(1, careless), &within(10, partition()));
    assert_eq!(report.verdict(), Verdict::Inconclusive);
    assert!(matches!(report.limit, Some(Limit::Fingerprint(_))));
}

#[test]
fn noraft_commits_conflicting_entries() {
    for adapter in [noraft::adapter(), noraft::adapter().timeouts(|_| Timeout::Quiet)] {
        assert_eq!(violated(&check(up_to(3, adapter), &partition())), ["commits-agree"]);
    }
}

#[test]
fn the_decided_index_of_omnipaxos_falls() {
    for depth in [6, 30] {
        let report = check(omnipaxos::protocol(0, depth), &Scenario::default());
        assert_eq!(violated(&report), ["decided-stays"]);
    }
}

#[test]
fn two_nodes_of_foca_declare_each_other_down_for_ever() {
    let report = check(quiet_foca(), &within(100, partition()));
    let trace = report.counterexamples().next().unwrap();
    let Ending::Loop { from } = trace.ending else { panic!("it is no loop") };
    assert!(
        (from + 1..=trace.steps()).all(|step| trace.sentence(step).contains("sends TurnUndead"))
    );
}
