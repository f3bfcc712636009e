//! A stock stateright actor, with conditions of every form.

use crate::nodes;
use hustings::runtime::{Cutoff, Outcome, Settings};
use hustings::{Condition, Ending, Node, Protocol, Scenario, Standing, Verdict};
use stateright::actor::{Actor, Id, Out, model_timeout};
use std::borrow::Cow;
use std::time::{Duration, Instant};

/// Throws a die whenever its timer fires, for ever.
struct Die {
    fears: Option<u8>,
}

impl Actor for Die {
    type Msg = ();
    type State = u8;
    type Timer = ();
    type Random = u8;
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, o: &mut Out<Self>) -> u8 {
        o.set_timer((), model_timeout());
        1
    }

    fn on_timeout(&self, _: Id, _: &mut Cow<u8>, _: &(), o: &mut Out<Self>) {
        o.choose_random("throw", (1..=6).collect());
    }

    fn on_random(&self, _: Id, face: &mut Cow<u8>, &thrown: &u8, o: &mut Out<Self>) {
        assert!(self.fears != Some(thrown), "threw {thrown}");
        *face.to_mut() = thrown;
        o.set_timer((), model_timeout());
    }
}

fn dice(fears: Option<u8>) -> Protocol<Die> {
    Protocol::new("dice", move |_, _| Die { fears })
}

fn for_a_minute() -> Settings {
    Settings { until: Some(Duration::from_secs(60)), ..Settings::default() }
}

#[test]
fn every_form_of_condition_is_violated_at_the_first_step_that_breaks_it() {
    let is_low = |node: &Node<Die>| node.state.is_some_and(|&face| face < 4);
    let protocol = dice(None)
        .always("any", Condition::any(is_low))
        .always("views", Condition::views(is_low, |lows| lows.contains(&true)))
        .always("cluster", Condition::cluster(move |nodes| nodes.iter().any(is_low)));
    let scenario = Scenario { crashes: 2, recoveries: 2, ..nodes(4) };
    let simulator = protocol.simulator(&scenario, &for_a_minute()).unwrap();
    for seed in 0..30 {
        let is_low = |node: &Standing| matches!(&*node.to_string(), "1" | "2" | "3");
        let moments = simulator.trace(seed, 1000).moments;
        let step = moments.iter().position(|it| !it.nodes.iter().any(is_low)).unwrap() as u64;
        for (name, outcome) in simulator.run(seed).properties {
            assert_eq!(outcome, Outcome::Violated { step, ending: Ending::State }, "{name}");
        }
    }
}

#[test]
fn a_run_that_could_go_on_neither_violates_nor_passes_a_goal_that_it_has_not_met() {
    let protocol = dice(None)
        .eventually("seven", Condition::any(|node| node.state == Some(&7)))
        .eventually("up", Condition::each(|node| node.state.is_some()))
        .measured(|nodes| vec![("dice", nodes.len() as f64)]);
    let summary = protocol.simulator(&nodes(2), &for_a_minute()).unwrap().summary(1, None, &|| ());
    assert_eq!(summary.properties["seven"].undecided, 100);
    assert_eq!(summary.properties["up"].passed, 100);
    assert_eq!(summary.verdict(), Verdict::Inconclusive);
    assert_eq!(summary.measures["dice"].median, 2.0);
}

#[test]
fn a_panic_is_a_violation_with_a_trace() {
    let protocol = dice(Some(6)).always("anything", Condition::each(|_| true));
    let summary = protocol.simulator(&nodes(2), &for_a_minute()).unwrap().summary(1, None, &|| ());
    let [failure] = &summary.failures[..] else { panic!("{summary}") };
    assert_eq!(failure.trace.property, "no-panic");
    assert!(failure.trace.conclusion().contains("stopped by a panic: threw 6"), "{summary}");
    assert_eq!(summary.properties["anything"].passed, 0);
}

#[test]
fn a_summary_heeds_its_limits_while_the_protocol_never_returns() {
    let stuck = dice(None).always("any", Condition::any(|_| true)).settled(|_, _, _| {
        loop {
            std::thread::park();
        }
    });
    let scenario = Scenario { start: Some(hustings::Start::Settled), ..nodes(2) };
    let late = Settings { deadline: Some(Instant::now()), ..Settings::default() };
    let interrupted =
        Settings { interrupt: std::sync::Arc::new(true.into()), ..Settings::default() };
    for (settings, limit) in [(late, &Cutoff::Time), (interrupted, &Cutoff::Interrupted)] {
        let summary = stuck.simulator(&scenario, &settings).unwrap().summary(7, None, &|| ());
        assert_eq!(summary.properties["any"].verdict(), Verdict::Inconclusive);
        let run = summary.cut_off.unwrap();
        assert_eq!((run.seed, run.cutoff), (7, Some(Cutoff::Unheeded(limit))));
    }
}

#[test]
fn a_node_that_has_panicked_does_not_pass_for_down() {
    let protocol = dice(Some(6)).always("up", Condition::each(|node| node.state.is_some()));
    let run = protocol.simulator(&nodes(1), &for_a_minute()).unwrap().run(1);
    assert!(matches!(run.properties["no-panic"], Outcome::Violated { .. }));
    assert_eq!(run.properties["up"], Outcome::Undecided);
}
