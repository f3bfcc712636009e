//! Where to start a descent.
//!
//! Each measurement puts the node on a sphere. Subtracting the mean of the spheres' equations
//! from each leaves a linear system, whose solution is good except along the direction in which
//! the anchors are flattest. The mean equation then gives two points along that direction, which
//! are mirror images. For pseudoranges this is Bancroft's method.

use super::algebra::Matrix;
use super::descent::Candidate;
use super::lanes::Lanes;
use super::loss::Loss;
use super::problem::{Problem, Row};
use crate::position::measurement::Model;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// With half of the measurements wrong, this many subsets of four include a good one 98% of the
/// time.
const MAX_SUBSETS: usize = 64;

/// The linear system of some measurements, solved.
pub(super) struct Linear<L, const N: usize> {
    pub(super) centre: [L; N],
    /// The inverse of the anchors' weighted scatter about the centre.
    pub(super) inverse_scatter: Matrix<L, N>,
    /// The solution, from the centre.
    offset: [L; N],
    /// The square of the node's distance from the centre, by the mean equation.
    squared_radius: L,
}

impl<L: Lanes, const N: usize> Problem<'_, L, N> {
    #[inline(always)]
    fn linear_weight(&self, row: &Row<L, N>) -> L {
        match self.model {
            // These ranges differ so much that the square's own growth matters.
            Model::Signal => self.range_weight(row) / (row.range * row.range),
            Model::Range | Model::Pseudorange => row.weight,
        }
    }

    #[inline(always)]
    pub(super) fn linear(&self, rows: &[Row<L, N>]) -> Linear<L, N> {
        let (space, zero) = (self.space, self.zero);
        let (mut total, mut sum) = (zero, [zero; N]);
        for row in rows {
            let weight = self.linear_weight(row);
            (total, sum) = (total + weight, space.along(&sum, &row.anchor, weight));
        }
        let share = total.recip();
        let centre = space.scaled(&sum, share);

        let (mut scatter, mut moment, mut mean) = ([[zero; N]; N], [zero; N], zero);
        for row in rows {
            let weight = self.linear_weight(row);
            let arm = space.difference(&row.anchor, &centre);
            let excess = (self.product(&arm, &arm) + row.lift - row.range * row.range) * weight;
            space.add_outer(&mut scatter, &arm, weight);
            (moment, mean) = (space.along(&moment, &arm, excess * 0.5), mean + excess);
        }
        let factors = space.factor(&scatter);
        Linear {
            centre,
            inverse_scatter: factors.inverse(),
            offset: self.clock_reversed(&factors.solve(&moment)),
            squared_radius: -mean * share,
        }
    }

    #[inline(always)]
    pub(super) fn linear_start(&self, linear: &Linear<L, N>) -> [L; N] {
        self.space.along(&linear.centre, &linear.offset, self.zero + 1.0)
    }

    /// The unit vector along which the linear solution is least certain.
    #[inline(always)]
    pub(super) fn flat_axis(&self, linear: &Linear<L, N>, iterations: usize) -> [L; N] {
        let (space, inverse) = (self.space, &linear.inverse_scatter);
        // Power iteration, from the coordinate axis that is already nearest.
        let (mut axis, mut largest) = ([self.zero; N], self.zero);
        for k in 0..space.len() {
            let mut unit = [self.zero; N];
            unit[k] = self.zero + 1.0;
            axis = space.select(largest.lt(inverse[k][k]), &unit, &axis);
            largest = largest.max(inverse[k][k]);
        }
        let shrink = largest.recip();
        for _ in 0..iterations {
            axis = space.scaled(&space.apply(inverse, &axis), shrink);
        }
        self.clock_reversed(&space.scaled(&axis, space.dot(&axis, &axis).sqrt().recip()))
    }

    /// The two points along `axis` from the linear solution that are on the mean sphere. If it
    /// misses, they lie as far to each side, since midway is often a saddle.
    #[inline(always)]
    pub(super) fn mirror_starts(&self, linear: &Linear<L, N>, axis: &[L; N]) -> [[L; N]; 2] {
        let space = self.space;
        let inverse_norm = self.product(axis, axis).recip();
        let middle =
            space.along(&linear.offset, axis, -self.product(&linear.offset, axis) * inverse_norm);
        let reach =
            ((linear.squared_radius - self.product(&middle, &middle)) * inverse_norm).abs().sqrt();
        let middle = space.along(&linear.centre, &middle, self.zero + 1.0);
        [space.along(&middle, axis, reach), space.along(&middle, axis, -reach)]
    }

    /// The image of a point in the plane that best fits the anchors.
    #[inline(always)]
    pub(super) fn reflected(&self, point: &[L; N], linear: &Linear<L, N>, axis: &[L; N]) -> [L; N] {
        let arm = self.space.difference(point, &linear.centre);
        self.space.along(point, axis, self.product(&arm, axis) / self.product(axis, axis) * -2.0)
    }

    /// The two cheapest points, well apart, at which just enough measurements meet exactly.
    #[inline(always)]
    pub(super) fn subset_starts(&self, loss: Loss) -> [[L; N]; 2] {
        let space = self.space;
        let mut mean_weight = self.zero;
        for row in self.rows {
            mean_weight = mean_weight + self.range_weight(row) * (1.0 / self.rows.len() as f64);
        }
        let nowhere = Candidate { point: self.rows[0].anchor, cost: self.zero + f64::MAX };
        let (mut best, mut second) = (nowhere, nowhere);
        let mut chosen = [self.rows[0]; N];
        for subset in subsets(self.rows.len(), space.len()).chunks_exact(space.len()) {
            for k in 0..space.len() {
                chosen[k] = self.rows[subset[k]];
            }
            let linear = self.linear(&chosen[..space.len()]);
            // So few anchors are exactly flat, and one iteration finds their normal.
            for point in self.mirror_starts(&linear, &self.flat_axis(&linear, 1)) {
                let mut new = Candidate { point, cost: self.zero };
                for row in self.rows {
                    let error = self.residual(self.model, row, &point).error;
                    new.cost = new.cost + loss.terms(error, row.weight).cost;
                }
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
