//! A Kalman filter and a Rauch-Tung-Striebel smoother for a point whose velocity is a random walk.
//!
//! There are always three axes. One that nothing observes has no effect on the others.

use nalgebra::{Matrix3, Matrix6, Vector3, Vector6};

/// A quadratic cost on the position at one time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Observation {
    pub(super) time: f64,
    pub(super) point: Vector3<f64>,
    /// Half the gradient at `point`, and half the Hessian. That may be singular, or 0.
    pub(super) gradient: Vector3<f64>,
    pub(super) information: Matrix3<f64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Motion {
    /// The variance that the velocity gains in a unit of time.
    pub(super) agility: f64,
    /// A length that the node does not exceed, or cover in a unit of time.
    pub(super) extent: f64,
}

/// A position and a velocity, and their covariance.
#[derive(Clone, Copy, Debug)]
pub(super) struct Belief {
    time: f64,
    mean: Vector6<f64>,
    covariance: Matrix6<f64>,
}

/// How unexpected an observation was.
pub(super) struct Surprise {
    /// The squared Mahalanobis distance of its point from the prediction.
    pub(super) distance: f64,
    /// -2 ln of its likelihood, but for a constant.
    pub(super) deviance: f64,
}

impl Motion {
    /// What is known before `first`, which is next to nothing.
    pub(super) fn start(&self, first: &Observation) -> Belief {
        let mean = Vector6::from_fn(|k, _| first.point.get(k).copied().unwrap_or(0.0));
        Belief { time: first.time, mean, covariance: Matrix6::identity() * self.extent.powi(2) }
    }

    /// Carries a belief to another time, which may be earlier.
    pub(super) fn predict(&self, belief: &Belief, time: f64) -> Belief {
        let span = time - belief.time;
        let (step, gained) = (transition(span), self.agility * span.abs());
        let mut covariance = step * belief.covariance * step.transpose();
        for k in 0..3 {
            covariance[(k, k)] += gained * span * span / 3.0;
            covariance[(k, k + 3)] += gained * span / 2.0;
            covariance[(k + 3, k)] += gained * span / 2.0;
            covariance[(k + 3, k + 3)] += gained;
        }
        Belief { time, mean: step * belief.mean, covariance }
    }

    /// The belief at each observation, given all of them.
    pub(super) fn smooth(&self, observations: &[Observation]) -> Vec<Belief> {
        let mut belief = self.start(&observations[0]);
        let filter = |observation: &Observation| {
            belief = self.predict(&belief, observation.time).update(observation).0;
            belief
        };
        let mut beliefs: Vec<_> = observations.iter().map(filter).collect();
        for at in (1..beliefs.len()).rev() {
            let (later, belief) = (beliefs[at], &mut beliefs[at - 1]);
            let predicted = self.predict(belief, later.time);
            // Rounding can only spoil a prediction that is far too vague to matter.
            let Some(factors) = predicted.covariance.cholesky() else { continue };
            let gain = factors
                .solve(&(transition(later.time - belief.time) * belief.covariance))
                .transpose();
            belief.mean += gain * (later.mean - predicted.mean);
            belief.covariance +=
                gain * (later.covariance - predicted.covariance) * gain.transpose();
        }
        beliefs
    }
}

fn transition(span: f64) -> Matrix6<f64> {
    let mut step = Matrix6::identity();
    step.fixed_view_mut::<3, 3>(0, 3).fill_diagonal(span);
    step
}

impl Belief {
    pub(super) fn point(&self) -> Vector3<f64> {
        self.mean.xyz()
    }

    /// The covariance of the position.
    pub(super) fn spread(&self) -> Matrix3<f64> {
        self.covariance.fixed_view::<3, 3>(0, 0).into()
    }

    pub(super) fn update(&self, observation: &Observation) -> (Self, Surprise) {
        let Observation { point, gradient, information, .. } = *observation;
        let factors = (Matrix3::identity() + information * self.spread()).lu();
        let shrink = factors.try_inverse().unwrap_or_else(Matrix3::zeros);
        let (gain, gap) = (self.covariance.fixed_columns::<3>(0) * shrink, point - self.point());

        // Joseph's form keeps the covariance positive when an observation is far sharper than it.
        let mut kept = Matrix6::identity();
        let mut columns = kept.fixed_columns_mut::<3>(0);
        columns -= gain * information;
        let updated = Self {
            time: self.time,
            mean: self.mean + gain * (information * gap - gradient),
            covariance: kept * self.covariance * kept.transpose()
                + gain * information * gain.transpose(),
        };
        let distance = gap.dot(&(shrink * information * gap));
        (updated, Surprise { distance, deviance: distance + factors.determinant().ln() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use nalgebra::{DMatrix, DVector};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// The means and the covariance of all states at once, from the normal equations.
    fn all_at_once(motion: Motion, observations: &[Observation]) -> (DVector<f64>, DMatrix<f64>) {
        let size = 6 * observations.len();
        let (mut normal, mut right) = (DMatrix::zeros(size, size), DVector::zeros(size));
        let mut add = |rows: DMatrix<f64>, weight: DMatrix<f64>, pull: DVector<f64>| {
            normal += rows.transpose() * weight * &rows;
            right += rows.transpose() * pull;
        };
        let state =
            |at: usize, rows| DMatrix::from_fn(rows, size, |i, j| f64::from(j == 6 * at + i));
        let dynamic = |matrix: Matrix6<f64>| DMatrix::from_column_slice(6, 6, matrix.as_slice());
        let start = motion.start(&observations[0]);
        let weight = dynamic(start.covariance).try_inverse().unwrap();
        add(
            state(0, 6),
            weight.clone(),
            weight * DVector::from_column_slice(start.mean.as_slice()),
        );
        for (at, seen) in observations.iter().enumerate() {
            let pull = seen.information * seen.point - seen.gradient;
            let weight = DMatrix::from_column_slice(3, 3, seen.information.as_slice());
            add(state(at, 3), weight, DVector::from_column_slice(pull.as_slice()));
            if at > 0 {
                let t = seen.time - observations[at - 1].time;
                let inverse =
                    DMatrix::from_row_slice(2, 2, &[12.0 / (t * t), -6.0 / t, -6.0 / t, 4.0]);
                let weight = inverse.kronecker(&DMatrix::identity(3, 3)) / (motion.agility * t);
                add(
                    state(at, 6) - dynamic(transition(t)) * state(at - 1, 6),
                    weight,
                    DVector::zeros(6),
                );
            }
        }
        let covariance = normal.try_inverse().unwrap();
        (&covariance * right, covariance)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 40,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_smoother_agrees_with_solving_for_all_states_at_once(
            agility in 0.01..10.0,
            steps in prop::collection::vec((0.2..3.0, prop::array::uniform12(-2.0..2.0)), 1..8),
        ) {
            let (motion, mut time) = (Motion { agility, extent: 10.0 }, 0.0);
            let observation = |(span, numbers): &(f64, [f64; 12])| {
                time += span;
                let [point, gradient, a, b] = [0, 3, 6, 9].map(|at| Vector3::from_row_slice(&numbers[at..at + 3]));
                Observation { time, point, gradient, information: a * a.transpose() + b * b.transpose() }
            };
            let observations: Vec<_> = steps.iter().map(observation).collect();
            let (means, covariance) = all_at_once(motion, &observations);
            for (at, belief) in motion.smooth(&observations).iter().enumerate() {
                prop_assert!((belief.mean - means.rows(6 * at, 6)).norm() < 1e-5 * means.norm());
                prop_assert!((belief.covariance - covariance.view((6 * at, 6 * at), (6, 6))).norm() < 1e-5 * covariance.norm());
            }
        }
    }
}
