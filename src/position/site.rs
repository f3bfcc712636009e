//! The anchors of one fix on the globe, in a flat frame.

use super::globe::{Frame, Place, Terrain};
use super::{Bounds, Fix, distance};

/// A fix on the globe is final once its ranges' corrections change by less than this, in metres.
const SETTLED: f64 = 1e-4;

pub(super) struct Site {
    frame: Frame,
    pub(super) sights: Vec<Sight>,
}

pub(super) struct Sight {
    pub(super) row: usize,
    anchor: Place,
    pub(super) local: [f64; 3],
    /// The distance from the last fix in the frame, and on the globe.
    pub(super) flat: f64,
    pub(super) round: f64,
}

impl Site {
    /// Takes the anchor of each row. The frame is around them, unless it has a `centre`.
    pub(super) fn new(
        anchors: impl Iterator<Item = (usize, Place)>,
        terrain: Terrain,
        centre: Option<Place>,
    ) -> Self {
        let (rows, anchors): (Vec<_>, Vec<_>) = anchors.unzip();
        let frame = Frame::around(centre.as_ref().map_or(&anchors, std::slice::from_ref), terrain);
        let sight = |(row, anchor)| Sight {
            row,
            anchor,
            local: frame.flatten(&anchor),
            flat: 1.0,
            round: 1.0,
        };
        Self { sights: rows.into_iter().zip(anchors).map(sight).collect(), frame }
    }

    /// Measures the frame's distortion from `local`, and says whether it has changed.
    pub(super) fn correct(&mut self, local: &[f64], terrain: Terrain) -> bool {
        let (place, mut has_changed) = (self.frame.place(local), false);
        for sight in &mut self.sights {
            let flat = distance(local, &sight.local).max(SETTLED);
            let round = terrain.distance(&place, &sight.anchor).max(SETTLED);
            has_changed |= (flat - round - (sight.flat - sight.round)).abs() > SETTLED;
            (sight.flat, sight.round) = (flat, round);
        }
        has_changed
    }

    /// Moves the points of a fix from degrees into the frame.
    pub(super) fn flatten(&self, fix: &mut Fix) {
        fix.move_points(|point| {
            point.copy_from_slice(&self.frame.flatten(&Place::from_degrees(point))[..point.len()]);
        });
    }

    /// Turns a fix in the frame into one in degrees, with errors east, north and up.
    pub(super) fn restore(&self, fix: &mut Fix, bounds: Option<Bounds>) {
        if let (Some(estimate), Some(covariance)) = (fix.estimate(), fix.covariance()) {
            fix.set_covariance(&self.frame.turn(&covariance, &self.frame.place(estimate)));
        }
        fix.move_points(|point| {
            point.copy_from_slice(&self.frame.place(point).degrees()[..point.len()]);
            // Parallels and meridians are not quite the frame's rectangle.
            bounds.inspect(|bounds| bounds.confine_degrees(point));
        });
    }
}

impl Bounds {
    pub(super) fn centre(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.low[axis].midpoint(self.high[axis]))
    }

    /// From degrees to metres in the frame of their sites.
    pub(super) fn flattened(&self, terrain: Terrain) -> Self {
        let [latitude, longitude] = self.centre();
        let frame = Frame::around(&[Place::from_degrees(&[latitude, longitude])], terrain);
        let local =
            |latitude, longitude| frame.flatten(&Place::from_degrees(&[latitude, longitude]));
        let corner =
            |[north, east]: [f64; 2]| [local(latitude, east)[0], local(north, longitude)[1]];
        Self { low: corner(self.low), high: corner(self.high) }
    }

    pub(super) fn confine_degrees(&self, point: &mut [f64]) {
        point[1] += ((self.centre()[1] - point[1]) / 360.0).round() * 360.0;
        self.confine(point);
    }
}
