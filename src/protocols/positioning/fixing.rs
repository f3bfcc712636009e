//! When readings are good enough for a position.

use super::field::{Field, distance};
use super::{Beacon, Length, Reading};
use crate::position::{Fix, Measurement, Solver};
use crate::protocols::{below, ids};
use nalgebra::{DMatrix, DMatrixView};
use ordered_float::OrderedFloat;
use stateright::actor::Id;

/// A fit adds its residuals to the errors, and is not made at the true position. So what is certain
/// with errors this many times as large, is certain whichever way the errors fall.
const MARGIN: f64 = 3.0;
/// A direction with less than this share of the anchors' scatter is only rounding.
const FLAT: f64 = 1e-10;
const REFINEMENTS: usize = 8;

impl Field {
    /// The position that `readings` give, if it is sure to be near the true one.
    pub fn fix(&self, readings: &[Reading]) -> Option<Beacon> {
        let fix = self.solve(readings)?;
        let Some(precision) = self.precision else {
            return Some(self.beacon(fix.position()?, self.sigma, readings));
        };
        let error = self.worst_error(fix.estimate()?, readings, 1.0)?;
        (error <= precision).then_some(self.beacon(fix.estimate()?, error, readings))
    }

    /// Whether the `sources`, each unsure of its position by so much, are placed well enough to give
    /// `seeker` a fix whatever the noise.
    pub fn could_fix(&self, seeker: Id, sources: impl Iterator<Item = (Id, Length)>) -> bool {
        let heard: Vec<_> = sources.filter(|&(source, _)| self.hears(seeker, source)).collect();
        let exact = |&(anchor, error): &(Id, Length)| {
            let at = self.sites.position(anchor)?.iter().copied().map(OrderedFloat).collect();
            let range = self.sites.between(seeker, anchor).into();
            Some(Reading { anchor, beacon: Beacon { at, hops: 0, error }, range })
        };
        let readings: Option<Vec<_>> = heard.iter().map(exact).collect();
        match (self.sites.position(seeker), readings) {
            (Some(truth), Some(readings)) => self
                .worst_error(truth, &readings, MARGIN)
                .is_some_and(|it| Some(it) <= self.precision),
            _ => self.are_independent(&heard.iter().map(|&(id, _)| id).collect::<Vec<_>>()),
        }
    }

    /// Whether it is known that the landmarks which outlast the crashes could fix every other node.
    pub fn landmarks_suffice(&self) -> bool {
        let landmarks = || ids(0..self.survey.len());
        let suffice_without = |dead: &[Id]| {
            let live = || landmarks().filter(|id| !dead.contains(id)).map(|id| (id, 0.0.into()));
            ids(self.survey.len()..self.sites.nodes()).all(|id| self.could_fix(id, live()))
        };
        *self.landmarks_suffice.get_or_init(|| match self.crashes {
            0 => suffice_without(&[]),
            1 => landmarks().all(|a| suffice_without(&[a])),
            2 if self.survey.len() > 2 => {
                landmarks().all(|a| below(a).all(|b| suffice_without(&[a, b])))
            }
            _ => false,
        })
    }

    /// `None` if the readings are too few to try, or a peer's coordinates are malformed.
    pub fn solve(&self, readings: &[Reading]) -> Option<Fix> {
        if readings.len() < self.least_readings {
            return None;
        }
        let anchors: Vec<_> = readings.iter().map(|reading| reading.beacon.coordinates()).collect();
        let measurements = readings.iter().zip(&anchors).map(|(reading, anchor)| {
            Measurement::range(anchor, reading.range.0).with_sigma(self.sigma_of(reading))
        });
        Solver::new().least_squares().solve(&measurements.collect::<Vec<_>>()).ok()
    }

    fn sigma_of(&self, reading: &Reading) -> f64 {
        (self.sigma + reading.beacon.error.0).max(self.detour * reading.range.0)
    }

    /// How far `position`, once rounded, can be from the true one, if no reading is off by more than
    /// `factor` times its sigma. `None` if the anchors may all lie in one hyperplane.
    ///
    /// If the truth is `position` + δ, each anchor a has 2(`position` − a)·δ + |δ|² within a known
    /// slack of 0. With |δ|² as one more unknown these equations are linear, and bound δ even against a
    /// mirror image. Each bound then limits |δ|², which gives a better one.
    fn worst_error(&self, position: &[f64], readings: &[Reading], factor: f64) -> Option<f64> {
        if !self.are_spread(readings) {
            return None;
        }
        let (dimension, mut bound) = (self.dimension, f64::INFINITY);
        let mut equations = DMatrix::zeros(readings.len(), dimension + 1);
        for (reading, mut row) in readings.iter().zip(equations.row_iter_mut()) {
            let (anchor, range) = (reading.beacon.coordinates(), reading.range.0);
            let (fitted, noise) = (distance(position, &anchor), factor * self.sigma_of(reading));
            let misfit = (range - fitted).abs() + noise;
            let terms = position.iter().zip(&anchor).map(|(p, a)| 2.0 * (p - a)).chain([1.0]);
            let slack = misfit * (2.0 * fitted + misfit);
            row.iter_mut().zip(terms).for_each(|(entry, term)| *entry = term / slack);
            // Both positions lie within this distance of the anchor.
            bound = bound.min(2.0 * fitted.max(range + noise));
        }
        let reach = |gains: DMatrixView<f64>| gains.column_iter().map(|it| it.norm()).sum::<f64>();
        if let Some(gains) = least_squares_gains(equations.as_view()) {
            bound = bound.min(reach(gains.rows(0, dimension)));
        }
        if let Some(gains) = least_squares_gains(equations.columns(0, dimension)) {
            let (linear, bend) =
                (reach(gains.as_view()), (&gains * equations.column(dimension)).norm());
            bound =
                (0..REFINEMENTS).fold(bound, |bound, _| bound.min(linear + bend * bound * bound));
        }
        Some(bound + self.resolution * (dimension as f64).sqrt() / 2.0)
    }

    /// Whether the anchors span every dimension, wherever each really is.
    fn are_spread(&self, readings: &[Reading]) -> bool {
        if readings.len() <= self.dimension {
            return false;
        }
        let coordinate = |row: usize, axis: usize| readings[row].beacon.at[axis].0;
        let points = DMatrix::from_fn(readings.len(), self.dimension, coordinate);
        let centre = points.row_mean();
        let offsets = points.map_with_location(|_, axis, it| it - centre[axis]);
        let scatter = offsets.tr_mul(&offsets).symmetric_eigen();
        let doubt: f64 = readings.iter().map(|reading| reading.beacon.error.0.powi(2)).sum();
        scatter.eigenvalues.min() > doubt.max(FLAT * scatter.eigenvalues.max())
    }

    /// Rounds away the last bits, which depend on the processor.
    pub fn beacon(&self, position: &[f64], error: f64, readings: &[Reading]) -> Beacon {
        // Exact answers are often halves, so the boundary between two results is kept off them.
        let round = |length: f64| (length / self.resolution + 0.500_123).floor() * self.resolution;
        let hops = readings.iter().map(|reading| reading.beacon.hops).max().unwrap_or(0);
        Beacon {
            at: position.iter().map(|&coordinate| round(coordinate).into()).collect(),
            hops: hops.saturating_add(1),
            error: round(error + self.resolution / 2.0).into(),
        }
    }
}

/// The matrix that takes the right-hand sides of `equations` to their solution.
fn least_squares_gains(equations: DMatrixView<f64>) -> Option<DMatrix<f64>> {
    Some(equations.tr_mul(&equations).cholesky()?.solve(&equations.transpose()))
}
