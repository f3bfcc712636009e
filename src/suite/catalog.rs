//! Protocols by name.

use crate::protocols::{
    bully, bully_halt, bully_lease, chang_roberts, fixed, mistakes, positioning, ring,
    ring_textbook, super_peer,
};
use crate::run;
use crate::runtime::udp::Process;
use crate::runtime::{Settings, Simulator};
use crate::spec::Expectation;
use crate::system::goal::{Goal, Target};
use crate::{Checkable, Error, Protocol, Scenario, System, Trace};
use indexmap::IndexMap;

/// The protocols that a command line offers. A name such as `bully/never-stands`, with a slash, is
/// that of a broken variation.
#[derive(Default)]
pub struct Catalog(IndexMap<String, Entry>);

/// A [`Protocol`] with its actor type erased.
pub(crate) struct Entry {
    system: Box<MakeSystem>,
    simulator: Box<MakeSimulator>,
    promises: Box<Promises>,
    run: Box<Serve>,
    meanings: Meanings,
}

/// What properties mean, by name.
pub(crate) type Meanings = IndexMap<String, &'static str>;

type MakeSystem = dyn Fn(&Scenario) -> Result<System, Error> + Send + Sync;
type MakeSimulator = dyn Fn(&Scenario, &Settings) -> Result<Simulator, Error> + Send + Sync;
type Serve = dyn Fn(Process) -> Result<(), Error> + Send + Sync;
type Promises = dyn Fn(&Scenario) -> Vec<String> + Send + Sync;

impl Catalog {
    /// Adds a protocol, in place of any other of its name.
    pub fn with<A: Checkable>(mut self, protocol: Protocol<A>) -> Self {
        let (name, checked, asked) = (protocol.name.clone(), protocol.clone(), protocol.clone());
        let promises = Box::new(move |scenario: &_| promises(&asked, scenario));
        let system = Box::new(move |scenario: &_| checked.system(scenario));
        let meanings = protocol.claims.iter().filter_map(|it| Some((it.name.clone(), it.meaning?)));
        let (meanings, ran) = (meanings.collect(), protocol.clone());
        let run = Box::new(move |process: Process| process.run_with(&ran));
        let simulator = Box::new(move |it: &_, settings: &_| protocol.simulator(it, settings));
        self.0.shift_remove(&name);
        self.0.insert(name, Entry { system, simulator, promises, run, meanings });
        self
    }

    /// The protocol called `name`, under `scenario`.
    pub fn system(&self, name: &str, scenario: &Scenario) -> Result<System, Error> {
        (self.entry(name)?.system)(scenario)
    }

    /// Timed runs of the protocol called `name`, under `scenario`.
    pub fn simulator(
        &self,
        name: &str,
        scenario: &Scenario,
        settings: &Settings,
    ) -> Result<Simulator, Error> {
        (self.entry(name)?.simulator)(scenario, settings)
    }

    /// Runs the protocol that the process's cluster names.
    pub fn run(&self, process: Process) -> Result<(), Error> {
        (self.entry(process.cluster.protocol())?.run)(process)
    }

    /// The properties that the protocol called `name` promises under `scenario`.
    pub(super) fn promises(&self, name: &str, scenario: &Scenario) -> Result<Vec<String>, Error> {
        Ok((self.entry(name)?.promises)(scenario))
    }

    pub(crate) fn meanings(&self, protocol: &str) -> Meanings {
        self.entry(protocol).map(|entry| entry.meanings.clone()).unwrap_or_default()
    }

    /// The saved protocol under `scenario`, with the saved property among its goals.
    pub(crate) fn system_for(
        &self,
        saved: &Trace<run::Entry>,
        scenario: &Scenario,
    ) -> Result<System, Error> {
        let system = self.system(&saved.protocol, scenario)?;
        if system.goals.iter().any(|goal| saved.is_about(goal)) {
            return Ok(system);
        }
        let is_claimed = |goal: &&Goal| goal.target != Target::Panic && goal.is_property();
        let names = system.goals.iter().filter(is_claimed).map(|goal| goal.name.clone());
        let properties = names.chain([saved.property.clone()]).collect();
        self.system(&saved.protocol, &Scenario { properties, ..scenario.clone() })
    }

    /// The protocols, and then apart from them their broken variations.
    pub(crate) fn listing(&self) -> String {
        let (broken, real): (Vec<_>, Vec<_>) =
            self.names().into_iter().partition(|it| it.contains('/'));
        let broken =
            (!broken.is_empty()).then(|| format!("\nBroken on purpose: {}", broken.join(", ")));
        real.join(", ") + &broken.unwrap_or_default()
    }

    pub(crate) fn entry(&self, name: &str) -> Result<&Entry, Error> {
        let found =
            self.0.iter().find_map(|(key, it)| key.eq_ignore_ascii_case(name).then_some(it));
        found.ok_or_else(|| Error::unknown_among("protocol", name, &self.names(), &self.listing()))
    }

    /// The name of every protocol.
    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }
}

fn promises<A: Checkable>(protocol: &Protocol<A>, scenario: &Scenario) -> Vec<String> {
    // A promise may depend on the start. What is wrong with the scenario is reported when it is used.
    let scenario = protocol.instantiate(scenario).map_or(scenario.clone(), |(_, filled)| filled);
    let promised = protocol.claims.iter().filter(|claim| {
        !matches!(claim.expectation, Expectation::Sometimes(_)) && (claim.promised)(&scenario)
    });
    promised.map(|claim| claim.name.clone()).collect()
}

/// Every built-in protocol.
pub fn catalog() -> Catalog {
    let catalog = Catalog::default()
        .with(bully::protocol())
        .with(bully_halt::protocol())
        .with(bully_lease::protocol())
        .with(ring::protocol())
        .with(ring_textbook::protocol())
        .with(chang_roberts::protocol())
        .with(fixed::protocol())
        .with(super_peer::protocol())
        .with(positioning::protocol())
        .with(bully_halt::protocol().with_heartbeats())
        .with(ring::protocol().with_heartbeats())
        .with(mistakes::epochs::numbered())
        .with(mistakes::epochs::volatile())
        .with(mistakes::conflict_restarts())
        .with(mistakes::never_stands())
        .with(mistakes::greeting::protocol())
        .with(mistakes::no_timer())
        .with(mistakes::no_incarnations());
    let catalog = bully_lease::mistakes::all().into_iter().fold(catalog, Catalog::with);
    let catalog = super_peer::mistakes::all().into_iter().fold(catalog, Catalog::with);
    positioning::mistakes::all().into_iter().fold(catalog, Catalog::with)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    #[test]
    fn a_damaged_trace_is_refused_or_replayed_but_never_panics() {
        let intact = include_bytes!("../../tests/explore/format-1.json");
        // The whole catalog would have every protocol compiled a second time.
        let catalog = Catalog::default().with(bully::protocol());
        let mut rng = Pcg64::seed_from_u64(1);
        let (mut refused, mut replayed) = (0, 0);
        for _ in 0..2000 {
            let mut bytes = intact.to_vec();
            let at = rng.random_range(0..bytes.len());
            match rng.random_range(0..4) {
                0 => bytes.truncate(at),
                1 => bytes[at] = rng.random(),
                2 => drop(bytes.drain(at..intact.len().min(at + rng.random_range(1..200)))),
                _ => {
                    let digit = bytes[at..].iter_mut().find(|byte| byte.is_ascii_digit());
                    digit.into_iter().for_each(|digit| *digit = rng.random_range(b'0'..=b'9'));
                }
            }
            let replay = Trace::from_json(&String::from_utf8_lossy(&bytes)).and_then(|saved| {
                let system = catalog.system_for(&saved, &saved.scenario)?;
                saved.replay(&mut system.rules(), &system)
            });
            *(if replay.is_ok() { &mut replayed } else { &mut refused }) += 1;
        }
        assert!(refused > 500 && replayed > 100, "{refused} refused, {replayed} replayed");
    }
}
