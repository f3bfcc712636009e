//! What the solver says about one node.

use nalgebra::DMatrix;
use smallvec::SmallVec;
use std::fmt;

/// A second minimum makes a fix ambiguous unless it is this many times less likely.
pub(super) const RIVAL_ODDS: f64 = 100.0;
/// The dimensions that a fix holds without an allocation.
const INLINE: usize = 3;

/// The number of entries in the first `rows` rows of a lower triangle.
pub(super) const fn triangle(rows: usize) -> usize {
    rows * (rows + 1) / 2
}

/// How far a [`Fix`] can be trusted.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Status {
    /// The position is unique, and consistent with the measurements that were kept.
    Ok,
    /// A second position, often a mirror image, fits about as well. See [`Fix::alternative`].
    Ambiguous,
    /// No position explains the measurements within their noise, even without some of them.
    Inconsistent,
    /// The anchors leave a direction undetermined, as they do on one line in space.
    Degenerate,
    /// There are fewer measurements than unknowns.
    TooFewAnchors {
        /// How many anchors a unique fix needs.
        needed: u16,
    },
}

impl Status {
    /// The status as one word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Ambiguous => "ambiguous",
            Self::Inconsistent => "inconsistent",
            Self::Degenerate => "degenerate",
            Self::TooFewAnchors { .. } => "too-few-anchors",
        }
    }
}

impl fmt::Display for Status {
    /// The status as a reason.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ok => f.write_str("unique and consistent"),
            Self::Ambiguous => f.write_str("a second position fits about as well"),
            Self::Inconsistent => f.write_str("the measurements contradict each other"),
            Self::Degenerate => f.write_str("the anchors leave a direction undetermined"),
            Self::TooFewAnchors { needed } => write!(f, "{needed} anchors are needed"),
        }
    }
}

/// A node's position and how good it is. No accessor returns a NaN.
#[derive(Clone, Debug)]
pub struct Fix {
    pub(super) status: Status,

    position: [f64; INLINE],
    /// The lower triangle, row by row.
    covariance: [f64; triangle(INLINE)],
    dimension: u8,
    /// The size of the covariance, which is 0 if there is none.
    axes: u8,
    pub(super) squared_residual: f64,
    pub(super) squared_dilution: f64,
    /// NaN unless the measurements are pseudoranges.
    pub(super) clock_offset: f64,
    /// The degrees of freedom from which the level of noise was estimated.
    pub(super) noise_freedom: f32,
    /// How badly the noise model explains the measurements, when that was asked.
    pub(super) deviance: f64,
    pub(super) extras: Option<Box<Extras>>,
}

/// What most fixes do not have.
#[derive(Clone, Debug, Default)]
pub(super) struct Extras {
    /// The position and covariance of many dimensions.
    position: Vec<f64>,
    covariance: Vec<f64>,
    /// Empty if there is none.
    pub(super) alternative: SmallVec<[f64; INLINE]>,
    pub(super) rejected: Vec<usize>,
}

impl Fix {
    #[inline]
    pub(super) fn without_position(status: Status) -> Self {
        Self {
            status,
            position: [0.0; _],
            covariance: [0.0; _],
            dimension: 0,
            axes: 0,
            squared_residual: f64::NAN,
            squared_dilution: f64::NAN,
            clock_offset: f64::NAN,
            noise_freedom: f32::INFINITY,
            deviance: 0.0,
            extras: None,
        }
    }

    /// Empties the extras, and returns at least enough room for a position and a covariance.
    #[inline(always)]
    pub(super) fn reset(&mut self, dimension: usize, axes: usize) -> (&mut [f64], &mut [f64]) {
        (self.dimension, self.axes) = (dimension as u8, axes as u8);
        if self.extras.is_some() || dimension > INLINE {
            self.empty_extras();
        }
        self.storage_mut(dimension)
    }

    /// Their memory is kept: a fix that had extras before is likely to need them again.
    #[cold]
    fn empty_extras(&mut self) {
        let spilled = if usize::from(self.dimension) > INLINE { self.dimension.into() } else { 0 };
        let extras = self.extras();
        extras.position.resize(spilled, 0.0);
        extras.covariance.resize(triangle(spilled), 0.0);
        extras.alternative.clear();
        extras.rejected.clear();
    }

    pub(super) fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    #[inline]
    fn storage(&self) -> (&[f64], &[f64]) {
        match &self.extras {
            Some(extras) if usize::from(self.dimension) > INLINE => {
                (&extras.position, &extras.covariance)
            }
            _ => (&self.position, &self.covariance),
        }
    }

    #[inline(always)]
    fn storage_mut(&mut self, dimension: usize) -> (&mut [f64], &mut [f64]) {
        match &mut self.extras {
            Some(extras) if dimension > INLINE => (&mut extras.position, &mut extras.covariance),
            _ => (&mut self.position, &mut self.covariance),
        }
    }

    pub(super) fn set_covariance(&mut self, covariance: &DMatrix<f64>) {
        let entries =
            (0..covariance.nrows()).flat_map(|i| (0..=i).map(move |j| covariance[(i, j)]));
        self.storage_mut(self.dimension.into())
            .1
            .iter_mut()
            .zip(entries)
            .for_each(|(old, new)| *old = new);
    }

    /// Rewrites the estimate and the alternative, if there are any.
    pub(super) fn move_points(&mut self, rewrite: impl Fn(&mut [f64])) {
        let dimension = self.dimension.into();
        if dimension > 0 {
            rewrite(&mut self.storage_mut(dimension).0[..dimension]);
        }
        if let Some(extras) = self.extras.as_mut().filter(|extras| !extras.alternative.is_empty()) {
            rewrite(&mut extras.alternative);
        }
    }

    pub(super) fn forget_covariance(&mut self) {
        self.axes = 0;
    }

    /// Multiplies the covariance by `factor`, if that enlarges it.
    pub(super) fn inflate_covariance(&mut self, factor: f64) {
        for entry in self.storage_mut(self.dimension.into()).1 {
            *entry *= factor.max(1.0);
        }
    }

    /// How far the fix can be trusted.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The position, if the status is [`Status::Ok`].
    pub fn position(&self) -> Option<&[f64]> {
        self.estimate().filter(|_| self.status == Status::Ok)
    }

    /// The position that fits best, whatever the status, if there are enough anchors for any.
    #[inline]
    pub fn estimate(&self) -> Option<&[f64]> {
        (self.dimension > 0).then(|| &self.storage().0[..self.dimension.into()])
    }

    /// The other position of an [ambiguous](Status::Ambiguous) fix.
    pub fn alternative(&self) -> Option<&[f64]> {
        let alternative = &self.extras.as_ref()?.alternative[..];
        (self.status == Status::Ambiguous && !alternative.is_empty()).then_some(alternative)
    }

    /// The indices of the measurements that were left out as outliers, ascending.
    pub fn rejected(&self) -> &[usize] {
        self.extras.as_ref().map_or(&[], |extras| &extras.rejected)
    }

    /// By how much every pseudorange exceeds its distance.
    pub fn clock_offset(&self) -> Option<f64> {
        self.clock_offset.is_finite().then_some(self.clock_offset)
    }

    /// The root mean square of the kept measurements' errors, as a length or in decibels.
    pub fn residual(&self) -> Option<f64> {
        self.squared_residual.is_finite().then(|| self.squared_residual.sqrt())
    }

    /// The dilution of precision: the error in position per unit of error in range.
    pub fn dilution(&self) -> Option<f64> {
        (self.axes > 0 && !self.squared_dilution.is_nan()).then(|| self.squared_dilution.sqrt())
    }

    /// The covariance of the coordinates that were unknown, if the geometry determines them.
    pub fn covariance(&self) -> Option<DMatrix<f64>> {
        let (axes, entries) = (usize::from(self.axes), self.storage().1);
        (axes > 0)
            .then(|| DMatrix::from_fn(axes, axes, |i, j| entries[triangle(i.max(j)) + i.min(j)]))
    }

    /// The root of one entry on the diagonal of the covariance.
    pub fn standard_deviation(&self, axis: usize) -> Option<f64> {
        (axis < self.axes.into()).then(|| self.storage().1[triangle(axis) + axis].sqrt())
    }

    /// The ellipse about the estimate that holds the first two true coordinates 95% of the time.
    pub fn ellipse(&self) -> Option<Ellipse> {
        let (2.., &[xx, xy, yy, ..]) = (self.axes, self.storage().1) else { return None };
        let (mean, half_gap) = (xx.midpoint(yy), (xx - yy) / 2.0);
        let radius = (half_gap * half_gap + xy * xy).sqrt();
        let limit = confidence_limit(20.0, self.noise_freedom.into());
        Some(Ellipse {
            major: (limit * (mean + radius)).sqrt(),
            minor: (limit * (mean - radius)).max(0.0).sqrt(),
            angle: xy.atan2(half_gap) / 2.0,
        })
    }
}

/// The squared Mahalanobis distance in a plane that is exceeded once in `odds` times, when the
/// noise was estimated with this many degrees of freedom: twice a quantile of Fisher's F.
#[inline]
pub(super) fn confidence_limit(odds: f64, freedom: f64) -> f64 {
    let known = 2.0 * odds.ln();
    if freedom.is_finite() { freedom * ((known / freedom).exp() - 1.0) } else { known }
}

/// An error ellipse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ellipse {
    /// Half the long axis.
    pub major: f64,
    /// Half the short axis.
    pub minor: f64,
    /// The direction of the long axis, in radians from the first coordinate towards the second.
    pub angle: f64,
}

impl Ellipse {
    /// Whether the point at this offset from the centre is inside.
    pub fn contains(&self, x: f64, y: f64) -> bool {
        let (sin, cos) = self.angle.sin_cos();
        ((x * cos + y * sin) / self.major).hypot((y * cos - x * sin) / self.minor) <= 1.0
    }
}
