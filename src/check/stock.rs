//! stateright's own breadth-first search, on the same system.
//!
//! stateright counts the states and decides safety. Its `eventually` ignores cycles and its paths
//! need not be shortest, so liveness and every trace come from the explicit graph instead.

use super::explicit::GraphSearch;
use super::findings::Findings;
use super::limits::{Guard, Meter, Stop};
use crate::system::goal::{Kind, Target};
use crate::{Action, Row, System};
use stateright::{Checker, Model, Property};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The system, with one property that notes which goals each state meets.
struct Watched {
    system: System,
    guard: Guard,
    goals: Vec<(usize, Target, AtomicBool)>,
    overflowed: AtomicBool,
    /// With the number of states so far.
    meter: Mutex<(Meter, usize)>,
    /// A violation may settle the check, which the explicit graph then finds out.
    stop_at: Vec<usize>,
}

impl Watched {
    /// Returning false is the one way to stop stateright's search on every thread count.
    fn goes_on(&self, row: &Row) -> bool {
        let rules = self.system.rules();
        let mut is_violated = false;
        for (goal, target, is_reached) in &self.goals {
            if !is_reached.load(Relaxed) && rules.meets(*target, row.locals()) {
                is_reached.store(true, Relaxed);
                is_violated |= self.stop_at.contains(goal);
            }
        }
        // stateright keeps two fingerprints of each state, and the whole of those that it has yet to visit.
        let (meter, states) = &mut *self.meter.lock().expect("polling does not panic");
        *states += 1;
        let fits = meter.poll(*states * (64 + size_of_val(&row.0[..]))).is_ok();
        fits && !is_violated && self.guard.poll_with(&rules).is_ok()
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
            return false;
        }
        let overflows = row.has_queue_over(self.system.scenario().longest_queue());
        if overflows {
            self.overflowed.store(true, Relaxed);
        }
        !overflows
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("goes on", Self::goes_on)]
    }
}

pub(super) fn search(
    system: &System,
    threads: usize,
    guard: &Guard,
    findings: &mut Findings,
) -> Result<(), Stop> {
    let goals = findings.open(|kind| kind != Kind::Liveness).into_iter();
    let watched = Watched {
        system: system.clone(),
        guard: guard.clone(),
        goals: goals.map(|(goal, target)| (goal, target, AtomicBool::new(false))).collect(),
        overflowed: AtomicBool::new(false),
        meter: Mutex::new((guard.meter(), 0)),
        stop_at: findings
            .open(|kind| kind == Kind::Safety)
            .into_iter()
            .map(|(goal, _)| goal)
            .collect(),
    };
    let checker = watched.checker().threads(threads).spawn_bfs().join();
    let (states, is_complete) = (
        checker.unique_state_count(),
        checker.discoveries().is_empty() && guard.reached().is_none(),
    );
    for (goal, ..) in
        checker.model().goals.iter().filter(|(.., is_reached)| is_reached.load(Relaxed))
    {
        findings.reach(*goal, None);
    }
    if is_complete || guard.reached().is_some() {
        findings.count_at_least(states.into());
    }
    if is_complete {
        findings.finish_counting(checker.model().overflowed.load(Relaxed));
        findings.rule_out(|kind| kind != Kind::Liveness);
    }
    drop(checker);

    let rules = &mut *system.rules();
    let mut search = GraphSearch::new(rules, guard, findings);
    let mut effort: u64 = 1 << 14;
    while !findings.is_done() {
        search.advance(rules, guard, effort, findings)?;
        effort = effort.saturating_mul(4);
    }
    search.round_off(rules, guard, findings)?;
    // stateright knows a state only by a 64-bit fingerprint, and the graph by the whole of it.
    assert!(
        !(is_complete && search.is_complete()) || search.states() == states,
        "two states share a fingerprint"
    );
    Ok(())
}
