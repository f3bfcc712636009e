//! One fix with a measurement in each lane.
//!
//! A fix that is solved alone waits for one long chain of arithmetic, which taking its measurements
//! side by side shortens. Once a sum over them is [complete](Rows::total), every lane holds the same
//! number, and the direct stage goes on as if for several copies of the fix.

use super::Plan;
use super::lanes::{Lanes, Quad};
use super::problem::Problem;
use super::rows::{Encoded, Records, Row, Rows};
use super::stages::Stage;
use crate::position::measurement::Shape;
use crate::position::{Error, Fix, Measurement, Status};
use fearless_simd::Avx2;

/// The numbers of the longest plain record: an anchor in space, and a range.
const MAX_STRIDE: usize = 4;

/// A record in each lane.
type Block = [Quad; MAX_STRIDE];

impl Plan {
    /// Solves one fix whose measurements fit in `BLOCKS` vectors. The plan must be
    /// [plain](Self::as_plain) and [direct](Self::is_direct), and the caller compiled for AVX2.
    ///
    /// A fix that is not plainly good, or needs a review, goes to `resume` with its next stage.
    /// That call borrows nothing from here, so the plan and the fix can stay in registers.
    #[inline(always)]
    pub(in crate::position) fn fix_abreast<const N: usize, const BLOCKS: usize>(
        self,
        simd: Avx2,
        measurements: &[Measurement],
        resume: impl FnOnce(Option<Stage>, Fix) -> Result<Fix, Error>,
    ) -> Result<Fix, Error> {
        let zero = Quad::zero(simd);
        let mut records = [[[0.0; MAX_STRIDE]; Quad::WIDTH]; BLOCKS];
        for (row, record) in records.as_flattened_mut().iter_mut().enumerate() {
            measurements.get(row).unwrap_or(&measurements[0]).encode(Shape::plain(N), record)?;
        }
        let mut blocks = [[zero; MAX_STRIDE]; BLOCKS];
        for (block, [a, b, c, d]) in blocks.iter_mut().zip(&records) {
            for k in 0..N + 1 {
                block[k] = zero.of([a[k], b[k], c[k], d[k]]);
            }
        }

        let problem =
            Problem::of_rows(&self, Abreast::<N>::new(&self, &blocks, measurements.len()));
        let mut next = Stage::Thorough;
        if let Some(finding) = problem.direct(&self, Stage::Direct, true) {
            let answer = problem.answer(&self, &finding);
            if answer.plain != 0 {
                let mut fix = Fix::without_position(Status::Ok);
                problem.write(&answer, 0, N, None, &mut fix);
                if self.needs_review() {
                    return resume(None, fix);
                }
                return Ok(fix);
            }
            if finding.doubtful == 0 {
                // The scalar stage finds the same, and knows the rules for a fix that is not plain.
                next = Stage::Direct;
            }
        }
        resume(Some(next), Fix::without_position(Status::Degenerate))
    }
}

/// The rows of a plain fix, a block at a time. A lane that has no row repeats the first anchor,
/// with no range or weight, and so adds to no sum.
#[derive(Clone, Copy)]
struct Abreast<'a, const N: usize> {
    decoder: Records<'a, Quad, N>,
    /// The first record, in every lane.
    first: Block,
    blocks: &'a [Block],
    count: u8,
    /// The row that is next in each lane.
    index: Quad,
    /// Whether the first row has been split off.
    lacks_first: bool,
}

impl<'a, const N: usize> Abreast<'a, N> {
    #[inline(always)]
    fn new(plan: &'a Plan, blocks: &'a [Block], count: usize) -> Self {
        let mut first = blocks[0];
        for column in &mut first {
            *column = column.splat(column.lane(0));
        }
        let (decoder, index) = (Records::empty(plan, first[N]), first[0].of([0.0, 1.0, 2.0, 3.0]));
        Self { decoder, first, blocks, count: count as u8, index, lacks_first: false }
    }
}

impl<const N: usize> Rows<Quad, N> for Abreast<'_, N> {
    const FIXES: usize = 1;

    #[inline(always)]
    fn len(self) -> usize {
        self.count.into()
    }

    #[inline(always)]
    fn once(self, term: Quad) -> Quad {
        term.only(self.index.below(1.0))
    }

    #[inline(always)]
    fn total(self, sum: Quad) -> Quad {
        sum.total()
    }

    #[inline(always)]
    fn split_first(self) -> (Row<Quad, N>, Self) {
        (self.decoder.decode(&self.first), Self { lacks_first: true, ..self })
    }
}

impl<const N: usize> Encoded<Quad, N> for Abreast<'_, N> {
    #[inline(always)]
    fn weigh(&mut self, weight: Quad) {
        self.decoder.weigh(weight);
    }
}

impl<const N: usize> Iterator for Abreast<'_, N> {
    type Item = Row<Quad, N>;

    #[inline(always)]
    fn next(&mut self) -> Option<Row<Quad, N>> {
        let mut row = self.decoder.decode(self.blocks.split_off_first()?);
        let mut is_present = self.index.below(self.count.into());
        if self.lacks_first {
            is_present = is_present & !self.index.below(1.0);
        }
        self.index = self.index + Quad::WIDTH as f64;
        row.range = row.range.only(is_present);
        row.weight = row.weight.only(is_present);
        row.square_weight = row.square_weight.only(is_present);
        Some(row)
    }
}
