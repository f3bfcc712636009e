//! A chart of the first two coordinates of some points, with one scale for both.

use super::chart::{Axis, CORNER, Chart, Scale, near};
use crate::render::canvas::{Canvas, Font, Pen, Point, Vector};
use crate::render::room::{Area, Label, Obstacle, Room};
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
        // No more than once round the globe, so that a line that leaves one side enters the other.
        let scale = meridian.map_or(scale, |_| scale.max(SIDE / 360.0 / squeeze));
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

    /// The line between two points. One that is shorter round the back of the globe has two parts.
    pub fn line(&self, from: &[f64], to: &[f64]) -> impl Iterator<Item = [Point; 2]> {
        let [from, to] = [from, to].map(|point| upright(point, self.meridian));
        let turn = Vector::x() * self.meridian.map_or(0.0, |_| near(to.x, from.x) - to.x);
        let parts = [[from, to + turn], [from - turn, to]].into_iter();
        parts.take(if turn.x == 0.0 { 1 } else { 2 }).map(|it| it.map(|it| self.chart.pixel(it)))
    }

    /// Writes the `names`, clear of each other and of all `marks`.
    pub fn label(&self, canvas: &mut Canvas, marks: impl Iterator<Item = Area>, names: &[Label]) {
        let mut room = Room::new(Area::at(CORNER, self.chart.size()));
        marks.for_each(|mark| room.add(Obstacle::Mark(mark)));
        room.label(canvas, names);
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
            canvas
                .group("key", meaning, |it| it.text(at + Vector::x() * 10.0, meaning, Font::PLAIN));
            at.x += 25.0 + Font::PLAIN.width(meaning);
        }
        canvas.clipped(CORNER, self.chart.size(), marks);
        canvas.svg()
    }
}

pub(super) fn name(mark: Area, text: &str, colour: &'static str) -> Label {
    let font = Font { colour, ..Font::PLAIN };
    Label { mark, lines: font.wrap(text, SIDE / 4.0, 1), font }
}

/// A point's coordinates across and up the map.
fn upright(point: &[f64], meridian: Option<f64>) -> Point {
    match meridian {
        Some(meridian) => Point::new(near(point[1], meridian), point[0]),
        None => Point::new(point[0], point.get(1).copied().unwrap_or(0.0)),
    }
}
