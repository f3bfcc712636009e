//! The model and its fairness written again from the manual, with no code of the checker's.

use super::dice::{Dice, dice, faults};
use super::{Variety, runner, thorough};
use crate::check::symbolic::Strategy;
use crate::{Condition, Handlers, Network, Node, Protocol, Scenario, Verdict};
use indexmap::IndexSet;
use petgraph::graphmap::DiGraphMap;
use proptest::prelude::{TestCaseError, prop_assert_eq};
use stateright::actor::{Actor, Command, Id, Out};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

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
    /// The state of the monitor, and the view that it last had of each node.
    memory: u8,
    views: BTreeMap<usize, Option<u8>>,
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

    fn may_crash(&self, world: &World, node: usize) -> bool {
        world.crashes < self.1.crashes && self.1.faulty.iter().all(|faulty| faulty.contains(&node))
    }

    fn show(&self, world: &mut World, sight: impl Hash) {
        world.memory = self.0.remember(world.memory, sight).unwrap_or(world.memory);
    }

    fn viewed(&self, mut world: World, node: usize) -> World {
        let view = world.hosts[node].state.map(|state| state / 2);
        if world.views.insert(node, view) != Some(view) {
            self.show(&mut world, (Id::from(node), view));
        }
        world
    }

    fn crashed(&self, mut world: World, node: usize) -> World {
        world.hosts[node] =
            Host { storage: world.hosts[node].storage, has_crashed: true, ..Host::default() };
        world.queues.retain(|&[_, to], _| to != node || self.mail_survives());
        self.viewed(World { crashes: world.crashes + 1, ..world }, node)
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
                && self.may_crash(&world, node)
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
                    self.show(&mut world, ("sent", Id::from(node), to, message));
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
        moves.push(Move { task, postpones, next: self.viewed(world, node) });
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
        delivered: Option<(usize, u8)>,
        handler: impl FnOnce(&mut Cow<u8>, &mut Out<Dice>),
    ) -> Vec<Move> {
        let mut commands = Out::new();
        if let Some(state) = &mut world.hosts[node].state {
            let mut next = Cow::Owned(*state);
            handler(&mut next, &mut commands);
            let is_ignored = std::mem::replace(state, *next) == *next && commands.is_empty();
            if let Some((from, message)) = delivered {
                let how = if is_ignored { "ignored" } else { "received" };
                self.show(&mut world, (how, Id::from(from), Id::from(node), message));
            }
        }
        self.carry_out(world, node, Some(task), commands, delivered.is_some())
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
                moves.extend(self.react(next, to, task, Some((from, message)), |state, o| {
                    dice.on_msg(to.into(), state, from.into(), message, o)
                }));
            }
        }
        for (node, host) in world.hosts.iter().enumerate() {
            for &timer in &host.timers {
                let mut next = world.clone();
                next.hosts[node].timers.remove(&timer);
                moves.extend(self.react(next, node, Task::Fire(node, timer), None, |state, o| {
                    dice.on_timeout(node.into(), state, &timer, o)
                }));
            }
            for option in &host.options {
                let mut next = world.clone();
                next.hosts[node].options.clear();
                moves.extend(self.react(next, node, Task::Choose(node), None, |state, o| {
                    dice.on_random(node.into(), state, option, o)
                }));
            }
            if host.state.is_some() && self.may_crash(world, node) {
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

    /// Every world and its moves, unless there are too many.
    fn chart(&self) -> Option<Chart> {
        let off = World { hosts: vec![Host::default(); self.0.nodes], ..World::default() };
        let start = |worlds: Vec<World>, node| {
            worlds.into_iter().flat_map(|it| self.boot(it, node, true)).map(|it| it.next).collect()
        };
        let mut worlds = IndexSet::<World>::from_iter((0..self.0.nodes).fold(vec![off], start));
        let mut moves = Vec::new();
        while let Some(world) = worlds.get_index(moves.len()).cloned() {
            let numbered = self
                .moves(&world)
                .into_iter()
                .map(|it| (worlds.insert_full(it.next.clone()).0, it));
            moves.push(numbered.collect());
            if worlds.len() > 1000 || world.queues.values().any(|queue| queue.len() > 5) {
                return None;
            }
        }
        Some(Chart { worlds, moves })
    }
}

struct Chart {
    worlds: IndexSet<World>,
    /// From each world, with the number of the next.
    moves: Vec<Vec<(usize, Move)>>,
}

type Test<'a> = &'a dyn Fn(&World) -> bool;

impl Chart {
    /// The worlds that pass `from`, and those after them by moves that are allowed.
    fn after(
        &self,
        from: impl Fn(usize) -> bool,
        is_allowed: impl Fn(&Move) -> bool,
    ) -> IndexSet<usize> {
        let (mut found, mut done) =
            (IndexSet::from_iter((0..self.worlds.len()).filter(|&it| from(it))), 0);
        while let Some(&world) = found.get_index(done) {
            found.extend(
                self.moves[world].iter().filter(|(_, it)| is_allowed(it)).map(|&(to, _)| to),
            );
            done += 1;
        }
        found
    }

    /// Whether some fair run passes `from`, stays `within` from then on, and ends in or keeps returning to
    /// a world that `is_bad`. The second answer is the same without fairness.
    fn has_run(&self, from: Test, within: Test, is_bad: Test) -> [bool; 2] {
        let worlds = self
            .after(|it| from(&self.worlds[it]) && within(&self.worlds[it]), |it| within(&it.next));
        let mut graph = DiGraphMap::<usize, ()>::new();
        for &world in &worlds {
            graph.add_node(world);
            graph.extend(
                self.moves[world]
                    .iter()
                    .filter(|(to, _)| worlds.contains(to))
                    .map(|&(to, _)| (world, to)),
            );
        }
        let mut answers = [false; 2];
        for component in petgraph::algo::tarjan_scc(&graph)
            .iter()
            .filter(|it| it.iter().any(|&world| is_bad(&self.worlds[world])))
        {
            let tasks = |&world: &usize| {
                BTreeSet::from_iter(self.moves[world].iter().filter_map(|(_, it)| it.task))
            };
            let mut neglected =
                component.iter().map(tasks).reduce(|a, b| &a & &b).expect("it has a world");
            let inside = component
                .iter()
                .flat_map(|&world| &self.moves[world])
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
        answers
    }

    /// Whether some world has no way to a good one, and the same for good.
    fn is_stranded(&self, is_good: Test) -> [bool; 2] {
        let ahead = |world| self.after(|it| it == world, |it| it.task.is_some());
        let ahead: Vec<_> = (0..self.worlds.len()).map(ahead).collect();
        let good: Vec<_> = self.worlds.iter().map(is_good).collect();
        let safe = ahead.iter().map(|worlds| worlds.iter().all(|&it| good[it])).collect();
        [good, safe].map(|ends| ahead.iter().any(|worlds| !worlds.iter().any(|&it| ends[it])))
    }
}

#[test]
fn counts_and_every_kind_of_verdict_agree_with_an_oracle_that_shares_no_code() {
    let seen = Variety::default();
    let compare = |(dice, Scenario { crashes, recoveries, faulty, network, handlers, .. }): (
        Dice,
        Scenario,
    )| {
        let (dice, nodes) = (
            Dice { panics: false, is_bounded: false, climbs: dice.seed % 4 == 0, ..dice },
            dice.nodes,
        );
        let scenario = Scenario {
            nodes,
            crashes,
            recoveries,
            faulty,
            network,
            handlers,
            ..Scenario::default()
        };
        let Some(chart) = Oracle(&dice, &scenario).chart().filter(|it| it.worlds.len() > 1) else {
            return Err(TestCaseError::reject("too large or too small"));
        };
        let likes =
            |topic, world: &World, id: usize| dice.likes(topic, (id, world.hosts[id].state), 0.8);
        let is_well = |world: &World| (0..nodes).all(|id| likes(0, world, id));
        let is_done = |world: &World| {
            world.memory != 1 && !world.queues.values().flatten().any(|&it| it == 1)
        };
        let [is_unsettled, is_unsettled_unfairly] =
            chart.has_run(&|_| true, &|_| true, &|it| !is_well(it));
        let starves =
            |id| chart.has_run(&|it| !likes(1, it, id), &|it| !likes(0, it, id), &|_| true)[0];
        let [is_stranded, cannot_settle] = chart.is_stranded(&is_well);
        let violations = [
            ("eventually", is_unsettled),
            ("leads to", chart.has_run(&|it| !is_well(it), &|it| !is_done(it), &|_| true)[0]),
            ("for each", (0..nodes).any(starves)),
            ("often", chart.has_run(&|_| true, &|it| !is_well(it), &|_| true)[0]),
            ("recovers", is_stranded),
            ("settles", cannot_settle),
            ("always", chart.worlds.iter().any(|it| it.queues.is_empty() && it.memory == 2)),
        ];

        let likes = |topic| {
            move |node: &Node<Dice>| {
                node.actor.likes(topic, (usize::from(node.id), node.state.copied()), 0.8)
            }
        };
        let (well, monitor) = (Condition::each(likes(0)), dice.monitor());
        let done = monitor.holds(|&it| it != 1).and(!Condition::in_flight(|it| *it.msg == 1));
        let protocol = Protocol::new("dice", move |_, _| dice.clone())
            .eventually("eventually", well.clone())
            .leads_to("leads to", !well.clone(), done)
            .leads_to_each("for each", move |node| !likes(1)(node), likes(0))
            .infinitely_often("often", well.clone())
            .can_recover("recovers", well.clone())
            .can_settle("settles", well)
            .always("always", !Condition::network_is_empty().and(monitor.holds(|&it| it == 2)));
        let scoutless = Strategy { scouts: false, ..Strategy::DEFAULT };
        let report = protocol
            .system(&scenario)?
            .check_with(&thorough(), |ladder| ladder.strategy = scoutless);
        let expected =
            violations.map(|(_, is)| if is { Verdict::Violated } else { Verdict::Holds });
        let verdicts = Vec::from_iter(report.properties.iter().map(|it| it.verdict));
        prop_assert_eq!(
            (&report.states, verdicts),
            (&chart.worlds.len().into(), expected.into()),
            "{}",
            report
        );
        seen.note(violations);
        seen.note([
            ("needs fairness", is_unsettled_unfairly && !is_unsettled),
            ("recovers by luck", is_unsettled && !is_stranded),
            ("recovers, but not for good", cannot_settle && !is_stranded),
            ("surviving mail", scenario.keeps_mail_for_the_dead()),
        ]);
        Ok(())
    };
    runner(2000).run(&(dice(), faults()), compare).unwrap();
    seen.assert_each(10);
}
