//! What elections cost as the cluster grows.

use super::chart::{Axis, CORNER, Chart, Scale};
use crate::Verdict;
use crate::render::canvas::palette::{GREY, RED, SERIES};
use crate::render::canvas::{Canvas, Font, Pen, Point, Vector};
use crate::runtime::{Spread, Summary};
use crate::text::list;

/// Later lines have more gaps, so that one shows through another with the same course.
const DASHES: [Option<&str>; 4] = [None, Some("14 4"), Some("8 2"), Some("3 7")];

struct Quantity {
    title: &'static str,
    spread: fn(&Summary) -> Option<Spread>,
    /// Why the runs that ended can lack it.
    lack: &'static str,
}

const QUANTITIES: [Quantity; 2] = [
    Quantity { title: "Messages in a run", spread: |it| it.messages, lack: "most runs sent none" },
    Quantity {
        title: "Milliseconds to a new coordinator",
        spread: |it| it.new_coordinator,
        lack: "no election ended, or most took no time",
    },
];

impl Quantity {
    /// The foot, middle and head of a bar. A logarithmic axis has no place for zero.
    fn bar(&self, summary: &Summary) -> Option<[Point; 3]> {
        let Spread { min, median, p99, .. } =
            (self.spread)(summary).filter(|it| it.median > 0.0)?;
        let values = [if min > 0.0 { min } else { median }, median, p99];
        Some(values.map(|value| Point::new(summary.scenario.nodes as f64, value)))
    }
}

/// Messages and time to a new coordinator against cluster size, with one line for each protocol
/// through its medians, and bars from the least to the 99th percentile. Only sizes that have passed
/// are joined, and the key says what became of the others.
pub(crate) fn sweep(summaries: &[Summary]) -> String {
    let lines: Vec<_> = summaries.chunk_by(|a, b| a.protocol == b.protocol).collect();
    let [mut canvas, second] = QUANTITIES.map(|quantity| panel(&lines, &quantity));
    canvas.beside(second);
    for (index, line) in lines.iter().enumerate() {
        let name = &line[0].protocol;
        let sizes = |is_meant: &dyn Fn(&Summary) -> bool| {
            let sizes = list(line.iter().filter(|it| is_meant(it)).map(|it| it.scenario.nodes));
            (!sizes.is_empty()).then(|| format!("{name} with {sizes} nodes"))
        };
        key(&mut canvas, &format!("{name}, {}", line[0].scenario.faults()), |canvas, at| {
            canvas.line(&[at - Vector::x() * 15.0, at + Vector::x() * 15.0], pen(index));
        });
        for verdict in [Verdict::Inconclusive, Verdict::Violated] {
            if let Some(sizes) = sizes(&|it| it.verdict() == verdict) {
                key(&mut canvas, &format!("{verdict}: {sizes}"), |it, at| {
                    mark(it, at, verdict, index)
                });
            }
        }
        if let Some(sizes) = sizes(&|it| it.messages.is_none()) {
            key(
                &mut canvas,
                &format!("Nothing to draw for {sizes}: a limit ended the first run"),
                |_, _| {},
            );
        }
        for quantity @ Quantity { title, lack, .. } in &QUANTITIES {
            if let Some(sizes) = sizes(&|it| it.messages.is_some() && quantity.bar(it).is_none()) {
                key(&mut canvas, &format!("{title}, not drawn for {sizes}: {lack}"), |_, _| {});
            }
        }
    }
    canvas.svg()
}

/// Adds a line under the picture.
fn key(canvas: &mut Canvas, words: &str, symbol: impl FnOnce(&mut Canvas, Point)) {
    let at = Point::new(CORNER.x + 15.0, 8.0);
    let mut line = Canvas::new(at.x + 30.0 + Font::PLAIN.width(words), 20.0, String::new());
    line.group("key", words, |line| {
        symbol(line, at);
        line.text(at + Vector::x() * 23.0, words, Font::PLAIN);
    });
    canvas.stack(line);
}

fn panel(lines: &[&[Summary]], quantity: &Quantity) -> Canvas {
    let all = || lines.iter().copied().flatten();
    let axis = |name, values: Vec<f64>, pixels| {
        let low = values.iter().copied().reduce(f64::min).unwrap_or(1.0).log10().floor();
        let high = values.iter().fold(low + 1.0, |high, value| high.max(value.log10().ceil()));
        let [low, high] = [low, high].map(|power| 10_f64.powf(power));
        Axis { name, scale: Scale::Logarithmic, low, high, pixels }
    };
    let sizes = all().map(|it| it.scenario.nodes as f64).collect();
    let values: Vec<_> = all().filter_map(|it| quantity.bar(it)).flatten().map(|it| it.y).collect();
    let is_blank = values.is_empty();
    let chart = Chart { across: axis("Nodes", sizes, 340.0), up: axis("", values, 280.0) };

    let mut canvas = chart.draw(quantity.title);
    if is_blank {
        let font = Font { colour: GREY, has_halo: true, ..Font::CENTRED };
        canvas.text(CORNER + chart.size() / 2.0, "Nothing to draw: see below", font);
    }
    for (index, line) in lines.iter().enumerate() {
        let bar = |summary| quantity.bar(summary).map(|bar| bar.map(|it| chart.pixel(it)));
        for summary in *line {
            let Some([foot, median, head]) = bar(summary) else { continue };
            canvas.line(&[foot, head], Pen { dashes: None, ..pen(index) });
            mark(&mut canvas, median, summary.verdict(), index);
        }
        for passed in line.split(|it| it.verdict() != Verdict::Holds || quantity.bar(it).is_none())
        {
            let course: Vec<_> =
                passed.iter().filter_map(bar).map(|[_, median, _]| median).collect();
            if course.len() > 1 {
                canvas.line(&course, pen(index));
            }
        }
    }
    canvas
}

fn mark(canvas: &mut Canvas, at: Point, verdict: Verdict, line: usize) {
    let pen = Pen { dashes: None, ..pen(line) };
    match verdict {
        Verdict::Holds => canvas.circle(at, 3.0, "none", pen),
        Verdict::Inconclusive => {
            let font = Font { size: 17.0, colour: pen.colour, is_bold: true, ..Font::CENTRED };
            canvas.text(at, "?", Font { has_halo: true, ..font });
        }
        Verdict::Violated => canvas.cross(at, 5.0, Pen::new(RED, 2.5)),
    }
}

fn pen(line: usize) -> Pen {
    Pen { dashes: DASHES[line % DASHES.len()], ..Pen::new(SERIES[line % SERIES.len()], 2.0) }
}
