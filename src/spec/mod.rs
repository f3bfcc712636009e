//! What is to be checked: a protocol, what it promises, and the faults it must survive.

mod catalog;
mod condition;
mod election;
mod monitor;
mod protocol;
mod scenario;
mod timeout;

pub use catalog::Catalog;
pub(crate) use condition::Summaries;
pub use condition::{Condition, Node};
pub use election::Elector;
pub(crate) use monitor::{Lookup, Monitor};
pub use protocol::{Checkable, Protocol, Sketch};
pub(crate) use protocol::{Claim, Expectation};
pub use scenario::{Cuts, Network, Scenario, Start, Timers};
pub use timeout::{Timed, Timeout};
