//! The super-peer planner against simple twins.

mod command;
mod latencies;
mod networks;
mod planning;
mod repairing;
mod summary;
mod twins;
