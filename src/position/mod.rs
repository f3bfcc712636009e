//! Multilateration, and network coordinates.
//!
//! A [`Solver`] turns a node's [`Measurement`]s of anchors into a [`Fix`], one at a time or in a
//! [`Batch`]. A [`Survey`] does that for a whole table, also in latitude and longitude. An
//! [`Embedding`] places nodes that have no anchors, from round-trip times.
//!
//! ```
//! use hustings::position::{Measurement, Solver};
//!
//! let anchors = [[0.0, 0.0], [10.0, 0.0], [0.0, 10.0], [10.0, 10.0], [5.0, 12.0]];
//! let ranges = [5.0, 8.062258, 6.708204, 17.0, 8.246211];
//! let measurements: Vec<_> =
//!     anchors.iter().zip(ranges).map(|(anchor, range)| Measurement::range(anchor, range)).collect();
//!
//! let fix = Solver::new().solve(&measurements)?;
//! let position = fix.position().expect("the fix is unique and consistent");
//! assert!((position[0] - 3.0).hypot(position[1] - 4.0) < 1e-5);
//! assert_eq!(fix.rejected(), [3]);
//! # Ok::<(), hustings::position::Error>(())
//! ```

mod bounds;
mod calibration;
mod embed;
mod fix;
mod globe;
mod input;
mod kernel;
mod learning;
mod measurement;
mod mistake;
mod names;
mod noise;
mod path_loss;
mod site;
mod solver;
mod survey;
mod track;

pub use bounds::Bounds;
pub use calibration::Calibration;
pub use embed::Embedding;
pub use fix::{Ellipse, Fix, Status};
pub(crate) use input::Epochs;
pub use input::{Axes, Measurements, Positions, Quantity};
pub use measurement::{Batch, Error, Measurement};
pub use mistake::Mistake;
pub use names::Names;
pub use noise::Noise;
pub use path_loss::{PathLoss, SignalSample};
pub use solver::{Instructions, Side, Solver};
pub use survey::Survey;

/// The most coordinates that a fix can have unknown.
pub const MAX_DIMENSION: usize = 16;

fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// The straight distance, over as many coordinates as both points have.
fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}
