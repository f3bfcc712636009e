//! The model and its fairness written again from the manual, with no code of the checker's.

use super::dice::{Dice, dice, faults};
use super::{Variety, runner, thorough};
use crate::{Condition, Handlers, Network, Node, Protocol, Scenario, Verdict};
use indexmap::IndexSet;
use petgraph::graphmap::DiGraphMap;
use proptest::prelude::*;
use stateright::actor::{Actor, Command, Out};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default, Eq, Hash, PartialEq)]
struct Host {
    state: Option<u8>,
    timers: BTreeSet<u8>,
    options: Vec<u8>,
    storage: Option<u8>,
    has_crashed: bool,
}

#[derive(Clone, Default, Eq, Hash, PartialEq)]
struct World {
    hosts: Vec<Host>,
    /// By sender and receiver. None is empty.
    queues: BTreeMap<[usize; 2], Vec<u8>>,
    crashes: u32,
    recoveries: u32,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Task {
    Deliver([usize; 2], Option<u8>),
    Fire(usize, u8),
    Choose(usize),
}

/// A step to `next`. Its `task` is `None` if it is a fault.
struct Move {
    task: Option<Task>,
    postpones: Vec<Task>,
    next: World,
}

struct Oracle<'a>(&'a Dice, &'a Scenario);

impl Oracle<'_> {
    fn mail_survives(&self) -> bool {
        self.1.network == Network::Unordered && self.1.recoveries > 0
    }

    fn crashed(&self, mut world: World, node: usize) -> World {
        world.hosts[node] =
            Host { storage: world.hosts[node].storage, has_crashed: true, ..Host::default() };
        world.queues.retain(|&[_, to], _| to != node || self.mail_survives());
        World { crashes: world.crashes + 1, ..world }
    }

    /// The move in which `node` carries out all of `commands`, and those in which it dies before a send or a save.
    fn carry_out(
        &self,
        mut world: World,
        node: usize,
        task: Option<Task>,
        commands: Out<Dice>,
        may_die_at_once: bool,
    ) -> Vec<Move> {
        let (mut moves, mut postpones, mut may_die) = (Vec::new(), Vec::new(), may_die_at_once);
        for command in commands {
            if matches!(command, Command::Send(..) | Command::Save(_))
                && std::mem::replace(&mut may_die, true)
                && self.1.handlers == Handlers::Torn
                && world.crashes < self.1.crashes
            {
                moves.push(Move {
                    task: None,
                    postpones: Vec::new(),
                    next: self.crashed(world.clone(), node),
                });
            }
            let host = &mut world.hosts[node];
            match command {
                Command::Send(to, message) => {
                    let receiver = &world.hosts[usize::from(to)];
                    if receiver.state.is_some() || !receiver.has_crashed || self.mail_survives() {
                        let queue = world.queues.entry([node, to.into()]).or_default();
                        queue.push(message);
                        if self.1.network == Network::Unordered {
                            queue.sort_unstable();
                        }
                    }
                }
                Command::SetTimer(timer, _) => {
                    host.timers.insert(timer);
                    postpones.push(Task::Fire(node, timer));
                }
                Command::CancelTimer(timer) => _ = host.timers.remove(&timer),
                Command::ChooseRandom(_, options) => {
                    host.options = options;
                    postpones.push(Task::Choose(node));
                }
                Command::Save(storage) => host.storage = Some(storage),
            }
        }
        moves.push(Move { task, postpones, next: world });
        moves
    }

    fn boot(&self, mut world: World, node: usize, is_first: bool) -> Vec<Move> {
        let mut commands = Out::new();
        world.hosts[node].state =
            Some(self.0.on_start(node.into(), &world.hosts[node].storage, &mut commands));
        self.carry_out(world, node, None, commands, is_first)
    }

    fn react(
        &self,
        mut world: World,
        node: usize,
        task: Task,
        handler: impl FnOnce(&mut Cow<u8>, &mut Out<Dice>),
    ) -> Vec<Move> {
        let mut commands = Out::new();
        if let Some(state) = &mut world.hosts[node].state {
            let mut next = Cow::Owned(*state);
            handler(&mut next, &mut commands);
            *state = *next;
        }
        self.carry_out(world, node, Some(task), commands, false)
    }

    fn moves(&self, world: &World) -> Vec<Move> {
        let (Self(dice, scenario), mut moves) = (self, Vec::new());
        let is_fifo = scenario.network == Network::Fifo;
        for (&[from, to], queue) in &world.queues {
            for (place, &message) in
                queue.iter().enumerate().take(if is_fifo { 1 } else { queue.len() })
            {
                let mut next = world.clone();
                next.queues.entry([from, to]).or_default().remove(place);
                next.queues.retain(|_, queue| !queue.is_empty());
                let task = Task::Deliver([from, to], (!is_fifo).then_some(message));
                moves.extend(self.react(next, to, task, |state, o| {
                    dice.on_msg(to.into(), state, from.into(), message, o)
                }));
            }
        }
        for (node, host) in world.hosts.iter().enumerate() {
            for &timer in &host.timers {
                let mut next = world.clone();
                next.hosts[node].timers.remove(&timer);
                moves.extend(self.react(next, node, Task::Fire(node, timer), |state, o| {
                    dice.on_timeout(node.into(), state, &timer, o)
                }));
            }
            for option in &host.options {
                let mut next = world.clone();
                next.hosts[node].options.clear();
                moves.extend(self.react(next, node, Task::Choose(node), |state, o| {
                    dice.on_random(node.into(), state, option, o)
                }));
            }
            if host.state.is_some() && world.crashes < scenario.crashes {
                moves.push(Move {
                    task: None,
                    postpones: Vec::new(),
                    next: self.crashed(world.clone(), node),
                });
            } else if host.state.is_none() && world.recoveries < scenario.recoveries {
                moves.extend(self.boot(
                    World { recoveries: world.recoveries + 1, ..world.clone() },
                    node,
                    false,
                ));
            }
        }
        moves
    }

    /// The number of worlds, and whether some fair run ends in, or keeps returning to, one that `is_bad`.
    /// The second answer is the same without fairness.
    fn decide(&self, is_bad: impl Fn(&World) -> bool) -> Option<(usize, [bool; 2])> {
        let off = World { hosts: vec![Host::default(); self.0.nodes], ..World::default() };
        let start = |worlds: Vec<World>, node| {
            worlds.into_iter().flat_map(|it| self.boot(it, node, true)).map(|it| it.next).collect()
        };
        let mut worlds = IndexSet::<World>::from_iter((0..self.0.nodes).fold(vec![off], start));
        let (mut all_moves, mut graph) = (Vec::new(), DiGraphMap::<usize, ()>::new());
        while let Some(world) = worlds.get_index(all_moves.len()).cloned() {
            let from = graph.add_node(all_moves.len());
            let moves = self
                .moves(&world)
                .into_iter()
                .map(|it| (worlds.insert_full(it.next.clone()).0, it));
            let moves: Vec<_> = moves.collect();
            moves.iter().for_each(|&(to, _)| _ = graph.add_edge(from, to, ()));
            all_moves.push(moves);
            if worlds.len() > 1000 || world.queues.values().any(|queue| queue.len() > 5) {
                return None;
            }
        }
        let mut answers = [false; 2];
        for component in petgraph::algo::tarjan_scc(&graph)
            .iter()
            .filter(|it| it.iter().any(|&world| is_bad(&worlds[world])))
        {
            let tasks = |&world: &usize| {
                BTreeSet::from_iter(all_moves[world].iter().filter_map(|(_, it)| it.task))
            };
            let mut neglected =
                component.iter().map(tasks).reduce(|a, b| &a & &b).expect("it has a world");
            let inside = component
                .iter()
                .flat_map(|&world| &all_moves[world])
                .filter(|(to, _)| component.contains(to));
            let is_cycle = inside
                .inspect(|(_, it)| {
                    neglected.retain(|task| Some(*task) != it.task && !it.postpones.contains(task))
                })
                .count()
                > 0;
            answers = [
                answers[0] || neglected.is_empty(),
                answers[1] || neglected.is_empty() || is_cycle,
            ];
        }
        Some((worlds.len(), answers))
    }
}

#[test]
fn counts_and_liveness_agree_with_an_oracle_that_shares_no_code() {
    let seen = Variety::default();
    let compare =
        |(dice, Scenario { crashes, recoveries, network, handlers, .. }): (Dice, Scenario)| {
            let dice = Dice { panics: false, is_bounded: false, ..dice };
            let scenario = Scenario {
                nodes: dice.nodes,
                crashes,
                recoveries,
                network,
                handlers,
                ..Scenario::default()
            };
            let is_bad = |world: &World| {
                world
                    .hosts
                    .iter()
                    .enumerate()
                    .any(|(id, host)| !dice.likes(0, (id, host.state), 0.85))
            };
            let Some((worlds @ 2.., [is_violated, is_violated_unfairly])) =
                Oracle(&dice, &scenario).decide(is_bad)
            else {
                return Err(TestCaseError::reject("too large or too small"));
            };
            let is_liked = |node: &Node<Dice>| {
                node.actor.likes(0, (usize::from(node.id), node.state.copied()), 0.85)
            };
            let protocol = Protocol::new("dice", move |_, _| dice.clone())
                .eventually("it", Condition::each(is_liked));
            let report = protocol.system(&scenario)?.check(&thorough());
            let verdict = if is_violated { Verdict::Violated } else { Verdict::Holds };
            prop_assert_eq!(
                (&report.states, report.verdict()),
                (&worlds.into(), verdict),
                "{}",
                report
            );
            seen.note([
                ("violated", is_violated),
                ("needs fairness", is_violated_unfairly && !is_violated),
                ("surviving mail", scenario.keeps_mail_for_the_dead()),
            ]);
            Ok(())
        };
    runner(2000).run(&(dice(), faults()), compare).unwrap();
    seen.assert_each(10);
}
