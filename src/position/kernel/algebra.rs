//! Small vectors and symmetric matrices of [`Lanes`].
//!
//! nalgebra's own types cannot hold these: it needs a zero that can be made without proof of the
//! processor's features, and its loops are not inlined into code compiled for them.

use super::lanes::Lanes;
use crate::position::MAX_DIMENSION;

/// The capacity of the one instance that serves every uncommon size.
pub(super) const ANY_SIZE: usize = MAX_DIMENSION + 1;

/// Of a symmetric matrix, only the lower triangle is kept.
pub(super) type Matrix<L, const N: usize> = [[L; N]; N];

#[inline(always)]
fn entry<L: Lanes, const N: usize>(matrix: &Matrix<L, N>, i: usize, j: usize) -> L {
    matrix[i.max(j)][i.min(j)]
}

/// The space of the unknowns, which has `N` dimensions unless `N` is [`ANY_SIZE`].
#[derive(Clone, Copy)]
pub(super) struct Space<const N: usize>(pub(super) usize);

impl<const N: usize> Space<N> {
    #[inline(always)]
    pub(super) fn len(self) -> usize {
        if N == ANY_SIZE { self.0 } else { N }
    }

    #[inline(always)]
    pub(super) fn dot<L: Lanes>(self, a: &[L; N], b: &[L; N]) -> L {
        let mut sum = a[0] * b[0];
        for k in 1..self.len() {
            sum = a[k].mul_add(b[k], sum);
        }
        sum
    }

    #[inline(always)]
    pub(super) fn difference<L: Lanes>(self, a: &[L; N], b: &[L; N]) -> [L; N] {
        let mut result = *a;
        for k in 0..self.len() {
            result[k] = a[k] - b[k];
        }
        result
    }

    #[inline(always)]
    pub(super) fn scaled<L: Lanes>(self, a: &[L; N], factor: L) -> [L; N] {
        let mut result = *a;
        for k in 0..self.len() {
            result[k] = a[k] * factor;
        }
        result
    }

    /// `from + factor * direction`.
    #[inline(always)]
    pub(super) fn along<L: Lanes>(self, from: &[L; N], direction: &[L; N], factor: L) -> [L; N] {
        let mut result = *from;
        for k in 0..self.len() {
            result[k] = direction[k].mul_add(factor, from[k]);
        }
        result
    }

    #[inline(always)]
    pub(super) fn select<L: Lanes>(self, mask: L::Mask, yes: &[L; N], no: &[L; N]) -> [L; N] {
        let mut result = *no;
        for k in 0..self.len() {
            result[k] = L::select(mask, yes[k], no[k]);
        }
        result
    }

    /// Adds `weight * v * vᵀ`.
    #[inline(always)]
    pub(super) fn add_outer<L: Lanes>(self, matrix: &mut Matrix<L, N>, v: &[L; N], weight: L) {
        for i in 0..self.len() {
            let weighted = v[i] * weight;
            for j in 0..i + 1 {
                matrix[i][j] = weighted.mul_add(v[j], matrix[i][j]);
            }
        }
    }

    #[inline(always)]
    pub(super) fn trace<L: Lanes>(self, matrix: &Matrix<L, N>) -> L {
        let mut sum = matrix[0][0];
        for k in 1..self.len() {
            sum = sum + matrix[k][k];
        }
        sum
    }

    /// `matrix * v`.
    #[inline(always)]
    pub(super) fn apply<L: Lanes>(self, matrix: &Matrix<L, N>, v: &[L; N]) -> [L; N] {
        let mut result = *v;
        for i in 0..self.len() {
            result[i] = matrix[i][0] * v[0];
            for j in 1..self.len() {
                result[i] = entry(matrix, i, j).mul_add(v[j], result[i]);
            }
        }
        result
    }

    /// The inverse of a positive definite matrix. Small ones take a single division, and give NaN
    /// if they are nearly singular.
    #[inline(always)]
    pub(super) fn quick_inverse<L: Lanes>(self, matrix: &Matrix<L, N>) -> Inverse<L, N> {
        let mut adjugate = *matrix;
        match N {
            2 => {
                (adjugate[0][0], adjugate[1][0], adjugate[1][1]) =
                    (matrix[1][1], -matrix[1][0], matrix[0][0])
            }
            3 => {
                for i in 0..3 {
                    for j in 0..i + 1 {
                        let (i1, i2, j1, j2) = ((i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3);
                        let minor = entry(matrix, i1, j2) * entry(matrix, i2, j1);
                        adjugate[i][j] =
                            entry(matrix, i1, j1).mul_add(entry(matrix, i2, j2), -minor);
                    }
                }
            }
            _ => {
                let (unscaled, factor) = (self.factor(matrix).inverse(), matrix[0][0].splat(1.0));
                return Inverse { space: self, unscaled, factor };
            }
        }
        let trace = self.trace(matrix);
        let (mut determinant, mut floor) = (matrix[0][0] * adjugate[0][0], trace * 1e-10);
        for k in 1..N {
            determinant = matrix[k][0].mul_add(adjugate[k][0], determinant);
            floor = floor * trace;
        }
        let factor = L::select(floor.lt(determinant), determinant.recip(), trace.splat(f64::NAN));
        Inverse { space: self, unscaled: adjugate, factor }
    }

    /// Factors a matrix as L D Lᵀ, taking each pivot's magnitude and keeping it clear of 0. The
    /// result is positive definite, so a Newton step from it always leads downhill.
    #[inline(always)]
    pub(super) fn factor<L: Lanes>(self, matrix: &Matrix<L, N>) -> Factors<L, N> {
        let floor = self.trace(matrix).abs() * 1e-12 + 1e-150;
        let mut packed = *matrix;
        for k in 0..self.len() {
            packed[k][k] = packed[k][k].abs().max(floor).recip();
            for i in (k + 1..self.len()).rev() {
                let multiplier = packed[i][k] * packed[k][k];
                for j in k + 1..i + 1 {
                    packed[i][j] = (-multiplier).mul_add(packed[j][k], packed[i][j]);
                }
                packed[i][k] = multiplier;
            }
        }
        Factors { space: self, packed }
    }
}

/// The inverse of a matrix, as a product. Work on `unscaled` need not wait for the division that
/// gives `factor`.
pub(super) struct Inverse<L, const N: usize> {
    space: Space<N>,
    unscaled: Matrix<L, N>,
    factor: L,
}

impl<L: Lanes, const N: usize> Inverse<L, N> {
    #[inline(always)]
    pub(super) fn apply(&self, v: &[L; N]) -> [L; N] {
        self.space.scaled(&self.space.apply(&self.unscaled, v), self.factor)
    }

    #[inline(always)]
    pub(super) fn trace(&self) -> L {
        self.space.trace(&self.unscaled) * self.factor
    }

    #[inline(always)]
    pub(super) fn matrix(&self) -> Matrix<L, N> {
        let mut matrix = self.unscaled;
        for i in 0..self.space.len() {
            matrix[i] = self.space.scaled(&matrix[i], self.factor);
        }
        matrix
    }
}

/// L below the diagonal, and the inverse of D on it.
pub(super) struct Factors<L, const N: usize> {
    space: Space<N>,
    packed: Matrix<L, N>,
}

impl<L: Lanes, const N: usize> Factors<L, N> {
    #[inline(always)]
    pub(super) fn solve(&self, right: &[L; N]) -> [L; N] {
        let (n, mut x) = (self.space.len(), *right);
        for i in 0..n {
            for j in 0..i {
                x[i] = (-self.packed[i][j]).mul_add(x[j], x[i]);
            }
        }
        for i in (0..n).rev() {
            x[i] = x[i] * self.packed[i][i];
            for j in i + 1..n {
                x[i] = (-self.packed[j][i]).mul_add(x[j], x[i]);
            }
        }
        x
    }

    #[inline(always)]
    pub(super) fn inverse(&self) -> Matrix<L, N> {
        // Takahashi's recurrence: each column follows from those to its right.
        let (n, mut inverse) = (self.space.len(), self.packed);
        for j in (0..n).rev() {
            for i in (j..n).rev() {
                let mut sum = if i == j { self.packed[j][j] } else { self.packed[0][0].splat(0.0) };
                for k in j + 1..n {
                    sum = (-self.packed[k][j]).mul_add(entry(&inverse, i, k), sum);
                }
                inverse[i][j] = sum;
            }
        }
        inverse
    }

    #[inline(always)]
    pub(super) fn ln_determinant(&self) -> L {
        let mut sum = self.packed[0][0].splat(0.0);
        for k in 0..self.space.len() {
            sum = sum - self.packed[k][k].ln();
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use nalgebra::{Matrix4, Vector4};
    use rand::{RngExt, SeedableRng};

    #[test]
    fn factors_agree_with_nalgebra() {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        for _ in 0..200 {
            let root = Matrix4::from_fn(|_, _| random.random_range(-1.0..1.0f64));
            let matrix = root * root.transpose() + Matrix4::identity() * 0.01;
            let right = Vector4::from_fn(|_, _| random.random_range(-1.0..1.0));
            let (ours, theirs) = (Space(4).factor(&matrix.data.0), matrix.cholesky().unwrap());
            assert!(
                (Vector4::from(ours.solve(&right.into())) - theirs.solve(&right)).norm() < 1e-9
            );
            let inverse = Matrix4::from(ours.inverse()).upper_triangle();
            assert!((inverse - theirs.inverse().upper_triangle()).norm() < 1e-9);
            assert!((ours.ln_determinant() - theirs.ln_determinant()).abs() < 1e-9);
        }
    }
}
