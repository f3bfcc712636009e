//! Symbolic model checking of stateright actors: elections, super-peers and positioning.

pub mod cli;
pub mod table;
