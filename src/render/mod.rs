//! Reports and traces as text, pictures and data.

mod file;
mod json;
mod simulation;
mod suite;
mod text;

pub(crate) use file::TraceFormat;
pub(crate) use simulation::{Sweep, figure};
pub(crate) use text::grouped;
