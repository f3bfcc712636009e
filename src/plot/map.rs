//! The frame of a map: a title, a grid with equal scales, a legend, and room for marks.

use crate::table::Axes;
use svg::node::element::{Circle, ClipPath, Group, Line, Rectangle, Text};
use svg::{Document, Node};

const WIDTH: f64 = 800.0;
const HEIGHTS: (f64, f64) = (300.0, 800.0);
const LEFT: f64 = 90.0;
const TOP: f64 = 70.0;
const RIGHT: f64 = 30.0;
const BOTTOM: f64 = 55.0;
const METRES_PER_DEGREE: f64 = 111_195.0;

/// A user's text, without the characters that XML cannot hold. The `svg` crate escapes the rest.
pub(crate) fn text(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

/// A map of the first two coordinates of some points, with north up if they are geographic.
pub(crate) struct Map {
    names: [String; 2],
    /// For a geographic map, the longitude that is kept in one piece with all others.
    meridian: Option<f64>,
    /// The coordinates, across and up, of the middle of the map.
    middle: [f64; 2],
    /// Pixels per unit of each coordinate.
    scales: [f64; 2],
    height: f64,
    marks: Group,
}

impl Map {
    /// A map that shows all of `points`.
    pub(crate) fn new<'a>(axes: &Axes, points: impl Iterator<Item = &'a [f64]> + Clone) -> Self {
        let meridian = matches!(axes, Axes::Geographic { .. }).then(|| {
            let directions = points.clone().map(|point| point[1].to_radians().sin_cos());
            let (sin, cos) =
                directions.fold((0.0, 0.0), |sum, (sin, cos)| (sum.0 + sin, sum.1 + cos));
            f64::atan2(sin, cos).to_degrees()
        });
        let order = if meridian.is_some() { [1, 0] } else { [0, 1] };
        let names =
            order.map(|axis| axes.names().get(axis).copied().unwrap_or_default().to_owned());

        let [(left, right), (bottom, top)] = [0, 1].map(|axis| {
            let values = points.clone().map(|point| upright(point, meridian)[axis]);
            let low = values.clone().reduce(f64::min).unwrap_or(0.0);
            (low, values.fold(low, f64::max))
        });
        let middle = [left.midpoint(right), bottom.midpoint(top)];
        let squeeze = meridian.map_or(1.0, |_| middle[1].to_radians().cos().max(0.01));
        let (across, up) = ((right - left) * squeeze, top - bottom);
        let least = if across.max(up) > 0.0 { 1e-12 * middle[0].hypot(middle[1]) } else { 1.0 };
        let scale = (WIDTH / across.max(least)).min(HEIGHTS.1 / up.max(least)) / 1.2;
        let height = (1.2 * up * scale).clamp(HEIGHTS.0, HEIGHTS.1).round();
        Self {
            names,
            meridian,
            middle,
            scales: [scale * squeeze, scale],
            height,
            marks: Group::new(),
        }
    }

    /// Where a point is drawn.
    pub(crate) fn pixel(&self, point: &[f64]) -> (f64, f64) {
        let [across, up] = upright(point, self.meridian);
        (self.pixel_along(0, across), self.pixel_along(1, up))
    }

    /// How long a length is drawn. On a geographic map it is in metres.
    pub(crate) fn pixels(&self, length: f64) -> f64 {
        let degrees_or_units =
            if self.meridian.is_some() { length / METRES_PER_DEGREE } else { length };
        hundredths(degrees_or_units * self.scales[1])
    }

    /// A name beside a pixel, on the side where there is room.
    pub(crate) fn label(name: &str, (x, y): (f64, f64)) -> Text {
        let (shift, anchor) = if x < LEFT + 0.8 * WIDTH { (8.0, "start") } else { (-8.0, "end") };
        Text::new(text(name))
            .set("x", x.round() + shift)
            .set("y", y.round() - 6.0)
            .set("text-anchor", anchor)
            .set("stroke", "none")
    }

    /// Draws a mark over the earlier ones.
    pub(crate) fn add(&mut self, mark: impl Into<Box<dyn Node>>) {
        self.marks.append(mark);
    }

    /// The whole picture. `legend` pairs colours with what they mean.
    pub(crate) fn finish(self, title: &str, legend: &[(&str, String)]) -> String {
        let size = (LEFT + WIDTH + RIGHT, TOP + self.height + BOTTOM);
        let frame = Rectangle::new()
            .set("x", LEFT)
            .set("y", TOP)
            .set("width", WIDTH)
            .set("height", self.height);
        let mut document = Document::new()
            .set("viewBox", (0.0, 0.0, size.0, size.1))
            .set("width", size.0)
            .set("height", size.1)
            .set("font-family", "sans-serif")
            .set("font-size", 12)
            .add(Rectangle::new().set("width", "100%").set("height", "100%").set("fill", "white"))
            .add(ClipPath::new().set("id", "frame").add(frame.clone()))
            .add(Text::new(text(title)).set("x", LEFT).set("y", 28).set("font-size", 16))
            .add(self.grid(0))
            .add(self.grid(1))
            .add(frame.set("fill", "none").set("stroke", "#888"));
        let mut x = LEFT;
        for (colour, meaning) in legend {
            document.append(
                Circle::new()
                    .set("cx", x + 5.0)
                    .set("cy", TOP - 18.0)
                    .set("r", 5)
                    .set("fill", *colour),
            );
            document.append(Text::new(text(meaning)).set("x", x + 15.0).set("y", TOP - 14.0));
            x += 35.0 + 6.5 * meaning.chars().count() as f64;
        }
        format!("{}\n", document.add(self.marks.set("clip-path", "url(#frame)")))
    }

    fn pixel_along(&self, axis: usize, value: f64) -> f64 {
        let offset = (value - self.middle[axis]) * self.scales[axis];
        hundredths(if axis == 0 {
            LEFT + WIDTH / 2.0 + offset
        } else {
            TOP + self.height / 2.0 - offset
        })
    }

    /// The lines, numbers and name of one axis.
    fn grid(&self, axis: usize) -> Group {
        let reach = [WIDTH, self.height][axis] / 2.0 / self.scales[axis];
        let least_step = 80.0 / self.scales[axis];
        let decade = 10f64.powf(least_step.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|times| times * decade)
            .into_iter()
            .find(|&step| step >= least_step);
        let step = step.unwrap_or(10.0 * decade);
        let decimals = (-step.log10()).ceil().clamp(0.0, 15.0) as usize;
        let first = ((self.middle[axis] - reach) / step).ceil();

        let (bottom, right) = (TOP + self.height, LEFT + WIDTH);
        let name = Text::new(&self.names[axis]).set("font-style", "italic");
        let mut grid = match axis {
            0 => Group::new()
                .set("text-anchor", "middle")
                .add(name.set("x", LEFT + WIDTH / 2.0).set("y", bottom + 40.0)),
            _ => Group::new()
                .set("text-anchor", "end")
                .add(name.set("x", 24).set("y", TOP + self.height / 2.0)),
        };
        let values = (0..=10).map(|count| (first + f64::from(count)) * step);
        for value in values.take_while(|&value| value <= self.middle[axis] + reach) {
            let at = self.pixel_along(axis, value);
            let shown = if axis == 0 && self.meridian.is_some() { near(value, 0.0) } else { value };
            let number = Text::new(format!("{shown:.decimals$}"));
            let ((x1, y1, x2, y2), (x, y)) = match axis {
                0 => ((at, TOP, at, bottom), (at, bottom + 18.0)),
                _ => ((LEFT, at, right, at), (LEFT - 8.0, at + 4.0)),
            };
            grid.append(
                Line::new()
                    .set("x1", x1)
                    .set("y1", y1)
                    .set("x2", x2)
                    .set("y2", y2)
                    .set("stroke", "#e4e4e4"),
            );
            grid.append(number.set("x", x).set("y", y));
        }
        grid
    }
}

/// A point's coordinates across and up the map.
fn upright(point: &[f64], meridian: Option<f64>) -> [f64; 2] {
    match meridian {
        Some(meridian) => [near(point[1], meridian), point[0]],
        None => [point[0], point.get(1).copied().unwrap_or(0.0)],
    }
}

/// The same longitude, within half a turn of `meridian`.
fn near(longitude: f64, meridian: f64) -> f64 {
    longitude - 360.0 * ((longitude - meridian) / 360.0).round_ties_even()
}

fn hundredths(pixels: f64) -> f64 {
    (pixels * 100.0).round() / 100.0
}
