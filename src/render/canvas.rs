//! Shapes and text. Styles are plain attributes and nothing has an id, so that a picture looks the
//! same in a file, in a page and beside another picture.

use crate::text::printable;
use nalgebra::{Point2, Vector2};
use svg::Node;
use svg::node::Blob;
use svg::node::element::{Circle, Ellipse, Group, Path, Rectangle, SVG, Text, Title};
use textwrap::core::display_width;

pub(super) type Point = Point2<f64>;
pub(super) type Vector = Vector2<f64>;

pub(super) mod palette {
    pub const PAPER: &str = "#ffffff";
    pub const INK: &str = "#1f2933";
    pub const GREY: &str = "#6b7580";
    pub const BLUE: &str = "#3a76b8";
    pub const GOLD: &str = "#c98a00";
    pub const GREEN: &str = "#1b7f45";
    pub const PURPLE: &str = "#7443b5";
    pub const RED: &str = "#c4281c";
    pub const PALE_RED: &str = "#fde7e5";
    /// After Okabe and Ito, whose colours stay distinct with any kind of colour blindness.
    pub const SERIES: [&str; 7] =
        ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a6f00"];
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pen {
    pub colour: &'static str,
    pub width: f64,
    pub dashes: Option<&'static str>,
    pub opacity: f32,
}

impl Pen {
    pub const NONE: Self = Self::new("none", 0.0);

    pub const fn new(colour: &'static str, width: f64) -> Self {
        Self { colour, width, dashes: None, opacity: 1.0 }
    }

    pub const fn dashed(self) -> Self {
        Self { dashes: Some("4 3"), ..self }
    }
}

/// Which end of a text is at the point where it is put.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Font {
    pub size: f64,
    pub colour: &'static str,
    pub anchor: Anchor,
    pub is_bold: bool,
    /// Whether a rim of paper keeps it readable over lines.
    pub has_halo: bool,
}

impl Font {
    pub const PLAIN: Self = Self {
        size: 12.0,
        colour: palette::INK,
        anchor: Anchor::Start,
        is_bold: false,
        has_halo: false,
    };
    pub const CENTRED: Self = Self { anchor: Anchor::Middle, ..Self::PLAIN };
    pub const FLUSH_RIGHT: Self = Self { anchor: Anchor::End, ..Self::PLAIN };

    /// An estimate, since the viewer chooses the typeface.
    pub fn width(self, text: &str) -> f64 {
        display_width(text) as f64 * self.column()
    }

    /// The width and height of a paragraph.
    pub fn extent(self, lines: &[String]) -> Vector {
        let width = lines.iter().map(|line| self.width(line)).fold(0.0, f64::max);
        Vector::new(width, self.leading() * lines.len() as f64)
    }

    pub fn leading(self) -> f64 {
        self.size + 2.0
    }

    fn column(self) -> f64 {
        self.size * if self.is_bold { 0.58 } else { 0.53 }
    }

    /// `text` in at most `most` lines of `width`, with an ellipsis if it does not fit.
    pub fn wrap(self, text: &str, width: f64, most: usize) -> Vec<String> {
        let text = printable(text);
        let columns = (width / self.column()).round() as usize;
        let wrapped = textwrap::wrap(&text, columns.max(2));
        let mut lines: Vec<String> = wrapped.iter().take(most).map(|it| it.to_string()).collect();
        if wrapped.len() > most {
            let rest = format!("{} {}", wrapped[most - 1], wrapped[most]);
            let word = textwrap::core::Word::from(&rest[..]);
            let start = word.break_apart(columns.max(2) - 1).next().map_or("", |it| it.word);
            lines[most - 1] = format!("{}…", start.trim_end());
        }
        lines
    }

    /// `text` on one line of `width`.
    pub fn clip(self, text: &str, width: f64) -> String {
        self.wrap(text, width, 1).concat()
    }
}

/// A picture, drawn from the back to the front.
pub(crate) struct Canvas {
    size: Vector,
    description: String,
    /// Written out as they are drawn, which takes a fraction of the memory.
    shapes: Vec<Blob>,
}

impl Canvas {
    pub(super) fn new(width: f64, height: f64, description: String) -> Self {
        Self { size: Vector::new(width.ceil(), height.ceil()), description, shapes: Vec::new() }
    }

    pub fn svg(self) -> String {
        let (width, height) = (self.size.x, self.size.y);
        let paper = Rectangle::new().set("width", width).set("height", height);
        let document = SVG::new()
            .set("viewBox", (0, 0, width, height))
            .set("width", width)
            .set("height", height)
            .set("font-family", "Helvetica, Arial, sans-serif")
            .set("role", "img")
            .set("aria-label", printable(&self.description))
            .add(paper.set("fill", palette::PAPER));
        format!("{}\n", self.shapes.into_iter().fold(document, SVG::add))
    }

    /// Puts `other` underneath.
    pub(super) fn stack(&mut self, other: Self) {
        self.place(Vector::y() * self.size.y, other);
    }

    /// Puts `other` to the right.
    pub(super) fn beside(&mut self, other: Self) {
        self.place(Vector::x() * self.size.x, other);
    }

    fn place(&mut self, shift: Vector, other: Self) {
        let group = Group::new().set("transform", format!("translate({} {})", shift.x, shift.y));
        self.size = self.size.sup(&(shift + other.size));
        self.push(other.shapes.into_iter().fold(group, Group::add));
    }

    /// Hides whatever `draw` adds outside a rectangle.
    pub(super) fn clipped(&mut self, corner: Point, size: Vector, draw: impl FnOnce(&mut Self)) {
        let window = SVG::new().set("viewBox", (corner.x, corner.y, size.x, size.y));
        let window = window.set("x", corner.x).set("y", corner.y);
        self.gather(window.set("width", size.x).set("height", size.y), draw);
    }

    /// Makes one element of what `draw` adds. `tip` shows when the pointer rests on it.
    pub(super) fn group(&mut self, class: &str, tip: &str, draw: impl FnOnce(&mut Self)) {
        self.gather(tipped(class, tip), draw);
    }

    /// A group that belongs to one step, which a click in the page selects.
    pub(super) fn step_group(
        &mut self,
        step: usize,
        class: &str,
        tip: &str,
        draw: impl FnOnce(&mut Self),
    ) {
        self.gather(tipped(class, tip).set("data-step", step), draw);
    }

    fn gather(&mut self, mut parent: impl Node, draw: impl FnOnce(&mut Self)) {
        let first = self.shapes.len();
        draw(self);
        self.shapes.drain(first..).for_each(|shape| parent.append(shape));
        self.push(parent);
    }

    fn push(&mut self, shape: impl Node) {
        self.shapes.push(Blob::new(shape.to_string()));
    }

    pub(super) fn line(&mut self, points: &[Point], pen: Pen) {
        self.shape(Path::new().set("d", through(points)), "none", pen);
    }

    /// Many lines as one element, which keeps a file small. One of no length is a dot.
    pub(super) fn strokes(&mut self, ends: impl Iterator<Item = [Point; 2]>, pen: Pen) {
        let path = Path::new().set("d", ends.map(|ends| through(&ends)).collect::<String>());
        self.shape(path.set("stroke-linecap", "round"), "none", pen);
    }

    pub(super) fn polygon(&mut self, points: &[Point], fill: &str, pen: Pen) {
        self.shape(Path::new().set("d", through(points) + "Z"), fill, pen);
    }

    pub(super) fn arrow(&mut self, points: &[Point], pen: Pen) {
        self.line(points, pen);
        if let [.., before, tip] = *points {
            let back = direction(tip, before) * 8.0;
            let side = across(back) * 0.42;
            self.polygon(&[tip, tip + back + side, tip + back - side], pen.colour, Pen::NONE);
        }
    }

    pub(super) fn cross(&mut self, centre: Point, reach: f64, pen: Pen) {
        for arm in [Vector::new(reach, reach), Vector::new(reach, -reach)] {
            self.line(&[centre - arm, centre + arm], pen);
        }
    }

    pub(super) fn circle(&mut self, centre: Point, radius: f64, fill: &str, pen: Pen) {
        let circle = Circle::new().set("cx", round(centre.x)).set("cy", round(centre.y));
        self.shape(circle.set("r", round(radius)), fill, pen);
    }

    /// Turned clockwise by `degrees`, and filled with the pen's colour at an opacity of `tint`.
    pub(super) fn ellipse(&mut self, at: Point, radii: Vector, degrees: f64, tint: f64, pen: Pen) {
        let place = format!("translate({:.1} {:.1}) rotate({degrees:.1})", at.x, at.y);
        let ellipse = Ellipse::new().set("rx", radii.x as f32).set("ry", radii.y as f32);
        self.shape(ellipse.set("transform", place).set("fill-opacity", tint), pen.colour, pen);
    }

    pub(super) fn rectangle(&mut self, corner: Point, size: Vector, fill: &str, pen: Pen) {
        let rectangle = Rectangle::new().set("x", round(corner.x)).set("y", round(corner.y));
        let rectangle = rectangle.set("width", round(size.x)).set("height", round(size.y));
        self.shape(rectangle.set("rx", 5), fill, pen);
    }

    /// One line, level with `at`.
    pub(super) fn text(&mut self, at: Point, text: &str, font: Font) {
        let mut text = Text::new(printable(text))
            .set("x", round(at.x))
            .set("y", round(at.y + font.size * 0.35))
            .set("font-size", font.size);
        match font.anchor {
            Anchor::Start => {}
            Anchor::Middle => text.assign("text-anchor", "middle"),
            Anchor::End => text.assign("text-anchor", "end"),
        }
        if font.is_bold {
            text.assign("font-weight", "bold");
        }
        let mut halo = Pen::NONE;
        if font.has_halo {
            text = text.set("paint-order", "stroke").set("stroke-linejoin", "round");
            halo = Pen::new(palette::PAPER, 4.0);
        }
        self.shape(text, font.colour, halo);
    }

    /// Lines of text, of which the first is level with `at`.
    pub(super) fn paragraph(&mut self, at: Point, lines: &[String], font: Font) {
        for (line, index) in lines.iter().zip(0..) {
            self.text(at + Vector::y() * f64::from(index) * font.leading(), line, font);
        }
    }

    fn shape(&mut self, mut shape: impl Node, fill: &str, pen: Pen) {
        shape.assign("fill", fill);
        if pen != Pen::NONE {
            shape.assign("stroke", pen.colour);
            shape.assign("stroke-width", pen.width);
        }
        if pen.opacity < 1.0 {
            shape.assign("stroke-opacity", pen.opacity);
        }
        if let Some(dashes) = pen.dashes {
            shape.assign("stroke-dasharray", dashes);
        }
        self.push(shape);
    }
}

/// Of length one, or zero between equal points.
pub(super) fn direction(from: Point, to: Point) -> Vector {
    (to - from).try_normalize(1e-9).unwrap_or_default()
}

/// A quarter turn.
pub(super) fn across(vector: Vector) -> Vector {
    Vector::new(-vector.y, vector.x)
}

fn tipped(class: &str, tip: &str) -> Group {
    Group::new().set("class", class).add(Title::new(printable(tip)))
}

fn through(points: &[Point]) -> String {
    let commands = std::iter::once('M').chain(std::iter::repeat('L')).zip(points);
    commands.map(|(command, to)| format!("{command}{} {}", round(to.x), round(to.y))).collect()
}

fn round(length: f64) -> f64 {
    (length * 10.0).round() / 10.0
}
