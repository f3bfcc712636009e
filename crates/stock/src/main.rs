//! Every property of stateright's seven actor examples, with their actors unchanged, under stock
//! stateright and under hustings. The verdicts must agree, except where ours is known to be truer.
//!
//! The test does that for small models. The program times larger ones.

mod examples;

use examples::Wire::{Duplicating, Ordered, Unordered};
use examples::*;
use hustings::{Checkable, Options, Protocol, Scenario, Until, Verdict};
use stateright::{Checker, CheckerBuilder, Expectation, Model};
use std::hash::Hash;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

/// One model, as each checker takes it.
pub struct Race<'a, M: Model, A: Checkable> {
    name: &'a str,
    stock: CheckerBuilder<M>,
    ours: Protocol<A>,
    scenario: Scenario,
    /// The properties that a run violates, although stock stateright finds none as far as it is let go.
    missed: &'a [&'a str],
}

impl<
        M: Model<State: Hash + Send + Sync + Clone + PartialEq, Action: Clone + PartialEq>
            + Send
            + Sync
            + 'static,
        A: Checkable,
    > Race<'_, M, A>
{
    fn run(self) {
        let Self { name, stock, ours, scenario, missed } = self;
        let options = Options {
            until: Until::Decided,
            threads: NonZeroUsize::new(1),
            time_limit: Some(Duration::from_secs(300)),
            ..Options::default()
        };
        let report = ours.system(&scenario).expect("the scenario makes sense").check(&options);
        let started = Instant::now();
        let stock = stock.threads(1).spawn_bfs().join();
        let (theirs, ours) = (started.elapsed(), report.elapsed);
        for property in stock.model().properties() {
            let is_found = stock.discovery(property.name).is_some();
            if property.expectation == Expectation::Sometimes {
                let witness = report.witnesses.iter().find(|it| it.name == property.name);
                // A search that stops at a violation, or at a depth, need not have met it.
                let is_right = |reached| {
                    reached == Some(true) || !is_found || report.verdict() == Verdict::Violated
                };
                assert!(
                    witness.is_some_and(|it| is_right(it.reached)),
                    "{}\n{report}",
                    property.name
                );
            } else {
                let is_violated = is_found || missed.contains(&property.name);
                let expected = if is_violated { Verdict::Violated } else { Verdict::Holds };
                assert_eq!(
                    report.property(property.name).map(|it| it.verdict),
                    Some(expected),
                    "{}\n{report}",
                    property.name
                );
            }
        }
        let ratio = theirs.as_secs_f64() / ours.as_secs_f64();
        let (verdict, states) = (report.verdict(), stock.unique_state_count());
        println!("| {name} | {verdict} | {states} states, {theirs:.2?} | {} states, {ours:.2?} | {ratio:.1} |", report.states);
    }
}

fn main() {
    println!("\n| Model | Verdict | Stock | hustings | Ratio |\n|---|---|--:|--:|--:|");
    paxos::race(3, 3, Unordered);
    paxos::race(3, 3, Duplicating);
    linearizable_register::race(2, 3, Ordered);
    single_copy_register::race(4, 1, Unordered);
}

#[test]
fn every_property_gets_the_verdict_of_stock_stateright_or_a_truer_one() {
    for wire in [Ordered, Unordered, Duplicating] {
        single_copy_register::race(2, 1, wire);
        single_copy_register::race(2, 2, wire);
        linearizable_register::race(2, 2, wire);
        paxos::race(2, 3, wire);
    }
    interaction::race();
    lww_register::race();
    timers::race();
    raft::race(2);
    raft::race(3);
}
