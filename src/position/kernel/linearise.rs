//! What the measurements of one fix say about a point that something else has chosen.

use super::Plan;
use super::algebra::ANY_SIZE;
use super::loss::{LONG_CUT, Loss};
use super::problem::Problem;
use super::rows::{Row, Rows, Store, Stored};
use crate::position::measurement::Model;
use crate::position::median;
use nalgebra::{Matrix3, Matrix4, Vector3, Vector4};

/// Rounds of reweighting for the clock offset, which starts from the median.
const CLOCK_ROUNDS: usize = 3;

/// The cost of one fix about a point, along up to three axes, with any clock offset fitted.
pub(in crate::position) struct Linearised {
    /// Half the gradient.
    pub(in crate::position) gradient: Vector3<f64>,
    /// Half the Hessian of a parabola that lies above the cost, so that a step to its bottom is safe.
    pub(in crate::position) stiffness: Matrix3<f64>,
    /// The inverse of the covariance that the kept measurements justify.
    pub(in crate::position) information: Matrix3<f64>,
    /// Each measurement's error in sigmas, or `None` for an outlier.
    pub(in crate::position) errors: Vec<Option<f64>>,
    pub(in crate::position) squared_residual: f64,
    /// NaN unless the measurements are pseudoranges.
    pub(in crate::position) clock_offset: f64,
}

impl Plan {
    pub(in crate::position) fn linearise(
        &self,
        numbers: &[f64],
        point: &Vector3<f64>,
    ) -> Linearised {
        match self.unknowns {
            2 => Problem::<_, 2, _>::new(self, numbers)
                .stored(&mut Store::new())
                .linearise(self, point),
            3 => Problem::<_, 3, _>::new(self, numbers)
                .stored(&mut Store::new())
                .linearise(self, point),
            _ => Problem::<_, ANY_SIZE, _>::new(self, numbers)
                .stored(&mut Store::new())
                .linearise(self, point),
        }
    }
}

impl<const N: usize> Problem<f64, N, Stored<'_, f64, N>> {
    fn linearise(&self, plan: &Plan, at: &Vector3<f64>) -> Linearised {
        let loss = Loss { rejects: plan.rejects, multipath: plan.noise.multipath, sharpness: 1.0 };
        let (axes, has_clock, mut point) =
            (self.axes(), self.model == Model::Pseudorange, [0.0; N]);
        point[..axes].copy_from_slice(&at.as_slice()[..axes]);
        if has_clock {
            point[axes] = self.clock_at(&point, loss);
        }
        let (mut gradient, mut damping) = (Vector4::zeros(), 0.0);
        let (mut stiffness, mut information) = (Matrix4::zeros(), Matrix4::zeros());
        let (mut errors, mut squares) = (Vec::with_capacity(self.rows.len()), 0.0);
        for row in self.rows {
            let residual = self.residual(self.model, row, &point);
            let mut sight = Vector4::new(0.0, 0.0, 0.0, f64::from(has_clock));
            (0..axes).for_each(|k| sight[k] = residual.offset[k] * residual.slope);
            let weight = soft_weight(loss, residual.error, row);
            gradient += sight * (weight * residual.error);
            stiffness += sight * sight.transpose() * weight;
            damping += (weight * residual.error * residual.slope).max(0.0);
            let terms = loss.terms(residual.error, row.weight);
            errors.push(terms.is_kept.then(|| terms.cost.sqrt().copysign(residual.error)));
            if terms.is_kept {
                information += sight * sight.transpose() * row.weight;
                squares += (residual.error * row.gain).powi(2);
            }
        }
        let bending =
            Matrix3::from_diagonal(&Vector3::from_fn(|k, _| damping * f64::from(k < axes)));
        Linearised {
            gradient: gradient.xyz(),
            stiffness: without_clock(&stiffness) + bending,
            information: without_clock(&information) * (loss.information() / loss.caution()),
            squared_residual: squares / errors.iter().flatten().count() as f64,
            errors,
            clock_offset: if has_clock { point[axes] } else { f64::NAN },
        }
    }

    /// The clock offset that fits best at `point`, whose own is 0.
    fn clock_at(&self, point: &[f64; N], loss: Loss) -> f64 {
        let excess = |row| -self.residual(self.model, row, point).error;
        let mut clock = median(self.rows.map(excess)).unwrap_or(0.0);
        for _ in 0..CLOCK_ROUNDS {
            let (mut pull, mut total) = (0.0, 0.0);
            for row in self.rows {
                let error = clock - excess(row);
                let weight = soft_weight(loss, error, row);
                (pull, total) = (pull + weight * error, total + weight);
            }
            clock -= pull / total;
        }
        clock
    }
}

/// The weight of an error in reweighted least squares. An outlier fades, but unlike under a cut it
/// can still draw back a point that has strayed.
fn soft_weight<const N: usize>(loss: Loss, error: f64, row: Row<f64, N>) -> f64 {
    let terms = Loss { rejects: false, ..loss }.terms(error, row.weight);
    match loss {
        Loss { multipath: true, .. } if error != 0.0 => terms.pull / error,
        Loss { rejects: true, .. } if terms.cost > LONG_CUT => {
            row.weight * (LONG_CUT / terms.cost).powi(2)
        }
        _ => row.weight,
    }
}

/// The Schur complement of the last row and column.
fn without_clock(matrix: &Matrix4<f64>) -> Matrix3<f64> {
    let (space, coupling) =
        (matrix.fixed_view::<3, 3>(0, 0).into_owned(), matrix.fixed_view::<3, 1>(0, 3));
    if matrix.m44 > 0.0 { space - coupling * coupling.transpose() / matrix.m44 } else { space }
}
