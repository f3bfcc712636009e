//! A map of anchors, fixes and error ellipses.

use super::{Map, text};
use crate::position::{Fix, Status};
use crate::table::{Measurements, Quantity};
use indexmap::IndexMap;
use svg::node::element::{Circle, Ellipse, Group, Path, Title};

/// With more anchors or nodes than this, names appear only when pointed at.
const MAX_LABELS: usize = 40;
/// An anchor with a pseudorange beyond this is a satellite, and would shrink the map to a dot.
const ORBIT: f64 = 1e7;
const ANCHOR_COLOUR: &str = "#222222";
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
    let mut map = Map::new(&table.axes, points.chain(anchors.values().copied()));

    let mut legend = vec![(ANCHOR_COLOUR, format!("anchor ({})", anchors.len()))];
    let mut drawn = 0;
    for (status, colour) in COLOURS {
        let alike: Vec<_> = fixes
            .iter()
            .filter(|(_, fix)| fix.status() == status && fix.estimate().is_some())
            .collect();
        for (node, fix) in &alike {
            let mark = fix_mark(&map, &table.nodes[*node], fix, fixes.len());
            map.add(mark.set("fill", colour).set("stroke", colour));
        }
        drawn += alike.len();
        legend.extend(
            (!alike.is_empty()).then(|| (colour, format!("{} ({})", status.name(), alike.len()))),
        );
    }
    for (&anchor, point) in &anchors {
        let (x, y) = map.pixel(point);
        let triangle =
            Path::new().set("d", format!("M{x},{y} m0,-7 l6,11 h-12 z")).set("stroke", "white");
        let mark = named(&table.anchors[anchor], (x, y), anchors.len()).add(triangle);
        map.add(mark.set("fill", ANCHOR_COLOUR));
    }
    map.finish(&format!("{drawn} of {} nodes, with 95% ellipses", table.nodes.len()), &legend)
}

/// An empty mark at `pixel` that is one of `count`.
fn named(name: &str, pixel: (f64, f64), count: usize) -> Group {
    let mark = Group::new().add(Title::new(text(name)));
    if count > MAX_LABELS { mark } else { mark.add(Map::label(name, pixel)) }
}

fn fix_mark(map: &Map, name: &str, fix: &Fix, count: usize) -> Group {
    let Some((x, y)) = fix.estimate().map(|point| map.pixel(point)) else { return Group::new() };
    // Ellipses fade as they crowd, so that the fixes stay visible.
    let ink = (30.0 / count as f64).clamp(0.05, 1.0);
    let mut mark = named(name, (x, y), count);
    if let Some(ellipse) = fix.ellipse() {
        mark = mark.add(
            Ellipse::new()
                .set("rx", map.pixels(ellipse.major))
                .set("ry", map.pixels(ellipse.minor))
                .set(
                    "transform",
                    format!("translate({x} {y}) rotate({:.1})", -ellipse.angle.to_degrees()),
                )
                .set("fill-opacity", if count > MAX_LABELS { 0.0 } else { 0.12 })
                .set("stroke-opacity", format!("{ink:.2}")),
        );
    }
    let dot = |(x, y): (f64, f64)| {
        Circle::new().set("cx", x).set("cy", y).set("r", if count > MAX_LABELS { 1.5 } else { 2.5 })
    };
    if let Some(other) = fix.alternative() {
        let (x2, y2) = map.pixel(other);
        let link =
            Path::new().set("d", format!("M{x},{y} L{x2},{y2}")).set("stroke-dasharray", "2 4");
        mark = mark
            .add(link.set("stroke-opacity", format!("{ink:.2}")))
            .add(dot((x2, y2)).set("fill", "white"));
    }
    mark.add(dot((x, y)))
}
