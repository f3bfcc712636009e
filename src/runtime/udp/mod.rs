//! One node of an election as a process, over UDP.
//!
//! [`Heartbeats`] is a plain stateright actor, but stateright's `spawn` cannot run it as it must be
//! run: `spawn` takes datagrams from any sender, overwrites storage in place, starts afresh from a
//! damaged file and cannot be stopped.

mod cluster;
pub mod heartbeats;
mod link;
mod process;
mod store;

pub use cluster::Cluster;
pub use heartbeats::Heartbeats;
pub use link::Packet;
pub use process::{Notice, Process};

use crate::Error;
use crate::protocols::{bully, bully_halt, chang_roberts, fixed, ring, ring_textbook};

impl Process<'_> {
    /// Runs the built-in election that the cluster names, until `stop` is set.
    pub fn run(self) -> Result<(), Error> {
        const NAMES: [&str; 6] =
            ["bully", "bully-halt", "ring", "ring-textbook", "chang-roberts", "fixed"];
        match self.cluster.protocol.as_str() {
            "bully" => self.run_with(&bully::protocol()),
            "bully-halt" => self.run_with(&bully_halt::protocol()),
            "ring" => self.run_with(&ring::protocol()),
            "ring-textbook" => self.run_with(&ring_textbook::protocol()),
            "chang-roberts" => self.run_with(&chang_roberts::protocol()),
            "fixed" => self.run_with(&fixed::protocol()),
            other => Err(Error::unknown("election", other, &NAMES)),
        }
    }
}
