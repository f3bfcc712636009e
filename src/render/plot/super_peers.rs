//! Who serves whom, on a map.

use super::map::{MAX_LABELS, Map, label};
use crate::placement::Plan;
use crate::render::canvas::Pen;
use crate::render::canvas::palette::{INK, SERIES};
use crate::table::Positions;

/// More marks than this only hide each other and slow the viewer, so the rest are left out.
const MAX_MARKS: usize = 20_000;

/// Draws a line from each node to its super-peer. `plan` must be for `positions`.
pub(crate) fn super_peers(positions: &Positions, plan: &Plan) -> String {
    let (assignment, heads) = (plan.assignment(), Vec::from_iter(plan.super_peers()));
    let nodes = assignment.len();
    let map = Map::new(&positions.axes, (0..nodes).map(|node| positions.point(node)));
    let stride = nodes.div_ceil(MAX_MARKS);
    let width = if nodes <= 1_000 { 1.0 } else { 0.4 };
    let drawn = if stride > 1 { format!(" (1 in {stride} drawn)") } else { String::new() };
    let title = format!("Super-peers: {} of {nodes} nodes{drawn}", heads.len());
    let ordinary = "ordinary node, coloured by its super-peer";

    let mut links = SERIES.map(|_| Vec::new());
    for node in (0..nodes).step_by(stride) {
        let colour = heads.partition_point(|&head| head < assignment[node]) % SERIES.len();
        links[colour].push([node, assignment[node]].map(|node| map.pixel(positions.point(node))));
    }
    map.svg(&title, &[(INK, "super-peer".into()), (SERIES[0], ordinary.into())], |canvas| {
        for (links, colour) in links.iter().zip(SERIES) {
            canvas.strokes(links.iter().copied(), Pen { opacity: 0.5, ..Pen::new(colour, width) });
            canvas.strokes(links.iter().map(|&[node, _]| [node; 2]), Pen::new(colour, 5.0 * width));
        }
        for &head in heads.iter().step_by(heads.len().div_ceil(MAX_MARKS)) {
            let (name, at) = (&positions.names[head], map.pixel(positions.point(head)));
            canvas.group("super-peer", name, |it| it.circle(at, 5.0 * width, INK, Pen::NONE));
            if heads.len() <= MAX_LABELS {
                label(canvas, at, name, INK);
            }
        }
    })
}
