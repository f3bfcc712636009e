//! Reports and traces as text, pictures and data.

mod canvas;
mod dot;
mod file;
mod flights;
mod json;
mod markdown;
pub(crate) mod picture;
pub(crate) mod plot;
mod scale;
mod simulation;
mod suite;
mod text;

pub(crate) use dot::state_graph;
pub(crate) use file::TraceFormat;
pub(crate) use simulation::Sweep;
pub(crate) use text::{grouped, printable};
