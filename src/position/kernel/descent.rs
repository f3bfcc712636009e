//! Newton's method, from a start to the bottom of its basin.

use super::algebra::{Matrix, Space};
use super::lanes::{Lanes, Mask};
use super::loss::{Loss, Terms};
use super::problem::{Problem, Residual};
use crate::position::Bounds;
use crate::position::measurement::Model;

const MAX_STEPS: usize = 60;
/// A step of this share of the layout is the last.
const LAST_STEP: f64 = 1e-6;

/// A point and its cost.
#[derive(Clone, Copy)]
pub(super) struct Candidate<L, const N: usize> {
    pub(super) point: [L; N],
    pub(super) cost: L,
}

/// The cost at a point, with half its gradient and half its Hessian.
pub(super) struct Slope<L, const N: usize> {
    space: Space<N>,
    model: Model,
    cost: L,
    gradient: [L; N],
    /// The Hessian is this, plus `isotropic` on its diagonal.
    radial: Matrix<L, N>,
    isotropic: L,
}

impl<L: Lanes, const N: usize> Problem<'_, L, N> {
    #[inline(always)]
    pub(super) fn descend(&self, start: &[L; N], loss: Loss) -> Candidate<L, N> {
        self.zero.compiled(
            #[inline(always)]
            || self.damped_newton(start, loss),
        )
    }

    #[inline(always)]
    fn damped_newton(&self, start: &[L; N], loss: Loss) -> Candidate<L, N> {
        let (space, zero) = (self.space, self.zero);
        let (mut point, mut cost) = (*start, zero + f64::MAX);
        let (mut step, mut gain) = ([zero; N], zero);
        let mut is_moving = zero.below(1.0);
        for _ in 0..MAX_STEPS {
            let trial = self.confined(space.difference(&point, &step));
            let mut slope = self.slope(&trial, self.model, loss);
            if let Some(bounds) = &self.bounds {
                slope.hold_at(bounds, &trial[..self.axes().min(2)]);
            }
            let (mut newton, mut promise) = slope.downhill_step();
            // Where the cost is nearly flat, the step would leave the layout far behind.
            let length = space.dot(&newton, &newton);
            if self.scope.lt(length).any() {
                let share = (self.scope / length.max(self.scope)).sqrt();
                (newton, promise) = (space.scaled(&newton, share), promise * share);
            }

            let is_better = slope.cost.lt(cost) & is_moving;
            let retreat = L::select(is_moving, zero + 0.3, zero + 1.0);
            point = space.select(is_better, &trial, &point);
            cost = L::select(is_better, slope.cost, cost);
            step = space.select(is_better, &newton, &space.scaled(&step, retreat));
            gain = L::select(is_better, promise, gain * retreat);

            is_moving = is_moving & !self.is_last(&step, gain, loss, LAST_STEP);
            if !is_moving.any() {
                break;
            }
        }
        Candidate {
            point: self.confined(space.select(is_moving, &point, &space.difference(&point, &step))),
            cost: (cost - gain.only(!is_moving)).max(zero),
        }
    }

    #[inline(always)]
    pub(super) fn slope(&self, point: &[L; N], model: Model, loss: Loss) -> Slope<L, N> {
        let mut slope = Slope::new(self.space, model, self.zero);
        for row in self.rows {
            let residual = self.residual(model, row, point);
            slope.add(&residual, &loss.terms(residual.error, row.weight));
        }
        slope
    }

    /// Whether a step is under `share` of the layout, which leaves an error of about the square
    /// of that. `gain` is by how much the step lowers the cost.
    #[inline(always)]
    pub(super) fn is_last(&self, step: &[L; N], gain: L, loss: Loss, share: f64) -> L::Mask {
        // A robust cost is only quadratic within a fraction of the noise.
        let last_gain = if loss == Loss::SQUARES { 1.0 } else { 1e-8 };
        let length = self.space.dot(step, step);
        length.lt(self.size * (share * share))
            & (gain.below(last_gain) | length.lt(self.size * 1e-28))
    }
}

impl<L: Lanes, const N: usize> Slope<L, N> {
    #[inline(always)]
    pub(super) fn new(space: Space<N>, model: Model, zero: L) -> Self {
        Self {
            space,
            model,
            cost: zero,
            gradient: [zero; N],
            radial: [[zero; N]; N],
            isotropic: zero,
        }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, residual: &Residual<L, N>, terms: &Terms<L>) {
        let (space, last) = (self.space, self.space.len() - 1);
        let bend = terms.pull * residual.slope;
        let radial = match self.model {
            Model::Signal => terms.curvature * residual.inverse_square - bend * 2.0,
            Model::Range | Model::Pseudorange => terms.curvature - bend,
        };
        (self.cost, self.isotropic) = (self.cost + terms.cost, self.isotropic + bend);
        self.gradient = space.along(&self.gradient, &residual.offset, bend);
        space.add_outer(&mut self.radial, &residual.offset, radial * residual.inverse_square);
        if self.model == Model::Pseudorange {
            self.gradient[last] = self.gradient[last] + terms.pull;
            let coupling = terms.curvature * residual.slope;
            self.radial[last] = space.along(&self.radial[last], &residual.offset, coupling);
            // The clock has no share in the isotropic part.
            self.radial[last][last] = self.radial[last][last] + terms.curvature - bend;
        }
    }

    /// Takes each coordinate that presses against its bound out of the next step.
    #[inline(always)]
    fn hold_at(&mut self, bounds: &Bounds, point: &[L]) {
        for k in 0..point.len() {
            let would_rise = self.gradient[k].below(0.0);
            let is_free = would_rise & point[k].below(bounds.high[k])
                | !would_rise & (-point[k]).below(-bounds.low[k]);
            self.gradient[k] = self.gradient[k].only(is_free);
            for other in 0..self.space.len() {
                if other != k {
                    let entry = &mut self.radial[k.max(other)][k.min(other)];
                    *entry = entry.only(is_free);
                }
            }
        }
    }

    #[inline(always)]
    fn hessian(&self) -> Matrix<L, N> {
        let (space, mut hessian) = (self.space, self.radial);
        for k in 0..space.len() {
            hessian[k][k] = hessian[k][k] + self.isotropic;
        }
        hessian
    }

    /// Newton's step, to be subtracted, and by how much it should lower the cost.
    #[inline(always)]
    pub(super) fn newton_step(&self) -> ([L; N], L) {
        let step = self.space.apply(&self.space.quick_inverse(&self.hessian()), &self.gradient);
        (step, self.space.dot(&step, &self.gradient))
    }

    /// The same, but downhill even where the cost is not convex.
    #[inline(always)]
    fn downhill_step(&self) -> ([L; N], L) {
        let step = self.space.factor(&self.hessian()).solve(&self.gradient);
        (step, self.space.dot(&step, &self.gradient))
    }
}
