//! Clocks as whole numbers of ticks, in one slot for each node.

use super::heartbeats::Pulse;
use super::local::{LocalId, News};
use super::op::{Op, Turn};
use super::reactions::{Ops, Reaction};
use super::rules::Rules;
use super::slot::{Countdown, DialId, NodeIx, Slot};
use super::time::{Clock, Clocks, Dial, Dials};
use crate::spec::{Micros, Span};

impl Rules {
    /// Adds to `ops` what a node's clocks do as it goes from `before` through `reaction`.
    pub(super) fn count_down(
        &mut self,
        before: LocalId,
        reaction: &Reaction,
        ripe: &[Dial],
        ops: &mut Ops,
    ) {
        let Clocks::Ticks(unit) = self.semantics.clocks else { return };
        let node = reaction.node;
        let [before, after] = [before, reaction.local].map(|local| match local {
            LocalId::BEYOND_BOUND => Dials::new(),
            _ => {
                let local = &self.locals[local];
                local.clocks(self.semantics.delay.bound().filter(|_| !local.is_slow))
            }
        });
        let find = |clocks: &Dials, dial| clocks.iter().find(|clock| clock.name == dial).copied();
        let mut turns = Vec::new();
        for old in &before {
            let (span, new) = (self.counted(old, unit), find(&after, old.name));
            let slack = span.latest.map_or(0, |latest| latest - span.earliest);
            turns.extend(ripe.contains(&old.name).then_some((old.name, Turn::RequireRipe(slack))));
            turns.extend(new.is_none().then_some((old.name, Turn::Wind(Countdown::IDLE))));
        }
        for new in &after {
            let span = self.counted(new, unit);
            let old = find(&before, new.name).filter(|_| !reaction.winds.contains(&new.name));
            let turn = match old.map(|old| self.counted(&old, unit)) {
                None => Turn::Wind(span.countdown()),
                Some(old) if old == span => continue,
                Some(old) => Turn::Adjust {
                    can_wait: span.countdown().can_wait,
                    ticks: span.countdown().left as i16 - old.countdown().left as i16,
                },
            };
            turns.push((new.name, turn));
        }
        ops.extend(turns.into_iter().map(|(dial, turn)| self.turn(node, dial, turn)));
    }

    /// Starts a clock for each node that `ops` tell of a change in heartbeats, and returns those.
    pub(super) fn wind_pulses(&mut self, ops: &mut Ops) -> Box<[(NodeIx, Dial)]> {
        let delay = self.semantics.delay.bound().unwrap_or_default();
        let told = ops.iter().filter_map(|&op| match op {
            (Slot::Node(node), Op::Tell { peer, news: News::Stop(why) })
                if Pulse::is_instant(why) =>
            {
                Some((node, Dial::Pulse(peer), 0))
            }
            (Slot::Node(node), Op::Tell { peer, news: News::Stop(_) | News::Restart(_) }) => {
                Some((node, Dial::Pulse(peer), delay))
            }
            _ => None,
        });
        let told: Vec<_> = told.collect();
        if let Clocks::Ticks(unit) = self.semantics.clocks {
            for &(node, dial, within) in &told {
                let span = self.counted(&Clock::new(dial, Span::up_to(within), false), unit);
                ops.push(self.turn(node, dial, Turn::Wind(span.countdown())));
            }
        }
        told.into_iter().map(|(node, dial, _)| (node, dial)).collect()
    }

    fn turn(&mut self, node: NodeIx, dial: Dial, turn: Turn) -> (Slot, Op) {
        (Slot::Clocks(node), Op::Clock(self.dials.insert_full(dial).0 as DialId, turn))
    }

    fn counted(&self, clock: &Clock<Dial>, unit: Micros) -> Counted {
        let ticks = |time: Micros| (time / unit).min(Countdown::MOST_TICKS.into()) as u16;
        // A range of timeouts is far too wide to count, so its timers need never fire.
        let has_range = self.semantics.longest_timeout.is_some()
            && !matches!(clock.name, Dial::Pulse(_) | Dial::Choice(_));
        let latest = ticks(clock.span.max + unit - 1);
        Counted {
            earliest: ticks(clock.span.min) - ticks(clock.covered),
            latest: (latest < Countdown::MOST_TICKS && !has_range).then_some(latest),
            is_held: clock.is_held,
        }
    }
}

/// A clock's span in ticks, rounded outwards.
#[derive(Clone, Copy, PartialEq)]
struct Counted {
    earliest: u16,
    latest: Option<u16>,
    is_held: bool,
}

impl Counted {
    /// It counts down to its deadline if it has one, and otherwise until it is ripe.
    fn countdown(self) -> Countdown {
        let can_wait = self.is_held || self.latest.is_none();
        Countdown { left: self.latest.unwrap_or(self.earliest), can_wait }
    }
}
