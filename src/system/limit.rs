//! Why a property can have no verdict.

use bytesize::ByteSize;
use std::time::Duration;

/// Why a property has no verdict.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Limit {
    /// The time limit was reached.
    #[error("the time limit of {} was reached", humantime::format_duration(*.0))]
    Time(Duration),
    /// The memory limit, in bytes, was reached.
    #[error("the memory limit of {} was reached", ByteSize(*.0))]
    Memory(u64),
    /// A channel can hold more messages than this.
    #[error("a channel can hold more than the queue limit of {0} messages")]
    Queue(u32),
    /// A run can reach the protocol's bound, and past that a liveness property could still fail.
    #[error("a run can reach the bound, and a liveness property could fail past it")]
    Bound,
    /// Messages can pile up for as long as they wait, and no finite model gave a verdict.
    #[error(
        "messages can pile up while they wait, and no real counterexample was found; a max-delay \
         without pauses would decide it"
    )]
    Backlog,
    /// No step is possible, so a pass would show nothing.
    #[error(
        "nothing can happen in this model, so a pass would show nothing; give it a fault, or start cold"
    )]
    Idle,
    /// The check was interrupted.
    #[error("the check was interrupted")]
    Interrupted,
    /// A handler can panic, and what follows a panic is unknown.
    #[error("a handler can panic")]
    Panic,
    /// This handler gave two results for the same arguments, so no verdict can be trusted.
    #[error(
        "{0} is not a pure function: the same arguments gave two results \
         (does it read a clock, draw a random number or iterate a HashMap?)"
    )]
    Impure(String),
    /// Equal values of these types behave differently, so no verdict can be trusted.
    #[error(
        "values of {0} that are equal do not behave alike (does `Eq` ignore a field, is a hash set \
         iterated, or do nodes share a cell?)"
    )]
    Merged(String),
    /// Two histories with one fingerprint behave differently, so no verdict can be trusted.
    #[error("the fingerprint leaves something out: {0}")]
    Fingerprint(String),
    /// A condition panicked, as these words tell. That is a mistake in the check, and no verdict.
    #[error("{0}")]
    Condition(String),
    /// The actors have more distinct messages, timers or channels than can be numbered.
    #[error(
        "the actors have more than four million distinct messages, four thousand timers, or 62,500 \
         channels in use"
    )]
    Values,
    /// The search stopped because the outcome was already clear.
    #[error("the search stopped at a violation")]
    Settled,
}
