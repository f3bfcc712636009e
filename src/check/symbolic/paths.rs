//! Runs found in diagrams.

use super::Engine;
use super::forest::{Set, Stoppable};
use crate::check::way::Way;
use crate::run::Run;
use crate::system::row::Row;

impl Engine<'_> {
    /// The first of the shortest paths from `start`, or else from any start, to a row that `pick` selects from a set, in the
    /// order of [`Rules::candidates`](crate::system::rules::Rules::candidates). It is the one that an
    /// explicit breadth-first search finds.
    ///
    /// `None` if no such row can be reached, or if the search outgrows the layout or its patience. It
    /// stays `within` that set.
    pub fn shortest_path(
        &mut self,
        start: Option<&Row>,
        within: Set,
        mut pick: impl FnMut(&mut Self, Set) -> Stoppable,
    ) -> Stoppable<Option<Run>> {
        let starts: Vec<Row> = start.map_or_else(
            || self.rules.starts.keys().cloned().collect(),
            |start| vec![start.clone()],
        );
        let mut frontier = self.layout.set_of(self.forest, &starts)?;
        let (mut layers, mut seen) = (Vec::new(), frontier);
        let give_up_at = self.forest.work.saturating_add(self.patience());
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
            let next = self.forest.intersect(next, within)?;
            frontier = self.forest.minus(next, seen)?;
            if frontier == Set::EMPTY || self.known.outgrew_layout || self.forest.work > give_up_at
            {
                return Ok(None);
            }
            seen = self.forest.union(seen, frontier)?;
        };

        // Narrow each layer to the rows that lead on to the target; then any step into it will do.
        for layer in layers.iter_mut().rev() {
            let before = self.preimage(*layer, ahead, self.known.all)?;
            *layer = std::mem::replace(&mut ahead, before);
        }
        let start = starts.into_iter().find(|row| self.layout.contains(self.forest, ahead, row));
        let mut path = Run::at(start.expect("the first layer holds the starts"));
        for layer in layers {
            let mut successors = self.rules.successors(path.end()).into_iter();
            let (step, next) = successors
                .find(|(_, next)| self.layout.contains(self.forest, layer, next))
                .expect("the diagrams and the explicit model apply the same steps");
            path.push(step, next);
        }
        Ok(Some(path))
    }

    /// A path from `start`, or else from any start, into `target`, which lies within `reached` and can be
    /// reached from there. In a model that is exact it is a shortest one.
    pub fn path_into(&mut self, start: Option<&Row>, target: Set, reached: Set) -> Stoppable<Run> {
        let within = if start.is_some() { reached } else { Set::ANY };
        let path = match self
            .shortest_path(start, within, |engine, rows| engine.forest.intersect(rows, target))?
        {
            None => self.any_path(start, target, reached)?,
            path => path,
        };
        Ok(path.expect("the target can be reached"))
    }

    /// How much effort a shortest path is worth. One in an approximate model is shortened later, and
    /// while the rounds go on, a dive may find some other path much sooner.
    fn patience(&self) -> u64 {
        match (self.rules.is_approximate(), self.known.is_complete) {
            (true, _) => 1 << 17,
            (false, false) => self.forest.work.max(1 << 21),
            (false, true) => u64::MAX,
        }
    }

    /// Some path into `target` that stays within `reached`, which holds it.
    pub fn any_path(
        &mut self,
        start: Option<&Row>,
        target: Set,
        reached: Set,
    ) -> Stoppable<Option<Run>> {
        if !self.known.is_complete {
            self.discover(reached)?;
        }
        let ahead = self.reaching(reached, target, self.known.all)?;
        let Self { rules, layout, forest, .. } = self;
        let has = |set, row: &Row| layout.contains(forest, set, row);
        let start = start.or_else(|| rules.starts.keys().find(|row| has(ahead, row)));
        let Some(mut run) = start.filter(|row| has(ahead, row)).cloned().map(Run::at) else {
            return Ok(None);
        };
        if !has(target, run.end()) {
            let way = Way {
                guard: forest.guard(),
                is_allowed: &|_, next| has(ahead, next),
                patience: 1 << 9,
            };
            way.extend(rules, &mut run, &|_, _, _, next| has(target, next))?;
        }
        Ok(Some(run))
    }
}
