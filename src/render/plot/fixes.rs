//! A map of anchors, fixes and error ellipses.

use super::map::{MAX_LABELS, Map, name};
use crate::position::{Fix, Status};
use crate::render::canvas::{Canvas, Pen, Vector, palette};
use crate::render::room::Area;
use crate::table::{Measurements, Quantity};
use indexmap::IndexMap;
use std::collections::BTreeMap;

/// An anchor with a pseudorange beyond this is a satellite, and would shrink the map to a dot.
const ORBIT: f64 = 1e7;

fn colour(status: Status) -> &'static str {
    match status {
        Status::Ok => "#0072b2",
        Status::Ambiguous => "#e69f00",
        Status::Inconsistent => "#d55e00",
        Status::Degenerate => "#cc79a7",
        Status::TooFewAnchors { .. } => "#c3cad1",
    }
}

/// Draws these `fixes` of `table` with their 95% ellipses, and the anchors that they measured, as an
/// SVG document. The other position of an ambiguous fix is a ring. `counts` are of all the fixes.
pub(crate) fn fixes(
    table: &Measurements,
    fixes: &[(usize, Fix)],
    counts: &BTreeMap<Status, usize>,
) -> String {
    // An anchor that moves is drawn where it was first seen.
    let mut anchors = IndexMap::new();
    for (node, fix) in fixes {
        for row in table.rows_of(*node) {
            let distance = table.values[row] - fix.clock_offset().unwrap_or(0.0);
            if table.quantity != Quantity::Pseudorange || distance < ORBIT {
                anchors.entry(table.anchor_of_row[row] as usize).or_insert(table.anchor_point(row));
            }
        }
    }
    let points = fixes.iter().flat_map(|(_, fix)| [fix.estimate(), fix.alternative()]).flatten();
    let map = Map::new(&table.axes, points.chain(anchors.values().copied()));

    let mut drawn: Vec<_> = fixes.iter().filter(|(_, fix)| fix.estimate().is_some()).collect();
    // The doubtful ones go on top.
    drawn.sort_by_key(|(_, fix)| fix.status());
    let tallies = counts
        .iter()
        .map(|(&status, count)| (colour(status), format!("{count} {}", status.name())));
    let legend: Vec<_> = [("none", "▲ anchor".into())].into_iter().chain(tallies).collect();
    let part = match table.fixes() - drawn.len() {
        0 => String::new(),
        _ if fixes.len() < table.fixes() => format!("; a sample of {} is drawn", drawn.len()),
        missing => format!("; {missing} without a position"),
    };
    let title = format!("{} fixes, with 95% ellipses{part}", table.fixes());
    map.svg(&title, &legend, |canvas| {
        let (mut dots, mut nodes, mut names) = (Vec::new(), IndexMap::new(), Vec::new());
        for (number, fix) in &drawn {
            let (text, colour) = (&table.nodes[table.node_of(*number)], colour(fix.status()));
            let Some(mark) = mark(canvas, &map, text, fix, drawn.len()) else { continue };
            dots.push(mark);
            nodes.entry(text).or_insert_with(|| name(mark, text, colour));
        }
        for (&anchor, point) in &anchors {
            let (text, at) = (&table.anchors[anchor], map.pixel(point));
            let corners = [[0.0, -7.0], [6.0, 4.0], [-6.0, 4.0]].map(|it| at + Vector::from(it));
            canvas.group("anchor", text, |canvas| {
                canvas.polygon(&corners, palette::INK, Pen::new(palette::PAPER, 1.0));
            });
            if anchors.len() <= MAX_LABELS {
                names.push(name(Area::around(at, 6.0), text, palette::INK));
            }
        }
        if nodes.len() <= MAX_LABELS {
            names.extend(nodes.into_values());
        }
        map.label(canvas, dots.into_iter().filter(|_| drawn.len() <= MAX_LABELS), &names);
    })
}

/// Draws one of `count` fixes.
fn mark(canvas: &mut Canvas, map: &Map, name: &str, fix: &Fix, count: usize) -> Option<Area> {
    let (at, colour) = (map.pixel(fix.estimate()?), colour(fix.status()));
    let (radius, tint) = if count > MAX_LABELS { (1.5, 0.0) } else { (2.5, 0.12) };
    let pen = Pen::new(colour, 1.0);
    // Ellipses fade as they crowd, so that the fixes stay visible.
    let faint = Pen { opacity: (30.0 / count as f32).clamp(0.05, 1.0), ..pen };
    canvas.group("fix", name, |canvas| {
        if let Some(ellipse) = fix.ellipse() {
            let radii = Vector::new(ellipse.major, ellipse.minor) * map.scale;
            canvas.ellipse(at, radii, -ellipse.angle.to_degrees(), tint, faint);
        }
        if let Some(other) = fix.alternative().map(|point| map.pixel(point)) {
            canvas.line(&[at, other], faint.dashed());
            canvas.circle(other, radius, palette::PAPER, pen);
        }
        canvas.circle(at, radius, colour, pen);
    });
    Some(Area::around(at, 4.0 * radius))
}
