//! Protocols by name, scenario files, and checking them against the verdicts that they expect.

mod catalog;
mod file;
mod outcome;
mod sources;

pub(crate) use catalog::Meanings;
pub use catalog::{Catalog, catalog};
pub(crate) use file::plans;
pub(crate) use outcome::{Checked, Status, Tally};
pub(crate) use sources::{Case, built_in, found_under};
