//! Published crates as protocols that hustings can check.

pub mod foca;
pub mod noraft;
pub mod omnipaxos;
pub mod raft;
pub mod replica;

use hustings::Protocol;
use hustings::machine::{Host, Machine};

/// The classic mistake in the glue of `raft`: a node starts again without its vote.
pub fn forgetting_the_vote(mut saved: Option<raft::Saved>, io: &mut raft::Io) -> raft::Node {
    saved.iter_mut().for_each(|saved| saved.0.0.vote = 0);
    raft::start(saved, io)
}

/// Promises that all of `foca`'s traffic but the probes comes to an end.
pub fn quiet_foca() -> Protocol<Host<impl Machine>> {
    const NEWS: [&str; 5] = ["Announce", "Broadcast", "Feed", "Gossip", "TurnUndead"];
    let protocol = foca::adapter().protocol("foca").terminates();
    protocol.traffic(|wire| NEWS.contains(&&*format!("{wire:?}")))
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/your-own-crate.md")]
struct Manual;
