//! What each fault does, and when the random ones strike.

use super::script::{self, Cut, Fault};
use super::world::{Due, Status, World};
use super::{Channel, Micros, NodeIx, Settings, Step, micros};
use crate::TIMEOUT;
use crate::spec::Fault as Kind;
use crate::{Checkable, Cuts, Event, Scenario};
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};

/// The faults that are still to come.
pub(super) struct PendingFaults {
    /// What is left of each budget for random faults.
    left: [u32; Kind::ALL.len()],
    /// The next random fault comes with its entry in the agenda, or after this step if that is sooner.
    pub serial: u64,
    pub step: Step,
    /// How many of the next messages to arrive vanish, or arrive twice.
    pub losses: u32,
    pub duplications: u32,
}

impl PendingFaults {
    pub fn new(scenario: &Scenario, settings: &Settings) -> Self {
        let left =
            Kind::ALL.map(|kind| scenario.budget(kind) - script::spending(&settings.script, kind));
        Self { left, serial: 0, step: Step::MAX, losses: 0, duplications: 0 }
    }
}

impl<A: Checkable> World<'_, A> {
    /// Says whether the fault could happen.
    pub fn inflict(&mut self, fault: &Fault) -> bool {
        match *fault {
            Fault::CrashCoordinator => {
                let highest_live = || self.live().next_back();
                let victim = self.census.leader().or_else(highest_live);
                return victim.is_some_and(|node| self.inflict(&Fault::Crash(node)));
            }
            Fault::Crash(node) if !self.network.is_down(node) => self.crash(node),
            Fault::Recover(node) if self.network.is_down(node) => self.recover(node),
            Fault::Crash(_) | Fault::Recover(_) => return false,
            Fault::Cut(ref cut) => self.cut(&self.channels(cut)),
            Fault::Heal => {
                let cuts = self.network.cuts();
                cuts.iter().for_each(|&channel| self.agenda.push(self.now, Due::Heal(channel)));
                return !cuts.is_empty();
            }
            Fault::Lose => self.pending.losses += 1,
            Fault::Duplicate => self.pending.duplications += 1,
            Fault::TimeOut(node) => {
                let timer = self.hosts[node as usize].timers.keys().choose(&mut self.rng).cloned();
                return timer.map(|timer| self.fire(node, timer)).is_some();
            }
        }
        true
    }

    fn live(&self) -> impl DoubleEndedIterator<Item = NodeIx> {
        self.nodes().filter(|&node| !self.network.is_down(node))
    }

    fn crash(&mut self, node: NodeIx) {
        self.begin_fault(|| Event::Crash { node: node as usize });
        let host = &mut self.hosts[node as usize];
        (host.status, host.has_crashed) = (Status::Down, true);
        host.timers.clear();
        host.choices.clear();
        self.network.nodes[node as usize].begin(self.now);
        self.close_channels();
        self.end_step(node..node + 1);
    }

    fn recover(&mut self, node: NodeIx) {
        self.begin_fault(|| Event::Recover { node: node as usize });
        self.network.nodes[node as usize].end(self.now, self.step);
        self.boot(node, false);
        self.end_step(node..node + 1);
    }

    /// In order.
    fn channels(&self, cut: &Cut) -> Vec<Channel> {
        let both_ways = |from, to| [Channel { from, to }, Channel { from: to, to: from }];
        let mut channels = match *cut {
            Cut::OneWay([from, to]) => vec![Channel { from, to }],
            Cut::Pair([a, b]) => both_ways(a, b).into(),
            Cut::Group(ref group) => {
                let rest = self.nodes().filter(|node| group.binary_search(node).is_err());
                rest.flat_map(|a| group.iter().flat_map(move |&b| both_ways(a, b))).collect()
            }
        };
        channels.sort_unstable();
        channels
    }

    fn cut(&mut self, channels: &[Channel]) {
        self.begin_fault(|| Event::Cut { links: channels.iter().map(|it| it.ends()).collect() });
        channels.iter().for_each(|&channel| self.network.trouble_mut(channel).cuts.begin(self.now));
        self.close_channels();
        self.end_step(0..0);
    }

    /// Drops what is in flight on the channels that are now closed.
    fn close_channels(&mut self) {
        self.agenda.retain(|due| match *due {
            Due::Message { channel, .. } if self.network.is_closed(channel) => {
                self.network.leave(channel);
                false
            }
            _ => true,
        });
        self.wake_watches();
    }

    pub fn heal(&mut self, channel: Channel) {
        let pair = channel.min(channel.reverse());
        self.begin_step(|| Event::Heal { nodes: pair.ends() });
        for way in [pair, pair.reverse()] {
            self.network.trouble_mut(way).cuts.end(self.now, self.step);
        }
        self.end_step(0..0);
    }

    /// The mean time between random faults. A random cut lasts twice as long.
    fn fault_gap(&self) -> Micros {
        let Settings { fault_gap, watch_timeout, timeout, .. } = self.cast.settings;
        micros(fault_gap.or(watch_timeout).or(timeout).unwrap_or(TIMEOUT.start))
    }

    /// An election is over in a small part of a timeout, so faults at random times would seldom
    /// meet one. Unless their gap is set, half of them come after a few steps instead.
    pub fn plan_random_fault(&mut self) {
        (self.pending.serial, self.pending.step) = (self.serial(), Step::MAX);
        if self.pending.left.iter().all(|&left| left == 0) {
            return;
        }
        let gap = self.fault_gap();
        let mut wait = self.rng.random_range(0..=2 * gap);
        if self.cast.settings.fault_gap.is_none() && self.rng.random() {
            self.pending.step = self.step + self.rng.random_range(1..=4 * self.hosts.len() as Step);
            wait += 2 * gap;
        }
        self.agenda.push(self.now + wait, Due::RandomFault { serial: self.pending.serial });
    }

    pub fn inflict_random_fault(&mut self) {
        let (down, up): (Vec<_>, Vec<_>) = self.nodes().partition(|&it| self.network.is_down(it));
        let left = self.pending.left;
        let weight = |&kind: &Kind| match kind {
            Kind::Crash if up.is_empty() => 0,
            Kind::Recovery if down.is_empty() => 0,
            kind => left[kind as usize],
        };
        let Ok(&kind) = Kind::ALL.choose_weighted(&mut self.rng, weight) else {
            self.pending.step = Step::MAX;
            return;
        };
        self.pending.left[kind as usize] -= 1;
        let fault = match kind {
            Kind::Crash => {
                let is_aimed = self.cast.settings.fault_gap.is_none() && self.rng.random();
                let leader = self.census.leader().filter(|_| is_aimed);
                leader.or_else(|| up.choose(&mut self.rng).copied()).map(Fault::Crash)
            }
            Kind::Recovery => down.choose(&mut self.rng).copied().map(Fault::Recover),
            Kind::Partition => Some(Fault::Cut(self.random_cut())),
            Kind::Loss => Some(Fault::Lose),
            Kind::Duplication => Some(Fault::Duplicate),
            Kind::EarlyTimeout => {
                let waits = |&node: &NodeIx| !self.hosts[node as usize].timers.is_empty();
                up.into_iter().filter(waits).choose(&mut self.rng).map(Fault::TimeOut)
            }
        };
        if let Some(fault) = fault {
            self.inflict(&fault);
        }
        self.plan_random_fault();
    }

    /// Draws a cut, and plans its healing: all at once, or pair by pair.
    fn random_cut(&mut self) -> Cut {
        let nodes = self.hosts.len();
        let kind = match self.cast.scenario.cuts {
            Cuts::Any => [Cuts::Pair, Cuts::OneWay, Cuts::Groups][self.rng.random_range(0..3)],
            kind => kind,
        };
        let size = if kind == Cuts::Groups { self.rng.random_range(1..nodes) } else { 2 };
        let drawn = rand::seq::index::sample(&mut self.rng, nodes, size);
        let mut drawn: Vec<_> = drawn.into_iter().map(|node| node as NodeIx).collect();
        let cut = match kind {
            Cuts::Pair => Cut::Pair([drawn[0], drawn[1]]),
            Cuts::OneWay => Cut::OneWay([drawn[0], drawn[1]]),
            Cuts::Groups | Cuts::Any => {
                drawn.sort_unstable();
                Cut::Group(drawn)
            }
        };
        if self.cast.scenario.heals {
            let longest = 4 * self.fault_gap();
            let together = self.rng.random_bool(0.5).then(|| self.rng.random_range(0..=longest));
            for channel in self.channels(&cut) {
                if kind == Cuts::OneWay || channel < channel.reverse() {
                    let wait = together.unwrap_or_else(|| self.rng.random_range(0..=longest));
                    self.agenda.push(self.now + wait, Due::Heal(channel));
                }
            }
        }
        cut
    }
}
