//! Which nodes of an overlay are super-peers, and whom each serves.
//!
//! A [`Planner`] chooses a [`Quota`] of super-peers and assigns every other node to one, for the
//! least mean latency that the capacity allows, or gives up some of that for an even spread. It
//! can also repair a plan after nodes leave or join.
//! A [`Summary`] measures the result against the four requirements: latency, spread, proportion
//! and capacity.
//!
//! ```
//! use hustings::placement::{Latencies, Planner, Quota};
//!
//! let line = Latencies::from_points(1, vec![0.0, 1.0, 2.0, 10.0, 11.0, 12.0])?;
//! let plan = Planner::new(Quota::Fraction(0.3), 2).plan(&line)?;
//! assert_eq!(plan.assignment(), [1, 1, 1, 4, 4, 4]);
//!
//! let summary = plan.summary(&line);
//! assert_eq!((summary.mean_latency, summary.max_load), (1.0, 2));
//! assert!(summary.is_optimal);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assign;
mod centre;
mod crossover;
mod eligibility;
mod evening;
mod exact;
mod latencies;
mod partition;
mod plan;
mod planner;
mod problem;
mod relaxation;
mod repair;
mod search;
mod spread;
mod strategy;
mod swap;
mod transport;
mod tree;
#[cfg(test)]
mod twins;

pub use latencies::{Latencies, LatencyError};
pub use plan::{Plan, Summary};
pub use planner::{PlanError, Planner, Quota};
