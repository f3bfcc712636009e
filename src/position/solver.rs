//! The solver's settings, and its entry points.

use super::kernel::Plan;
use super::measurement::{Model, Shape};
use super::{Batch, Bounds, Error, Fix, MAX_DIMENSION, Measurement, Noise, Status};
use fearless_simd::Level;
use rayon::prelude::*;
use smallvec::SmallVec;

/// The fewest and most fixes that a thread takes at a time. The more there are, the better the few
/// hard ones fill whole vectors.
const CHUNKS: (usize, usize) = (2048, 16_384);
/// The commonest shapes.
const PLANE: Shape = Shape::plain(2);
const SPACE: Shape = Shape::plain(3);

/// A side of the plane of the anchors, or of their line in two dimensions, along the last axis.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Side {
    /// Towards smaller values of the last coordinate.
    Below,
    /// Towards larger values.
    Above,
}

/// The instructions with which fixes are solved.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Instructions {
    /// One number at a time.
    Scalar,
    /// 128-bit vectors on 64-bit Arm.
    Neon,
    /// 256-bit vectors on x86.
    Avx2,
    /// 512-bit vectors on x86.
    Avx512,
}

impl Instructions {
    /// Those that this processor has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let level = Level::new();
        let vectors = [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            level.as_avx512().map(|_| Self::Avx512),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            level.as_avx2().map(|_| Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            level.as_neon().map(|_| Self::Neon),
            Some(Self::Scalar),
        ];
        vectors.into_iter().flatten()
    }
}

/// Finds positions from measurements. By default it rejects outliers, and it always guards
/// against local minima.
///
/// ```
/// use hustings::position::{Measurement, Side, Solver, Status};
///
/// let ceiling = [[0.0, 0.0, 2.5], [6.0, 0.0, 2.5], [0.0, 4.0, 2.5]];
/// let ranges = [2.692582, 4.387482, 3.905125];
/// let measurements = [0, 1, 2].map(|i| Measurement::range(&ceiling[i], ranges[i]));
/// assert_eq!(Solver::new().solve(&measurements)?.status(), Status::Ambiguous);
///
/// let fix = Solver::new().with_side(Side::Below).solve(&measurements)?;
/// assert!((fix.position().unwrap()[2] - 1.0).abs() < 1e-5);
/// # Ok::<(), hustings::position::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Solver {
    keeps_outliers: bool,
    pub(super) height: Option<f64>,
    side: Option<Side>,
    pub(super) bounds: Option<Bounds>,
    pub(super) noise: Noise,
    instructions: Option<Instructions>,
}

impl Solver {
    /// The default solver.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fits every measurement by weighted least squares, and rejects none.
    #[must_use]
    pub fn least_squares(self) -> Self {
        Self { keeps_outliers: true, ..self }
    }

    /// Fixes the last coordinate, which saves an anchor. Replaces a side.
    #[must_use]
    pub fn with_height(self, height: f64) -> Self {
        Self { height: Some(height), side: None, ..self }
    }

    /// Chooses between mirror images. Replaces a height.
    #[must_use]
    pub fn with_side(self, side: Side) -> Self {
        Self { side: Some(side), height: None, ..self }
    }

    /// Finds the best position within `bounds`, and takes no other for a rival.
    #[must_use]
    pub fn with_bounds(self, bounds: Bounds) -> Self {
        Self { bounds: Some(bounds), ..self }
    }

    /// Says what errors to expect.
    #[must_use]
    pub fn with_noise(self, noise: Noise) -> Self {
        Self { noise, ..self }
    }

    /// Solves with these instructions, or without vectors if the processor lacks them.
    /// The default is the fastest that it has. [`solve`](Self::solve) uses AVX2 at most.
    #[must_use]
    pub fn with_instructions(self, instructions: Instructions) -> Self {
        Self { instructions: Some(instructions), ..self }
    }

    /// Solves one fix.
    pub fn solve(&self, measurements: &[Measurement]) -> Result<Fix, Error> {
        let shape = measurements.first().ok_or(Error::Empty)?.shape();
        #[cfg(target_arch = "x86_64")]
        if let None | Some(Instructions::Avx2 | Instructions::Avx512) = self.instructions
            && let Some(simd) = Level::new().as_avx2()
        {
            match (shape, measurements.len()) {
                (PLANE, ..=4) => return self.solve_abreast::<2, 1>(simd, measurements),
                (PLANE, ..=8) => return self.solve_abreast::<2, 2>(simd, measurements),
                (PLANE, ..=16) => return self.solve_abreast::<2, 4>(simd, measurements),
                (SPACE, ..=4) => return self.solve_abreast::<3, 1>(simd, measurements),
                (SPACE, ..=8) => return self.solve_abreast::<3, 2>(simd, measurements),
                (SPACE, ..=16) => return self.solve_abreast::<3, 4>(simd, measurements),
                _ => {}
            }
        }
        self.solve_scalar(shape, measurements)
    }

    /// Solves one plain fix with its measurements in `BLOCKS` vectors of four, if the settings allow.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn solve_abreast<const N: usize, const BLOCKS: usize>(
        &self,
        simd: fearless_simd::Avx2,
        measurements: &[Measurement],
    ) -> Result<Fix, Error> {
        fearless_simd::Simd::vectorize(
            simd,
            #[inline(always)]
            || {
                let shape = Shape::plain(N);
                let resume = |next, fix| self.resume::<N>(measurements, next, fix);
                let Some(plan) = self.plan(shape)?.as_plain::<N>() else {
                    return self.solve_scalar(shape, measurements);
                };
                if !plan.is_direct(measurements.len() * shape.stride()) {
                    return self.solve_scalar(shape, measurements);
                }
                plan.fix_abreast::<N, BLOCKS>(simd, measurements, resume)
            },
        )
    }

    /// Takes a fix through the stages from `next` on.
    #[cfg(target_arch = "x86_64")]
    #[inline(never)]
    fn resume<const N: usize>(
        &self,
        measurements: &[Measurement],
        next: Option<super::kernel::Stage>,
        mut fix: Fix,
    ) -> Result<Fix, Error> {
        let shape = Shape::plain(N);
        let plan = self.plan(shape)?;
        with_encoded(shape, measurements, |numbers| plan.finish(next, numbers, &mut fix))?;
        Ok(fix)
    }

    // Apart, so that `solve` does not set up this function's large frame.
    #[inline(never)]
    fn solve_scalar(&self, shape: Shape, measurements: &[Measurement]) -> Result<Fix, Error> {
        // With the commonest shapes as constants, encoding is a plain copy.
        match shape {
            PLANE => self.solve_as::<2>(PLANE, measurements),
            SPACE => self.solve_as::<3>(SPACE, measurements),
            _ => self.solve_as::<MAX_DIMENSION>(shape, measurements),
        }
    }

    #[inline(always)]
    fn solve_as<const N: usize>(
        &self,
        shape: Shape,
        measurements: &[Measurement],
    ) -> Result<Fix, Error> {
        let plan = self.plan(shape)?;
        with_encoded(
            shape,
            measurements,
            #[inline(always)]
            |numbers| plan.fix::<N>(numbers),
        )
    }

    /// Solves many fixes with SIMD, on the threads of the current rayon pool. The answers are
    /// those of [`solve`](Self::solve), up to rounding.
    ///
    /// ```
    /// use hustings::position::{Batch, Measurement, Solver};
    ///
    /// let anchors = [[0.0, 0.0], [8.0, 0.0], [0.0, 6.0]];
    /// let mut batch = Batch::new();
    /// for ranges in [[5.0, 5.0, 5.0], [10.0, 6.0, 8.0]] {
    ///     batch.push(anchors.iter().zip(ranges).map(|(a, r)| Measurement::range(a, r)))?;
    /// }
    /// let fixes = Solver::new().solve_batch(&batch)?;
    /// assert!((fixes[1].position().unwrap()[0] - 8.0).abs() < 1e-9);
    /// # Ok::<(), hustings::position::Error>(())
    /// ```
    pub fn solve_batch(&self, batch: &Batch) -> Result<Vec<Fix>, Error> {
        let mut fixes = Vec::new();
        self.solve_batch_into(batch, &mut fixes)?;
        Ok(fixes)
    }

    /// Like [`solve_batch`](Self::solve_batch), but overwrites `fixes` to reuse their memory.
    pub fn solve_batch_into(&self, batch: &Batch, fixes: &mut Vec<Fix>) -> Result<(), Error> {
        let plan = batch.shape.map(|shape| self.plan(shape)).transpose()?;
        fixes.resize_with(batch.len(), || Fix::without_position(Status::Degenerate));
        let Some(plan) = plan else { return Ok(()) };
        let size = batch.len().div_ceil(2 * rayon::current_num_threads()).clamp(CHUNKS.0, CHUNKS.1);
        fixes.par_chunks_mut(size).enumerate().for_each(|(chunk, fixes)| {
            let inputs = batch.inputs().stretch(chunk * size..chunk * size + fixes.len());
            plan.solve_many(self.instructions(), inputs, fixes);
        });
        Ok(())
    }

    pub(super) fn instructions(&self) -> Instructions {
        self.instructions
            .or_else(|| Instructions::available().next())
            .unwrap_or(Instructions::Scalar)
    }

    #[inline(always)]
    pub(super) fn plan(&self, shape: Shape) -> Result<Plan, Error> {
        let axes = shape.dimension.saturating_sub(usize::from(self.height.is_some()));
        if !(1..=MAX_DIMENSION).contains(&axes) {
            return Err(Error::Dimension(axes));
        }
        if self.height.is_some_and(|height| !height.is_finite()) {
            return Err(Error::NotFinite);
        }
        let mut noise = self.noise;
        noise.multipath &= !self.keeps_outliers;
        if shape.model != Model::Range {
            noise.growth = 0.0;
        }
        Ok(Plan {
            shape,
            unknowns: axes + usize::from(shape.model == Model::Pseudorange),
            height: self.height,
            side: self.side,
            bounds: self.bounds,
            noise,
            rejects: !self.keeps_outliers,
            scores: false,
            scores_rivals: false,
        })
    }
}

/// Checks and encodes the measurements of one fix, for `work`.
#[inline(always)]
fn with_encoded<T>(
    shape: Shape,
    measurements: &[Measurement],
    work: impl FnOnce(&[f64]) -> T,
) -> Result<T, Error> {
    let (stride, length) = (shape.stride(), measurements.len() * shape.stride());
    // Zeroing the larger buffer would be a noticeable part of the smallest fix.
    let (mut few, mut several);
    let numbers = if length <= 16 {
        few = [0.0; 16];
        &mut few[..length]
    } else {
        several = SmallVec::<[f64; 64]>::from_elem(0.0, length);
        &mut several[..]
    };
    for (measurement, record) in measurements.iter().zip(numbers.chunks_exact_mut(stride)) {
        measurement.encode(shape, record)?;
    }
    Ok(work(numbers))
}
