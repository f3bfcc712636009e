//! Reports and traces as text, pictures and data.

mod canvas;
mod dot;
mod file;
mod flights;
mod markdown;
pub(crate) mod picture;
pub(crate) mod plot;
mod room;
mod scale;
mod simulation;
mod suite;

pub(crate) use dot::state_graph;
pub(crate) use file::TraceFormat;
pub(crate) use simulation::Sweep;
