//! The cluster with each node at its place, to scale, with x to the right and y up.

use super::scene::{Key, MOST_NODES_WITH_WORDS, STAGE, Scene};
use crate::render::canvas::{Canvas, Font, Pen, Point, Vector, direction, palette};
use crate::render::room::{Area, Label, Obstacle, Room};
use crate::render::scale::{bounds, round_numbers};
use crate::{Moment, Sketch, Standing};

const MARGIN: Vector = Vector::new(60.0, 44.0);
/// The strip along the bottom for the scale bar, and for any node that has no place.
const FOOT: f64 = 30.0;
const LABEL_WIDTH: f64 = 150.0;
const ESTIMATE: Pen = Pen::new(palette::PURPLE, 1.5);
const RANGE: Pen = Pen::new("#b79ad9", 1.0);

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
    let (mut canvas, mut key) = (scene.blank(), Key::default());
    let believed = |node: usize| estimates.get(node)?.map(|estimate| frame.project(estimate));
    let is_astray =
        |node: usize| believed(node).is_some_and(|it| (it - scene.spots[node]).norm() > radius);

    // The circles of all nodes at once would explain nothing.
    let in_question =
        |&(node, _): &(usize, _)| is_astray(node) || moment.event.node() == Some(node);
    let ranges = scene.sketches().filter(in_question).flat_map(|(node, sketch)| {
        sketch.ranges.iter().map(move |&(anchor, range)| (node, usize::from(anchor), range))
    });
    let circles = ranges.filter_map(|(node, anchor, range)| {
        let centre = believed(anchor).or(places.get(anchor)?.map(|place| frame.project(place)))?;
        let tip = format!("node {node} is {range:.1} from node {anchor}");
        Some((tip, centre, range * frame.pixels_per_unit))
    });
    let circles: Vec<_> = circles.filter(|&(.., radius)| (0.0..1e6).contains(&radius)).collect();
    if !circles.is_empty() {
        canvas.clipped(Point::origin(), STAGE - Vector::y() * FOOT, |canvas| {
            for (tip, centre, radius) in circles {
                canvas.group("range", &tip, |canvas| canvas.circle(centre, radius, "none", RANGE));
            }
        });
        let at = key.add(&mut canvas, "distance to a node it relies on");
        canvas.circle(at, 7.0, "none", RANGE);
    }

    let mut beliefs = Vec::new();
    for (node, estimate) in estimates.iter().enumerate() {
        let Some(estimate) = estimate else { continue };
        let (spot, mark) =
            (scene.spots[node], Area::around(frame.project(*estimate), 1.7 * radius));
        let tip = format!("node {node} believes that it is at ({}, {})", estimate.x, estimate.y);
        canvas.group("estimate", &tip, |canvas| {
            if is_astray(node) {
                canvas.arrow(
                    &[spot, mark.centre + direction(mark.centre, spot) * mark.reach.x],
                    ESTIMATE.dashed(),
                );
                beliefs.push((node, mark));
            }
            diamond(canvas, mark, if is_astray(node) { "#eadffa" } else { "none" });
        });
    }
    if estimates.iter().any(Option::is_some) {
        let at = key.add(&mut canvas, "where a node believes it is");
        diamond(&mut canvas, Area::around(at, 7.0), "none");
    }
    let links = scene.draw(&mut canvas, key);
    if unplaced > 0.0 {
        canvas.text(bench - Vector::x() * (radius + 56.0), "no place:", Font::PLAIN);
    }
    label(&mut canvas, &scene, &links, &beliefs);
    frame.scale_bar(&mut canvas);
    Some(canvas)
}

fn diamond(canvas: &mut Canvas, Area { centre, reach }: Area, fill: &str) {
    let corners = [Vector::x(), Vector::y(), -Vector::x(), -Vector::y()];
    canvas.polygon(&corners.map(|corner| centre + corner * reach.x), fill, ESTIMATE);
}

/// Names each wrong belief, and then gives the nodes their words: in a large cluster, only the one
/// that has just acted.
fn label(canvas: &mut Canvas, scene: &Scene, links: &[[Point; 2]], beliefs: &[(usize, Area)]) {
    let (moment, font) = (scene.moment, Font { size: 11.0, ..Font::PLAIN });
    let body = |node: usize| Area::around(scene.spots[node], scene.radius + 3.0);
    let tokens = moment.in_flight.iter().map(|it| Area::around(scene.token(it.from, it.to), 7.0));
    let mut room = Room::new(Area::at(Point::origin(), STAGE - Vector::y() * FOOT * 0.7));
    (0..moment.nodes.len()).map(body).chain(tokens).for_each(|it| room.add(Obstacle::Mark(it)));
    links.iter().for_each(|&link| room.add(Obstacle::Line(link, None)));

    let is_told =
        |node| moment.nodes.len() <= MOST_NODES_WITH_WORDS || moment.event.node() == Some(node);
    let beliefs = beliefs.iter().filter(|it| is_told(it.0)).map(|&(node, mark)| Label {
        mark,
        lines: vec![format!("{node} believes it is here")],
        font: Font { colour: palette::PURPLE, is_bold: true, ..font },
    });
    let words = (0..moment.nodes.len()).filter(|&node| is_told(node)).map(|node| {
        let lines = font.wrap(&format!("{node} is {}", moment.nodes[node]), LABEL_WIDTH, 4);
        Label { mark: body(node), lines, font }
    });
    room.label(canvas, &Vec::from_iter(beliefs.chain(words)));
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
