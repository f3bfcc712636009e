//! Searches of rising cost. A fix stops at the first that settles it.

use super::Plan;
use super::descent::{Candidate, Minima};
use super::lanes::{Lanes, Mask};
use super::loss::Loss;
use super::problem::Problem;
use super::rows::{Rows, Store, Stored};
use super::starts::Mirror;
use super::verdict::{Finding, Margin, Outlet};
use crate::position::measurement::Model;
use crate::position::{Bounds, Side};

/// What a minimum on the wrong side of the anchors must gain in χ² to be believed.
const WRONG_SIDE: f64 = 50.0;
/// A fix that undamped steps have not settled after this many is left to the next stage.
const DIRECT_STEPS: usize = 4;
/// The bound on rivals is a proof at about 1, but each of its factors is a worst case. The
/// accuracy benchmark checks that this looser one lets no wrong minimum through.
const SAFE_BENDING: f64 = 8.0;
/// The linear system is weighted by the squared ranges. The bound allows a rival's squared
/// distances to be this many times as large.
const STRETCH: f64 = 2.0;
/// Where the geometry is good, a step of this share of the layout can be the last.
const LAST_DIRECT_STEP: f64 = 6e-5;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(in crate::position) enum Stage {
    /// Least squares from the linear start, and a bound that rules out other minima.
    Direct,
    /// The same again, for the few fixes that would have kept a whole vector waiting.
    Persistent,
    /// Least squares from several starts.
    Thorough,
    /// The same again, for its own stragglers.
    Patient,
    /// A loss that rejects outliers, from the starts that subsets of the measurements give.
    Robust,
}

impl Stage {
    #[inline(always)]
    pub(super) fn is_direct(self) -> bool {
        matches!(self, Self::Direct | Self::Persistent)
    }

    /// The stage for a fix that this one leaves in doubt.
    #[inline(always)]
    pub(super) fn successor(self, is_straggler: bool) -> Self {
        match self {
            Self::Direct if is_straggler => Self::Persistent,
            Self::Direct | Self::Persistent => Self::Thorough,
            _ => Self::Patient,
        }
    }
}

/// Runs one stage on the fixes in the lanes of `numbers`.
#[inline(always)]
pub(super) fn run<L: Lanes, const N: usize>(
    plan: &Plan,
    mut stage: Stage,
    numbers: &[L],
    outlet: &mut Outlet,
) {
    if stage.is_direct()
        && let Some(plan) = plan.as_plain::<N>()
    {
        if try_plain::<L, N>(&plan, stage, numbers, outlet) {
            return;
        }
        stage = Stage::Thorough;
    }
    numbers[0].compiled(
        #[inline(always)]
        || {
            let mut store = Store::<L, N>::new();
            let problem = Problem::new(plan, numbers).stored(&mut store);
            if stage.is_direct() {
                if let Some(finding) = problem.direct(plan, stage, false) {
                    return problem.report(plan, &finding, outlet);
                }
                stage = Stage::Thorough;
            }
            problem.zero.compiled(
                #[inline(always)]
                || problem.search(plan, stage, outlet),
            );
        },
    );
}

/// Runs a direct stage of a [plain](Plan::as_plain) plan, unless that is hopeless in every lane.
#[inline(always)]
pub(super) fn try_plain<L: Lanes, const N: usize>(
    plan: &Plan,
    stage: Stage,
    numbers: &[L],
    outlet: &mut Outlet,
) -> bool {
    let problem = Problem::<L, N, _>::new(plan, numbers);
    let Some(finding) = problem.direct(plan, stage, true) else { return false };
    problem.report(plan, &finding, outlet);
    true
}

impl<L: Lanes, const N: usize, R: Rows<L, N>> Problem<L, N, R> {
    /// Finds nothing if the geometry leaves no hope for any lane.
    #[inline(always)]
    pub(super) fn direct(
        &self,
        plan: &Plan,
        stage: Stage,
        equal_weights: bool,
    ) -> Option<Finding<L, N>> {
        let (space, loss) = (self.space, Loss::SQUARES);
        let margin = Margin::new(plan, loss, self.rows.len());
        let linear = self.linear(self.rows, loss);
        let inverse_scatter = space.quick_inverse(&linear.scatter);
        let mut point = self.linear_start(&linear, &inverse_scatter);
        let mut is_hopeful = self.zero.below(1.0);
        if self.model == Model::Range {
            // The bound on rivals below is at least this, whatever the point.
            let least = margin.above(self.zero)
                * inverse_scatter.trace()
                * (2.0 * STRETCH * self.axes().pow(2) as f64);
            let mean_square =
                space.trace(&linear.scatter).mul_add(linear.share, linear.squared_radius);
            is_hopeful = least.lt(mean_square * SAFE_BENDING);
            if !is_hopeful.any() {
                return None;
            }
        } else {
            // One fix seldom needs a third step, but a vector of them usually has one that does.
            for _ in 0..R::FIXES.min(2) {
                let step = self.slope(&point, self.model, loss).newton_step().0;
                point = space.difference(&point, &step);
            }
        }
        // The pass that finds the last step also measures the quality, which that step barely alters.
        let mut steps = 1;
        // Another pass for the whole vector costs more than starting a few of its fixes again.
        let tolerated = if stage == Stage::Direct { R::FIXES as u32 / 8 } else { 0 };
        let (mut quality, gain, has_converged, stragglers) = loop {
            let quality = self.quality(&point, self.model, loss, equal_weights);
            let (step, gain) = quality.slope.newton_step();
            let (is_last, next) = (
                self.is_last(&step, gain, loss, LAST_DIRECT_STEP),
                space.difference(&point, &step),
            );
            steps += 1;
            let moving = if steps == DIRECT_STEPS { 0 } else { (is_hopeful & !is_last).bits() };
            if moving.count_ones() <= tolerated {
                point = next;
                break (quality, gain, is_last, moving);
            }
            point = space.select(is_last, &point, &next);
        };
        let cost = (quality.cost - gain).max(self.zero);

        quality.cost = cost;
        let covariance = space.quick_inverse(&quality.information).matrix();

        // A rival's ranges differ from this point's by at most the sum of the roots of their
        // costs, whose square `slack` bounds. The linear system, which holds everywhere, turns
        // that into a squared distance, `reach`. If over that distance the spheres bend too little
        // to undo their slope, there is no rival.
        let handicap = if plan.side.is_some() { WRONG_SIDE } else { 0.0 };
        let slack = cost * 4.0 + (margin.above(cost) + handicap) * 2.0;
        // For ranges, the weights of the linear system add up to the bending.
        let (stretch, straightness) = match self.model {
            Model::Range => (self.zero + STRETCH, linear.share),
            _ => (quality.farthest_squared, quality.bending.recip()),
        };
        let reach = slack * stretch * inverse_scatter.trace();
        let is_alone = (reach * space.trace(&covariance)).lt(straightness * SAFE_BENDING);
        let mut is_settled = is_hopeful & is_alone & has_converged;
        if self.bounds.is_some() {
            let excess = space.difference(&point, &self.confined(point));
            is_settled = is_settled & space.dot(&excess, &excess).below(f64::MIN_POSITIVE);
        }
        Some(Finding {
            stage,
            loss,
            point,
            quality,
            covariance,
            doubtful: (!is_settled).bits(),
            stragglers,
            rival: Candidate { point, cost: self.zero },
            ambiguous: 0,
        })
    }
}

impl<L: Lanes, const N: usize> Problem<L, N, Stored<'_, L, N>> {
    #[inline(always)]
    fn search(&self, plan: &Plan, stage: Stage, outlet: &mut Outlet) {
        let (space, rejects) = (self.space, stage == Stage::Robust);
        let loss = Loss { rejects, multipath: rejects && plan.noise.multipath, sharpness: 1.0 };
        let mirror = self.mirror(self.rows, loss, 16);
        let (mut minima, unfinished) = self.minima(plan, stage, loss, &mirror);
        let mut best = Candidate { point: mirror.centre, cost: self.zero + f64::MAX };
        for minimum in &mut minima {
            minimum.cost = minimum.cost + self.handicap(plan.side, &minimum.point, &mirror);
            best = self.either(minimum.cost.lt(best.cost), minimum, &best);
        }

        let mut quality = self.quality(&best.point, self.model, loss, false);
        let information = self.cautious_information(&best.point, &quality, loss);
        let margin = Margin::new(plan, loss, self.rows.len()).above(quality.cost);
        let mut rival = Candidate { point: best.point, cost: best.cost + margin };
        for minimum in &minima {
            // A minimum inside the error ellipse is no news, unless it is an exact mirror image.
            let gap = space.difference(&minimum.point, &best.point);
            let separation = space.dot(&gap, &space.apply(&information, &gap));
            let is_tied = (minimum.cost - best.cost).below(Margin::FLOOR)
                & (self.size * 1e-6).lt(space.dot(&gap, &gap));
            let is_distinct = margin.lt(separation) | is_tied;
            rival = self.either(is_distinct & minimum.cost.lt(rival.cost), minimum, &rival);
        }
        let mut is_ambiguous = rival.cost.lt(best.cost + margin);
        let mut covariance = space.factor(&information).inverse();
        let is_flat = !self.is_determined(&quality, &covariance);
        if is_flat.any() && !plan.scores {
            let (off_plane, spread) = self.zero.compiled(
                #[inline(always)]
                || self.off_plane(&best, &mirror.normal, loss, is_flat, &mut quality),
            );
            for i in 0..space.len() {
                covariance[i] = space.select(is_flat, &spread[i], &covariance[i]);
            }
            rival = self.either(is_flat, &off_plane, &rival);
            let has_side = self.tilt(&mirror).1 & self.zero.below(f64::from(plan.side.is_some()));
            is_ambiguous = is_flat & !has_side | !is_flat & is_ambiguous;
        }
        let finding = Finding {
            stage,
            loss,
            point: best.point,
            quality,
            covariance,
            doubtful: unfinished,
            stragglers: unfinished,
            rival: Candidate { cost: rival.cost - best.cost, ..rival },
            ambiguous: is_ambiguous.bits(),
        };
        self.report(plan, &finding, outlet);
    }

    /// The minima that a stage's starts lead to, and a bit for each lane that is unfinished.
    #[inline(always)]
    fn minima(
        &self,
        plan: &Plan,
        stage: Stage,
        loss: Loss,
        mirror: &Mirror<L, N>,
    ) -> (Minima<L, N>, u64) {
        let (mut minima, cost) = (Minima::new(), self.zero);
        for start in &mirror.starts {
            minima.push(Candidate { point: self.within_scope(start, &mirror.centre), cost });
        }
        if loss.rejects {
            // Least squares is the best start when no measurement is far out.
            self.descend(&mut minima, None, Loss::SQUARES, stage);
            self.descend(&mut minima, None, loss.blurred(), stage);
        }
        if plan.samples(stage) {
            let [best, second] = self.subset_starts(Loss { multipath: false, ..loss.blurred() });
            // The sooner the lowest minimum is found, the sooner the other descents can end.
            minima.insert(if loss.rejects { 2 } else { 0 }, Candidate { point: best, cost });
            minima.push(Candidate { point: second, cost });
        }
        if let Some(Bounds { low, high }) = self.bounds {
            // Walls make minima of their own.
            for corner in [low, [low[0], high[1]], [high[0], low[1]], high] {
                let mut point = minima[0].point;
                for k in 0..self.axes().min(2) {
                    point[k] = self.zero + corner[k];
                }
                minima.push(Candidate { point, cost });
            }
        }
        minima.push(minima[0]);
        let unfinished = self.descend(&mut minima, Some(mirror), loss, stage);
        (minima, unfinished)
    }

    /// How far the normal of the anchors' plane points up, and whether that gives the plane sides.
    #[inline(always)]
    fn tilt(&self, mirror: &Mirror<L, N>) -> (L, L::Mask) {
        let up = mirror.normal[self.axes() - 1];
        (up, !up.abs().below(0.1))
    }

    /// A cost for being across the anchors' plane from `side`, and a trifle that settles ties
    /// for the point nearer the anchors, or else the lower. An upright plane has no sides.
    #[inline(always)]
    fn handicap(&self, side: Option<Side>, point: &[L; N], mirror: &Mirror<L, N>) -> L {
        let (mut normal, (up, has_sides)) = (mirror.normal, self.tilt(mirror));
        if self.model == Model::Pseudorange {
            normal[self.space.len() - 1] = self.zero;
        }
        let arm = self.space.difference(point, &mirror.centre);
        let is_below = (self.space.dot(&arm, &normal) * up).below(0.0);
        let square = self.space.dot(&arm, &arm);
        let trifle = (square / (square + self.size) + (self.zero + 0.01).only(!is_below))
            * (Margin::FLOOR / 2.0);
        let Some(side) = side else { return trifle };
        let is_wrong = if side == Side::Above { is_below } else { !is_below };
        trifle + (self.zero + WRONG_SIDE).only(is_wrong & has_sides)
    }
}
