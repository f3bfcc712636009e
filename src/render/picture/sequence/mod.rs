//! A run as a sequence diagram: a row for each step, told in words, and a lane for each node.

mod events;
mod layout;
mod messages;
mod plaque;

use super::Role;
use crate::render::canvas::{Anchor, Canvas, Font, Pen, Point, Vector, palette};
use crate::render::flights::flights;
use crate::render::room::{Area, Room};
use crate::text::{list, time};
use crate::{Ending, Event, Firing, Trace};
use events::Marker;
use layout::{CAPTION_LEFT, Layout, MARGIN};

const STRONG: Font = Font { is_bold: true, ..Font::PLAIN };

pub(crate) struct Sequence<'a> {
    pub trace: &'a Trace,
    /// The properties that the end of the run violates.
    pub violated: &'a [String],
    /// If that is one property, what it promises.
    pub meaning: Option<&'a str>,
    /// A step to highlight.
    pub selected: Option<usize>,
}

impl Sequence<'_> {
    pub fn draw(&self) -> Canvas {
        let trace = self.trace;
        let flights = flights(&trace.moments);
        let layout = Layout::new(trace, &flights);
        let title = format!("{}: {}", trace.protocol, trace.scenario.summary());
        let (ending, promise) =
            (trace.brief_conclusion(), self.meaning.map(|it| format!("The property: {it}")));
        let wrap = |text: &String| Font::PLAIN.wrap(text, layout.width - 4.0 * MARGIN, 8);
        let conclusion: Vec<_> = promise.iter().chain([&ending]).flat_map(wrap).collect();
        let verdict =
            Vector::new(layout.width - 2.0 * MARGIN, 32.0 + 14.0 * conclusion.len() as f64);
        let foot = if self.violated.is_empty() { 0.0 } else { verdict.y + MARGIN };
        let description = format!("A run of {title}. {ending}");
        let mut canvas = Canvas::new(layout.width, layout.bottom + foot, description);

        let font = Font { size: 14.0, ..STRONG };
        let heading = font.clip(&title, layout.width - MARGIN);
        canvas.text(Point::new(MARGIN, 16.0), &heading, font);
        for step in 0..=trace.steps() {
            self.row(&mut canvas, &layout, step);
        }
        self.repetition(&mut canvas, &layout);
        self.time_axis(&mut canvas, &layout);
        for node in 0..trace.moments[0].nodes.len() {
            self.lifeline(&mut canvas, &layout, node);
        }
        let note = Font { colour: palette::GREY, ..Font::PLAIN };
        canvas.text(Point::new(CAPTION_LEFT, layout.end + 8.0), "at the end", note);
        messages::lines(&mut canvas, &layout, &flights, self.selected);
        let corner = Point::new(layout.left, layout.rows[0].top);
        let room = &mut Room::new(Area::at(corner, Point::new(layout.width, layout.open) - corner));
        for (step, moment) in trace.moments.iter().enumerate() {
            canvas.step_group(step, "event", &trace.sentence(step), |canvas| {
                Marker { canvas, room, layout: &layout, step }.draw(&moment.event)
            });
        }
        messages::labels(&mut canvas, room, &layout, &flights);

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
        self.headings(&mut canvas, &layout);
        canvas
    }

    /// One opaque strip on top of all else, which the page keeps in view.
    fn headings(&self, canvas: &mut Canvas, layout: &Layout) {
        let (y, font) =
            (layout.rows[0].top - 11.0, Font { size: 13.0, is_bold: true, ..Font::CENTRED });
        canvas.group("headings", "each node has a lane", |canvas| {
            let size = Vector::new(layout.width, 22.0);
            canvas.rectangle(Point::new(0.0, y - 11.0), size, "#e6ebf0", Pen::NONE);
            for node in 0..layout.nodes {
                canvas.text(Point::new(layout.x(node), y), &format!("node {node}"), font);
            }
            if self.trace.moments[0].time.is_some() {
                canvas.text(
                    Point::new(layout.left - 8.0, y),
                    "time",
                    Font { anchor: Anchor::End, ..font },
                );
            }
        });
    }

    /// Rows are evenly spaced whatever their times, so a rule marks each place where time passes.
    fn time_axis(&self, canvas: &mut Canvas, layout: &Layout) {
        let (pen, mut last) = (Pen::new(palette::BLUE, 1.0), None);
        for (row, moment) in layout.rows.iter().zip(&self.trace.moments) {
            let Some(now) = moment.time else { return };
            let (top, words) = (Point::new(layout.left - 2.0, row.top), time(now));
            canvas.line(&[top, Point::new(top.x, row.bottom)], pen);
            if last.replace(now) != Some(now) {
                canvas.group("time", &words, |canvas| {
                    let rule = [top - Vector::x() * 60.0, Point::new(layout.width, top.y)];
                    canvas.line(&rule, Pen { opacity: 0.3, ..pen });
                    let font = Font { colour: palette::BLUE, is_bold: true, ..Font::FLUSH_RIGHT };
                    canvas.text(Point::new(top.x - 6.0, row.level), &words, font);
                });
            }
        }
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
        canvas.step_group(step, "step", &self.trace.sentence(step), |canvas| {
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
        let pen = |step: usize| match Role::of(node, &self.trace.moments[step].nodes[node]) {
            Role::Leading => Pen::new("#f2b827", 7.0),
            Role::Down | Role::Panicked => Pen::new("#b9c0c7", 1.0).dashed(),
            Role::Following(_) | Role::Undecided => Pen::new("#a9b7c6", 2.0),
        };
        let last = self.trace.steps();
        let mut top = layout.rows[0].level;
        for step in (0..=last).filter(|&step| step == last || pen(step) != pen(step + 1)) {
            let bottom = if step == last { layout.end } else { layout.rows[step + 1].level };
            canvas.line(&[Point::new(x, top), Point::new(x, bottom)], pen(step));
            top = bottom;
        }
        layout.finals[node].draw(canvas, Point::new(x, layout.end));
    }
}
