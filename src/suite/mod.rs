//! Scenario files, and the verdicts that they expect.

mod file;

pub(crate) use file::ScenarioFile;
