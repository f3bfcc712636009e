//! Conditions evaluated along a diagram.
//!
//! For a test of the nodes, the channels and budgets are projected away first, which leaves a far
//! smaller diagram, and the answer is then carried back.

use super::Engine;
use super::cache::Tag;
use super::forest::{Set, Stoppable};
use crate::spec::Formula;
use crate::system::conditions::Probe;
use crate::system::goal::{Target, Test};
use crate::system::local::LocalId;
use crate::system::rules::Rules;
use crate::system::slot::{Slot, Symbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

type SymbolTest<'a> = dyn Fn(&Rules, Slot, Symbol) -> bool + 'a;

/// Which of the rows that meet a target are asked for.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Wanted {
    Rows,
    /// Any set will do that is empty just if they are.
    Sign,
}

impl Engine<'_> {
    /// The rows of `set` that meet `target`.
    pub fn select(&mut self, set: Set, target: Target) -> Stoppable {
        self.meeting(set, target, Wanted::Rows)
    }

    /// Whether some row of `set` meets `target`.
    pub fn any_meets(&mut self, set: Set, target: Target) -> Stoppable<bool> {
        Ok(self.meeting(set, target, Wanted::Sign)? != Set::EMPTY)
    }

    fn meeting(&mut self, set: Set, target: Target, wanted: Wanted) -> Stoppable {
        match target {
            Target::Condition { test, is } => {
                let panicked = self.select(set, Target::Panic)?;
                let set = self.forest.minus(set, panicked)?;
                self.satisfying(set, &self.rules.handlers.formula(test).clone(), test, is, wanted)
            }
            Target::Panic if !self.rules.seen.may_panic => Ok(Set::EMPTY),
            Target::Panic | Target::Allowance => self.having(set, &|rules, slot, symbol| {
                matches!(slot, Slot::Node(_)) && target.is_met_at(&rules.locals[LocalId(symbol)])
            }),
            Target::Bound => {
                if !self.known.is_complete {
                    self.discover(set)?;
                }
                self.preimage(set, Set::ANY, self.known.crossing)
            }
            Target::Traffic | Target::Request { .. } => Ok(Set::EMPTY),
        }
    }

    /// The rows of `set` of which `formula`, a part of `test`, `is` true or false.
    fn satisfying(
        &mut self,
        set: Set,
        formula: &Formula<Probe>,
        test: Test,
        is: bool,
        wanted: Wanted,
    ) -> Stoppable {
        match formula {
            Formula::Not(formula) => self.satisfying(set, formula, test, !is, wanted),
            Formula::Both(both) if is => {
                let first = self.satisfying(set, &both[0], test, is, Wanted::Rows)?;
                self.satisfying(first, &both[1], test, is, wanted)
            }
            Formula::Both(both) => {
                // The second part may count on the first being true.
                let first = self.satisfying(set, &both[0], test, is, Wanted::Rows)?;
                let rest = self.forest.minus(set, first)?;
                let second = self.satisfying(rest, &both[1], test, is, Wanted::Rows)?;
                self.forest.union(first, second)
            }
            &Formula::Atom(Probe::Nodes(index)) => {
                let clusters = self.clusters_passing(set, index, test, is, wanted)?;
                if wanted == Wanted::Sign { Ok(clusters) } else { self.restrict(set, clusters) }
            }
            &Formula::Atom(probe) => {
                let having =
                    self.having(set, &|rules, slot, symbol| rules.finds_at(probe, slot, symbol))?;
                if is { Ok(having) } else { self.forest.minus(set, having) }
            }
        }
    }

    fn clusters_passing(
        &mut self,
        set: Set,
        index: usize,
        test: Test,
        is: bool,
        wanted: Wanted,
    ) -> Stoppable {
        let clusters = self.project(set)?;
        if !self.rules.handlers.has_summaries(index) {
            let mut locals = vec![LocalId::BEYOND_BOUND; self.rules.scenario.nodes];
            return self.enumerate(clusters, (index, is), &mut locals, wanted);
        }
        let mut add = |engine: &mut Self, summary, local| {
            let local = &engine.rules.locals[local];
            let counts = test.node.is_none_or(|node| node == local.node);
            if counts { engine.rules.handlers.summarise(index, summary, local) } else { summary }
        };
        self.fold(clusters, &mut add, &|it, summary| {
            it.rules.handlers.summary_holds(index, summary) == is
        })
    }

    /// The rows of `set` that have a symbol which passes `test`.
    pub fn having(&mut self, set: Set, test: &SymbolTest) -> Stoppable {
        self.having_below(set, test, &mut FxHashMap::from_iter([(Set::END, Set::EMPTY)]))
    }

    fn having_below(
        &mut self,
        set: Set,
        test: &SymbolTest,
        memo: &mut FxHashMap<Set, Set>,
    ) -> Stoppable {
        if let Some(&known) = memo.get(&set) {
            return Ok(known);
        }
        let having = self.map(set, |engine, level, edge| {
            match test(engine.rules, engine.layout.slot(level), edge.symbol) {
                true => Ok(edge.child),
                false => engine.having_below(edge.child, test, memo),
            }
        })?;
        memo.insert(set, having);
        Ok(having)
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
        (test, is): (usize, bool),
        locals: &mut [LocalId],
        wanted: Wanted,
    ) -> Stoppable {
        if clusters == Set::END {
            self.forest.spend(4)?;
            let nodes: SmallVec<[_; 8]> =
                locals.iter().map(|&local| &self.rules.locals[local]).collect();
            return Ok(if self.rules.handlers.holds(test, &nodes) == is {
                Set::END
            } else {
                Set::EMPTY
            });
        }
        let mut found = false;
        self.map(clusters, |engine, _, edge| {
            if found && wanted == Wanted::Sign {
                return Ok(Set::EMPTY);
            }
            let local = LocalId(edge.symbol);
            locals[usize::from(engine.rules.locals[local].node)] = local;
            let child = engine.enumerate(edge.child, (test, is), locals, wanted)?;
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
