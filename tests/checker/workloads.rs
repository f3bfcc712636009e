//! The benchmark workloads have the state counts that SPIN, TLC and stock stateright find.

#[path = "../../examples/workloads/bully.rs"]
mod bully;
#[path = "../../examples/workloads/cr.rs"]
mod cr;
#[path = "../../examples/workloads/tbully.rs"]
mod tbully;

use hustings::{Engine, Options, Scenario, System, Verdict};
use std::time::Duration;

const CR: [u64; 9] = [31, 116, 489, 2_206, 10_371, 50_152, 247_693, 1_243_826, 6_331_175];
const BULLY: [u64; 4] = [14, 203, 10_622, 1_854_133];

fn cr(n: usize) -> System {
    cr::protocol().system(&Scenario { nodes: n, ..Scenario::default() }).unwrap()
}

fn bully(n: usize) -> System {
    bully::protocol().system(&Scenario { nodes: n - 1, ..Scenario::default() }).unwrap()
}

fn states_if_it_holds(system: System, engine: Engine) -> String {
    let report = system.check(&Options { engine, ..Options::default() });
    assert_eq!((report.verdict(), report.properties.len()), (Verdict::Holds, 2), "{report}");
    report.states.to_string()
}

#[test]
fn both_engines_find_the_known_counts() {
    for (workload, counts) in [(cr as fn(_) -> _, &CR[..]), (bully, &BULLY)] {
        for (n, count) in (3..).zip(counts) {
            assert_eq!(states_if_it_holds(workload(n), Engine::Symbolic), count.to_string());
            if *count < 1_000_000 {
                assert_eq!(states_if_it_holds(workload(n), Engine::Stateright), count.to_string());
            }
        }
    }
}

#[test]
fn diagrams_go_far_past_what_can_be_listed() {
    assert_eq!(states_if_it_holds(bully(7), Engine::Symbolic), "1016565916");
    assert_eq!(states_if_it_holds(cr(18), Engine::Symbolic), "712136879962");
    assert_eq!(
        states_if_it_holds(cr(50), Engine::Symbolic),
        "499284304800455665405658021807171066"
    );
}

#[test]
fn tbully_is_safe_exactly_when_its_timeout_outlasts_a_round_trip() {
    let ms = Duration::from_millis;
    let small = (1..=2).flat_map(|d| (1..=6).map(move |t| (d, t, 3)));
    for (d, t, f) in small.chain([(199, 398, 1000), (199, 399, 1000), (200, 500, 300)]) {
        let scenario = Scenario { nodes: 3, max_delay: Some(ms(d)), ..Scenario::default() };
        let system = tbully::protocol(ms(t), ms(f)).system(&scenario).unwrap();
        let report = system.check(&Options::default());
        let [safety, liveness] = &report.properties[..] else { panic!("{report}") };
        if t > 2 * d {
            assert_eq!(report.verdict(), Verdict::Holds, "{report}");
            let worst = liveness.worst_case.as_ref().unwrap();
            assert_eq!([worst.at_least, worst.at_most], [ms(f + t + d); 2], "{report}");
        } else {
            assert_eq!(safety.verdict, Verdict::Violated, "{report}");
        }
    }
}
