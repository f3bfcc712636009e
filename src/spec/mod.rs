//! What is to be checked: a protocol, what it promises, and the faults it must survive.

mod condition;
mod fault;
mod protocol;
mod scenario;
mod timeout;
mod tracker;

pub(crate) use condition::Summaries;
pub use condition::{Condition, Node};
pub(crate) use fault::Fault;
pub use protocol::{Checkable, Protocol, Sketch};
pub(crate) use protocol::{Claim, Expectation};
pub use scenario::{Cuts, Network, Scenario, Start, Timers};
pub use timeout::{TIMEOUT, Timed, Timeout};
pub use tracker::{Lookup, Tracker};
