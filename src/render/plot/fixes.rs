//! A map of anchors, fixes and error ellipses.

use super::map::{MAX_LABELS, Map, label};
use crate::position::{Fix, Status};
use crate::render::canvas::{Canvas, Pen, Vector, palette};
use crate::table::{Measurements, Quantity};
use indexmap::IndexMap;

/// An anchor with a pseudorange beyond this is a satellite, and would shrink the map to a dot.
const ORBIT: f64 = 1e7;
const COLOURS: [(Status, &str); 4] = [
    (Status::Ok, "#0072b2"),
    (Status::Ambiguous, "#e69f00"),
    (Status::Inconsistent, "#d55e00"),
    (Status::Degenerate, "#cc79a7"),
];

/// Draws these nodes of `table` with their fixes and 95% ellipses, and the anchors that they
/// measured, as an SVG document. The other position of an ambiguous fix is a ring.
pub(crate) fn fixes(table: &Measurements, fixes: &[(usize, Fix)]) -> String {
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

    let drawn = || fixes.iter().filter(|(_, fix)| fix.estimate().is_some());
    let with = |status| drawn().filter(move |(_, fix)| fix.status() == status);
    let mut legend = vec![(palette::INK, format!("anchor ({})", anchors.len()))];
    for (status, colour) in COLOURS {
        let count = with(status).count();
        legend.extend((count > 0).then(|| (colour, format!("{} ({count})", status.name()))));
    }
    let title = format!("{} of {} fixes, with 95% ellipses", drawn().count(), table.fixes());
    map.svg(&title, &legend, |canvas| {
        for (status, colour) in COLOURS {
            for (node, fix) in with(status) {
                mark(canvas, &map, &table.nodes[table.node_of(*node)], fix, colour, fixes.len());
            }
        }
        for (&anchor, point) in &anchors {
            let (name, at) = (&table.anchors[anchor], map.pixel(point));
            let corners = [[0.0, -7.0], [6.0, 4.0], [-6.0, 4.0]].map(|it| at + Vector::from(it));
            canvas.group("anchor", name, |canvas| {
                if anchors.len() <= MAX_LABELS {
                    label(canvas, at, name, palette::INK);
                }
                canvas.polygon(&corners, palette::INK, Pen::new(palette::PAPER, 1.0));
            });
        }
    })
}

/// Draws one of `count` fixes.
fn mark(canvas: &mut Canvas, map: &Map, name: &str, fix: &Fix, colour: &'static str, count: usize) {
    let Some(at) = fix.estimate().map(|point| map.pixel(point)) else { return };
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
        if count <= MAX_LABELS {
            label(canvas, at, name, colour);
        }
    });
}
