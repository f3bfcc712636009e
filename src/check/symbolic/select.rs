//! Conditions evaluated along a diagram.
//!
//! A condition sees only the nodes. So the channels and budgets are projected away first, which
//! leaves a far smaller diagram, and the answer is then carried back.

use super::Engine;
use super::cache::Tag;
use super::forest::{Set, Stoppable};
use crate::system::goal::Target;
use crate::system::local::{Local, LocalId, Status};
use crate::system::slot::Slot;
use rustc_hash::FxHashMap;

impl Engine<'_> {
    /// The rows of `set` that meet `target`.
    pub fn select(&mut self, set: Set, target: Target) -> Stoppable {
        if target == Target::Bound {
            if !self.known.is_complete {
                self.discover(set)?;
            }
            return self.preimage(set, Set::ANY, self.known.crossing);
        }
        let clusters = self.clusters_meeting(set, target, false)?;
        self.restrict(set, clusters)
    }

    /// Whether some row of `set` meets `target`.
    pub fn any_meets(&mut self, set: Set, target: Target) -> Stoppable<bool> {
        Ok(Set::EMPTY
            != match target {
                Target::Bound => self.select(set, target)?,
                _ => self.clusters_meeting(set, target, true)?,
            })
    }

    fn clusters_meeting(&mut self, set: Set, target: Target, one_is_enough: bool) -> Stoppable {
        if target == Target::Panic && !self.rules.seen.may_panic {
            return Ok(Set::EMPTY);
        }
        let clusters = self.project(set)?;
        match target {
            Target::Condition { claim, is } if self.rules.handlers.has_summaries(claim) => {
                let mut add = |engine: &mut Self, summary, local| {
                    engine.rules.handlers.summarise(claim, summary, &engine.rules.locals[local])
                };
                let holds = |it: &Self, summary| it.rules.handlers.summary_holds(claim, summary);
                self.fold(clusters, &mut add, &|engine, summary| holds(engine, summary) == is)
            }
            Target::Condition { .. } => {
                let mut locals = vec![LocalId::BEYOND_BOUND; self.rules.scenario.nodes];
                self.enumerate(clusters, target, &mut locals, one_is_enough)
            }
            Target::Panic => {
                let has_panicked = |local: &Local| matches!(local.status, Status::Panicked(_));
                let mut add = |engine: &mut Self, any, local| {
                    any | u32::from(has_panicked(&engine.rules.locals[local]))
                };
                self.fold(clusters, &mut add, &|_, any| any == 1)
            }
            Target::Traffic | Target::Bound => Ok(Set::EMPTY),
        }
    }

    /// The combinations of node states in `set`, as a diagram over the levels of the nodes alone.
    pub fn project(&mut self, set: Set) -> Stoppable {
        if set == Set::END || set == Set::EMPTY {
            return Ok(set);
        }
        self.cached(Tag::Project, set, Set::EMPTY, 0, |engine| {
            if let Slot::Node(_) = engine.layout.slot(engine.forest.level(set)) {
                return engine.map(set, |engine, _, edge| engine.project(edge.child));
            }
            engine.forest.span(set).try_fold(Set::EMPTY, |all, position| {
                let below = engine.project(engine.forest.edge(position).child)?;
                engine.forest.union(all, below)
            })
        })
    }

    /// The rows of `set` whose nodes are among `clusters`.
    pub fn restrict(&mut self, set: Set, clusters: Set) -> Stoppable {
        match clusters {
            Set::EMPTY => Ok(Set::EMPTY),
            Set::END => Ok(set),
            _ => self.cached(Tag::Restrict, set, clusters, 0, |engine| {
                let node = engine.forest.level(clusters);
                engine.map(set, |engine, level, edge| {
                    let below =
                        (level == node).then(|| engine.forest.follow(clusters, edge.symbol));
                    engine.restrict(edge.child, below.unwrap_or(clusters))
                })
            }),
        }
    }

    /// The `clusters` whose summary, folded from 0 with `add`, is `wanted`.
    pub fn fold(
        &mut self,
        clusters: Set,
        add: &mut dyn FnMut(&mut Self, u32, LocalId) -> u32,
        wanted: &dyn Fn(&Self, u32) -> bool,
    ) -> Stoppable {
        Fold { add, wanted, memo: FxHashMap::default() }.below(self, clusters, 0)
    }

    /// Lists the `clusters` one by one, for a condition that needs all the nodes at once.
    fn enumerate(
        &mut self,
        clusters: Set,
        target: Target,
        locals: &mut [LocalId],
        one_is_enough: bool,
    ) -> Stoppable {
        if clusters == Set::END {
            self.forest.spend(4)?;
            let meets = self.rules.meets(target, locals.iter().copied());
            return Ok(if meets { Set::END } else { Set::EMPTY });
        }
        let mut found = false;
        self.map(clusters, |engine, _, edge| {
            if found && one_is_enough {
                return Ok(Set::EMPTY);
            }
            let local = LocalId(edge.symbol);
            locals[usize::from(engine.rules.locals[local].node)] = local;
            let child = engine.enumerate(edge.child, target, locals, one_is_enough)?;
            found |= child != Set::EMPTY;
            Ok(child)
        })
    }
}

struct Fold<'f, 'e> {
    add: &'f mut dyn FnMut(&mut Engine<'e>, u32, LocalId) -> u32,
    wanted: &'f dyn Fn(&Engine<'e>, u32) -> bool,
    memo: FxHashMap<(Set, u32), Set>,
}

impl<'e> Fold<'_, 'e> {
    fn below(&mut self, engine: &mut Engine<'e>, clusters: Set, summary: u32) -> Stoppable {
        if let Some(&known) = self.memo.get(&(clusters, summary)) {
            return Ok(known);
        }
        let kept = match clusters {
            Set::END if (self.wanted)(engine, summary) => Set::END,
            Set::END | Set::EMPTY => Set::EMPTY,
            _ => engine.map(clusters, |engine, _, edge| {
                let summary = (self.add)(engine, summary, LocalId(edge.symbol));
                self.below(engine, edge.child, summary)
            })?,
        };
        self.memo.insert((clusters, summary), kept);
        Ok(kept)
    }
}
