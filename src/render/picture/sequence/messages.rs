//! The arrows of a sequence diagram. Each runs from the step that sends it to the step that ends it.

use super::layout::{CAPTION_LEFT, DOT, LABEL, Layout, MOST_AWAITED};
use crate::Envelope;
use crate::render::canvas::{Anchor, Canvas, Font, Pen, Point, Vector, direction, palette};
use crate::render::flights::{Fate, Flight};
use std::collections::{BTreeMap, BTreeSet};

/// A message that takes more steps than this crosses many others, and is drawn paler.
const SLOW: usize = 8;
const PALE: Pen = Pen::new("#8793a0", 1.0);

/// What the `selected` step receives or sends stands out.
pub(super) fn lines(
    canvas: &mut Canvas,
    layout: &Layout,
    flights: &[Vec<Flight>],
    selected: Option<usize>,
) {
    for flight in flights.iter().flatten() {
        let (route, Flight { envelope, sent, ended, fate }) = (route(layout, flight), flight);
        let (class, end) = match fate {
            Fate::Delivered => ("delivered", format!("arrives in step {ended}")),
            Fate::Undeliverable => ("undeliverable", "cannot arrive".into()),
            Fate::Lost => ("lost", format!("is lost in step {ended}")),
            Fate::InFlight => ("in-flight", "is still in flight".into()),
        };
        let is_selected = selected.is_some_and(|step| [*sent, *ended].contains(&step));
        let tip = format!("{envelope} is sent in step {sent} and {end}");
        canvas.group(class, &tip, |canvas| match fate {
            Fate::Delivered if is_selected => canvas.arrow(&route, Pen::new(palette::BLUE, 2.2)),
            Fate::Delivered if ended - sent > SLOW => canvas.arrow(&route, PALE),
            Fate::Delivered => canvas.arrow(&route, Pen::new(palette::INK, 1.1)),
            Fate::InFlight => canvas.arrow(&route, Pen::new("#939ca6", 1.0).dashed()),
            Fate::Undeliverable | Fate::Lost => {
                canvas.line(&route, Pen::new("#de8078", 1.0));
                canvas.cross(route[route.len() - 1], 3.5, Pen::new(palette::RED, 1.8));
            }
        });
    }
}

/// Names each message where it ends. Of several that end side by side, only the first is named.
pub(super) fn labels(canvas: &mut Canvas, layout: &Layout, flights: &[Vec<Flight>]) {
    let Some((open, by_step)) = flights.split_last() else { return };
    for ended in by_step {
        let mut gaps = BTreeSet::new();
        for flight in ended {
            let (Envelope { from, to, message }, side) = (flight.envelope, side(flight));
            if !gaps.insert(to + usize::from(side > 0.0)) {
                continue;
            }
            let (colour, away, down) = match flight.fate {
                Fate::Delivered if from == to => (palette::INK, swing(flight) + 4.0, -4.0),
                Fate::Delivered => (palette::INK, DOT + 12.0, 5.0),
                _ => (palette::RED, 23.0, 8.0),
            };
            let anchor = if side > 0.0 { Anchor::Start } else { Anchor::End };
            let font = Font { colour, anchor, ..LABEL };
            let at = layout.point(flight.ended, *to) + Vector::new(side * away, down);
            let words = font.clip(message, layout.lane - 26.0);
            canvas.group("label", message, |canvas| canvas.text(at, &words, font));
        }
    }

    let font = Font { colour: palette::GREY, anchor: Anchor::Middle, ..LABEL };
    let mut awaited = BTreeMap::<_, Vec<_>>::new();
    for Flight { envelope, .. } in open {
        let words = format!("{} from {}", envelope.message, envelope.from);
        let words = if font.width(&words) < layout.lane { &words } else { &envelope.message };
        awaited.entry(envelope.to).or_default().push(font.clip(words, layout.lane));
    }
    for (node, mut lines) in awaited {
        if let more @ 2.. = lines.len().saturating_sub(MOST_AWAITED) {
            lines.splice(MOST_AWAITED.., [format!("and {more} more")]);
        }
        canvas.paragraph(Point::new(layout.x(node), layout.open + 12.0), &lines, font);
    }
    if !open.is_empty() {
        let font = Font { colour: palette::GREY, ..Font::PLAIN };
        canvas.text(Point::new(CAPTION_LEFT, layout.open + 12.0), "still in flight", font);
    }
}

/// 1 if the message comes from the right of its receiver's lane, and -1 if from the left.
fn side(Flight { envelope, .. }: &Flight) -> f64 {
    if envelope.from < envelope.to { -1.0 } else { 1.0 }
}

/// How far a message from a node to itself leaves the lane. Longer ones go round shorter ones.
fn swing(flight: &Flight) -> f64 {
    18.0 + 6.0 * (flight.ended - flight.sent).min(4) as f64
}

fn route(layout: &Layout, flight: &Flight) -> Vec<Point> {
    let (from, to) = (flight.envelope.from, flight.envelope.to);
    let (start, mut end) = (layout.point(flight.sent, from), layout.point(flight.ended, to));
    let short = Vector::x() * side(flight);
    match flight.fate {
        Fate::Delivered => {}
        Fate::Undeliverable => end += short * 14.0,
        Fate::Lost => end += short * 16.0 + Vector::y() * 7.0,
        Fate::InFlight => end += short * 8.0,
    }
    let mut route = vec![start];
    if from == to {
        let swing = Vector::x() * swing(flight);
        route.extend([start + swing + Vector::y() * 8.0, layout.point(flight.ended, to) + swing]);
    }
    if flight.fate == Fate::Delivered {
        end += direction(end, route[route.len() - 1]) * (DOT + 1.0);
    }
    route.push(end);
    route
}
