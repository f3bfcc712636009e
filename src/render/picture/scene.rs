//! The cluster at one moment, once each node has been given a spot.

use super::Role;
use crate::render::canvas::{Canvas, Font, Pen, Point, Vector, across, direction, palette};
use crate::{Envelope, Moment, Standing};
use indexmap::IndexMap;

/// The part of the picture that holds the nodes. The key is to the right of it.
pub(super) const STAGE: Vector = Vector::new(460.0, 290.0);
const KEY_WIDTH: f64 = 220.0;
const CHANNEL_ASIDE: f64 = 9.0;
const LINE: f64 = 17.0;
const MOST_CHANNELS_LISTED: usize = 11;

const FOLLOWS: Pen = Pen::new(palette::BLUE, 1.5);
const RELIES: Pen = Pen::new(palette::GREEN, 1.2);
const CUT: Pen = Pen::new(palette::RED, 1.5).dashed();
const TRAVELS: Pen = Pen::new(palette::INK, 1.0);

pub(super) struct Scene<'a> {
    pub moment: &'a Moment,
    pub spots: Vec<Point>,
    pub radius: f64,
}

impl Scene<'_> {
    /// Draws everything but the nodes' words.
    pub fn draw(&self) -> Canvas {
        let mut canvas = Canvas::new(STAGE.x + KEY_WIDTH, STAGE.y, self.moment.cluster());
        let mut key = Vec::new();
        let roles = || self.moment.nodes.iter().enumerate().map(|(it, state)| Role::of(it, state));

        let follows = roles().enumerate().filter_map(|(node, role)| match role {
            Role::Following(coordinator) => Some([node, coordinator]),
            _ => None,
        });
        let relies = self.moment.nodes.iter().enumerate().flat_map(|(node, standing)| {
            let others =
                if let Standing::Up(sketch) = standing { &sketch.relies_on[..] } else { &[] };
            others.iter().map(move |&other| [node, other.into()])
        });
        for (words, pen, aside, links) in [
            ("follows", FOLLOWS, 0.0, follows.collect::<Vec<_>>()),
            ("relies on", RELIES, -3.0, relies.collect()),
            ("cannot reach", CUT, 5.0, self.moment.cuts.clone()),
        ] {
            let exists = |&[from, to]: &[usize; 2]| from != to && from.max(to) < self.spots.len();
            let links: Vec<_> = links.into_iter().filter(exists).collect();
            for &[from, to] in &links {
                let (start, end) = self.between(from, to, aside);
                let tip = format!("{from} {words} {to}");
                canvas.group("link", &tip, |canvas| link(canvas, start, end, pen));
            }
            key.extend((!links.is_empty()).then_some((words, pen)));
        }
        for (role, node) in roles().zip(0..) {
            self.node(&mut canvas, node, role);
        }

        let mut at = Point::new(STAGE.x + 8.0, 18.0);
        for (words, pen) in key {
            link(&mut canvas, at, at + Vector::x() * 34.0, pen);
            canvas.text(at + Vector::x() * 42.0, words, Font::PLAIN);
            at.y += LINE;
        }
        self.messages(&mut canvas, at + Vector::y() * 6.0);
        canvas
    }

    fn node(&self, canvas: &mut Canvas, node: usize, role: Role) {
        let (spot, (fill, outline)) = (self.spots[node], role.colours());
        canvas.group("node", &format!("node {node} is {}", self.moment.nodes[node]), |canvas| {
            if role == Role::Leading {
                canvas.circle(spot, self.radius + 3.5, palette::PAPER, outline);
            }
            canvas.circle(spot, self.radius, fill, outline);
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
                match ('a'..='z').take(MOST_CHANNELS_LISTED).nth(index) {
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
        if let Some(more @ 1..) = channels.len().checked_sub(MOST_CHANNELS_LISTED) {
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

fn link(canvas: &mut Canvas, start: Point, end: Point, pen: Pen) {
    canvas.arrow(&[start, end], pen);
    if pen == CUT {
        canvas.cross(start + (end - start) * 0.45, 4.0, Pen::new(palette::RED, 2.0));
    }
}
