//! The cluster with its nodes in a circle, clockwise by id.

use super::scene::{Key, MOST_NODES_WITH_WORDS, STAGE, Scene};
use super::standing_lines;
use crate::Moment;
use crate::render::canvas::{Anchor, Canvas, Font, Point, Vector};
use std::f64::consts::TAU;

const RADIUS: f64 = 105.0;

pub(super) fn draw(moment: &Moment, start: &Moment) -> Canvas {
    let nodes = moment.nodes.len();
    // Starting half a turn of one node from the top keeps that spot free of words.
    let outward = |node| {
        let (sin, cos) = (TAU * (node as f64 - 0.5) / nodes as f64).sin_cos();
        Vector::new(sin, -cos)
    };
    let spots = (0..nodes).map(|node| Point::from(STAGE / 2.0) + outward(node) * RADIUS).collect();
    let radius = (0.36 * TAU * RADIUS / nodes as f64).min(17.0);
    let scene = Scene { moment, spots, radius };

    let mut canvas = scene.blank();
    scene.draw(&mut canvas, Key::default());
    for (node, standing) in
        moment.nodes.iter().enumerate().filter(|_| nodes <= MOST_NODES_WITH_WORDS)
    {
        let (spot, side, gap) = (scene.spots[node], outward(node).x, radius + 8.0);
        let (anchor, at, width, most) = if side.abs() < 0.01 {
            (Anchor::Middle, spot + Vector::y() * (gap + 4.0), STAGE.x - 20.0, 1)
        } else {
            let anchor = if side > 0.0 { Anchor::Start } else { Anchor::End };
            let width = STAGE.x / 2.0 - side.abs() * RADIUS - gap;
            let most = match nodes {
                ..=4 => 6,
                5..=8 => 3,
                _ => 1,
            };
            (anchor, spot + Vector::x() * gap.copysign(side), width, most)
        };
        let font = Font { anchor, has_halo: true, ..Font::PLAIN };
        let lines = standing_lines(standing, Some(&start.nodes[node]), font, width, most);
        canvas.paragraph(at - Vector::y() * 7.0 * (lines.len() - 1) as f64, &lines, font);
    }
    canvas
}
