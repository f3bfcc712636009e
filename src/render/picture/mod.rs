//! Runs and states as SVG.

mod circle;
mod map;
mod scene;
mod sequence;

pub(crate) use super::canvas::Canvas;
pub(crate) use sequence::Sequence;

use super::canvas::{Pen, palette};
use crate::{Moment, Sketch, Standing, Trace};

/// The cluster after `step`: on a map if its nodes have places, and otherwise in a circle.
pub(crate) fn cluster(moments: &[Moment], step: usize) -> Canvas {
    map::draw(moments, step).unwrap_or_else(|| circle::draw(&moments[step]))
}

/// The sequence diagram of a counterexample, above the map of its last state if it has one.
pub(super) fn counterexample(trace: &Trace) -> Canvas {
    let violated = std::slice::from_ref(&trace.property);
    let mut canvas = Sequence { trace, violated, selected: None }.draw();
    if let Some(map) = map::draw(&trace.moments, trace.steps()) {
        canvas.stack(map);
    }
    canvas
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
