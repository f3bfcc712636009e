//! Many runs, summed up.

use super::record::Recorder;
use super::{Outcome, Run, Simulator, duration};
use crate::{Ending, Event, Scenario, Trace, Verdict};
use indexmap::IndexMap;
use serde::Serialize;
use std::num::NonZeroU64;
use std::time::Duration;

/// Unless their number is given, there are this many runs, or as many as begin within this many events.
const DEFAULT_RUNS: u64 = 100;
const DEFAULT_EVENTS: u64 = 2_000_000;

/// A longer run is too long to read, and only its last steps are told.
const MAX_STEPS_TOLD: u64 = 1_000;
const EXCERPT_STEPS: u64 = 20;

/// What many runs show. It prints as `hustings simulate` does.
///
/// The spreads are over the runs that no limit ended.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The protocol's name.
    pub protocol: String,
    /// The scenario, with room for the scripted faults.
    pub scenario: Scenario,
    /// The seed of the first run. Each later run has the next.
    pub seed: u64,
    /// How many runs there were.
    pub runs: u64,
    /// How many events they had in all.
    pub events: u64,
    /// What became of each property.
    pub properties: IndexMap<String, Tally>,
    /// For each violated property, the run that violates it soonest.
    pub failures: Vec<Failure>,
    /// The run that a limit ended. It was the last.
    pub cut_off: Option<Run>,
    /// The messages sent in a run.
    pub messages: Option<Spread>,
    /// The same by kind, in alphabetical order.
    pub kinds: IndexMap<String, Spread>,
    /// Those sent to a node that was down or cut off.
    pub undeliverable: Option<Spread>,
    /// Every one of the runs' [`elections`](Run::elections), in milliseconds.
    pub new_coordinator: Option<Spread>,
    /// The protocol's own measures.
    pub measures: IndexMap<&'static str, Spread>,
    /// How many runs had [`early_timeouts`](Run::early_timeouts).
    pub runs_with_early_timeouts: u64,
    /// How many runs had [`timeouts_amid_traffic`](Run::timeouts_amid_traffic).
    pub runs_with_timeouts_amid_traffic: u64,
    /// See [`Simulator::slowest_round_trip`].
    pub slowest_round_trip: Duration,
    /// Each scripted fault that could not happen, and in how many runs.
    pub skipped: IndexMap<String, u64>,
}

/// In how many runs a property had each [`Outcome`].
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[allow(missing_docs, reason = "the fields are the variants of `Outcome`")]
pub struct Tally {
    pub passed: u64,
    pub undecided: u64,
    pub violated: u64,
}

/// A run that violates a property.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The run's seed.
    pub seed: u64,
    /// The simulated time at which the trace ends.
    pub time: Duration,
    /// How many steps have happened by the trace's first moment. Unless that is 0, the trace is an
    /// excerpt: it cannot be replayed, and lists neither messages in flight nor cut links.
    pub omitted: u64,
    /// The first 20 faults among those steps, each with its number.
    pub earlier_faults: Vec<(u64, Event)>,
    /// The run, up to the violation.
    pub trace: Trace,
}

/// How a number varies. The percentiles are by nearest rank.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the names are those of statistics")]
pub struct Spread {
    pub samples: usize,
    pub min: f64,
    pub median: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

impl Spread {
    fn of(mut samples: Vec<f64>) -> Option<Self> {
        samples.sort_by(f64::total_cmp);
        let percentile = |percent: usize| samples[(samples.len() * percent).div_ceil(100) - 1];
        Some(Self {
            samples: samples.len(),
            min: *samples.first()?,
            median: percentile(50),
            p90: percentile(90),
            p99: percentile(99),
            max: percentile(100),
        })
    }
}

impl Tally {
    /// [`Verdict::Holds`] here means only that every run passed.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self { violated: 1.., .. } => Verdict::Violated,
            Self { undecided: 1.., .. } => Verdict::Inconclusive,
            _ => Verdict::Holds,
        }
    }
}

impl Summary {
    /// The worst verdict on any property. [`Verdict::Holds`] here means only that every run passed.
    pub fn verdict(&self) -> Verdict {
        let cut_off = self.cut_off.as_ref().map(|_| Verdict::Inconclusive);
        self.properties.values().map(Tally::verdict).chain(cut_off).max().unwrap_or(Verdict::Holds)
    }
}

/// The numbers of the runs that no limit ended.
#[derive(Default)]
struct Samples {
    messages: Vec<f64>,
    kinds: IndexMap<String, Vec<f64>>,
    undeliverable: Vec<f64>,
    elections: Vec<f64>,
    measures: IndexMap<&'static str, Vec<f64>>,
}

impl Samples {
    fn add(&mut self, run: Run) {
        self.messages.push(run.messages() as f64);
        self.undeliverable.push(run.undeliverable as f64);
        self.elections.extend(run.elections.iter().map(|time| time.as_micros() as f64 / 1e3));
        for (kind, count) in run.sent {
            self.kinds.entry(kind).or_default().push(count as f64);
        }
        for (name, value) in run.measures {
            self.measures.entry(name).or_default().push(value);
        }
    }
}

impl Simulator {
    /// Runs with the seeds from `seed` up, and calls `progress` after each. Without a number of
    /// `runs` there are 100, or fewer if they are long.
    ///
    /// The runs have a thread of their own. If a handler is still busy a second after the deadline
    /// or the interrupt, this returns and leaves that thread to finish.
    pub fn summary(&self, seed: u64, runs: Option<NonZeroU64>, progress: &dyn Fn()) -> Summary {
        let (protocol, scenario) = (self.protocol.clone(), self.scenario.clone());
        let slowest_round_trip = self.slowest_round_trip();
        let mut sum =
            Summary { protocol, scenario, seed, slowest_round_trip, ..Summary::default() };
        let (mut samples, mut soonest) = (Samples::default(), IndexMap::new());
        let most_runs = runs.map_or(DEFAULT_RUNS, NonZeroU64::get);
        let most_events = if runs.is_some() { u64::MAX } else { DEFAULT_EVENTS };
        self.each_run(seed, most_runs, most_events, |run| {
            sum.runs += 1;
            sum.events += run.events;
            sum.runs_with_early_timeouts += u64::from(run.early_timeouts > 0);
            sum.runs_with_timeouts_amid_traffic += u64::from(run.timeouts_amid_traffic > 0);
            run.skipped.iter().for_each(|it| *sum.skipped.entry(it.clone()).or_default() += 1);
            for (name, &outcome) in &run.properties {
                let tally = sum.properties.entry(name.clone()).or_default();
                match outcome {
                    Outcome::Passed => tally.passed += 1,
                    Outcome::Undecided => tally.undecided += 1,
                    Outcome::Violated { step, ending } => {
                        tally.violated += 1;
                        if soonest.get(name).is_none_or(|&(_, best, _)| step < best) {
                            soonest.insert(name.clone(), (run.seed, step, ending));
                        }
                    }
                }
            }
            match run.cutoff {
                Some(_) => sum.cut_off = Some(run),
                None => samples.add(run),
            }
            progress();
        });

        let failures = sum.properties.keys().filter_map(|name| {
            let &(seed, step, ending) = soonest.get(name)?;
            Some(self.failure(name, seed, step, ending))
        });
        let complete = samples.messages.len();
        samples.kinds.sort_keys();
        samples.kinds.values_mut().for_each(|counts| counts.resize(complete, 0.0));
        Summary {
            failures: failures.collect(),
            messages: Spread::of(samples.messages),
            kinds: spreads(samples.kinds),
            undeliverable: Spread::of(samples.undeliverable),
            new_coordinator: Spread::of(samples.elections),
            measures: spreads(samples.measures),
            ..sum
        }
    }

    fn failure(&self, property: &str, seed: u64, step: u64, ending: Ending) -> Failure {
        let whole = (step <= MAX_STEPS_TOLD).then(|| self.cast.record(seed, Recorder::whole(step)));
        let whole = whole.filter(|(recorder, _)| recorder.moments.len() as u64 > step);
        let omitted = if whole.is_some() { 0 } else { step.saturating_sub(EXCERPT_STEPS) };
        let (Recorder { moments, time, earlier_faults, .. }, scenario) =
            whole.unwrap_or_else(|| self.cast.record(seed, Recorder::excerpt(omitted..=step)));
        let trace = Trace { ending, ..Trace::new(&self.protocol, scenario, property, moments) };
        Failure { seed, time: duration(time), omitted, earlier_faults, trace }
    }
}

fn spreads<K: Eq + std::hash::Hash>(samples: IndexMap<K, Vec<f64>>) -> IndexMap<K, Spread> {
    samples.into_iter().filter_map(|(name, samples)| Some((name, Spread::of(samples)?))).collect()
}
