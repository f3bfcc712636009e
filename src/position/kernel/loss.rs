//! What an error costs: twice its negative log-likelihood, which for Gaussian noise is χ².

use super::lanes::Lanes;

/// The squared deviations beyond which a measurement is rejected. Reflections and obstacles only
/// lengthen a range, so a short one gets more benefit of the doubt.
pub(super) const LONG_CUT: f64 = 16.0;
const SHORT_CUT: f64 = 20.0;

/// Multipath is Student's t with this many degrees of freedom,
const FREEDOM: f64 = 4.0;
/// and this many times wider for ranges that are too long than for those that are too short.
const SKEW: f64 = 4.0;

/// Blunders are taken to be a tenth of all measurements, nine in ten of them too long, with sizes
/// spread evenly over three orders of magnitude. These are -2 ln of the resulting densities of
/// ln |error|.
const LONG_BLUNDER: f64 = 8.7;
const SHORT_BLUNDER: f64 = 13.1;

/// How many times larger a covariance is under multipath than under Gaussian noise of one sigma.
pub(in crate::position) const MULTIPATH_WIDENING: f64 = {
    let loss = Loss { multipath: true, ..Loss::SQUARES };
    loss.caution() / loss.information()
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Loss {
    /// Whether the cost stops growing at the cut, so that outliers have no pull.
    pub(super) rejects: bool,
    /// Whether errors follow the multipath distribution, and not a Gaussian.
    pub(super) multipath: bool,
    /// A factor on every weight.
    pub(super) sharpness: f64,
}

/// The cost of one error, and half its derivatives.
pub(super) struct Terms<L: Lanes> {
    pub(super) cost: L,
    pub(super) pull: L,
    pub(super) curvature: L,
    pub(super) is_kept: L::Mask,
}

impl Loss {
    pub(super) const SQUARES: Self = Self { rejects: false, multipath: false, sharpness: 1.0 };

    /// The same loss for twice the noise. Its basins are wide enough to catch a rough start.
    pub(super) fn blurred(self) -> Self {
        Self { sharpness: self.sharpness / 4.0, ..self }
    }

    /// The Fisher information of a measurement, as a multiple of its weight.
    pub(super) const fn information(self) -> f64 {
        if self.multipath { (FREEDOM + 1.0) / (FREEDOM + 3.0) / SKEW } else { 1.0 }
    }

    /// A factor on the covariance. Fisher's bound holds for many independent errors, whereas a
    /// fix has few, and the same walls lengthen several of them.
    pub(super) const fn caution(self) -> f64 {
        if self.multipath { 2.5 } else { 1.0 }
    }

    #[inline(always)]
    pub(super) fn terms<L: Lanes>(self, error: L, weight: L) -> Terms<L> {
        let is_long = error.below(0.0);
        let mut weight = weight * self.sharpness;
        if self.multipath {
            weight = L::select(is_long, weight * SKEW.powi(-2), weight);
        }
        let mut cost = weight * error * error;
        let mut is_kept = cost.below(f64::INFINITY);
        if self.rejects {
            let cut = L::select(is_long, error.splat(LONG_CUT), error.splat(SHORT_CUT));
            is_kept = cost.lt(cut);
            (cost, weight) = (cost.min(cut), weight.only(is_kept));
        }
        let mut curvature = weight;
        if self.multipath {
            let shrink = (cost + FREEDOM).recip();
            weight = weight * shrink * (FREEDOM + 1.0);
            curvature = weight * shrink * (-cost + FREEDOM);
            cost = (cost * (1.0 / FREEDOM) + 1.0).ln() * (FREEDOM + 1.0);
        }
        Terms { cost, pull: weight * error, curvature, is_kept }
    }

    /// -2 ln of the density of an error, as noise or as a blunder, whichever is likelier. Unlike
    /// the cost, this can be compared between losses and between levels of noise.
    #[inline(always)]
    pub(super) fn deviance<L: Lanes>(self, error: L, weight: L) -> L {
        // Student's t with four degrees of freedom peaks at 3/8.
        let width =
            if self.multipath { (1.0 + SKEW) * 4.0 / 3.0 } else { std::f64::consts::TAU.sqrt() };
        let noise = Self { rejects: false, ..self }.terms(error, weight).cost + 2.0 * width.ln();
        let rarity =
            L::select(error.below(0.0), error.splat(LONG_BLUNDER), error.splat(SHORT_BLUNDER));
        let blunder = (weight * error * error).at_least(1.0).ln() + rarity;
        noise.min(blunder) - weight.ln()
    }
}
