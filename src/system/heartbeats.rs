//! Watches under `max-delay`.
//!
//! On each link a live node's heartbeats leave at most a fifth of the watch's length apart. They are
//! no steps, or a healthy cluster would never rest. Instead a fault that stops or restarts them
//! reaches each listener within one delay, and only then does its watch begin to run out.

use super::local::{Local, LocalId, ValueId, Waits};
use super::rules::Rules;
use super::slot::{NodeIx, link};
use super::step::Cause;
use super::time::{Clock, Dial};
use crate::spec::{BEATS_PER_TIMEOUT, Micros, Span};

/// The heartbeats from one peer, as they reach a node.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct Pulse {
    peer: NodeIx,
    /// Why none are being sent, as [`link::SILENT`] flags.
    reasons: u8,
    /// Whether the last has arrived.
    is_silent: bool,
    change: Option<Change>,
}

/// A fault that has yet to reach the node.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Change {
    /// It takes up to one delay.
    Travels,
    /// A cut takes no time, since it loses the heartbeats in flight.
    Cut,
}

impl Pulse {
    pub fn stop(&mut self, reasons: u8) {
        self.reasons |= reasons;
        self.change = Some(if Self::is_instant(reasons) { Change::Cut } else { Change::Travels });
    }

    pub fn restart(&mut self, reasons: u8) {
        self.reasons &= !reasons;
        self.is_silent &= self.reasons != 0;
        self.change = Some(Change::Travels);
    }

    /// Whether heartbeats that stop for these reasons do so at both ends at once.
    pub fn is_instant(reasons: u8) -> bool {
        link::Flags::from(reasons) == link::CUT
    }

    pub(super) fn clock(&self, delay: Micros) -> Option<Clock<Dial>> {
        let within = if self.change? == Change::Cut { 0 } else { delay };
        Some(Clock::new(Dial::Pulse(self.peer), Span::up_to(within), false))
    }
}

/// A running watch.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Watch {
    pub peer: NodeIx,
    length: Span,
    /// The longest time between two heartbeats, for the shortest length and for the longest.
    period: Span,
    delay: Micros,
    /// See [`Semantics::ages_watches`](super::time::Semantics::ages_watches).
    ages: bool,
    /// Once heartbeats have stopped, how long after that it runs out.
    silence: Option<Span>,
    /// Once they have begun again, within how long one arrives.
    revival: Option<Micros>,
}

impl Watch {
    pub fn new(peer: NodeIx, asked: Span, drift: f64, delay: Micros, ages: bool) -> Self {
        let period = |length: Micros| {
            let beat = (length as u64).div_ceil(BEATS_PER_TIMEOUT.into());
            Span::up_to(beat as Micros).drifting(drift).max
        };
        let (length, period) =
            (asked.drifting(drift), Span { min: period(asked.min), max: period(asked.max) });
        Self { peer, length, period, delay, ages, silence: None, revival: None }
    }

    /// The times that its clocks are made of.
    pub fn constants(&self) -> [Micros; 4] {
        [self.length.min, self.length.max, self.period.min, self.period.max]
    }

    /// The least that is left of it if heartbeats stop now, and those of the last `lost` are lost.
    fn least_left(&self, lost: Micros) -> Micros {
        (self.length.min - self.period.min - lost).max(0)
    }

    /// Whether it has to fire in the end, unless something restarts it.
    pub fn is_running_out(&self) -> bool {
        self.silence.is_some()
    }

    /// Whether it can run out between two heartbeats.
    pub fn is_too_short(&self) -> bool {
        self.least_left(self.delay) == 0
    }

    pub(super) fn clocks(
        &self,
        timer: ValueId,
        is_paused: bool,
    ) -> impl Iterator<Item = Clock<Dial>> {
        let since_set = Span { min: self.length.min, max: Span::ENDLESS };
        let covered = if self.is_running_out() { 0 } else { self.least_left(self.delay) };
        let since_set = Clock { covered, ..Clock::new(Dial::Timer(timer), since_set, false) };
        let since_set = (self.ages || self.is_too_short()).then_some(since_set);
        let silence = self.silence.map(|span| Clock::new(Dial::Silence(timer), span, is_paused));
        let revival = self
            .revival
            .map(|within| Clock::new(Dial::Revival(timer), Span::up_to(within), is_paused));
        [since_set, silence, revival].into_iter().flatten()
    }

    /// Starts it afresh, at a node whose `pulses` these are.
    pub fn restart(&mut self, pulses: &[Pulse]) {
        let is_silent = pulses.iter().any(|pulse| pulse.peer == self.peer && pulse.is_silent);
        (self.silence, self.revival) = (is_silent.then_some(self.length), None);
    }

    /// Heartbeats stop reaching it, and those of the last `lost` never do.
    fn starve(&mut self, lost: Micros) {
        self.silence.get_or_insert(Span { min: self.least_left(lost), ..self.length });
    }

    /// Its node stops reading. On waking it reads a heartbeat at once, unless the watch is first.
    pub fn pause(&mut self) {
        if !self.is_running_out() {
            self.starve(self.delay);
            self.revival = Some(0);
        }
    }
}

impl Local {
    pub(super) fn pulse_mut(&mut self, peer: NodeIx) -> &mut Pulse {
        let place =
            self.pulses.binary_search_by_key(&peer, |pulse| pulse.peer).unwrap_or_else(|place| {
                self.pulses.insert(place, Pulse { peer, ..Pulse::default() });
                place
            });
        &mut self.pulses[place]
    }

    /// Each watch with its timer.
    pub(super) fn watches_mut(&mut self) -> impl Iterator<Item = (ValueId, &mut Watch)> {
        self.timers_mut().iter_mut().filter_map(|armed| match &mut armed.waits {
            Waits::Heartbeats(watch) => Some((armed.timer, &mut **watch)),
            _ => None,
        })
    }
}

impl Rules {
    /// The steps in which a fault reaches a node, or a heartbeat ends a silence.
    pub(super) fn add_heartbeat_steps(&mut self, before: LocalId) {
        let local = self.locals[before].clone();
        let node = local.node;
        for pulse in local.pulses.iter().filter(|pulse| pulse.change.is_some()) {
            let cause = Cause::Notice { node, peer: pulse.peer };
            // A paused node may or may not have a heartbeat waiting from before they stopped.
            let mut ways =
                vec![noticed(&local, pulse, false), noticed(&local, pulse, local.is_paused())];
            ways.dedup();
            ways.into_iter().for_each(|after| _ = self.add_move(cause, before, after, Vec::new()));
        }
        for (timer, watch) in local.clone().watches_mut().filter(|_| !local.is_paused()) {
            if watch.revival.is_some() {
                let mut after = local.clone();
                after
                    .watches_mut()
                    .filter(|it| it.0 == timer)
                    .for_each(|it| it.1.restart(&local.pulses));
                let mut reaction = self.moved(after);
                reaction.winds.push(Dial::Silence(timer));
                self.add_reaction(
                    Cause::Heartbeat { node, peer: watch.peer },
                    before,
                    &reaction,
                    Vec::new(),
                    &[],
                );
            }
        }
    }
}

/// `local`, once the change in `pulse` has reached it.
fn noticed(local: &Local, pulse: &Pulse, has_heartbeat_waiting: bool) -> Local {
    let (mut after, is_silent) = (local.clone(), pulse.reasons != 0);
    *after.pulse_mut(pulse.peer) = Pulse { is_silent, change: None, ..*pulse };
    after.pulses.retain(|it| it.reasons != 0 || it.change.is_some());
    for (_, watch) in after.watches_mut().filter(|(_, watch)| watch.peer == pulse.peer) {
        if is_silent {
            watch.starve(if pulse.change == Some(Change::Cut) { watch.delay } else { 0 });
            watch.revival = watch.revival.filter(|_| has_heartbeat_waiting);
        } else if watch.is_running_out() {
            watch.revival.get_or_insert(watch.period.max);
        }
    }
    after
}
