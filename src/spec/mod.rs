//! What is to be checked: a protocol, what it promises, and the faults it must survive.

mod condition;
mod fault;
mod protocol;
mod scenario;
mod time;
mod timeout;
mod tracker;

pub(crate) use condition::Summaries;
pub use condition::{Condition, Node};
pub(crate) use fault::Fault;
pub use protocol::{Checkable, Protocol, Sketch};
pub(crate) use protocol::{Claim, Expectation};
pub use scenario::{Cuts, Handlers, Network, Scenario, Start, Timers};
pub(crate) use time::{BEATS_PER_TIMEOUT, Micros, Span, duration, micros};
pub use timeout::{TIMEOUT, Timed, Timeout};
pub use tracker::{Lookup, Tracker};
