//! The explicit state graph: breadth-first search for safety, and its strongly connected components
//! for liveness. This is the simple twin of the symbolic engine.

mod cover;
mod cycles;
mod detours;
mod expand;
mod forget;
mod graph;
mod recovery;
mod sheets;

use super::findings::Findings;
use super::limits::{Guard, Meter, Stop};
use crate::Ending;
use crate::run::Run;
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use cover::Cover;
use forget::Wager;
use graph::{Graph, RowId};

/// A breadth-first search that can be continued.
pub(super) struct GraphSearch {
    /// Its edges are the steps that can recur, which are the only ones on cycles. They are kept
    /// only while some liveness goal is open.
    graph: Graph,
    cover: Option<Cover>,
    wager: Option<Wager>,
    meter: Meter,
    /// How many rows a thread expands at a time.
    pub rows_per_sheet: RowId,
}

/// Goals that are still to be reached.
type Sought = Vec<(usize, Target)>;

impl GraphSearch {
    pub fn new(rules: &Rules, guard: &Guard, findings: &mut Findings) -> Self {
        Self::starting_at(&Vec::from_iter(rules.starts.keys()), rules, guard, findings)
    }

    /// A search from the end of `run`, in which the requests of that run still wait.
    pub fn after(run: &Run, rules: &Rules, guard: &Guard, findings: &mut Findings) -> Self {
        let mut search = Self::starting_at(&[run.end()], rules, guard, findings);
        let cases = findings.goals.iter().flat_map(|(goal, _)| run.open_cases(rules, goal));
        search.graph.already_asked = cases.filter_map(|(case, _)| case.premise).collect();
        search
    }

    fn starting_at(starts: &[&Row], rules: &Rules, guard: &Guard, findings: &mut Findings) -> Self {
        let search = Self {
            graph: Graph::new(starts.iter().copied()),
            cover: None,
            wager: None,
            meter: guard.meter(),
            rows_per_sheet: 1 << 11,
        };
        let mut sought = Self::sought(findings);
        for start in (0..).zip(starts.iter().copied()) {
            search.inspect(rules, start, &mut sought, Ending::State, findings);
        }
        search
    }

    /// A search over zones that passes over those that lie within others.
    pub fn covering(rules: &Rules, guard: &Guard, findings: &mut Findings) -> Self {
        Self { cover: Some(Cover::new(rules, findings)), ..Self::new(rules, guard, findings) }
    }

    /// Whether the stopwatch has turned out too short to decide some liveness goal.
    pub fn is_outrun(&self) -> bool {
        self.cover.as_ref().is_some_and(Cover::is_outrun)
    }

    fn sought(findings: &Findings) -> Sought {
        [findings.open(Kind::is_reachability), findings.missing_runs()].concat()
    }

    pub fn states(&self) -> usize {
        self.graph.found() as usize
    }

    #[cfg(test)]
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        (0..self.graph.found()).map(|id| self.graph.row(id))
    }

    pub fn is_complete(&self) -> bool {
        self.graph.expanded() == self.graph.found()
    }

    /// Looks only a few steps deep.
    pub fn peek(&mut self, rules: &mut Rules, findings: &mut Findings) -> Result<(), Stop> {
        self.expand_and_test(rules, 1 << 9, findings)
            .inspect_err(|_| findings.count_at_least(self.graph.found().into()))
    }

    /// Spends a moment more on a check that is settled, so that a small model gets its exact count.
    pub fn round_off(&mut self, rules: &mut Rules, findings: &mut Findings) -> Result<(), Stop> {
        if findings.is_counted { Ok(()) } else { self.advance(rules, 1 << 12, findings) }
    }

    /// Searches on for about `effort`, and records all that the graph then shows.
    pub fn advance(
        &mut self,
        rules: &mut Rules,
        effort: u64,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let expanded = self.expand_and_test(rules, effort, findings);
        findings.count_at_least(self.graph.found().into());
        expanded?;
        if self.is_complete() {
            findings.is_counted = true;
            findings.rule_out(Kind::is_reachability);
        }
        if let Some(cover) = &mut self.cover {
            if findings.is_counted {
                cover.conclude(&self.graph, findings);
            }
        } else if !findings.is_settled() {
            self.graph.find_fair_cycles(rules, &self.meter.guard, findings)?;
            if self.is_complete() {
                findings.rule_out(|kind| kind == Kind::Liveness);
            }
        }
        if self.is_complete() && !findings.is_settled() {
            self.decide_recovery(rules, findings)?;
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
        for (goal, _) in sought.extract_if(.., |&mut (_, target)| rules.meets(target, row)) {
            findings.reach(goal, Some(self.graph.run_to(id).ending(ending)));
        }
    }
}
