//! Solving for a timeout or a delay, with boundaries that were worked out by hand.

use crate::script::{Input, Script, arm_for, is, ms, nobody_is};
use crate::time::{LEADS, beats, times};
use crate::{assert_tells, hustings, nodes, within};
use hustings::Verdict::Violated;
use hustings::{Protocol, Unknown};
use serde_json::json;
use stateright::actor::Out;

#[test]
fn solving_finds_the_delay_at_which_a_beat_is_too_late() {
    let solution =
        beats().system(&nodes(2)).unwrap().solve(Unknown::MaxDelay, &Default::default()).unwrap();
    assert_eq!((solution.boundary, &solution.proved), (Some(ms(149)), &Some(ms(1)..=ms(149))));
    assert_eq!(times(solution.past_boundary.as_ref().unwrap())[1], ms(150));
}

#[test]
fn solving_claims_no_range_for_actors_that_can_read_the_delay() {
    let by_delay = Protocol::configured("by-delay", |scenario| {
        let is_hasty = scenario.max_delay < Some(ms(10));
        Ok(vec![Script(if is_hasty { |_, _, _, _| LEADS } else { rest })])
    });
    let system = by_delay.always("idle", nobody_is(LEADS)).system(&within(20, nodes(1))).unwrap();
    let solution = system.solve(Unknown::MaxDelay, &Default::default()).unwrap();
    assert!(solution.proved.as_ref().is_some_and(|it| *it.start() >= ms(10)), "{solution}");

    fn rest(_: usize, _: u32, _: Input, o: &mut Out<Script>) -> u32 {
        arm_for(o, 0, 100..=100);
        0
    }
}

#[test]
fn solving_claims_no_range_in_which_more_is_promised() {
    let protocol = beats()
        .always("never", nobody_is(LEADS))
        .promised_if(|scenario| scenario.max_delay < Some(ms(10)));
    let system = protocol.system(&within(20, nodes(2))).unwrap();
    let solution = system.solve(Unknown::MaxDelay, &Default::default()).unwrap();
    assert!(solution.proved.as_ref().is_some_and(|it| *it.start() >= ms(10)), "{solution}");
}

#[test]
fn solving_gives_no_pass_that_would_be_vacuous() {
    let system = beats().sometimes("odd", is(0, 1)).system(&nodes(2)).unwrap();
    let solution = system.solve(Unknown::MaxDelay, &Default::default()).unwrap();
    assert_eq!((solution.boundary, solution.verdict()), (Some(ms(149)), Violated));
    assert_tells(&solution.to_string(), &["the witness odd is unreachable"]);
}

#[test]
fn solving_finds_that_a_timeout_must_outlast_a_round_trip() {
    let run = hustings("check bully --crashes 1 --max-delay 20ms --solve timeout --json");
    let solution = run.json();
    assert_eq!(
        (run.code, &solution["boundary_ms"], &solution["proved_ms"]),
        (0, &json!(41), &json!([41, 3_600_000]))
    );
    assert_eq!(solution["past_boundary"]["verdict"], "violated");
    assert_eq!(
        hustings("check bully --crashes 1 --solve max-delay --json").json()["boundary_ms"],
        249
    );
}
