//! Newton's method, from a start to the bottom of its basin.

use super::algebra::{Matrix, Space};
use super::lanes::{Lanes, Mask};
use super::loss::{Loss, Terms};
use super::problem::{Problem, Residual};
use super::rows::Rows;
use super::stages::Stage;
use super::starts::Mirror;
use crate::position::Bounds;
use crate::position::measurement::Model;
use smallvec::SmallVec;

const MAX_STEPS: f64 = 60.0;
/// A step of this share of the layout is the last.
const LAST_STEP: f64 = 1e-6;
/// So is one after which only this share is expected to remain.
const FORETOLD_STEP: f64 = 2e-9;
/// A step is at most this many times as long as the one before.
const GROWTH: f64 = 2.0;
/// A descent whose next step would land within this share of its length of a minimum that is
/// already known is taken to end there.
const AIM: f64 = 0.2;

pub(super) type Minima<L, const N: usize> = SmallVec<[Candidate<L, N>; 5]>;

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
    pub(super) cost: L,
    gradient: [L; N],
    /// The Hessian is this, plus `isotropic` on its diagonal.
    radial: Matrix<L, N>,
    isotropic: L,
    nearest_squared: L,
}

impl<L: Lanes, const N: usize, R: Rows<L, N>> Problem<L, N, R> {
    /// Moves each of `minima` to the bottom of its basin. With a `mirror`, the last starts instead
    /// from the image of the lowest of the others. Returns a bit for each lane left unfinished.
    #[inline(always)]
    pub(super) fn descend(
        &self,
        minima: &mut [Candidate<L, N>],
        mirror: Option<&Mirror<L, N>>,
        loss: Loss,
        stage: Stage,
    ) -> u64 {
        self.zero.compiled(
            #[inline(always)]
            || match (self.model, loss) {
                // As constants, these take branches out of the loop over the measurements.
                (Model::Range, Loss::SQUARES) => {
                    self.damped_newton(minima, mirror, Model::Range, Loss::SQUARES, stage)
                }
                (Model::Signal, Loss::SQUARES) => {
                    self.damped_newton(minima, mirror, Model::Signal, Loss::SQUARES, stage)
                }
                (Model::Range, loss) => {
                    self.damped_newton(minima, mirror, Model::Range, loss, stage)
                }
                (model, loss) => self.damped_newton(minima, mirror, model, loss, stage),
            },
        )
    }

    /// Each lane goes on to its next start as soon as it is done, and so waits for no other.
    #[inline(always)]
    fn damped_newton(
        &self,
        minima: &mut [Candidate<L, N>],
        mirror: Option<&Mirror<L, N>>,
        model: Model,
        loss: Loss,
        stage: Stage,
    ) -> u64 {
        let (space, zero, unknown) = (self.space, self.zero, self.zero + f64::MAX);
        let (mut point, mut cost) = (minima[0].point, unknown);
        // The lowest minimum so far, and the latest of the others.
        let mut known = [Candidate { point, cost }; 2];
        let (mut step, mut gain, mut steps, mut turn) = ([zero; N], zero, zero, zero);
        let mut is_moving = zero.below(1.0);
        // A few fixes take five times as many steps as the rest. They do better in each other's
        // company, even though they must start again.
        let one_in = if model == Model::Range { 8 } else { 16 };
        let stragglers = if stage == Stage::Thorough { L::WIDTH as u32 / one_in } else { 0 };
        while is_moving.bits().count_ones() > stragglers {
            let trial = self.confined(space.difference(&point, &step));
            let mut slope = self.slope(&trial, model, loss);
            if let Some(bounds) = &self.bounds {
                slope.hold_at(bounds, &trial, 0);
                if self.axes() > 1 {
                    slope.hold_at(bounds, &trial, 1);
                }
            }
            let (mut newton, mut promise) = slope.downhill_step();
            // Where the cost is nearly flat, the step would leave the layout far behind.
            let (length, taken) = (space.dot(&newton, &newton), space.dot(&step, &step));
            let mut limit = self.scope;
            // A cut loss has kinks, at which a short step says nothing about the next.
            if stage != Stage::Robust {
                limit = L::select(steps.below(0.5), limit, limit.min(taken * GROWTH.powi(2)));
                if model == Model::Signal {
                    // The logarithm of a distance is like a parabola only over about that distance.
                    limit = limit.min(slope.nearest_squared * 2.0);
                }
            }
            if limit.lt(length).any() {
                let share = (limit / length.max(limit)).sqrt();
                (newton, promise) = (space.scaled(&newton, share), promise * share);
            }

            let is_better = slope.cost.lt(cost) & is_moving;
            // Newton's steps shrink quadratically, so two of them foretell the third.
            let is_foretold = (length * length * length)
                .lt(taken * taken * self.size * FORETOLD_STEP.powi(2))
                & self.is_last(&newton, promise, loss, LAST_STEP.sqrt());
            point = space.select(is_better, &trial, &point);
            cost = L::select(is_better, slope.cost, cost);
            step = space.select(is_better, &newton, &space.scaled(&step, zero + 0.3));
            gain = L::select(is_better, promise, gain * 0.3);
            steps = steps + 1.0;

            let next = space.difference(&point, &step);
            let has_converged =
                self.is_last(&step, gain, loss, LAST_STEP) | is_foretold & is_better;
            let (reach, mut joins) = (space.dot(&step, &step) * (AIM * AIM), [is_better; 2]);
            for k in 0..2 {
                let miss = space.difference(&next, &known[k].point);
                let is_aimed = space.dot(&miss, &miss).lt(reach) & known[k].cost.lt(cost);
                joins[k] = is_aimed & is_better & !has_converged;
            }
            let has_joined = joins[0] | joins[1];
            let is_done = is_moving & (has_converged | has_joined | !steps.below(MAX_STEPS));
            if !is_done.any() {
                continue;
            }

            let found = Candidate {
                point: self.confined(space.select(has_converged, &next, &point)),
                cost: (cost - gain.only(has_converged)).max(zero),
            };
            let (is_new, is_lowest) = (is_done & !has_joined, found.cost.lt(known[0].cost));
            known[1] = self.either(is_new, &self.either(is_lowest, &known[0], &found), &known[1]);
            known[0] = self.either(is_new & is_lowest, &found, &known[0]);
            let found = self.either(joins[0], &known[0], &self.either(joins[1], &known[1], &found));
            for at in 0..minima.len() {
                let is_its_turn = is_done & (turn + -(at as f64)).abs().below(0.5);
                if is_its_turn.any() {
                    minima[at] = self.either(is_its_turn, &found, &minima[at]);
                    let start = match mirror {
                        Some(mirror) if at + 2 == minima.len() => {
                            self.reflected(&known[0].point, mirror)
                        }
                        _ => minima[(at + 1) % minima.len()].point,
                    };
                    point = space.select(is_its_turn, &start, &point);
                }
            }
            turn = L::select(is_done, turn + 1.0, turn);
            is_moving = turn.below(minima.len() as f64);
            (cost, steps) = (L::select(is_done, unknown, cost), steps.only(!is_done));
            (step, gain) = (space.select(is_done, &[zero; N], &step), gain.only(!is_done));
        }
        is_moving.bits()
    }

    #[inline(always)]
    pub(super) fn either(
        &self,
        mask: L::Mask,
        yes: &Candidate<L, N>,
        no: &Candidate<L, N>,
    ) -> Candidate<L, N> {
        Candidate {
            point: self.space.select(mask, &yes.point, &no.point),
            cost: L::select(mask, yes.cost, no.cost),
        }
    }

    #[inline(always)]
    pub(super) fn slope(&self, point: &[L; N], model: Model, loss: Loss) -> Slope<L, N> {
        let mut slope = Slope::new(self.space, model, self.zero);
        for row in self.rows {
            let residual = self.residual(model, row, point);
            slope.add(&residual, &loss.terms(residual.error, row.weight));
        }
        slope.complete(self.rows);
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
            nearest_squared: zero.splat(f64::MAX),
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
        self.nearest_squared = self.nearest_squared.min(residual.square);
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

    /// Completes the sums, once all of `rows` have been added.
    #[inline(always)]
    pub(super) fn complete(&mut self, rows: impl Rows<L, N>) {
        (self.cost, self.isotropic) = (rows.total(self.cost), rows.total(self.isotropic));
        rows.totals(&mut self.gradient);
        rows.totals(self.radial.as_flattened_mut());
    }

    /// Takes coordinate `k` out of the next step, if it presses against its bound.
    #[inline(always)]
    fn hold_at(&mut self, bounds: &Bounds, point: &[L; N], k: usize) {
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
        let step = self.space.quick_inverse(&self.hessian()).apply(&self.gradient);
        (step, self.space.dot(&step, &self.gradient))
    }

    /// The same, but downhill even where the cost is not convex.
    #[inline(always)]
    fn downhill_step(&self) -> ([L; N], L) {
        let step = self.space.factor(&self.hessian()).solve(&self.gradient);
        (step, self.space.dot(&step, &self.gradient))
    }
}
