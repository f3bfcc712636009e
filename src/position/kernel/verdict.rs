//! From what a stage found to a [`Fix`] with a status.

use super::Plan;
use super::algebra::Matrix;
use super::descent::Candidate;
use super::lanes::{Lanes, Mask};
use super::loss::{LONG_CUT, Loss};
use super::problem::Problem;
use super::quality::{MAX_DILUTION, Quality};
use super::rows::Rows;
use super::stages::Stage;
use crate::position::fix::{RIVAL_ODDS, confidence_limit, triangle};
use crate::position::{Fix, Status};

/// A χ² as rare as this many Gaussian deviations, one in a hundred, starts a search for outliers,
const SUSPICIOUS: f64 = 2.3;
/// and one as rare as this, one in ten thousand, is a contradiction.
const CONTRADICTORY: f64 = 3.7;

/// The χ² that is as rare as a Gaussian beyond `deviations`, after Wilson and Hilferty.
fn chi_squared(freedom: usize, deviations: f64) -> f64 {
    let freedom = freedom.max(1) as f64;
    let variance = 2.0 / (9.0 * freedom);
    freedom * (1.0 - variance + deviations * variance.sqrt()).powi(3)
}

/// By how much a second minimum must cost more than the best to be dismissed.
pub(super) struct Margin {
    absolute: f64,
    /// Where the noise is only guessed, the margin as a multiple of the best cost.
    relative: Option<f64>,
}

impl Margin {
    /// Smaller differences are rounding.
    pub(super) const FLOOR: f64 = 1e-6;

    #[inline(always)]
    pub(super) fn new(plan: &Plan, loss: Loss, measurements: usize) -> Self {
        // A wider margin would make a rival of every point that rejects one measurement more.
        let leeway = if loss.rejects { 1.0 } else { plan.noise.leeway };
        let freedom = (measurements - plan.unknowns) as f64;
        let is_relative = plan.guesses_noise() && freedom > 0.0;
        Self {
            absolute: confidence_limit(RIVAL_ODDS, f64::INFINITY) * leeway,
            relative: is_relative.then(|| confidence_limit(RIVAL_ODDS, freedom) / freedom),
        }
    }

    #[inline(always)]
    pub(super) fn above<L: Lanes>(&self, cost: L) -> L {
        let absolute = cost.splat(self.absolute);
        match self.relative {
            Some(relative) => (cost * relative).at_least(Self::FLOOR).min(absolute),
            None => absolute,
        }
    }
}

/// Where the lanes of a stage go.
pub(super) struct Outlet<'a> {
    /// The place in `fixes` of each lane that is in use.
    pub(super) slots: &'a [usize],
    pub(super) fixes: &'a mut [Fix],
    /// Hears of each slot that needs another stage.
    pub(super) next: &'a mut dyn FnMut(usize, Stage),
}

/// The outcome of a stage, in every lane.
pub(super) struct Finding<L, const N: usize> {
    pub(super) stage: Stage,
    pub(super) loss: Loss,
    pub(super) point: [L; N],
    pub(super) quality: Quality<L, N>,
    /// The inverse of the information.
    pub(super) covariance: Matrix<L, N>,
    /// A bit for each lane in which another minimum has not been ruled out.
    pub(super) doubtful: u64,
    /// Those of them that were cut short, so that the others need not wait.
    pub(super) stragglers: u64,
    /// A bit for each lane in which `rival` fits about as well as `point`.
    pub(super) ambiguous: u64,
    /// Its cost is counted from that of `point`.
    pub(super) rival: Candidate<L, N>,
}

/// What decides the status of one lane.
struct Evidence {
    kept: usize,
    rejected: usize,
    cost: f64,

    is_determined: bool,
    is_ambiguous: bool,
}

impl Evidence {
    fn status(&self, plan: Plan) -> Status {
        let redundancy = self.kept.saturating_sub(plan.unknowns);
        // Student's t costs more than a Gaussian, on average by this factor.
        let typical_cost = if plan.noise.multipath { 1.4 } else { 1.0 };
        // A fix that is larger than the sample which gave the noise would detect that estimate's error.
        let is_larger = redundancy as f64 > plan.noise.freedom;
        let allowance =
            if is_larger { CONTRADICTORY * (2.0 / plan.noise.freedom).sqrt() } else { 0.0 };
        let limit = || chi_squared(redundancy, CONTRADICTORY) * typical_cost * (1.0 + allowance);
        // What is kept must check itself, and outvote what is rejected.
        let is_confirmed = self.rejected == 0 || redundancy > 0 && self.kept > self.rejected;
        // No limit is below the cut, which spares most fixes the roots.
        if !(is_confirmed && (self.cost < LONG_CUT || self.cost <= limit())) {
            Status::Inconsistent
        } else if !self.is_determined {
            Status::Degenerate
        } else if self.is_ambiguous {
            Status::Ambiguous
        } else {
            Status::Ok
        }
    }

    fn may_hide_outliers(&self, plan: Plan) -> bool {
        let redundancy = self.kept.saturating_sub(plan.unknowns);
        redundancy > 0 && self.cost > LONG_CUT && self.cost > chi_squared(redundancy, SUSPICIOUS)
    }
}

/// The numbers of a [`Fix`] and what they say of its status, in every lane.
pub(super) struct Answer<L, const N: usize> {
    point: [L; N],
    covariance: Matrix<L, N>,
    squared_residual: L,
    squared_dilution: L,
    noise_freedom: L,
    /// How many more measurements were kept than there are unknowns.
    redundancy: L,
    /// By how much the residuals have scaled the covariance.
    variance: L,
    /// A bit for each lane whose geometry determines the point,
    determined: u64,
    /// for each whose numbers are finite,
    finite: u64,
    /// and for each that is plainly good, unless it rejects a measurement.
    pub(super) plain: u64,
}

impl<L: Lanes, const N: usize, R: Rows<L, N>> Problem<L, N, R> {
    #[inline(always)]
    pub(super) fn answer(&self, plan: &Plan, finding: &Finding<L, N>) -> Answer<L, N> {
        let (space, quality) = (self.space, &finding.quality);
        let (squared_residual, squared_dilution) =
            self.squared_residual_and_dilution(quality, &finding.covariance);
        let (mut covariance, mut noise_freedom) =
            (finding.covariance, self.zero + plan.noise.freedom);
        // Where the noise is only guessed, the residuals are the better witness of its level.
        let redundancy = quality.kept + -(space.len() as f64);
        let mut variance = self.zero + 1.0;
        if plan.guesses_noise() {
            let is_redundant = !redundancy.below(1.0);
            variance = L::select(is_redundant, quality.cost / redundancy, variance);
            noise_freedom = L::select(is_redundant, redundancy, noise_freedom);
            for i in 0..space.len() {
                covariance[i] = space.scaled(&covariance[i], variance);
            }
        }

        if plan.noise.widening > 1.0 || finding.loss.multipath {
            // Where walls are thick enough to make an outlier, they lengthen the other ranges too.
            let rejected = -quality.kept + self.rows.len() as f64;
            let factor = rejected * f64::from(finding.loss.multipath) + plan.noise.widening;
            for i in 0..space.len() {
                covariance[i] = space.scaled(&covariance[i], factor);
            }
        }

        let is_determined = squared_dilution.below(MAX_DILUTION.powi(2));
        let magnitude = space.dot(&finding.point, &finding.point)
            + squared_residual
            + space.trace(&covariance).only(is_determined);
        let (determined, finite) =
            (is_determined.bits(), (magnitude + quality.cost).below(1e140).bits());
        let is_close = quality.cost.below(LONG_CUT);
        Answer {
            point: finding.point,
            covariance,
            squared_residual,
            squared_dilution,
            noise_freedom,
            redundancy,
            variance,
            determined,
            finite,
            plain: finite & determined & is_close.bits() & !(finding.doubtful | finding.ambiguous),
        }
    }

    /// Writes each lane's fix, and passes on those that another stage may improve.
    #[inline(always)]
    pub(super) fn report(&self, plan: &Plan, finding: &Finding<L, N>, outlet: &mut Outlet) {
        let (quality, is_robust) = (&finding.quality, finding.stage == Stage::Robust);
        let answer = self.answer(plan, finding);
        let Answer { redundancy, variance, determined, finite, mut plain, .. } = answer;
        let rejections =
            if is_robust { self.rejections(&finding.point, finding.loss) } else { Vec::new() };
        // Most fixes are plainly good, and are spared the rules for the rest.
        for (_, lanes) in &rejections {
            plain &= !lanes;
        }

        let slots = &outlet.slots[..outlet.slots.len().min(L::WIDTH)];
        let fixes = &mut *outlet.fixes;
        for (lane, &slot) in slots.iter().enumerate() {
            if plain >> lane & 1 == 1 {
                self.write(&answer, lane, self.axes(), plan.height, &mut fixes[slot]);
            }
        }
        // Reading a lane of a field's copy keeps the rest of its struct out of memory.
        let mut others = !plain & ((1 << slots.len()) - 1);
        while others != 0 {
            let lane = others.trailing_zeros() as usize;
            others &= others - 1;
            let (has, slot) = (|lanes: u64| lanes >> lane & 1 == 1, slots[lane]);
            if has(finding.doubtful) {
                (outlet.next)(slot, finding.stage.successor(has(finding.stragglers)));
                continue;
            }
            let (fix, kept) = (&mut outlet.fixes[slot], { quality.kept }.lane(lane) as usize);
            let evidence = Evidence {
                kept,
                rejected: self.rows.len() - kept,
                cost: { quality.cost }.lane(lane),
                is_determined: has(determined),
                is_ambiguous: has(finding.ambiguous),
            };
            let status = evidence.status(*plan);
            let is_suspect = plan.rejects && !is_robust && evidence.may_hide_outliers(*plan);
            if is_suspect {
                (outlet.next)(slot, Stage::Robust);
            }
            if status == Status::Inconsistent && is_robust && !finding.loss.multipath {
                // With no set of measurements to believe, the least-squares fix stands.
                fix.status = status;
            } else if has(finite) {
                self.write(&answer, lane, self.axes(), plan.height, fix);
                fix.status = status;
                if has(finding.ambiguous) {
                    let (rival, alternative) = (finding.rival.point, &mut fix.extras().alternative);
                    for coordinate in &rival[..self.axes()] {
                        alternative.push(coordinate.lane(lane));
                    }
                    alternative.extend(plan.height);
                }
                for (index, _) in rejections.iter().filter(|row| has(row.1)) {
                    fix.extras().rejected.push(*index);
                }
                if !has(determined) {
                    fix.forget_covariance();
                } else if is_suspect || status == Status::Inconsistent {
                    // The errors are evidently larger than the noise allows.
                    let evident = evidence.cost / redundancy.lane(lane).max(1.0);
                    fix.inflate_covariance(evident / variance.lane(lane));
                }
            } else {
                *fix = Fix::without_position(Status::Degenerate);
            }
        }

        if plan.scores {
            let deviance = self.deviance(&finding.point, finding.loss, &quality.information);
            for (lane, &slot) in slots.iter().enumerate() {
                let has_rival = plan.scores_rivals && finding.ambiguous >> lane & 1 == 1;
                let odds =
                    if has_rival { (-{ finding.rival.cost }.lane(lane) / 2.0).exp() } else { 0.0 };
                outlet.fixes[slot].deviance = deviance.lane(lane) - 2.0 * odds.ln_1p();
            }
        }
    }

    /// Writes one lane as a fix that is beyond doubt. `axes` and `height` are the problem's, passed
    /// apart so that a caller can make them constants.
    #[inline(always)]
    pub(super) fn write(
        &self,
        answer: &Answer<L, N>,
        lane: usize,
        axes: usize,
        height: Option<f64>,
        fix: &mut Fix,
    ) {
        let (position, covariance) = fix.reset(axes + usize::from(height.is_some()), axes);
        for i in 0..axes {
            position[i] = answer.point[i].lane(lane);
            for j in 0..i + 1 {
                covariance[triangle(i) + j] = answer.covariance[i][j].lane(lane);
            }
        }
        if let Some(height) = height {
            position[axes] = height;
        }
        fix.status = Status::Ok;
        fix.squared_residual = answer.squared_residual.lane(lane);
        fix.squared_dilution = answer.squared_dilution.lane(lane);
        fix.noise_freedom = answer.noise_freedom.lane(lane) as f32;
        fix.clock_offset =
            if axes < self.space.len() { answer.point[axes].lane(lane) } else { f64::NAN };
    }
}
