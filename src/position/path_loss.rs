//! How signal strength falls with distance.

use serde::{Deserialize, Serialize};
use std::f64::consts::LN_10;

/// The log-distance model: strength = `power` - 10 `exponent` log₁₀ distance.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct PathLoss {
    /// The strength at a distance of 1, in dBm.
    pub power: f64,
    /// 2 in free space, and from about 1.6 to 4 indoors.
    pub exponent: f64,
}

/// A signal strength at a known distance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SignalSample {
    /// The number of the anchor.
    pub anchor: usize,
    /// How far the node was from it.
    pub distance: f64,
    /// What was received, in dBm.
    pub dbm: f64,
}

impl PathLoss {
    /// The strength expected at a distance.
    pub fn strength(&self, distance: f64) -> f64 {
        self.power - self.gain() * distance.ln()
    }

    /// The distance at which a strength is expected.
    pub fn range(&self, dbm: f64) -> f64 {
        ((self.power - dbm) / self.gain()).exp()
    }

    pub(super) fn gain(&self) -> f64 {
        10.0 * self.exponent / LN_10
    }

    /// Fits a model for each of `anchors` anchors. They share an exponent, which is fitted unless
    /// given. Each has its own power, drawn towards the common one as far as its samples leave
    /// doubt, so an anchor with none gets the common power.
    ///
    /// Gives `None` unless the samples show strength falling with distance.
    ///
    /// # Panics
    ///
    /// If a sample's anchor is not below `anchors`.
    ///
    /// ```
    /// use hustings::position::{PathLoss, SignalSample};
    ///
    /// let samples = [(1.0, -40.0), (10.0, -65.0), (100.0, -90.0)]
    ///     .map(|(distance, dbm)| SignalSample { anchor: 0, distance, dbm });
    /// let models = PathLoss::calibrate(1, &samples, None).unwrap();
    /// assert!((models[0].exponent - 2.5).abs() < 1e-9);
    /// ```
    pub fn calibrate(
        anchors: usize,
        samples: &[SignalSample],
        exponent: Option<f64>,
    ) -> Option<Vec<Self>> {
        let mut groups = vec![Moments::default(); anchors];
        let mut all = Moments::default();
        for sample in samples.iter().filter(|sample| sample.distance > 0.0) {
            let fall = -10.0 * sample.distance.log10();
            groups[sample.anchor].add(fall, sample.dbm);
            all.add(fall, sample.dbm);
        }
        let heard = || groups.iter().filter(|group| group.count > 0.0);
        let within = heard().fold(Moments::default(), Moments::pooled);
        // Where no anchor was heard at several distances, only their common line has a slope.
        let within_freedom = all.count - heard().count() as f64 - 1.0;
        let has_own_slopes = within_freedom >= 1.0 && within.xx > 0.05 * all.xx;
        let line = if has_own_slopes { within } else { all };
        let exponent = exponent.or((line.xx > 1e-9).then(|| line.xy / line.xx))?;
        if !(exponent > 0.0 && all.count > 0.0) {
            return None;
        }

        // A one-way analysis of variance says how much of the anchors' differences is real.
        let common = all.intercept(exponent);
        let noise = within.squares(exponent) / within_freedom.max(1.0);
        let excess =
            |group: &Moments| (group.intercept(exponent) - common).powi(2) - noise / group.count;
        let real = heard().map(excess).sum::<f64>() / heard().count() as f64;
        let power = |group: &Moments| match has_own_slopes && real > 0.0 && group.count > 0.0 {
            true => {
                common + (group.intercept(exponent) - common) * real / (real + noise / group.count)
            }
            false => common,
        };
        Some(groups.iter().map(|group| Self { power: power(group), exponent }).collect())
    }
}

/// The means of points, and their sums of products about those means.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    x: f64,
    y: f64,
    xx: f64,
    xy: f64,
    yy: f64,
}

impl Moments {
    fn add(&mut self, x: f64, y: f64) {
        let (dx, dy) = (x - self.x, y - self.y);
        self.count += 1.0;
        self.x += dx / self.count;
        self.y += dy / self.count;
        self.xx += dx * (x - self.x);
        self.xy += dx * (y - self.y);
        self.yy += dy * (y - self.y);
    }

    /// The sums of products of two groups, each about its own means.
    fn pooled(self, other: &Self) -> Self {
        Self { xx: self.xx + other.xx, xy: self.xy + other.xy, yy: self.yy + other.yy, ..self }
    }

    fn intercept(&self, slope: f64) -> f64 {
        self.y - slope * self.x
    }

    /// The sum of squared residuals about a line of this slope.
    fn squares(&self, slope: f64) -> f64 {
        (self.yy - 2.0 * slope * self.xy + slope * slope * self.xx).max(0.0)
    }
}
