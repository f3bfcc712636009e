//! Steps applied backwards.
//!
//! A step can forget (a crash empties queues), so it has no inverse to apply. Instead each operation
//! here walks a set of candidates forwards, follows what it would write through the target, and keeps
//! the candidates that arrive.

use super::Engine;
use super::cache::Tag;
use super::forest::{Edge, Level, Set, Stoppable};
use super::relation::{BranchId, Relation};

impl Engine<'_> {
    /// The rows of `set` from which one step of `relation` leads into `target`. With [`Set::ANY`],
    /// those in which a step is enabled.
    pub fn preimage(&mut self, set: Set, target: Set, relation: Relation) -> Stoppable {
        if relation == Relation::DONE || set == Set::EMPTY || target == Set::EMPTY {
            return self.forest.intersect(set, target);
        }
        self.cached(Tag::Preimage, set, target, relation.0, |engine| {
            let here = engine.preimage_here(set, target, relation)?;
            if !engine.relations.passes(relation, engine.forest.level(set)) {
                return Ok(here);
            }
            let below = engine.preimage_below(set, target, relation)?;
            engine.forest.union(here, below)
        })
    }

    /// The same, for the steps that start on the level of `set`.
    fn preimage_here(&mut self, set: Set, target: Set, relation: Relation) -> Stoppable {
        let group = self.relations.group(relation, self.forest.level(set));
        if group.is_none() {
            return Ok(Set::EMPTY);
        }
        self.map(set, |engine, level, edge| {
            let (mut choices, mut kept) =
                (engine.relations.choices(group, edge.symbol), Set::EMPTY);
            while let Some(choice) = engine.relations.next(&mut choices) {
                let target = match choice.again {
                    None => target,
                    Some(again) => {
                        let halfway = engine.rewritten(level, edge, choice.branch)?;
                        engine.preimage(halfway, target, again)?
                    }
                };
                let child = engine.preimage_of_branch(level, edge, target, choice.branch)?;
                kept = engine.forest.union(kept, child)?;
            }
            Ok(kept)
        })
    }

    /// The same, for the steps that leave the level of `set` as it is.
    fn preimage_below(&mut self, set: Set, target: Set, relation: Relation) -> Stoppable {
        self.map(set, |engine, level, edge| {
            engine.preimage_behind(level, edge, engine.forest.follow(target, edge.symbol), relation)
        })
    }

    fn preimage_behind(
        &mut self,
        level: Level,
        edge: Edge,
        target: Set,
        relation: Relation,
    ) -> Stoppable {
        if relation == Relation::DONE
            || target == Set::EMPTY
            || !self.forest.stays(level, edge.symbol)
        {
            return self.preimage(edge.child, target, relation);
        }
        self.cached(Tag::PreimageBehind, edge.child, target, relation.0, |engine| {
            engine.preimage_below(edge.child, target, relation)
        })
    }

    fn preimage_of_branch(
        &mut self,
        level: Level,
        edge: Edge,
        target: Set,
        branch: BranchId,
    ) -> Stoppable {
        let branch = self.relations.branch(branch);
        let Some(rewrite) = branch.op.read(edge.symbol, &mut self.rules.locals) else {
            return Ok(Set::EMPTY);
        };
        let target = rewrite
            .symbols()
            .iter()
            .fold(target, |target, &symbol| self.forest.follow(target, symbol));
        if !rewrite.goes_on || target == Set::EMPTY {
            return self.preimage_behind(level, edge, target, branch.next);
        }
        self.cached(Tag::PreimageAlong, edge.child, target, branch.deeper, |engine| {
            engine.map(edge.child, |engine, level, edge| {
                engine.preimage_of_branch(level, edge, target, branch.deeper)
            })
        })
    }

    /// The rows of `set` in which no step of `relation` is enabled. Working upwards, each level
    /// looks only at the few rows in which everything below it is stuck.
    pub fn stuck(&mut self, set: Set, relation: Relation) -> Stoppable {
        self.stuck_within(set, relation, false)
    }

    fn stuck_within(&mut self, set: Set, relation: Relation, is_mid_queue: bool) -> Stoppable {
        if set == Set::END || set == Set::EMPTY {
            return Ok(set);
        }
        self.cached(Tag::Stuck, set, Set(is_mid_queue.into()), relation.0, |engine| {
            let stuck = engine.map(set, |engine, level, edge| {
                engine.stuck_within(edge.child, relation, engine.forest.stays(level, edge.symbol))
            })?;
            if is_mid_queue {
                return Ok(stuck);
            }
            let enabled = engine.preimage_here(stuck, Set::ANY, relation)?;
            engine.forest.minus(stuck, enabled)
        })
    }

    /// The rows of `set` from which steps of `relation` lead to `target` without leaving `set`.
    /// `target` must lie within `set`. As in saturation, lower levels are closed first.
    pub fn reaching(&mut self, set: Set, target: Set, relation: Relation) -> Stoppable {
        if target == set || target == Set::EMPTY {
            return Ok(target);
        }
        self.cached(Tag::Reaching, set, target, relation.0, |engine| {
            let mut reaching = target;
            loop {
                reaching = engine.reaching_below(set, reaching, relation)?;
                let before = engine.preimage_here(set, reaching, relation)?;
                let more = engine.forest.union(reaching, before)?;
                if more == std::mem::replace(&mut reaching, more) {
                    return Ok(reaching);
                }
            }
        })
    }

    fn reaching_below(&mut self, set: Set, target: Set, relation: Relation) -> Stoppable {
        self.map(target, |engine, level, edge| {
            let set = engine.forest.follow(set, edge.symbol);
            if !engine.forest.stays(level, edge.symbol) {
                return engine.reaching(set, edge.child, relation);
            }
            engine.cached(Tag::ReachingBehind, set, edge.child, relation.0, |engine| {
                engine.reaching_below(set, edge.child, relation)
            })
        })
    }
}
