//! Symbolic model checking of stateright actors: elections, super-peers and positioning.
//!
//! A [`Protocol`] is an ordinary stateright actor with what it promises. Under a [`Scenario`] of
//! faults it is a [`System`], and checking that gives a [`Report`].
//!
//! ```
//! use hustings::{Options, Scenario, Verdict, protocols};
//!
//! let crashes = Scenario { nodes: 4, crashes: 2, ..Scenario::default() };
//! protocols::bully::protocol().assert_holds(&crashes);
//!
//! let recovery = Scenario { recoveries: 1, ..crashes };
//! let report = protocols::bully::protocol().system(&recovery)?.check(&Options::default());
//! let two_coordinators = report.property("one-coordinator").unwrap();
//! assert_eq!(two_coordinators.verdict, Verdict::Violated);
//! assert_eq!(two_coordinators.trace.as_ref().unwrap().sentence(1), "node 3 crashes");
//! # Ok::<(), hustings::Error>(())
//! ```
//!
//! [`cli::main_with`] gives your own protocols a command line, and [`runtime`] runs them against a
//! clock. [`position`] is the multilateration solver, and [`placement`] the super-peer planner.

mod check;
pub mod cli;
mod error;
mod explore;
mod inspect;
pub mod placement;
pub mod position;
pub mod protocols;
mod render;
pub mod runtime;
mod saved;
mod short_hash;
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

#[cfg(doctest)]
#[doc = include_str!("../docs/your-own-actor.md")]
struct Manual;
