//! A run as a sequence diagram: a row for each step, told in words, and a lane for each node.

mod layout;
mod messages;

use super::Role;
use crate::render::canvas::{Anchor, Canvas, Font, Pen, Point, Vector, palette};
use crate::render::flights::flights;
use crate::text::list;
use crate::{Death, Ending, Envelope, Event, Firing, Trace};
use layout::{CAPTION_LEFT, DOT, LABEL, Layout, MARGIN, Plaque};
use std::collections::BTreeSet;

const STRONG: Font = Font { is_bold: true, ..Font::PLAIN };

pub(crate) struct Sequence<'a> {
    pub trace: &'a Trace,
    /// The properties that the end of the run violates.
    pub violated: &'a [String],
    /// A step to highlight.
    pub selected: Option<usize>,
}

impl Sequence<'_> {
    pub fn draw(&self) -> Canvas {
        let trace = self.trace;
        let flights = flights(&trace.moments);
        let layout = Layout::new(trace, &flights);
        let title = format!("{}: {}", trace.protocol, trace.scenario.summary());
        let conclusion = Font::PLAIN.wrap(&trace.conclusion(), layout.width - 4.0 * MARGIN, 6);
        let verdict =
            Vector::new(layout.width - 2.0 * MARGIN, 32.0 + 14.0 * conclusion.len() as f64);
        let foot = if self.violated.is_empty() { 0.0 } else { verdict.y + MARGIN };
        let description = format!("A run of {title}. {}", trace.conclusion());
        let mut canvas = Canvas::new(layout.width, layout.bottom + foot, description);

        let font = Font { size: 14.0, ..STRONG };
        let heading = font.clip(&title, layout.width - MARGIN);
        canvas.text(Point::new(MARGIN, 16.0), &heading, font);
        for step in 0..=trace.steps() {
            self.row(&mut canvas, &layout, step);
        }
        self.repetition(&mut canvas, &layout);
        for node in 0..trace.moments[0].nodes.len() {
            self.lifeline(&mut canvas, &layout, node);
        }
        messages::lines(&mut canvas, &layout, &flights, self.selected);
        for step in 0..=trace.steps() {
            self.event(&mut canvas, &layout, step);
        }
        messages::labels(&mut canvas, &layout, &flights);

        if !self.violated.is_empty() {
            let corner = Point::new(MARGIN, layout.bottom);
            let headline = format!("This run violates {}.", list(self.violated));
            canvas.group("violation", &headline, |canvas| {
                canvas.rectangle(corner, verdict, palette::PALE_RED, Pen::new(palette::RED, 1.5));
                let font = Font { size: 13.0, colour: palette::RED, ..STRONG };
                let headline = font.clip(&headline, verdict.x);
                canvas.text(corner + Vector::new(MARGIN, 15.0), &headline, font);
                canvas.paragraph(corner + Vector::new(MARGIN, 33.0), &conclusion, Font::PLAIN);
            });
        }
        canvas
    }

    /// The band behind a step, with its number and its sentence.
    fn row(&self, canvas: &mut Canvas, layout: &Layout, step: usize) {
        let row = &layout.rows[step];
        let is_looping = matches!(self.trace.ending, Ending::Loop { from } if step > from);
        let fill = match (is_looping, step % 2) {
            _ if self.selected == Some(step) => "#fff6c2",
            (true, 0) => "#f6f1fd",
            (true, _) => "#efe7fb",
            (false, 0) => palette::PAPER,
            (false, _) => "#f5f7f9",
        };
        let colour = match self.trace.moments[step].event {
            Event::Crash { .. }
            | Event::Torn { .. }
            | Event::TornStart { .. }
            | Event::Pause { .. }
            | Event::Cut { .. }
            | Event::Lose(_)
            | Event::Duplicate(_) => palette::RED,
            Event::Timeout { firing: Firing::Early, .. } => palette::RED,
            Event::Recover { .. } | Event::Resume { .. } | Event::Heal { .. } => palette::GREEN,
            _ => palette::INK,
        };
        canvas.step_group(step, "step", &row.sentence, |canvas| {
            let size = Vector::new(layout.width, row.bottom - row.top);
            canvas.rectangle(Point::new(0.0, row.top), size, fill, Pen::NONE);
            let at = Point::new(CAPTION_LEFT, row.level);
            let number = Font { anchor: Anchor::End, colour, ..STRONG };
            canvas.text(at - Vector::x() * 7.0, &step.to_string(), number);
            canvas.paragraph(at, &row.caption, Font { colour, ..Font::PLAIN });
        });
    }

    /// An arrow from the end of a loop back to its start.
    fn repetition(&self, canvas: &mut Canvas, layout: &Layout) {
        let Ending::Loop { from } = self.trace.ending else { return };
        let (top, bottom) = (layout.rows[from].bottom, layout.rows[self.trace.steps()].bottom);
        let words = format!("back to step {}, for ever", from + 1);
        canvas.group("loop", &words, |canvas| {
            let (top, bottom) = (top + layout::LOOP_HEADING / 2.0, bottom + 10.0);
            let corners = [(24.0, bottom), (6.0, bottom), (6.0, top), (24.0, top)];
            canvas.arrow(&corners.map(|(x, y)| Point::new(x, y)), Pen::new(palette::PURPLE, 2.0));
            let font = Font { colour: palette::PURPLE, ..STRONG };
            canvas.text(Point::new(30.0, top), "the loop starts here", font);
            canvas.text(Point::new(30.0, bottom), &words, font);
        });
    }

    /// A node's lane, whose line shows its role at each step, with how it stands at the end.
    fn lifeline(&self, canvas: &mut Canvas, layout: &Layout, node: usize) {
        let x = layout.x(node);
        let heading = Font { size: 13.0, is_bold: true, ..Font::CENTRED };
        canvas.text(Point::new(x, layout.rows[0].top - 9.0), &format!("node {node}"), heading);
        let pen = |step: usize| match Role::of(node, &self.trace.moments[step].nodes[node]) {
            Role::Leading => Pen::new("#f2b827", 7.0),
            Role::Down | Role::Panicked => Pen::new("#b9c0c7", 1.0).dashed(),
            Role::Following(_) | Role::Undecided => Pen::new("#a9b7c6", 2.0),
        };
        let last = self.trace.steps();
        let mut top = layout.rows[0].level;
        for step in (0..=last).filter(|&step| step == last || pen(step) != pen(step + 1)) {
            let bottom = if step == last { layout.finals } else { layout.rows[step + 1].level };
            canvas.line(&[Point::new(x, top), Point::new(x, bottom)], pen(step));
            top = bottom;
        }
        self.standing(canvas, layout, (last, node), layout.finals);
    }

    /// The mark of a step, and the new standing of each node that it changes.
    fn event(&self, canvas: &mut Canvas, layout: &Layout, step: usize) {
        let (row, event) = (&layout.rows[step], &self.trace.moments[step].event);
        let at = |node| layout.point(step, node);
        let dot = |canvas: &mut Canvas, node: usize, colour| {
            canvas.circle(at(node), DOT, colour, Pen::NONE);
            let font = Font { size: 9.0, colour: palette::PAPER, is_bold: true, ..Font::CENTRED };
            canvas.text(at(node), &node.to_string(), font);
        };
        let note = |canvas: &mut Canvas, node, words: &str, colour| {
            let font = Font { colour, is_bold: true, ..LABEL };
            let words = font.clip(words, layout.lane - 24.0);
            canvas.text(at(node) + Vector::new(DOT + 5.0, -6.0), &words, font);
        };
        canvas.step_group(step, "event", &row.sentence, |canvas| {
            match *event {
                Event::Start => (0..layout.nodes).for_each(|node| dot(canvas, node, palette::INK)),
                Event::Deliver(ref envelope) => dot(canvas, envelope.to, palette::INK),
                Event::Timeout { node, firing, .. } => {
                    let (words, colour) = match firing {
                        Firing::Early => ("early timeout", palette::RED),
                        _ => ("timeout", palette::INK),
                    };
                    let (pen, centre) = (Pen::new(colour, 1.5), at(node));
                    canvas.circle(centre, DOT + 1.0, palette::PAPER, pen);
                    let hands = [centre - Vector::y() * 5.0, centre, centre + Vector::x() * 4.0];
                    canvas.line(&hands, pen);
                    note(canvas, node, words, colour);
                }
                Event::Choose { node, ref choice, .. } => {
                    dot(canvas, node, palette::INK);
                    note(canvas, node, &format!("draws {choice}"), palette::INK);
                }
                Event::TornStart { ref deaths } => {
                    let has_died = |node: &usize| deaths.iter().any(|death| death.node == *node);
                    let (dead, live): (Vec<_>, Vec<_>) = (0..layout.nodes).partition(has_died);
                    live.into_iter().for_each(|node| dot(canvas, node, palette::INK));
                    dead.into_iter()
                        .for_each(|node| canvas.cross(at(node), DOT, Pen::new(palette::RED, 3.5)));
                }
                Event::Pause { node } => {
                    dot(canvas, node, palette::RED);
                    note(canvas, node, "pauses", palette::RED);
                }
                Event::Resume { node } => {
                    dot(canvas, node, palette::GREEN);
                    note(canvas, node, "resumes", palette::GREEN);
                }
                Event::Crash { node } | Event::Torn { death: Death { node, .. }, .. } => {
                    canvas.cross(at(node), DOT, Pen::new(palette::RED, 3.5));
                    note(canvas, node, "crashes", palette::RED);
                }
                Event::Recover { node } => {
                    dot(canvas, node, palette::GREEN);
                    note(canvas, node, "recovers", palette::GREEN);
                }
                Event::Cut { ref links } => {
                    cut(canvas, layout, step, links);
                    if let Some(&node) = links.as_flattened().iter().min() {
                        note(canvas, node, "cut", palette::RED);
                    }
                }
                Event::Heal { nodes: [a, b] } => {
                    canvas.line(&[at(a), at(b)], Pen::new(palette::GREEN, 2.0));
                    dot(canvas, a, palette::GREEN);
                    dot(canvas, b, palette::GREEN);
                    note(canvas, a.min(b), "healed", palette::GREEN);
                }
                Event::Duplicate(Envelope { from, ref message, .. }) => {
                    canvas.circle(at(from), DOT - 3.0, palette::PAPER, Pen::new(palette::RED, 1.5));
                    note(canvas, from, &format!("copy of {message}"), palette::RED);
                }
                // A loss is marked on the message.
                Event::Lose(_) | Event::Miss(_) | Event::Silent { .. } => {}
            }
            for &node in &row.changed {
                self.standing(canvas, layout, (step, node), row.level + layout::BOX_DROP);
            }
        });
    }

    /// A node's words after `step`, in a box of its role's colours whose top is at `y`.
    fn standing(&self, canvas: &mut Canvas, layout: &Layout, (step, node): (usize, usize), y: f64) {
        let standing = &self.trace.moments[step].nodes[node];
        let Plaque { lines, font, size } = Plaque::new(node, standing, layout.lane);
        let (fill, outline) = Role::of(node, standing).colours();
        canvas.group("standing", &format!("node {node} is {standing}"), |canvas| {
            canvas.rectangle(Point::new(layout.x(node) - size.x / 2.0, y), size, fill, outline);
            canvas.paragraph(Point::new(layout.x(node), y + 8.0), &lines, font);
        });
    }
}

/// A broken line between the lanes. The nodes of one side have a solid dot, and those that they
/// can no longer reach a hollow one.
fn cut(canvas: &mut Canvas, layout: &Layout, step: usize, links: &[[usize; 2]]) {
    let ends = BTreeSet::from_iter(links.as_flattened());
    let Some((&&left, &&right)) = ends.first().zip(ends.last()) else { return };
    let [first, _] = links[0];
    let pen = Pen::new(palette::RED, 2.0);
    canvas.line(&[layout.point(step, left), layout.point(step, right)], pen.dashed());
    for &node in ends {
        let fill = if links.contains(&[first, node]) { palette::PAPER } else { palette::RED };
        canvas.circle(layout.point(step, node), DOT - 2.0, fill, pen);
    }
}
