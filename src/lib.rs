//! Symbolic model checking of stateright actors: elections, super-peers and positioning.

mod check;
pub mod cli;
mod error;
mod explore;
mod inspect;
pub mod placement;
mod plot;
pub mod position;
pub mod protocols;
mod render;
pub mod runtime;
mod saved;
mod spec;
mod suite;
mod system;
pub mod table;
mod trace;

pub use check::{
    Engine, Limit, Options, Progress, PropertyReport, Report, Until, Verdict, WitnessReport,
};
pub use error::Error;
pub use spec::{
    Catalog, Checkable, Condition, Cuts, Elector, Network, Node, Protocol, Scenario, Sketch, Start,
    Timed, Timeout, Timers,
};
pub use system::row::Row;
pub use system::step::Firing;
pub use system::story::{Envelope, Event, Moment, Standing};
pub use system::{Action, System};
pub use trace::{Ending, Trace};
