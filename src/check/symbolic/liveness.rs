//! Liveness: end states, and cycles that are fair.

use super::Engine;
use super::forest::{Set, Stoppable};
use super::layout::Layout;
use super::prune::cycle_steps;
use super::relation::{Relation, Relations};
use crate::check::findings::Findings;
use crate::check::lasso::close_fair_loop;
use crate::run::{Ending, Run};
use crate::system::goal::{Case, Kind, Target};
use crate::system::local::LocalId;
use crate::system::slot::{MessageId, NodeIx, Slot};
use crate::system::step::{Cause, Duty, Step, StepId};
use crate::system::time::Clocks;
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet};

pub(super) type Add = fn(&mut Relations, Relation, &Step, &Layout);

/// The steps that might form cycles while a fixed set of nodes is down.
struct Cycles {
    steps: Relation,
    /// Those that send traffic.
    traffic: Relation,
    /// For each duty, the guards of the steps that it asks for, and those of `steps` that discharge it.
    duties: Vec<(Relation, Relation)>,
}

/// For each set of nodes that are down together, the steps that might form cycles meanwhile.
type Outages = BTreeMap<Vec<NodeIx>, Vec<StepId>>;

/// One case of an open goal.
pub(super) struct Sought {
    pub goal: usize,
    pub case: Case,
    pub reachable: Set,
    /// The rows that a run which shows it stays within, once it has met any premise.
    pub within: Set,
    /// Those of them in which it may end, or that may lie on its loop.
    pub looping: Set,
}

impl Engine<'_> {
    /// Decides every open liveness goal. `reachable` must be complete.
    pub fn decide_liveness(&mut self, reachable: Set, findings: &mut Findings) -> Stoppable<()> {
        let mut sought = Vec::new();
        for (goal, target) in findings.open(|kind| kind == Kind::Liveness) {
            for case in target.cases(self.rules.scenario.nodes) {
                let within =
                    case.premise.map_or(Ok(reachable), |_| self.select(reachable, case.target))?;
                sought.push(Sought { goal, case, reachable, within, looping: within });
            }
        }
        if sought.is_empty() {
            return Ok(());
        }
        let known = self.known.steps.clone();
        let on_cycles = cycle_steps(self.rules, &known, None);
        let clocks = self.rules.semantics.clocks;
        if let Clocks::Ticks(unit) = clocks
            && (findings.longest.is_some() || !on_cycles.is_empty())
        {
            self.time_liveness(&mut sought, unit, findings)?;
        }

        let obligatory = self.relation(&known, Relations::add_guard, |step| step.duty().is_some());
        let rows =
            sought.iter().try_fold(Set::EMPTY, |rows, it| self.forest.union(rows, it.looping))?;
        let end_states = self.stuck(rows, obligatory)?;
        for it in &sought {
            let bad = self.select(end_states, it.case.target)?;
            if findings.is_open(it.goal) && self.can_enter(it, bad)? {
                findings.reach(it.goal, None);
                findings.reach(it.goal, Some(self.enter_rows(it, bad)?.ending(Ending::EndState)));
            }
        }
        sought.retain(|it| findings.is_open(it.goal));
        if !on_cycles.is_empty() && !sought.is_empty() {
            let outages = self.outages_with_cycles(rows, &on_cycles)?;
            if clocks == Clocks::Ignored && !outages.is_empty() {
                let steps = BTreeSet::from_iter(outages.values().flatten().copied());
                self.shed_transients(&mut sought, &Vec::from_iter(steps))?;
            }
            self.find_fair_cycles(&sought, outages, findings)?;
        }
        findings.rule_out(|kind| kind == Kind::Liveness);
        Ok(())
    }

    /// Whether a run can meet any premise of `sought`, and then stay within its rows until it is in `rows`.
    pub fn can_enter(&mut self, sought: &Sought, rows: Set) -> Stoppable<bool> {
        let Some(premise) = sought.case.premise else { return Ok(rows != Set::EMPTY) };
        let ahead = self.reaching(sought.within, rows, self.known.all)?;
        self.any_meets(ahead, premise)
    }

    /// Such a run.
    pub fn enter_rows(&mut self, sought: &Sought, rows: Set) -> Stoppable<Run> {
        let Some(premise) = sought.case.premise else {
            return self.path_into(None, rows, sought.reachable);
        };
        let ahead = self.reaching(sought.within, rows, self.known.all)?;
        let asked = self.select(ahead, premise)?;
        let mut run = self.path_into(None, asked, sought.reachable)?;
        run.append(self.path_into(Some(run.end()), rows, ahead)?);
        Ok(run)
    }

    /// The outages among `rows` in which some of `steps` might form a cycle.
    fn outages_with_cycles(&mut self, rows: Set, steps: &[StepId]) -> Stoppable<Outages> {
        let (clusters, mut outages) = (self.project(rows)?, Outages::new());
        for down in self.outages(clusters)? {
            self.forest.guard().poll()?;
            let steps = cycle_steps(self.rules, steps, Some(&down));
            outages.extend((!steps.is_empty()).then_some((down, steps)));
        }
        Ok(outages)
    }

    /// Looks for cycles in each of `outages` in turn.
    fn find_fair_cycles(
        &mut self,
        sought: &[Sought],
        outages: Outages,
        findings: &mut Findings,
    ) -> Stoppable<()> {
        let (known, mut all_duties) = (self.known.steps.clone(), None);
        let rows =
            sought.iter().try_fold(Set::EMPTY, |rows, it| self.forest.union(rows, it.looping))?;
        let clusters = self.project(rows)?;
        for (down, mut steps) in outages {
            self.forest.guard().poll()?;
            if sought.iter().all(|it| !findings.is_open(it.goal)) {
                break;
            }
            steps.extend(known.iter().filter(|&&step| self.rules.step(step).cause == Cause::Wait));
            let all_duties = all_duties.get_or_insert_with(|| {
                self.by_duty(&known, Relations::add_guard, |step| step.duty().into_iter().collect())
            });
            let cycles = self.cycles(&steps, all_duties);
            let during = self.rows_during(rows, clusters, &down, &steps)?;
            for it in sought {
                if !findings.is_open(it.goal) {
                    continue;
                }
                let rows = if it.looping == rows {
                    during
                } else {
                    self.forest.intersect(during, it.looping)?
                };
                let fair = self.supplied_rows(rows, it.case.target, &cycles, &steps)?;
                if self.can_enter(it, fair)? {
                    findings.reach(it.goal, None);
                    findings.reach(it.goal, Some(self.lasso(it, fair, &cycles)?));
                }
            }
        }
        Ok(())
    }

    pub fn relation(
        &mut self,
        steps: &[StepId],
        add: Add,
        keep: impl Fn(&Step) -> bool,
    ) -> Relation {
        let relation = self.relations.empty();
        for step in steps.iter().map(|&id| self.rules.step(id)).filter(|step| keep(step)) {
            add(self.relations, relation, step, self.layout);
        }
        relation
    }

    fn by_duty(
        &mut self,
        steps: &[StepId],
        add: Add,
        duties: fn(&Step) -> BTreeSet<Duty>,
    ) -> BTreeMap<Duty, Relation> {
        let mut relations = BTreeMap::new();
        for step in steps.iter().map(|&id| self.rules.step(id)) {
            for duty in duties(step) {
                let relation = *relations.entry(duty).or_insert_with(|| self.relations.empty());
                add(self.relations, relation, step, self.layout);
            }
        }
        relations
    }

    fn cycles(&mut self, steps: &[StepId], all_duties: &BTreeMap<Duty, Relation>) -> Cycles {
        let (on_cycles, nothing) = (
            self.by_duty(steps, Relations::add, |step| step.discharges().collect()),
            self.relations.empty(),
        );
        let duty = |(duty, &all)| (all, on_cycles.get(duty).copied().unwrap_or(nothing));
        Cycles {
            steps: self.relation(steps, Relations::add, |_| true),
            traffic: self.relation(steps, Relations::add, |step| step.sends_traffic),
            duties: all_duties.iter().map(duty).collect(),
        }
    }

    /// Each set of nodes that are down together in `clusters`.
    fn outages(&mut self, clusters: Set) -> Stoppable<BTreeSet<Vec<NodeIx>>> {
        let mut ways = BTreeSet::from([(Vec::new(), clusters)]);
        for _ in self.rules.nodes() {
            for (down, clusters) in std::mem::take(&mut ways) {
                self.forest.spend(self.forest.span(clusters).len() as u64)?;
                ways.extend(self.forest.edges(clusters).iter().map(|edge| {
                    let local = LocalId(edge.symbol);
                    let node = local.is_down().then(|| self.rules.locals[local].node);
                    (down.iter().copied().chain(node).collect(), edge.child)
                }));
            }
        }
        Ok(ways.into_iter().map(|(down, _)| down).collect())
    }

    /// The reachable rows with exactly these nodes down, in which one of `steps` might be taken.
    fn rows_during(
        &mut self,
        reachable: Set,
        clusters: Set,
        down: &[NodeIx],
        steps: &[StepId],
    ) -> Stoppable {
        const DIFFERS: u32 = 1;
        const CAN_MOVE: u32 = 2;
        let movers: IndexSet<_> =
            steps.iter().filter_map(|&id| Some(self.rules.step(id).movement()?.1)).collect();
        let mut add = |engine: &mut Self, summary, id: LocalId| {
            let differs = id.is_down() != down.contains(&engine.rules.locals[id].node);
            summary | (DIFFERS * u32::from(differs)) | (CAN_MOVE * u32::from(movers.contains(&id)))
        };
        let during = self.fold(clusters, &mut add, &|_, summary| summary == CAN_MOVE)?;
        self.restrict(reachable, during)
    }

    /// The [fair rows](Self::fair_rows), less those with copies of a message that cannot be sent again.
    /// However many there are, they run out.
    fn supplied_rows(
        &mut self,
        rows: Set,
        target: Target,
        cycles: &Cycles,
        steps: &[StepId],
    ) -> Stoppable {
        let mut rows = self.fair_rows(rows, target, cycles)?;
        let drained = steps
            .iter()
            .filter(|_| rows != Set::EMPTY)
            .filter_map(|&step| self.rules.step(step).drains());
        let drained = BTreeSet::from_iter(drained);
        let senders = |copied| {
            (
                copied,
                self.relation(steps, Relations::add, |step| step.sends().any(|it| it == copied)),
            )
        };
        let supplies: Vec<_> = drained.into_iter().map(senders).collect();
        loop {
            let before = rows;
            for &((channel, message), senders) in &supplies {
                let sending = self.preimage(rows, rows, senders)?;
                let supplied = self.reaching(rows, sending, cycles.steps)?;
                let others = self.forest.minus(rows, supplied)?;
                let dry = self.having(others, &|_, slot, symbol| {
                    slot == Slot::Channel(channel) && MessageId::of(symbol) == Some(message)
                })?;
                rows = self.forest.minus(rows, dry)?;
            }
            if rows == before {
                return Ok(rows);
            }
            rows = self.fair_rows(rows, target, cycles)?;
        }
    }

    /// Emerson and Lei's fixpoint. From every row of the result a path within it meets `target`,
    /// and for each duty one fulfils it or disables it. So each component that no path leaves is a
    /// fair cycle through `target`, and the result is empty only if there is no such cycle.
    fn fair_rows(&mut self, mut rows: Set, target: Target, cycles: &Cycles) -> Stoppable {
        let watermark = self.forest.watermark();
        loop {
            let before = rows;
            let bad = match target.is_about_states() {
                true => self.select(rows, target)?,
                false => self.preimage(rows, rows, cycles.traffic)?,
            };
            rows = self.reaching(rows, bad, cycles.steps)?;
            for &(all, on_cycles) in &cycles.duties {
                let enabled = self.preimage(rows, Set::ANY, all)?;
                let fulfilled = self.preimage(enabled, rows, on_cycles)?;
                let neglected = self.forest.minus(enabled, fulfilled)?;
                let honoured = self.forest.minus(rows, neglected)?;
                rows = self.reaching(rows, honoured, cycles.steps)?;
            }
            // A row on a cycle has a successor and a predecessor on it.
            rows = self.preimage(rows, rows, cycles.steps)?;
            let entered = self.image(rows, cycles.steps)?;
            rows = self.forest.intersect(rows, entered)?;
            if rows == before || rows == Set::EMPTY {
                return Ok(rows);
            }
            self.collect_if_crowded(watermark, std::slice::from_mut(&mut rows));
        }
    }

    /// A run into a component of `fair` that no path leaves, and fairly round it.
    fn lasso(&mut self, sought: &Sought, fair: Set, cycles: &Cycles) -> Stoppable<Run> {
        let mut row = self.enter_rows(sought, fair)?.end().clone();
        let component = loop {
            let start = self.layout.set_of(self.forest, [&row])?;
            let (mut ahead, mut frontier) = (start, start);
            while frontier != Set::EMPTY {
                let next = self.image(frontier, cycles.steps)?;
                let next = self.forest.intersect(next, fair)?;
                frontier = self.forest.minus(next, ahead)?;
                ahead = self.forest.union(ahead, frontier)?;
            }
            let returning = self.reaching(ahead, start, cycles.steps)?;
            match self.forest.minus(ahead, returning)? {
                Set::EMPTY => break ahead,
                further => row = self.path_into(Some(&row), further, ahead)?.end().clone(),
            }
        };
        let prefix = self.enter_rows(sought, component)?;
        let is_inside = |row: &_| self.layout.contains(self.forest, component, row);
        close_fair_loop(self.rules, self.forest.guard(), prefix, sought.case.target, &is_inside)
    }
}
