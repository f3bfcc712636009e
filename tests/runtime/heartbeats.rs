//! The wrapper that `run` uses, as an actor in the simulator, on a network as bad as UDP.

use crate::nodes;
use hustings::protocols::{Circle, bully_halt::BullyHalt, ring::Ring};
use hustings::runtime::udp::Heartbeats;
use hustings::runtime::{Latency, Settings, Summary};
use hustings::{Checkable, Elector, Network, Protocol, Scenario, Start, Verdict};
use std::time::Duration;

const NODES: usize = 4;

fn on_a_bad_network<A: Checkable>(protocol: Protocol<A>, crashes: u32) -> Summary {
    let scenario = Scenario {
        crashes,
        recoveries: crashes,
        losses: 40,
        duplications: 20,
        network: Network::Unordered,
        start: Some(Start::Cold),
        ..nodes(NODES)
    };
    let settings = Settings {
        latency: Latency::Uniform(Duration::from_millis(1)),
        jitter: 30.0,
        fault_gap: Some(Duration::from_millis(60)),
        until: Some(Duration::from_secs(12)),
        ..Settings::default()
    };
    protocol.simulator(&scenario, &settings).unwrap().summary(1, 200.try_into().ok(), &|| ())
}

fn wrapped<A: Checkable + Elector + Clone>(
    elector: A,
    promises: &[&str],
) -> Protocol<Heartbeats<A>> {
    let actor =
        Heartbeats { elector, nodes: NODES, timeout: Duration::from_millis(500), least_life: 0 };
    Protocol::new("wrapped", move |_, _| actor.clone())
        .election(Heartbeats::<A>::coordinator)
        .promising(promises)
}

#[test]
fn the_wrapper_carries_bully_halt_through_loss_reordering_and_restarts() {
    let promises = ["one-coordinator", "agreement", "converges"];
    let summary = on_a_bad_network(wrapped(BullyHalt { nodes: NODES }, &promises), 3);
    assert_eq!(summary.verdict(), Verdict::Holds, "{summary}");
    let bare = on_a_bad_network(hustings::protocols::bully_halt::protocol(), 3);
    assert!(bare.properties["converges"].violated > 0, "{bare}");
}

#[test]
fn the_wrapper_carries_ring_through_loss_reordering_and_a_restart() {
    let summary = on_a_bad_network(wrapped(Ring(Circle::ascending(NODES)), &["converges"]), 1);
    assert_eq!(summary.verdict(), Verdict::Holds, "{summary}");
    let bare = on_a_bad_network(hustings::protocols::ring::protocol(), 1);
    assert!(bare.properties["converges"].violated > 0, "{bare}");
}
