//! Where the rows and lanes of a sequence diagram lie.

use super::plaque::Plaque;
use crate::render::canvas::{Font, Point};
use crate::render::flights::{Fate, Flight};
use crate::text::{list, time};
use crate::{Ending, Envelope, Event, Trace};
use indexmap::IndexMap;

pub(super) const MARGIN: f64 = 10.0;
pub(super) const CAPTION_LEFT: f64 = 42.0;
const CAPTION_RIGHT: f64 = 340.0;
/// What a timed run leaves for its axis, between the captions and the lanes.
const AXIS_WIDTH: f64 = 84.0;
/// The radius of an event's mark.
pub(super) const DOT: f64 = 7.0;
/// How far below an event the box with a node's new standing starts.
pub(super) const BOX_DROP: f64 = 15.0;
pub(super) const LOOP_HEADING: f64 = 24.0;
pub(super) const LABEL: Font = Font { size: 11.0, has_halo: true, ..Font::PLAIN };
/// What the name of a message leaves free of the gap between two lanes, for its arrow to show.
pub(super) const ARROW_ENDS: f64 = 52.0;
/// How many messages in flight to one node are named at the foot of its lane.
const MOST_AWAITED: usize = 3;

pub(super) struct Layout<'a> {
    pub nodes: usize,
    /// Where the lanes begin, and the distance between two.
    pub left: f64,
    pub lane: f64,
    pub width: f64,
    pub rows: Vec<Row<'a>>,
    /// The level at which messages still in flight are left, and for each node their names.
    pub open: f64,
    pub awaited: Vec<Vec<String>>,
    /// The top of the boxes with each node's last standing.
    pub end: f64,
    pub finals: Vec<Plaque<'a>>,
    pub bottom: f64,
}

pub(super) struct Row<'a> {
    pub top: f64,
    /// The level of the event.
    pub level: f64,
    pub bottom: f64,
    pub caption: Vec<String>,
    /// For the nodes whose standing this step changes.
    pub plaques: Vec<Plaque<'a>>,
}

impl<'a> Layout<'a> {
    pub fn new(trace: &'a Trace, flights: &[Vec<Flight>]) -> Self {
        let (first, last) = (&trace.moments[0], &trace.moments[trace.steps()]);
        let nodes = first.nodes.len();
        let changed = |step: usize| {
            let standings = trace.moments[step].nodes.iter().enumerate();
            let compared = standings.map(move |(node, now)| (node, now, trace.before(step, node)));
            compared.filter(move |(.., before)| step == 0 || before.is_some())
        };
        let standings = (0..trace.moments.len()).flat_map(changed);
        let standings = standings.map(|(_, it, _)| LABEL.width(&it.to_string()) + 18.0);
        let labels =
            flights.iter().flatten().map(|it| LABEL.width(&it.envelope.message) + ARROW_ENDS);
        // Many lanes are narrower, so that six still fit a page.
        let widest = (780.0 / nodes as f64).clamp(130.0, 260.0);
        let lane = standings.chain(labels).fold(120.0, f64::max).min(widest);
        let tallest = |plaques: &[Plaque]| plaques.iter().map(|it| it.size.y).fold(0.0, f64::max);

        let (mut y, mut rows) = (52.0, Vec::new());
        for (step, ended) in flights.iter().enumerate().take(trace.moments.len()) {
            let caption = caption(trace, step, ended);
            let caption = Font::PLAIN.wrap(&caption, CAPTION_RIGHT - CAPTION_LEFT + 12.0, 7);
            let plaques = changed(step).map(|(node, now, was)| Plaque::new(node, now, was, lane));
            let plaques: Vec<_> = plaques.collect();
            let needed = BOX_DROP + tallest(&plaques) + 3.0;
            let level = y + 15.0;
            let bottom = level + (14.0 * caption.len() as f64 - 2.0).max(needed);
            rows.push(Row { top: y, level, bottom, caption, plaques });
            y = bottom
                + if trace.ending == (Ending::Loop { from: step }) { LOOP_HEADING } else { 0.0 };
        }

        let awaited: Vec<_> = (0..nodes).map(|node| awaited(&last.in_flight, node, lane)).collect();
        let longest = awaited.iter().map(Vec::len).max().unwrap_or(0);
        let open = y + if matches!(trace.ending, Ending::Loop { .. }) { 30.0 } else { 14.0 };
        let end = open + if longest > 0 { 13.0 * longest as f64 + 12.0 } else { 0.0 };
        let left = CAPTION_RIGHT + if first.time.is_some() { AXIS_WIDTH } else { 0.0 };
        let is_rightmost = |it: &Flight| it.envelope.from.min(it.envelope.to) == nodes - 1;
        let spare = if flights.iter().flatten().any(is_rightmost) { lane / 2.0 } else { 0.0 };
        let width = left + lane * nodes as f64 + spare + 2.5 * MARGIN;
        let since_start =
            |node| Plaque::new(node, &last.nodes[node], Some(&first.nodes[node]), lane);
        let finals: Vec<_> = (0..nodes).map(since_start).collect();
        let bottom = end + tallest(&finals) + MARGIN;
        Self { nodes, left, lane, width, rows, open, awaited, end, finals, bottom }
    }

    pub fn x(&self, node: usize) -> f64 {
        self.left + self.lane * (node as f64 + 0.5)
    }

    pub fn point(&self, step: usize, node: usize) -> Point {
        Point::new(self.x(node), self.rows.get(step).map_or(self.open, |row| row.level))
    }
}

/// The step's sentence, with how long its message took, and what a crash or a cut takes with it.
fn caption(trace: &Trace, step: usize, ended: &[Flight]) -> String {
    let (moment, mut caption) = (&trace.moments[step], trace.untimed(step));
    let with = |fate| ended.iter().filter(move |flight| flight.fate == fate);
    let lost = list(with(Fate::Lost).map(|flight| flight.envelope));
    if !lost.is_empty() && !matches!(moment.event, Event::Lose(_) | Event::Miss(_)) {
        caption += &format!(", losing {lost}");
    }
    let took = |flight: &Flight| moment.time?.checked_sub(trace.moments[flight.sent].time?);
    let delays = with(Fate::Delivered).filter_map(took).filter(|took| !took.is_zero());
    caption.extend(delays.map(|took| format!(" (the message took {})", time(took))));
    caption
}

/// What is still on its way to `node`, in lines that fit its lane.
fn awaited(in_flight: &[Envelope], node: usize, lane: f64) -> Vec<String> {
    let mut counts = IndexMap::<_, usize>::new();
    for Envelope { from, message, .. } in in_flight.iter().filter(|it| it.to == node) {
        *counts.entry((from, message)).or_default() += 1;
    }
    let named = if counts.len() > MOST_AWAITED + 1 { MOST_AWAITED } else { counts.len() };
    let lines = counts.iter().take(named).map(|((from, message), &count)| {
        let times = if count > 1 { format!("{count} × ") } else { String::new() };
        LABEL.clip(&format!("from {from}: {times}{message}"), lane - 8.0)
    });
    let more: usize = counts.values().skip(named).sum();
    lines.chain((more > 0).then(|| format!("and {more} more"))).collect()
}
