//! How a model treats time, and the clocks that a node has running.

use super::local::{Local, ValueId, Waits};
use super::slot::{Countdown, NodeIx};
use crate::Scenario;
use crate::spec::{Budgets, Micros, Span, micros};
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// One way to model a scenario. Each that is not lazy allows every real run within its budgets, and some
/// allow more.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Semantics {
    /// The scenario's, or less.
    pub budgets: Budgets,
    pub clocks: Clocks,
    pub delay: Delay,
    pub channels: Channels,
    /// Leaves a message in flight for as long as its receiver would ignore it. On an unordered network
    /// without clocks, the nodes and monitors still reach all that they did.
    pub is_lazy: bool,
    /// Whether a watch lasts its whole length from when it was last set or its peer last spoke. Otherwise
    /// it may run out a heartbeat's period early, and needs no clock while all is well.
    pub ages_watches: bool,
    /// Lets each timer take any time from the scenario's `timeout` up to this.
    pub longest_timeout: Option<Micros>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Clocks {
    /// A timer that runs by the clock can fire at any time.
    Ignored,
    /// Time passes in ticks of this length, to which every span is rounded outwards. With closed
    /// bounds, whole ticks reach the same states as real numbers (Henzinger, Manna and Pnueli, 1992).
    Ticks(Micros),
    /// A row holds a zone. A stopwatch measures from the last fault, up to the given time.
    Zones { stopwatch: Option<Micros> },
}

/// How long a message or a random choice can take.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Delay {
    Any,
    /// Any time at first, and from some moment on at most this.
    InTheEnd(Micros),
    AtMost(Micros),
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Channels {
    Exact,
    /// A message that is sent again while it waits stands for any number of copies, so that
    /// heartbeats do not fill the queue.
    Folded,
    /// What a node sends without changing is many copies from the first, and mingles with the like
    /// beside it. That is finite where heartbeats take turns, and keeps the order of all else.
    Mingled,
    /// Folded and in any order, which is finite whatever takes turns.
    Bag,
    /// What is sent stays for ever, and can arrive any number of times. That has the fewest states, but
    /// says nothing of liveness, nor of timers that are declared to wait for an empty channel.
    Set,
}

impl Semantics {
    /// The one that allows the real runs and no others.
    pub fn real(scenario: &Scenario) -> Self {
        let eventual = scenario.eventual_delay.map_or(Delay::Any, |it| Delay::InTheEnd(micros(it)));
        Self {
            budgets: Budgets::of(scenario),
            clocks: Clocks::Zones { stopwatch: None },
            delay: scenario.max_delay.map_or(eventual, |delay| Delay::AtMost(micros(delay))),
            channels: Channels::Exact,
            is_lazy: false,
            ages_watches: true,
            longest_timeout: None,
        }
    }

    /// Whether its channels keep messages that a real run has long consumed.
    pub fn hoards_messages(self) -> bool {
        self.is_lazy || self.channels == Channels::Set
    }

    /// Whether time passes in ticks that round neither the delay nor any of `constants`.
    pub fn has_exact_ticks(self, constants: &BTreeSet<Micros>) -> bool {
        let (Clocks::Ticks(tick), None) = (self.clocks, self.longest_timeout) else { return false };
        let fits = |time: Micros| time % tick == 0 && time / tick < Countdown::MOST_TICKS.into();
        constants.iter().copied().chain(self.delay.bound()).all(fits)
    }
}

impl Delay {
    pub fn bound(self) -> Option<Micros> {
        match self {
            Self::Any => None,
            Self::InTheEnd(bound) | Self::AtMost(bound) => Some(bound),
        }
    }
}

/// What one of a node's clocks measures.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Dial {
    /// Since this timer was set.
    Timer(ValueId),
    /// Since heartbeats stopped restarting this watch.
    Silence(ValueId),
    /// Since they began again.
    Revival(ValueId),
    /// Since a fault touched the heartbeats from this peer.
    Pulse(NodeIx),
    /// Since this choice was offered.
    Choice(ValueId),
}

/// A running clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock<Name> {
    pub name: Name,
    /// What it times cannot happen before `min`, and time cannot pass `max`.
    pub span: Span,
    /// Whether its node is paused, so that time can pass `max`.
    pub is_held: bool,
    /// The last part of `min`, which some later clock is sure to cover, so that ticks need not count
    /// it yet.
    pub covered: Micros,
}

impl<Name> Clock<Name> {
    pub fn new(name: Name, span: Span, is_held: bool) -> Self {
        Self { name, span, is_held, covered: 0 }
    }

    /// As if it were compared with the last end of its span from below as well as from above.
    pub(super) fn compared_both_ways(&self) -> Clock<()> {
        let end = if self.span.max == Span::ENDLESS { self.span.min } else { self.span.max };
        Clock::new((), Span { min: end, max: end }, self.is_held)
    }
}

pub(super) type Dials = SmallVec<[Clock<Dial>; 4]>;

impl Local {
    /// Its clocks in order of dial, where `delay` is the most that a message to it now takes.
    pub(super) fn clocks(&self, delay: Option<Micros>) -> Dials {
        let mut clocks: Dials =
            self.pulses.iter().filter_map(|pulse| pulse.clock(delay?)).collect();
        let Some(running) = self.running() else { return clocks };
        let is_paused = running.is_paused;
        for armed in &running.timers {
            match &armed.waits {
                &Waits::Clock { span: Some(span), is_deadline } => {
                    clocks.push(Clock::new(
                        Dial::Timer(armed.timer),
                        span,
                        is_paused && !is_deadline,
                    ));
                }
                Waits::Heartbeats(watch) => clocks.extend(watch.clocks(armed.timer, is_paused)),
                _ => {}
            }
        }
        if let Some(delay) = delay {
            let choices = running.choices.iter().map(|&(key, _)| Dial::Choice(key));
            clocks.extend(choices.map(|dial| Clock::new(dial, Span::up_to(delay), is_paused)));
        }
        clocks.sort_unstable_by_key(|clock| clock.name);
        clocks
    }
}
