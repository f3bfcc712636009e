//! Protocols by name.

use super::{Checkable, Protocol, Scenario};
use crate::runtime::{Settings, Simulator};
use crate::{Error, System};

/// The protocols that a command line offers.
#[derive(Default)]
pub struct Catalog(Vec<Box<dyn Entry>>);

/// A [`Protocol`] with its actor type erased.
pub(crate) trait Entry: Send + Sync {
    fn name(&self) -> &str;
    fn system(&self, scenario: &Scenario) -> Result<System, Error>;
    fn simulator(&self, scenario: &Scenario, settings: &Settings) -> Result<Simulator, Error>;
}

impl<A: Checkable> Entry for Protocol<A> {
    fn name(&self) -> &str {
        &self.name
    }

    fn system(&self, scenario: &Scenario) -> Result<System, Error> {
        Protocol::system(self, scenario)
    }

    fn simulator(&self, scenario: &Scenario, settings: &Settings) -> Result<Simulator, Error> {
        Protocol::simulator(self, scenario, settings)
    }
}

impl Catalog {
    /// Adds a protocol, in place of any other of its name.
    pub fn with<A: Checkable>(mut self, protocol: Protocol<A>) -> Self {
        self.0.retain(|entry| entry.name() != protocol.name);
        self.0.push(Box::new(protocol));
        self
    }

    /// The protocol called `name`, under `scenario`.
    pub fn system(&self, name: &str, scenario: &Scenario) -> Result<System, Error> {
        self.entry(name)?.system(scenario)
    }

    /// Timed runs of the protocol called `name`, under `scenario`.
    pub fn simulator(
        &self,
        name: &str,
        scenario: &Scenario,
        settings: &Settings,
    ) -> Result<Simulator, Error> {
        self.entry(name)?.simulator(scenario, settings)
    }

    pub(crate) fn entry(&self, name: &str) -> Result<&dyn Entry, Error> {
        let found = self.0.iter().find(|entry| entry.name().eq_ignore_ascii_case(name));
        found.map(|entry| &**entry).ok_or_else(|| Error::unknown("protocol", name, &self.names()))
    }

    /// The name of every protocol.
    pub fn names(&self) -> Vec<&str> {
        self.0.iter().map(|entry| entry.name()).collect()
    }
}
