//! When a timer fires: by the clock, or by what is declared of it.

use super::handlers::{Call, Value};
use super::heartbeats::{Pulse, Watch};
use super::local::{Armed, LocalId, Peers, Running, ValueId, Waits};
use super::op::Op;
use super::reactions::Ops;
use super::rules::Rules;
use super::slot::{Channel, NodeIx, Slot, link};
use super::step::{Cause, Firing, Sweep};
use super::time::{Clocks, Delay, Dial};
use crate::spec::{Fault, Span};
use crate::{Timeout, Timers};

impl Rules {
    /// Sets `timer` at a node, which may be paused if a deadline has run out.
    pub(super) fn arm(
        &mut self,
        node: NodeIx,
        pulses: &[Pulse],
        Running { timers, is_paused, .. }: &mut Running,
        timer: ValueId,
        asked: Span,
    ) {
        // A timer that is restarted, not cancelled, may still await the request that a fault has
        // swallowed. A watch starts afresh, as heartbeats are never owed.
        let earlier = timers.extract_if(.., |armed| armed.timer == timer).next();
        let earlier = earlier.filter(|armed| matches!(armed.waits, Waits::Reply(_)));
        let excused = earlier.map_or_else(Peers::new, |armed| armed.excused);
        let mut waits = self.waits(node, timer, asked);
        if let Waits::Heartbeats(watch) = &mut waits {
            watch.restart(pulses);
            if *is_paused {
                watch.pause();
            }
        }
        timers.push(Armed { timer, waits, excused });
    }

    fn waits(&mut self, node: NodeIx, timer: ValueId, asked: Span) -> Waits {
        let timeout = self.handlers.timeout(node, timer);
        let is_deadline = timeout == Timeout::Deadline;
        if self.scenario.timers == Timers::Free {
            return if is_deadline {
                Waits::Clock { span: None, is_deadline }
            } else {
                Waits::Anytime
            };
        }
        if self.scenario.max_delay.is_none() && !is_deadline && timeout != Timeout::Clock {
            self.seen.declared.insert((node, timer));
        }
        let given = self.scenario.timeout.filter(|_| !self.handlers.scales_with_timeout());
        let given = given.map(Span::exactly).map(|given| Span {
            max: self.semantics.longest_timeout.unwrap_or(given.max),
            ..given
        });
        let asked = Some(given.unwrap_or(asked)).filter(|span| !span.is_unstated());
        // A peer that does not exist is silent from the start.
        match (timeout, asked, self.semantics.delay) {
            (Timeout::Watch(peer), Some(asked), Delay::AtMost(delay))
                if let Some(peer) = self.index(peer) =>
            {
                let ages = self.semantics.ages_watches;
                let watch = Watch::new(peer, asked, self.scenario.drift, delay, ages);
                self.seen.constants.extend(watch.constants());
                self.seen.has_watch = true;
                Waits::Heartbeats(Box::new(watch))
            }
            (Timeout::Clock | Timeout::Deadline, ..) | (.., Delay::AtMost(_)) => {
                let span = asked.map(|asked| asked.drifting(self.scenario.drift));
                self.seen.constants.extend(span.iter().flat_map(|span| [span.min, span.max]));
                self.seen.has_unstated_timer |= span.is_none();
                Waits::Clock {
                    span: span.filter(|_| self.semantics.clocks != Clocks::Ignored),
                    is_deadline,
                }
            }
            (Timeout::Quiet, ..) => Waits::Quiet,
            (Timeout::Anytime, ..) => Waits::Anytime,
            (Timeout::Reply(peers), ..) => {
                Waits::Reply(peers.into_iter().filter_map(|peer| self.index(peer)).collect())
            }
            (Timeout::Watch(peer), ..) => self.index(peer).map_or(Waits::Anytime, Waits::Watch),
        }
    }

    pub(super) fn add_timeouts(&mut self, before: LocalId) {
        let Some(running) = self.locals[before].running() else { return };
        let (node, state, mut timers) =
            (self.locals[before].node, running.state, running.timers.clone());
        timers.retain(|armed| {
            !running.is_paused || matches!(armed.waits, Waits::Clock { is_deadline: true, .. })
        });
        timers.sort_by_key(|armed| self.handlers.rank(Value::Timer(armed.timer)));
        for Armed { timer, waits, excused } in timers {
            let (own, silence) = (Dial::Timer(timer), Dial::Silence(timer));
            let mut grounds = match &waits {
                Waits::Heartbeats(watch) if watch.is_running_out() => {
                    vec![(Firing::Due, Vec::new(), vec![own, silence])]
                }
                Waits::Heartbeats(watch) if watch.is_too_short() => {
                    vec![(Firing::Impatient, Vec::new(), vec![own])]
                }
                Waits::Heartbeats(_) => Vec::new(),
                // A node that runs is never silent to itself.
                &Waits::Watch(peer) if peer == node => Vec::new(),
                Waits::Clock { span: Some(_), .. } => vec![(Firing::Due, Vec::new(), vec![own])],
                _ => vec![(Firing::Due, self.guard(node, &waits, &[]), Vec::new())],
            };
            if !excused.is_empty() {
                grounds.push((Firing::Overtaking, self.guard(node, &waits, &excused), Vec::new()));
            }
            let is_free = matches!(waits, Waits::Anytime | Waits::Clock { span: None, .. });
            let early = self.spend(Fault::EarlyTimeout).filter(|_| !is_free);
            grounds.extend(early.map(|spend| (Firing::Early, vec![spend], Vec::new())));
            if grounds.is_empty() {
                continue;
            }

            let local =
                self.edited(before, |running| running.timers.retain(|armed| armed.timer != timer));
            let reaction = self.react(local, Call::Timer { state, timer });
            for (firing, ops, ripe) in grounds {
                let first = self.steps.len();
                self.add_handler(
                    Cause::Timeout { node, timer, firing },
                    before,
                    &reaction,
                    ops,
                    &ripe,
                );
                if waits == Waits::Quiet && firing == Firing::Due {
                    self.steps[first..]
                        .iter_mut()
                        .for_each(|step| step.sweep = Some(Sweep::RequireQuiet));
                }
            }
        }
    }

    /// What must be true of the channels before a declared timer fires.
    fn guard(&self, node: NodeIx, waits: &Waits, excused: &[NodeIx]) -> Ops {
        let from = |peer| Channel { from: peer, to: node };
        match waits {
            Waits::Watch(peer) if excused.is_empty() => {
                vec![(Slot::Channel(from(*peer)), Op::RequireSilent)]
            }
            Waits::Reply(peers) => {
                let scenario = &self.scenario;
                let can_stall =
                    scenario.partitions + scenario.pauses > 0 || scenario.keeps_mail_for_the_dead();
                // The two are otherwise the same, and the second reads only one symbol.
                let drained = |channel: Channel| match (can_stall, channel.to == node) {
                    (true, true) => Op::RequireDrained(link::SEVERED),
                    (true, false) => Op::RequireDrained(
                        link::SEVERED | link::RECEIVER_DOWN | link::RECEIVER_PAUSED,
                    ),
                    (false, _) => Op::RequireEmpty,
                };
                let awaited = peers.iter().filter(|peer| !excused.contains(peer));
                let channels = awaited.flat_map(|&peer| [from(peer), from(peer).reverse()]);
                channels.map(|channel| (Slot::Channel(channel), drained(channel))).collect()
            }
            _ => Vec::new(),
        }
    }
}
