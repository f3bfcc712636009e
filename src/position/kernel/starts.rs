//! Where to start a descent.
//!
//! Each measurement puts the node on a sphere. Subtracting the mean of the spheres' equations
//! from each leaves a linear system, whose solution is good except along the direction in which
//! the anchors are flattest. The mean equation then gives two points along that direction, which
//! are mirror images. For pseudoranges this is Bancroft's method.

use super::algebra::{Inverse, Matrix};
use super::descent::Candidate;
use super::lanes::Lanes;
use super::loss::Loss;
use super::problem::Problem;
use super::rows::{Chosen, Row, Rows, Stored};
use crate::position::measurement::Model;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// With half of the measurements wrong, this many subsets of four include a good one 98% of the
/// time.
const MAX_SUBSETS: usize = 64;

/// The linear system of some measurements: `scatter * offset = moment`, for the node's offset
/// from the centre with the clock's axis reversed.
pub(super) struct Linear<L, const N: usize> {
    pub(super) centre: [L; N],
    /// The anchors' weighted scatter about the centre.
    pub(super) scatter: Matrix<L, N>,
    moment: [L; N],
    /// The square of the node's distance from the centre, by the mean equation.
    pub(super) squared_radius: L,
    /// The inverse of the sum of the weights.
    pub(super) share: L,
}

/// The plane that best fits some anchors.
pub(super) struct Mirror<L, const N: usize> {
    pub(super) centre: [L; N],
    pub(super) normal: [L; N],
    /// A start on each side.
    pub(super) starts: [[L; N]; 2],
}

impl<L: Lanes, const N: usize, R: Rows<L, N>> Problem<L, N, R> {
    /// A short range counts for so much that one which is an outlier would spoil every start.
    #[inline(always)]
    fn linear_weight(&self, row: Row<L, N>, loss: Loss) -> L {
        if loss.rejects && self.model == Model::Range { row.weight } else { row.square_weight }
    }

    #[inline(always)]
    pub(super) fn linear(&self, rows: impl Rows<L, N>, loss: Loss) -> Linear<L, N> {
        let (space, zero) = (self.space, self.zero);
        // One pass suffices, because sums about an anchor lose few digits when they are centred.
        let (first, others) = rows.split_first();
        let (origin, mut total) = (first.anchor, rows.once(self.linear_weight(first, loss)));
        let mut excesses = (-first.range).mul_add(first.range, first.lift) * total;
        let (mut sum, mut moment, mut scatter) = ([zero; N], [zero; N], [[zero; N]; N]);
        for row in others {
            let weight = self.linear_weight(row, loss);
            let arm = space.difference(&row.anchor, &origin);
            let excess =
                (self.product(&arm, &arm) + (-row.range).mul_add(row.range, row.lift)) * weight;
            (total, sum) = (total + weight, space.along(&sum, &arm, weight));
            (excesses, moment) = (excesses + excess, space.along(&moment, &arm, excess));
            space.add_outer(&mut scatter, &arm, weight);
        }
        let (share, excesses) = (rows.total(total).recip(), rows.total(excesses));
        rows.totals(&mut sum);
        rows.totals(&mut moment);
        rows.totals(scatter.as_flattened_mut());
        space.add_outer(&mut scatter, &sum, -share);
        let mean = space.scaled(&sum, share);
        let moment = space.scaled(&space.along(&moment, &mean, -excesses), zero + 0.5);
        Linear {
            centre: space.along(&origin, &sum, share),
            moment: space.difference(&moment, &space.apply(&scatter, &self.clock_reversed(&mean))),
            squared_radius: self.product(&mean, &mean) - excesses * share,
            scatter,
            share,
        }
    }

    /// The solution of the linear system, given the inverse of its scatter.
    ///
    /// For ranges, Gauss-Newton steps then fit the mean equation too.
    /// They need no pass over the rows, and leave an error of second order in the noise.
    #[inline(always)]
    pub(super) fn linear_start(&self, linear: &Linear<L, N>, inverse: &Inverse<L, N>) -> [L; N] {
        let space = self.space;
        let solution = self.clock_reversed(&inverse.apply(&linear.moment));
        let (mut offset, inverse) = (solution, &inverse.matrix());
        // One fix seldom needs a second step, but a vector of them usually has one that does.
        for _ in 0..if self.model == Model::Range { R::FIXES.min(2) } else { 0 } {
            let direction = space.apply(inverse, &offset);
            let square = space.dot(&offset, &offset);
            let shortfall = (square + linear.squared_radius) * 0.5 - space.dot(&offset, &solution);
            let length = shortfall.rough_div(linear.share + space.dot(&offset, &direction));
            offset = space.along(&solution, &direction, length);
        }
        space.along(&linear.centre, &offset, self.zero.splat(1.0))
    }

    /// Finds the normal by this many power iterations.
    #[inline(always)]
    pub(super) fn mirror(
        &self,
        rows: impl Rows<L, N>,
        loss: Loss,
        iterations: usize,
    ) -> Mirror<L, N> {
        let (space, linear) = (self.space, self.linear(rows, loss));
        let factors = space.factor(&linear.scatter);
        let inverse = factors.inverse();
        // Begin from the coordinate axis that is already nearest.
        let (mut normal, mut largest) = ([self.zero; N], self.zero);
        for k in 0..space.len() {
            let mut unit = [self.zero; N];
            unit[k] = self.zero + 1.0;
            normal = space.select(largest.lt(inverse[k][k]), &unit, &normal);
            largest = largest.max(inverse[k][k]);
        }
        let shrink = largest.recip();
        for _ in 0..iterations {
            normal = space.scaled(&space.apply(&inverse, &normal), shrink);
        }
        let normal =
            self.clock_reversed(&space.scaled(&normal, space.dot(&normal, &normal).sqrt().recip()));

        // The starts are where the normal through the linear solution meets the mean sphere. If it
        // misses, they lie as far to each side, since midway is often a saddle.
        let offset = self.clock_reversed(&factors.solve(&linear.moment));
        let inverse_norm = self.product(&normal, &normal).recip();
        let middle = space.along(&offset, &normal, -self.product(&offset, &normal) * inverse_norm);
        let reach =
            ((linear.squared_radius - self.product(&middle, &middle)) * inverse_norm).abs().sqrt();
        let middle = space.along(&linear.centre, &middle, self.zero.splat(1.0));
        let starts = [space.along(&middle, &normal, reach), space.along(&middle, &normal, -reach)];
        Mirror { centre: linear.centre, normal, starts }
    }

    /// Where ranges contradict the layout, the linear solution lies far beyond all of them, though
    /// in the right direction. This draws such a start in to about their mean.
    #[inline(always)]
    pub(super) fn within_scope(&self, start: &[L; N], centre: &[L; N]) -> [L; N] {
        if self.model != Model::Range {
            return *start;
        }
        let arm = self.space.difference(start, centre);
        let square = self.space.dot(&arm, &arm);
        let drawn = self.space.along(centre, &arm, (self.scope * 4.0 / square).sqrt());
        self.space.select((self.scope * 64.0).lt(square), &drawn, start)
    }

    #[inline(always)]
    pub(super) fn reflected(&self, point: &[L; N], mirror: &Mirror<L, N>) -> [L; N] {
        let (arm, normal) = (self.space.difference(point, &mirror.centre), &mirror.normal);
        self.space.along(
            point,
            normal,
            self.product(&arm, normal) / self.product(normal, normal) * -2.0,
        )
    }
}

impl<L: Lanes, const N: usize> Problem<L, N, Stored<'_, L, N>> {
    /// The two cheapest points, well apart, at which just enough measurements meet exactly.
    #[inline(always)]
    pub(super) fn subset_starts(&self, loss: Loss) -> [[L; N]; 2] {
        let space = self.space;
        let mut mean_weight = self.zero;
        for row in self.rows {
            mean_weight = mean_weight + self.range_weight(row) * (1.0 / self.rows.len() as f64);
        }
        let nowhere = Candidate { point: self.rows.0[0].anchor, cost: self.zero + f64::MAX };
        let (mut best, mut second) = (nowhere, nowhere);
        for subset in subsets(self.rows.len(), space.len()).chunks_exact(space.len()) {
            let chosen = Chosen { rows: self.rows.0, subset: &subset[..space.len()] };
            // So few anchors are exactly flat, and one iteration finds their normal.
            for point in self.mirror(chosen, loss, 1).starts {
                let point = self.confined(point);
                let cost = match self.model {
                    Model::Signal if !loss.rejects => self.rough_signal_cost(&point, loss),
                    model => self.slope(&point, model, loss).cost,
                };
                let new = Candidate { point, cost };
                let gap = space.difference(&point, &best.point);
                let is_apart = !(space.dot(&gap, &gap) * mean_weight).below(9.0);
                let leads = new.cost.lt(best.cost);
                let loser = self.either(leads, &best, &new);
                best = self.either(leads, &new, &best);
                second = self.either(is_apart & loser.cost.lt(second.cost), &loser, &second);
            }
        }
        [best.point, second.point]
    }

    /// About the sum of the squared errors of signals.
    #[inline(always)]
    fn rough_signal_cost(&self, point: &[L; N], loss: Loss) -> L {
        let mut sum = self.zero;
        for row in self.rows {
            let twice = self.residual(Model::Signal, row, point).square.rough_ln() - row.log_square;
            sum = (twice * row.weight).mul_add(twice, sum);
        }
        sum * (loss.sharpness / 4.0)
    }
}

/// Subsets of `size` rows out of `count`, end to end: all of them, or a fixed sample of too many.
fn subsets(count: usize, size: usize) -> Vec<usize> {
    let mut all = Vec::with_capacity(MAX_SUBSETS * size);
    let mut subset: Vec<_> = (0..size).collect();
    while all.len() < MAX_SUBSETS * size {
        all.extend(&subset);
        let Some(k) = (0..size).rfind(|&k| subset[k] < count - size + k) else { return all };
        subset[k] += 1;
        for later in k + 1..size {
            subset[later] = subset[later - 1] + 1;
        }
    }
    let mut random = Pcg64Mcg::seed_from_u64(0);
    (0..MAX_SUBSETS).flat_map(|_| rand::seq::index::sample(&mut random, count, size)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::position::measurement::Shape;
    use crate::position::{Solver, distance};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_start_is_within_a_twentieth_of_the_noise_of_the_minimum(
            truth in prop::array::uniform2(20.0..80.0),
            errors in prop::array::uniform4(-0.1..0.1),
        ) {
            let anchors = [[0.0, 0.0], [100.0, 10.0], [5.0, 100.0], [110.0, 95.0]];
            let record = |([x, y], error): ([f64; 2], f64)| [x, y, distance(&[x, y], &truth) + error];
            let numbers: Vec<_> = anchors.into_iter().zip(errors).flat_map(record).collect();
            let plan = Solver::new().least_squares().plan(Shape::plain(2))?;
            let problem = Problem::<f64, 2, _>::new(&plan, &numbers);
            let linear = problem.linear(problem.rows, Loss::SQUARES);
            let start = problem.linear_start(&linear, &problem.space.quick_inverse(&linear.scatter));

            let newton = |point, _| {
                let step = problem.slope(&point, Model::Range, Loss::SQUARES).newton_step().0;
                problem.space.difference(&point, &step)
            };
            prop_assert!(distance(&start, &(0..10).fold(truth, newton)) < 0.005);
        }
    }
}
