//! The checked actors, run: at scale in a timed [`Simulator`], and as processes over [`udp`].
//!
//! ```
//! use hustings::runtime::Settings;
//! use hustings::{Scenario, protocols::ring};
//!
//! let settings = Settings { script: vec!["crash coordinator at 2s".parse()?], ..Settings::default() };
//! let simulator = ring::protocol().simulator(&Scenario { nodes: 50, ..Scenario::default() }, &settings)?;
//! let run = simulator.run(7);
//! assert_eq!(run.sent["Election"], 49);
//! assert_eq!(run.elections.len(), 1);
//! # Ok::<(), hustings::Error>(())
//! ```

mod simulator;
pub mod udp;

pub use simulator::{
    Cutoff, Failure, Latency, Outcome, Run, ScriptedFault, Settings, Simulator, Spread, Summary,
    Tally,
};

use crate::spec::BEATS_PER_TIMEOUT;
