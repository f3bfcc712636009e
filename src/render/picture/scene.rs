//! The cluster at one moment, once each node has been given a spot.

use super::Role;
use super::cuts::Cuts;
use crate::render::canvas::{Canvas, Font, Pen, Point, Vector, across, direction, palette};
use crate::text::list;
use crate::{Envelope, Moment, Sketch, Standing};
use indexmap::{IndexMap, IndexSet};

/// The part of the picture that holds the nodes. The key is to the right of it.
pub(super) const STAGE: Vector = Vector::new(460.0, 290.0);
/// Beyond this the words would run into each other. They remain as tips.
pub(super) const MOST_NODES_WITH_WORDS: usize = 16;
const KEY_WIDTH: f64 = 250.0;
const CHANNEL_ASIDE: f64 = 9.0;
const LINE: f64 = 17.0;
const SIDE_TINTS: [&str; 4] = ["#fbd9c4", "#c9ead9", "#e4d7f5", "#f3edb9"];

const FOLLOWS: Pen = Pen::new(palette::BLUE, 1.5);
const RELIES: Pen = Pen::new(palette::GREEN, 1.2);
const CUT: Pen = Pen::new(palette::RED, 1.5).dashed();
const TRAVELS: Pen = Pen::new(palette::INK, 1.0);

/// Where the next line of the key goes.
pub(super) struct Key(Point);

impl Default for Key {
    fn default() -> Self {
        Self(Point::new(STAGE.x + 8.0, 18.0))
    }
}

impl Key {
    /// Adds `words`, and returns the middle of the space for what they explain.
    pub fn add(&mut self, canvas: &mut Canvas, words: &str) -> Point {
        let at = self.0;
        self.0.y += LINE;
        canvas.group("key", words, |canvas| {
            let words = Font::PLAIN.clip(words, KEY_WIDTH - 44.0);
            canvas.text(at + Vector::x() * 42.0, &words, Font::PLAIN);
        });
        at + Vector::x() * 17.0
    }
}

pub(super) struct Scene<'a> {
    pub moment: &'a Moment,
    pub spots: Vec<Point>,
    pub radius: f64,
}

impl Scene<'_> {
    pub fn blank(&self) -> Canvas {
        Canvas::new(STAGE.x + KEY_WIDTH, STAGE.y, self.moment.cluster())
    }

    /// Draws everything but the nodes' words, and returns the lines between nodes.
    pub fn draw(&self, canvas: &mut Canvas, mut key: Key) -> Vec<[Point; 2]> {
        let cuts = Cuts::new(self.spots.len(), &self.moment.cuts);
        self.sides(canvas, &mut key, &cuts.sides);
        let lines = self.links(canvas, &mut key, cuts);
        (0..self.spots.len()).for_each(|node| self.node(canvas, node));
        for title in IndexSet::<_>::from_iter(self.sketches().filter_map(|(_, it)| it.title)) {
            let at = key.add(canvas, title);
            body(canvas, at, 6.0, true, (palette::PAPER, Pen::new(palette::INK, 1.5)));
        }
        self.messages(canvas, key.0 + Vector::y() * 6.0);
        lines
    }

    pub fn sketches(&self) -> impl Iterator<Item = (usize, &Sketch)> {
        self.moment.nodes.iter().enumerate().filter_map(|(node, standing)| match standing {
            Standing::Up(sketch) => Some((node, sketch)),
            _ => None,
        })
    }

    /// A patch of colour under each side of a partition.
    fn sides(&self, canvas: &mut Canvas, key: &mut Key, sides: &[Vec<usize>]) {
        for (side, tint) in sides.iter().zip(SIDE_TINTS.into_iter().cycle()) {
            let (words, spots) = (list(side), side.iter().map(|&node| self.spots[node]));
            let words = format!("cut off together: {words}");
            canvas.group("side", &words, |canvas| {
                let joins = spots.clone().zip(spots.clone().skip(1)).map(<[_; 2]>::from);
                canvas.strokes(joins, Pen::new(tint, self.radius));
                canvas
                    .strokes(spots.map(|spot| [spot; 2]), Pen::new(tint, 2.0 * self.radius + 18.0));
            });
            let at = key.add(canvas, &words);
            canvas.circle(at, 7.0, tint, Pen::NONE);
        }
    }

    fn links(
        &self,
        canvas: &mut Canvas,
        key: &mut Key,
        Cuts { both_ways, one_way, .. }: Cuts,
    ) -> Vec<[Point; 2]> {
        let mut lines = Vec::new();
        let follows = self.sketches().filter_map(|(node, it)| Some([node, it.coordinator?.into()]));
        let relies = self.sketches().flat_map(|(node, sketch)| {
            sketch.relies_on.iter().map(move |&other| [node, other.into()])
        });
        let arrow: fn(&mut Canvas, &[Point], Pen) = Canvas::arrow;
        for (words, draw, pen, aside, mut links) in [
            ("follows", arrow, FOLLOWS, 0.0, follows.collect::<Vec<_>>()),
            ("relies on", arrow, RELIES, -3.0, relies.collect()),
            ("is cut both ways from", Canvas::line, CUT, 5.0, both_ways),
            ("is cut one way, towards", arrow, CUT, 5.0, one_way),
        ] {
            let link = |canvas: &mut Canvas, (start, end): (Point, Point)| {
                draw(canvas, &[start, end], pen);
                if pen == CUT {
                    canvas.cross(start + (end - start) * 0.45, 4.0, Pen::new(palette::RED, 2.0));
                }
            };
            links.retain(|&[from, to]| from != to && from.max(to) < self.spots.len());
            for &[from, to] in &links {
                let tip = format!("{from} {words} {to}");
                let ends = self.between(from, to, aside);
                canvas.group("link", &tip, |canvas| link(canvas, ends));
                lines.push(ends.into());
            }
            if !links.is_empty() {
                let (at, half) = (key.add(canvas, words), Vector::x() * 17.0);
                link(canvas, (at - half, at + half));
            }
        }
        lines
    }

    fn node(&self, canvas: &mut Canvas, node: usize) {
        let (spot, standing) = (self.spots[node], &self.moment.nodes[node]);
        let role = Role::of(node, standing);
        let has_title = matches!(standing, Standing::Up(Sketch { title: Some(_), .. }));
        let (fill, mut outline) = role.colours();
        if has_title {
            outline = Pen::new(palette::INK, 1.5);
        }
        canvas.group("node", &format!("node {node} is {standing}"), |canvas| {
            if role == Role::Leading {
                body(
                    canvas,
                    spot,
                    self.radius + 3.5,
                    has_title,
                    (palette::PAPER, role.colours().1),
                );
            }
            body(canvas, spot, self.radius, has_title, (fill, outline));
            if role == Role::Down {
                canvas.cross(spot, self.radius * 0.7, Pen::new(palette::RED, 1.0));
            }
            let size = self.radius.clamp(5.0, 15.0).round();
            let font = Font { size, is_bold: true, has_halo: role == Role::Down, ..Font::CENTRED };
            canvas.text(spot, &node.to_string(), font);
        });
    }

    /// A lettered token on each busy channel, and from `at` down a list of what each stands for.
    fn messages(&self, canvas: &mut Canvas, mut at: Point) {
        let mut channels = IndexMap::<_, Vec<&str>>::new();
        for Envelope { from, to, message } in &self.moment.in_flight {
            channels.entry((*from, *to)).or_default().push(message);
        }
        let heading = if channels.is_empty() { "Nothing in flight" } else { "In flight" };
        canvas.text(at, heading, Font { is_bold: true, ..Font::PLAIN });
        let listed = ((STAGE.y - at.y) / LINE - 1.5) as usize;
        let token = |canvas: &mut Canvas, at, letter: char| {
            canvas.circle(at, 7.0, palette::INK, Pen::NONE);
            let font = Font { size: 10.0, colour: palette::PAPER, is_bold: true, ..Font::CENTRED };
            canvas.text(at, &letter.to_string(), font);
        };
        for (index, (&(from, to), messages)) in channels.iter().enumerate() {
            let words = format!("{from} to {to}: {}", messages.join(", "));
            let (start, end) = self.between(from, to, CHANNEL_ASIDE);
            let (spot, onward) = (self.token(from, to), direction(start, end));
            canvas.group("in-flight", &words, |canvas| {
                canvas.line(&[start, end], Pen::new("#c3cad1", 1.0));
                canvas.arrow(&[spot, spot + onward * 20.0], TRAVELS);
                match ('a'..='z').take(listed).nth(index) {
                    Some(letter) => {
                        at.y += LINE;
                        token(canvas, spot, letter);
                        token(canvas, at + Vector::x() * 7.0, letter);
                        let words = Font::PLAIN.clip(&words, KEY_WIDTH - 30.0);
                        canvas.text(at + Vector::x() * 19.0, &words, Font::PLAIN);
                    }
                    None => canvas.circle(spot, 3.0, palette::INK, Pen::NONE),
                }
            });
        }
        if let Some(more @ 1..) = channels.len().checked_sub(listed) {
            canvas.text(at + Vector::y() * LINE, &format!("and on {more} more links"), Font::PLAIN);
        }
    }

    /// Where the messages from one node to another are drawn.
    pub fn token(&self, from: usize, to: usize) -> Point {
        let (start, end) = self.between(from, to, CHANNEL_ASIDE);
        start + (end - start) * 0.3
    }

    /// The way from the rim of one node to that of another, moved `aside` so that the two
    /// directions do not cover each other.
    fn between(&self, from: usize, to: usize, aside: f64) -> (Point, Point) {
        let (start, end) = (self.spots[from], self.spots[to]);
        if from == to {
            let beside = start + Vector::y() * (self.radius + aside);
            return (beside, beside);
        }
        let onward = direction(start, end);
        let rim = onward * (self.radius + 4.0).min((end - start).norm() * 0.4);
        let aside = across(onward) * aside;
        (start + rim + aside, end - rim + aside)
    }
}

fn body(canvas: &mut Canvas, at: Point, reach: f64, is_square: bool, (fill, pen): (&str, Pen)) {
    if is_square {
        let corners = [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]];
        canvas.polygon(&corners.map(|corner| at + Vector::from(corner) * reach), fill, pen);
    } else {
        canvas.circle(at, reach, fill, pen);
    }
}
