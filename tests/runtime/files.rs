//! Cluster files, state files and scripted faults: whole, and damaged.

use hustings::runtime::ScriptedFault;
use hustings::runtime::udp::{Cluster, Process};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::Value;
use std::fs;
use std::net::UdpSocket;
use std::sync::atomic::AtomicBool;

const CLUSTER: &str = include_str!("../../examples/data/cluster.toml");
const STATE_V1: &str = include_str!("fixtures/state-v1.json");

pub fn damaged(text: &str, rng: &mut Pcg64Mcg) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    let (at, other) = (rng.random_range(0..bytes.len() - 1), rng.random_range(0..bytes.len()));
    match rng.random_range(0..4) {
        0 => bytes.truncate(at),
        1 => bytes[at] ^= 1 << rng.random_range(0..8),
        2 => drop(bytes.remove(at)),
        _ => bytes.insert(at, bytes[other]),
    }
    bytes
}

/// A process that another test is starting holds a copy of each open socket for a moment.
pub fn was_bound<T>(result: &Result<T, String>) -> bool {
    !result.as_ref().is_err_and(|it| it.contains("cannot listen"))
}

/// Starts and at once stops a lone node with this state, and returns the result and the state then.
fn restart(protocol: &str, state: &[u8]) -> (Result<(), String>, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.json");
    fs::write(&path, state).unwrap();
    let attempt = |_| {
        let port = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let file = format!("protocol = '{protocol}'\nnodes = {{ 4 = {port} }}");
        let (cluster, stop) = (&Cluster::read(file.as_bytes()).unwrap(), &AtomicBool::new(true));
        let process = Process { cluster, id: 4, state: &path, stop, listener: &mut |_| Ok(()) };
        process.run().map_err(|error| error.to_string())
    };
    ((0..10).map(attempt).find(was_bound).unwrap(), fs::read(&path).unwrap())
}

fn bid(state: &[u8]) -> Value {
    serde_json::from_slice::<Value>(state).unwrap()["storage"]["elector"].clone()
}

#[test]
fn state_of_format_1_opens_and_keeps_its_bid() {
    let (result, state) = restart("bully-halt", STATE_V1.as_bytes());
    assert_eq!((result, bid(&state)), (Ok(()), 17.into()));
    assert_ne!(state, STATE_V1.as_bytes());
}

#[test]
fn damaged_state_is_refused_and_left_as_it_is() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    let meaning = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).ok();
    for bytes in (0..400).map(|_| damaged(STATE_V1, &mut rng)).chain([Vec::new()]) {
        if meaning(&bytes) != meaning(STATE_V1.as_bytes()) {
            let (result, after) = restart("bully-halt", &bytes);
            assert!(result.is_err_and(|error| error.contains("state.json: ")), "{bytes:?}");
            assert_eq!(after, bytes);
        }
    }
}

#[test]
fn state_of_another_node_or_a_later_release_is_refused() {
    let refusal = |protocol, state: &str| restart(protocol, state.as_bytes()).0.unwrap_err();
    assert!(
        refusal("ring", STATE_V1).contains(r#"node 4 of "bully-halt", not of node 4 of "ring""#)
    );
    assert!(refusal("bully-halt", r#"{"format": 2}"#).contains("has format 2"));
}

#[test]
fn a_cluster_file_means_the_same_however_it_is_saved() {
    let read = |text: &str| Cluster::read(text.as_bytes()).unwrap();
    let typed = "\u{feff}protocol = 'Bully-Lease '\r\ntimeout = '500 ms'\r\n[nodes]\r\n2 = 'localhost:7102'\r\n\
                 0 = '7100'\r\n1 = ' 127.0.0.1:7101'";
    assert_eq!(read(typed), read(CLUSTER));
}

#[test]
fn a_bad_cluster_file_names_its_fault() {
    for (old, new, cause) in [
        ("7101", "7100", "same address as node 0"),
        ("7101", "0", "the one address and port"),
        ("7101", "'0.0.0.0:7101'", "the one address and port"),
        ("7101", "70000", "must be a port"),
        ("7101", "'[::1]:7101'", "all IPv4 or all IPv6"),
        ("\n1 =", "\none =", "`one` is not an id"),
        ("\n1 =", "\n00 =", "listed twice"),
        ("500ms", "500", "unit"),
        ("500ms", "1ms", "from 10ms"),
        ("timeout", "timeuot", "unknown field `timeuot`"),
    ] {
        let error = Cluster::read(CLUSTER.replace(old, new).as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{new}: {error}");
    }
}

#[test]
fn damaged_clusters_and_faults_are_read_or_refused_without_a_panic() {
    let (mut rng, mut refused) = (Pcg64Mcg::seed_from_u64(2), [0, 0]);
    for _ in 0..2000 {
        refused[0] += u32::from(Cluster::read(&damaged(CLUSTER, &mut rng)[..]).is_err());
        let fault = damaged("isolate 1, 20 at 1s 500ms", &mut rng);
        refused[1] += u32::from(String::from_utf8_lossy(&fault).parse::<ScriptedFault>().is_err());
    }
    assert!(refused.iter().all(|count| (500..2000).contains(count)), "{refused:?}");
}
