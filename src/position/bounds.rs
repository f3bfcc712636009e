//! The site that nodes cannot leave.

use super::Error;

/// A rectangle in the first two coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub(super) low: [f64; 2],
    pub(super) high: [f64; 2],
}

impl Bounds {
    /// The rectangle from its lowest corner to its highest.
    pub fn new(low: [f64; 2], high: [f64; 2]) -> Result<Self, Error> {
        let is_span = |axis: usize| low[axis] < high[axis] && (high[axis] - low[axis]).is_finite();
        (is_span(0) && is_span(1)).then_some(Self { low, high }).ok_or(Error::EmptyBounds)
    }

    /// Moves a point to the nearest within the bounds.
    pub(super) fn confine(&self, point: &mut [f64]) {
        for (axis, coordinate) in point.iter_mut().enumerate().take(2) {
            *coordinate = coordinate.clamp(self.low[axis], self.high[axis]);
        }
    }
}
