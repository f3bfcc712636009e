//! What elections cost as the cluster grows.

use super::chart::{Axis, CORNER, Chart, Scale};
use crate::render::canvas::palette::SERIES;
use crate::render::canvas::{Canvas, Font, Pen, Point, Vector};
use crate::render::scale::bounds;
use crate::runtime::{Spread, Summary};

/// Later lines have more gaps, so that one shows through another with the same course.
const DASHES: [Option<&str>; 4] = [None, Some("14 4"), Some("8 2"), Some("3 7")];

/// Messages and time to a new coordinator against cluster size, with one line for each protocol
/// through its medians, and bars from the least to the 99th percentile.
pub(crate) fn sweep(summaries: &[Summary]) -> String {
    let lines: Vec<_> = summaries.chunk_by(|a, b| a.protocol == b.protocol).collect();
    let mut canvas = panel(&lines, "Messages in a run", |it| it.messages);
    canvas.beside(panel(&lines, "Milliseconds to a new coordinator", |it| it.new_coordinator));
    for (index, line) in lines.iter().enumerate() {
        let name = format!("{}, {}", line[0].protocol, line[0].scenario.faults());
        let (mut key, at) = (Canvas::new(0.0, 20.0, String::new()), Point::new(CORNER.x, 6.0));
        key.line(&[at, at + Vector::x() * 30.0], pen(index));
        key.text(at + Vector::x() * 38.0, &name, Font::PLAIN);
        canvas.stack(key);
    }
    canvas.svg()
}

fn panel(lines: &[&[Summary]], title: &str, quantity: fn(&Summary) -> Option<Spread>) -> Canvas {
    // The foot, middle and head of a bar. A logarithmic axis has no place for zero.
    let bar = |summary: &Summary| {
        let Spread { min, median, p99, .. } = quantity(summary).filter(|it| it.median > 0.0)?;
        let values = [if min > 0.0 { min } else { median }, median, p99];
        Some(values.map(|value| Point::new(summary.scenario.nodes as f64, value)))
    };
    let all = lines.iter().copied().flatten().filter_map(bar).flatten();
    let (low, high) = bounds(all.map(|point| point.map(f64::log10))).unwrap_or_default();
    let axis = |name, index: usize, pixels| {
        let powers = [low[index].floor(), high[index].ceil().max(low[index].floor() + 1.0)];
        let [low, high] = powers.map(|power| 10_f64.powf(power));
        Axis { name, scale: Scale::Logarithmic, low, high, pixels }
    };
    let chart = Chart { across: axis("Nodes", 0, 340.0), up: axis("", 1, 280.0) };

    let mut canvas = chart.draw(title);
    for (index, line) in lines.iter().enumerate() {
        let (solid, mut course) = (Pen { dashes: None, ..pen(index) }, Vec::new());
        for [foot, median, head] in
            line.iter().filter_map(bar).map(|it| it.map(|it| chart.pixel(it)))
        {
            canvas.line(&[foot, head], solid);
            canvas.circle(median, 3.0, "none", solid);
            course.push(median);
        }
        canvas.line(&course, pen(index));
    }
    canvas
}

fn pen(line: usize) -> Pen {
    Pen { dashes: DASHES[line % DASHES.len()], ..Pen::new(SERIES[line % SERIES.len()], 2.0) }
}
