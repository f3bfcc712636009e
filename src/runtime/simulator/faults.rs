//! What each fault does, and when the random ones strike.

use super::script::{self, Cut, Fault};
use super::world::{Due, Status, World};
use super::{Channel, Micros, NodeIx, Settings, Step, micros};
use crate::TIMEOUT;
use crate::spec::Fault as Kind;
use crate::{Checkable, Cuts, Death, Event, Handlers, Scenario};
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};

/// What a run makes of a budget that is unlimited.
const UNLIMITED_FAULTS: u32 = 20;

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
    /// The node that dies in the next handler that gives it the chance.
    pub doomed: Option<NodeIx>,
    /// Whether what is left cannot happen until a scripted fault has, as a recovery before any crash.
    pub is_blocked: bool,
}

impl PendingFaults {
    pub fn new(scenario: &Scenario, settings: &Settings) -> Self {
        let left = Kind::ALL.map(|kind| match scenario.budget(kind) {
            Scenario::UNLIMITED => UNLIMITED_FAULTS,
            budget => budget - script::spending(&settings.script, kind),
        });
        Self {
            left,
            serial: 0,
            step: Step::MAX,
            losses: 0,
            duplications: 0,
            doomed: None,
            is_blocked: false,
        }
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
            Fault::Crash(node) | Fault::Pause(node) if !self.may_fail(node) => return false,
            Fault::Crash(node) if !self.network.is_down(node) => self.crash(node),
            Fault::Recover(node) if self.network.is_down(node) => self.recover(node),
            Fault::Pause(node) if self.is_running(node) => self.pause(node),
            Fault::Resume(node) if self.network.is_paused(node) => self.resume(node),
            Fault::Crash(_) | Fault::Recover(_) | Fault::Pause(_) | Fault::Resume(_) => {
                return false;
            }
            Fault::TimeOut(node) if !self.is_running(node) => return false,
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
                return timer.map(|timer| self.fire(node, timer, true)).is_some();
            }
        }
        true
    }

    fn live(&self) -> impl DoubleEndedIterator<Item = NodeIx> {
        self.nodes().filter(|&node| !self.network.is_down(node))
    }

    fn may_fail(&self, node: NodeIx) -> bool {
        self.cast.scenario.may_fail(node as usize)
    }

    fn is_running(&self, node: NodeIx) -> bool {
        !self.network.is_down(node) && !self.network.is_paused(node)
    }

    pub fn crash(&mut self, node: NodeIx) {
        self.begin_fault(|| Event::Crash { node: node as usize });
        self.stop(node);
        self.end_step(node..node + 1);
    }

    /// After how many of its `deeds` a doomed handler dies, if it has enough of them. Before the first
    /// is a plain crash, unless this is the start or a monitor has seen its message arrive.
    pub fn tear(&mut self, deeds: usize, is_seen: bool) -> Option<usize> {
        let first = usize::from(self.step > 0 && !is_seen);
        (first < deeds).then(|| self.rng.random_range(first..deeds))
    }

    /// Crashes a node in the handler that is under way.
    pub fn die(&mut self, death: Death) {
        self.stop(death.node as NodeIx);
        if let Some(recorder) = &mut self.recorder {
            recorder.note_death(self.step, death);
        }
    }

    /// Whether the next random crash is to come in the middle of a handler, by these odds.
    fn tears(&mut self, odds: f64) -> bool {
        let may_tear =
            self.cast.scenario.handlers == Handlers::Torn && self.pending.doomed.is_none();
        may_tear && self.rng.random_bool(odds)
    }

    /// Perhaps spends a crash on a node that is about to start, if its `on_start` does anything.
    pub fn doom_at_start(&mut self) {
        if self.pending.left[Kind::Crash as usize] > 0 && self.tears(0.25) {
            self.pending.doomed =
                Some(self.rng.random_range(self.nodes())).filter(|&it| self.may_fail(it));
        }
    }

    fn stop(&mut self, node: NodeIx) {
        if self.pending.doomed.take_if(|doomed| *doomed == node).is_some() && self.step == 0 {
            self.pending.left[Kind::Crash as usize] -= 1;
        }
        if self.network.is_paused(node) {
            self.end_pause(node);
        }
        let host = &mut self.hosts[node as usize];
        (host.status, host.has_crashed) = (Status::Down, true);
        host.timers.clear();
        host.choices.clear();
        self.network.nodes[node as usize].begin(self.now);
        self.close_channels();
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
        let mut is_kept = |due: &Due<A>| match *due {
            Due::Message { channel, ref message, .. } if self.network.is_closed(channel) => {
                self.network.leave(channel);
                self.records.count(channel, message, -1);
                false
            }
            _ => true,
        };
        self.agenda.retain(&mut is_kept);
        self.backlog.retain(|(_, due)| is_kept(due));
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
        let Settings { fault_gap, watch_timeout, .. } = self.cast.settings;
        micros(fault_gap.or(watch_timeout).or(self.cast.scenario.timeout).unwrap_or(TIMEOUT.start))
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
        let frail: Vec<_> = up.iter().copied().filter(|&it| self.may_fail(it)).collect();
        let (left, leader) =
            (self.pending.left, self.census.leader().filter(|&it| self.may_fail(it)));
        let weight = |&kind: &Kind| match kind {
            Kind::Crash if frail.is_empty() => 0,
            // A doomed node has to die first, so that the nodes that are up can be counted on.
            Kind::Crash | Kind::Recovery if self.pending.doomed.is_some() => 0,
            Kind::Recovery if down.is_empty() => 0,
            kind => left[kind as usize],
        };
        let Ok(&kind) = Kind::ALL.choose_weighted(&mut self.rng, weight) else {
            self.pending.step = Step::MAX;
            self.pending.is_blocked = self.pending.doomed.is_none();
            if !self.pending.is_blocked {
                self.plan_random_fault();
            }
            return;
        };
        self.pending.left[kind as usize] -= 1;
        let fault = match kind {
            Kind::Crash => {
                let is_aimed = self.cast.settings.fault_gap.is_none() && self.rng.random();
                let victim =
                    leader.filter(|_| is_aimed).or_else(|| frail.choose(&mut self.rng).copied());
                let doomed = victim.filter(|_| self.network.in_flight > 0 && self.tears(0.5));
                doomed.inspect(|&node| self.doom(node));
                victim.filter(|_| doomed.is_none()).map(Fault::Crash)
            }
            Kind::Recovery => {
                let node = down.choose(&mut self.rng).copied();
                if let Some(node) =
                    node.filter(|_| left[Kind::Crash as usize] > 0 && self.tears(0.2))
                {
                    self.pending.left[Kind::Crash as usize] -= 1;
                    self.doom(node);
                }
                node.map(Fault::Recover)
            }
            Kind::Pause => {
                let leader = leader.filter(|&it| self.is_running(it)).filter(|_| self.rng.random());
                let running: Vec<_> = frail.into_iter().filter(|&it| self.is_running(it)).collect();
                let node = leader.or_else(|| running.choose(&mut self.rng).copied());
                let end = self.now + self.rng.random_range(0..=4 * self.fault_gap());
                node.inspect(|&node| self.agenda.push(end, Due::Resume(node))).map(Fault::Pause)
            }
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

    /// Lets `node` die in a handler within a round trip, or else then.
    fn doom(&mut self, node: NodeIx) {
        self.pending.doomed = Some(node);
        self.agenda.push(self.now + 2 * self.network.delays.longest(), Due::Doom(node));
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
