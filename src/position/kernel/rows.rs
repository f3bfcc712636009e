//! The measurements of one fix per lane, decoded and weighted.

use super::Plan;
use super::algebra::Space;
use super::lanes::Lanes;
use crate::position::measurement::Model;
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
    /// For a signal strength, the logarithm of its square.
    pub(super) log_square: L,
    /// The inverse of the variance of the residual.
    pub(super) weight: L,
    /// The same for half the square of the range, which is what the linear system fits. That of a
    /// pseudorange is not known, and is taken to be `weight`.
    pub(super) square_weight: L,
    /// The measurement's own units per unit of residual.
    pub(super) gain: L,
}

pub(super) type Store<L, const N: usize> = SmallVec<[Row<L, N>; 16]>;

/// The rows of a fix. The standard adapters would not be inlined reliably.
pub(super) trait Rows<L: Lanes, const N: usize>: Copy + Iterator<Item = Row<L, N>> {
    /// How many fixes share the lanes.
    const FIXES: usize = L::WIDTH;

    fn len(self) -> usize;

    /// Begins a sum over the rows with a term that is the whole fix's.
    #[inline(always)]
    fn once(self, term: L) -> L {
        term
    }

    /// Completes a sum over the rows.
    #[inline(always)]
    fn total(self, sum: L) -> L {
        sum
    }

    /// The same for each of several sums.
    #[inline(always)]
    fn totals(self, sums: &mut [L]) {
        for sum in sums {
            *sum = self.total(*sum);
        }
    }

    #[inline(always)]
    fn split_first(mut self) -> (Row<L, N>, Self) {
        (self.next().expect("a fix has measurements"), self)
    }
}

/// Rows whose weight is not yet settled.
pub(super) trait Encoded<L: Lanes, const N: usize>: Rows<L, N> {
    /// Sets the inverse of the variance, at no distance, of measurements that state none.
    fn weigh(&mut self, weight: L);
}

/// Rows that have been decoded once and for all.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a, L, const N: usize>(pub(super) &'a [Row<L, N>]);

impl<L: Lanes, const N: usize> Rows<L, N> for Stored<'_, L, N> {
    #[inline(always)]
    fn len(self) -> usize {
        self.0.len()
    }
}

impl<L: Lanes, const N: usize> Iterator for Stored<'_, L, N> {
    type Item = Row<L, N>;

    #[inline(always)]
    fn next(&mut self) -> Option<Row<L, N>> {
        Some(*self.0.split_off_first()?)
    }
}

/// Some of the stored rows.
#[derive(Clone, Copy)]
pub(super) struct Chosen<'a, L, const N: usize> {
    pub(super) rows: &'a [Row<L, N>],
    pub(super) subset: &'a [usize],
}

impl<L: Lanes, const N: usize> Rows<L, N> for Chosen<'_, L, N> {
    #[inline(always)]
    fn len(self) -> usize {
        self.subset.len()
    }
}

impl<L: Lanes, const N: usize> Iterator for Chosen<'_, L, N> {
    type Item = Row<L, N>;

    #[inline(always)]
    fn next(&mut self) -> Option<Row<L, N>> {
        Some(self.rows[*self.subset.split_off_first()?])
    }
}

/// Rows that are decoded whenever they are read. With a constant plan, that is cheaper than
/// storing them.
#[derive(Clone, Copy)]
pub(super) struct Records<'a, L, const N: usize> {
    plan: &'a Plan,
    numbers: &'a [L],
    /// Added to each squared range. Sums about the first anchor would lose their digits to the
    /// weight of a range far shorter than its own.
    least_square: L,
    /// The inverse of the variance, at no distance, of measurements that state none.
    weight: L,
}

impl<'a, L: Lanes, const N: usize> Records<'a, L, N> {
    /// Reads measurements that are laid out as `plan.shape` says.
    #[inline(always)]
    pub(super) fn new(plan: &'a Plan, numbers: &'a [L]) -> Self {
        Self { numbers, ..Self::empty(plan, numbers[plan.shape.value()]) }
    }

    /// No rows, but ready to decode those of a fix whose first value is `first`.
    #[inline(always)]
    pub(super) fn empty(plan: &'a Plan, first: L) -> Self {
        let least_square = (first * 1e-6).mul_add(first, first.splat(1e-60));
        let weight = first.splat(plan.noise.sigma.map_or(1.0, |sigma| sigma.recip().powi(2)));
        Self { plan, numbers: &[], least_square, weight }
    }

    #[inline(always)]
    pub(super) fn decode(&self, record: &[L]) -> Row<L, N> {
        let Plan { shape, height, noise, unknowns, .. } = self.plan;
        let (space, value) = (Space::<N>(*unknowns), record[shape.value()]);
        let (zero, one) = (value.splat(0.0), value.splat(1.0));
        let mut row = Row {
            anchor: [zero; N],
            lift: zero.splat(1e-100),
            range: zero,
            log_square: zero,
            weight: self.weight,
            square_weight: zero,
            gain: one,
        };
        row.anchor[..space.len()].copy_from_slice(&record[..space.len()]);
        match shape.model {
            // Timing can report a negative range next to an anchor.
            Model::Range => row.range = value.max(zero),
            Model::Pseudorange => row.anchor[space.len() - 1] = value,
            Model::Signal => {
                (row.range, row.log_square, row.gain) =
                    (value, value.ln() * 2.0, record[shape.gain()]);
            }
        }
        if let Some(height) = height {
            let rise = record[shape.dimension - 1] + -height;
            row.lift = rise.mul_add(rise, row.lift);
        }
        if shape.has_sigma {
            let precision = row.gain / (record[shape.sigma()] * noise.trust);
            row.weight = precision * precision;
        } else if noise.growth > 0.0 {
            let growth = row.range * noise.growth;
            row.weight = row.weight / growth.mul_add(growth, one);
        } else if shape.model == Model::Signal {
            row.weight = row.weight * row.gain * row.gain;
        }
        let square = row.range * row.range;
        row.square_weight = match shape.model {
            Model::Range => row.weight.rough_div(square + self.least_square),
            Model::Pseudorange => row.weight,
            Model::Signal => row.weight / (square * square),
        };
        row
    }
}

impl<L: Lanes, const N: usize> Encoded<L, N> for Records<'_, L, N> {
    #[inline(always)]
    fn weigh(&mut self, weight: L) {
        self.weight = weight;
    }
}

impl<L: Lanes, const N: usize> Rows<L, N> for Records<'_, L, N> {
    #[inline(always)]
    fn len(self) -> usize {
        self.numbers.len() / self.plan.shape.stride()
    }
}

impl<L: Lanes, const N: usize> Iterator for Records<'_, L, N> {
    type Item = Row<L, N>;

    #[inline(always)]
    fn next(&mut self) -> Option<Row<L, N>> {
        let record = self.numbers.split_off(..self.plan.shape.stride())?;
        Some(self.decode(record))
    }
}
