//! The steps in which a node runs a handler, and the timing rule that guards its timers.

use super::handlers::{Call, Command, Value};
use super::local::{Armed, Local, LocalId, Peers, Running, Status, ValueId, Waits};
use super::rules::Rules;
use super::slot::{Channel, MessageId, NodeIx, Op, Slot};
use super::step::{Cause, Duty, Firing, Step};
use crate::spec::Fault;
use crate::{Timeout, Timers};
use stateright::actor::Id;

/// What one run of a handler does.
pub(super) struct Reaction {
    pub node: NodeIx,
    pub local: LocalId,
    pub sends: Vec<(Channel, MessageId)>,
    pub restarts: Vec<Duty>,
}

impl Rules {
    pub(super) fn add_delivery(&mut self, before: LocalId, from: NodeIx, message: MessageId) {
        let mut local = self.locals[before].clone();
        let Status::Up(running) = &mut local.status else { return };
        // Hearing from a peer restarts the watch on it.
        for armed in running.timers.iter_mut().filter(|armed| armed.waits == Waits::Watch(from)) {
            armed.excused.clear();
        }
        let call = Call::Message { state: running.state, from, message };
        let channel = Channel { from, to: local.node };
        let take = Op::Take { message, unordered: self.is_unordered(), double: false };
        let reaction = self.react(local, call);
        self.add_reaction(
            Cause::Deliver(channel, message),
            before,
            &reaction,
            vec![(Slot::Channel(channel), take)],
        );
    }

    pub(super) fn add_timeouts(&mut self, before: LocalId) {
        let Some(running) = self.locals[before].running() else { return };
        let (node, state, mut timers) =
            (self.locals[before].node, running.state, running.timers.clone());
        timers.sort_by_key(|armed| self.handlers.rank(Value::Timer(armed.timer)));
        for Armed { timer, waits, excused } in timers {
            let local =
                self.edited(before, |running| running.timers.retain(|armed| armed.timer != timer));
            let reaction = self.react(local, Call::Timer { state, timer });
            let cause = |firing| Cause::Timeout { node, timer, firing };

            let due = self.add_reaction(
                cause(Firing::Due),
                before,
                &reaction,
                self.guard(node, &waits, &[]),
            );
            due.needs_quiet = waits == Waits::Quiet;
            if !excused.is_empty() {
                self.add_reaction(
                    cause(Firing::Overtaking),
                    before,
                    &reaction,
                    self.guard(node, &waits, &excused),
                );
            }
            if let Some(spend) = self.spend(Fault::EarlyTimeout).filter(|_| waits != Waits::Anytime)
            {
                self.add_reaction(cause(Firing::Early), before, &reaction, vec![spend]);
            }
        }
    }

    /// The timing rule: what must be true of the channels before a timer fires.
    fn guard(&self, node: NodeIx, waits: &Waits, excused: &[NodeIx]) -> Vec<(Slot, Op)> {
        let from = |peer| Channel { from: peer, to: node };
        match waits {
            Waits::Watch(peer) if excused.is_empty() => {
                vec![(Slot::Channel(from(*peer)), Op::RequireSilent)]
            }
            Waits::Reply(peers) => {
                // The two are the same without partitions, and the second reads only one symbol.
                let drained = if self.scenario.partitions > 0 {
                    Op::RequireDrained
                } else {
                    Op::RequireEmpty
                };
                let awaited = peers.iter().filter(|peer| !excused.contains(peer));
                let channels = awaited.flat_map(|&peer| [from(peer), from(peer).reverse()]);
                channels.map(|channel| (Slot::Channel(channel), drained)).collect()
            }
            Waits::Watch(_) | Waits::Quiet | Waits::Anytime => Vec::new(),
        }
    }

    pub(super) fn add_choices(&mut self, before: LocalId) {
        let Some(running) = self.locals[before].running() else { return };
        let (node, state, mut choices) =
            (self.locals[before].node, running.state, running.choices.clone());
        choices.sort_by_key(|&(key, _)| self.handlers.rank(Value::Key(key)));
        for (key, options) in choices {
            for choice in options {
                let local = self
                    .edited(before, |running| running.choices.retain(|(other, _)| *other != key));
                let reaction = self.react(local, Call::Random { state, choice });
                self.add_reaction(
                    Cause::Choose { node, key, choice },
                    before,
                    &reaction,
                    Vec::new(),
                );
            }
        }
    }

    fn edited(&self, local: LocalId, edit: impl FnOnce(&mut Running)) -> Local {
        let mut local = self.locals[local].clone();
        if let Status::Up(running) = &mut local.status {
            edit(running);
        }
        local
    }

    /// Runs a handler and carries out its commands. A node that is down starts afresh.
    pub(super) fn react(&mut self, mut local: Local, call: Call) -> Reaction {
        let (node, mut sends, mut restarts) = (local.node, Vec::new(), Vec::new());
        let effects = match self.audit.run(&mut *self.handlers, node, call) {
            Ok(effects) if self.handlers.is_within_bound(effects.state) => effects,
            Ok(_) => {
                self.meets_bound = true;
                return Reaction { node, local: LocalId::BEYOND_BOUND, sends, restarts };
            }
            Err(panic) => {
                self.may_panic = true;
                local.status = Status::Panicked(panic.into());
                return Reaction { node, local: self.locals.intern(local), sends, restarts };
            }
        };
        let mut running =
            if let Status::Up(running) = local.status { running } else { Running::default() };
        running.state = effects.state;
        for command in effects.commands {
            match command {
                // As in stateright, a message to an id that no node has never arrives.
                Command::Send(to, message) => {
                    sends.extend(self.index(to).map(|to| (Channel { from: node, to }, message)));
                }
                Command::SetTimer(timer) => {
                    // A timer that is restarted, not cancelled, may still await the request that
                    // a fault has swallowed. A watch starts afresh, as heartbeats are never owed.
                    let earlier =
                        running.timers.extract_if(.., |armed| armed.timer == timer).next();
                    let earlier = earlier.filter(|armed| matches!(armed.waits, Waits::Reply(_)));
                    let excused = earlier.map_or_else(Peers::new, |armed| armed.excused);
                    running.timers.push(Armed { timer, waits: self.waits(node, timer), excused });
                    restarts.push(Duty::Fire(node, timer));
                }
                Command::CancelTimer(timer) => running.timers.retain(|armed| armed.timer != timer),
                Command::Offer { key, options } => {
                    running.choices.retain(|(other, _)| *other != key);
                    running.choices.extend((!options.is_empty()).then_some((key, options)));
                    restarts.push(Duty::Choose(node, key));
                }
                Command::Save(storage) => local.storage = Some(storage),
            }
        }
        running.timers.sort_unstable_by_key(|armed| armed.timer);
        running.choices.sort_unstable();
        local.status = Status::Up(running);
        Reaction { node, local: self.locals.intern(local), sends, restarts }
    }

    fn index(&self, id: Id) -> Option<NodeIx> {
        (usize::from(id) < self.scenario.nodes).then(|| usize::from(id) as NodeIx)
    }

    fn waits(&self, node: NodeIx, timer: ValueId) -> Waits {
        if self.scenario.timers == Timers::Free {
            return Waits::Anytime;
        }
        // A peer that does not exist is silent from the start.
        match self.handlers.timeout(node, timer) {
            Timeout::Quiet => Waits::Quiet,
            Timeout::Anytime => Waits::Anytime,
            Timeout::Reply(peers) => {
                Waits::Reply(peers.into_iter().filter_map(|peer| self.index(peer)).collect())
            }
            Timeout::Watch(peer) => self.index(peer).map_or(Waits::Anytime, Waits::Watch),
        }
    }

    pub(super) fn push(&self, channel: Channel, message: MessageId) -> (Slot, Op) {
        (Slot::Channel(channel), Op::Push { message, unordered: self.is_unordered() })
    }

    /// Adds the step that does `ops` and then `reaction`.
    pub(super) fn add_reaction(
        &mut self,
        cause: Cause,
        before: LocalId,
        reaction: &Reaction,
        mut ops: Vec<(Slot, Op)>,
    ) -> &mut Step {
        ops.reserve_exact(1 + reaction.sends.len());
        ops.push((Slot::Node(reaction.node), Op::Move { from: before, to: reaction.local }));
        ops.extend(reaction.sends.iter().map(|&(channel, message)| self.push(channel, message)));
        let sends_traffic =
            reaction.sends.iter().any(|&(_, message)| self.handlers.is_traffic(message));
        let step = self.add_step(cause, ops);
        step.sends_traffic = sends_traffic;
        step.restarts = reaction.restarts.as_slice().into();
        step
    }

    pub(super) fn add_step(&mut self, cause: Cause, mut ops: Vec<(Slot, Op)>) -> &mut Step {
        ops.sort_by_key(|&(slot, _)| slot);
        self.ops += ops.len();
        self.steps.push_mut(Step {
            cause,
            ops: ops.into(),
            needs_quiet: false,
            sends_traffic: false,
            restarts: Box::default(),
            is_waived: false,
        })
    }
}
