//! One run: the nodes, the clock, and the loop that takes the next thing due.

use super::agenda::Agenda;
use super::elections::Census;
use super::faults::PendingFaults;
use super::judge::{Judge, Records};
use super::network::Network;
use super::outcome::Kinds;
use super::record::Recorder;
use super::timers::Armed;
use super::{Cast, Channel, Cutoff, Micros, NodeIx, Run, Step, id, micros};
use crate::text::plain;
use crate::{Checkable, Event, Node, Start};
use indexmap::IndexMap;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxBuildHasher;
use stateright::actor::{Actor, Id};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// More messages than this in flight are a storm that would use up the memory.
const MAX_IN_FLIGHT: usize = 5_000_000;

pub(super) struct World<'a, A: Checkable> {
    pub cast: &'a Cast<A>,
    pub rng: Pcg64Mcg,
    pub now: Micros,
    /// How many steps of the checker's kind there have been, and when the last was.
    pub step: Step,
    pub stepped_at: Micros,
    serials: u64,
    pub agenda: Agenda<Due<A>>,
    /// What has fallen due at a paused node, in order.
    pub backlog: Vec<(NodeIx, Due<A>)>,
    pub hosts: Vec<Host<A>>,
    pub network: Network<'a>,
    pub pending: PendingFaults,
    /// One for each claim.
    pub judges: Vec<Judge<A>>,
    pub records: Records<A>,
    /// For the monitors, the message that is being handled and the state that it met.
    pub arriving: Option<(Channel, A::Msg, Option<A::State>)>,
    pub census: Census,
    pub kinds: Kinds<A::Msg>,
    /// How many timers have fired early, whether by the clock or as a fault.
    pub untimely: u32,
    pub has_panicked: bool,
    pub longest_timer: Micros,
    /// When the last fault or traffic was.
    pub stirred_at: Micros,
    /// When the run ends, once that is known.
    pub horizon: Option<Micros>,
    pub run: Run,
    pub recorder: Option<Recorder>,
}

pub(super) struct Host<A: Actor> {
    pub status: Status<A::State>,
    pub storage: Option<A::Storage>,
    pub has_crashed: bool,
    pub timers: IndexMap<A::Timer, Armed, FxBuildHasher>,
    /// The serial number of each open choice.
    pub choices: IndexMap<String, u64, FxBuildHasher>,
}

pub(super) enum Status<S> {
    Up(S),
    Down,
    Panicked(String),
}

pub(super) enum Due<A: Actor> {
    Message {
        channel: Channel,
        sent: Micros,
        message: A::Msg,
    },
    Timer {
        node: NodeIx,
        timer: A::Timer,
        serial: u64,
    },
    Choice {
        node: NodeIx,
        choice: Box<(String, A::Random)>,
        serial: u64,
    },
    Heal(Channel),
    Resume(NodeIx),
    /// A doomed node that has not died in a handler by now dies between two.
    Doom(NodeIx),
    Scripted(usize),
    RandomFault {
        serial: u64,
    },
}

/// Why the loop has ended.
pub(super) enum End {
    /// Nothing more is due.
    Rest,
    /// The time at which every run ends has come.
    Horizon,
    /// A handler has panicked, or the recorder has what it wants.
    Abandoned,
    Cutoff(Cutoff),
}

impl<A: Actor> Due<A> {
    /// Whether it is the start or the end of a fault.
    pub fn is_fault(&self) -> bool {
        !matches!(self, Self::Message { .. } | Self::Timer { .. } | Self::Choice { .. })
    }
}

impl<A: Actor> Host<A> {
    pub fn state(&self) -> Option<&A::State> {
        if let Status::Up(state) = &self.status { Some(state) } else { None }
    }

    pub fn node<'a>(&'a self, index: usize, actors: &'a [A]) -> Node<'a, A> {
        Node {
            id: index.into(),
            actor: &actors[index],
            state: self.state(),
            storage: self.storage.as_ref(),
            has_crashed: self.has_crashed,
        }
    }
}

impl<'a, A: Checkable> World<'a, A> {
    pub fn start(cast: &'a Cast<A>, seed: u64, recorder: Option<Recorder>) -> Self {
        let (nodes, settled) = (cast.actors.len(), cast.scenario.start == Some(Start::Settled));
        let off = || Host {
            status: Status::Down,
            storage: None,
            has_crashed: false,
            timers: IndexMap::default(),
            choices: IndexMap::default(),
        };
        let (records, mut judges) = Records::new(&cast.claims, nodes);
        judges.iter_mut().for_each(|judge| judge.is_followed |= cast.settings.until.is_some());
        let mut world = Self {
            cast,
            rng: Pcg64Mcg::seed_from_u64(seed),
            now: 0,
            step: 0,
            stepped_at: 0,
            serials: 0,
            agenda: Agenda::new(),
            backlog: Vec::new(),
            longest_timer: 0,
            stirred_at: 0,
            horizon: cast.settings.until.map(micros),
            hosts: std::iter::repeat_with(off).take(nodes).collect(),
            network: Network::new(&cast.delays, &cast.scenario, seed),
            pending: PendingFaults::new(&cast.scenario, &cast.settings),
            judges,
            records,
            arriving: None,
            census: Census::new(nodes),
            kinds: Kinds(Vec::new()),
            untimely: 0,
            has_panicked: false,
            run: Run::new(seed, &cast.claims),
            recorder,
        };
        for (index, scripted) in cast.settings.script.iter().enumerate() {
            world.agenda.push(micros(scripted.at), Due::Scripted(index));
        }
        if !settled {
            world.doom_at_start();
        }
        world.plan_random_fault();
        for node in world.nodes() {
            if world.network.in_flight > MAX_IN_FLIGHT {
                return world;
            }
            world.boot(node, settled);
            world.show_nodes(node..node + 1);
        }
        world.pending.doomed = None;
        world.end_step(world.nodes());
        world
    }

    pub fn play(&mut self) -> End {
        loop {
            if self.network.in_flight > MAX_IN_FLIGHT {
                return End::Cutoff(Cutoff::InFlight(MAX_IN_FLIGHT));
            } else if self.has_panicked || self.recorder.as_ref().is_some_and(|it| it.is_done) {
                return End::Abandoned;
            } else if self.step >= self.pending.step {
                self.inflict_random_fault();
                continue;
            }
            let Some((at, due)) = self.agenda.pop() else { return End::Rest };
            if self.is_stale(&due) {
                continue;
            }
            self.heed_lull(&due, at);
            let horizon = self.horizon.unwrap_or(Micros::MAX / 4);
            let end =
                if at > horizon { Some(End::Horizon) } else { self.cutoff().map(End::Cutoff) };
            if let Some(end) = end {
                self.agenda.push_next(due);
                return end;
            }
            if let Some(node) = self.holder(&due) {
                self.now = at;
                self.backlog.push((node, due));
                continue;
            }
            if std::mem::replace(&mut self.now, at) < at {
                self.warm_channels();
            }
            self.run.events += 1;
            self.take(due);
        }
    }

    /// The channels of a large cluster outgrow the cache. Reading together those that are about to
    /// be used lets the processor fetch them side by side, and not one in each event.
    fn warm_channels(&self) {
        for due in self.agenda.due_now() {
            if let Due::Message { channel, .. } = *due {
                let ways = [channel, channel.reverse()];
                std::hint::black_box(ways.map(|way| self.network.traffic(way).in_flight));
            }
        }
    }

    fn cutoff(&self) -> Option<Cutoff> {
        let (settings, events) = (&self.cast.settings, self.run.events);
        if events >= settings.max_events {
            Some(Cutoff::Events(events))
        } else if !events.is_multiple_of(256) || self.recorder.is_some() {
            None
        } else if settings.interrupt.load(Relaxed) {
            Some(Cutoff::Interrupted)
        } else {
            settings.deadline.filter(|&deadline| Instant::now() >= deadline).map(|_| Cutoff::Time)
        }
    }

    pub fn is_stale(&self, due: &Due<A>) -> bool {
        let host = |node: NodeIx| &self.hosts[node as usize];
        match due {
            Due::Message { .. } | Due::Scripted(_) => false,
            Due::Timer { node, timer, serial } => {
                host(*node).timers.get(timer).is_none_or(|armed| armed.serial != *serial)
            }
            Due::Choice { node, choice, serial } => {
                host(*node).choices.get(&choice.0) != Some(serial)
            }
            Due::Resume(node) => !self.network.is_paused(*node),
            Due::Doom(node) => self.pending.doomed != Some(*node),
            Due::Heal(channel) => !self.network.is_severed(*channel),
            Due::RandomFault { serial } => *serial != self.pending.serial,
        }
    }

    fn take(&mut self, due: Due<A>) {
        if due.is_fault() {
            self.stirred_at = self.now;
        }
        match due {
            Due::Message { channel, sent, message } => self.arrive(channel, sent, message),
            Due::Timer { node, timer, .. } => self.expire(node, timer),
            Due::Choice { node, choice, .. } => {
                let (key, choice) = *choice;
                self.hosts[node as usize].choices.swap_remove(&key);
                let words = || plain(&choice);
                self.begin_step(|| Event::Choose { node: node as usize, key, choice: words() });
                self.react(node, |actor, id, state, o| actor.on_random(id, state, &choice, o));
            }
            Due::Heal(channel) => self.heal(channel),
            Due::Resume(node) => self.resume(node),
            Due::Doom(node) => self.crash(node),
            Due::Scripted(index) => {
                let scripted = &self.cast.settings.script[index];
                if !self.inflict(&scripted.fault) {
                    self.run.skipped.push(scripted.words.clone());
                } else if std::mem::take(&mut self.pending.is_blocked) {
                    self.plan_random_fault();
                }
            }
            Due::RandomFault { .. } => self.inflict_random_fault(),
        }
    }

    fn arrive(&mut self, channel: Channel, sent: Micros, message: A::Msg) {
        if self.network.is_down(channel.to) {
            self.begin_step(|| Event::Miss(channel.envelope(&message)));
            self.network.leave(channel);
            self.records.count(channel, &message, -1);
            self.run.undeliverable += u64::from(self.is_traffic(&message));
            self.end_step(0..0);
        } else if self.pending.losses > 0 {
            self.pending.losses -= 1;
            self.begin_fault(|| Event::Lose(channel.envelope(&message)));
            self.network.leave(channel);
            self.records.count(channel, &message, -1);
            self.network.trouble_mut(channel).loss = self.step;
            self.end_step(0..0);
        } else if self.pending.duplications > 0 {
            self.pending.duplications -= 1;
            self.begin_fault(|| Event::Duplicate(channel.envelope(&message)));
            self.network.enter(channel, self.now);
            self.records.count(channel, &message, 1);
            let copy = Due::Message { channel, sent, message: message.clone() };
            let arrival = sent + self.rng.random_range(self.network.delays.of(channel));
            match self.cast.scenario.network {
                crate::Network::Fifo => self.agenda.push_next(copy),
                crate::Network::Unordered => self.agenda.push(arrival.max(self.now), copy),
            }
            self.agenda.push_next(Due::Message { channel, sent, message });
            self.end_step(0..0);
        } else {
            self.begin_step(|| Event::Deliver(channel.envelope(&message)));
            let traffic = self.network.leave(channel);
            (traffic.heard_at, traffic.heard_in) = (self.now, self.step);
            self.records.count(channel, &message, -1);
            let state = || self.hosts[channel.to as usize].state().cloned();
            self.arriving =
                self.records.has_monitors().then(|| (channel, message.clone(), state()));
            let from = id(channel.from);
            self.react(channel.to, |actor, id, state, o| actor.on_msg(id, state, from, message, o));
        }
    }

    pub fn begin_step(&mut self, event: impl FnOnce() -> Event) {
        self.step += 1;
        self.stepped_at = self.now;
        if let Some(recorder) = &mut self.recorder {
            recorder.note_event(self.step, event);
        }
    }

    pub fn begin_fault(&mut self, event: impl Fn() -> Event) {
        self.begin_step(&event);
        self.stirred_at = self.now;
        if let Some(recorder) = &mut self.recorder {
            recorder.note_fault(self.step, event);
        }
    }

    pub fn nodes(&self) -> Range<NodeIx> {
        0..self.hosts.len() as NodeIx
    }

    /// As in the checker, an id that no node has receives nothing and is never heard from.
    pub fn index(&self, id: Id) -> Option<NodeIx> {
        super::index(id, self.hosts.len())
    }

    pub fn serial(&mut self) -> u64 {
        self.serials += 1;
        self.serials
    }
}
