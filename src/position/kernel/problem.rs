//! The measurements of one fix per lane, ready to fit.

use super::Plan;
use super::algebra::Space;
use super::lanes::Lanes;
use super::rows::{Encoded, Records, Row, Rows, Store, Stored};
use crate::position::Bounds;
use crate::position::measurement::Model;
use crate::position::noise::guess;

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

pub(super) struct Problem<L, const N: usize, R> {
    pub(super) rows: R,
    pub(super) space: Space<N>,
    pub(super) model: Model,
    pub(super) zero: L,
    /// The square of a length that is typical of the layout.
    pub(super) size: L,
    /// The same, or more if the ranges put the node far outside the layout.
    pub(super) scope: L,
    pub(super) bounds: Option<Bounds>,
}

impl<'a, L: Lanes, const N: usize> Problem<L, N, Records<'a, L, N>> {
    #[inline(always)]
    pub(super) fn new(plan: &'a Plan, numbers: &'a [L]) -> Self {
        Self::of_rows(plan, Records::new(plan, numbers))
    }
}

impl<L: Lanes, const N: usize, R: Encoded<L, N>> Problem<L, N, R> {
    #[inline(always)]
    pub(super) fn of_rows(plan: &Plan, mut rows: R) -> Self {
        let (first, others) = rows.split_first();
        let (model, space, zero) = (plan.shape.model, Space(plan.unknowns), first.range.splat(0.0));
        let (mut ranges, mut spread) = (rows.once(first.range), zero);
        for row in others {
            let apart = space.difference(&row.anchor, &first.anchor);
            (ranges, spread) = (ranges + row.range, spread + space.dot(&apart, &apart));
        }
        let share = 1.0 / rows.len() as f64;
        let (mean_range, spread) = (rows.total(ranges) * share, rows.total(spread) * share);
        if plan.guesses_noise() {
            rows.weigh(guessed_variance(model, mean_range, spread).recip());
        }
        let size = spread.at_least(1e-60);
        let scope = match model {
            Model::Range => size.max(mean_range * mean_range * 0.25),
            Model::Pseudorange | Model::Signal => size,
        };
        Self { rows, space, model, zero, size, scope, bounds: plan.bounds }
    }

    #[inline(always)]
    pub(super) fn stored(self, store: &mut Store<L, N>) -> Problem<L, N, Stored<'_, L, N>> {
        let Self { rows, space, model, zero, size, scope, bounds } = self;
        for row in rows {
            store.push(row);
        }
        Problem { rows: Stored(store), space, model, zero, size, scope, bounds }
    }
}

impl<L: Lanes, const N: usize, R: Rows<L, N>> Problem<L, N, R> {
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
    pub(super) fn residual(&self, model: Model, row: Row<L, N>, point: &[L; N]) -> Residual<L, N> {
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
            let error = (square.ln() - row.log_square) * 0.5;
            return Residual { error, offset, square, inverse_square: slope, slope };
        }
        let (distance, slope, inverse_square) = square.root_and_inverses();
        Residual { error: distance - range, offset, square, inverse_square, slope }
    }

    /// The inverse of the variance of a row's range.
    #[inline(always)]
    pub(super) fn range_weight(&self, row: Row<L, N>) -> L {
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
