//! Checking a state machine that does no I/O, and need not be `Clone`, `Eq` or `Hash`.
//!
//! Give an [`Adapter`] three functions, which make a node, feed it and read it. It turns those into an
//! ordinary [`Protocol`](crate::Protocol). `docs/your-own-crate.md` goes through an example.

mod adapter;
mod host;
mod io;
mod state;
mod wire;

pub use adapter::Adapter;
pub use host::{Alarm, Host};
pub use io::{Input, Io};
pub use state::State;
pub use wire::{Printed, Wire};

use std::fmt::Debug;
use std::hash::Hash;

/// Plain data. There is nothing to implement, and a [`Wire`] or a [`Printed`] stands in for what is not.
pub trait Value: Clone + Debug + Eq + Hash + Send + Sync + 'static {}

impl<T: Clone + Debug + Eq + Hash + Send + Sync + 'static> Value for T {}

/// The types of a state machine, which [`Adapter::new`] reads off its functions. There is nothing to
/// implement: write `Adapter<impl Machine<View = MyView>>`.
pub trait Machine: 'static {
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
}

impl<N: 'static, M: Value, T: Value, R: Value, S: Value, V: Value> Machine for (N, M, T, R, S, V) {
    type Node = N;
    type Message = M;
    type Timer = T;
    type Request = R;
    type Storage = S;
    type View = V;
}
