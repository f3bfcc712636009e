//! Checking a state machine that does no I/O, and need not be `Clone`, `Eq` or `Hash`.
//!
//! Implement [`Machine`] to say how a node is made and fed. An [`Adapter`] turns that into an
//! ordinary [`Protocol`](crate::Protocol). `docs/your-own-crate.md` goes through an example.

mod adapter;
mod host;
mod state;
mod wire;

pub use adapter::Adapter;
pub use host::{Alarm, Host, Io};
pub use state::State;
pub use wire::Wire;

use std::fmt::Debug;
use std::hash::Hash;

/// Plain data. There is nothing to implement, and a [`Wire`] stands in for what only serialises.
pub trait Value: Clone + Debug + Eq + Hash + Send + Sync + 'static {}

impl<T: Clone + Debug + Eq + Hash + Send + Sync + 'static> Value for T {}

/// How to drive one node of a state machine. The same inputs must always give the same outputs.
pub trait Machine: Send + Sync + Sized + 'static {
    /// The state machine itself. The checker rebuilds one by feeding a new one the same inputs.
    type Node;
    /// What nodes send each other.
    type Message: Value;
    /// The name of a timer.
    type Timer: Value;
    /// What a client can ask of a node.
    type Request: Value;
    /// What outlasts a crash.
    type Storage: Value;
    /// All that properties and traces see of a node.
    type View: Value;

    /// Makes a node, from what it last `saved` if it has crashed since.
    fn start(&self, saved: Option<Self::Storage>, io: &mut Io<Self>) -> Self::Node;

    /// Feeds `node` one input, and passes on to `io` all that it then wants done.
    fn step(&self, node: &mut Self::Node, input: Input<Self>, io: &mut Io<Self>);

    /// Reads off what properties need.
    fn view(&self, node: &Self::Node) -> Self::View;
}

/// One thing that happens to a node.
pub enum Input<M: Machine> {
    /// A message arrives from this node.
    Message(usize, M::Message),
    /// A timer fires, or the node [ticks](Adapter::ticks).
    Timer(M::Timer),
    /// A client makes one of the [requests](Adapter::requests).
    Request(M::Request),
}
