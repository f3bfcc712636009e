//! Noticing a handler that is not a function of its arguments, or of what `Eq` sees of them. Its
//! cached steps would be wrong.

use super::handlers::{Call, Effects, Handlers, Trial, Value};
use super::slot::NodeIx;
use crate::Limit;
use rand::{RngExt, SeedableRng};

pub(super) type Record = (NodeIx, Call, Result<Effects, String>);

/// Runs handlers, and repeats some of the calls to compare the results.
#[derive(Default)]
pub(super) struct Audit {
    calls: u64,
    /// With a fingerprint, every call.
    pub log: Vec<Record>,
    /// On how many of those the fingerprint has been tested.
    pub tested: usize,
    /// Why no verdict can be trusted.
    pub flaw: Option<Limit>,
}

impl Audit {
    /// The first calls are repeated at once, and after that a sample, so that costly handlers do not
    /// double the time.
    const EARLY_CALLS: u64 = 512;
    const SAMPLE_EVERY: u64 = 17;
    /// So many calls are kept to be rehearsed, and all that follow once values look suspect.
    const LOGGED_CALLS: usize = 1024;
    /// A short log is rehearsed many times, since a hash set may well come out the same a few times.
    const REHEARSED_CALLS: usize = 1024;
    const MOST_REHEARSALS: usize = 64;

    pub fn run(
        &mut self,
        handlers: &mut dyn Handlers,
        node: NodeIx,
        call: Call,
    ) -> Result<Effects, String> {
        let is_early = self.log.len() < Self::LOGGED_CALLS;
        let keeps_aliases = is_early && !handlers.has_fingerprint();
        let result = handlers.run(node, call, Trial { roll: None, keeps_aliases });
        self.calls += 1;
        if self.calls <= Self::EARLY_CALLS || self.calls.is_multiple_of(Self::SAMPLE_EVERY) {
            self.repeat(handlers, &(node, call, result.clone()), Trial::default());
        }
        if is_early || handlers.has_fingerprint() || handlers.has_suspect_values() {
            self.log.push((node, call, result.clone()));
        }
        result
    }

    /// Runs the logged calls again in order, each on values that were merged with its arguments.
    /// Their results are merged in turn, so a difference is carried on until it shows.
    pub fn rehearse(&mut self, handlers: &mut dyn Handlers) {
        let (log, mut rng) = (std::mem::take(&mut self.log), rand_pcg::Pcg64Mcg::seed_from_u64(0));
        // Histories would grow with each rehearsal, and `histories` has tested them more closely.
        let log = if handlers.has_fingerprint() { Vec::new() } else { log };
        let least = if handlers.has_suspect_values() { 4 } else { 1 };
        for _ in 0..(Self::REHEARSED_CALLS / log.len().max(1)).clamp(least, Self::MOST_REHEARSALS) {
            for record in &log {
                let roll = Some(rng.random::<u32>() as usize);
                self.repeat(handlers, record, Trial { roll, keeps_aliases: true });
            }
        }
        // A cell that values share also makes handlers look impure, and is the better explanation.
        self.flaw = handlers.deceptive_type().map(Limit::Merged).or(self.flaw.take());
    }

    pub fn calls(&self) -> u64 {
        self.calls
    }

    fn repeat(&mut self, handlers: &mut dyn Handlers, record: &Record, trial: Trial) {
        let &(node, call, ref first) = record;
        if self.flaw.is_none() && handlers.run(node, call, trial) != *first {
            self.flaw = Some(if trial.roll.is_some() && Self::is_repeatable(handlers, record) {
                Limit::Merged(handlers.argument_types(call))
            } else {
                Self::impurity(handlers, node, call)
            });
        }
    }

    /// Whether a call keeps its result as long as it is given the very same values.
    pub fn is_repeatable(handlers: &mut dyn Handlers, &(node, call, ref first): &Record) -> bool {
        (0..8).all(|_| handlers.run(node, call, Trial::default()) == *first)
    }

    pub fn impurity(handlers: &dyn Handlers, node: NodeIx, call: Call) -> Limit {
        let handler = match call {
            Call::Settle | Call::Start { .. } => "on_start".into(),
            Call::Message { message, .. } => {
                format!("on_msg for {}", handlers.words(Value::Message(message)))
            }
            Call::Timer { timer, .. } => {
                format!("on_timeout for {}", handlers.words(Value::Timer(timer)))
            }
            Call::Random { choice, .. } => {
                format!("on_random for {}", handlers.words(Value::Choice(choice)))
            }
        };
        Limit::Impure(format!("{handler} at node {node}"))
    }
}
