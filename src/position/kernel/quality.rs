//! How well a point fits its measurements, and how well they pin it down.

use super::algebra::Matrix;
use super::descent::{Candidate, Slope};
use super::lanes::{Lanes, Mask};
use super::loss::Loss;
use super::problem::Problem;
use super::rows::Rows;
use crate::position::measurement::Model;

/// Beyond this dilution of precision, the geometry leaves a direction undetermined.
pub(super) const MAX_DILUTION: f64 = 1000.0;

/// Sums over the measurements that a loss keeps at a point.
pub(super) struct Quality<L, const N: usize> {
    pub(super) slope: Slope<L, N>,
    pub(super) kept: L,
    pub(super) cost: L,
    pub(super) information: Matrix<L, N>,
    /// If every weight were 1, the sum of the squared errors in the measurements' units, and the
    /// information. Where weights are equal anyway, those need no sums of their own.
    unweighted: Option<(L, Matrix<L, N>)>,
    /// The sum of weight over squared distance: how sharply the spheres bend here.
    pub(super) bending: L,
    pub(super) farthest_squared: L,
}

impl<L: Lanes, const N: usize, R: Rows<L, N>> Problem<L, N, R> {
    #[inline(always)]
    pub(super) fn quality(
        &self,
        point: &[L; N],
        model: Model,
        loss: Loss,
        equal_weights: bool,
    ) -> Quality<L, N> {
        let (space, zero, last) = (self.space, self.zero, self.space.len() - 1);
        let mut sums = Quality {
            slope: Slope::new(space, model, zero),
            kept: zero + self.rows.len() as f64,
            cost: zero,
            information: [[zero; N]; N],
            unweighted: if equal_weights { None } else { Some((zero, [[zero; N]; N])) },
            bending: zero,
            farthest_squared: zero,
        };
        for row in self.rows {
            let residual = self.residual(model, row, point);
            let terms = loss.terms(residual.error, row.weight);
            sums.slope.add(&residual, &terms);
            let mut share = zero.splat(1.0);
            if loss.rejects {
                share = share.only(terms.is_kept);
                sums.kept = sums.kept + share + -1.0;
            }
            // The gradient of the predicted range, times the distance.
            let mut sight = residual.offset;
            if model == Model::Pseudorange {
                sight[last] = residual.square * residual.slope;
            }
            let mut weight = row.weight * share * loss.information() * residual.inverse_square;
            if model == Model::Signal {
                weight = weight * residual.inverse_square;
            }
            space.add_outer(&mut sums.information, &sight, weight);
            if let Some((squares, geometry)) = &mut sums.unweighted {
                let error = residual.error * row.gain;
                *squares = (error * share).mul_add(error, *squares);
                space.add_outer(geometry, &sight, share * residual.inverse_square);
            }
            sums.cost = sums.cost + terms.cost * share;
            sums.bending = sums.bending + weight;
            sums.farthest_squared = sums.farthest_squared.max(residual.square);
        }
        // These are all that the direct stage reads of plain ranges.
        sums.slope.complete(self.rows);
        sums.cost = self.rows.total(sums.cost);
        self.rows.totals(sums.information.as_flattened_mut());
        sums
    }

    /// The information, less what it overstates. A signal's errors are so large that its sphere
    /// bends within the ellipse, which adds to its variance as in a second-order Kalman filter.
    #[inline(always)]
    pub(super) fn cautious_information(
        &self,
        point: &[L; N],
        quality: &Quality<L, N>,
        loss: Loss,
    ) -> Matrix<L, N> {
        let (space, mut information) = (self.space, quality.information);
        for _ in 0..if self.model == Model::Signal { 2 } else { 0 } {
            let spread = space.trace(&space.factor(&information).inverse()).min(self.size);
            information = [[self.zero; N]; N];
            for row in self.rows {
                let residual = self.residual(self.model, row, point);
                let bend = spread * residual.inverse_square;
                let variance = (bend * bend)
                    .mul_add(self.zero + 0.5, (row.weight * loss.information()).recip());
                let weight = (residual.inverse_square * residual.inverse_square / variance)
                    .only(loss.terms(residual.error, row.weight).is_kept);
                space.add_outer(&mut information, &residual.offset, weight);
            }
        }
        for i in 0..space.len() {
            information[i] = space.scaled(&information[i], self.zero + loss.caution().recip());
        }
        information
    }

    #[inline(always)]
    pub(super) fn is_determined(
        &self,
        quality: &Quality<L, N>,
        covariance: &Matrix<L, N>,
    ) -> L::Mask {
        self.squared_residual_and_dilution(quality, covariance).1.below(MAX_DILUTION.powi(2))
    }

    /// In the plane of its anchors, a node's ranges do not change with a small step out of it, but
    /// they still bound that step. Returns a point off the plane that costs 4 more than `best`, and
    /// a covariance that reaches it. The geometry of the lanes that are flat is taken from there.
    #[inline(always)]
    pub(super) fn off_plane(
        &self,
        best: &Candidate<L, N>,
        normal: &[L; N],
        loss: Loss,
        is_flat: L::Mask,
        quality: &mut Quality<L, N>,
    ) -> (Candidate<L, N>, Matrix<L, N>) {
        let (space, squared_depth) = (self.space, quality.bending.sqrt().recip() * 4.0);
        // Exact ranges allow so small a step that the geometry there would be no better.
        let clearance = squared_depth.max(quality.farthest_squared * 1e-4).sqrt();
        let clear = space.along(&best.point, normal, clearance);
        let there = self.quality(&clear, self.model, loss, false);
        let mut covariance =
            space.factor(&self.cautious_information(&clear, &there, loss)).inverse();
        space.add_outer(&mut covariance, normal, squared_depth * 0.5);
        if let (Some((_, ours)), Some((_, theirs))) = (&mut quality.unweighted, &there.unweighted) {
            for i in 0..space.len() {
                ours[i] = space.select(is_flat, &theirs[i], &ours[i]);
            }
        }
        let point = self.confined(space.along(&best.point, normal, squared_depth.sqrt()));
        (Candidate { point, cost: best.cost + 4.0 }, covariance)
    }

    /// The mean square of the errors, and the squared dilution of precision. `covariance` is the
    /// inverse of the information.
    #[inline(always)]
    pub(super) fn squared_residual_and_dilution(
        &self,
        quality: &Quality<L, N>,
        covariance: &Matrix<L, N>,
    ) -> (L, L) {
        let (space, last) = (self.space, self.space.len() - 1);
        let (squares, inverse, weight) = match &quality.unweighted {
            Some((squares, geometry)) => {
                (*squares, space.factor(geometry).inverse(), self.zero + 1.0)
            }
            None => (quality.cost, *covariance, self.rows.split_first().0.weight),
        };
        let mut spread = space.trace(&inverse);
        if self.model == Model::Pseudorange {
            spread = spread - inverse[last][last];
        }
        (squares * (quality.kept.at_least(1.0) * weight).recip(), spread * weight)
    }

    /// Each row that some lane rejects, with a bit for each such lane.
    #[inline(always)]
    pub(super) fn rejections(&self, point: &[L; N], loss: Loss) -> Vec<(usize, u64)> {
        let mut rejections = Vec::new();
        for (index, row) in self.rows.enumerate() {
            let is_rejected =
                !loss.terms(self.residual(self.model, row, point).error, row.weight).is_kept;
            if is_rejected.any() {
                rejections.push((index, is_rejected.bits()));
            }
        }
        rejections
    }

    /// -2 ln of the likelihood of the measurements with the position integrated out, by Laplace's
    /// approximation. Without that, a model with less noise would gain from overfitting.
    #[inline(always)]
    pub(super) fn deviance(&self, point: &[L; N], loss: Loss, information: &Matrix<L, N>) -> L {
        let mut bounded = *information;
        for k in 0..self.space.len() {
            bounded[k][k] = bounded[k][k] + self.size.recip();
        }
        let mut sum = self.space.factor(&bounded).ln_determinant();
        for row in self.rows {
            sum = sum + loss.deviance(self.residual(self.model, row, point).error, row.weight);
        }
        sum
    }
}
