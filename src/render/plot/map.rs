//! A chart of the first two coordinates of some points, with one scale for both.

use super::chart::{Axis, CORNER, Chart, Scale, near};
use crate::render::canvas::{Canvas, Font, Pen, Point, Vector};
use crate::render::scale::bounds;
use crate::table::Axes;

/// With more marks of a kind than this, their names appear only when pointed at.
pub(super) const MAX_LABELS: usize = 40;
const SIDE: f64 = 800.0;
const LEAST_HEIGHT: f64 = 300.0;
const METRES_PER_DEGREE: f64 = 111_195.0;

pub(super) struct Map<'a> {
    chart: Chart<'a>,
    /// For a geographic map, the longitude that is kept in one piece with all others.
    meridian: Option<f64>,
    /// Pixels per unit of length, which on a geographic map is the metre.
    pub scale: f64,
}

impl<'a> Map<'a> {
    /// A map that shows all of `points`, with north up if they are geographic.
    pub fn new<'p>(axes: &'a Axes, points: impl Iterator<Item = &'p [f64]> + Clone) -> Self {
        let meridian = matches!(axes, Axes::Geographic { .. }).then(|| {
            let directions = points.clone().map(|point| point[1].to_radians().sin_cos());
            let sum: Vector = directions.map(|(sin, cos)| Vector::new(cos, sin)).sum();
            sum.y.atan2(sum.x).to_degrees()
        });
        let (low, high) = bounds(points.map(|point| upright(point, meridian))).unwrap_or_default();
        let middle = nalgebra::center(&low, &high);
        let (columns, kind, unit) = match meridian {
            Some(_) => ([1, 0], Scale::Longitude, METRES_PER_DEGREE),
            None => ([0, 1], Scale::Linear, 1.0),
        };
        let squeeze = meridian.map_or(1.0, |_| middle.y.to_radians().cos().max(0.01));
        let extent = Vector::new((high.x - low.x) * squeeze, high.y - low.y);
        // Any narrower, and rounding would run the ends of an axis together.
        let least = 1e-12 * middle.x.hypot(middle.y);
        let scale = SIDE / 1.2 / least.max(if low == high { 1.0 } else { extent.max() });
        let height = (1.2 * extent.y * scale).max(LEAST_HEIGHT).round();
        let axis = |index: usize, scale, pixels: f64, pixels_per_unit: f64| {
            let name = axes.names().get(columns[index]).copied().unwrap_or_default();
            let reach = pixels / 2.0 / pixels_per_unit;
            Axis { name, scale, low: middle[index] - reach, high: middle[index] + reach, pixels }
        };
        let (across, up) =
            (axis(0, kind, SIDE, scale * squeeze), axis(1, Scale::Linear, height, scale));
        Self { chart: Chart { across, up }, meridian, scale: scale / unit }
    }

    pub fn pixel(&self, point: &[f64]) -> Point {
        self.chart.pixel(upright(point, self.meridian))
    }

    /// The whole picture. `legend` pairs the colours of `marks` with what they mean.
    pub fn svg(
        &self,
        title: &str,
        legend: &[(&str, String)],
        marks: impl FnOnce(&mut Canvas),
    ) -> String {
        let mut canvas = self.chart.draw(title);
        let mut at = CORNER + Vector::new(5.0, -16.0);
        for (colour, meaning) in legend {
            canvas.circle(at, 5.0, colour, Pen::NONE);
            canvas.text(at + Vector::x() * 10.0, meaning, Font::PLAIN);
            at.x += 35.0 + Font::PLAIN.width(meaning);
        }
        canvas.clipped(CORNER, self.chart.size(), marks);
        canvas.svg()
    }
}

/// Names a mark, on the side where there is room.
pub(super) fn label(canvas: &mut Canvas, at: Point, name: &str, colour: &'static str) {
    let has_room = at.x < CORNER.x + 0.8 * SIDE;
    let (shift, font) = if has_room { (8.0, Font::PLAIN) } else { (-8.0, Font::FLUSH_RIGHT) };
    canvas.text(at + Vector::new(shift, -10.0), name, Font { colour, has_halo: true, ..font });
}

/// A point's coordinates across and up the map.
fn upright(point: &[f64], meridian: Option<f64>) -> Point {
    match meridian {
        Some(meridian) => Point::new(near(point[1], meridian), point[0]),
        None => Point::new(point[0], point.get(1).copied().unwrap_or(0.0)),
    }
}
