//! stateright's own breadth-first search, on the same system.
//!
//! stateright counts the states and decides safety. Its `eventually` ignores cycles and its paths
//! need not be shortest, so liveness and every trace come from the explicit graph instead.

use super::findings::Findings;
use super::limits::Guard;
use crate::system::book::Book;
use crate::system::goal::{Kind, Target};
use crate::{Action, Row, System};
use stateright::{Checker, Model, Property};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// The system, with one property that notes which goals each state meets.
struct Watched {
    system: System,
    guard: Guard,
    goals: Vec<(usize, Target, AtomicBool)>,
    is_cut_short: AtomicBool,
    overflowed: AtomicBool,
    meets_bound: AtomicBool,
    longest_row: AtomicUsize,
    /// A violation may settle the check, which the explicit graph then finds out.
    stop_at: Vec<usize>,
}

impl Watched {
    /// Returning false is the one way to stop stateright's search on every thread count.
    fn goes_on(&self, row: &Row) -> bool {
        let rules = self.system.rules();
        let mut is_violated = false;
        for (goal, target, is_reached) in &self.goals {
            if !is_reached.load(Relaxed) && rules.meets(*target, row) {
                is_reached.store(true, Relaxed);
                is_violated |= self.stop_at.contains(goal);
            }
        }
        self.longest_row.fetch_max(size_of_val(&row.0[..]), Relaxed);
        // This search cannot be put aside, so it gives way once another model may be needed.
        let gives_way =
            rules.is_approximate() || (self.overflowed.load(Relaxed) && rules.may_fold());
        let stops = is_violated || gives_way || self.guard.poll_with(&rules).is_err();
        if stops {
            self.is_cut_short.store(true, Relaxed);
        }
        !stops
    }
}

impl Model for Watched {
    type State = Row;
    type Action = Action;

    fn init_states(&self) -> Vec<Row> {
        self.system.init_states()
    }

    fn actions(&self, row: &Row, actions: &mut Vec<Action>) {
        let mut steps = Vec::new();
        self.system.rules().candidates(row, &mut steps);
        actions.extend(steps.into_iter().map(Action));
    }

    fn next_state(&self, row: &Row, action: Action) -> Option<Row> {
        // One row of a large cluster can have gigabytes of successors.
        let is_stopped = row.0.len() > 1 << 8 && self.guard.poll().is_err();
        if is_stopped { None } else { self.system.next_state(row, action) }
    }

    fn within_boundary(&self, row: &Row) -> bool {
        if row.is_beyond_bound() {
            self.meets_bound.store(true, Relaxed);
            return false;
        }
        let overflows = row.queue_over(self.system.scenario().longest_queue()).is_some();
        if overflows {
            self.overflowed.store(true, Relaxed);
        }
        !overflows
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("goes on", Self::goes_on)]
    }
}

/// Returns the number of states, if the search has got to the end.
pub(super) fn search(
    system: &System,
    threads: usize,
    guard: &Guard,
    findings: &mut Findings,
) -> Option<usize> {
    let goals = findings.open(Kind::is_reachability).into_iter();
    let watched = Watched {
        system: system.clone(),
        guard: guard.clone(),
        goals: goals.map(|(goal, target)| (goal, target, AtomicBool::new(false))).collect(),
        is_cut_short: AtomicBool::new(false),
        overflowed: AtomicBool::new(false),
        meets_bound: AtomicBool::new(false),
        longest_row: AtomicUsize::new(0),
        stop_at: findings
            .open(|kind| kind == Kind::Safety)
            .into_iter()
            .map(|(goal, _)| goal)
            .collect(),
    };
    let (mut checker, mut meter) = (watched.checker().threads(threads).spawn_bfs(), guard.meter());
    let (workers, mut nap) = (checker.handles(), Duration::from_micros(20));
    while !workers.iter().all(thread::JoinHandle::is_finished) {
        // stateright keeps two fingerprints of each state, and the whole of those that it has yet to visit.
        let row = checker.model().longest_row.load(Relaxed);
        // The workers see the limit when they next poll.
        let _ = meter.poll(checker.unique_state_count() * (64 + row));
        thread::sleep(nap);
        nap = (nap + nap / 8).min(Duration::from_millis(5));
    }
    for worker in workers {
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }
    // Asking for its discoveries would replay them, on steps that a limit has taken away.
    let is_complete = !checker.model().is_cut_short.load(Relaxed) && guard.reached().is_none();
    let states = checker.unique_state_count();
    for (goal, ..) in
        checker.model().goals.iter().filter(|(.., is_reached)| is_reached.load(Relaxed))
    {
        findings.reach(*goal, None);
    }
    if checker.model().meets_bound.load(Relaxed) {
        findings
            .open(|kind| kind == Kind::Doubt)
            .into_iter()
            .for_each(|(goal, _)| findings.reach(goal, None));
    }
    findings.overflowed = checker.model().overflowed.load(Relaxed);
    if is_complete || guard.reached().is_some() {
        findings.count_at_least(states.into());
    }
    if is_complete {
        findings.is_counted = true;
        findings.rule_out(Kind::is_reachability);
    }
    is_complete.then_some(states)
}
