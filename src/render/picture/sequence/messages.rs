//! The arrows of a sequence diagram. Each runs from the step that sends it to the step that ends it.

use super::layout::{ARROW_ENDS, CAPTION_LEFT, DOT, LABEL, Layout};
use crate::render::canvas::{Anchor, Canvas, Font, Pen, Point, Vector, direction, palette};
use crate::render::flights::{Fate, Flight};
use crate::render::room::{Area, Obstacle, Room};
use crate::run::changes::name;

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

/// Writes each message's name on its own line, as near to the end as no other line crosses. Where
/// there is no such place it has none, and the caption of its step names it.
pub(super) fn labels<'a>(
    canvas: &mut Canvas,
    room: &mut Room<'a>,
    layout: &Layout,
    flights: &[Vec<Flight<'a>>],
) {
    let ended = || flights.iter().flatten().filter(|flight| flight.fate != Fate::InFlight);
    for flight in ended() {
        let route = route(layout, flight);
        for &line in route.array_windows() {
            room.add(Obstacle::Line(line, Some(&flight.envelope.message)));
        }
        room.add(Obstacle::Mark(Area::around(route[route.len() - 1], 9.0)));
    }
    for flight in ended() {
        let (message, route) = (&flight.envelope.message, route(layout, flight));
        let colour = if flight.fate == Fate::Delivered { palette::INK } else { palette::RED };
        let texts = [message, name(message)].into_iter().filter(|text| !text.is_empty());
        let place =
            texts.map(|text| LABEL.wrap(text, layout.lane - ARROW_ENDS, 1)).find_map(|lines| {
                let reach = LABEL.extent(&lines) / 2.0 + Vector::x();
                // A message to the same node runs down beside its lane, and its name beside that.
                let (start, end) = match route[..] {
                    [_, top, foot, _] => {
                        (top + Vector::x() * (reach.x + 2.0), foot + Vector::x() * (reach.x + 2.0))
                    }
                    _ => (route[0], route[1]),
                };
                let back = (0..=(end - start).norm().min(600.0) as u32).step_by(6);
                let mut areas = back.map(|back| Area {
                    centre: end + direction(end, start) * f64::from(back),
                    reach,
                });
                Some((areas.find(|&area| room.is_free(area, message))?, lines))
            });
        if let Some((area, lines)) = place {
            let font = Font { colour, ..LABEL };
            canvas.group("label", message, |canvas| {
                // Through a gap between words, the line would read as a minus sign.
                canvas.rectangle(
                    area.centre - area.reach,
                    2.0 * area.reach,
                    palette::PAPER,
                    Pen::NONE,
                );
                room.write(canvas, area, &lines, font);
            });
        }
    }

    let font = Font { colour: palette::GREY, anchor: Anchor::Middle, ..LABEL };
    for (node, lines) in layout.awaited.iter().enumerate() {
        canvas.paragraph(Point::new(layout.x(node), layout.open + 12.0), lines, font);
    }
    if layout.awaited.iter().any(|lines| !lines.is_empty()) {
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
