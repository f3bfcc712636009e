//! The explicit state graph: breadth-first search for safety, and its strongly connected components
//! for liveness. This is the simple twin of the symbolic engine.

mod cover;
mod cycles;
mod detours;
mod graph;
mod recovery;

use super::findings::Findings;
use super::limits::{Guard, Meter, Stop};
use crate::Ending;
use crate::run::Run;
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use cover::Cover;
use graph::{Graph, RowId};

/// A breadth-first search that can be continued.
pub(super) struct GraphSearch {
    /// Its edges are the steps that can recur, which are the only ones on cycles. They are kept
    /// only while some liveness goal is open.
    graph: Graph,
    cover: Option<Cover>,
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
        let search =
            Self { graph: Graph::new(starts.iter().copied()), cover: None, meter: guard.meter() };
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

    fn work(&self, rules: &Rules) -> u64 {
        let zones = rules.zones.as_ref().map_or(0, |zones| zones.work);
        Self::WORK_PER_HANDLER * rules.handler_calls()
            + zones
            + self.cover.as_ref().map_or(0, |it| it.widest.work / 4)
    }

    fn poll(&mut self) -> Result<(), Stop> {
        self.meter.poll(self.graph.bytes() + self.cover.as_ref().map_or(0, |it| it.widest.bytes))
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
        self.expand(rules, 1 << 9, findings)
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
        let expanded = self.expand(rules, effort, findings);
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

    fn expand(
        &mut self,
        rules: &mut Rules,
        effort: u64,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let (mut sought, mut liveness) =
            (Self::sought(findings), findings.open(|kind| kind == Kind::Liveness));
        let (mut next, mut candidates, mut work, mut stored) = (Row::default(), Vec::new(), 0, 0);
        let (keeps_edges, sees_only_nodes) =
            (!liveness.is_empty(), rules.handlers.sees_only_nodes());
        // Whether a request waits in an end state depends on the way there.
        liveness.retain(|(_, target)| !matches!(target, Target::Request { .. }));
        while !self.is_complete() && work < effort {
            let (from, calls, worked) =
                (self.graph.expanded(), rules.handler_calls(), self.work(rules));
            if self.cover.as_ref().is_some_and(|cover| cover.widest.is_covered(from)) {
                self.graph.finish_expanding();
                continue;
            }
            let (row, goals) = (self.graph.row(from), sought.len() + liveness.len());
            let is_timed = self.cover.as_mut().is_some_and(|cover| cover.time_row(rules, &row));
            let mut is_end_state = true;
            rules.candidates(&row, &mut candidates);
            if !keeps_edges && rules.zones.is_none() {
                self.graph.drop_detours(rules, from, &mut candidates);
            }
            for &step in &candidates {
                if !rules.apply(&row, step, &mut next) {
                    continue;
                }
                is_end_state &= rules.step(step).duty().is_none();
                if next.is_beyond_bound() {
                    for (goal, _) in sought.extract_if(.., |(_, target)| *target == Target::Bound) {
                        findings.reach(goal, Some(self.graph.run_to(from)));
                    }
                    continue;
                } else if let Some(channel) = next.queue_over(rules.scenario.longest_queue()) {
                    (findings.overflowed, rules.seen.overflowing) = (true, Some(channel));
                    continue;
                } else if let Some(cover) = &mut self.cover {
                    if is_timed {
                        cover.time_step(rules, (from, &row), step, &next);
                    }
                    let (zones, id) =
                        (rules.zones.as_ref().expect("it has zones"), self.graph.found());
                    if self.graph.id(&next).is_some()
                        || cover.widest.find_or_add(zones, &next, id) != id
                    {
                        continue;
                    }
                }
                let (to, is_new) = self.graph.insert(&next, Some((from, step)));
                stored += if is_new { next.0.len() } else { 0 };
                if stored > Self::TOKENS_BETWEEN_POLLS {
                    stored = 0;
                    self.poll()?;
                }
                // The nodes of `row` have been inspected.
                if is_new && !(sees_only_nodes && next.locals().eq(row.locals())) {
                    self.inspect(rules, (to, &next), &mut sought, Ending::State, findings);
                }
                if keeps_edges && self.cover.is_none() && rules.step(step).can_recur() {
                    self.graph.add_edge(to, step);
                }
            }
            self.graph.finish_expanding();
            // A timer that is not yet ripe is owed all the same.
            if is_end_state && !liveness.is_empty() && rules.duties(&row).is_empty() {
                self.inspect(rules, (from, &row), &mut liveness, Ending::EndState, findings);
            }

            let calls = rules.handler_calls() - calls;
            work += Self::WORK_PER_STEP * (1 + candidates.len() as u64) + self.work(rules) - worked;
            if self.graph.found() > RowId::MAX / 2 {
                return Err(self.meter.guard.out_of_memory());
            } else if calls > 0 || from.is_multiple_of(256) {
                self.poll()?;
                self.meter.guard.poll_with(rules)?;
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
        for (goal, _) in sought.extract_if(.., |&mut (_, target)| rules.meets(target, row)) {
            findings.reach(goal, Some(self.graph.run_to(id).ending(ending)));
        }
    }
}
