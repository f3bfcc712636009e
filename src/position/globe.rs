//! Latitude and longitude on WGS 84, and flat frames in which to solve.

use nalgebra::{DMatrix, Matrix3, Rotation2, Vector3};

const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
const ECCENTRICITY_SQUARED: f64 = FLATTENING * (2.0 - FLATTENING);

/// A point on or above the ellipsoid. Its vertical stands in for latitude and longitude, so the
/// poles and the 180th meridian are nothing special.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    up: Vector3<f64>,
    altitude: f64,
    /// From the centre of the Earth.
    point: Vector3<f64>,
}

/// The ellipsoid's radius of curvature from east to west, where its vertical is `up`.
fn transverse_radius(up: &Vector3<f64>) -> f64 {
    EQUATORIAL_RADIUS / (1.0 - ECCENTRICITY_SQUARED * up.z * up.z).sqrt()
}

impl Place {
    fn new(up: Vector3<f64>, altitude: f64) -> Self {
        let surface = Vector3::new(up.x, up.y, up.z * (1.0 - ECCENTRICITY_SQUARED));
        Self { up, altitude, point: surface * transverse_radius(&up) + up * altitude }
    }

    /// From latitude, longitude and perhaps altitude.
    pub(super) fn from_degrees(coordinates: &[f64]) -> Self {
        let (north, across) = coordinates[0].to_radians().sin_cos();
        let (sin, cos) = coordinates[1].to_radians().sin_cos();
        Self::new(
            Vector3::new(across * cos, across * sin, north),
            coordinates.get(2).copied().unwrap_or(0.0),
        )
    }

    fn from_point(point: Vector3<f64>) -> Self {
        // Each round gains two digits.
        let mut up = Vector3::z();
        for _ in 0..8 {
            let shift = ECCENTRICITY_SQUARED * transverse_radius(&up) * up.z;
            up = (point + Vector3::z() * shift).try_normalize(0.0).unwrap_or(up);
        }
        Self::new(up, (point - Self::new(up, 0.0).point).dot(&up))
    }

    /// Latitude, longitude and altitude.
    pub(super) fn degrees(&self) -> [f64; 3] {
        let latitude = self.up.z.atan2(self.up.xy().norm());
        [latitude.to_degrees(), self.up.y.atan2(self.up.x).to_degrees(), self.altitude]
    }

    /// East, north and up, as rows.
    fn compass(&self) -> Matrix3<f64> {
        let east = Vector3::z().cross(&self.up).try_normalize(0.0).unwrap_or(Vector3::y());
        Matrix3::from_columns(&[east, self.up.cross(&east), self.up]).transpose()
    }
}

/// Where a node can be, and so what a distance means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Terrain {
    /// No altitudes are known. Distances run along the ellipsoid.
    Surface,
    /// Distances are straight, and the node is at this altitude, or at any.
    Space(Option<f64>),
}

impl Terrain {
    pub(super) fn distance(self, a: &Place, b: &Place) -> f64 {
        let chord = (a.point - b.point).norm();
        let half_sine = ((a.up - b.up).norm() / 2.0).min(1.0);
        match self {
            // The arc of a circle that turns as far as the vertical does.
            Self::Surface if half_sine > 0.0 => chord * half_sine.asin() / half_sine,
            _ => chord,
        }
    }
}

/// Metres east, north and up from the middle of some anchors. For [`Terrain::Surface`] it is a
/// map that keeps bearings and distances from there.
pub(super) struct Frame {
    terrain: Terrain,
    origin: Place,
    compass: Matrix3<f64>,
    /// Metres per radian to the east and to the north.
    radii: [f64; 2],
}

impl Frame {
    pub(super) fn around(anchors: &[Place], terrain: Terrain) -> Self {
        let up: Vector3<f64> = anchors.iter().map(|anchor| anchor.up).sum();
        let origin = Place::new(up.try_normalize(1e-9).unwrap_or(Vector3::z()), 0.0);
        let east = transverse_radius(&origin.up);
        let north = east.powi(3) * (1.0 - ECCENTRICITY_SQUARED) / EQUATORIAL_RADIUS.powi(2);
        Self { terrain, origin, compass: origin.compass(), radii: [east, north] }
    }

    pub(super) fn flatten(&self, place: &Place) -> [f64; 3] {
        if self.terrain != Terrain::Surface {
            return (self.compass * (place.point - self.origin.point)).into();
        }
        let up = self.compass * place.up;
        let sine = up.xy().norm();
        let stretch = if sine > 0.0 { sine.atan2(up.z) / sine } else { 1.0 };
        [up.x * stretch * self.radii[0], up.y * stretch * self.radii[1], 0.0]
    }

    /// Where a node is that was found at `local`.
    pub(super) fn place(&self, local: &[f64]) -> Place {
        let Terrain::Space(altitude) = self.terrain else {
            let (east, north) = (local[0] / self.radii[0], local[1] / self.radii[1]);
            let angle = (east * east + north * north).sqrt();
            let (sin, cos) = angle.sin_cos();
            let shrink = if angle > 0.0 { sin / angle } else { 1.0 };
            return Place::new(
                self.compass.tr_mul(&Vector3::new(east * shrink, north * shrink, cos)),
                0.0,
            );
        };
        let place = Place::from_point(
            self.origin.point + self.compass.tr_mul(&Vector3::from_row_slice(local)),
        );
        Place::new(place.up, altitude.unwrap_or(place.altitude))
    }

    /// Turns a covariance from this frame's axes to east, north and up at `place`.
    pub(super) fn turn(&self, covariance: &DMatrix<f64>, place: &Place) -> DMatrix<f64> {
        let mut turn = place.compass() * self.compass.transpose();
        if covariance.nrows() == 2 {
            let angle = (turn.m21 - turn.m12).atan2(turn.m11 + turn.m22);
            turn = Rotation2::new(angle).to_homogeneous();
        }
        let turn = turn.view((0, 0), covariance.shape());
        turn * covariance * turn.transpose()
    }
}
