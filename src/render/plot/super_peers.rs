//! Who serves whom, on a map.

use super::map::{MAX_LABELS, Map, name};
use crate::placement::Plan;
use crate::render::canvas::Pen;
use crate::render::canvas::palette::{INK, PAPER, SERIES};
use crate::render::room::Area;
use crate::table::Positions;

/// More marks than this only hide each other and slow the viewer, so the rest are left out.
const MAX_MARKS: usize = 20_000;

/// Draws a line from each node to its super-peer. `plan` must be for `positions`.
pub(crate) fn super_peers(positions: &Positions, plan: &Plan) -> String {
    let (assignment, heads) = (plan.assignment(), Vec::from_iter(plan.super_peers()));
    let nodes = assignment.len();
    let map = Map::new(&positions.axes, (0..nodes).map(|node| positions.point(node)));
    let stride = nodes.div_ceil(MAX_MARKS);
    let is_sparse = nodes <= 1_000;
    let width = if is_sparse { 1.0 } else { 0.4 };
    let drawn = if stride > 1 { format!(" (1 in {stride} drawn)") } else { String::new() };
    let title = format!("Super-peers: {} of {nodes} nodes{drawn}", heads.len());
    let ordinary = "ordinary node, with a line to its super-peer";

    let pixel = |node| map.pixel(positions.point(node));
    let mut served = SERIES.map(|_| Vec::new());
    for node in (0..nodes).step_by(stride) {
        served[heads.partition_point(|&head| head < assignment[node]) % SERIES.len()].push(node);
    }
    map.svg(&title, &[(INK, "super-peer".into()), (SERIES[0], ordinary.into())], |canvas| {
        for (served, colour) in served.iter().zip(SERIES) {
            let link =
                |&node: &usize| map.line(positions.point(node), positions.point(assignment[node]));
            canvas.strokes(
                served.iter().flat_map(link),
                Pen { opacity: 0.5, ..Pen::new(colour, width) },
            );
            canvas.strokes(
                served.iter().map(|&node| [pixel(node); 2]),
                Pen::new(colour, 5.0 * width),
            );
        }
        let mut names = Vec::new();
        for &head in heads.iter().step_by(heads.len().div_ceil(MAX_MARKS)) {
            let (text, mark) = (&positions.names[head], Area::around(pixel(head), 5.0 * width));
            canvas.group("super-peer", text, |it| {
                it.circle(mark.centre, mark.reach.x, INK, Pen::new(PAPER, width))
            });
            names.extend((heads.len() <= MAX_LABELS).then(|| name(mark, text, INK)));
        }
        let dots = (0..nodes).filter(|_| is_sparse).map(|node| Area::around(pixel(node), 2.5));
        map.label(canvas, dots, &names);
    })
}
