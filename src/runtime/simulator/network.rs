//! What is known of each channel, now and in the past, and the heartbeats that follow from that.
//!
//! Every live node sends every other a steady heartbeat. Those are not events: whether one has
//! arrived is worked out when a watch needs to know.

use super::delays::Delays;
use super::{Channel, Micros, NodeIx, Step};
use crate::runtime::BEATS_PER_TIMEOUT;
use crate::{Scenario, Start};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

const BLOCK: NodeIx = 8;

pub(super) struct Network<'a> {
    pub delays: &'a Delays,
    seed: u64,
    /// When the first heartbeats were sent: long ago, if the run starts settled.
    dawn: Micros,
    pub nodes: Vec<Outages>,
    pub pauses: Vec<Outages>,
    /// Whether a message to a node that is down travels all the same.
    pub keeps_mail: bool,
    /// The channels from one node to consecutive ones lie together in a block, so that a broadcast
    /// goes through memory in order. This gives the block of each that has been used.
    blocks: FxHashMap<(NodeIx, NodeIx), u32>,
    traffic: Vec<[Traffic; BLOCK as usize]>,
    /// Only the channels that a fault has touched.
    troubles: FxHashMap<Channel, Trouble>,
    pub in_flight: usize,
    pub longest_queue: u32,
}

/// When a node was down or paused, or a channel cut.
#[derive(Clone, Default)]
pub(super) struct Outages {
    spans: SmallVec<[Range<Micros>; 1]>,
    /// The step in which the node last recovered, or the link last healed.
    pub mended: Step,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub in_flight: u32,
    last_arrival: Micros,
    /// When a message was last delivered.
    pub heard_at: Micros,
    pub heard_in: Step,
}

#[derive(Default)]
pub(super) struct Trouble {
    pub cuts: Outages,
    /// The step in which a message was last lost.
    pub loss: Step,
}

impl Outages {
    const NOT_YET: Micros = Micros::MAX;

    pub fn is_on(&self) -> bool {
        self.last_end() == Self::NOT_YET
    }

    /// When the last began.
    pub fn last_start(&self) -> Micros {
        self.spans.last().map_or(Micros::MIN, |span| span.start)
    }

    pub fn begin(&mut self, now: Micros) {
        if !self.is_on() {
            self.spans.push(now..Self::NOT_YET);
        }
    }

    pub fn end(&mut self, now: Micros, step: Step) {
        if let Some(span) = self.spans.last_mut().filter(|span| span.end == Self::NOT_YET) {
            span.end = now;
        }
        self.mended = step;
    }

    fn last_end(&self) -> Micros {
        self.spans.last().map_or(Micros::MIN, |span| span.end)
    }

    fn touch(&self, first: Micros, last: Micros) -> bool {
        self.spans.iter().rev().take_while(|span| span.end > first).any(|span| span.start <= last)
    }
}

impl<'a> Network<'a> {
    pub fn new(delays: &'a Delays, scenario: &Scenario, seed: u64) -> Self {
        let (nodes, settled) = (scenario.nodes, scenario.start == Some(Start::Settled));
        Self {
            delays,
            seed,
            dawn: if settled { Micros::MIN / 2 } else { 0 },
            nodes: vec![Outages::default(); nodes],
            pauses: vec![Outages::default(); nodes],
            keeps_mail: scenario.keeps_mail_for_the_dead(),
            blocks: FxHashMap::default(),
            traffic: Vec::new(),
            troubles: FxHashMap::default(),
            in_flight: 0,
            longest_queue: 0,
        }
    }

    pub fn is_down(&self, node: NodeIx) -> bool {
        self.nodes[node as usize].is_on()
    }

    pub fn is_paused(&self, node: NodeIx) -> bool {
        self.pauses[node as usize].is_on()
    }

    pub fn is_cut(&self, channel: Channel) -> bool {
        self.trouble(channel).is_some_and(|trouble| trouble.cuts.is_on())
    }

    /// Whether no round trip comes through.
    pub fn is_severed(&self, channel: Channel) -> bool {
        self.is_cut(channel) || self.is_cut(channel.reverse())
    }

    /// Whether what is sent is lost.
    pub fn is_closed(&self, channel: Channel) -> bool {
        (self.is_down(channel.to) && !self.keeps_mail) || self.is_cut(channel)
    }

    /// Whether no heartbeat comes through.
    pub fn is_silent(&self, channel: Channel) -> bool {
        self.is_down(channel.from) || self.is_paused(channel.from) || self.is_cut(channel)
    }

    /// The channels that are cut, in order.
    pub fn cuts(&self) -> Vec<Channel> {
        let cut = self.troubles.iter().filter(|(_, trouble)| trouble.cuts.is_on());
        let mut cut: Vec<_> = cut.map(|(&channel, _)| channel).collect();
        cut.sort_unstable();
        cut
    }

    pub fn trouble(&self, channel: Channel) -> Option<&Trouble> {
        self.troubles.get(&channel)
    }

    pub fn trouble_mut(&mut self, channel: Channel) -> &mut Trouble {
        self.troubles.entry(channel).or_default()
    }

    pub fn traffic(&self, Channel { from, to }: Channel) -> Traffic {
        let block = self.blocks.get(&(from, to / BLOCK));
        block.map_or_else(Traffic::default, |&block| {
            self.traffic[block as usize][(to % BLOCK) as usize]
        })
    }

    fn traffic_mut(&mut self, Channel { from, to }: Channel) -> &mut Traffic {
        let block = *self.blocks.entry((from, to / BLOCK)).or_insert_with(|| {
            self.traffic.push(Default::default());
            self.traffic.len() as u32 - 1
        });
        &mut self.traffic[block as usize][(to % BLOCK) as usize]
    }

    /// Counts a message in, and returns the latest time at which any so far arrives.
    pub fn enter(&mut self, channel: Channel, arrival: Micros) -> Micros {
        let traffic = self.traffic_mut(channel);
        traffic.in_flight += 1;
        traffic.last_arrival = traffic.last_arrival.max(arrival);
        let Traffic { in_flight, last_arrival, .. } = *traffic;
        self.in_flight += 1;
        self.longest_queue = self.longest_queue.max(in_flight);
        last_arrival
    }

    /// Counts a message out, whether it has arrived or not.
    pub fn leave(&mut self, channel: Channel) -> &mut Traffic {
        self.in_flight -= 1;
        let traffic = self.traffic_mut(channel);
        traffic.in_flight -= 1;
        traffic
    }

    /// When some heartbeat arrived on `channel` in the `window` up to `now`, if any did, for a
    /// watch of this `timeout`.
    pub fn heartbeat(
        &self,
        channel: Channel,
        timeout: Micros,
        window: Micros,
        now: Micros,
    ) -> Option<Micros> {
        let (period, delay) = (period(timeout), self.delays.of(channel));
        let phase = self.dice(channel.from).random_range(0..period);
        let latest = now - delay.start();
        let latest = latest - (latest - phase).rem_euclid(period);
        let earliest = (now - window - delay.end()).max(self.dawn);
        let arrival = |sent: Micros| {
            let arrival = sent + self.dice((channel, sent)).random_range(delay.clone());
            let is_lost = self.nodes[channel.from as usize].touch(sent, sent)
                || self.pauses[channel.from as usize].touch(sent, sent)
                || self.nodes[channel.to as usize].touch(sent, arrival)
                || self.trouble(channel).is_some_and(|trouble| trouble.cuts.touch(sent, arrival));
            (!is_lost && (now - window + 1..=now).contains(&arrival)).then_some(arrival)
        };
        (earliest..=latest).rev().step_by(period as usize).find_map(arrival)
    }

    /// Whether heartbeats will keep a watch that was restarted at `heard` from ever running out,
    /// unless another fault happens.
    pub fn keeps_alive(&self, channel: Channel, timeout: Micros, heard: Micros) -> bool {
        let (period, delay) = (period(timeout), self.delays.of(channel));
        let ends = [channel.from, channel.to].map(|node| &self.nodes[node as usize]);
        let outages = ends
            .into_iter()
            .chain([&self.pauses[channel.from as usize]])
            .chain(self.trouble(channel).map(|trouble| &trouble.cuts));
        let sound_since = outages.map(Outages::last_end).fold(self.dawn, Micros::max);
        period + delay.end() - delay.start() < timeout
            && sound_since < heard + timeout - period - delay.end()
    }

    /// Random numbers that are the same whenever `subject` is asked about.
    fn dice(&self, subject: impl Hash) -> Pcg64Mcg {
        Pcg64Mcg::seed_from_u64(FxBuildHasher.hash_one((self.seed, subject)))
    }
}

fn period(timeout: Micros) -> Micros {
    (timeout / Micros::from(BEATS_PER_TIMEOUT)).max(1)
}
