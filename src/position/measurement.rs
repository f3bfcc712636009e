//! What a node measured, and how the solver stores it.

use super::{MAX_DIMENSION, PathLoss};
use std::ops::Range;

/// No number that the solver squares twice may be larger, and no sigma smaller than its inverse.
const MAX_MAGNITUDE: f64 = 1e30;

/// One observation of one anchor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement<'a> {
    anchor: &'a [f64],
    model: Model,
    /// A length. For a signal strength, the range at which it is expected.
    value: f64,
    /// For a signal strength, the decibels lost when the range grows by a factor of e.
    gain: f64,
    sigma: Option<f64>,
}

impl<'a> Measurement<'a> {
    /// A distance to `anchor`. A negative one, as Wi-Fi timing can report, counts as 0.
    #[inline]
    pub fn range(anchor: &'a [f64], range: f64) -> Self {
        Self { anchor, model: Model::Range, value: range, gain: 1.0, sigma: None }
    }

    /// A distance plus an unknown offset that all the measurements of the fix share.
    #[inline]
    pub fn pseudorange(anchor: &'a [f64], pseudorange: f64) -> Self {
        Self { model: Model::Pseudorange, ..Self::range(anchor, pseudorange) }
    }

    /// A signal strength in dBm. It is fitted in decibels, where its noise is even.
    #[inline]
    pub fn signal(anchor: &'a [f64], dbm: f64, path_loss: PathLoss) -> Self {
        let range = path_loss.range(dbm).clamp(1e-9, 1e15);
        Self { model: Model::Signal, gain: path_loss.gain(), ..Self::range(anchor, range) }
    }

    /// Gives the standard deviation of the error, as a length or in decibels. This weights the
    /// measurement, and is the scale by which outliers and contradictions are judged.
    #[inline]
    #[must_use]
    pub fn with_sigma(self, sigma: f64) -> Self {
        Self { sigma: Some(sigma), ..self }
    }

    #[inline]
    pub(super) fn shape(&self) -> Shape {
        Shape { dimension: self.anchor.len(), model: self.model, has_sigma: self.sigma.is_some() }
    }

    /// Checks the measurement, and writes it as one record of `shape`.
    #[inline(always)]
    pub(super) fn encode(&self, shape: Shape, record: &mut [f64]) -> Result<(), Error> {
        if self.shape() != shape {
            return Err(Error::Mixed);
        }
        let mut is_finite = self.value.abs() <= MAX_MAGNITUDE;
        for coordinate in self.anchor {
            is_finite &= coordinate.abs() <= MAX_MAGNITUDE;
        }
        // The solver loads two coordinates at once, and would stall if they were stored one by one.
        let (pairs, odd) = self.anchor.as_chunks::<2>();
        for (slots, pair) in record.as_chunks_mut().0.iter_mut().zip(pairs) {
            *slots = *pair;
        }
        if let [last] = odd {
            record[shape.dimension - 1] = *last;
        }
        record[shape.value()] = self.value;
        if let Some(sigma) = self.sigma {
            record[shape.sigma()] = positive(sigma)?;
        }
        if shape.model == Model::Signal {
            record[shape.gain()] = positive(self.gain)?;
        }
        if is_finite { Ok(()) } else { Err(Error::NotFinite) }
    }
}

pub(super) fn positive(number: f64) -> Result<f64, Error> {
    (1.0 / MAX_MAGNITUDE..=MAX_MAGNITUDE)
        .contains(&number)
        .then_some(number)
        .ok_or(Error::NotPositive)
}

/// Input that is wrong, as opposed to measurements that give no good fix.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no measurement at all, so not even the dimension is known.
    #[error("there are no measurements")]
    Empty,
    /// Measurements that are solved together differ in form.
    #[error("measurements must be of one kind and dimension, and all or none must have a sigma")]
    Mixed,
    /// A number is NaN, infinite or absurdly large.
    #[error("coordinates, heights and measurements must be finite, and at most 1e30")]
    NotFinite,
    /// A standard deviation or a path-loss exponent is out of range.
    #[error("a sigma, a factor of the noise or a path-loss exponent must be positive and finite")]
    NotPositive,
    /// This many coordinates are unknown, which is none or too many.
    #[error("a position can have 1 to {MAX_DIMENSION} unknown coordinates, but this has {0}")]
    Dimension(usize),
    /// Bounds enclose nothing.
    #[error("each lower bound must be below its upper bound, and both finite")]
    EmptyBounds,
    /// A survey of signal strengths lacks a model for some anchor.
    #[error("signal strengths need a path-loss model for every anchor")]
    NoPathLoss,
    /// A survey is given a height, but its anchors lie on a map.
    #[error("a height is given, but the anchors have no z or alt column")]
    NoHeights,
    /// Known positions cannot be compared with the anchors.
    #[error("known positions need the anchors' coordinates, though a height can replace the last")]
    OtherAxes,
    /// Known positions are of no use.
    #[error("none of the known nodes has a measurement")]
    NothingKnown,
    /// Known positions give no path loss.
    #[error("strength does not fall with distance there; survey more nodes, or give an exponent")]
    NoFall,
    /// A calibration is for another kind of table.
    #[error("the calibration is for another quantity, or differs in having a sigma column")]
    OtherCalibration,
    /// A track is asked of measurements without times.
    #[error("a track needs a time column")]
    NoTimes,
    /// A track is asked of more dimensions than things move in.
    #[error("a track can have at most 3 unknown coordinates, but this has {0}")]
    TrackDimension(usize),
}

/// How a position predicts a measurement.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Model {
    Range,
    Pseudorange,
    Signal,
}

/// The layout of a measurement as a record of numbers: the anchor, the value, the sigma if there
/// is one, and the gain of a signal.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) struct Shape {
    pub(super) dimension: usize,
    pub(super) model: Model,
    pub(super) has_sigma: bool,
}

impl Shape {
    /// That of ranges without sigmas.
    pub(super) const fn plain(dimension: usize) -> Self {
        Self { dimension, model: Model::Range, has_sigma: false }
    }

    #[inline]
    pub(super) fn value(self) -> usize {
        self.dimension
    }

    #[inline]
    pub(super) fn sigma(self) -> usize {
        self.value() + 1
    }

    #[inline]
    pub(super) fn gain(self) -> usize {
        self.sigma() + usize::from(self.has_sigma)
    }

    #[inline]
    pub(super) fn stride(self) -> usize {
        self.gain() + usize::from(self.model == Model::Signal)
    }
}

/// The measurements of many fixes, all of one kind and dimension.
#[derive(Clone, Debug)]
pub struct Batch {
    pub(super) shape: Option<Shape>,
    /// The records of each fix, and then spare room.
    numbers: Vec<f64>,
    /// Where each fix starts, and where the last one ends.
    starts: Vec<usize>,
}

impl Default for Batch {
    fn default() -> Self {
        Self { shape: None, numbers: Vec::new(), starts: vec![0] }
    }
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a fix. After an error the batch is as it was.
    pub fn push<'a>(
        &mut self,
        fix: impl IntoIterator<Item = Measurement<'a>>,
    ) -> Result<(), Error> {
        let start = self.starts[self.len()];
        let (mut end, mut shape) = (start, self.shape);
        fix.into_iter().try_for_each(|measurement| {
            let shape = *shape.get_or_insert(measurement.shape());
            // Zeroing a stretch at a time is far cheaper than a record at a time.
            if self.numbers.len() < end + shape.stride() {
                self.numbers.resize(end + shape.stride().max(1024), 0.0);
            }
            end += shape.stride();
            measurement.encode(shape, &mut self.numbers[end - shape.stride()..end])
        })?;
        if end == start {
            return Err(Error::Empty);
        }
        self.shape = shape;
        self.starts.push(end);
        Ok(())
    }

    /// The number of fixes.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no fixes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A batch of fixes whose records are already encoded.
    pub(super) fn of_records(shape: Shape, fixes: impl Iterator<Item = Vec<f64>>) -> Self {
        let mut batch = Self { shape: Some(shape), ..Self::new() };
        for records in fixes {
            batch.numbers.extend(records);
            batch.starts.push(batch.numbers.len());
        }
        batch
    }

    pub(super) fn inputs(&self) -> Inputs<'_> {
        Inputs { numbers: &self.numbers, starts: &self.starts }
    }
}

/// The records of each fix in a stretch of a [`Batch`].
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    numbers: &'a [f64],
    starts: &'a [usize],
}

impl<'a> Inputs<'a> {
    pub(super) fn stretch(self, fixes: Range<usize>) -> Self {
        Self { starts: &self.starts[fixes.start..=fixes.end], ..self }
    }

    #[inline(always)]
    pub(super) fn of(self, fix: usize) -> &'a [f64] {
        &self.numbers[self.starts[fix]..self.starts[fix + 1]]
    }

    pub(super) fn numbers(self) -> &'a [f64] {
        &self.numbers[self.starts[0]..self.starts[self.starts.len() - 1]]
    }

    pub(super) fn iter(self) -> impl Iterator<Item = &'a [f64]> + Clone {
        self.starts.windows(2).map(|ends| &self.numbers[ends[0]..ends[1]])
    }

    /// Whether all the fixes have equally many measurements.
    pub(super) fn are_alike(self) -> bool {
        // Without an early exit, this is vectorised.
        let sizes = self.starts.windows(2).map(|ends| ends[1] - ends[0]);
        let (any, all) = sizes.fold((0, !0), |(any, all), size| (any | size, all & size));
        any == all
    }
}
