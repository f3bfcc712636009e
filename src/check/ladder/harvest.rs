//! What a round of one search shows: of the real runs, and of which models are worth searching.

use super::{AFTERTHOUGHT, Ladder, UNTIMED_DIVES};
use crate::Limit;
use crate::check::findings::Finding;
use crate::check::options::{Engine, Until};
use crate::check::rung::Rung;
use crate::system::goal::{Goal, Kind};
use crate::system::time::{Channels, Clocks};

/// A model without clocks has this much effort to itself.
const HEAD_START: u64 = 1 << 18;
/// A small model is decided, with a shortest counterexample, before random runs join in.
const BEFORE_DIVES: u64 = 1 << 16;

impl Ladder<'_> {
    /// Takes over the round that `rung` has played, and says if that ends the check.
    pub(super) fn take_over(&mut self, rung: &mut Rung) -> Option<Limit> {
        self.lessons.learn_from(&rung.system.rules());
        if self.has_rough_panic(rung) {
            rung.findings.goals.iter_mut().for_each(|(_, finding)| *finding = Finding::Dropped);
            return None;
        }
        self.harvest(rung);
        self.notes.take_flaw(&rung.system.rules()).or(rung.guard.reached())
    }

    /// Takes what `rung` has shown of the real runs.
    fn harvest(&mut self, rung: &mut Rung) {
        let (is_approximate, semantics) =
            (rung.system.rules().is_approximate(), rung.plan.semantics);
        let found = &mut rung.findings;
        found.witness_traces |= is_approximate;
        for index in 0..found.goals.len() {
            let (goal, finding) = &found.goals[index];
            let is_wanted =
                matches!(self.findings.goals[index].1, Finding::Open | Finding::Reached(None));
            match finding {
                Finding::Reached(Some(run))
                    if is_wanted && (is_approximate || self.findings.wants_run(goal)) =>
                {
                    let delay =
                        self.lessons.delay(self.system.scenario(), !goal.kind.is_reachability());
                    match rung.system.realise(run, goal, delay, rung.plan.reach) {
                        Some(trace) => self.findings.reach(index, Some(trace)),
                        None => found.goals[index].1 = Finding::Dropped,
                    }
                }
                Finding::Reached(_) if is_wanted && !is_approximate => {
                    self.findings.reach(index, None)
                }
                Finding::Reached(_)
                    if matches!(self.findings.goals[index].1, Finding::RuledOut) =>
                {
                    found.goals[index].1 = Finding::Dropped
                }
                _ => {}
            }
        }

        if found.overflowed
            || (semantics.clocks != Clocks::Ignored
                && self.lessons.piles_up(self.system.scenario()))
        {
            found.drop(Kind::is_recovery);
        }
        let is_counted = found.is_counted && !self.has_fewer_faults(rung.plan);
        let is_whole = is_counted && !found.overflowed && !found.has_panicked() && {
            let rules = &mut *rung.system.rules();
            rules.test_fingerprint(&|| rung.guard.poll().is_err());
            !rules.handlers.has_fingerprint() || rung.guard.poll_with(rules).is_ok()
        };
        let is_proof = |goal: &Goal| is_whole && rung.system.rules().can_rule_out(goal.target);
        for (goal, _) in
            found.matching(|goal, it| matches!(it, Finding::RuledOut) && is_proof(goal))
        {
            if self.findings.is_open(goal) {
                self.findings.goals[goal].1 = Finding::RuledOut;
                (self.findings.is_counted, self.findings.states) = (true, found.states.clone());
                self.notes.take_proof(found.goals[goal].0.kind, semantics);
            }
            let Some(all) = found.longest.as_mut().filter(|_| self.lacks_worst_case(goal)) else {
                continue;
            };
            if let Some(longest) = all.extract_if(.., |longest| longest.goal == goal).next() {
                let worst = rung.system.realise_longest(&longest, &found.goals[goal].0);
                let known = self.notes.worst_cases.remove(&goal).flatten();
                self.notes.worst_cases.insert(goal, Some(worst.and(known)));
            } else if self.lessons.is_exact(semantics) && self.options.engine == Engine::Symbolic {
                self.notes.worst_cases.entry(goal).or_insert(None);
            }
        }
        if !self.findings.is_counted {
            self.findings.count_at_least(found.states.clone());
        }
        self.findings.overflowed |=
            is_counted && found.overflowed && !self.lessons.may_fold && !semantics.is_lazy;
    }

    /// Notes what `rung` shows about which models are worth searching.
    pub(super) fn learn(&mut self, rung: &Rung) {
        if self.has_fewer_faults(rung.plan) {
            self.spent_on_fewer_faults = rung.spent;
            return;
        }
        let (semantics, is_over) = (rung.plan.semantics, rung.findings.is_done());
        let (is_stuck, has_clocks) = (self.is_stuck(rung), semantics.clocks != Clocks::Ignored);
        let lessons = &mut self.lessons;
        // A breadth-first search can take for ever to get as far as an overflow.
        let is_slow_to_tell = self.options.engine == Engine::Stateright
            && rung.spent > HEAD_START
            && semantics.channels == Channels::Exact;
        if !semantics.ages_watches {
            lessons.needs_watch_ages |= is_stuck || is_over || rung.findings.overflowed;
            lessons.may_need_watch_ages |= rung.spent > AFTERTHOUGHT;
        } else if (rung.findings.overflowed || is_slow_to_tell) && !semantics.hoards_messages() {
            let overflowed = &mut lessons.overflowed[usize::from(has_clocks)];
            *overflowed = Some(semantics.channels).max(*overflowed);
        }
        lessons.needs_clocks |=
            !lessons.constants.is_empty() && (is_stuck || self.spent > HEAD_START);
        lessons.needs_dives |= self.spent > BEFORE_DIVES;
        lessons.needs_untimed_dives |=
            self.spent > if lessons.is_machine { BEFORE_DIVES } else { UNTIMED_DIVES.start };
        lessons.needs_reduction |= self.spent > HEAD_START && self.options.until != Until::Counted;
        lessons.is_outrun |= rung.is_outrun();
        lessons.laps += u32::from(rung.is_outrun() && is_over);
        if let Clocks::Ticks(_) = semantics.clocks
            && semantics.ages_watches
            && !rung.findings.overflowed
            && semantics.channels != Channels::Set
        {
            lessons.needs_exact_channels |=
                (is_stuck || is_over) && lessons.has_exact_clocks(semantics);
            lessons.refinements += u32::from(is_stuck || is_over);
        }
    }

    /// Whether a condition has panicked in a model that has states which no real run does.
    fn has_rough_panic(&self, rung: &Rung) -> bool {
        let (rules, semantics) = (rung.system.rules(), rung.plan.semantics);
        let is_rough =
            semantics.is_lazy || (rules.is_approximate() && !self.lessons.is_exact(semantics));
        is_rough && matches!(rules.flaw(), Some(Limit::Condition(_)))
    }

    pub(super) fn retire(&mut self, rung: Rung) {
        rung.halt();
        if (rung.spent > 0 || self.guard.reached().is_some()) && !self.has_rough_panic(&rung) {
            self.notes.audit(&mut rung.system.rules());
        }
    }
}
