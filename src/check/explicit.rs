//! The explicit state graph: breadth-first search for safety, and its strongly connected components
//! for liveness. This is the simple twin of the symbolic engine.

use super::findings::{Findings, Path, Run};
use super::lasso::close_fair_loop;
use super::limits::{Guard, Stop};
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use indexmap::IndexMap;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxBuildHasher;

/// A breadth-first search that can be continued.
pub(super) struct Explorer {
    /// Each row found, with the row and step that first led to it.
    rows: IndexMap<Row, Option<(u32, StepId)>, FxBuildHasher>,
    /// How many of them have had their successors listed.
    expanded: usize,
    /// The steps that have a duty, which are the only ones on cycles. Kept only for liveness.
    graph: DiGraph<(), StepId>,
    overflowed: bool,
}

impl Explorer {
    /// In the units of the symbolic engine's effort.
    const WORK_PER_STEP: u64 = 2;
    const WORK_PER_HANDLER: u64 = 12;

    pub fn new(rules: &Rules, findings: &mut Findings) -> Self {
        let rows = IndexMap::from_iter([(rules.initial.clone(), None)]);
        let explorer = Self { rows, expanded: 0, graph: DiGraph::new(), overflowed: false };
        explorer.inspect(rules, 0, &mut Self::sought(findings), findings);
        explorer
    }

    fn sought(findings: &Findings) -> Vec<(usize, Target)> {
        [findings.open(|kind| kind != Kind::Liveness), findings.missing_runs()].concat()
    }

    pub fn states(&self) -> usize {
        self.rows.len()
    }

    pub fn is_complete(&self) -> bool {
        self.expanded == self.rows.len()
    }

    /// Looks only a few steps deep.
    pub fn peek(
        &mut self,
        rules: &mut Rules,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        self.expand(rules, guard, 1 << 9, findings)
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
        findings.count_at_least(self.rows.len().into());
        expanded?;
        if self.is_complete() {
            findings.finish_counting(self.overflowed);
            findings.rule_out(|kind| kind != Kind::Liveness);
        }
        if !findings.is_settled() {
            self.find_fair_cycles(rules, guard, findings)?;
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
        let (mut row, mut next, mut candidates) = (Row::default(), Row::default(), Vec::new());
        let mut work = 0;
        while !self.is_complete() && work < effort {
            let (index, calls, goals) =
                (self.expanded, rules.handler_calls(), sought.len() + liveness.len());
            row.0.clone_from(&self.row(index).0);
            rules.candidates(&row, &mut candidates);
            let mut is_end_state = true;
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
                let target = self.rows.get_index_of(&next).unwrap_or_else(|| {
                    let (found, _) =
                        self.rows.insert_full(next.clone(), Some((index as u32, step)));
                    self.inspect(rules, found, &mut sought, findings);
                    found
                });
                if has_duty && !liveness.is_empty() {
                    self.graph.extend_with_edges([(index as u32, target as u32, step)]);
                }
            }
            for (goal, _) in liveness.extract_if(.., |&mut (_, target)| {
                is_end_state && rules.meets(target, row.locals())
            }) {
                findings.reach(goal, Some(Run::to_end_state(self.path_to(index).steps)));
            }
            self.expanded += 1;

            let calls = rules.handler_calls() - calls;
            work += Self::WORK_PER_STEP * (1 + candidates.len() as u64)
                + Self::WORK_PER_HANDLER * calls;
            if calls > 0 || index % 256 == 0 {
                guard.poll()?;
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
        index: usize,
        sought: &mut Vec<(usize, Target)>,
        findings: &mut Findings,
    ) {
        for (goal, _) in
            sought.extract_if(.., |&mut (_, target)| rules.meets(target, self.row(index).locals()))
        {
            findings.reach(goal, Some(Run::to_state(self.path_to(index).steps)));
        }
    }

    fn row(&self, index: usize) -> &Row {
        self.rows.get_index(index).expect("the row has been found").0
    }

    fn path_to(&self, index: usize) -> Path {
        let links =
            std::iter::successors(self.rows[index], |&(parent, _)| self.rows[parent as usize]);
        let mut steps: Vec<_> = links.map(|(_, step)| step).collect();
        steps.reverse();
        Path { steps, end: self.row(index).clone() }
    }

    /// A component has a fair cycle exactly if the cycle that takes all its steps is fair.
    fn find_fair_cycles(
        &self,
        rules: &mut Rules,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        if findings.open(|kind| kind == Kind::Liveness).is_empty() {
            return Ok(());
        }
        let mut components = petgraph::algo::kosaraju_scc(&self.graph);
        components.retain(|rows| rows.len() > 1 || self.graph.contains_edge(rows[0], rows[0]));
        components.iter_mut().for_each(|rows| rows.sort_unstable());
        components.sort_unstable();
        for component in components {
            guard.poll()?;
            let is_member = |row: NodeIndex| component.binary_search(&row).is_ok();
            let mut neglected = rules.duties(self.row(component[0].index()));
            let mut sends_traffic = false;
            for edge in component
                .iter()
                .flat_map(|&row| self.graph.edges(row))
                .filter(|edge| is_member(edge.target()))
            {
                let step = rules.step(*edge.weight());
                neglected.retain(|&duty| step.duty() != Some(duty));
                sends_traffic |= step.sends_traffic;
            }
            for row in &component {
                if !neglected.is_empty() {
                    let enabled = rules.duties(self.row(row.index()));
                    neglected.retain(|duty| enabled.contains(duty));
                }
            }
            for (goal, target) in
                findings.open(|kind| kind == Kind::Liveness && neglected.is_empty())
            {
                let meets = |row: &NodeIndex| rules.meets(target, self.row(row.index()).locals());
                if (target == Target::Traffic && sends_traffic) || component.iter().any(meets) {
                    findings.reach(goal, None);
                    let is_inside = |row: &Row| {
                        self.rows
                            .get_index_of(row)
                            .is_some_and(|row| is_member(NodeIndex::new(row)))
                    };
                    let prefix = self.path_to(component[0].index());
                    findings.reach(
                        goal,
                        Some(close_fair_loop(rules, guard, prefix, target, &is_inside)?),
                    );
                }
            }
        }
        Ok(())
    }
}
