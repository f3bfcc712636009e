//! The super-peer planner against simple twins.

mod capacities;
mod command;
mod latencies;
mod networks;
mod planning;
mod repairing;
mod spreading;
mod summary;
mod twins;
