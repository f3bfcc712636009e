//! Small actors whose every handler is a table of random numbers.

use crate::spec::Fault;
use crate::{
    Condition, Cuts, Handlers, Monitor, Network, Node, Protocol, Scenario, Timeout, Timers,
};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxBuildHasher;
use stateright::actor::{Actor, Envelope, Id, Out, model_timeout};
use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Dice {
    pub seed: u64,
    pub nodes: usize,
    pub states: u8,
    /// How likely a handler is to send.
    pub talk: f64,
    /// How many kinds of timer there are.
    pub timers: u8,
    /// Whether states only ever grow, which makes many runs end.
    pub climbs: bool,
    pub chooses: bool,
    pub panics: bool,
    pub is_bounded: bool,
    /// Whether timers have durations, of a few milliseconds.
    pub is_timed: bool,
    /// Whether it ignores a message in its higher states, and now and then in a lower one.
    pub is_deaf: bool,
    /// Whether it sends three messages in a row for each one.
    pub bursts: bool,
}

impl Dice {
    fn rng(&self, key: impl Hash) -> Pcg64Mcg {
        Pcg64Mcg::seed_from_u64(FxBuildHasher.hash_one((self.seed, key)))
    }

    fn anyone(&self, rng: &mut Pcg64Mcg) -> Id {
        Id::from(rng.random_range(0..self.nodes))
    }

    fn act(&self, id: Id, state: u8, input: impl Hash, o: &mut Out<Self>) -> u8 {
        let mut rng = self.rng((id, state, input));
        assert!(!(self.panics && rng.random_bool(0.02)), "the dice say so");
        let next = rng.random_range(if self.climbs { state } else { 0 }..self.states);
        let energy = if self.climbs && next == state { 0.3 } else { 1.0 };
        for _ in 0..2 {
            if rng.random_bool(self.talk * energy) {
                let to = self.anyone(&mut rng);
                for _ in 0..if self.bursts { 3 } else { 1 } {
                    o.send(to, rng.random_range(0..2));
                }
            }
        }
        for timer in 0..self.timers {
            if rng.random_bool(0.35 * energy) {
                o.set_timer(timer, self.duration(id, timer, &mut rng));
            } else if rng.random_bool(0.2) {
                o.cancel_timer(timer);
            }
        }
        if self.chooses && rng.random_bool(0.3 * energy) {
            o.choose_random("die", (0..rng.random_range(0..3)).collect());
        }
        if self.chooses && rng.random_bool(0.1) {
            o.save(next % 2);
        }
        next
    }

    fn duration(&self, id: Id, timer: u8, rng: &mut Pcg64Mcg) -> Range<Duration> {
        let (least, more) = match self.timeout(id, &timer) {
            _ if !self.is_timed => return model_timeout(),
            // Its heartbeats are a whole number of milliseconds apart.
            Timeout::Watch(_) => (5, 0),
            _ => (rng.random_range(0..5), rng.random_range(0..3)),
        };
        Duration::from_millis(least)..Duration::from_millis(least + more)
    }

    fn timeout(&self, id: Id, timer: &u8) -> Timeout {
        let mut rng = self.rng(("timeout", id, timer));
        match rng.random_range(0..5) {
            0 if self.is_timed => Timeout::Deadline,
            1 | 3 if self.is_timed => Timeout::Clock,
            4 if self.is_timed => Timeout::Watch(Id::from((usize::from(id) + 1) % self.nodes)),
            0 => Timeout::Quiet,
            1 => Timeout::Anytime,
            2 => Timeout::Watch(self.anyone(&mut rng)),
            peers => Timeout::Reply((2..peers).map(|_| self.anyone(&mut rng)).collect()),
        }
    }

    pub fn likes(&self, topic: u8, what: impl Hash, odds: f64) -> bool {
        self.rng(("likes", topic, what)).random_bool(odds)
    }

    pub fn protocol(&self) -> Protocol<Self> {
        let (dice, judge, top) = (self.clone(), self.clone(), self.states - 1);
        let each = |topic, odds| {
            Condition::<Self>::each(move |node| {
                node.actor.likes(topic, (node.id, node.state), odds)
            })
        };
        let all_at_once = |topic, odds| {
            Condition::<Self>::cluster(move |nodes| {
                let states: Vec<_> = nodes.iter().map(|node| (node.state, node.storage)).collect();
                nodes[0].actor.likes(topic, states, odds)
            })
        };
        let protocol = Protocol::new("dice", move |_, _| dice.clone())
            .timeouts(Self::timeout)
            .traffic(|&message| message == 0)
            .election(|_, &state| state.checked_sub(1).map(|id| usize::from(id).into()))
            .always("each", each(0, 0.93))
            .always("cluster", all_at_once(1, 0.95))
            .always(
                "views",
                Condition::<Self>::views(
                    |node| node.state.copied(),
                    move |views| judge.likes(2, views, 0.95),
                ),
            )
            .eventually("each settles", each(3, 0.8))
            .eventually("cluster settles", all_at_once(4, 0.8))
            .eventually(
                "node 0 moves",
                Condition::<Self>::each(|node| node.id != 0.into() || node.state != Some(&0)),
            );
        if self.is_bounded { protocol.bounded(move |&state| state < top) } else { protocol }
    }

    /// The same, with a property of each further kind.
    pub fn questioned(&self) -> Protocol<Self> {
        let likes = |topic, odds| {
            move |node: &Node<Self>| node.actor.likes(topic, (node.id, node.state), odds)
        };
        let (each, any) = (
            |topic, odds| Condition::each(likes(topic, odds)),
            |topic, odds| Condition::any(likes(topic, odds)),
        );
        let (dice, wider) = (self.clone(), self.states - self.seed as u8 % 2);
        let carries = Condition::in_flight(move |it| dice.likes(5, (it.src, it.dst, it.msg), 0.3));
        let protocol = self
            .protocol()
            .recovering_within(move |&state| state < wider)
            .always("quiet", (!Condition::network_is_empty()).or(each(6, 0.9)))
            .sometimes_if("carried", |_| false, carries.clone().and(any(7, 0.3)))
            .leads_to("answered", any(8, 0.2), each(9, 0.8).and(!carries.clone()))
            .leads_to_each("each answered", likes(10, 0.3), likes(11, 0.7))
            .infinitely_often("often", any(12, 0.5))
            .can_recover("recovers", each(13, 0.8).and(!carries))
            .can_settle("settles", each(14, 0.8));
        if self.likes(15, (), 0.5) {
            return protocol;
        }
        let monitor = self.monitor();
        protocol
            .always("watched", monitor.holds(|&memory| memory != 2).or(each(16, 0.9)))
            .eventually("forgets", monitor.holds(|&memory| memory != 1))
    }

    /// The state of the [monitor](Self::monitor) after a sight, if that changes it.
    pub fn remember(&self, memory: u8, sight: impl Hash) -> Option<u8> {
        Some(self.rng(("monitor", memory, sight)).random_range(0..12)).filter(|&next| next < 3)
    }

    pub fn monitor(&self) -> Monitor<Self, u8> {
        let sees = |how: &'static str| {
            let dice = self.clone();
            move |&memory: &u8, it: Envelope<&u8>| {
                dice.remember(memory, (how, it.src, it.dst, it.msg))
            }
        };
        let dice = self.clone();
        Monitor::new(0)
            .on_send(sees("sent"))
            .on_receive(sees("received"))
            .on_ignore(sees("ignored"))
            .on_change(
                |node| node.state.map(|state| state / 2),
                move |&memory, id, view| dice.remember(memory, (id, view)),
            )
    }
}

impl Actor for Dice {
    type Msg = u8;
    type State = u8;
    type Timer = u8;
    type Random = u8;
    type Storage = u8;

    fn on_start(&self, id: Id, storage: &Option<u8>, o: &mut Out<Self>) -> u8 {
        for round in 0..2 {
            self.act(id, 0, ("start", round, storage), o);
        }
        storage.unwrap_or(0)
    }

    fn on_msg(&self, id: Id, state: &mut Cow<u8>, src: Id, msg: u8, o: &mut Out<Self>) {
        if !(self.is_deaf && (**state > msg || self.likes(17, (id, **state, msg), 0.2))) {
            *state = Cow::Owned(self.act(id, **state, ("message", src, msg), o));
        }
    }

    fn on_timeout(&self, id: Id, state: &mut Cow<u8>, timer: &u8, o: &mut Out<Self>) {
        *state = Cow::Owned(self.act(id, **state, ("timer", timer), o));
    }

    fn on_random(&self, id: Id, state: &mut Cow<u8>, choice: &u8, o: &mut Out<Self>) {
        *state = Cow::Owned(self.act(id, **state, ("choice", choice), o));
    }
}

pub fn dice() -> impl Strategy<Value = Dice> {
    let flag = proptest::bool::weighted;
    let sizes = (1..=3_usize, 2..=4_u8, 0.1..0.4, 0..=2_u8);
    (any::<u64>(), sizes, flag(0.6), flag(0.25), flag(0.1), flag(0.1)).prop_map(
        |(seed, (nodes, states, talk, timers), climbs, chooses, panics, is_bounded)| Dice {
            seed,
            nodes,
            states,
            talk,
            timers,
            climbs,
            chooses,
            panics,
            is_bounded,
            is_timed: false,
            is_deaf: false,
            bursts: false,
        },
    )
}

/// The number of nodes is left for the caller to set.
pub fn faults() -> impl Strategy<Value = Scenario> {
    let budget = || prop_oneof![10 => Just(0), 3 => Just(1), 1 => Just(2_u32)];
    let network = prop_oneof![2 => Just(Network::Fifo), 1 => Just(Network::Unordered)];
    let cuts = prop::sample::select(vec![Cuts::Any, Cuts::Groups, Cuts::Pair, Cuts::OneWay]);
    let timers = prop_oneof![5 => Just(Timers::Accurate), 1 => Just(Timers::Free)];
    let handlers = prop_oneof![3 => Just(Handlers::Torn), 1 => Just(Handlers::Atomic)];
    let budgets = std::array::from_fn::<_, { Fault::ALL.len() }, _>(|_| budget());
    let faulty = proptest::option::weighted(0.2, Just(vec![0]));
    (budgets, faulty, network, cuts, any::<bool>(), timers, handlers, 2..=4_u32).prop_map(
        |(budgets, faulty, network, cuts, heals, timers, handlers, limit)| {
            let mut scenario = Scenario {
                faulty,
                network,
                cuts,
                heals,
                timers,
                handlers,
                queue_limit: Some(limit),
                ..Scenario::default()
            };
            Fault::ALL
                .into_iter()
                .zip(budgets)
                .for_each(|(fault, budget)| *scenario.budget_mut(fault) = budget);
            Scenario { crashes: scenario.crashes.min(1) + scenario.recoveries, ..scenario }
        },
    )
}

/// Dice whose timers have durations, under faults and with a delay of up to so many milliseconds.
pub fn timed(delays: Vec<Option<u64>>) -> impl Strategy<Value = (Dice, Scenario)> {
    (dice(), faults(), prop::sample::select(delays)).prop_map(|(dice, faults, delay)| {
        let (max_delay, nodes) = (delay.map(Duration::from_millis), dice.nodes);
        let dice = Dice { timers: dice.timers.max(1), is_timed: true, ..dice };
        (dice, Scenario { nodes, max_delay, timers: Timers::Accurate, ..faults })
    })
}
