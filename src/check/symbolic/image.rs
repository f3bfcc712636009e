//! Steps applied forwards to a set of rows.

use super::Engine;
use super::cache::{Key, Tag};
use super::forest::{Edge, Level, Set, Stoppable};
use super::memory;
use super::relation::{BranchId, Choice, Relation};
use crate::system::local::LocalId;

impl Engine<'_> {
    /// The rows one step of `relation` after those of `set`.
    pub fn image(&mut self, set: Set, relation: Relation) -> Stoppable {
        self.advance::<false>(set, relation)
    }

    /// The image, which with `SATURATE` is then saturated on every level.
    #[inline]
    fn advance<const SATURATE: bool>(&mut self, set: Set, relation: Relation) -> Stoppable {
        if relation == Relation::DONE || set == Set::EMPTY {
            return Ok(set);
        }
        let tag = if SATURATE { Tag::Advance } else { Tag::Image };
        let key = self.saturation_key(tag, set, self.relations.name(relation).0);
        self.forward::<SATURATE>(key, |engine, base, level| {
            let group = engine.relations.group(relation, level);
            let passes = engine.relations.passes(relation, level);
            let span = match group {
                Some(group) if !passes => engine.forest.span_within(set, group.accepts),
                _ => engine.forest.span(set),
            };
            for position in span {
                let edge = engine.forest.edge(position);
                let mut choices = engine.relations.choices(group, edge.symbol);
                while let Some(choice) = engine.relations.next(&mut choices) {
                    engine.choose::<SATURATE>(level, edge, choice)?;
                }
                if passes {
                    let child = engine.behind::<SATURATE>(level, edge, relation)?;
                    engine.forest.push(edge.symbol, child);
                }
            }
            let image = engine.forest.merge(level, base)?;
            let image = engine.within(image, engine.queue_limit)?;
            if SATURATE { engine.saturate(image) } else { Ok(image) }
        })
    }

    /// Applies `relation` to the levels below `edge`, leaving the rest of its word as it is.
    #[inline]
    fn behind<const SATURATE: bool>(
        &mut self,
        level: Level,
        edge: Edge,
        relation: Relation,
    ) -> Stoppable {
        if relation == Relation::DONE {
            Ok(edge.child)
        } else if self.forest.stays(level, edge.symbol) {
            self.behind_queue::<SATURATE>(edge.child, relation)
        } else {
            self.advance::<SATURATE>(edge.child, relation)
        }
    }

    fn behind_queue<const SATURATE: bool>(&mut self, set: Set, relation: Relation) -> Stoppable {
        let tag = if SATURATE { Tag::AdvanceBehind } else { Tag::ImageBehind };
        let key = self.saturation_key(tag, set, self.relations.name(relation).0);
        self.forward::<SATURATE>(key, |engine, base, level| {
            for position in engine.forest.span(set) {
                let edge = engine.forest.edge(position);
                let child = engine.behind::<SATURATE>(level, edge, relation)?;
                engine.forest.push(edge.symbol, child);
            }
            engine.forest.make(level, base)
        })
    }

    /// Pushes the edges that `choice` makes of `edge`.
    #[inline]
    pub fn choose<const SATURATE: bool>(
        &mut self,
        level: Level,
        edge: Edge,
        choice: Choice,
    ) -> Stoppable<()> {
        match choice.again {
            None => self.rewrite::<SATURATE>(level, edge, choice.branch),
            Some(again) => self.rewrite_twice::<SATURATE>(level, edge, choice.branch, again),
        }
    }

    fn rewrite_twice<const SATURATE: bool>(
        &mut self,
        level: Level,
        edge: Edge,
        first: BranchId,
        again: Relation,
    ) -> Stoppable<()> {
        let halfway = self.rewritten(level, edge, first)?;
        for position in self.forest.span(halfway) {
            let edge = self.forest.edge(position);
            let mut choices =
                self.relations.choices(self.relations.group(again, level), edge.symbol);
            while let Some(choice) = self.relations.next(&mut choices) {
                self.choose::<SATURATE>(level, edge, choice)?;
            }
        }
        Ok(())
    }

    /// What a branch with nothing below it makes of `edge`.
    pub fn rewritten(&mut self, level: Level, edge: Edge, branch: BranchId) -> Stoppable {
        let base = self.forest.stack.len();
        self.rewrite::<false>(level, edge, branch)?;
        self.forest.merge(level, base)
    }

    fn rewrite<const SATURATE: bool>(
        &mut self,
        level: Level,
        edge: Edge,
        branch: BranchId,
    ) -> Stoppable<()> {
        let branch = self.relations.branch(branch);
        let Some(rewrite) = branch.op.read(edge.symbol, &mut self.rules.locals) else {
            return Ok(());
        };
        let child = if rewrite.symbols() == [LocalId::BEYOND_BOUND.0] {
            Set::EMPTY
        } else if rewrite.goes_on {
            self.along::<SATURATE>(edge.child, branch.deeper)?
        } else {
            self.behind::<SATURATE>(level, edge, branch.next)?
        };
        match *rewrite.symbols() {
            _ if child == Set::EMPTY => {}
            [] => self.forest.push_edges_of(child),
            [first, ref rest @ ..] => {
                let rest = rest
                    .iter()
                    .rev()
                    .try_fold(child, |child, &symbol| self.forest.single(level, symbol, child))?;
                self.forest.push(first, rest);
            }
        }
        Ok(())
    }

    /// Carries an operation on along the rest of a queue.
    fn along<const SATURATE: bool>(&mut self, set: Set, branch: BranchId) -> Stoppable {
        let tag = if SATURATE { Tag::AdvanceAlong } else { Tag::ImageAlong };
        self.forward::<SATURATE>(self.saturation_key(tag, set, branch), |engine, base, level| {
            for position in engine.forest.span(set) {
                engine.rewrite::<SATURATE>(level, engine.forest.edge(position), branch)?;
            }
            engine.forest.merge(level, base)
        })
    }

    /// Caches a forward operation, which a pause cuts short only if it saturates.
    #[inline(always)]
    fn forward<const SATURATE: bool>(
        &mut self,
        key: Key,
        compute: impl FnOnce(&mut Self, usize, Level) -> Stoppable,
    ) -> Stoppable {
        let compute = |it: &mut Self| compute(it, it.forest.stack.len(), it.forest.level(key.a));
        memory::cached(self, key, |engine| SATURATE && engine.is_paused(), compute)
    }
}
