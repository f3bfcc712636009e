//! The cluster with each node at its place, to scale, with x to the right and y up.

use super::scene::{STAGE, Scene};
use crate::render::canvas::{Canvas, Font, Pen, Point, Vector, palette};
use crate::render::scale::{bounds, round_numbers};
use crate::{Moment, Sketch, Standing};

const MARGIN: Vector = Vector::new(60.0, 44.0);
/// The strip along the bottom for the scale bar, and for any node that has no place.
const FOOT: f64 = 30.0;
const LABEL_WIDTH: f64 = 130.0;
const ESTIMATE: Pen = Pen::new(palette::PURPLE, 1.5);

/// `None` if no node has a place.
pub(super) fn draw(moments: &[Moment], step: usize) -> Option<Canvas> {
    let moment = &moments[step];
    let nodes = 0..moment.nodes.len();
    let read = |moment: &Moment, node: usize, field: fn(&Sketch) -> Option<[f64; 2]>| {
        let Standing::Up(sketch) = &moment.nodes[node] else { return None };
        // Anything larger could overflow on its way to the page.
        field(sketch).filter(|it| it.iter().all(|value| value.abs() < 1e100)).map(Point::from)
    };
    // A node that is down is where it was last seen.
    let place = |node| moments[..=step].iter().rev().find_map(|it| read(it, node, |it| it.place));
    let places: Vec<_> = nodes.clone().map(place).collect();
    let estimates: Vec<_> = nodes.map(|node| read(moment, node, |it| it.estimate)).collect();
    places.iter().flatten().next()?;
    let frame = Frame::around(places.iter().chain(&estimates).flatten().copied())?;

    let radius = if places.len() > 20 { 7.0 } else { 11.0 };
    let unplaced = places.iter().filter(|place| place.is_none()).count() as f64;
    let mut bench = Point::new(STAGE.x, STAGE.y - FOOT / 2.0);
    let spots = places.iter().map(|place| match place {
        Some(place) => frame.project(*place),
        None => {
            bench.x -= (STAGE.x / 3.0 / unplaced).min(2.5 * radius);
            bench
        }
    });
    let scene = Scene { moment, spots: spots.collect(), radius };
    let mut canvas = scene.draw();
    if unplaced > 0.0 {
        canvas.text(bench - Vector::x() * (radius + 56.0), "no place:", Font::PLAIN);
    }

    for (node, estimate) in estimates.iter().enumerate() {
        let Some(estimate) = estimate else { continue };
        let (spot, believed) = (scene.spots[node], frame.project(*estimate));
        let tip = format!("node {node} believes that it is at ({}, {})", estimate.x, estimate.y);
        canvas.group("estimate", &tip, |canvas| {
            let way = believed - spot;
            if way.norm() > radius {
                canvas.line(&[spot + way.normalize() * radius, believed], ESTIMATE.dashed());
                diamond(canvas, believed, 6.0);
            } else {
                diamond(canvas, believed, 1.6 * radius);
            }
        });
    }
    if estimates.iter().any(Option::is_some) {
        let at = Point::new(STAGE.x + 16.0, STAGE.y - 8.0);
        diamond(&mut canvas, at, 6.0);
        canvas.text(at + Vector::x() * 12.0, "where a node believes it is", Font::PLAIN);
    }
    label(&mut canvas, &scene);
    frame.scale_bar(&mut canvas);
    Some(canvas)
}

fn diamond(canvas: &mut Canvas, centre: Point, reach: f64) {
    let corners = [Vector::x(), Vector::y(), -Vector::x(), -Vector::y()];
    canvas.polygon(&corners.map(|corner| centre + corner * reach), "none", ESTIMATE);
}

/// Puts each node's words next to it, where there is room. They remain as tips.
fn label(canvas: &mut Canvas, scene: &Scene) {
    let font = Font { size: 11.0, has_halo: true, ..Font::CENTRED };
    let mut taken: Vec<_> =
        scene.spots.iter().map(|&it| (it, Vector::repeat(scene.radius))).collect();
    taken.push((Point::new(70.0, STAGE.y - 10.0), Vector::new(70.0, 10.0))); // The scale bar.
    let tokens = scene.moment.in_flight.iter().map(|it| scene.token(it.from, it.to));
    taken.extend(tokens.map(|token| (token, Vector::repeat(7.0))));
    for (spot, standing) in scene.spots.iter().zip(&scene.moment.nodes) {
        let lines = font.wrap(&standing.to_string(), LABEL_WIDTH, 3);
        let reach = font.extent(&lines) / 2.0;
        let x = spot.x.clamp(reach.x + 2.0, STAGE.x - reach.x);
        let is_free = |at: &Point| {
            let is_apart =
                |&(other, size): &(Point, Vector)| ((at - other).abs() - reach - size).max() >= 0.0;
            (at.coords - reach).min() >= 0.0
                && (STAGE - at.coords - reach).min() >= -0.01
                && taken.iter().all(is_apart)
        };
        // Lines mostly lead towards the middle, so the other side is tried first.
        let outward = (spot.y - (STAGE.y - FOOT) / 2.0).signum();
        let gap = reach.add_scalar(scene.radius + 5.0);
        let over = [outward, -outward].map(|side| Point::new(x, spot.y + side * gap.y));
        let beside = [-1.0, 1.0].map(|side| spot + Vector::x() * side * gap.x);
        if let Some(at) = over.into_iter().chain(beside).find(is_free) {
            canvas.paragraph(at - Vector::y() * (reach.y - font.leading() / 2.0), &lines, font);
            taken.push((at, reach));
        }
    }
}

/// One scale for both axes.
struct Frame {
    centre: Point,
    pixels_per_unit: f64,
}

impl Frame {
    fn around(points: impl Iterator<Item = Point>) -> Option<Self> {
        let (low, high) = bounds(points)?;
        let room = STAGE - 2.0 * MARGIN - Vector::y() * FOOT;
        let scale = room.component_div(&(high - low)).min();
        let pixels_per_unit = if scale.is_finite() { scale } else { 1.0 };
        Some(Self { centre: nalgebra::center(&low, &high), pixels_per_unit })
    }

    fn project(&self, place: Point) -> Point {
        let offset = (place - self.centre) * self.pixels_per_unit;
        Point::new(STAGE.x / 2.0 + offset.x, (STAGE.y - FOOT) / 2.0 - offset.y)
    }

    /// A bar of 1, 2 or 5 times a power of ten.
    fn scale_bar(&self, canvas: &mut Canvas) {
        let most = 100.0 / self.pixels_per_unit;
        let units = round_numbers(most).take_while(|&it| it <= most).last().unwrap_or(most);
        let start = Point::new(12.0, STAGE.y - 10.0);
        let (end, tick) = (start + Vector::x() * units * self.pixels_per_unit, Vector::y() * 5.0);
        let words = (units as f32).to_string();
        canvas.group("scale", &format!("this length is {words}"), |canvas| {
            canvas.line(&[start - tick, start, end, end - tick], Pen::new(palette::INK, 1.0));
            canvas.text(end + Vector::new(6.0, -3.0), &words, Font::PLAIN);
        });
    }
}
