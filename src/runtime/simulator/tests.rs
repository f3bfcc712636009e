//! The simulator and the checker are written apart, and here each is held against the other.

use super::record::sort_by_channel;
use super::{Outcome, Settings};
use crate::protocols::{
    bully, bully_halt, chang_roberts, positioning, ring, ring_textbook, super_peer,
};
use crate::run::{Run, follow};
use crate::system::goal::Kind;
use crate::{Catalog, Ending, Event, Firing, Moment, Network, Scenario, Start, Trace};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use std::collections::BTreeSet;
use std::time::Duration;

const STEPS: u64 = 100;
/// Messages take from 2 to 20 ms, so this is only just adequate.
const ADEQUATE: Duration = Duration::from_micros(40_001);

fn random_scenario(protocol: &str, seed: u64) -> Scenario {
    let rng = &mut Pcg64Mcg::seed_from_u64(seed);
    let (nodes, crashes) = (rng.random_range(2..=5), rng.random_range(0..=3_u32));
    let scenario = Scenario {
        nodes,
        crashes,
        recoveries: rng.random_range(crashes.saturating_sub(2)..=crashes),
        partitions: rng.random_range(0..=2),
        losses: rng.random_range(0..=2),
        duplications: rng.random_range(0..=1),
        pauses: rng.random_range(0..=1),
        network: if rng.random() { Network::Fifo } else { Network::Unordered },
        start: Some(if rng.random() { Start::Settled } else { Start::Cold }),
        heals: rng.random_bool(0.8),
        ..Scenario::default()
    };
    if protocol != "positioning" {
        return scenario;
    }
    // With so few landmarks, nodes have to probe each other.
    Scenario { nodes: nodes + 2, start: None, params: "landmarks = 3".parse().unwrap(), ..scenario }
}

/// Not the whole catalog, since each protocol here is compiled a second time.
fn catalog() -> Catalog {
    Catalog::default()
        .with(bully::protocol())
        .with(bully_halt::protocol())
        .with(ring::protocol())
        .with(ring_textbook::protocol())
        .with(chang_roberts::protocol())
        .with(super_peer::protocol())
        .with(positioning::protocol())
}

/// Asserts that the checker takes the same steps to the same states and verdicts, and returns the run.
fn replay(protocol: &str, scenario: &Scenario, timeout: Duration, seed: u64) -> Trace {
    let settings = Settings {
        latency: super::Latency::Uniform(Duration::from_millis(2)),
        jitter: 9.0,
        timeout: Some(timeout),
        max_events: 2 * STEPS,
        until: Some(Duration::from_secs(3600)),
        ..Settings::default()
    };
    let simulator = catalog().simulator(protocol, scenario, &settings).unwrap();
    let (run, trace) = (simulator.run(seed), simulator.trace(seed, STEPS));
    let context = || format!("{protocol}, seed {seed}, {scenario:?}\n{trace}");
    let system = catalog().system(protocol, &trace.scenario).unwrap();
    let rules = &mut *system.rules();

    let events: Vec<_> = trace.moments.iter().map(|it| it.event.clone()).collect();
    let Run { steps, rows, .. } =
        follow(rules, &events, None, &|_| false, &mut |_, _, taken| taken == trace.steps())
            .unwrap()
            .run;
    assert!(steps.len() == trace.steps(), "the model excludes step {}: {}", rows.len(), context());
    let causes = [None].into_iter().chain(steps.iter().copied().map(Some));
    for ((cause, row), moment) in causes.zip(&rows).zip(&trace.moments) {
        let mut checked = Moment { time: moment.time, ..rules.moment(cause, row) };
        sort_by_channel(&mut checked.undeliverable);
        sort_by_channel(&mut checked.sent);
        assert_eq!(checked, *moment, "{}", context());
    }

    let is_whole = run.cutoff.is_none() && !steps.is_empty() && (steps.len() as u64) < STEPS;
    assert!(!is_whole || rules.duties(&rows[steps.len()]).is_empty(), "stops early: {}", context());
    for goal in
        system.goals.iter().filter(|goal| is_whole && run.properties.contains_key(&goal.name))
    {
        let meets = |step: &usize| rules.meets(goal.target, &rows[*step]);
        let violation = match goal.kind {
            Kind::Safety => (0..rows.len()).find(meets).map(|step| (step, Ending::State)),
            _ => Some(steps.len()).filter(meets).map(|step| (step, Ending::EndState)),
        };
        let expected = violation.map_or(Outcome::Passed, |(step, ending)| Outcome::Violated {
            step: step as u64,
            ending,
        });
        assert_eq!(run.properties[&goal.name], expected, "{}: {}", goal.name, context());
    }
    trace
}

fn kind(event: &Event) -> String {
    match event {
        Event::Timeout { watch, firing, .. } => format!("{firing:?} {watch}"),
        event => format!("{:?}", std::mem::discriminant(event)),
    }
}

/// Each protocol with each of so many seeds.
fn cases(seeds: u64) -> impl Iterator<Item = (String, u64)> {
    let protocols = Vec::from_iter(catalog().names().into_iter().map(String::from));
    protocols.into_iter().flat_map(move |name| (0..seeds).map(move |seed| (name.clone(), seed)))
}

/// Set `HUSTINGS_REPLAYS` for a longer search.
fn seeds() -> u64 {
    std::env::var("HUSTINGS_REPLAYS").map_or(200, |count| count.parse().unwrap())
}

#[test]
fn runs_with_adequate_timeouts_are_paths_of_the_model_without_early_timeouts() {
    let mut seen = BTreeSet::new();
    for (ref protocol, seed) in cases(seeds()) {
        let scenario = random_scenario(protocol, seed);
        let trace = replay(protocol, &scenario, ADEQUATE, seed);
        // A poll or a patrol waits for no peer. It is declared quiet, and real ones need not be.
        let is_early = |moment: &Moment| matches!(&moment.event, Event::Timeout { firing: Firing::Early, peers, .. } if !peers.is_empty());
        let context = format!("{protocol}, seed {seed}, {scenario:?}");
        assert!(!trace.moments.iter().any(is_early), "{context}\n{trace}");
        seen.extend(trace.moments.iter().map(|moment| kind(&moment.event)));
    }
    // The start, deliveries, choices, ten kinds of fault or its end, a message to a dead node, and
    // both kinds of timer due and overtaking, and a poll amid traffic.
    assert_eq!(seen.len(), 19, "{seen:?}");
}

#[test]
fn runs_with_short_timeouts_are_paths_of_the_model_with_early_timeouts() {
    let mut early = 0;
    for (ref protocol, seed) in cases(40) {
        let scenario = random_scenario(protocol, seed);
        let trace =
            replay(protocol, &Scenario { early_timeouts: 1, ..scenario }, ADEQUATE / 3, seed);
        let is_early =
            |event: &Event| matches!(event, Event::Timeout { firing: Firing::Early, .. });
        early += trace.moments.iter().filter(|moment| is_early(&moment.event)).skip(1).count();
    }
    assert!(early > 100, "only {early} timers ran out early by the clock");
}
