//! Several searches of one system, taking turns by the effort that they have had.
//!
//! Every model with all the faults allows every real run, so what one rules out is ruled out. What one
//! reaches counts only once a real run with the same events has been found.
//!
//! Spare threads play the rounds whose turn is yet to come. Each is taken over only in its turn, so the
//! check takes the same course with any number of threads.

mod budgets;
mod harvest;

use super::findings::{Finding, Findings};
use super::limits::{Guard, Stop};
use super::options::{Options, Progress};
use super::plans::{Lessons, Wants};
use super::report::{Notes, WorstCase};
use super::rung::{Plan, Reach, Rung};
use super::searcher;
use super::symbolic::Strategy;
use crate::system::goal::{Kind, Target};
use crate::system::time::{Channels, Clocks, Semantics};
use crate::{Limit, System, Trace};
use std::ops::Range;

/// An actor without clocks is mostly decided at once, so its dives begin later, and are soon given up.
const UNTIMED_DIVES: Range<u64> = 1 << 19..1 << 22;
/// A search that can no longer prove anything has this much to find a counterexample, and one that
/// can only sharpen a worst case as much, or as much as the verdicts took.
const AFTERTHOUGHT: u64 = 1 << 25;

pub(super) struct Ladder<'a> {
    system: &'a System,
    options: &'a Options,
    guard: &'a Guard,
    pub strategy: Strategy,
    /// The only models to search, in place of those that seem worth it.
    pub only: Option<Vec<Plan>>,
    pub findings: Findings<Trace>,
    pub notes: Notes,
    lessons: Lessons,
    rungs: Vec<Rung>,
    tried: Vec<Plan>,
    spent: u64,
    /// The searches of smaller budgets take their turns as if they were one.
    spent_on_fewer_faults: u64,
    /// The effort by which nothing was left to prove.
    proved_at: Option<u64>,
}

impl<'a> Ladder<'a> {
    pub fn new(system: &'a System, options: &'a Options, guard: &'a Guard) -> Self {
        let mut lessons = Lessons::new(system.scenario(), options.until);
        lessons.learn_from(&system.rules());
        Self {
            system,
            options,
            guard,
            strategy: Strategy::DEFAULT,
            only: None,
            findings: Findings::new(&system.goals, options),
            notes: Notes::default(),
            lessons,
            rungs: Vec::new(),
            tried: Vec::new(),
            spent: 0,
            spent_on_fewer_faults: 0,
            proved_at: None,
        }
    }

    /// Whether or not it is stopped, the findings say what is known and the guard says why.
    pub fn climb(&mut self) {
        let _ = self.take_turns();
        for rung in std::mem::take(&mut self.rungs) {
            self.retire(rung);
        }
    }

    fn take_turns(&mut self) -> Result<(), Stop> {
        while !self.is_done() {
            self.replan()?;
            let turns = self.turns();
            let Some(&index) = turns.first() else {
                if self.findings.is_done() {
                    break;
                } else if std::mem::replace(&mut self.lessons.needs_clocks, true) {
                    return Err(self.guard.stop(self.dead_end()));
                }
                continue;
            };
            let waiting = self.rungs[index].is_busy().then(|| self.guard.stand_down());
            if self.spent >= self.strategy.plays_ahead_from {
                self.play_ahead(&turns[1..]);
            }
            let mut rung = self.rungs.swap_remove(index);
            let (before, _) = (rung.spent, rung.advance());
            drop(waiting);
            self.spent += rung.spent - before;
            let limit = self.take_over(&mut rung);
            self.learn(&rung);
            self.notes.take_seen(&rung.system.rules());
            let stop = limit.map(|limit| self.guard.stop(limit));
            self.rungs.push(rung);
            self.report_progress();
            stop.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Books the next round of each of these rungs, and has spare threads play them in that order.
    fn play_ahead(&mut self, turns: &[usize]) {
        turns.iter().for_each(|&index| self.rungs[index].book());
        let hopeful = turns.iter().map(|&index| &self.rungs[index]).filter(|it| !self.is_stuck(it));
        let errands = || Vec::from_iter(hopeful.clone().filter_map(Rung::errand));
        for _ in 0..errands().len() {
            let (crew, errands) = (self.guard.hire(1), errands());
            if crew.size() > 0 && self.guard.has_memory_to_spare() {
                // Without the thread, each round is played in its turn.
                let _ = searcher(self.system.scenario(), self.guard).spawn(move || {
                    errands.into_iter().for_each(|errand| errand());
                    drop(crew);
                });
            }
        }
    }

    fn wants_worst_cases(&self) -> bool {
        self.system.scenario().max_delay.is_some()
            && !self.options.skip_worst_case
            && !self.findings.is_doubted()
    }

    /// Whether `goal` is a liveness property that holds, and may have a sharper worst case.
    fn lacks_worst_case(&self, goal: usize) -> bool {
        let is_sharp = self
            .notes
            .worst_cases
            .get(&goal)
            .is_some_and(|it| it.as_ref().is_none_or(WorstCase::is_exact));
        let (goal, finding) = &self.findings.goals[goal];
        self.wants_worst_cases()
            && goal.kind == Kind::Liveness
            && matches!(finding, Finding::RuledOut)
            && !is_sharp
    }

    fn lacks_worst_cases(&self) -> bool {
        (0..self.findings.goals.len()).any(|goal| self.lacks_worst_case(goal))
    }

    fn is_done(&mut self) -> bool {
        let is_done = self.findings.is_done();
        let is_moot = self.findings.is_doubted()
            && self.lessons.needs_clocks
            && self.findings.open(|kind| kind != Kind::Liveness).is_empty();
        if is_done && !self.lacks_worst_cases() {
            return true;
        }
        (is_done || is_moot) && {
            let proved_at = *self.proved_at.get_or_insert(self.spent);
            self.spent - proved_at > proved_at.max(AFTERTHOUGHT)
        }
    }

    /// Retires the searches that are over or no longer worth it, and starts those that now are.
    fn replan(&mut self) -> Result<(), Stop> {
        let is_open = |wanted: fn(Kind) -> bool| !self.findings.open(wanted).is_empty();
        let (liveness, recovery) = (is_open(|it| it == Kind::Liveness), is_open(Kind::is_recovery));
        // The search that decides those looks for a panic too, which is then worth none of its own.
        let is_own = |&(_, target): &_| target != Target::Panic || !(liveness || recovery);
        let wants = Wants {
            safety: self.findings.open(|kind| kind == Kind::Safety).iter().any(is_own),
            liveness,
            recovery,
            worst_case: self.lacks_worst_cases(),
        };
        let (scenario, base) = (self.system.scenario(), self.system.semantics);
        let plans = self.only.clone().unwrap_or_else(|| {
            let plans = self.lessons.plans(scenario, base, self.options.engine, wants);
            plans.into_iter().chain(self.plan_with_fewer_faults()).collect()
        });
        for mut rung in std::mem::take(&mut self.rungs) {
            self.drop_settled_goals(&mut rung.findings);
            let is_brief = rung.plan.reach == Reach::Some
                && rung.plan.semantics.clocks == Clocks::Ignored
                && !self.lessons.is_machine;
            let is_spent = self.only_refutes(&rung)
                && rung.spent > if is_brief { UNTIMED_DIVES.end } else { AFTERTHOUGHT };
            if rung.findings.is_done() || is_spent {
                self.retire(rung);
            } else if plans.contains(&rung.plan) {
                self.rungs.push(rung);
            } else {
                // It may come to be worth it again.
                self.tried.retain(|plan| *plan != rung.plan);
                self.retire(rung);
            }
        }
        for plan in plans {
            if !self.tried.contains(&plan) {
                self.tried.push(plan);
                let system = self.system.modelled(plan.semantics);
                let system =
                    system.map_err(|_| self.guard.stop(Limit::Impure("on_start".into())))?;
                let mut findings = Findings::new(&system.goals, self.options);
                let is_part = self.has_fewer_faults(plan);
                findings.longest = (self.wants_worst_cases() && !is_part).then(Vec::new);
                findings.drop(|kind| !plan.can_decide(kind) || (is_part && kind.is_recovery()));
                self.drop_settled_goals(&mut findings);
                let mut rung =
                    Rung::new(plan, system, findings, (self.options, self.strategy), self.guard);
                rung.findings.witness_traces |= rung.system.rules().is_approximate();
                rung.spent = if is_part { self.spent_on_fewer_faults } else { 0 };
                self.rungs.push(rung);
            }
        }
        Ok(())
    }

    fn drop_settled_goals(&self, findings: &mut Findings) {
        let missing = self.findings.missing_runs();
        for (goal, (_, finding)) in findings.goals.iter_mut().enumerate() {
            let owes_run = missing.iter().any(|&(index, _)| index == goal);
            let is_wanted = self.findings.is_open(goal) || self.lacks_worst_case(goal) || owes_run;
            if !is_wanted && matches!(finding, Finding::Open | Finding::Reached(None)) {
                *finding = Finding::Dropped;
            }
        }
    }

    /// Whether `rung` cannot prove anything, although another search might.
    fn only_refutes(&self, rung: &Rung) -> bool {
        rung.plan.reach == Reach::Some
            || self.has_fewer_faults(rung.plan)
            || (rung.findings.overflowed && self.lessons.may_fold && self.only.is_none())
    }

    /// Whether `rung` has given up a goal that is still open, so that another search has to finish anyway.
    fn is_stuck(&self, rung: &Rung) -> bool {
        let dropped = rung.findings.matching(|goal, finding| {
            rung.plan.can_decide(goal.kind) && matches!(finding, Finding::Dropped)
        });
        !self.has_fewer_faults(rung.plan)
            && dropped.into_iter().any(|(goal, _)| self.findings.is_open(goal))
    }

    /// The effort that is due to dives, however many models are searched.
    fn for_dives(&self) -> u64 {
        // Where one property fails, others often do.
        let is_broken = self.findings.violations().next().is_some();
        (self.spent / 8).max(if is_broken { UNTIMED_DIVES.end.min(self.spent / 2) } else { 0 })
    }

    /// The rungs, by their claim to the next turn.
    fn turns(&self) -> Vec<usize> {
        let is_owed = |rung: &Rung| rung.plan.reach == Reach::Some && rung.spent < self.for_dives();
        let has_cheap_ticks = self.rungs.iter().any(|rung| {
            let semantics = rung.plan.semantics;
            let is_cheap = |tick| {
                semantics.has_exact_ticks(&self.lessons.constants)
                    && semantics.delay.bound().is_none_or(|delay| delay <= 4 * tick)
            };
            matches!(semantics.clocks, Clocks::Ticks(tick) if is_cheap(tick))
                && !self.is_stuck(rung)
                && self.findings.open(Kind::is_recovery).is_empty()
        });
        let may_do_without_clocks = self.rungs.iter().any(|rung| {
            rung.plan.semantics.clocks == Clocks::Ignored
                && !self.is_stuck(rung)
                && !self.only_refutes(rung)
        });
        let is_shortcut = |rung: &Rung| {
            rung.plan.is_shortcut(self.system.scenario())
                && !rung.findings.overflowed
                && !self.is_stuck(rung)
        };
        let has_shortcut = self.lessons.needs_reduction
            && self.rungs.iter().any(is_shortcut)
            && self.findings.open(|kind| !kind.is_reachability()).is_empty();
        let has_ageless_watches = self.rungs.iter().any(|rung| !rung.plan.semantics.ages_watches);
        let claim = |index: &usize| {
            let rung = &self.rungs[*index];
            let Semantics { clocks, channels, ages_watches, .. } = rung.plan.semantics;
            let is_aged =
                ages_watches && matches!(clocks, Clocks::Ticks(_)) && channels != Channels::Set;
            let is_premature = may_do_without_clocks && clocks != Clocks::Ignored;
            let is_second_best = self.only_refutes(rung)
                || (has_shortcut && !is_shortcut(rung))
                || (has_ageless_watches && is_aged)
                || (has_cheap_ticks && matches!(clocks, Clocks::Zones { .. }));
            (
                !is_owed(rung),
                self.is_stuck(rung),
                rung.spent.saturating_mul(
                    if is_second_best { 8 } else { 1 } * if is_premature { 4 } else { 1 },
                ),
                self.tried.iter().position(|plan| *plan == rung.plan),
            )
        };
        let mut turns = Vec::from_iter(0..self.rungs.len());
        turns.sort_by_cached_key(claim);
        turns
    }

    /// Why no search is left, although the check is not done.
    fn dead_end(&self) -> Limit {
        let scenario = self.system.scenario();
        if self.findings.is_doubted()
            && self.findings.open(|kind| kind != Kind::Liveness).is_empty()
        {
            Limit::Bound
        } else if self.lessons.may_fold && (scenario.max_delay.is_none() || scenario.pauses > 0) {
            Limit::Backlog
        } else {
            Limit::Queue(scenario.longest_queue())
        }
    }

    fn report_progress(&self) {
        if let Some(listener) = &self.options.progress {
            let violated = self.findings.violations().map(|goal| goal.name.clone()).collect();
            let goes_on = !self.findings.is_done() && self.guard.reached().is_none();
            let traces = self.findings.goals.iter().filter_map(|(goal, finding)| match finding {
                Finding::Reached(trace) if goal.is_property() && goes_on => trace.clone(),
                _ => None,
            });
            let states = self.findings.states.clone();
            listener(&Progress { states, violated, counterexamples: traces.collect() });
        }
    }
}
