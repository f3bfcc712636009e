//! The super-peer planner against simple twins.

mod latencies;
mod networks;
mod planning;
mod repairing;
mod summary;
mod twins;
