//! A second look at a fix that the noise, as it was assumed, does not explain.

use super::Plan;
use crate::position::measurement::Model;
use crate::position::noise::guess;
use crate::position::{Fix, Noise, Status, distance};

/// Errors beyond this share of the mean range are seldom the radio's own.
const WALLED_SHARE: f64 = 0.025;

impl Plan {
    #[inline]
    pub(super) fn needs_review(&self) -> bool {
        let guesses_ranges = self.guesses_noise() && self.shape.model == Model::Range;
        self.rejects && !self.scores && (self.noise.multipath || guesses_ranges)
    }

    pub(super) fn review(&self, numbers: &[f64], fix: &mut Fix) {
        if !self.noise.multipath {
            if let Some(noise) = self.evident_multipath(numbers, fix) {
                Self { noise, ..*self }.solve_one(numbers, fix);
            }
        } else if fix.status == Status::Inconsistent {
            // With no set of measurements to believe, the least-squares fix stands.
            let noise = Noise { multipath: false, ..self.noise };
            Self { noise, rejects: false, ..*self }.solve_one(numbers, fix);
            fix.status = Status::Inconsistent;
        }
    }

    /// The usual multipath, if a fix with guessed noise fits badly, or only without a range that
    /// is too short, and Gaussian noise does not explain that clearly better.
    fn evident_multipath(&self, numbers: &[f64], fix: &Fix) -> Option<Noise> {
        let (stride, value) = (self.shape.stride(), self.shape.value());
        let count = numbers.len() / stride;
        if count < self.unknowns + 2 {
            return None;
        }
        let mean =
            numbers.chunks(stride).map(|record| record[value].max(0.0)).sum::<f64>() / count as f64;
        let kept = count - fix.rejected().len();
        let redundancy = kept.saturating_sub(self.unknowns).max(1);
        let variance = fix.squared_residual * kept as f64 / redundancy as f64;
        let point = fix.estimate()?;
        let is_short = |&row: &usize| {
            let record = &numbers[row * stride..];
            record[value] < distance(point, record)
        };
        let is_suspect =
            variance > (WALLED_SHARE * mean).powi(2) || fix.rejected().iter().any(is_short);
        if !is_suspect || mean < 1e-20 {
            return None;
        }

        let (guess, knee) = (guess::SHARE * mean, guess::MULTIPATH_KNEE);
        let walled = Noise {
            sigma: Some(guess * guess::MULTIPATH_OCTAVES.exp2() / 2.0 / knee.recip().hypot(1.0)),
            growth: (knee * mean).recip(),
            multipath: true,
            freedom: (count - self.unknowns) as f64,
            ..Noise::default()
        };
        let sigma = variance.sqrt().max(1e-6 * guess);
        let deviance = |noise| {
            let mut trial = Fix::without_position(Status::Degenerate);
            Self { noise, scores: true, ..*self }.solve_one(numbers, &mut trial);
            trial.deviance
        };
        let open = deviance(Noise::gaussian(sigma).ok()?)
            + guess::gaussian_surprise((sigma / guess).log2());
        (deviance(walled) - open < guess::GAUSSIAN_LEAD).then_some(walled)
    }
}
