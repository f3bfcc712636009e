//! Who serves whom, on a map.

use super::{Map, text};
use crate::placement::Plan;
use crate::table::Positions;
use svg::Node;
use svg::node::element::path::Data;
use svg::node::element::{Circle, Path, Title};

const COLOURS: [&str; 7] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a6f00"];
/// More marks than this only hide each other and slow the viewer, so the rest are left out.
const MAX_MARKS: usize = 20_000;
const MAX_LABELS: usize = 40;

/// Draws a line from each node to its super-peer. `plan` must be for `positions`.
pub(crate) fn super_peers(positions: &Positions, plan: &Plan) -> String {
    let (assignment, heads) = (plan.assignment(), Vec::from_iter(plan.super_peers()));
    let nodes = assignment.len();
    let mut map = Map::new(&positions.axes, (0..nodes).map(|node| positions.point(node)));
    let stride = nodes.div_ceil(MAX_MARKS);
    let width = if nodes <= 1_000 { 1.0 } else { 0.4 };

    // One path of links and one of dots for each colour keep the file small.
    let mut paths = COLOURS.map(|_| (Data::new(), Data::new()));
    for node in (0..nodes).step_by(stride) {
        let [from, to] = [node, assignment[node]].map(|node| map.pixel(positions.point(node)));
        let colour = heads.partition_point(|&head| head < assignment[node]) % COLOURS.len();
        let (links, dots) = std::mem::take(&mut paths[colour]);
        paths[colour] = (links.move_to(from).line_to(to), dots.move_to(from).close());
    }
    for ((links, dots), colour) in paths.into_iter().zip(COLOURS) {
        let path = |data| Path::new().set("d", data).set("stroke", colour).set("fill", "none");
        map.add(path(links).set("stroke-width", width).set("opacity", 0.5));
        map.add(path(dots).set("stroke-width", 5.0 * width).set("stroke-linecap", "round"));
    }
    for &head in heads.iter().step_by(heads.len().div_ceil(MAX_MARKS)) {
        let (name, (x, y)) = (&positions.names[head], map.pixel(positions.point(head)));
        let mut mark = Circle::new().set("cx", x).set("cy", y).set("r", 5.0 * width);
        mark.append(Title::new(text(name)));
        map.add(mark);
        if heads.len() <= MAX_LABELS {
            map.add(Map::label(name, (x, y)));
        }
    }

    let drawn = if stride > 1 { format!(" (1 in {stride} drawn)") } else { String::new() };
    let title = format!("Super-peers: {} of {nodes} nodes{drawn}", heads.len());
    let legend =
        [("black", "super-peer"), (COLOURS[0], "ordinary node, coloured by its super-peer")];
    map.finish(&title, &legend.map(|(colour, meaning)| (colour, meaning.to_owned())))
}
