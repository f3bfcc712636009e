//! Scenario files, and checking them against the verdicts that they expect.

mod file;
mod outcome;
mod sources;

pub(crate) use file::{ScenarioFile, read_text};
pub(crate) use outcome::{Outcome, Status, Tally};
pub(crate) use sources::{Case, built_in, found_under};
