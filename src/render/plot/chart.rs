//! A titled grid with two numbered axes.

use crate::render::canvas::{Canvas, Font, Pen, Point, Vector, palette};
use crate::render::scale::round_numbers;
use crate::render::simulation::figure;

/// The top left corner of the grid.
pub(super) const CORNER: Point = Point::new(90.0, 70.0);
const LEAST_TICK_GAP: f64 = 80.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Linear,
    /// Linear, but numbered from -180 to 180 wherever it starts.
    Longitude,
    /// From one power of ten to another.
    Logarithmic,
}

pub(super) struct Axis<'a> {
    pub name: &'a str,
    pub scale: Scale,
    pub low: f64,
    pub high: f64,
    pub pixels: f64,
}

impl Axis<'_> {
    /// How many pixels `value` is from the low end.
    fn offset(&self, value: f64) -> f64 {
        let warp = |it: f64| if self.scale == Scale::Logarithmic { it.log10() } else { it };
        self.pixels * (warp(value) - warp(self.low)) / (warp(self.high) - warp(self.low))
    }

    /// The offset and number of each line of the grid.
    fn ticks(&self) -> Vec<(f64, String)> {
        let is_inside = |&value: &f64| self.offset(value) < self.pixels + 0.5;
        if self.scale == Scale::Logarithmic {
            let stride = if self.high > 500.0 * self.low { 3 } else { 1 };
            let values = round_numbers(self.low).step_by(stride).take_while(is_inside);
            return values.map(|value| (self.offset(value), figure(value))).collect();
        }
        let least = (self.high - self.low) * LEAST_TICK_GAP / self.pixels;
        let step = round_numbers(least).find(|&step| step >= least).unwrap_or(least);
        // A step must divide the globe.
        let step = if self.scale == Scale::Longitude && step == 50.0 { 60.0 } else { step };
        let decimals = (-step.log10()).ceil().clamp(0.0, 15.0) as usize;
        let values = (0..=10).map(|count| ((self.low / step).ceil() + f64::from(count)) * step);
        let shown = |value| if self.scale == Scale::Longitude { near(value, 0.0) } else { value };
        let tick = |value| (self.offset(value), format!("{:.decimals$}", shown(value)));
        values.take_while(is_inside).map(tick).collect()
    }
}

pub(super) struct Chart<'a> {
    pub across: Axis<'a>,
    pub up: Axis<'a>,
}

impl Chart<'_> {
    pub fn size(&self) -> Vector {
        Vector::new(self.across.pixels, self.up.pixels)
    }

    pub fn pixel(&self, values: Point) -> Point {
        let (x, y) = (self.across.offset(values.x), self.up.offset(values.y));
        CORNER + Vector::new(x, self.up.pixels - y)
    }

    /// The chart with nothing on it.
    pub fn draw(&self, title: &str) -> Canvas {
        let (end, rule) = (CORNER + self.size(), Pen::new("#e4e4e4", 1.0));
        let mut canvas = Canvas::new(end.x + 30.0, end.y + 55.0, title.into());
        canvas.text(Point::new(CORNER.x, 28.0), title, Font { size: 16.0, ..Font::PLAIN });
        for (offset, number) in self.across.ticks() {
            let x = CORNER.x + offset;
            canvas.line(&[Point::new(x, CORNER.y), Point::new(x, end.y)], rule);
            canvas.text(Point::new(x, end.y + 14.0), &number, Font::CENTRED);
        }
        for (offset, number) in self.up.ticks() {
            let y = end.y - offset;
            canvas.line(&[Point::new(CORNER.x, y), Point::new(end.x, y)], rule);
            canvas.text(Point::new(CORNER.x - 8.0, y), &number, Font::FLUSH_RIGHT);
        }
        let middle = nalgebra::center(&CORNER, &end);
        canvas.text(Point::new(middle.x, end.y + 36.0), self.across.name, Font::CENTRED);
        canvas.text(Point::new(8.0, middle.y), self.up.name, Font::PLAIN);
        canvas.rectangle(CORNER, self.size(), "none", Pen::new(palette::GREY, 1.0));
        canvas
    }
}

/// The same longitude, within half a turn of `meridian`.
pub(super) fn near(longitude: f64, meridian: f64) -> f64 {
    longitude - 360.0 * ((longitude - meridian) / 360.0).round_ties_even()
}
