//! The checker against stateright's own `ActorModel`.

use super::dice::{Dice, dice};
use super::{MOST_STATES, Variety, graph, runner, thorough};
use crate::{Condition, Network, Protocol, Scenario, Timers, Verdict};
use proptest::prelude::*;
use stateright::actor::{self, ActorModel, ActorModelAction as Action, LossyNetwork};
use stateright::{Checker, Expectation, Model};

/// stateright 0.31 hashes sets without their lengths, so states that differ only in which node has
/// a timer or a choice can merge. With messages alone it counts correctly.
#[test]
fn counts_agree_with_stock_actor_model_without_faults() {
    let compare = |(dice, network): (Dice, Network)| {
        let timers = if dice.nodes == 1 { dice.timers } else { 0 };
        let dice = Dice {
            timers,
            chooses: false,
            panics: false,
            is_bounded: false,
            talk: dice.talk + 0.2,
            ..dice
        };
        let scenario =
            Scenario { nodes: dice.nodes, network, timers: Timers::Free, ..Scenario::default() };
        let system = dice.protocol().system(&scenario)?;
        prop_assume!(graph(&system, MOST_STATES).is_some());
        let report = system.check(&thorough());
        prop_assume!(report.is_exhaustive);

        let network = match network {
            Network::Fifo => actor::Network::new_ordered([]),
            Network::Unordered => actor::Network::new_unordered_nonduplicating([]),
        };
        let stock = ActorModel::<Dice>::new((), ())
            .actors(vec![dice.clone(); dice.nodes])
            .init_network(network);
        let stock =
            stock.property(Expectation::Always, "true", |_, _| true).checker().spawn_bfs().join();
        prop_assert_eq!(report.states, stock.unique_state_count().into());
        Ok(())
    };
    runner(300)
        .run(&(dice(), prop::sample::select(vec![Network::Fifo, Network::Unordered])), compare)
        .unwrap();
}

/// A node that is down breaks nothing, so that faults matter only by what follows them.
fn is_liked(dice: &Dice, states: &[Option<u8>]) -> bool {
    states.contains(&None)
        || states.iter().all(|&state| state == Some(0))
        || dice.likes(0, states, 0.7)
}

/// Stock's faults have no budgets, so ours are those that its counterexample takes.
#[test]
fn whatever_stock_refutes_is_refuted_under_the_same_faults() {
    let seen = Variety::default();
    let compare = |(dice, network): (Dice, u8)| {
        let dice = Dice { chooses: true, panics: false, is_bounded: false, ..dice };
        // On an ordered network stock keeps a dead node's inbox, which no connection does.
        let (stock_network, crashes) = match network {
            0 => (actor::Network::new_ordered([]), 0),
            1 => (actor::Network::new_unordered_nonduplicating([]), 1),
            _ => (actor::Network::new_unordered_duplicating([]), 1),
        };
        let stock = ActorModel::<Dice, Dice>::new(dice.clone(), ())
            .actors(vec![dice.clone(); dice.nodes])
            .init_network(stock_network)
            .lossy_network(LossyNetwork::Yes)
            .max_crashes(crashes)
            .property(Expectation::Always, "it", |model, row| {
                let states = row.actor_states.iter().zip(&row.crashed);
                is_liked(
                    &model.cfg,
                    &Vec::from_iter(states.map(|(it, &down)| (!down).then_some(**it))),
                )
            });
        let found = stock.checker().target_max_depth(7).target_state_count(3000).spawn_bfs().join();
        let Some(path) = found.discovery("it") else {
            return Err(TestCaseError::reject("no violation"));
        };

        let actions = path.into_actions();
        let count =
            |is: fn(&Action<u8, u8, u8>) -> bool| actions.iter().filter(|it| is(it)).count() as u32;
        let repeats = (0..actions.len()).filter(|&at| {
            matches!(actions[at], Action::Deliver { .. }) && actions[..at].contains(&actions[at])
        });
        let scenario = Scenario {
            nodes: dice.nodes,
            network: if network == 0 { Network::Fifo } else { Network::Unordered },
            crashes: count(|it| matches!(it, Action::Crash(_))),
            recoveries: count(|it| matches!(it, Action::Recover(_))),
            losses: count(|it| matches!(it, Action::Drop(_))),
            duplications: if network == 2 { repeats.count() as u32 } else { 0 },
            ..Scenario::default()
        };
        seen.note([
            ("crash", scenario.crashes > 0),
            ("recovery", scenario.recoveries > 0),
            ("long", actions.len() > 2),
        ]);
        let judge = dice.clone();
        let condition = Condition::views(
            |node: &crate::Node<Dice>| node.state.copied(),
            move |it| is_liked(&judge, it),
        );
        let ours = Protocol::new("dice", move |_, _| dice.clone()).always("it", condition);
        let report = ours.system(&scenario)?.check(&Default::default());
        prop_assert_eq!(report.verdict(), Verdict::Violated, "{:?}\n{}", actions, report);
        Ok(())
    };
    runner(500).run(&(dice(), 0..3_u8), compare).unwrap();
    seen.assert_each(3);
}
