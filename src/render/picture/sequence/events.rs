//! The marks that steps leave on the lanes of a sequence diagram.

use super::layout::{BOX_DROP, DOT, LABEL, Layout};
use crate::render::canvas::palette::{GREEN, INK, PAPER, RED};
use crate::render::canvas::{Canvas, Font, Pen, Point, Vector};
use crate::render::room::{Area, Obstacle, Room};
use crate::{Death, Envelope, Event, Firing};
use std::collections::BTreeSet;

/// Draws in the row of one step, and keeps labels off what it draws.
pub(super) struct Marker<'a, 'r> {
    pub canvas: &'a mut Canvas,
    pub room: &'a mut Room<'r>,
    pub layout: &'a Layout<'a>,
    pub step: usize,
}

impl Marker<'_, '_> {
    /// The mark of the step, and the new standing of each node that it changes.
    pub fn draw(&mut self, event: &Event) {
        match *event {
            Event::Start | Event::TornStart { .. } => {
                for node in 0..self.layout.nodes {
                    let has_died = event.deaths().iter().any(|death| death.node == node);
                    if has_died { self.cross(node) } else { self.dot(node, INK) }
                }
            }
            Event::Deliver(ref envelope) => self.dot(envelope.to, INK),
            Event::Timeout { node, firing: Firing::Early, .. } => {
                self.clock(node, "early timeout", RED)
            }
            Event::Timeout { node, ref timer, ref peers, .. } => {
                let words = if peers.is_empty() { &format!("timer {timer}") } else { "timeout" };
                self.clock(node, words, INK)
            }
            Event::Choose { node, ref choice, .. } => {
                self.noted_dot(node, &format!("draws {choice}"), INK)
            }
            Event::Pause { node } => self.noted_dot(node, "pauses", RED),
            Event::Resume { node } => self.noted_dot(node, "resumes", GREEN),
            Event::Recover { node } => self.noted_dot(node, "recovers", GREEN),
            Event::Crash { node } | Event::Torn { death: Death { node, .. }, .. } => {
                self.cross(node);
                self.note(node, "crashes", RED);
            }
            Event::Cut { ref links } => self.cut(links),
            Event::Heal { nodes: [a, b] } => {
                self.span([a, b], Canvas::line, Pen::new(GREEN, 2.0));
                self.dot(a.max(b), GREEN);
                self.noted_dot(a.min(b), "healed", GREEN);
            }
            Event::Duplicate(Envelope { from, ref message, .. }) => {
                let at = self.spot(from);
                self.canvas.circle(at, DOT - 3.0, PAPER, Pen::new(RED, 1.5));
                self.note(from, &format!("copy of {message}"), RED);
            }
            // A loss is marked on the message.
            Event::Lose(_) | Event::Miss(_) | Event::Silent { .. } => {}
        }
        for plaque in &self.layout.rows[self.step].plaques {
            let top = self.layout.point(self.step, plaque.node) + Vector::y() * BOX_DROP;
            self.room.add(Obstacle::Words(plaque.draw(self.canvas, top)));
        }
    }

    /// Takes the place of a mark on the lane of `node`.
    fn spot(&mut self, node: usize) -> Point {
        let at = self.layout.point(self.step, node);
        self.room.add(Obstacle::Mark(Area::around(at, DOT + 2.0)));
        at
    }

    fn dot(&mut self, node: usize, colour: &str) {
        let at = self.spot(node);
        self.canvas.circle(at, DOT, colour, Pen::NONE);
        let font = Font { size: 9.0, colour: PAPER, is_bold: true, ..Font::CENTRED };
        self.canvas.text(at, &node.to_string(), font);
    }

    fn note(&mut self, node: usize, words: &str, colour: &'static str) {
        let font = Font { colour, is_bold: true, ..LABEL };
        let corner = self.layout.point(self.step, node) + Vector::new(DOT + 5.0, -14.0);
        let lines =
            font.wrap(words, (self.layout.lane - 24.0).min(self.layout.width - corner.x), 1);
        self.room.write(self.canvas, Area::at(corner, font.extent(&lines)), &lines, font);
    }

    fn noted_dot(&mut self, node: usize, words: &str, colour: &'static str) {
        self.dot(node, colour);
        self.note(node, words, colour);
    }

    fn cross(&mut self, node: usize) {
        let at = self.spot(node);
        self.canvas.cross(at, DOT, Pen::new(RED, 3.5));
    }

    fn clock(&mut self, node: usize, words: &str, colour: &'static str) {
        let (pen, at) = (Pen::new(colour, 1.5), self.spot(node));
        self.canvas.circle(at, DOT + 1.0, PAPER, pen);
        self.canvas.line(&[at - Vector::y() * 5.0, at, at + Vector::x() * 4.0], pen);
        self.note(node, words, colour);
    }

    /// A level line from one lane to another.
    fn span(&mut self, nodes: [usize; 2], draw: fn(&mut Canvas, &[Point], Pen), pen: Pen) {
        let line = nodes.map(|node| self.layout.point(self.step, node));
        draw(self.canvas, &line, pen);
        self.room.add(Obstacle::Line(line, None));
    }

    /// A broken line between the lanes, which is an arrow if only one direction is cut. Otherwise
    /// the nodes of one side have a solid dot, and those that they can no longer reach a hollow one.
    fn cut(&mut self, links: &[[usize; 2]]) {
        let (ends, pen) = (BTreeSet::from_iter(links.as_flattened()), Pen::new(RED, 2.0));
        let Some((&&left, &&right)) = ends.first().zip(ends.last()) else { return };
        if let [link] = *links {
            self.span(link, Canvas::arrow, pen.dashed());
            return self.note(left, "cut one way", RED);
        }
        self.span([left, right], Canvas::line, pen.dashed());
        for &node in ends {
            let fill = if links.contains(&[links[0][0], node]) { PAPER } else { RED };
            let at = self.spot(node);
            self.canvas.circle(at, DOT - 2.0, fill, pen);
        }
        self.note(left, if links.len() == 2 { "cut both ways" } else { "partition" }, RED);
    }
}
