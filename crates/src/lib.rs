//! Published crates as protocols that hustings can check.

pub mod foca;
pub mod noraft;
pub mod omnipaxos;
pub mod raft;
pub mod replica;

#[cfg(doctest)]
#[doc = include_str!("../../docs/your-own-crate.md")]
struct Manual;
