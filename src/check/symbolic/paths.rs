//! Runs found in diagrams.

use super::Engine;
use super::forest::{Set, Stoppable};
use crate::run::Run;
use crate::system::row::Row;

impl Engine<'_> {
    /// The first of the shortest paths from `start` to a row that `pick` selects from a set, in the
    /// order of [`Rules::candidates`](crate::system::rules::Rules::candidates). It is the one that an
    /// explicit breadth-first search finds.
    ///
    /// `None` if no such row can be reached, or if the search outgrows the layout.
    pub fn shortest_path(
        &mut self,
        start: &Row,
        mut pick: impl FnMut(&mut Self, Set) -> Stoppable,
    ) -> Stoppable<Option<Run>> {
        let mut frontier = self.layout.singleton(self.forest, start)?;
        let (mut layers, mut seen) = (Vec::new(), frontier);
        let mut ahead = loop {
            let picked = pick(self, frontier)?;
            if picked != Set::EMPTY {
                break picked;
            }
            layers.push(frontier);
            if !self.known.is_complete {
                self.discover(frontier)?;
            }
            let next = self.image(frontier, self.known.all)?;
            frontier = self.forest.minus(next, seen)?;
            if frontier == Set::EMPTY || self.known.outgrew_layout {
                return Ok(None);
            }
            seen = self.forest.union(seen, frontier)?;
        };

        // Narrow each layer to the rows that lead on to the target; then any step into it will do.
        for layer in layers.iter_mut().rev() {
            let before = self.preimage(*layer, ahead, self.known.all)?;
            *layer = std::mem::replace(&mut ahead, before);
        }
        let mut path = Run::at(start.clone());
        for layer in layers {
            let mut successors = self.rules.successors(path.end()).into_iter();
            let (step, next) = successors
                .find(|(_, next)| self.layout.contains(self.forest, layer, next))
                .expect("the diagrams and the explicit model apply the same steps");
            path.push(step, next);
        }
        Ok(Some(path))
    }

    /// A shortest path from `start` into `target`, which can be reached from it.
    pub fn path_into(&mut self, start: &Row, target: Set) -> Stoppable<Run> {
        let path =
            self.shortest_path(start, |engine, rows| engine.forest.intersect(rows, target))?;
        Ok(path.expect("the target can be reached"))
    }
}
