use crate::scenario;
use hustings::protocols::catalog;
use hustings::{Options, Verdict};
use rand::SeedableRng;
use rand::seq::IndexedRandom;

const RTT: &str = "rtt = [[0, 3, 4], [3, 0, 5], [4, 5, 0]]";

#[track_caller]
fn assert_refused(protocol: &str, toml: &str, cause: &str) {
    let error = catalog().system(protocol, &scenario(toml)).err().expect(toml).to_string();
    assert!(error.contains(cause), "{toml}: {error}");
}

#[test]
fn a_bad_map_is_refused_with_its_cause() {
    for (params, cause) in [
        ("place = 1", "unknown field `place`"),
        ("positions = [[0], [1]]", "`positions` has 2 rows, but nodes is 3"),
        ("positions = [[0, 0], [1], [2, 2]]", "node 1 has 1 numbers, but must have 2"),
        ("positions = [[0], [1], [nan]]", "in `positions`, node 2"),
        ("rtt = [[0, 1, 1], [1, 0], [1, 1, 0]]", "node 1 has 2 numbers, but must have 3"),
        ("rtt = [[0, 1, 1], [-1, 0, 1], [1, 1, 0]]", "in `rtt`, node 1"),
        ("rtt = [[0, 1, nan], [1, 0, nan], [nan, nan, 0]]", "nodes 0 and 2 measured neither"),
        (&format!("positions = [[0], [1], [2]]\n{RTT}"), "not both"),
    ] {
        for protocol in ["super-peer", "positioning"] {
            assert_refused(protocol, &format!("[params]\n{params}"), cause);
        }
    }
}

#[test]
fn a_bad_setting_is_refused_with_its_cause() {
    for (protocol, params, cause) in [
        ("super-peer", "fraction = 0", "`fraction` is 0"),
        ("super-peer", "capacity = 1", "needs at least 2"),
        ("super-peer", "max-spread = -1", "`max-spread` is -1"),
        ("positioning", "landmarks = 4", "`landmarks` is 4"),
        ("positioning", "dimension = 3", "the positions have 2 coordinates"),
        ("positioning", &format!("dimension = 2\n{RTT}"), "span only 1"),
        ("positioning", "noise = []", "`noise` must list"),
        ("positioning", "resolution = 0", "`resolution`"),
        ("positioning", "max-hops = 0", "`max-hops`"),
    ] {
        assert_refused(protocol, &format!("[params]\n{params}"), cause);
    }
}

#[test]
fn a_property_without_its_bound_is_refused_and_does_not_pass() {
    for (protocol, property, key) in [
        ("super-peer", "latency", "`max-latency`"),
        ("super-peer", "spread", "`max-spread`"),
        ("positioning", "accurate", "`tolerance`"),
    ] {
        assert_refused(protocol, &format!("property = ['{property}']\n[params]\n{RTT}"), key);
    }
}

#[test]
fn odd_params_are_refused_or_checked_but_never_panic() {
    let numbers =
        ["0", "1", "2", "3", "7", "0.5", "1", "2", "-1", "1e-300", "1e15", "1e99", "nan", "inf"];
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    let maps = ["", "positions = [[#], [#], [#]]", "rtt = [[0, #, #], [3, 0, #], [#, 5, 0]]"];
    let overlay = ["fraction = #", "capacity = #", "max-latency = #", "max-spread = #"];
    let field = ["landmarks = #", "reach = #", "noise = [#, #]", "resolution = #", "max-hops = #"];
    let (catalog, mut checked) = (catalog(), 0);
    for _ in 0..300 {
        for (protocol, settings) in [("super-peer", &overlay[..]), ("positioning", &field)] {
            let [map, setting] = [&maps[..], settings].map(|lines| lines.choose(&mut rng).unwrap());
            let mut toml = format!("crashes = 1\n[params]\n{map}\n{setting}");
            while toml.contains('#') {
                toml = toml.replacen('#', numbers.choose(&mut rng).unwrap(), 1);
            }
            let Ok(system) = catalog.system(protocol, &scenario(&toml)) else { continue };
            let report = system.check(&Options::default());
            assert!(report.property("no-panic").is_none(), "{toml}\n{report}");
            assert_ne!(report.verdict(), Verdict::Inconclusive, "{toml}");
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked}");
}
