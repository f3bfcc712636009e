//! Looking at single states and runs of a system, without a search.

mod details;
mod graph;
mod walk;

pub(crate) use details::details;
pub(crate) use graph::{StateGraph, StateId};
pub(crate) use walk::Walk;
