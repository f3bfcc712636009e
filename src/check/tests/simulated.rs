//! Simulated runs against the timed model: the same steps, to the same states, at the same times.

use super::dice::{Dice, timed};
use super::{Variety, runner};
use crate::protocols::{bully, bully_halt, ring};
use crate::run::{Run, Schedule, fits};
use crate::runtime::{Outcome, Settings};
use crate::spec::micros;
use crate::system::goal::Kind;
use crate::system::rules::Rules;
use crate::{Checkable, Ending, Event, Moment, Protocol, Scenario};
use proptest::prelude::{TestCaseError, any, prop, prop_assert, prop_assert_eq};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use std::time::Duration;

const STEPS: u64 = 25;

/// Silent steps can come in very many orders, and a wrong one may show only much later. So the search
/// starts over in another order. That can miss a run, and fail the test, but cannot invent one.
struct Attempt {
    rng: Pcg64Mcg,
    visits_left: u32,
}

/// Whether `run`, which has taken the first few of `moments` at the moments in `pins`, can take the rest.
fn can_go_on(
    rules: &mut Rules,
    run: &mut Run,
    moments: &[Moment],
    pins: &mut Vec<(usize, i64)>,
    attempt: &mut Attempt,
) -> bool {
    let Some((moment, rest)) = moments.split_first() else { return true };
    let Some(visits_left) = attempt.visits_left.checked_sub(1) else { return false };
    attempt.visits_left = visits_left;
    let (steps, time) = (run.steps.len(), micros(moment.time.expect("a simulated run has times")));
    let mut successors = rules.successors(run.end());
    let is_silent_first = attempt.rng.random_bool(0.3);
    successors.shuffle(&mut attempt.rng);
    successors.sort_by_key(|&(step, _)| rules.step(step).is_silent() != is_silent_first);
    successors.into_iter().any(|(step, next)| {
        let (told, is_silent) = (rules.moment(Some(step), &next), rules.step(step).is_silent());
        let is_it = fits(&moment.event, &told.event)
            && (&told.nodes, &told.in_flight) == (&moment.nodes, &moment.in_flight);
        if !is_it && !is_silent {
            return false;
        }
        run.push(step, next);
        pins.extend(is_it.then_some((steps + 1, time)));
        let is_on_time =
            Schedule::of(rules, run).is_none_or(|it| it.pinned(pins.iter().copied()).is_some());
        let can =
            is_on_time && can_go_on(rules, run, if is_it { rest } else { moments }, pins, attempt);
        if !can {
            pins.retain(|&(at, _)| at <= steps);
            run.truncate(steps);
        }
        can
    })
}

fn assert_modelled<A: Checkable>(
    protocol: &Protocol<A>,
    scenario: &Scenario,
    settings: Settings,
    seed: u64,
    seen: &Variety,
) -> Result<(), TestCaseError> {
    let Ok(simulator) = protocol.simulator(scenario, &Settings { max_events: 1000, ..settings })
    else {
        return Err(TestCaseError::reject("senseless"));
    };
    let trace = simulator.trace(seed, STEPS);
    prop_assert_eq!(trace.scenario.early_timeouts, scenario.early_timeouts, "{}", trace);
    let system = protocol.system(&Scenario { queue_limit: Some(100), ..trace.scenario.clone() })?;
    let rules = &mut *system.rules();
    // Two ways of dying can leave the same row, which is then known by the first.
    let (first, rest) = trace.moments.split_first().expect("it has a start");
    let looks_alike =
        |told: Moment| (&told.nodes, &told.in_flight) == (&first.nodes, &first.in_flight);
    let starts: Vec<_> =
        rules.starts.keys().filter(|row| looks_alike(rules.moment(None, row))).cloned().collect();
    let modelled = (0..200).find_map(|seed| {
        starts.iter().find_map(|row| {
            let attempt = &mut Attempt { rng: Pcg64Mcg::seed_from_u64(seed), visits_left: 1000 };
            let mut run = Run::at(row.clone());
            can_go_on(rules, &mut run, rest, &mut Vec::new(), attempt).then_some(run)
        })
    });
    let run = modelled.ok_or_else(|| TestCaseError::fail(format!("{scenario:?}\n{trace}")))?;
    for (name, outcome) in simulator.run(seed).properties.into_iter().filter(|_| starts.len() == 1)
    {
        let goal = system.goals.iter().find(|goal| goal.name == name).expect("both have the same");
        let violation = match outcome {
            Outcome::Violated { step, ending } if step <= STEPS => Some((step as usize, ending)),
            _ => None,
        };
        if goal.kind == Kind::Safety {
            let first = run.rows.iter().position(|row| rules.meets(goal.target, row));
            prop_assert_eq!(
                violation,
                first.map(|at| (run.told(rules, at), Ending::State)),
                "{}\n{}",
                name,
                trace
            );
        } else if (trace.steps() as u64) < STEPS
            && outcome != Outcome::Undecided
            && goal.target.is_about_states()
        {
            let is_met = run
                .open_cases(rules, goal)
                .iter()
                .any(|(case, _)| rules.meets(case.target, run.end()));
            let is_at_rest = rules.duties(run.end()).is_empty();
            prop_assert!(
                !is_at_rest || violation.is_some() == (is_met != goal.kind.is_recovery()),
                "{}\n{}",
                name,
                trace
            );
            seen.note([("unanswered", is_at_rest && name == "each answered" && is_met)]);
        }
    }
    let has = |is: fn(&Event) -> bool| trace.moments.iter().any(|moment| is(&moment.event));
    seen.note([
        ("torn", has(|it| !it.deaths().is_empty())),
        ("resume", has(|it| matches!(it, Event::Resume { .. }))),
        ("watch", has(|it| matches!(it, Event::Timeout { watch: true, .. }))),
        ("miss", has(|it| matches!(it, Event::Miss(_)))),
        ("heal", has(|it| matches!(it, Event::Heal { .. }))),
    ]);
    Ok(())
}

#[test]
fn every_simulated_run_within_the_bounds_is_a_run_of_the_model() {
    let seen = Variety::default();
    let compare = |((dice, scenario), drift, gap, seed): ((Dice, Scenario), f64, u64, u64)| {
        let dice = Dice { panics: false, is_bounded: false, ..dice };
        let (scenario, gap) = (Scenario { drift, ..scenario }, Duration::from_millis(gap));
        let settings = |gap| Settings { fault_gap: Some(gap), ..Settings::default() };
        // The same faults and delays, against timeouts of 10 ms.
        let scaled = Scenario { timeout: Some(Duration::from_millis(10)), ..scenario.clone() };
        match seed % 8 {
            0 => assert_modelled(&bully::protocol(), &scaled, settings(2 * gap), seed, &seen),
            1 => assert_modelled(&bully_halt::protocol(), &scaled, settings(2 * gap), seed, &seen),
            2 => assert_modelled(&ring::protocol(), &scaled, settings(2 * gap), seed, &seen),
            _ => assert_modelled(&dice.questioned(), &scenario, settings(gap), seed, &seen),
        }
    };
    let cases = (
        timed(vec![Some(1), Some(2), Some(5)]),
        prop::sample::select(vec![0.0, 0.1]),
        1..5_u64,
        any::<u64>(),
    );
    runner(1000).run(&cases, compare).unwrap();
    seen.assert_each(10);
}
