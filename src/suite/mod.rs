//! Scenario files, and checking them against the verdicts that they expect.

mod file;
mod outcome;
mod sources;

pub(crate) use file::ScenarioFile;
pub(crate) use outcome::{Outcome, Status, Tally};
pub(crate) use sources::{Case, built_in, found_under};
