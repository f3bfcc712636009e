//! Runs and states as SVG.

mod circle;
mod cuts;
mod map;
mod scene;
mod sequence;

pub(crate) use super::canvas::Canvas;
pub(crate) use sequence::Sequence;

use super::canvas::{Font, Pen, palette};
use crate::{Moment, Sketch, Standing, Trace};

/// The cluster after `step`: on a map if its nodes have places, and otherwise in a circle.
pub(crate) fn cluster(moments: &[Moment], step: usize) -> Canvas {
    map::draw(moments, step).unwrap_or_else(|| circle::draw(&moments[step], &moments[0]))
}

/// The sequence diagram of a run, above the map of its last state if it has one.
pub(super) fn run(trace: &Trace, meaning: Option<&str>) -> Canvas {
    let violated =
        if trace.property.is_empty() { &[] } else { std::slice::from_ref(&trace.property) };
    let mut canvas = Sequence { trace, violated, meaning, selected: None }.draw();
    if let Some(map) = map::draw(&trace.moments, trace.steps()) {
        canvas.stack(map);
    }
    canvas
}

/// A node's words in at most `most` lines of `width`. Of a long state they are the parts that differ
/// from `before`, and if those are too many, the shortest: a term or a role, sooner than a log.
fn standing_lines(
    standing: &Standing,
    before: Option<&Standing>,
    font: Font,
    width: f64,
    most: usize,
) -> Vec<String> {
    let Some(changes) = before.and_then(|before| standing.changes(before)) else {
        return font.wrap(&standing.to_string(), width, most);
    };
    let mut parts: Vec<_> = changes.iter().map(ToString::to_string).collect();
    if most == 1 {
        return font.wrap(&parts.join(", "), width, most);
    }
    let lines_each = (most / parts.len()).max(1);
    if parts.len() > most {
        parts.sort_by_key(String::len);
        let more = parts.len() - (most - 1);
        parts.splice(most - 1.., [format!("and {more} more changes")]);
    }
    parts.iter().flat_map(|part| font.wrap(part, width, lines_each)).collect()
}

/// What decides a node's colours, in every picture.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Role {
    Leading,
    Following(usize),
    Undecided,
    Down,
    Panicked,
}

impl Role {
    fn of(node: usize, standing: &Standing) -> Self {
        match standing {
            Standing::Up(Sketch { coordinator, .. }) => match coordinator.map(usize::from) {
                Some(coordinator) if coordinator == node => Self::Leading,
                Some(coordinator) => Self::Following(coordinator),
                None => Self::Undecided,
            },
            Standing::Down => Self::Down,
            Standing::Panicked(_) => Self::Panicked,
        }
    }

    /// The fill, and the outline around it.
    fn colours(self) -> (&'static str, Pen) {
        match self {
            Self::Leading => ("#ffd966", Pen::new(palette::GOLD, 1.5)),
            Self::Following(_) => ("#dcebfa", Pen::new(palette::BLUE, 1.0)),
            Self::Undecided => (palette::PAPER, Pen::new(palette::GREY, 1.0)),
            Self::Down => ("#eceef0", Pen::new(palette::GREY, 1.0).dashed()),
            Self::Panicked => (palette::PALE_RED, Pen::new(palette::RED, 1.5)),
        }
    }
}
