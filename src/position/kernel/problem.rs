//! The measurements of one fix per lane, weighted and ready to fit.

use super::Plan;
use super::algebra::Space;
use super::lanes::Lanes;
use crate::position::Bounds;
use crate::position::measurement::Model;
use crate::position::noise::guess;
use smallvec::SmallVec;

/// One measurement.
#[derive(Clone, Copy)]
pub(super) struct Row<L, const N: usize> {
    /// The anchor along the unknown axes. A pseudorange is one more coordinate, along the axis of
    /// the clock offset, and leaves `range` at 0.
    pub(super) anchor: [L; N],
    /// The squared distance along the axis whose coordinate is known. It is never quite 0, which
    /// keeps the direction to an anchor finite when the point is on it.
    pub(super) lift: L,
    pub(super) range: L,
    /// The inverse of the variance of the [`Residual`].
    pub(super) weight: L,
    /// The measurement's own units per unit of residual.
    pub(super) gain: L,
}

pub(super) type Rows<L, const N: usize> = SmallVec<[Row<L, N>; 16]>;

/// How one measurement disagrees with a point.
pub(super) struct Residual<L, const N: usize> {
    /// Predicted less measured range, or the logarithm of their ratio for a signal strength.
    pub(super) error: L,
    /// From the anchor to the point, and 0 along the clock's axis.
    pub(super) offset: [L; N],
    /// The square of the distance.
    pub(super) square: L,
    pub(super) inverse_square: L,
    /// The gradient of `error` in space is `slope * offset`.
    pub(super) slope: L,
}

pub(super) struct Problem<'a, L, const N: usize> {
    pub(super) rows: &'a [Row<L, N>],
    pub(super) space: Space<N>,
    pub(super) model: Model,
    pub(super) zero: L,
    /// The square of a length that is typical of the layout.
    pub(super) size: L,
    /// The same, or more if the ranges put the node far outside the layout.
    pub(super) scope: L,
    pub(super) bounds: Option<Bounds>,
}

impl<'a, L: Lanes, const N: usize> Problem<'a, L, N> {
    /// Reads measurements that are laid out as `plan.shape` says.
    #[inline(always)]
    pub(super) fn new(plan: &Plan, numbers: &[L], rows: &'a mut Rows<L, N>) -> Self {
        let (shape, space, zero) = (plan.shape, Space(plan.unknowns), numbers[0].splat(0.0));
        let (last, one) = (space.len() - 1, zero.splat(1.0));
        let (mut ranges, mut spread) = (zero, zero);
        let common = zero.splat(plan.noise.sigma.map_or(1.0, |sigma| 1.0 / (sigma * sigma)));
        let mut first = [zero; N];
        let mut rest = numbers;
        while let Some((record, later)) = rest.split_at_checked(shape.stride()) {
            rest = later;
            let value = record[shape.value()];
            let mut row = Row {
                anchor: [zero; N],
                lift: zero.splat(1e-100),
                range: zero,
                weight: one,
                gain: one,
            };
            row.anchor[..space.len()].copy_from_slice(&record[..space.len()]);
            match shape.model {
                // Timing can report a negative range next to an anchor.
                Model::Range => row.range = value.max(zero),
                Model::Pseudorange => row.anchor[last] = value,
                Model::Signal => (row.range, row.gain) = (value, record[shape.gain()]),
            }
            if let Some(height) = plan.height {
                let rise = record[shape.dimension - 1] + -height;
                row.lift = rise.mul_add(rise, row.lift);
            }
            if rows.is_empty() {
                first = row.anchor;
            }
            let apart = space.difference(&row.anchor, &first);
            (ranges, spread) = (ranges + row.range, spread + space.dot(&apart, &apart));
            row.weight = if shape.has_sigma {
                let precision = row.gain / (record[shape.sigma()] * plan.noise.trust);
                precision * precision
            } else if plan.noise.growth > 0.0 {
                let growth = row.range * plan.noise.growth;
                common / growth.mul_add(growth, one)
            } else if shape.model == Model::Signal {
                common * row.gain * row.gain
            } else {
                common
            };
            rows.push(row);
        }

        let share = 1.0 / rows.len() as f64;
        let (mean_range, spread) = (ranges * share, spread * share);
        if plan.guesses_noise() {
            let common = guessed_variance(shape.model, mean_range, spread).recip();
            for row in rows.iter_mut() {
                row.weight = row.weight * common;
            }
        }
        let size = spread.at_least(1e-60);
        let scope = match shape.model {
            Model::Range => size.max(mean_range * mean_range * 0.25),
            Model::Pseudorange | Model::Signal => size,
        };
        Self { rows, space, model: shape.model, zero, size, scope, bounds: plan.bounds }
    }

    /// The number of unknown coordinates.
    #[inline(always)]
    pub(super) fn axes(&self) -> usize {
        self.space.len() - usize::from(self.model == Model::Pseudorange)
    }

    /// The nearest point within the bounds.
    #[inline(always)]
    pub(super) fn confined(&self, mut point: [L; N]) -> [L; N] {
        if let Some(Bounds { low, high }) = self.bounds {
            // Indices that are not constants would force the point out of registers.
            point[0] = point[0].at_least(low[0]).min(self.zero + high[0]);
            if self.axes() > 1 {
                point[1] = point[1].at_least(low[1]).min(self.zero + high[1]);
            }
        }
        point
    }

    /// `model` is `self.model`, passed apart so that a caller can make it a constant.
    #[inline(always)]
    pub(super) fn residual(&self, model: Model, row: &Row<L, N>, point: &[L; N]) -> Residual<L, N> {
        let last = self.space.len() - 1;
        let mut offset = self.space.difference(point, &row.anchor);
        let mut range = row.range;
        if model == Model::Pseudorange {
            (range, offset[last]) = (-offset[last], self.zero);
        }
        let mut square = row.lift;
        for k in 0..self.space.len() {
            square = offset[k].mul_add(offset[k], square);
        }
        if model == Model::Signal {
            let slope = square.recip();
            let error = (range * range * slope).ln() * -0.5;
            return Residual { error, offset, square, inverse_square: slope, slope };
        }
        let (distance, slope, inverse_square) = square.root_and_inverses();
        Residual { error: distance - range, offset, square, inverse_square, slope }
    }

    /// The inverse of the variance of a row's range.
    #[inline(always)]
    pub(super) fn range_weight(&self, row: &Row<L, N>) -> L {
        match self.model {
            Model::Signal => row.weight / (row.range * row.range),
            Model::Range | Model::Pseudorange => row.weight,
        }
    }

    /// The product in which every measurement is a sphere: the clock's axis counts negatively.
    #[inline(always)]
    pub(super) fn product(&self, a: &[L; N], b: &[L; N]) -> L {
        self.space.dot(&self.clock_reversed(a), b)
    }

    #[inline(always)]
    pub(super) fn clock_reversed(&self, vector: &[L; N]) -> [L; N] {
        let (mut result, last) = (*vector, self.space.len() - 1);
        if self.model == Model::Pseudorange {
            result[last] = -result[last];
        }
        result
    }
}

#[inline(always)]
fn guessed_variance<L: Lanes>(model: Model, mean_range: L, squared_spread: L) -> L {
    let share = guess::SHARE * guess::SHARE;
    let variance = match model {
        Model::Range => (mean_range * mean_range).max(squared_spread * 1e-6) * share,
        Model::Pseudorange => (squared_spread * share).min(mean_range.splat(guess::METRES.powi(2))),
        Model::Signal => mean_range.splat(guess::DECIBELS.powi(2)),
    };
    variance.at_least(1e-60)
}
