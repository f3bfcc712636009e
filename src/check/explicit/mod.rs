//! The explicit state graph: breadth-first search for safety, and its strongly connected components
//! for liveness. This is the simple twin of the symbolic engine.

mod cycles;
mod graph;

use super::findings::Findings;
use super::limits::{Guard, Meter, Stop};
use crate::Ending;
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use graph::{Graph, RowId};

/// A breadth-first search that can be continued.
pub(super) struct GraphSearch {
    /// Its edges are the steps that have a duty, which are the only ones on cycles. They are kept
    /// only while some liveness goal is open.
    graph: Graph,
    overflowed: bool,
    meter: Meter,
}

/// Goals that are still to be reached.
type Sought = Vec<(usize, Target)>;

impl GraphSearch {
    /// In the units of the symbolic engine's effort.
    const WORK_PER_STEP: u64 = 2;
    const WORK_PER_HANDLER: u64 = 12;
    /// One row of a large cluster can have gigabytes of successors.
    const TOKENS_BETWEEN_POLLS: usize = 1 << 16;

    pub fn new(rules: &Rules, guard: &Guard, findings: &mut Findings) -> Self {
        let search =
            Self { graph: Graph::new(&rules.initial), overflowed: false, meter: guard.meter() };
        search.inspect(
            rules,
            (0, &rules.initial),
            &mut Self::sought(findings),
            Ending::State,
            findings,
        );
        search
    }

    fn sought(findings: &Findings) -> Sought {
        [findings.open(|kind| kind != Kind::Liveness), findings.missing_runs()].concat()
    }

    pub fn states(&self) -> usize {
        self.graph.found() as usize
    }

    pub fn is_complete(&self) -> bool {
        self.graph.expanded() == self.graph.found()
    }

    /// Looks only a few steps deep.
    pub fn peek(
        &mut self,
        rules: &mut Rules,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        self.expand(rules, guard, 1 << 9, findings)
            .inspect_err(|_| findings.count_at_least(self.graph.found().into()))
    }

    /// Spends a moment more on a check that is settled, so that a small model gets its exact count.
    pub fn round_off(
        &mut self,
        rules: &mut Rules,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        if findings.is_counted { Ok(()) } else { self.advance(rules, guard, 1 << 12, findings) }
    }

    /// Searches on for about `effort`, and records all that the graph then shows.
    pub fn advance(
        &mut self,
        rules: &mut Rules,
        guard: &Guard,
        effort: u64,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let expanded = self.expand(rules, guard, effort, findings);
        findings.count_at_least(self.graph.found().into());
        expanded?;
        if self.is_complete() {
            findings.finish_counting(self.overflowed);
            findings.rule_out(|kind| kind != Kind::Liveness);
        }
        if !findings.is_settled() {
            self.graph.find_fair_cycles(rules, guard, findings)?;
            if self.is_complete() {
                findings.rule_out(|kind| kind == Kind::Liveness);
            }
        }
        Ok(())
    }

    fn expand(
        &mut self,
        rules: &mut Rules,
        guard: &Guard,
        effort: u64,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let (mut sought, mut liveness) =
            (Self::sought(findings), findings.open(|kind| kind == Kind::Liveness));
        let (mut next, mut candidates, mut work, mut stored) = (Row::default(), Vec::new(), 0, 0);
        while !self.is_complete() && work < effort {
            let (from, calls) = (self.graph.expanded(), rules.handler_calls());
            let (row, goals) = (self.graph.row(from), sought.len() + liveness.len());
            let mut is_end_state = true;
            rules.candidates(&row, &mut candidates);
            for &step in &candidates {
                if !rules.apply(&row, step, &mut next) {
                    continue;
                }
                let has_duty = rules.step(step).duty().is_some();
                is_end_state &= !has_duty;
                if !rules.admits(&next) {
                    self.overflowed |= !next.is_beyond_bound();
                    continue;
                }
                let (to, is_new) = self.graph.insert(&next, Some((from, step)));
                stored += if is_new { next.0.len() } else { 0 };
                if stored > Self::TOKENS_BETWEEN_POLLS {
                    stored = 0;
                    self.meter.poll(self.graph.bytes())?;
                }
                // Conditions see only the nodes, and those of `row` have been inspected.
                if is_new && !next.locals().eq(row.locals()) {
                    self.inspect(rules, (to, &next), &mut sought, Ending::State, findings);
                }
                if has_duty && !liveness.is_empty() {
                    self.graph.add_edge(to, step);
                }
            }
            self.graph.finish_expanding();
            if is_end_state {
                self.inspect(rules, (from, &row), &mut liveness, Ending::EndState, findings);
            }

            let calls = rules.handler_calls() - calls;
            work += Self::WORK_PER_STEP * (1 + candidates.len() as u64)
                + Self::WORK_PER_HANDLER * calls;
            if self.graph.found() > RowId::MAX / 2 {
                return Err(guard.out_of_memory());
            } else if calls > 0 || from.is_multiple_of(256) {
                self.meter.poll(self.graph.bytes())?;
                guard.poll_with(rules)?;
            }
            if sought.len() + liveness.len() < goals && findings.is_done() {
                break;
            }
        }
        Ok(())
    }

    fn inspect(
        &self,
        rules: &Rules,
        (id, row): (RowId, &Row),
        sought: &mut Sought,
        ending: Ending,
        findings: &mut Findings,
    ) {
        for (goal, _) in sought.extract_if(.., |&mut (_, target)| rules.meets(target, row.locals()))
        {
            findings.reach(goal, Some(self.graph.run_to(id).ending(ending)));
        }
    }
}
