//! What goes into a node, and what comes out.

use std::ops::Range;
use std::time::Duration;

/// One thing that happens to a node.
pub enum Input<Message, Timer = (), Request = ()> {
    /// A message arrives from this node.
    Message(usize, Message),
    /// A timer fires, or the node [ticks](super::Adapter::ticks).
    Timer(Timer),
    /// A client makes one of the [requests](super::Adapter::requests).
    Request(Request),
}

/// What a node knows of the world, and all that it can do to it. A crash can come between any two
/// sends or saves, so their order matters.
pub struct Io<Message, Timer = (), Storage = ()> {
    pub(super) id: usize,
    pub(super) nodes: usize,
    pub(super) now: Option<Duration>,
    pub(super) outputs: Vec<Output<Message, Timer, Storage>>,
}

pub(super) enum Output<Message, Timer, Storage> {
    Send(usize, Message),
    Save(Storage),
    Set(Timer, Range<Duration>),
    Cancel(Timer),
    Schedule(Timer, Range<Duration>),
}

impl<Message, Timer, Storage> Io<Message, Timer, Storage> {
    /// This node's id.
    pub fn id(&self) -> usize {
        self.id
    }

    /// Every node's id.
    pub fn ids(&self) -> Range<usize> {
        0..self.nodes
    }

    /// The time from this node's last start to its last tick.
    ///
    /// # Panics
    ///
    /// If the machine has no [ticks](super::Adapter::ticks), since its clock would stand still.
    pub fn now(&self) -> Duration {
        self.now.expect("a machine that reads the clock needs ticks")
    }

    /// Sends `message` to node `to`.
    pub fn send(&mut self, to: usize, message: Message) {
        self.outputs.push(Output::Send(to, message));
    }

    /// Replaces what the node will start from after a crash.
    pub fn save(&mut self, storage: Storage) {
        self.outputs.push(Output::Save(storage));
    }

    /// Starts `timer`, to fire at any moment in `after`. If it is running, it starts afresh.
    pub fn set_timer(&mut self, timer: Timer, after: Range<Duration>) {
        self.outputs.push(Output::Set(timer, after));
    }

    /// Stops `timer`, if it has been set.
    pub fn cancel_timer(&mut self, timer: Timer) {
        self.outputs.push(Output::Cancel(timer));
    }

    /// Has `timer` fire at some moment in `after`, besides any equal timers. Only a crash stops it.
    pub fn schedule(&mut self, timer: Timer, after: Range<Duration>) {
        self.outputs.push(Output::Schedule(timer, after));
    }
}
