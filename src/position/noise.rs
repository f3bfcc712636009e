//! What errors to expect.

use super::Error;
use super::measurement::positive;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The standard deviation to assume when nothing is known. It is generous, so that only gross
/// errors count as outliers.
pub(super) mod guess {
    /// For ranges, this share of their mean. For pseudoranges, of the anchors' spread,
    pub const SHARE: f64 = 0.05;
    /// up to what a satellite receiver manages.
    pub const METRES: f64 = 10.0;
    /// For signal strengths, the usual shadowing indoors.
    pub const DECIBELS: f64 = 6.0;
    /// Multipath has a physical size, and is seldom far from this many octaves above the guess,
    pub const MULTIPATH_OCTAVES: f64 = 0.7;
    /// and its variance has doubled at this share of the usual range.
    pub const MULTIPATH_KNEE: f64 = 0.25;
    /// A position absorbs much of the errors that walls cause, so one fix can look Gaussian by
    /// chance. Gaussian noise must lead multipath by this deviance to be believed.
    pub const GAUSSIAN_LEAD: f64 = 3.0;

    /// The deviance of Gaussian noise this many octaves above the guess. It may well be far below,
    /// but not far above, or nothing would count as a contradiction.
    pub fn gaussian_surprise(octaves: f64) -> f64 {
        if octaves > 0.0 { octaves.exp2().powi(2) - 1.0 } else { octaves * octaves / 8.0 }
    }
}

/// The errors that measurements have. The default is to guess for each fix on its own: a
/// generous sigma decides what is an outlier, and the residuals size the error ellipse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    /// The standard deviation, at no distance, of measurements that state none.
    pub(super) sigma: Option<f64>,
    /// The inverse of the range at which the variance has doubled.
    pub(super) growth: f64,
    /// A factor on the standard deviations that measurements state.
    pub(super) trust: f64,
    /// Whether errors are heavy-tailed and mostly too long, and not Gaussian with rare blunders.
    pub(super) multipath: bool,
    /// The degrees of freedom from which the level was estimated.
    pub(super) freedom: f64,
    /// A factor on the margin that dismisses a second minimum, in case that estimate is too low.
    pub(super) leeway: f64,
    /// A factor on every covariance, in case there is multipath after all.
    pub(super) widening: f64,
}

impl Default for Noise {
    fn default() -> Self {
        Self {
            sigma: None,
            growth: 0.0,
            trust: 1.0,
            multipath: false,
            freedom: f64::INFINITY,
            leeway: 1.0,
            widening: 1.0,
        }
    }
}

impl Noise {
    /// Gaussian errors of this standard deviation, for measurements that state none.
    pub fn gaussian(sigma: f64) -> Result<Self, Error> {
        Ok(Self { sigma: Some(positive(sigma)?), ..Self::default() })
    }
}

/// [`Noise`] in a saved calibration.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedNoise {
    /// Whether it was learned from measurements that state their own sigmas.
    pub(super) has_stated_sigmas: bool,
    sigma: Option<f64>,
    growth: f64,
    trust: f64,
    multipath: bool,
    freedom: Option<f64>,
    leeway: f64,
    widening: f64,
}

impl SavedNoise {
    pub(super) fn new(noise: Noise, has_stated_sigmas: bool) -> Self {
        let Noise { sigma, growth, trust, multipath, freedom, leeway, widening } = noise;
        let freedom = freedom.is_finite().then_some(freedom);
        Self { has_stated_sigmas, sigma, growth, trust, multipath, freedom, leeway, widening }
    }

    pub(super) fn restore(self) -> Result<Noise, Error> {
        Ok(Noise {
            sigma: self.sigma.map(positive).transpose()?,
            growth: if self.growth == 0.0 { 0.0 } else { positive(self.growth)? },
            trust: positive(self.trust)?,
            multipath: self.multipath,
            freedom: self.freedom.map_or(Ok(f64::INFINITY), positive)?.max(1.0),
            leeway: positive(self.leeway)?,
            widening: positive(self.widening)?,
        })
    }
}

impl fmt::Display for Noise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.multipath { "multipath" } else { "Gaussian" })?;
        let Some(sigma) = self.sigma else { return Ok(()) };
        let decimals = (2.0 - sigma.log10().floor()).clamp(0.0, 12.0) as usize;
        write!(f, ", sigma {sigma:.decimals$}")?;
        if self.growth > 0.0 {
            write!(f, " and {:.2}% of the range", 100.0 * sigma * self.growth)?;
        }
        Ok(())
    }
}
