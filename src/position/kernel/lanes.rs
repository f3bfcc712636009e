//! The number that the solver is written in: one `f64`, or one per fix in a SIMD vector.
//!
//! Vector instructions are only emitted in code that is inlined into [`Lanes::compiled`]. So all
//! that is generic over [`Lanes`] is `#[inline(always)]`, and prefers loops to closures.

use fearless_simd::prelude::*;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

const MANTISSA_BITS: u32 = 52;
const ONE: u64 = 1f64.to_bits();
/// 2 artanh(t) / t as a polynomial in t², interpolated at Chebyshev's nodes for |t| < 0.172.
const ARTANH: [f64; 8] = [
    2.0,
    0.6666666666666765,
    0.3999999999930234,
    0.2857142876064168,
    0.22222197056726048,
    0.18183631680229329,
    0.1531252814836419,
    0.14809710360655273,
];

/// One truth value per lane.
pub(super) trait Mask:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    /// A bit for each lane, with the first lane lowest.
    fn bits(self) -> u64;

    #[inline(always)]
    fn any(self) -> bool {
        self.bits() != 0
    }
}

/// One number per lane. No operation lets one lane affect another.
pub(super) trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Neg<Output = Self>
{
    type Mask: Mask;
    const WIDTH: usize;

    /// `value` in every lane. `self` only proves that the processor has such vectors.
    fn splat(self, value: f64) -> Self;
    /// Runs `work` with this type's instructions enabled. Its code need not be inlined further.
    fn compiled<R>(self, work: impl FnOnce() -> R) -> R;
    fn lane(&self, lane: usize) -> f64;
    /// Fills `columns` so that each lane of them reads as `input(lane)`.
    fn transpose<'a>(columns: &mut [Self], input: impl Fn(usize) -> &'a [f64]);
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn sqrt(self) -> Self;
    /// The square root, its inverse and the inverse of `self`. The inverses may be off by 1e-12.
    fn root_and_inverses(self) -> (Self, Self, Self);
    /// The logarithm of a positive, normal number.
    fn ln(self) -> Self;
    /// Writes a positive, normal number as `fraction * 2^exponent`, with the fraction from √½ to √2.
    fn split(self) -> (Self, Self);
    fn abs(self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn lt(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    #[inline(always)]
    fn recip(self) -> Self {
        self.splat(1.0) / self
    }

    /// The quotient to within a share of 1e-4, which may be quicker.
    #[inline(always)]
    fn rough_div(self, divisor: Self) -> Self {
        self / divisor
    }

    /// The logarithm to within 0.001, without a division.
    #[inline(always)]
    fn rough_ln(self) -> Self {
        let (fraction, exponent) = self.split();
        let x = fraction + -1.0;
        let series =
            x.mul_add(self.splat(0.3085), self.splat(-0.5227)).mul_add(x, self.splat(1.0017));
        series.mul_add(x, exponent * LN_2)
    }

    #[inline(always)]
    fn below(self, limit: f64) -> Self::Mask {
        self.lt(self.splat(limit))
    }

    #[inline(always)]
    fn at_least(self, floor: f64) -> Self {
        self.max(self.splat(floor))
    }

    /// `self` where `mask` holds, and 0 elsewhere.
    #[inline(always)]
    fn only(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, self.splat(0.0))
    }
}

/// [`Lanes::root_and_inverses`] with the least delay: the division does not wait for the root.
#[inline(always)]
fn prompt_root_and_inverses<L: Lanes>(square: L) -> (L, L, L) {
    let (root, inverse) = (square.sqrt(), square.recip());
    (root, root * inverse, inverse)
}

/// Defines methods that are always inlined.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

impl Mask for bool {
    inlined! {
        fn bits(self) -> u64 { u64::from(self) }
    }
}

impl Lanes for f64 {
    type Mask = bool;
    const WIDTH: usize = 1;

    inlined! {
        fn splat(self, value: f64) -> f64 { value }
        fn lane(&self, _: usize) -> f64 { *self }
        fn transpose<'a>(columns: &mut [f64], input: impl Fn(usize) -> &'a [f64]) {
            columns.copy_from_slice(input(0));
        }
        // Not fused: without the instruction, that is a slow library call.
        fn mul_add(self, factor: f64, term: f64) -> f64 { self * factor + term }
        fn sqrt(self) -> f64 { f64::sqrt(self) }
        fn ln(self) -> f64 { f64::ln(self) }
        fn abs(self) -> f64 { f64::abs(self) }
        fn min(self, other: f64) -> f64 { if self < other { self } else { other } }
        fn max(self, other: f64) -> f64 { if self > other { self } else { other } }
        fn lt(self, other: f64) -> bool { self < other }
        fn select(mask: bool, yes: f64, no: f64) -> f64 { if mask { yes } else { no } }
    }

    #[inline(always)]
    fn root_and_inverses(self) -> (f64, f64, f64) {
        prompt_root_and_inverses(self)
    }

    #[inline(always)]
    fn split(self) -> (f64, f64) {
        let biased = self.to_bits().wrapping_add(ONE - FRAC_1_SQRT_2.to_bits()) >> MANTISSA_BITS;
        let fraction = self.to_bits().wrapping_sub(biased << MANTISSA_BITS).wrapping_add(ONE);
        (f64::from_bits(fraction), f64::from(biased as i32 - 1023))
    }

    #[inline(never)]
    fn compiled<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// One native vector or two. While one waits for a division or a square root, the other can proceed.
#[derive(Clone, Copy)]
pub(super) struct Wide<S: Simd, const PARTS: usize>([S::f64s; PARTS]);

#[derive(Clone, Copy)]
pub(super) struct WideMask<S: Simd, const PARTS: usize>([S::mask64s; PARTS]);

/// Applies an expression to each part of its operands, and puts the results in a copy of `like`, or else of
/// the first operand. A loop, even that of `[first; PARTS]`, would be inlined thousands of times before it
/// is unrolled, which takes the compiler minutes.
macro_rules! parts {
    (like $like:expr; $($operand:ident = $whole:expr),+ => $result:expr) => {{
        let mut parts = $like;
        parts[0] = { $(let $operand = $whole.0[0];)+ $result };
        if const { PARTS == 2 } {
            parts[1] = { $(let $operand = $whole.0[1];)+ $result };
        }
        parts
    }};
    ($first:ident = $whole:expr $(, $operand:ident = $other:expr)* => $result:expr) => {
        parts!(like $whole.0; $first = $whole $(, $operand = $other)* => $result)
    };
}

macro_rules! operators {
    ($type:ident: $($operator:ident $method:ident),+) => {$(
        impl<S: Simd, const PARTS: usize> $operator for $type<S, PARTS> {
            type Output = Self;
            inlined! {
                fn $method(self, other: Self) -> Self {
                    Self(parts!(a = self, b = other => a.$method(b)))
                }
            }
        }
    )+};
}

operators!(Wide: Add add, Sub sub, Mul mul, Div div);
operators!(WideMask: BitAnd bitand, BitOr bitor);

impl<S: Simd, const PARTS: usize> Add<f64> for Wide<S, PARTS> {
    type Output = Self;
    inlined! { fn add(self, term: f64) -> Self { self + self.splat(term) } }
}

impl<S: Simd, const PARTS: usize> Mul<f64> for Wide<S, PARTS> {
    type Output = Self;
    inlined! { fn mul(self, factor: f64) -> Self { self * self.splat(factor) } }
}

impl<S: Simd, const PARTS: usize> Neg for Wide<S, PARTS> {
    type Output = Self;
    inlined! { fn neg(self) -> Self { Self(parts!(a = self => -a)) } }
}

impl<S: Simd, const PARTS: usize> Not for WideMask<S, PARTS> {
    type Output = Self;
    inlined! { fn not(self) -> Self { Self(parts!(a = self => !a)) } }
}

impl<S: Simd, const PARTS: usize> Mask for WideMask<S, PARTS> {
    #[inline(always)]
    fn bits(self) -> u64 {
        let mut bits = 0;
        for part in 0..PARTS {
            bits |= self.0[part].to_bitmask() << (part * S::f64s::LEN);
        }
        bits
    }
}

impl<S: Simd, const PARTS: usize> Wide<S, PARTS> {
    #[inline(always)]
    pub(super) fn zero(simd: S) -> Self {
        const { assert!(PARTS == 1 || PARTS == 2) };
        Self([S::f64s::splat(simd, 0.0); PARTS])
    }

    /// Transposes half as many columns as a vector has lanes, from `start`, in registers. Left to
    /// itself, the compiler uses scatter instructions, which are slow.
    #[inline(always)]
    fn transpose_block(columns: &mut [Self], part: usize, inputs: &[&[f64]; 8], start: usize) {
        let (half, simd) = (S::f64s::LEN / 2, columns[0].0[0].token());
        let mut rows = [S::f64s::splat(simd, 0.0); 4];
        // Loading two inputs into each vector saves a round of shuffles.
        for k in 0..half {
            let (low, high) = rows[k].as_mut_slice().split_at_mut(half);
            low.copy_from_slice(&inputs[2 * k][start..start + half]);
            high.copy_from_slice(&inputs[2 * k + 1][start..start + half]);
        }
        for _ in 0..half.ilog2() {
            let before = rows;
            for k in 0..half / 2 {
                (rows[k], rows[k + half / 2]) = before[2 * k].deinterleave(before[2 * k + 1]);
            }
        }
        let columns = &mut columns[start..start + half];
        for k in 0..half {
            columns[k].0[part] = rows[k];
        }
    }

    #[inline(always)]
    fn split_part(value: S::f64s) -> (S::f64s, S::f64s) {
        // An integer in the low bits of this number's mantissa is added to it.
        const CARRIER: f64 = (1u64 << MANTISSA_BITS) as f64;
        let biased = (value.to_bits() + (ONE - FRAC_1_SQRT_2.to_bits())) >> MANTISSA_BITS;
        let fraction = S::f64s::from_bits(value.to_bits() - (biased << MANTISSA_BITS) + ONE);
        (fraction, S::f64s::from_bits(biased | CARRIER.to_bits()) - (CARRIER + 1023.0))
    }
}

/// A single vector of four numbers.
#[cfg(target_arch = "x86_64")]
pub(super) type Quad = Wide<fearless_simd::Avx2, 1>;

#[cfg(target_arch = "x86_64")]
impl Quad {
    /// A number in each lane. They are shuffled together, because a vector that is loaded from
    /// numbers which were stored one by one stalls the processor.
    #[inline(always)]
    pub(super) fn of(self, [a, b, c, d]: [f64; 4]) -> Self {
        let [a, b, c, d] = [self.splat(a), self.splat(b), self.splat(c), self.splat(d)];
        Self([a.0[0].zip_low(c.0[0]).zip_low(b.0[0].zip_low(d.0[0]))])
    }

    /// The sum of the lanes, in each of them.
    #[inline(always)]
    pub(super) fn total(self) -> Self {
        let pairs = self.0[0] + self.0[0].slide::<2>(self.0[0]);
        Self([pairs + pairs.slide_within_blocks::<1>(pairs)])
    }
}

impl<S: Simd, const PARTS: usize> Lanes for Wide<S, PARTS> {
    type Mask = WideMask<S, PARTS>;
    const WIDTH: usize = PARTS * S::f64s::LEN;

    inlined! {
        fn splat(self, value: f64) -> Self { Self(parts!(a = self => S::f64s::splat(a.token(), value))) }
        fn compiled<R>(self, work: impl FnOnce() -> R) -> R { self.0[0].token().vectorize(work) }
        fn lane(&self, lane: usize) -> f64 {
            self.0[lane / S::f64s::LEN].as_slice()[lane % S::f64s::LEN]
        }
        fn mul_add(self, factor: Self, term: Self) -> Self {
            Self(parts!(a = self, b = factor, c = term => a.mul_add(b, c)))
        }
        fn sqrt(self) -> Self { Self(parts!(a = self => a.sqrt())) }
        fn abs(self) -> Self { Self(parts!(a = self => a.abs())) }
        fn min(self, other: Self) -> Self { Self(parts!(a = self, b = other => a.min(b))) }
        fn max(self, other: Self) -> Self { Self(parts!(a = self, b = other => a.max(b))) }
        fn lt(self, other: Self) -> WideMask<S, PARTS> {
            let masks = [self.0[0].simd_lt(other.0[0]); PARTS];
            WideMask(parts!(like masks; a = self, b = other => a.simd_lt(b)))
        }
        fn select(mask: WideMask<S, PARTS>, yes: Self, no: Self) -> Self {
            Self(parts!(a = yes, b = no, mask = mask => mask.select(a, b)))
        }
    }

    #[inline(always)]
    fn transpose<'a>(columns: &mut [Self], input: impl Fn(usize) -> &'a [f64]) {
        let (length, width, simd) = (columns.len(), S::f64s::LEN, columns[0].0[0].token());
        for part in 0..PARTS {
            if length < width / 2 {
                for index in 0..length {
                    let number = |lane| input(part * width + lane)[index];
                    columns[index].0[part] = S::f64s::from_fn(simd, number);
                }
                continue;
            }
            let mut inputs = [&[][..]; 8];
            for lane in 0..width {
                inputs[lane] = &input(part * width + lane)[..length];
            }
            for start in (0..length).step_by(width / 2) {
                Self::transpose_block(columns, part, &inputs, start.min(length - width / 2));
            }
        }
    }

    #[inline(always)]
    fn rough_div(self, divisor: Self) -> Self {
        if S::f64s::LEN == 8 {
            self * Self(parts!(a = divisor => a.approximate_recip()))
        } else {
            self / divisor
        }
    }

    #[inline(always)]
    fn root_and_inverses(self) -> (Self, Self, Self) {
        if PARTS == 1 {
            // A lone vector has nothing else to do while it waits.
            return prompt_root_and_inverses(self);
        }
        let root = self.sqrt();
        let inverse = if S::f64s::LEN == 8 {
            // The roots keep the divider busy. AVX-512 estimates 14 bits, and one step triples them.
            let estimate = self.splat(1.0).rough_div(root);
            let error = (-root).mul_add(estimate, self.splat(1.0));
            estimate.mul_add(error.mul_add(error, error), estimate)
        } else {
            root.recip()
        };
        (root, inverse, inverse * inverse)
    }

    #[inline(always)]
    fn split(self) -> (Self, Self) {
        let fraction = Self(parts!(a = self => Self::split_part(a).0));
        (fraction, Self(parts!(a = self => Self::split_part(a).1)))
    }

    #[inline(always)]
    fn ln(self) -> Self {
        let (fraction, exponent) = self.split();
        // ln f = 2 artanh t, where |t| < 0.172.
        let t = (fraction + -1.0) / (fraction + 1.0);
        // Alternate terms are summed apart, so that neither sum waits for the other.
        let (square, mut even, mut odd) = (t * t, self.splat(ARTANH[6]), self.splat(ARTANH[7]));
        for power in [4, 2, 0] {
            even = even.mul_add(square * square, self.splat(ARTANH[power]));
            odd = odd.mul_add(square * square, self.splat(ARTANH[power + 1]));
        }
        odd.mul_add(square, even).mul_add(t, exponent * LN_2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lane_reads_as_its_input_whatever_the_length() {
        let numbers: Vec<_> = (0..1000).map(f64::from).collect();
        fearless_simd::dispatch!(fearless_simd::Level::new(), simd => {
            for length in 1..40 {
                let mut columns = vec![Wide::<_, 2>::zero(simd); length];
                Wide::transpose(&mut columns, |lane| &numbers[50 * lane..]);
                for (index, column) in columns.iter().enumerate() {
                    for lane in 0..size_of_val(column) / size_of::<f64>() {
                        assert_eq!(column.lane(lane), numbers[50 * lane + index]);
                    }
                }
            }
        });
    }

    #[test]
    fn the_logarithms_agree_with_the_standard_one() {
        fearless_simd::dispatch!(fearless_simd::Level::new(), simd => {
            for step in -20_000..20_000 {
                let value = 1.03f64.powi(step);
                let error = Wide::<_, 2>::zero(simd).splat(value).ln().lane(3) - value.ln();
                assert!(error.abs() <= 1e-15 * value.ln().abs(), "{value}");
                for rough in [value.rough_ln(), Wide::<_, 2>::zero(simd).splat(value).rough_ln().lane(3)] {
                    assert!((rough - value.ln()).abs() < 1e-3, "{value}");
                }
            }
        });
    }
}
