//! Where the rows and lanes of a sequence diagram lie.

use crate::render::canvas::{Font, Point, Vector};
use crate::render::flights::{Fate, Flight};
use crate::render::picture::Role;
use crate::text::list;
use crate::{Ending, Event, Standing, Trace};

pub(super) const MARGIN: f64 = 10.0;
pub(super) const CAPTION_LEFT: f64 = 42.0;
const LANES_LEFT: f64 = 340.0;
/// The radius of an event's mark.
pub(super) const DOT: f64 = 7.0;
/// How far below an event the box with a node's new standing starts.
pub(super) const BOX_DROP: f64 = 15.0;
pub(super) const LOOP_HEADING: f64 = 24.0;
pub(super) const LABEL: Font = Font { size: 11.0, has_halo: true, ..Font::PLAIN };
/// How many messages in flight to one node are named at the foot of its lane.
pub(super) const MOST_AWAITED: usize = 3;

pub(super) struct Layout {
    pub nodes: usize,
    /// The distance between two lanes.
    pub lane: f64,
    pub width: f64,
    pub rows: Vec<Row>,
    /// The level at which messages still in flight are left.
    pub open: f64,
    /// The top of the boxes with each node's last standing.
    pub finals: f64,
    pub bottom: f64,
}

pub(super) struct Row {
    pub top: f64,
    /// The level of the event.
    pub level: f64,
    pub bottom: f64,
    pub sentence: String,
    pub caption: Vec<String>,
    /// The nodes whose standing this step changes.
    pub changed: Vec<usize>,
}

/// A node's standing, set in a box that fits its lane.
pub(super) struct Plaque {
    pub lines: Vec<String>,
    pub font: Font,
    pub size: Vector,
}

impl Plaque {
    pub fn new(node: usize, standing: &Standing, lane: f64) -> Self {
        let is_bold = Role::of(node, standing) == Role::Leading;
        let font = Font { size: 11.0, is_bold, ..Font::CENTRED };
        let lines = font.wrap(&standing.to_string(), lane - 16.0, 3);
        Self { size: font.extent(&lines) + Vector::new(12.0, 3.0), lines, font }
    }
}

impl Layout {
    pub fn new(trace: &Trace, flights: &[Vec<Flight>]) -> Self {
        let nodes = trace.moments[0].nodes.len();
        let changed = |step: usize| {
            let standings = trace.moments[step].nodes.iter().enumerate();
            standings.filter(move |&(node, now)| {
                step == 0 || *now != trace.moments[step - 1].nodes[node]
            })
        };
        let standings = (0..trace.moments.len())
            .flat_map(changed)
            .map(|(_, it)| LABEL.width(&it.to_string()) + 18.0);
        let labels = flights.iter().flatten().map(|it| LABEL.width(&it.envelope.message) + 28.0);
        // Many lanes are narrower, so that six still fit a page.
        let widest = (780.0 / nodes as f64).clamp(130.0, 230.0);
        let lane = standings.chain(labels).fold(112.0, f64::max).min(widest);
        let height = |(node, standing)| Plaque::new(node, standing, lane).size.y;

        let (mut y, mut rows) = (52.0, Vec::new());
        for (step, ended) in flights.iter().enumerate().take(trace.moments.len()) {
            let sentence = caption(trace, step, ended);
            let caption = Font::PLAIN.wrap(&sentence, LANES_LEFT - CAPTION_LEFT + 12.0, 5);
            let needed = changed(step).map(|it| BOX_DROP + height(it) + 3.0).fold(16.0, f64::max);
            let level = y + 15.0;
            let bottom = level + (14.0 * caption.len() as f64 - 2.0).max(needed);
            let changed = changed(step).map(|(node, _)| node).collect();
            rows.push(Row { top: y, level, bottom, sentence, caption, changed });
            y = bottom
                + if trace.ending == (Ending::Loop { from: step }) { LOOP_HEADING } else { 0.0 };
        }

        let mut awaited = vec![0; nodes];
        for flight in &flights[trace.moments.len()] {
            awaited[flight.envelope.to] += 1;
        }
        let awaited = awaited.into_iter().max().unwrap_or(0).min(MOST_AWAITED + 1);
        let open = y + if matches!(trace.ending, Ending::Loop { .. }) { 30.0 } else { 14.0 };
        let finals = open + if awaited > 0 { 13.0 * awaited as f64 + 12.0 } else { 0.0 };
        let is_rightmost = |it: &Flight| it.envelope.from.min(it.envelope.to) == nodes - 1;
        let spare = if flights.iter().flatten().any(is_rightmost) { lane / 2.0 } else { 0.0 };
        let width = LANES_LEFT + lane * nodes as f64 + spare + 2.5 * MARGIN;
        let last = trace.moments[trace.steps()].nodes.iter().enumerate();
        let bottom = finals + last.map(height).fold(0.0, f64::max) + MARGIN;
        Self { nodes, lane, width, rows, open, finals, bottom }
    }

    pub fn x(&self, node: usize) -> f64 {
        LANES_LEFT + self.lane * (node as f64 + 0.5)
    }

    pub fn point(&self, step: usize, node: usize) -> Point {
        Point::new(self.x(node), self.rows.get(step).map_or(self.open, |row| row.level))
    }
}

/// The step's sentence, with what a crash or a cut takes with it.
fn caption(trace: &Trace, step: usize, ended: &[Flight]) -> String {
    let sentence = trace.sentence(step);
    let lost =
        ended.iter().filter(|flight| flight.fate == Fate::Lost).map(|flight| flight.envelope);
    match list(lost) {
        lost if lost.is_empty()
            || matches!(trace.moments[step].event, Event::Lose(_) | Event::Miss(_)) =>
        {
            sentence
        }
        lost => format!("{sentence}, losing {lost}"),
    }
}
