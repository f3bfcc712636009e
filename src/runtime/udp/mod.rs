//! One node of a protocol as a process, over UDP.
//!
//! The node is a plain stateright actor, but stateright's `spawn` cannot run it as it must be
//! run: `spawn` takes datagrams from any sender, overwrites storage in place, starts afresh from a
//! damaged file and cannot be stopped.

mod cluster;
pub mod heartbeats;
mod link;
mod node;
mod process;
mod store;

pub use cluster::Cluster;
pub use heartbeats::Heartbeats;
pub use link::Packet;
pub use process::{Notice, Process};
