//! Timers, which run out by the clock alone, and what the checker's timing rule makes of that.

use super::world::{Due, World};
use super::{Channel, Micros, NodeIx, Step, micros};
use crate::TIMEOUT;
use crate::text::plain;
use crate::{Checkable, Event, Firing, Timeout, Timers};
use rand::RngExt;
use std::ops::Range;
use std::time::Duration;

/// A running timer.
pub(super) struct Armed {
    /// Tells its entry in the agenda from those of earlier settings.
    pub serial: u64,
    timeout: Timeout,
    length: Micros,
    set_at: Micros,
    /// Faults after this step may be what makes it run out.
    since: Step,
    /// A watch that heartbeats keep alive has no entry in the agenda.
    is_dormant: bool,
}

impl<A: Checkable> World<'_, A> {
    pub fn set_timer(&mut self, node: NodeIx, timer: A::Timer, asked: Range<Duration>) {
        let (actor, settings) = (&self.cast.actors[node as usize], &self.cast.settings);
        let timeout = self.cast.protocol.timeouts.as_ref();
        let timeout =
            timeout.map_or(Timeout::Quiet, |timeout| timeout(actor, super::id(node), &timer));
        let watched = self.watched(node, &timeout);
        let length = match watched.and(settings.watch_timeout).or(settings.timeout) {
            Some(length) => micros(length),
            // stateright's `model_timeout()` says nothing of how long to wait.
            None if asked.end.is_zero() && asked.start.is_zero() => micros(TIMEOUT.start),
            None if asked.is_empty() => micros(asked.start),
            None => self.rng.random_range(micros(asked.start)..=micros(asked.end)),
        };
        let restarted = self.hosts[node as usize].timers.get(&timer);
        let since = restarted.filter(|_| watched.is_none()).map_or(self.step, |armed| armed.since);
        let is_dormant = watched.is_some_and(|it| self.network.keeps_alive(it, length, self.now));
        let serial = self.serial();
        if !is_dormant {
            self.agenda.push(self.now + length, Due::Timer { node, timer: timer.clone(), serial });
        }
        let armed = Armed { serial, timeout, length, set_at: self.now, since, is_dormant };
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
            let heartbeat = self.network.heartbeat(channel, length, self.now);
            let heard = set_at.max(self.network.traffic(channel).heard_at);
            let heard = heartbeat.map_or(heard, |heartbeat| heartbeat.max(heard));
            if heard + length > self.now {
                match self.network.keeps_alive(channel, length, heard) {
                    true => self.hosts[node as usize].timers[&timer].is_dormant = true,
                    false => self.agenda.push(heard + length, Due::Timer { node, timer, serial }),
                }
                return;
            }
        }
        let awaits_quiet = armed.timeout == Timeout::Quiet;
        match self.fire(node, timer) {
            Firing::Early if awaits_quiet => self.run.timeouts_amid_traffic += 1,
            Firing::Early => self.run.early_timeouts += 1,
            Firing::Due | Firing::Overtaking => {}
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

    pub fn fire(&mut self, node: NodeIx, timer: A::Timer) -> Firing {
        let armed = self.hosts[node as usize].timers.swap_remove(&timer).expect("it is running");
        let firing = self.grounds(node, &armed);
        self.untimely += u32::from(firing == Firing::Early);
        self.begin_step(|| Event::Timeout {
            node: node as usize,
            timer: plain(&timer),
            peers: armed.timeout.peers().iter().map(|&peer| peer.into()).collect(),
            watch: matches!(armed.timeout, Timeout::Watch(_)),
            firing,
        });
        self.react(node, |actor, id, state, o| actor.on_timeout(id, state, &timer, o));
        firing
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
            let (is_due, is_excused) = if is_watch {
                let since = armed.since.max(network.traffic(channel).heard_in);
                (is_empty(channel) && network.is_silent(channel), mended > since)
            } else {
                let losses = both_ways.iter().filter_map(|&way| Some(network.trouble(way)?.loss));
                let is_drained = both_ways.into_iter().all(is_empty) || network.is_severed(channel);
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
