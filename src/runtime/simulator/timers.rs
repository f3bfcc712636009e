//! Timers, which run out by the clock alone, and what the checker's timing rule makes of that.

use super::world::{Due, World};
use super::{Cast, Channel, Micros, NodeIx, Step};
use crate::TIMEOUT;
use crate::spec::Span;
use crate::text::plain;
use crate::{Checkable, Event, Firing, Timeout, Timers};
use rand::RngExt;
use std::ops::Range;
use std::time::Duration;

/// A running timer.
pub(super) struct Armed {
    /// Tells its entry in the agenda from those of earlier settings.
    pub serial: u64,
    pub timeout: Timeout,
    length: Micros,
    set_at: Micros,
    /// Faults after this step may be what makes it run out.
    since: Step,
    /// A watch that heartbeats keep alive has no entry in the agenda.
    is_dormant: bool,
    /// A watch that ran out during a pause, and fires before the waiting heartbeats are read.
    is_overdue: bool,
}

impl<A: Checkable> World<'_, A> {
    pub fn set_timer(&mut self, node: NodeIx, timer: A::Timer, asked: Range<Duration>) {
        let Cast { protocol, actors, settings, scenario, .. } = self.cast;
        let timeout = protocol.timeout(&actors[node as usize], super::id(node), &timer);
        let watched = self.watched(node, &timeout);
        let given = scenario.timeout.filter(|_| !protocol.scales_with_timeout);
        let asked =
            watched.and(settings.watch_timeout).or(given).map_or(Span::of(&asked), Span::exactly);
        let Span { min, max } =
            if asked.is_unstated() { Span::of(&TIMEOUT) } else { asked }.drifting(scenario.drift);
        let length = if min == max { min } else { self.rng.random_range(min..=max) };
        self.longest_timer = self.longest_timer.max(max);
        let restarted = self.hosts[node as usize].timers.get(&timer);
        let since = restarted.filter(|_| watched.is_none()).map_or(self.step, |armed| armed.since);
        let is_dormant = watched.is_some_and(|it| self.network.keeps_alive(it, length, self.now));
        let serial = self.serial();
        if !is_dormant {
            self.agenda.push(self.now + length, Due::Timer { node, timer: timer.clone(), serial });
        }
        let armed = Armed {
            serial,
            timeout,
            length,
            set_at: self.now,
            since,
            is_dormant,
            is_overdue: false,
        };
        self.hosts[node as usize].timers.insert(timer, armed);
    }

    /// The channel whose heartbeats restart a timer of `node`'s.
    fn watched(&self, node: NodeIx, timeout: &Timeout) -> Option<Channel> {
        let &Timeout::Watch(peer) = timeout else { return None };
        Some(Channel { from: self.index(peer)?, to: node })
    }

    /// Fires a timer whose time has come, unless it is a watch that has been restarted meanwhile.
    pub fn expire(&mut self, node: NodeIx, timer: A::Timer) {
        let armed = &self.hosts[node as usize].timers[&timer];
        let Armed { serial, length, set_at, .. } = *armed;
        if let Some(channel) = self.watched(node, &armed.timeout) {
            let heartbeat = self
                .network
                .heartbeat(channel, length, length, self.now)
                .filter(|_| !armed.is_overdue);
            let heard = set_at.max(self.network.traffic(channel).heard_at);
            let heard = heartbeat.map_or(heard, |heartbeat| heartbeat.max(heard));
            if heard + length > self.now {
                self.hosts[node as usize].timers[&timer].is_overdue = false;
                match self.network.keeps_alive(channel, length, heard) {
                    true => self.hosts[node as usize].timers[&timer].is_dormant = true,
                    false => self.agenda.push(heard + length, Due::Timer { node, timer, serial }),
                }
                return;
            }
        }
        let awaits_quiet = armed.timeout == Timeout::Quiet;
        match self.fire(node, timer, false) {
            Firing::Early if awaits_quiet => self.run.timeouts_amid_traffic += 1,
            Firing::Early => self.run.early_timeouts += 1,
            _ => {}
        }
    }

    /// Looks again at the dormant watches that a fault has left without heartbeats.
    pub fn wake_watches(&mut self) {
        for node in self.nodes() {
            for index in 0..self.hosts[node as usize].timers.len() {
                let armed = &self.hosts[node as usize].timers[index];
                let watched = self.watched(node, &armed.timeout).filter(|_| armed.is_dormant);
                if watched.is_some_and(|channel| self.network.is_silent(channel)) {
                    let timers = &mut self.hosts[node as usize].timers;
                    let (timer, armed) = timers.get_index_mut(index).expect("it is in range");
                    armed.is_dormant = false;
                    let due = Due::Timer { node, timer: timer.clone(), serial: armed.serial };
                    self.agenda.push(self.now, due);
                }
            }
        }
    }

    /// Lets each watch of a node that was paused `since` then read the heartbeats that have been waiting,
    /// or by chance fire first if it is overdue.
    pub fn resume_watches(&mut self, node: NodeIx, since: Micros) {
        for index in 0..self.hosts[node as usize].timers.len() {
            let armed = &self.hosts[node as usize].timers[index];
            let Some(channel) = self.watched(node, &armed.timeout) else { continue };
            let heartbeat =
                |window, until| self.network.heartbeat(channel, armed.length, window, until);
            let heard = armed.set_at.max(self.network.traffic(channel).heard_at);
            let heard = heartbeat(armed.length, since).map_or(heard, |it| it.max(heard));
            // A node that runs is never silent to itself.
            let is_waiting =
                channel.from == node || heartbeat(self.now - since, self.now).is_some();
            let is_overdue = heard + armed.length <= self.now && self.rng.random();
            let serial = self.serial();
            let (timer, armed) =
                self.hosts[node as usize].timers.get_index_mut(index).expect("it is in range");
            let set_at = if is_waiting && !is_overdue { self.now } else { armed.set_at };
            *armed = Armed {
                serial,
                set_at,
                is_overdue,
                is_dormant: false,
                timeout: armed.timeout.clone(),
                ..*armed
            };
            self.agenda.push_next(Due::Timer { node, timer: timer.clone(), serial });
        }
    }

    /// Returns the grounds on which its declaration would let it fire.
    pub fn fire(&mut self, node: NodeIx, timer: A::Timer, is_fault: bool) -> Firing {
        let armed = self.hosts[node as usize].timers.swap_remove(&timer).expect("it is running");
        let grounds = self.grounds(node, &armed);
        let scenario = &self.cast.scenario;
        let goes_by_clock = scenario.max_delay.is_some()
            || matches!(armed.timeout, Timeout::Clock | Timeout::Deadline);
        let firing = match goes_by_clock && scenario.timers != Timers::Free {
            true if is_fault => Firing::Early,
            true => Firing::Due,
            false => grounds,
        };
        self.untimely += u32::from(firing == Firing::Early);
        self.begin_step(|| Event::Timeout {
            node: node as usize,
            timer: plain(&timer),
            peers: armed.timeout.peers().iter().map(|&peer| peer.into()).collect(),
            watch: matches!(armed.timeout, Timeout::Watch(_)),
            firing,
        });
        self.react(node, |actor, id, state, o| actor.on_timeout(id, state, &timer, o));
        grounds
    }

    /// On what grounds the checker would let this timer fire now. This only names the step: it has
    /// no say in when a timer fires.
    fn grounds(&self, node: NodeIx, armed: &Armed) -> Firing {
        if self.cast.scenario.timers == Timers::Free {
            return Firing::Due;
        }
        if armed.timeout == Timeout::Quiet && self.network.in_flight > 0 {
            return Firing::Early;
        }
        let is_watch = matches!(armed.timeout, Timeout::Watch(_));
        let mut grounds = Firing::Due;
        for peer in armed.timeout.peers().iter().filter_map(|&peer| self.index(peer)) {
            let (network, channel) = (&self.network, Channel { from: peer, to: node });
            let both_ways = [channel, channel.reverse()];
            let is_empty = |channel| network.traffic(channel).in_flight == 0;
            let healed = network.trouble(channel).map_or(0, |trouble| trouble.cuts.mended);
            let mended = healed.max(network.nodes[peer as usize].mended);
            let mended = [peer, node]
                .map(|it| network.pauses[it as usize].mended)
                .into_iter()
                .fold(mended, Step::max);
            let (is_due, is_excused) = if is_watch {
                let since = armed.since.max(network.traffic(channel).heard_in);
                (is_empty(channel) && network.is_silent(channel), mended > since)
            } else {
                let losses = both_ways.iter().filter_map(|&way| Some(network.trouble(way)?.loss));
                let is_drained = (is_empty(channel)
                    && (is_empty(channel.reverse())
                        || network.is_paused(peer)
                        || network.is_down(peer)))
                    || network.is_severed(channel);
                (is_drained, losses.fold(mended, Step::max) > armed.since)
            };
            match (is_due, is_excused) {
                (true, _) => {}
                (false, true) => grounds = Firing::Overtaking,
                (false, false) => return Firing::Early,
            }
        }
        grounds
    }
}
