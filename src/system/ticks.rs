//! Clocks as whole numbers of ticks, each in a slot of its own.

use super::heartbeats::Pulse;
use super::local::{LocalId, News};
use super::op::Op;
use super::reactions::{Ops, Reaction};
use super::rules::Rules;
use super::slot::{Countdown, DialId, NodeIx, Slot, Symbol};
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
        let mut changes: Vec<_> = ripe.iter().map(|&dial| (dial, Op::RequireRipe)).collect();
        let stopped = before.iter().filter(|old| find(&after, old.name).is_none());
        changes.extend(stopped.map(|old| (old.name, Op::Wind(Countdown::default().pack()))));
        for new in &after {
            let covered = |clock: &Clock<Dial>| ticks(clock.covered, unit) as i16;
            match find(&before, new.name).filter(|_| !reaction.winds.contains(&new.name)) {
                // A range of timeouts is far too wide to count, so its timers need never fire.
                None if self.semantics.longest_timeout.is_some()
                    && !matches!(new.name, Dial::Pulse(_) | Dial::Choice(_)) =>
                {
                    let span = Span { max: Span::ENDLESS, ..new.span };
                    changes.push((new.name, wind(&Clock { span, ..*new }, unit)));
                }
                None => changes.push((new.name, wind(new, unit))),
                Some(old) if (old.is_held, old.covered) == (new.is_held, new.covered) => {}
                Some(old) => changes.push((
                    new.name,
                    Op::Adjust { is_held: new.is_held, earliest: covered(&old) - covered(new) },
                )),
            }
        }
        ops.extend(changes.into_iter().map(|(dial, op)| (self.clock_slot(node, dial), op)));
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
                ops.push((
                    self.clock_slot(node, dial),
                    wind(&Clock::new(dial, Span::up_to(within), false), unit),
                ));
            }
        }
        told.into_iter().map(|(node, dial, _)| (node, dial)).collect()
    }

    fn clock_slot(&mut self, node: NodeIx, dial: Dial) -> Slot {
        Slot::Clock(node, self.dials.insert_full((node, dial)).0 as DialId)
    }
}

/// Rounded down, and at most what a clock can hold.
fn ticks(time: Micros, unit: Micros) -> Symbol {
    (time / unit).min(Countdown::MOST_TICKS.into()) as Symbol
}

fn wind(clock: &Clock<Dial>, unit: Micros) -> Op {
    let Span { min, max } = clock.span;
    let earliest = ticks(min, unit) - ticks(clock.covered, unit);
    let latest = Some(ticks(max + unit - 1, unit)).filter(|&ticks| ticks < Countdown::MOST_TICKS);
    Op::Wind(Countdown { earliest, latest, is_held: clock.is_held }.pack())
}
