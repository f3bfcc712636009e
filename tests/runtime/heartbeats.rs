//! The wrapper that `run` uses, in the simulator: at more nodes and faults than its checks in `models/`.

use crate::{nodes, scripted};
use hustings::runtime::{Latency, Settings, Summary};
use hustings::{Network, Scenario, Start, Verdict, protocols};
use std::time::Duration;

fn on_a_bad_network(protocol: &str, properties: &[&str]) -> Summary {
    let scenario = Scenario {
        crashes: 3,
        recoveries: 3,
        losses: 40,
        duplications: 20,
        network: Network::Unordered,
        start: Some(Start::Cold),
        properties: properties.iter().map(|&name| name.into()).collect(),
        ..nodes(4)
    };
    let settings = Settings {
        latency: Latency::Uniform(Duration::from_millis(1)),
        jitter: 30.0,
        fault_gap: Some(Duration::from_millis(60)),
        ..Settings::default()
    };
    let simulator = protocols::catalog().simulator(protocol, &scenario, &settings).unwrap();
    simulator.summary(1, 200.try_into().ok(), &|| ())
}

#[test]
fn the_wrapper_carries_bully_halt_through_loss_reordering_and_restarts() {
    let promises = ["one-coordinator", "agreement", "converges"];
    let summary = on_a_bad_network("bully-halt+heartbeats", &promises);
    assert_eq!(summary.verdict(), Verdict::Holds, "{summary}");
    let bare = on_a_bad_network("bully-halt", &promises);
    assert!(bare.properties["agreement"].violated > 0, "{bare}");
}

#[test]
fn the_wrapper_carries_ring_through_loss_reordering_and_restarts() {
    let summary = on_a_bad_network("ring+heartbeats", &["converges"]);
    assert_eq!(summary.verdict(), Verdict::Holds, "{summary}");
}

#[test]
fn a_coordinator_that_keeps_restarting_is_replaced() {
    let restart = |at| [format!("crash 2 at {at}ms"), format!("recover 2 at {}ms", at + 1)];
    let script: Vec<_> = (1000..9000).step_by(400).flat_map(restart).collect();
    let script = scripted(&script.iter().map(String::as_str).collect::<Vec<_>>());
    let settings = Settings { until: Some(Duration::from_secs(8)), ..script };
    for protocol in ["bully-halt+heartbeats", "ring+heartbeats"] {
        let simulator = protocols::catalog().simulator(protocol, &nodes(3), &settings).unwrap();
        let trace = simulator.trace(1, 10_000);
        let end = trace.moments.last().unwrap().nodes.iter().map(ToString::to_string);
        assert_eq!(end.collect::<Vec<_>>(), ["following 1", "coordinator", "waiting to join"]);
    }
}
