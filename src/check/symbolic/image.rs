//! Steps applied forwards to a set of rows, and saturation.
//!
//! Saturation (Ciardo, Lüttgen and Siminiceanu, 2001) closes each node under the steps that start on
//! its level before any node above uses it. The diagrams on the way then stay close to the final
//! one in size, where those of a breadth-first search do not.

use super::Engine;
use super::cache::{Key, Tag};
use super::forest::{Edge, Level, Outcome, Set};
use super::relation::{BranchId, Choice, Relation};
use crate::system::local::LocalId;
use smallvec::SmallVec;

/// The edges of a node that is being saturated, each with whether it has grown since it last fired.
type Agenda = SmallVec<[(Edge, bool); 16]>;

impl Engine<'_> {
    /// Everything that can be reached from `set`. After a pause, it is only part of that.
    pub fn reach(&mut self, set: Set) -> Outcome {
        let mut memo = rustc_hash::FxHashMap::default();
        self.saturate_bottom_up(set, false, &mut memo)
    }

    fn saturate_bottom_up(
        &mut self,
        set: Set,
        is_mid_queue: bool,
        memo: &mut rustc_hash::FxHashMap<(Set, bool), Set>,
    ) -> Outcome {
        if self.forest.is_saturated(set) || self.is_paused() {
            return Ok(set);
        } else if let Some(&known) = memo.get(&(set, is_mid_queue)) {
            return Ok(known);
        }
        let (base, level) = (self.forest.stack.len(), self.forest.level(set));
        for position in self.forest.span(set) {
            let Edge { symbol, child } = self.forest.edge(position);
            let child = self.saturate_bottom_up(child, self.forest.stays(level, symbol), memo)?;
            self.forest.push(symbol, child);
        }
        let node = self.forest.make(level, base)?;
        let node = if is_mid_queue { node } else { self.saturate(node)? };
        memo.insert((set, is_mid_queue), node);
        Ok(node)
    }

    /// Closes a node, whose lower levels are closed already, under the steps that start on its level.
    fn saturate(&mut self, set: Set) -> Outcome {
        if self.forest.is_saturated(set) {
            return Ok(set);
        }
        let key = Key::new(Tag::Saturate, set, Set::EMPTY, 0);
        if let Some(known) = self.forest.cache.get(key) {
            return Ok(known);
        }
        let level = self.forest.level(set);
        let mut agenda: Agenda = self.forest.edges(set).iter().map(|&edge| (edge, true)).collect();
        let (mut at, mut has_grown) = (0, false);
        while at < agenda.len() && !self.is_paused() {
            if !std::mem::take(&mut agenda[at].1) {
                at += 1;
                continue;
            }
            let edge = agenda[at].0;
            self.discover_at(level, edge)?;
            let mut choices =
                self.relations.choices(self.relations.group(self.known.all, level), edge.symbol);
            while let Some(choice) = self.relations.next(&mut choices) {
                let base = self.forest.stack.len();
                self.choose::<true>(level, edge, choice)?;
                while self.forest.stack.len() > base {
                    let found = self.forest.stack.pop().expect("the stack is above its base");
                    if let Some(grown) = self.enter(&mut agenda, level, found)? {
                        (at, has_grown) = (at.min(grown), true);
                    }
                }
            }
        }
        let mut result = set;
        if has_grown {
            let base = self.forest.stack.len();
            self.forest.stack.extend(agenda.iter().map(|&(edge, _)| edge));
            result = self.forest.make(level, base)?;
        }
        if !self.is_paused() {
            self.forest.mark_saturated(result);
            if has_grown {
                self.forest.cache.put(key, result);
            }
        }
        Ok(result)
    }

    /// Adds an edge to the agenda, and returns its place if it brings anything new.
    fn enter(
        &mut self,
        agenda: &mut Agenda,
        level: Level,
        Edge { symbol, mut child }: Edge,
    ) -> Outcome<Option<usize>> {
        if self.forest.stays(level, symbol) {
            child = self.within_queue_limit(child, 1)?;
        }
        Ok(match agenda.binary_search_by_key(&symbol, |(edge, _)| edge.symbol) {
            _ if child == Set::EMPTY => None,
            Ok(place) => {
                let before = agenda[place].0.child;
                let child = self.forest.union(before, child)?;
                (child != before).then(|| {
                    agenda[place] = (Edge { symbol, child }, true);
                    place
                })
            }
            Err(place) => {
                agenda.insert(place, (Edge { symbol, child }, true));
                Some(place)
            }
        })
    }

    /// Drops the rows whose first queue, with `ahead` messages before it, is too long.
    #[inline]
    fn within_queue_limit(&mut self, set: Set, ahead: u32) -> Outcome {
        let limit = self.queue_limit - ahead;
        if self.forest.longest_queue(set) <= limit {
            return Ok(set);
        }
        self.known.overflowed = true;
        self.forest.truncate(set, limit)
    }

    /// The rows one step of `relation` after those of `set`.
    pub fn image(&mut self, set: Set, relation: Relation) -> Outcome {
        self.advance::<false>(set, relation)
    }

    /// The image, which with `SATURATE` is then saturated on every level.
    #[inline]
    fn advance<const SATURATE: bool>(&mut self, set: Set, relation: Relation) -> Outcome {
        if relation == Relation::DONE || set == Set::EMPTY {
            return Ok(set);
        }
        self.forward::<SATURATE>(
            [Tag::Image, Tag::Advance],
            set,
            relation.0,
            |engine, base, level| {
                let group = engine.relations.group(relation, level);
                let passes = engine.relations.passes(relation, level);
                for position in engine.forest.span(set) {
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
                let image = engine.within_queue_limit(image, 0)?;
                if SATURATE { engine.saturate(image) } else { Ok(image) }
            },
        )
    }

    /// Applies `relation` to the levels below `edge`, leaving the rest of its word as it is.
    #[inline]
    fn behind<const SATURATE: bool>(
        &mut self,
        level: Level,
        edge: Edge,
        relation: Relation,
    ) -> Outcome {
        if relation == Relation::DONE {
            Ok(edge.child)
        } else if self.forest.stays(level, edge.symbol) {
            self.behind_queue::<SATURATE>(edge.child, relation)
        } else {
            self.advance::<SATURATE>(edge.child, relation)
        }
    }

    fn behind_queue<const SATURATE: bool>(&mut self, set: Set, relation: Relation) -> Outcome {
        self.forward::<SATURATE>(
            [Tag::ImageBehind, Tag::AdvanceBehind],
            set,
            relation.0,
            |engine, base, level| {
                for position in engine.forest.span(set) {
                    let edge = engine.forest.edge(position);
                    let child = engine.behind::<SATURATE>(level, edge, relation)?;
                    engine.forest.push(edge.symbol, child);
                }
                engine.forest.make(level, base)
            },
        )
    }

    /// Pushes the edges that `choice` makes of `edge`.
    #[inline]
    fn choose<const SATURATE: bool>(
        &mut self,
        level: Level,
        edge: Edge,
        choice: Choice,
    ) -> Outcome<()> {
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
    ) -> Outcome<()> {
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
    pub fn rewritten(&mut self, level: Level, edge: Edge, branch: BranchId) -> Outcome {
        let base = self.forest.stack.len();
        self.rewrite::<false>(level, edge, branch)?;
        self.forest.merge(level, base)
    }

    fn rewrite<const SATURATE: bool>(
        &mut self,
        level: Level,
        edge: Edge,
        branch: BranchId,
    ) -> Outcome<()> {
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
    fn along<const SATURATE: bool>(&mut self, set: Set, branch: BranchId) -> Outcome {
        self.forward::<SATURATE>(
            [Tag::ImageAlong, Tag::AdvanceAlong],
            set,
            branch,
            |engine, base, level| {
                for position in engine.forest.span(set) {
                    engine.rewrite::<SATURATE>(level, engine.forest.edge(position), branch)?;
                }
                engine.forest.merge(level, base)
            },
        )
    }

    /// Caches a forward operation. Once saturation is paused, what is not cached counts as empty,
    /// and nothing more is cached: results are then only part of the truth.
    #[inline(always)]
    fn forward<const SATURATE: bool>(
        &mut self,
        tags: [Tag; 2],
        set: Set,
        operand: u32,
        compute: impl FnOnce(&mut Self, usize, Level) -> Outcome,
    ) -> Outcome {
        let key = Key::new(tags[usize::from(SATURATE)], set, Set::EMPTY, operand);
        if let Some(known) = self.forest.cache.get(key) {
            return Ok(known);
        } else if SATURATE && self.is_paused() {
            return Ok(Set::EMPTY);
        }
        let result = compute(self, self.forest.stack.len(), self.forest.level(set))?;
        if !(SATURATE && self.is_paused()) {
            self.forest.cache.put(key, result);
        }
        Ok(result)
    }
}
