//! How well a point fits its measurements, and how well they pin it down.

use super::algebra::Matrix;
use super::descent::Slope;
use super::lanes::{Lanes, Mask};
use super::loss::Loss;
use super::problem::Problem;
use crate::position::measurement::Model;

/// Sums over the measurements that a loss keeps at a point.
pub(super) struct Quality<L, const N: usize> {
    pub(super) slope: Slope<L, N>,
    pub(super) kept: L,
    pub(super) cost: L,
    pub(super) largest_cost: L,
    /// The sum of the squared errors, in the measurements' units.
    pub(super) squares: L,
    pub(super) information: Matrix<L, N>,
    /// The information if every weight were 1, unless the weights are equal anyway.
    geometry: Option<Matrix<L, N>>,
    /// The sum of weight over squared distance: how sharply the spheres bend here.
    pub(super) bending: L,
    pub(super) farthest_squared: L,
}

impl<L: Lanes, const N: usize> Problem<'_, L, N> {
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
            kept: zero,
            cost: zero,
            largest_cost: zero,
            squares: zero,
            information: [[zero; N]; N],
            geometry: if equal_weights { None } else { Some([[zero; N]; N]) },
            bending: zero,
            farthest_squared: zero,
        };
        for row in self.rows {
            let residual = self.residual(model, row, point);
            let terms = loss.terms(residual.error, row.weight);
            let share =
                if loss.rejects { zero.splat(1.0).only(terms.is_kept) } else { zero.splat(1.0) };
            let mut direction = space.scaled(&residual.offset, residual.inverse_distance);
            if model == Model::Pseudorange {
                direction[last] = zero + 1.0;
            }
            let (mut error, mut weight) = (residual.error, row.weight * share * loss.information());
            if model == Model::Signal {
                (error, weight) = (error * row.gain, weight * residual.inverse_square);
            }
            sums.slope.add(&residual, &terms);
            sums.kept = sums.kept + share;
            sums.cost = terms.cost.mul_add(share, sums.cost);
            sums.largest_cost = sums.largest_cost.max(terms.cost);
            sums.squares = (error * share).mul_add(error, sums.squares);
            space.add_outer(&mut sums.information, &direction, weight);
            if let Some(geometry) = &mut sums.geometry {
                space.add_outer(geometry, &direction, share);
            }
            sums.bending = weight.mul_add(residual.inverse_square, sums.bending);
            sums.farthest_squared = sums.farthest_squared.max(residual.square);
        }
        sums
    }

    /// The dilution of precision. `covariance` is the inverse of the information.
    #[inline(always)]
    pub(super) fn dilution(&self, quality: &Quality<L, N>, covariance: &Matrix<L, N>) -> L {
        let (space, last) = (self.space, self.space.len() - 1);
        let (inverse, weight) = match &quality.geometry {
            Some(geometry) => (space.factor(geometry).inverse(), self.zero + 1.0),
            None => (*covariance, self.rows[0].weight),
        };
        let clock = if self.model == Model::Pseudorange { inverse[last][last] } else { self.zero };
        ((space.trace(&inverse) - clock) * weight).sqrt()
    }

    /// Each row that some lane rejects, with a bit for each such lane.
    #[inline(always)]
    pub(super) fn rejections(&self, point: &[L; N], loss: Loss) -> Vec<(usize, u64)> {
        let mut rejections = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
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
