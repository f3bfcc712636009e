//! The timing rule: when a timer may fire.

use stateright::actor::{Actor, Id};
use std::ops::Range;
use std::time::Duration;

/// How long the built-in protocols' timers run, and in a simulation those that name no duration.
pub const TIMEOUT: Range<Duration> = Duration::from_millis(500)..Duration::from_millis(500);

/// When a timer may fire.
///
/// By default it runs for as long as the actor asks. `Quiet`, `Anytime`, `Reply` and `Watch` are
/// declarations: a check without `max-delay` ignores the duration of such a timer, and assumes that it
/// is long enough for the declared purpose. A scenario's `early-timeouts` break that assumption.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Timeout {
    /// Fires at any moment in the range that the actor asks for, or later if the node is paused.
    #[default]
    Clock,
    /// The same, for the end of a lease: the node looks at its clock before it does anything else,
    /// so this timer takes effect on time even during a pause, and the timers that it sets run from
    /// then. Its handler should send nothing.
    Deadline,
    /// Outlasts all traffic: fires only when no message is in flight anywhere.
    Quiet,
    /// Fires at any time, as when a node starts an election unprompted.
    Anytime,
    /// Outlasts a round trip to these peers: fires only when none of them can still answer.
    ///
    /// It must be set with the request. A peer that gets that must answer, if only to refuse, and
    /// the timer must then be cancelled or set again. Otherwise it could run out amid later messages
    /// between the two, and the checker does not try those runs. Setting it again without cancelling
    /// it says that an earlier request may still be unanswered.
    Reply(Vec<Id>),
    /// A failure detector, restarted by the heartbeats that the runtime sends for the peer: fires only
    /// when the peer is down, paused or cut off, and nothing from it is in flight. It is not for
    /// heartbeats that the actor sends itself, which can be lost.
    Watch(Id),
}

impl Timeout {
    /// The peers whose silence is measured.
    pub fn peers(&self) -> &[Id] {
        match self {
            Self::Clock | Self::Deadline | Self::Quiet | Self::Anytime => &[],
            Self::Reply(peers) => peers,
            Self::Watch(peer) => std::slice::from_ref(peer),
        }
    }
}

/// An actor that says what its timers wait for.
///
/// Pass [`Timed::timeout`] to [`Protocol::timeouts`](crate::Protocol::timeouts), which also takes a
/// closure for an actor from another crate.
pub trait Timed: Actor {
    /// What `timer` waits for when node `id` sets it.
    fn timeout(&self, id: Id, timer: &Self::Timer) -> Timeout {
        let _ = (id, timer);
        Timeout::Clock
    }
}
