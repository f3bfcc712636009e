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
//! [`machine`] checks a state machine that is no actor, such as a published crate.
//! [`cli::main_with`] gives your own protocols a command line, and [`runtime`] runs them against a
//! clock. [`position`] is the multilateration solver, and [`placement`] the super-peer planner.
//!
//! # Features
//!
//! With `default-features = false` there is only the checker. The features `position`, `placement`,
//! `table`, `protocols`, `runtime` and `cli` each add the module of that name.

// The layers above the checker are the only callers of some of its parts.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

// From the bottom up: each module uses only those before it.
mod error;
mod short_hash;
mod text;

mod spec;
mod system;

mod run;

mod check;
mod election;
pub mod machine;

#[cfg(feature = "placement")]
pub mod placement;
#[cfg(feature = "position")]
pub mod position;
#[cfg(feature = "table")]
pub mod table;
#[cfg(feature = "runtime")]
mod text_file;

#[cfg(feature = "protocols")]
pub mod protocols {
    //! The protocols that ship with hustings, each a plain stateright actor with no I/O.
    //!
    //! In every election each node has a unique id and knows all the others, and the running node with
    //! the highest id is to be coordinator.

    pub mod bully;
    pub mod bully_halt;
    pub mod bully_lease;
    pub mod chang_roberts;
    mod circle;
    pub mod fixed;
    mod ids;
    pub(crate) mod mistakes;
    pub mod positioning;
    pub mod ring;
    pub mod ring_textbook;
    mod sites;
    pub mod super_peer;
    pub(crate) mod wrapping;

    #[cfg(feature = "cli")]
    pub use crate::suite::catalog;
    pub use circle::{Circle, Roll};

    use crate::TIMEOUT;
    use ids::{above, below, can_lose_highest, highest, ids};
}

#[cfg(feature = "runtime")]
pub mod runtime;
#[cfg(feature = "cli")]
mod suite;

#[cfg(feature = "cli")]
mod render;

#[cfg(feature = "cli")]
mod explore;

#[cfg(feature = "cli")]
pub mod cli;

pub use check::{
    Engine, Options, Progress, PropertyReport, Report, Solution, Unknown, Until, Verdict,
    WitnessReport, WorstCase,
};
pub use election::Elector;
pub use error::Error;
pub use run::{Ending, Trace};
pub use spec::{
    Checkable, Condition, Cuts, Handlers, Lookup, Monitor, Network, Node, Protocol, Scenario,
    Sketch, Start, TIMEOUT, Timed, Timeout, Timers, Tracker,
};
#[cfg(feature = "cli")]
pub use suite::Catalog;
pub use system::limit::Limit;
pub use system::row::Row;
pub use system::step::Firing;
pub use system::story::{Death, Envelope, Event, Moment, Standing};
pub use system::{Action, System};

#[cfg(doctest)]
#[doc = include_str!("../docs/your-own-actor.md")]
struct Manual;
