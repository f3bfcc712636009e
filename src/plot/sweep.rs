//! What elections cost as the cluster grows.

use crate::render::figure;
use crate::runtime::{Spread, Summary};
use svg::Document;
use svg::node::element::{Circle, Group, Line, Polyline, Rectangle, Text};

/// Okabe and Ito's colours, which stay distinct with any kind of colour blindness.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
/// Later lines have more gaps, so that one shows through another with the same course.
const DASHES: [&str; 4] = ["none", "14 4", "8 2", "3 7"];
const PANEL: [f64; 2] = [340.0, 280.0];
const MARGIN: f64 = 100.0;

type Quantity = fn(&Summary) -> Option<Spread>;

/// Messages and time to a new coordinator against cluster size, with one line for each protocol
/// through its medians, and bars from the least to the 99th percentile.
pub(crate) fn sweep(summaries: &[Summary]) -> String {
    let lines: Vec<_> = summaries.chunk_by(|a, b| a.protocol == b.protocol).collect();
    let quantities: [(_, Quantity); 2] = [
        ("Messages in a run", |summary| summary.messages),
        ("Milliseconds to a new coordinator", |summary| summary.new_coordinator),
    ];
    let width = 2.0 * (MARGIN + PANEL[0]) + 30.0;
    let height = PANEL[1] + 100.0 + 20.0 * lines.len() as f64;
    let mut picture = Document::new()
        .set("viewBox", (0.0, 0.0, width, height))
        .set("width", width)
        .set("font-family", "sans-serif")
        .set("font-size", 13)
        .add(Rectangle::new().set("width", width).set("height", height).set("fill", "white"));
    for (index, (title, quantity)) in quantities.into_iter().enumerate() {
        let left = MARGIN + index as f64 * (MARGIN + PANEL[0]);
        let panel = panel(&lines, title, quantity);
        picture = picture.add(panel.set("transform", format!("translate({left} 40)")));
    }
    for (index, line) in lines.iter().enumerate() {
        let y = PANEL[1] + 100.0 + 20.0 * index as f64;
        let name = format!("{}, {}", line[0].protocol, line[0].scenario.faults());
        picture = picture.add(pen(index).add(segment([MARGIN, y], [MARGIN + 30.0, y]))).add(label(
            name,
            [MARGIN + 38.0, y + 4.0],
            "start",
        ));
    }
    picture.to_string() + "\n"
}

fn panel(lines: &[&[Summary]], title: &str, quantity: Quantity) -> Group {
    // A logarithmic axis has no place for zero.
    let points = |line: &[Summary]| -> Vec<(f64, Spread)> {
        let points = line.iter().filter_map(|it| Some((it.scenario.nodes as f64, quantity(it)?)));
        points.filter(|(_, spread)| spread.median > 0.0).collect()
    };
    let foot = |spread: &Spread| if spread.min > 0.0 { spread.min } else { spread.median };
    let all: Vec<_> = lines.iter().flat_map(|line| points(line)).collect();
    let across = Decades::around(all.iter().map(|&(nodes, _)| nodes));
    let up = Decades::around(all.iter().flat_map(|(_, spread)| [foot(spread), spread.p99]));
    let place = |nodes, value| [across.share(nodes) * PANEL[0], (1.0 - up.share(value)) * PANEL[1]];

    let mut panel = Group::new()
        .add(label(title, [PANEL[0] / 2.0, -16.0], "middle").set("font-weight", "bold"))
        .add(label("Nodes", [PANEL[0] / 2.0, PANEL[1] + 38.0], "middle"));
    for nodes in across.ticks() {
        let x = across.share(nodes) * PANEL[0];
        panel = panel.add(segment([x, 0.0], [x, PANEL[1]]).set("stroke", "#ddd")).add(label(
            figure(nodes),
            [x, PANEL[1] + 18.0],
            "middle",
        ));
    }
    for value in up.ticks() {
        let y = (1.0 - up.share(value)) * PANEL[1];
        panel = panel.add(segment([0.0, y], [PANEL[0], y]).set("stroke", "#ddd")).add(label(
            figure(value),
            [-8.0, y + 4.0],
            "end",
        ));
    }
    for (index, line) in lines.iter().enumerate() {
        let (mut marks, mut course) = (pen(index).set("stroke-dasharray", "none"), Vec::new());
        for (nodes, spread) in points(line) {
            let [x, y] = place(nodes, spread.median);
            course.push(format!("{x:.1},{y:.1}"));
            marks = marks
                .add(segment(place(nodes, foot(&spread)), place(nodes, spread.p99)))
                .add(Circle::new().set("cx", x as f32).set("cy", y as f32).set("r", 3));
        }
        let course = Polyline::new().set("points", course.join(" "));
        panel = panel.add(pen(index).add(course)).add(marks);
    }
    panel
}

/// A logarithmic axis from one power of ten to another.
struct Decades(i32, i32);

impl Decades {
    fn around(values: impl Iterator<Item = f64> + Clone) -> Self {
        let first = values.clone().map(|value| value.log10().floor() as i32).min().unwrap_or(0);
        let last = values.map(|value| value.log10().ceil() as i32).max().unwrap_or(0);
        Self(first, last.max(first + 1))
    }

    fn share(&self, value: f64) -> f64 {
        (value.log10() - f64::from(self.0)) / f64::from(self.1 - self.0)
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        let steps: &[f64] = if self.1 - self.0 > 2 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let within = |power| steps.iter().map(move |step| step * 10_f64.powi(power));
        (self.0..self.1).flat_map(within).chain([10_f64.powi(self.1)])
    }
}

fn pen(line: usize) -> Group {
    Group::new()
        .set("stroke", COLOURS[line % COLOURS.len()])
        .set("stroke-dasharray", DASHES[line % DASHES.len()])
        .set("stroke-width", 2)
        .set("fill", "none")
}

fn segment([x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> Line {
    Line::new().set("x1", x1 as f32).set("y1", y1 as f32).set("x2", x2 as f32).set("y2", y2 as f32)
}

fn label(text: impl Into<String>, [x, y]: [f64; 2], anchor: &str) -> Text {
    Text::new(super::text(&text.into()))
        .set("x", x as f32)
        .set("y", y as f32)
        .set("text-anchor", anchor)
}
