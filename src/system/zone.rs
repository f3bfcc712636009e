//! Sets of clock values, as difference-bound matrices (Dill, 1989).

use super::time::Clock;
use crate::spec::{Micros, Span};

const UNBOUNDED: Micros = Span::ENDLESS;

/// The most that each clock can be ahead of each other. Index 0 is a clock that stays at zero, and
/// clock `i` of a row has index `i + 1`. Every bound is as tight as the others imply.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Zone {
    size: usize,
    bounds: Box<[Micros]>,
    /// Whether time stands still, because a node has woken and may have something overdue.
    pub is_frozen: bool,
}

fn sum(a: Micros, b: Micros) -> Micros {
    if a.max(b) == UNBOUNDED { UNBOUNDED } else { a + b }
}

impl Zone {
    pub fn without_clocks() -> Self {
        Self { size: 1, bounds: [0].into(), is_frozen: false }
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.bounds) + 32
    }

    /// About how many tenths of a microsecond it takes to work one out.
    pub fn work(&self) -> u64 {
        (8 + self.size.pow(2) * (16 + self.size) / 128) as u64
    }

    fn at(&self, ahead: usize, of: usize) -> Micros {
        self.bounds[ahead * self.size + of]
    }

    /// The most that `clock` can read, or [`Span::ENDLESS`].
    pub fn latest(&self, clock: usize) -> Micros {
        self.at(clock + 1, 0)
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.is_frozen == other.is_frozen
            && self.bounds.iter().zip(&other.bounds).all(|(ours, theirs)| ours >= theirs)
    }

    /// Lowers the bounds of `row` to what going through `via`, at this `cost`, implies.
    fn relax(&mut self, row: usize, cost: Micros, via: &[Micros]) {
        if cost != UNBOUNDED {
            let bounds = &mut self.bounds[row * self.size..][..self.size];
            bounds.iter_mut().zip(via).for_each(|(bound, &on)| *bound = sum(cost, on).min(*bound));
        }
    }

    fn row(&self, index: usize) -> smallvec::SmallVec<[Micros; 32]> {
        self.bounds[index * self.size..][..self.size].into()
    }

    /// Each pair of indices, with its bound.
    pub fn limits(&self) -> impl Iterator<Item = (usize, usize, Micros)> {
        self.bounds.iter().enumerate().map(|(at, &most)| (at / self.size, at % self.size, most))
    }

    /// Keeps the values in which one index is ahead of another by at `most` so much, if there are any.
    fn tighten(&mut self, ahead: usize, of: usize, most: Micros) -> Option<()> {
        if most < self.at(ahead, of) {
            (sum(self.at(of, ahead), most) >= 0).then_some(())?;
            let via = self.row(of);
            (0..self.size).for_each(|row| self.relax(row, sum(self.at(row, ahead), most), &via));
        }
        Some(())
    }

    /// Keeps the values in which `clock` reads at least `min`, if there are any.
    pub fn require(&mut self, clock: usize, min: Micros) -> Option<()> {
        self.tighten(0, clock + 1, -min)
    }

    /// Keeps the values that lie within `next` once they are [renumbered](Self::renumbered), if any do.
    pub fn require_next(&mut self, origins: &[Option<usize>], next: &Self) -> Option<()> {
        let old = |new: usize| new.checked_sub(1).and_then(|it| origins[it]).map_or(0, |it| it + 1);
        next.limits().try_for_each(|(ahead, of, most)| self.tighten(old(ahead), old(of), most))
    }

    /// The values outside `other`, in pieces. `None` if that is all of them.
    pub fn outside(&self, other: &Self) -> Option<Vec<Self>> {
        let (mut inside, mut pieces) = (self.clone(), Vec::new());
        for (ahead, of, most) in other.limits() {
            if most < inside.at(ahead, of) {
                let mut piece = inside.clone();
                inside.tighten(ahead, of, most)?;
                pieces.extend(piece.tighten(of, ahead, -most - 1).map(|()| piece));
            }
        }
        Some(pieces)
    }

    /// Keeps the values in which none of `clocks` is overdue, if there are any.
    pub fn confine<Name>(&mut self, clocks: &[Clock<Name>]) -> Option<()> {
        let via = self.row(0);
        for row in 0..self.size {
            let running = clocks.iter().zip(1..).filter(|(clock, _)| !clock.is_held);
            let latest =
                running.map(|(clock, index)| sum(self.at(row, index), clock.span.max)).min();
            let latest = latest.unwrap_or(UNBOUNDED);
            (row > 0 || latest >= 0).then_some(())?;
            self.relax(row, latest, &via);
        }
        Some(())
    }

    /// Adds the values that any amount of time leads to.
    pub fn elapse(&mut self) {
        (1..self.size).for_each(|row| self.bounds[row * self.size] = UNBOUNDED);
    }

    /// Adds the values from which some time leads here, unless it stands still.
    pub fn rewind(&mut self) {
        let moving = if self.is_frozen { 0..0 } else { 1..self.size };
        for of in moving.clone() {
            self.bounds[of] = moving.clone().map(|ahead| self.at(ahead, of)).fold(0, Micros::min);
        }
    }

    /// The zone of new clocks, each of which goes on from an old one or else starts at zero.
    pub fn renumbered(&self, origins: &[Option<usize>]) -> Self {
        let old =
            || [0].into_iter().chain(origins.iter().map(|origin| origin.map_or(0, |it| it + 1)));
        let mut bounds = Vec::with_capacity((origins.len() + 1).pow(2));
        old().for_each(|ahead| bounds.extend(old().map(|of| self.at(ahead, of))));
        Self { size: origins.len() + 1, bounds: bounds.into(), is_frozen: self.is_frozen }
    }

    /// Forgets what no comparison with the spans of `clocks` can tell, so that there are finitely many
    /// zones (Behrmann, Bouyer, Larsen and Pelánek, 2006).
    pub fn extrapolate<Name>(&mut self, clocks: &[Clock<Name>]) {
        let least = self.row(0);
        let (mut is_changed, size) = (false, self.size);
        // A clock that is never compared one way has a limit of -1 that way.
        let upper = |index: usize| {
            Some(clocks[index - 1].span.max).filter(|&max| max != UNBOUNDED).unwrap_or(-1)
        };
        let is_past: smallvec::SmallVec<[bool; 32]> =
            (0..size).map(|of| of > 0 && -least[of] > upper(of)).collect();
        for ahead in 0..size {
            let lower = ahead.checked_sub(1).map(|clock| clocks[clock].span.min);
            for of in (0..size).filter(|&of| of != ahead) {
                let bound = &mut self.bounds[ahead * size + of];
                let wider = match lower {
                    None if is_past[of] => -upper(of) - 1,
                    Some(lower)
                        if lower == 0 || *bound > lower || -least[ahead] > lower || is_past[of] =>
                    {
                        UNBOUNDED
                    }
                    _ => *bound,
                };
                is_changed |= std::mem::replace(bound, wider) != wider;
            }
        }
        for via in (0..size).filter(|_| is_changed) {
            let row = self.row(via);
            (0..size).for_each(|from| self.relax(from, self.at(from, via), &row));
        }
    }
}
