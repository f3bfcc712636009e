//! From what a stage found to a [`Fix`] with a status.

use super::Plan;
use super::algebra::Matrix;
use super::lanes::{Lanes, Mask};
use super::loss::{LONG_CUT, Loss};
use super::problem::Problem;
use super::quality::Quality;
use super::stages::Stage;
use crate::position::fix::confidence_limit;
use crate::position::measurement::Model;
use crate::position::{Fix, Status};

/// A second minimum makes a fix ambiguous unless it is this many times less likely.
const RIVAL_ODDS: f64 = 100.0;
/// Beyond this dilution of precision, the geometry leaves a direction undetermined.
const MAX_DILUTION: f64 = 1000.0;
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
    /// Where the noise is only guessed, the margin as a multiple of the best cost.
    relative: Option<f64>,
}

impl Margin {
    /// Smaller differences are rounding.
    pub(super) const FLOOR: f64 = 1e-6;

    #[inline(always)]
    pub(super) fn new(plan: &Plan, measurements: usize) -> Self {
        let freedom = (measurements - plan.unknowns) as f64;
        let is_relative = plan.guesses_noise() && freedom > 0.0;
        Self { relative: is_relative.then(|| confidence_limit(RIVAL_ODDS, freedom) / freedom) }
    }

    #[inline(always)]
    pub(super) fn above<L: Lanes>(&self, cost: L) -> L {
        let absolute = cost.splat(confidence_limit(RIVAL_ODDS, f64::INFINITY));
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
pub(super) struct Finding<'a, L, const N: usize> {
    pub(super) stage: Stage,
    pub(super) loss: Loss,
    pub(super) point: [L; N],
    pub(super) quality: &'a Quality<L, N>,
    /// The inverse of the information.
    pub(super) covariance: Matrix<L, N>,
    /// A bit for each lane in which another minimum has not been ruled out.
    pub(super) doubtful: u64,
    /// A bit for each lane in which `rival` fits about as well as `point`.
    pub(super) ambiguous: u64,
    pub(super) rival: [L; N],
}

/// What decides the status of one lane.
struct Evidence {
    kept: usize,
    rejected: usize,
    cost: f64,
    largest_cost: f64,
    is_determined: bool,
    is_ambiguous: bool,
}

impl Evidence {
    fn status(&self, plan: &Plan) -> Status {
        let redundancy = self.kept.saturating_sub(plan.unknowns);
        // Student's t costs more than a Gaussian, on average by this factor.
        let typical_cost = if plan.noise.multipath { 1.4 } else { 1.0 };
        // What is kept must check itself, and outvote what is rejected.
        let is_confirmed = self.rejected == 0 || redundancy > 0 && self.kept > self.rejected;
        if !(is_confirmed && self.cost <= chi_squared(redundancy, CONTRADICTORY) * typical_cost) {
            Status::Inconsistent
        } else if !self.is_determined {
            Status::Degenerate
        } else if self.is_ambiguous {
            Status::Ambiguous
        } else {
            Status::Ok
        }
    }

    fn may_hide_outliers(&self, plan: &Plan) -> bool {
        let redundancy = self.kept.saturating_sub(plan.unknowns);
        let limit = chi_squared(redundancy, SUSPICIOUS).max(LONG_CUT);
        redundancy > 0 && (self.cost > limit || self.largest_cost >= LONG_CUT)
    }
}

impl<L: Lanes, const N: usize> Problem<'_, L, N> {
    /// Writes each lane's fix, and passes on those that another stage may improve.
    #[inline(always)]
    pub(super) fn report(&self, plan: &Plan, finding: &Finding<L, N>, outlet: &mut Outlet) {
        let (quality, unknowns) = (finding.quality, self.space.len());
        let is_robust = finding.stage == Stage::Robust;
        let rejections =
            if is_robust { self.rejections(&finding.point, finding.loss) } else { Vec::new() };
        let deviance = match plan.scores {
            true => self.deviance(&finding.point, finding.loss, &quality.information),
            false => self.zero,
        };
        let dilution = self.dilution(quality, &finding.covariance);
        let residual = (quality.squares / quality.kept.at_least(1.0)).sqrt();
        let redundancy = quality.kept + -(unknowns as f64);
        let own_variance = quality.cost / redundancy.at_least(1.0);

        let is_determined = dilution.below(MAX_DILUTION);
        let spread =
            (self.space.trace(&finding.covariance) * (own_variance + 1.0)).only(is_determined);
        let magnitude = self.space.dot(&finding.point, &finding.point) + residual + spread;
        let (determined, finite) = (is_determined.bits(), magnitude.below(1e150).bits());
        // Most fixes are plainly good, and are spared the rules for the rest.
        let mut plain =
            finite & determined & quality.cost.below(LONG_CUT).bits() & !finding.ambiguous;
        for (_, lanes) in &rejections {
            plain &= !lanes;
        }

        for (lane, &slot) in outlet.slots.iter().enumerate().take(L::WIDTH) {
            let has = |lanes: u64| lanes >> lane & 1 == 1;
            if has(finding.doubtful) {
                (outlet.next)(slot, Stage::Thorough);
                continue;
            }
            let fix = &mut outlet.fixes[slot];
            fix.deviance = deviance.lane(lane);
            // The residuals size the errors where they are the only or the louder witness.
            let (mut variance, mut freedom) = (1.0, plan.noise.freedom);
            if plan.guesses_noise() && redundancy.lane(lane) > 0.0 {
                (variance, freedom) = (own_variance.lane(lane), redundancy.lane(lane));
            }
            fix.status = Status::Ok;
            if !has(plain) {
                let kept = quality.kept.lane(lane) as usize;
                let evidence = Evidence {
                    kept,
                    rejected: self.rows.len() - kept,
                    cost: quality.cost.lane(lane),
                    largest_cost: quality.largest_cost.lane(lane),
                    is_determined: has(determined),
                    is_ambiguous: has(finding.ambiguous),
                };
                fix.status = evidence.status(plan);
                if !has(finite) {
                    *fix = Fix::without_position(Status::Degenerate);
                    continue;
                } else if fix.status == Status::Inconsistent && is_robust && !finding.loss.multipath
                {
                    // With no set of measurements to believe, the least-squares fix stands.
                    continue;
                }
                let is_suspect = plan.rejects && !is_robust && evidence.may_hide_outliers(plan);
                if is_suspect {
                    (outlet.next)(slot, Stage::Robust);
                }
                if is_suspect || fix.status == Status::Inconsistent {
                    variance = variance.max(own_variance.lane(lane));
                }
            }
            (fix.residual, fix.dilution) = (residual.lane(lane), dilution.lane(lane));
            fix.noise_freedom = freedom;
            self.write_position(plan, finding, lane, has(determined).then_some(variance), fix);
            if !has(plain) {
                let rejected =
                    rejections.iter().filter(|(_, lanes)| has(*lanes)).map(|&(row, _)| row);
                let rival =
                    finding.rival[..self.axes()].iter().map(|coordinate| coordinate.lane(lane));
                let extras = fix.extras.get_or_insert_default();
                extras.rejected = rejected.collect();
                extras.alternative =
                    has(finding.ambiguous).then(|| rival.chain(plan.height).collect());
            }
        }
    }

    /// The number of unknown coordinates.
    #[inline(always)]
    fn axes(&self) -> usize {
        self.space.len() - usize::from(self.model == Model::Pseudorange)
    }

    /// Writes the position, the clock offset and, given a factor for it, the covariance.
    #[inline(always)]
    fn write_position(
        &self,
        plan: &Plan,
        finding: &Finding<L, N>,
        lane: usize,
        variance: Option<f64>,
        fix: &mut Fix,
    ) {
        let (axes, dimension) = (self.axes(), plan.shape.dimension);
        fix.clock_offset =
            if axes < self.space.len() { finding.point[axes].lane(lane) } else { f64::NAN };
        let numbers = fix.reset(dimension, if variance.is_some() { axes } else { 0 });
        let (position, covariance) = numbers.split_at_mut(dimension);
        for i in 0..axes {
            position[i] = finding.point[i].lane(lane);
        }
        if let Some(height) = plan.height {
            position[axes] = height;
        }
        let Some(variance) = variance else { return };
        for i in 0..axes {
            for j in 0..axes {
                covariance[i * axes + j] =
                    finding.covariance[i.max(j)][i.min(j)].lane(lane) * variance;
            }
        }
    }
}
