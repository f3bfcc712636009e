//! Fair cycles, from the strongly connected components of the graph.

use super::graph::{Graph, RowId};
use crate::check::findings::Findings;
use crate::check::lasso::close_fair_loop;
use crate::check::limits::{Guard, Stop};
use crate::run::{Ending, Run};
use crate::system::goal::{Kind, Target};
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::{Step, StepId};
use indexmap::IndexMap;
use petgraph::graph::DiGraph;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// The rows in which a request waits, each with the row and step before it, unless it is asked there.
type Waiting = IndexMap<RowId, Option<(RowId, StepId)>, FxBuildHasher>;

impl Graph {
    /// Finds the open liveness goals that a cycle among the expanded rows reaches, and the requests that
    /// wait in an end state.
    pub fn find_fair_cycles(
        &self,
        rules: &mut Rules,
        guard: &Guard,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let goals = findings.open(|kind| kind == Kind::Liveness);
        if goals.is_empty() {
            return Ok(());
        }
        let components = self.fair_components(rules, guard, self.rows_after_cycles(guard)?)?;
        for (goal, target) in goals {
            for case in target.cases(rules.scenario.nodes) {
                let run = match case.premise {
                    None => {
                        self.lasso(rules, guard, &components, target, |row| self.run_to(row))?
                    }
                    Some(premise) => {
                        self.unanswered(rules, guard, &components, premise, case.target)?
                    }
                };
                if run.is_some() {
                    findings.reach(goal, run);
                    break;
                }
            }
        }
        Ok(())
    }

    /// A run into the first of `components` that meets `target`, and fairly round it.
    fn lasso(
        &self,
        rules: &mut Rules,
        guard: &Guard,
        components: &[Vec<RowId>],
        target: Target,
        run_to: impl Fn(RowId) -> Run,
    ) -> Result<Option<Run>, Stop> {
        let meets = |component: &&Vec<RowId>| {
            self.steps_within(component).any(|step| target.is_met_by(rules.step(step)))
                || component.iter().any(|&row| rules.meets(target, &self.row(row)))
        };
        let Some(component) = components.iter().find(meets) else { return Ok(None) };
        let is_inside =
            |row: &Row| self.id(row).is_some_and(|row| component.binary_search(&row).is_ok());
        close_fair_loop(rules, guard, run_to(component[0]), target, &is_inside).map(Some)
    }

    /// A fair run that meets `premise`, and from then on stays within `target`.
    fn unanswered(
        &self,
        rules: &mut Rules,
        guard: &Guard,
        components: &[Vec<RowId>],
        premise: Target,
        target: Target,
    ) -> Result<Option<Run>, Stop> {
        let is_asked = |&id: &RowId| {
            (id == 0 && self.already_asked.contains(&premise))
                || [premise, target].iter().all(|&it| rules.meets(it, &self.row(id)))
        };
        let mut waiting: Waiting =
            (0..self.expanded()).filter(is_asked).map(|id| (id, None)).collect();
        let mut done = 0;
        while let Some((&id, _)) = waiting.get_index(done) {
            guard.poll()?;
            let row = self.row(id);
            if rules.duties(&row).is_empty() {
                return Ok(Some(self.run_waiting(&waiting, id).ending(Ending::EndState)));
            }
            for (step, next) in rules.successors(&row) {
                if let Some(to) =
                    self.id(&next).filter(|&to| to < self.expanded() && rules.meets(target, &next))
                {
                    waiting.entry(to).or_insert(Some((id, step)));
                }
            }
            done += 1;
        }
        // Part of a component that is not fair is not fair either.
        let mut rows: Vec<_> =
            components.iter().flatten().copied().filter(|id| waiting.contains_key(id)).collect();
        rows.sort_unstable();
        let components = self.fair_components(rules, guard, rows)?;
        self.lasso(rules, guard, &components, target, |row| self.run_waiting(&waiting, row))
    }

    fn run_waiting(&self, waiting: &Waiting, mut id: RowId) -> Run {
        let mut way = Vec::new();
        while let Some((before, step)) = waiting[&id] {
            way.push((step, self.row(std::mem::replace(&mut id, before))));
        }
        let mut run = self.run_to(id);
        run.append(Run::backwards(self.row(id), way));
        run
    }

    fn steps_within(&self, rows: &[RowId]) -> impl Iterator<Item = StepId> {
        let edges = rows.iter().flat_map(|&row| self.edges(row));
        edges.filter(|(to, _)| rows.binary_search(to).is_ok()).map(|(_, step)| step)
    }

    /// The components among `rows` that have a fair cycle, each in order, and the nearest first.
    fn fair_components(
        &self,
        rules: &mut Rules,
        guard: &Guard,
        rows: Vec<RowId>,
    ) -> Result<Vec<Vec<RowId>>, Stop> {
        let (mut fair, mut components) = (Vec::new(), self.cyclic_components(&rows));
        while let Some(mut component) = components.pop() {
            guard.poll()?;
            let steps = || self.steps_within(&component).map(|step| rules.step(step));
            // However many copies of a message there are, they run out unless it is sent again.
            let mut dry: FxHashSet<_> = steps().filter_map(Step::drains).collect();
            steps().flat_map(Step::sends).for_each(|sent| _ = dry.remove(&sent));
            if !dry.is_empty() {
                component.retain(|&row| self.row(row).in_flight().all(|it| !dry.contains(&it)));
                components.extend(self.cyclic_components(&component));
            } else if self.is_fair(rules, &component) {
                fair.push(component);
            }
        }
        fair.sort_unstable();
        Ok(fair)
    }

    /// A component has a fair cycle exactly if the cycle that takes all its steps is fair.
    fn is_fair(&self, rules: &mut Rules, component: &[RowId]) -> bool {
        let mut neglected = rules.duties(&self.row(component[0]));
        for step in self.steps_within(component).map(|step| rules.step(step)) {
            neglected.retain(|&duty| step.discharges().all(|it| it != duty));
        }
        let mut rows = component.iter();
        while let Some(&row) = rows.next().filter(|_| !neglected.is_empty()) {
            let enabled = rules.duties(&self.row(row));
            neglected.retain(|duty| enabled.contains(duty));
        }
        neglected.is_empty()
    }

    /// The components among `rows`, which are in order, that have a cycle.
    fn cyclic_components(&self, rows: &[RowId]) -> Vec<Vec<RowId>> {
        let edges = rows.iter().zip(0..).flat_map(|(&row, from)| {
            self.edges(row)
                .filter_map(move |(to, _)| Some((from, rows.binary_search(&to).ok()? as u32)))
        });
        let graph = DiGraph::<(), ()>::from_edges(edges);
        let mut components = petgraph::algo::kosaraju_scc(&graph);
        components.retain(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]));
        let as_rows = |mut nodes: Vec<petgraph::graph::NodeIndex>| {
            nodes.sort_unstable();
            nodes.into_iter().map(|node| rows[node.index()]).collect()
        };
        components.into_iter().map(as_rows).collect()
    }

    /// Peels off rows with no predecessor until none is left. In most models that is every row.
    fn rows_after_cycles(&self, guard: &Guard) -> Result<Vec<RowId>, Stop> {
        let rows = 0..self.expanded();
        let mut predecessors = vec![0_u32; rows.len()];
        rows.clone()
            .flat_map(|row| self.edges(row))
            .for_each(|(to, _)| predecessors[to as usize] += 1);
        let mut free: Vec<_> =
            rows.clone().filter(|&row| predecessors[row as usize] == 0).collect();
        while let Some(row) = free.pop() {
            if row.is_multiple_of(1 << 12) {
                guard.poll()?;
            }
            for (to, _) in self.edges(row) {
                predecessors[to as usize] -= 1;
                free.extend((predecessors[to as usize] == 0).then_some(to));
            }
        }
        Ok(rows.filter(|&row| predecessors[row as usize] > 0).collect())
    }
}
