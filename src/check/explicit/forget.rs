//! Forgetting the messages that can no longer matter.
//!
//! Where a message stays in flight for as long as its receiver would ignore it, most are stale for good, and
//! only tell apart rows that behave alike. So the search wagers that a message which is ignored once
//! always will be, and drops it. The wager is then tested on every state that the receiver can go on to.
//! Where it is lost, the search starts again and keeps that message.
//!
//! Such a search only proves, since its rows are not those of a run. Once it comes upon a goal, it starts
//! again and forgets nothing until that goal has been reached.

use super::graph::{Envelopes, Graph, RowId};
use super::{GraphSearch, Sought};
use crate::Until;
use crate::check::findings::Findings;
use crate::check::limits::{Guard, Stop};
use crate::system::book::Book;
use crate::system::goal::Target;
use crate::system::local::LocalId;
use crate::system::rules::Rules;
use crate::system::slot::Channel;
use rustc_hash::{FxHashMap, FxHashSet};

/// Once lost wagers have cost so many rows, nothing is forgotten.
const MOST_WASTED: RowId = 1 << 17;
/// A test may run the handlers this often, and once more for each row, so that it costs no more than the search.
const FREE_CALLS: u64 = 1 << 16;
/// Tests come each time that the rows have grown this many times, so that a lost wager is noticed early.
const GROWTH_BETWEEN_TESTS: RowId = 4;

#[derive(Default)]
pub(super) struct Wager {
    /// The messages that are ignored at one time, and heeded at a later one.
    kept: Envelopes,
    /// What the search has come upon while it forgot.
    awaited: Vec<Target>,
    wasted: RowId,
    /// How many rows there were at the last test.
    tested_at: RowId,
}

impl Wager {
    /// What a search for these goals has to keep, unless that is everything.
    fn kept(&self, rules: &Rules, sought: &Sought) -> Option<&Envelopes> {
        let allows = |&(_, it): &(_, Target)| rules.can_rule_out(it) && !self.awaited.contains(&it);
        (self.wasted < MOST_WASTED && sought.iter().all(allows)).then_some(&self.kept)
    }

    /// Keeps from now on each message that a node might heed after it has ignored it.
    fn test(&mut self, rules: &mut Rules, guard: &Guard, rows: RowId) -> Result<(), Stop> {
        let mut onward = FxHashMap::<LocalId, FxHashSet<LocalId>>::default();
        for (from, to) in rules.moves().filter(|&(_, to)| to != LocalId::BEYOND_BOUND) {
            onward.entry(from).or_default().insert(to);
        }
        let last_call = rules.handler_calls() + FREE_CALLS + u64::from(rows);
        let (known, mut ahead) = (self.kept.len(), Vec::from_iter(rules.ignored()));
        let mut seen = FxHashSet::from_iter(ahead.iter().copied());
        while let Some((local, from, message)) = ahead.pop() {
            let envelope = (Channel { from, to: rules.locals[local].node }, message);
            if self.kept.contains(&envelope) {
                continue;
            } else if rules.handler_calls() > last_call {
                self.wasted = MOST_WASTED;
                break;
            } else if rules.delivery(local, from, message).is_empty() {
                let next = onward.get(&local).into_iter().flatten();
                ahead.extend(next.map(|&next| (next, from, message)).filter(|&it| seen.insert(it)));
            } else {
                self.kept.insert(envelope);
            }
            guard.poll()?;
        }
        self.wasted += if self.kept.len() > known { rows } else { 0 };
        self.tested_at = rows;
        guard.poll_with(rules)
    }
}

impl GraphSearch {
    /// A search that forgets what it can, unless every state is to be counted.
    pub fn forgetful(rules: &Rules, guard: &Guard, findings: &mut Findings) -> Self {
        let forgets = rules.semantics.hoards_messages() && findings.until != Until::Counted;
        Self { wager: forgets.then(Wager::default), ..Self::new(rules, guard, findings) }
    }

    /// Like [`Self::expand`], after which the graph is complete only if any wager is won.
    pub(super) fn expand_and_test(
        &mut self,
        rules: &mut Rules,
        effort: u64,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let sought = Self::sought(findings);
        self.follow_wager(rules, &sought);
        if self.graph.kept.is_none() {
            return self.expand(rules, effort, findings);
        }
        let mut trial = findings.clone();
        self.expand(rules, effort, &mut trial)?;
        let (rows, is_complete, left) =
            (self.graph.found(), self.is_complete(), Self::sought(&trial));
        let wager = self.wager.as_mut().expect("only a wager forgets");
        wager.awaited.extend(sought.iter().filter(|it| !left.contains(it)).map(|&(_, it)| it));
        if trial.overflowed {
            wager.wasted = MOST_WASTED;
        } else if is_complete || rows / GROWTH_BETWEEN_TESTS >= wager.tested_at {
            wager.test(rules, &self.meter.guard, rows)?;
        }
        self.follow_wager(rules, &sought);
        if self.is_complete() {
            findings.states = rows.into();
        }
        Ok(())
    }

    /// Starts again if the graph does not keep just what it has to.
    fn follow_wager(&mut self, rules: &Rules, sought: &Sought) {
        if let Some(wager) = &mut self.wager
            && let kept = wager.kept(rules, sought)
            && kept != self.graph.kept.as_ref()
        {
            self.graph = Graph::new(rules.starts.keys());
            (self.graph.kept, wager.tested_at) = (kept.cloned(), 0);
        }
    }
}
