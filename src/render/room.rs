//! Finding places for labels where they cover nothing.

use super::canvas::{Anchor, Canvas, Font, Pen, Point, Vector, palette};
use rustc_hash::FxHashMap;
use std::f64::consts::TAU;
use std::ops::RangeInclusive;

/// An upright rectangle.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub centre: Point,
    /// Half of its width and height.
    pub reach: Vector,
}

impl Area {
    pub fn at(corner: Point, size: Vector) -> Self {
        Self { centre: corner + size / 2.0, reach: size / 2.0 }
    }

    pub fn around(centre: Point, reach: f64) -> Self {
        Self { centre, reach: Vector::repeat(reach) }
    }

    fn overlaps(self, other: Self) -> bool {
        ((self.centre - other.centre).abs() - self.reach - other.reach).max() < 0.0
    }

    fn is_within(self, other: Self) -> bool {
        ((self.centre - other.centre).abs() + self.reach - other.reach).max() <= 0.0
    }

    fn is_crossed_by(self, line: [Point; 2]) -> bool {
        let along = line[1] - line[0];
        self.overlaps(Self::spanning(line))
            && along.perp(&(self.centre - line[0])).abs() <= self.reach.dot(&along.yx().abs())
    }

    fn spanning([from, to]: [Point; 2]) -> Self {
        Self::at(from.inf(&to), (to - from).abs())
    }

    fn bands(self) -> RangeInclusive<i32> {
        let band = |side: f64| ((self.centre.y + side * self.reach.y) / 64.0) as i32;
        band(-1.0)..=band(1.0)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Obstacle<'a> {
    Mark(Area),
    Words(Area),
    /// Only its own name may be written on it.
    Line([Point; 2], Option<&'a str>),
}

/// What is to be written by a mark.
pub(super) struct Label {
    pub mark: Area,
    pub lines: Vec<String>,
    pub font: Font,
}

/// A part of a picture, and what is in it so far.
pub(super) struct Room<'a> {
    bounds: Area,
    /// By height, since a diagram can have a hundred thousand rows.
    bands: FxHashMap<i32, Vec<Obstacle<'a>>>,
}

impl<'a> Room<'a> {
    pub fn new(bounds: Area) -> Self {
        Self { bounds, bands: FxHashMap::default() }
    }

    pub fn add(&mut self, obstacle: Obstacle<'a>) {
        let area = match obstacle {
            Obstacle::Mark(area) | Obstacle::Words(area) => area,
            Obstacle::Line(line, _) => Area::spanning(line),
        };
        area.bands().for_each(|band| self.bands.entry(band).or_default().push(obstacle));
    }

    fn near(&self, area: Area) -> impl Iterator<Item = Obstacle<'a>> {
        area.bands().filter_map(|band| self.bands.get(&band)).flatten().copied()
    }

    /// Whether `area` is free for the name of `owner`.
    pub fn is_free(&self, area: Area, owner: &str) -> bool {
        area.is_within(self.bounds)
            && self.near(area).all(|obstacle| match obstacle {
                Obstacle::Mark(other) | Obstacle::Words(other) => !area.overlaps(other),
                Obstacle::Line(line, name) => name == Some(owner) || !area.is_crossed_by(line),
            })
    }

    /// Writes each label near its mark, with a leader to it if that is not right beside it. One that
    /// finds no room is left out.
    pub fn label(&mut self, canvas: &mut Canvas, labels: &[Label]) {
        labels.iter().for_each(|label| self.add(Obstacle::Mark(label.mark)));
        for label in labels {
            // Close to a crowd, the first labels would wall the rest in.
            let crowd =
                labels.iter().filter(|it| (it.mark.centre - label.mark.centre).norm() < 30.0);
            self.place(canvas, label, crowd.count() / 3);
        }
    }

    fn place(&mut self, canvas: &mut Canvas, label: &Label, first_ring: usize) {
        let Label { mark, ref lines, font } = *label;
        let reach = font.extent(lines) / 2.0 + Vector::x() * 2.0;
        // Lines mostly lead towards the middle, so the other side is tried first.
        let outward = (mark.centre.y - self.bounds.centre.y).signum();
        // Only straight above, below or beside a mark is it plain whose label this is.
        let turns = |ring| (0..if ring == 0 { 4 } else { 32 }).map(move |turn: u8| (ring, turn));
        let spots = (first_ring..first_ring + 12).flat_map(turns).map(|(ring, turn)| {
            // Reversed bits give the halves of a circle first, then the quarters, and so on.
            let (sin, cos) = (TAU * f64::from(turn.reverse_bits()) / 256.0).sin_cos();
            let way = Vector::new(sin, cos * outward);
            let corner = way / way.amax();
            let edge = mark.centre
                + corner.component_mul(&mark.reach.add_scalar(2.0))
                + way * 14.0 * ring as f64;
            let area = Area { centre: edge + corner.component_mul(&reach), reach };
            (area, (ring > 0).then_some([mark.centre + way * mark.reach.x, edge]))
        });
        let is_clear = |leader: [Point; 2]| {
            let is_struck =
                |it| matches!(it, Obstacle::Words(words) if words.is_crossed_by(leader));
            !self.near(Area::spanning(leader)).any(is_struck)
        };
        let mut spots = spots.filter(|&(area, _)| self.is_free(area, ""));
        let Some((area, leader)) = spots.find(|(_, leader)| leader.is_none_or(is_clear)) else {
            return;
        };
        if let Some(leader) = leader {
            canvas.line(&leader, Pen::new(palette::GREY, 0.7));
            self.add(Obstacle::Line(leader, None));
        }
        self.write(canvas, area, lines, font);
    }

    /// Fills `area` with `lines`, and keeps later labels off it.
    pub fn write(&mut self, canvas: &mut Canvas, area: Area, lines: &[String], font: Font) {
        let first = area.centre - Vector::y() * (area.reach.y - font.leading() / 2.0);
        canvas.paragraph(first, lines, Font { anchor: Anchor::Middle, has_halo: true, ..font });
        self.add(Obstacle::Words(area));
    }
}
