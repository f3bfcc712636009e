//! Messages and times against the known formulas.

use crate::{nodes, scripted, simulate};
use hustings::runtime::{Cutoff, Outcome, Run, Settings};
use hustings::{Scenario, Start, protocols};
use std::time::Duration;

const SIZES: [u64; 4] = [3, 4, 10, 57];

fn passes(run: &Run) -> bool {
    run.early_timeouts == 0 && run.properties.values().all(|&outcome| outcome == Outcome::Passed)
}

/// The coordinator is dead, and `node` notices long before any other would.
fn noticed_by(node: u64) -> Settings {
    Settings {
        watch_timeout: Some(Duration::from_secs(60)),
        ..scripted(&["crash coordinator at 1s", &format!("time out {node} at 2s")])
    }
}

fn ring_of(order: impl Iterator<Item = u64>, start: Start) -> Scenario {
    let order: Vec<_> = order.collect();
    let params = format!("order = {order:?}").parse().unwrap();
    Scenario { params, start: Some(start), ..nodes(order.len()) }
}

#[test]
fn bully_at_best_sends_n_minus_2_messages() {
    for n in SIZES {
        let run = simulate("bully", &nodes(n as usize), &noticed_by(n - 2));
        assert_eq!((run.sent["Coordinator"], run.messages()), (n - 2, n - 2));
    }
}

#[test]
fn bully_at_worst_has_every_node_challenge_every_higher_one() {
    for n in SIZES {
        let run = simulate("bully", &nodes(n as usize), &noticed_by(0));
        let sent = ["Election", "Answer", "Coordinator"].map(|kind| run.sent[kind]);
        assert_eq!(sent, [n * (n - 1) / 2, (n - 1) * (n - 2) / 2, n - 2]);
        assert!(passes(&run));
    }
}

#[test]
fn chang_roberts_with_every_node_a_candidate_costs_from_linear_to_quadratic() {
    for n in SIZES {
        let cost = |scenario| {
            let run = simulate("chang-roberts", &scenario, &Settings::default());
            (run.sent["Candidate"], run.sent["Elected"])
        };
        assert_eq!(cost(ring_of(0..n, Start::Cold)), (2 * n - 1, n));
        assert_eq!(cost(ring_of((0..n).rev(), Start::Cold)), (n * (n + 1) / 2, n));
    }
}

#[test]
fn chang_roberts_with_one_initiator_costs_from_2n_to_3n_minus_1() {
    for n in SIZES {
        // Node n dies, and the node before it starts the election among the n others.
        let crash = scripted(&["crash coordinator at 1s"]);
        let cost = |scenario| simulate("chang-roberts", &scenario, &crash).messages();
        assert_eq!(cost(ring_of(0..=n, Start::Settled)), 2 * n);
        assert_eq!(cost(ring_of((1..n).chain([0, n]), Start::Settled)), 3 * n - 1);
    }
}

#[test]
fn a_list_ring_costs_2n_for_each_initiator() {
    for n in SIZES {
        let one = simulate("ring", &nodes(n as usize + 1), &scripted(&["crash coordinator at 1s"]));
        assert_eq!((one.sent["Election"], one.sent["Coordinator"]), (n, n));
        for protocol in ["ring", "ring-textbook"] {
            let all = simulate(protocol, &ring_of(0..n, Start::Cold), &Settings::default());
            assert_eq!((all.sent["Election"], all.sent["Coordinator"]), (n * n, n * n));
        }
    }
}

#[test]
fn a_ring_of_1000_has_a_new_coordinator_after_a_timeout_and_two_rounds() {
    let settings = Settings { jitter: 0.0, ..scripted(&["crash coordinator at 2s"]) };
    let run = simulate("ring", &nodes(1000), &settings);
    assert!(passes(&run));
    // The last heartbeat left up to 100 ms before the crash, and the last hop tells nobody new.
    let hops = Duration::from_millis(5 * (1 + 999 + 998));
    let [election] = run.elections[..] else { panic!("{:?}", run.elections) };
    assert!((400..500).contains(&(election - hops).as_millis()), "{election:?}");
}

#[test]
fn a_bully_of_200_in_which_all_notice_at_once_comes_through_its_storm() {
    let run = simulate("bully", &nodes(200), &scripted(&["crash coordinator at 2s"]));
    assert!(passes(&run));
    assert!((200 * 200..200 * 200 * 200).contains(&run.messages()), "{:?}", run.sent);
    assert_eq!(run.elections.len(), 1);
}

#[test]
fn a_storm_ends_at_the_limit_and_decides_nothing() {
    let settings = Settings { max_events: 100_000, ..Settings::default() };
    let run = simulate("bully", &Scenario { start: Some(Start::Cold), ..nodes(200) }, &settings);
    assert_eq!(run.cutoff, Some(Cutoff::Events(100_000)));
    assert!(run.properties.values().all(|&outcome| outcome == Outcome::Undecided));
}

#[test]
fn a_seed_gives_one_run() {
    let scenario = Scenario { crashes: 3, recoveries: 2, partitions: 1, losses: 2, ..nodes(6) };
    let run = |seed| {
        let simulator = protocols::bully::protocol().simulator(&scenario, &Settings::default());
        Run { seed: 0, ..simulator.unwrap().run(seed) }
    };
    assert_eq!(run(5), run(5));
    assert_ne!(run(5), run(6));
}

#[test]
fn bully_halt_fails_over_within_five_timeouts_however_many_nodes_are_dead() {
    let crashes: Vec<_> = (1..50).step_by(2).map(|node| format!("crash {node} at 2s")).collect();
    let script = scripted(&crashes.iter().map(String::as_str).collect::<Vec<_>>());
    let run = simulate("bully-halt", &nodes(50), &script);
    assert!(passes(&run));
    let [election] = run.elections[..] else { panic!("{:?}", run.elections) };
    assert!(election < 5 * hustings::TIMEOUT.start, "{election:?}");
}

#[test]
fn the_repaired_protocols_come_back_from_any_mix_of_faults() {
    let faults = Scenario {
        crashes: 4,
        recoveries: 3,
        partitions: 2,
        pauses: 2,
        losses: 10,
        duplications: 3,
        early_timeouts: 3,
        network: hustings::Network::Unordered,
        ..nodes(7)
    };
    for (protocol, promises) in [
        ("bully-halt", &["converges", "terminates"][..]),
        ("ring", &["converges", "terminates"]),
        ("super-peer", &["served", "proportion"]),
        ("bully-lease", &["one-coordinator", "terms-rise", "converges"]),
    ] {
        let properties = promises.iter().map(|&name| name.into()).collect();
        let scenario = Scenario { properties, ..faults.clone() };
        let simulator = protocols::catalog().simulator(protocol, &scenario, &Settings::default());
        let summary = simulator.unwrap().summary(1, 300.try_into().ok(), &|| ());
        assert_eq!(summary.verdict(), hustings::Verdict::Holds, "{summary}");
    }
}
