//! The solver proper, written once for a single fix and for one fix per SIMD lane.
//!
//! This file sends fixes through the [`stages`], side by side where they have equally many
//! measurements.

#![allow(clippy::needless_range_loop, reason = "index loops inline and unroll reliably")]

#[cfg(target_arch = "x86_64")]
mod abreast;
mod algebra;
mod descent;
mod lanes;
mod linearise;
mod loss;
mod prefetch;
mod problem;
mod quality;
mod review;
mod rows;
mod stages;
mod starts;
mod verdict;

use super::measurement::{Inputs, Model, Shape};
use super::{Bounds, Fix, Instructions, Noise, Side, Status};
use algebra::ANY_SIZE;
use fearless_simd::Level;
use lanes::{Lanes, Wide};
pub(super) use linearise::Linearised;
pub(super) use loss::MULTIPATH_WIDENING;
use prefetch::prefetch;
use smallvec::SmallVec;
pub(super) use stages::Stage;
use verdict::Outlet;

/// A fix of more numbers is solved alone. It seldom has company, and a vector of copies would not
/// fit in the cache.
const MAX_IN_LANES: usize = 4096;
/// Fewer fixes than this are quicker one by one than in a vector that is mostly idle.
const MIN_IN_LANES: usize = 3;
/// About as much input as stays in a core's own cache, and needs no prefetching.
const CACHED_BYTES: usize = 1 << 20;

/// All that the fixes of one call have in common.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) shape: Shape,
    /// The coordinates to find, and the clock offset if there is one.
    pub(super) unknowns: usize,
    pub(super) height: Option<f64>,
    pub(super) side: Option<Side>,
    pub(super) bounds: Option<Bounds>,
    pub(super) noise: Noise,
    /// Whether outliers are rejected.
    pub(super) rejects: bool,
    /// Whether each fix's deviance is wanted.
    pub(super) scores: bool,
    /// Whether that includes the likelihood of a second minimum.
    pub(super) scores_rivals: bool,
}

impl Plan {
    #[inline]
    fn guesses_noise(&self) -> bool {
        !self.shape.has_sigma && self.noise.sigma.is_none()
    }

    /// The same plan with its settings as constants, if it is the commonest: equally weighted
    /// ranges in `N` dimensions. The code that is inlined after this has no branches for the rest.
    #[inline(always)]
    pub(super) fn as_plain<const N: usize>(&self) -> Option<Self> {
        let shape = Shape::plain(N);
        let is_free = self.height.is_none() && self.bounds.is_none();
        let is_even = self.noise.growth == 0.0 && self.noise.widening == 1.0;
        let is_plain = N <= 3 && self.shape == shape && is_free && is_even && !self.scores;
        let noise = Noise { growth: 0.0, widening: 1.0, ..self.noise };
        is_plain.then_some(Self {
            shape,
            height: None,
            bounds: None,
            noise,
            scores: false,
            ..*self
        })
    }

    /// Whether a fix with this many numbers begins at the direct stage.
    #[inline(always)]
    pub(super) fn is_direct(&self, numbers: usize) -> bool {
        matches!(self.first_stage(numbers), Ok(Stage::Direct))
    }

    /// Where a fix with this many numbers begins, or why it cannot.
    #[inline]
    fn first_stage(&self, numbers: usize) -> Result<Stage, Status> {
        let minimal = self.unknowns * self.shape.stride();
        if numbers < minimal {
            let needed = self.unknowns + usize::from(self.shape.model != Model::Pseudorange);
            Err(Status::TooFewAnchors { needed: needed as u16 })
        } else if self.noise.multipath && numbers > minimal {
            Ok(Stage::Robust)
        } else if self.shape.model == Model::Signal || numbers == minimal {
            Ok(Stage::Thorough)
        } else {
            Ok(Stage::Direct)
        }
    }

    /// Solves one fix from its encoded measurements.
    ///
    /// If they are plain ranges in `N` dimensions, the first stage is inlined into the caller. The
    /// stores that calls take would keep the processor from overlapping one fix with the next.
    #[inline(always)]
    pub(super) fn fix<const N: usize>(self, numbers: &[f64]) -> Fix {
        let mut fix = Fix::without_position(Status::Degenerate);
        // Calls borrow copies of the plan, so that it can otherwise stay in registers.
        let (Some(plan), true) = (self.as_plain::<N>(), self.is_direct(numbers.len())) else {
            { self }.solve_one(numbers, &mut fix);
            return fix;
        };
        let (fixes, mut next) = (std::slice::from_mut(&mut fix), None);
        let outlet = &mut Outlet { slots: &[0], fixes, next: &mut |_, stage| next = Some(stage) };
        if !stages::try_plain::<f64, N>(&plan, Stage::Direct, numbers, outlet) {
            next = Some(Stage::Thorough);
        }
        if next.is_some() || self.needs_review() {
            { self }.finish(next, numbers, &mut fix);
        }
        fix
    }

    fn solve_one(&self, numbers: &[f64], fix: &mut Fix) {
        match self.first_stage(numbers.len()) {
            Ok(stage) => self.finish(Some(stage), numbers, fix),
            Err(status) => *fix = Fix::without_position(status),
        }
    }

    /// Takes one fix through the stages from `next` on.
    pub(super) fn finish(&self, mut next: Option<Stage>, numbers: &[f64], fix: &mut Fix) {
        while let Some(stage) = next.take() {
            let fixes = std::slice::from_mut(fix);
            let mut outlet =
                Outlet { slots: &[0], fixes, next: &mut |_, stage| next = Some(stage) };
            self.run_alone(stage, numbers, &mut outlet);
        }
        if self.needs_review() {
            self.review(numbers, fix);
        }
    }

    #[inline]
    fn run_alone(&self, stage: Stage, numbers: &[f64], outlet: &mut Outlet) {
        let run = match self.unknowns {
            2 => run::<f64, 2>,
            3 => run::<f64, 3>,
            4 => run::<f64, 4>,
            _ => run::<f64, ANY_SIZE>,
        };
        if self.samples(stage) {
            let sorted = Sorted::new(self.shape, numbers);
            run(self, stage, &sorted.numbers, outlet);
            sorted.restore_order(&mut outlet.fixes[outlet.slots[0]]);
        } else {
            run(self, stage, numbers, outlet);
        }
    }

    /// Whether a stage may sample the measurements, and so depends on their order.
    #[inline]
    fn samples(&self, stage: Stage) -> bool {
        stage == Stage::Robust || !stage.is_direct() && self.shape.model != Model::Range
    }

    /// Solves the fix in each of `inputs` into the same place of `fixes`.
    pub(super) fn solve_many(&self, instructions: Instructions, inputs: Inputs, fixes: &mut [Fix]) {
        let level = Level::new();
        match instructions {
            _ if !(2..=4).contains(&self.unknowns) => {}
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Instructions::Avx512 if let Some(simd) = level.as_avx512() => {
                return self.solve_in_lanes(Wide::<_, 2>::zero(simd), inputs, fixes);
            }
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Instructions::Avx2 if let Some(simd) = level.as_avx2() => {
                return self.solve_in_lanes(Wide::<_, 2>::zero(simd), inputs, fixes);
            }
            #[cfg(target_arch = "aarch64")]
            Instructions::Neon if let Some(simd) = level.as_neon() => {
                return self.solve_in_lanes(Wide::<_, 2>::zero(simd), inputs, fixes);
            }
            _ => {}
        }
        for (fix, numbers) in fixes.iter_mut().zip(inputs.iter()) {
            self.solve_one(numbers, fix);
        }
    }

    fn solve_in_lanes<L: Lanes>(&self, zero: L, inputs: Inputs, fixes: &mut [Fix]) {
        let run = match self.unknowns {
            2 => run::<L, 2>,
            3 => run::<L, 3>,
            _ => run::<L, 4>,
        };
        let mut slots: Vec<_> = (0..fixes.len()).collect();
        let (mut columns, level) = (Vec::new(), Level::new());
        let mut run_alike = |stage: Stage, alike: &[usize], queues: &mut [Vec<usize>; 5]| {
            let next = &mut |slot, stage| queues[stage as usize].push(slot);
            if inputs.of(alike[0]).len() > MAX_IN_LANES || alike.len() < MIN_IN_LANES {
                for slots in alike.chunks(1) {
                    self.run_alone(stage, inputs.of(slots[0]), &mut Outlet { slots, fixes, next });
                }
                return;
            }
            columns.resize(inputs.of(alike[0]).len(), zero);
            let is_uncached = alike.len() * size_of_val(inputs.of(alike[0])) > CACHED_BYTES;
            for (turn, slots) in alike.chunks(L::WIDTH).enumerate() {
                if is_uncached {
                    let coming = alike.chunks(L::WIDTH).nth(turn + 1).unwrap_or_default();
                    for run in coming.chunk_by(|slot, next| slot + 1 == *next) {
                        let run = run[0]..run[0] + run.len();
                        prefetch(level, inputs.stretch(run.clone()).numbers());
                        prefetch(level, &fixes[run]);
                    }
                }
                let outlet = &mut Outlet { slots, fixes, next };
                if self.samples(stage) {
                    let sorted: Vec<_> = slots
                        .iter()
                        .map(|&slot| Sorted::new(self.shape, inputs.of(slot)))
                        .collect();
                    transpose(&mut columns, slots.len(), |lane| &sorted[lane].numbers);
                    run(self, stage, &columns, outlet);
                    for (sorted, &slot) in sorted.iter().zip(slots) {
                        sorted.restore_order(&mut fixes[slot]);
                    }
                    continue;
                }
                let adjacent = slots[0]..slots[0] + L::WIDTH;
                // This stage's slots ascend. Adjacent ones need not be looked up one by one.
                if stage == Stage::Direct && slots.get(L::WIDTH - 1) == Some(&(adjacent.end - 1)) {
                    let (numbers, length) = (inputs.stretch(adjacent).numbers(), columns.len());
                    transpose(&mut columns, L::WIDTH, |lane| &numbers[lane * length..]);
                } else {
                    transpose(&mut columns, slots.len(), |lane| inputs.of(slots[lane]));
                }
                run(self, stage, &columns, outlet);
            }
        };

        let size = |&slot: &usize| inputs.of(slot).len();
        let (mut queues, mut hopeless) = (Default::default(), Vec::new());
        if !inputs.are_alike() {
            slots.sort_by_key(size);
        }
        for alike in groups(&slots, size) {
            match self.first_stage(size(&alike[0])) {
                Ok(stage) => run_alike(stage, alike, &mut queues),
                Err(status) => hopeless.extend(alike.iter().map(|&slot| (slot, status))),
            }
        }
        for stage in [Stage::Persistent, Stage::Thorough, Stage::Patient, Stage::Robust] {
            let mut slots = std::mem::take(&mut queues[stage as usize]);
            slots.sort_by_key(size);
            for alike in groups(&slots, size) {
                run_alike(stage, alike, &mut queues);
            }
        }
        for (slot, status) in hopeless {
            fixes[slot] = Fix::without_position(status);
        }
        if self.needs_review() {
            inputs.iter().zip(fixes).for_each(|(numbers, fix)| self.review(numbers, fix));
        }
    }
}

fn run<L: Lanes, const N: usize>(plan: &Plan, stage: Stage, numbers: &[L], outlet: &mut Outlet) {
    numbers[0].compiled(
        #[inline(always)]
        || stages::run::<L, N>(plan, stage, numbers, outlet),
    );
}

/// The runs of equal size in slots that are sorted by it.
fn groups(mut rest: &[usize], size: impl Fn(&usize) -> usize) -> impl Iterator<Item = &[usize]> {
    std::iter::from_fn(move || {
        let first = size(rest.first()?);
        rest.split_off(..rest.partition_point(|slot| size(slot) == first))
    })
}

/// Puts `input(lane)` in each of `used` lanes. The rest repeat the last, and so end no later.
#[inline(always)]
fn transpose<'a, L: Lanes>(columns: &mut [L], used: usize, input: impl Fn(usize) -> &'a [f64]) {
    columns[0].compiled(
        #[inline(always)]
        || {
            L::transpose(
                columns,
                #[inline(always)]
                |lane| input(lane.min(used - 1)),
            )
        },
    );
}

/// The most measurements that are sorted by counting.
const FEW: usize = 16;

/// A fix's measurements by ascending value, so that a sample does not depend on the caller's order.
struct Sorted {
    numbers: Vec<f64>,
    order: SmallVec<[usize; FEW]>,
}

impl Sorted {
    fn new(shape: Shape, numbers: &[f64]) -> Self {
        let stride = shape.stride();
        let (count, record) =
            (numbers.len() / stride, |index: usize| &numbers[index * stride..][..stride]);
        let mut order = SmallVec::from_elem(usize::MAX, count);
        if count <= FEW {
            let mut values = [f64::INFINITY; FEW];
            (0..count).for_each(|index| values[index] = record(index)[shape.value()]);
            // Counting the smaller values takes no branches, and fills every place unless there are ties.
            for (index, value) in values[..count].iter().enumerate() {
                order[values.iter().filter(|&other| other < value).count()] = index;
            }
        }
        if order.contains(&usize::MAX) {
            order = (0..count).collect();
            order.sort_unstable_by(|&a, &b| {
                let by_value = record(a)[shape.value()].total_cmp(&record(b)[shape.value()]);
                by_value.then_with(|| record(a).partial_cmp(record(b)).unwrap_or(by_value))
            });
        }
        let mut sorted = vec![0.0; numbers.len()];
        for (place, &index) in sorted.chunks_exact_mut(stride).zip(&order) {
            // Most records are too short to be worth a call of `memcpy`.
            match (<&mut [f64; 4]>::try_from(&mut *place), record(index).first_chunk()) {
                (Ok(place), Some(record)) => *place = *record,
                _ => place.copy_from_slice(record(index)),
            }
        }
        Self { numbers: sorted, order }
    }

    fn restore_order(&self, fix: &mut Fix) {
        if let Some(extras) = &mut fix.extras {
            extras.rejected.iter_mut().for_each(|index| *index = self.order[*index]);
            extras.rejected.sort_unstable();
        }
    }
}
