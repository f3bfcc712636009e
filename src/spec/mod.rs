//! What is to be checked: a protocol, what it promises, and the faults it must survive.

mod claims;
mod condition;
mod fault;
mod formula;
mod monitor;
mod node_test;
mod protocol;
mod scenario;
mod time;
mod timeout;
mod tracker;

pub(crate) use claims::{Claim, Expectation};
pub use condition::Condition;
pub(crate) use condition::{Atom, MemoryTest, MessageTest};
pub(crate) use fault::{Budgets, Fault};
pub(crate) use formula::Formula;
pub use monitor::Monitor;
pub(crate) use monitor::{Hooks, Opaque, Passage};
pub use node_test::Node;
pub(crate) use node_test::{NodeTest, Summaries};
pub use protocol::{Checkable, Protocol, Sketch};
pub use scenario::{Cuts, Handlers, Network, Scenario, Start, Timers};
pub(crate) use time::{BEATS_PER_TIMEOUT, Micros, Span, duration, micros};
pub use timeout::{TIMEOUT, Timed, Timeout};
pub use tracker::{Lookup, Tracker};
