//! Seeded discrete-event runs of the typed actors, with real durations.
//!
//! The faults are the checker's, and each step is one that the checker has a name for. But here a
//! timer fires when its time is up, whatever it waits for.

mod agenda;
mod delays;
mod elections;
mod endless;
mod faults;
mod handlers;
mod judge;
mod lull;
mod network;
mod outcome;
mod pauses;
mod record;
mod script;
mod settings;
mod summary;
#[cfg(test)]
mod tests;
mod timers;
mod worker;
mod world;

pub use outcome::{Cutoff, Outcome, Run};
pub use script::ScriptedFault;
pub use settings::{Latency, Settings};
pub use summary::{Failure, Spread, Summary, Tally};

use crate::election::Ballots;
use crate::spec::{Claim, Expectation, Micros, duration, micros};
use crate::text::plain;
use crate::{Checkable, Cuts, Envelope, Error, Protocol, Scenario, Trace};
use delays::Delays;
use record::Recorder;
use stateright::actor::Id;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;
use world::{End, World};

/// The number of a step. The start is step 0.
type Step = u64;
type NodeIx = u32;

/// Splitting a cluster in two cuts a number of links that grows with the square of its size.
const MAX_NODES_IN_GROUPS: usize = 2_000;

/// Timed runs of a protocol under a scenario.
pub struct Simulator {
    protocol: String,
    scenario: Scenario,
    longest_delay: Micros,
    cast: Arc<dyn Play>,
}

/// A [`Cast`] with its actor type erased.
trait Play: Send + Sync {
    fn settings(&self) -> &Settings;
    /// A run of which nothing is known.
    fn unplayed(&self, seed: u64) -> Run;
    fn run(&self, seed: u64) -> Run;
    fn record(&self, seed: u64, recorder: Recorder) -> (Recorder, Scenario);
}

/// What all the runs of one simulator share.
struct Cast<A: Checkable> {
    protocol: Protocol<A>,
    actors: Vec<A>,
    /// The properties, without the witnesses: that no run reaches one shows nothing.
    claims: Vec<Claim<A>>,
    scenario: Scenario,
    settings: Settings,
    delays: Delays,
    longest_delay: Micros,
    ballots: Option<Ballots<A>>,
}

impl<A: Checkable> Protocol<A> {
    /// Timed runs of this protocol under `scenario`.
    pub fn simulator(&self, scenario: &Scenario, settings: &Settings) -> Result<Simulator, Error> {
        let asked = Scenario {
            timeout: settings.timeout.or(scenario.timeout),
            ..script::allowing(&settings.script, scenario)
        };
        asked.validate()?;
        settings.validate(&asked)?;
        let delays = Delays::new(settings, &asked)?;
        let mut scenario = asked.clone();
        if let Latency::Measured(matrix) = &settings.latency
            && let Some(map) = &self.map
        {
            let row = |from| (0..asked.nodes).filter_map(|to| matrix.between(from, to)).collect();
            map(&mut scenario, &|| (0..asked.nodes).map(row).collect());
        }
        let (actors, scenario) = self.instantiate(&scenario)?;
        let ballots = self.attached::<Ballots<A>>().map(|ballots| Ballots(ballots.0.clone()));
        for scripted in &settings.script {
            scripted.validate(&scenario, ballots.is_some())?;
        }
        let Scenario { nodes, partitions, cuts, .. } = scenario;
        if partitions > 0 && matches!(cuts, Cuts::Any | Cuts::Groups) && nodes > MAX_NODES_IN_GROUPS
        {
            return Err(Error::new(format!(
                "nodes is {nodes}, but the simulator splits at most {MAX_NODES_IN_GROUPS} into \
                 groups; set cuts to `pair` or `one-way`"
            )));
        }
        let mut claims = self.claims_for(&scenario)?;
        claims.retain(|claim| !matches!(claim.expectation, Expectation::Sometimes(_)));
        let (protocol, settings) = (self.clone(), settings.clone());
        let longest_delay = delays.longest();
        Ok(Simulator {
            protocol: self.name.clone(),
            scenario: Scenario { start: scenario.start, ..asked },
            longest_delay,
            cast: Arc::new(Cast {
                protocol,
                actors,
                claims,
                scenario,
                settings,
                delays,
                longest_delay,
                ballots,
            }),
        })
    }
}

impl Simulator {
    /// The scenario, with its start filled in and with room for the scripted faults.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// The run that `seed` gives.
    pub fn run(&self, seed: u64) -> Run {
        self.cast.run(seed)
    }

    /// The start of that run and up to `steps` steps, or as many as fit in a million nodes,
    /// messages and cut links over all moments. Its scenario lets the checker take the same steps.
    pub fn trace(&self, seed: u64, steps: u64) -> Trace {
        let (recorder, scenario) = self.cast.record(seed, Recorder::whole(steps));
        Trace::new(&self.protocol, scenario, "", recorder.moments)
    }

    /// The longest that a message and its answer can take. A longer timeout is adequate, both for
    /// a reply and for a watch.
    pub fn slowest_round_trip(&self) -> Duration {
        duration(2 * self.longest_delay)
    }
}

impl<A: Checkable> Play for Cast<A> {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn unplayed(&self, seed: u64) -> Run {
        Run::new(seed, &self.claims)
    }

    fn run(&self, seed: u64) -> Run {
        let mut world = World::start(self, seed, None);
        let end = world.play();
        let is_lulled = matches!(end, End::Horizon) && self.settings.until.is_none();
        let mut run = world.conclude(end);
        let is_open = run.properties.values().any(|&outcome| outcome == Outcome::Undecided);
        if (is_lulled && is_open) || matches!(run.cutoff, Some(Cutoff::Events(_))) {
            self.look_for_loop(&mut run);
        }
        run
    }

    fn record(&self, seed: u64, recorder: Recorder) -> (Recorder, Scenario) {
        let mut world = World::start(self, seed, Some(recorder));
        world.play();
        let scenario = world.scenario_so_far();
        (world.recorder.expect("the world keeps its recorder"), scenario)
    }
}

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
struct Channel {
    from: NodeIx,
    to: NodeIx,
}

impl Channel {
    fn reverse(self) -> Self {
        Self { from: self.to, to: self.from }
    }

    fn ends(self) -> [usize; 2] {
        [self.from as usize, self.to as usize]
    }

    fn envelope(self, message: &dyn Debug) -> Envelope {
        let [from, to] = self.ends();
        Envelope { from, to, message: plain(message) }
    }
}

fn id(node: NodeIx) -> Id {
    Id::from(node as usize)
}

fn index(id: Id, nodes: usize) -> Option<NodeIx> {
    (usize::from(id) < nodes).then(|| usize::from(id) as NodeIx)
}
