//! A node's standing, set in a box that fits its lane.

use crate::Standing;
use crate::render::canvas::{Canvas, Font, Point, Vector};
use crate::render::picture::{Role, standing_lines};
use crate::render::room::Area;

pub(super) struct Plaque<'a> {
    pub node: usize,
    standing: &'a Standing,
    lines: Vec<String>,
    font: Font,
    pub size: Vector,
}

impl<'a> Plaque<'a> {
    /// Of a long state, it shows what differs from `before`.
    pub fn new(node: usize, standing: &'a Standing, before: Option<&Standing>, lane: f64) -> Self {
        let is_bold = Role::of(node, standing) == Role::Leading;
        let font = Font { size: 11.0, is_bold, ..Font::CENTRED };
        let most = if before.is_some() { 10 } else { 3 };
        let lines = standing_lines(standing, before, font, lane - 16.0, most);
        Self { node, standing, size: font.extent(&lines) + Vector::new(12.0, 3.0), lines, font }
    }

    /// Hangs it from `top`, in the colours of the node's role.
    pub fn draw(&self, canvas: &mut Canvas, top: Point) -> Area {
        let Self { node, standing, size, .. } = *self;
        let (fill, outline) = Role::of(node, standing).colours();
        let corner = top - Vector::x() * size.x / 2.0;
        canvas.group("standing", &format!("node {node} is {standing}"), |canvas| {
            canvas.rectangle(corner, size, fill, outline);
            canvas.paragraph(top + Vector::y() * 8.0, &self.lines, self.font);
        });
        Area::at(corner, size)
    }
}
