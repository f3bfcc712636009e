//! The steps in which a node runs a handler.

use super::handlers::{Call, Command, Value};
use super::local::{Local, LocalId, Running, Status, Waits};
use super::op::Op;
use super::rules::Rules;
use super::slot::{Channel, MessageId, NodeIx, Slot};
use super::step::{Cause, Deed, Duty, Step};
use super::time::{Channels, Dial};
use super::wire::{Leaves, Next};
use crate::spec::Fault;
use stateright::actor::Id;

pub(super) type Ops = Vec<(Slot, Op)>;

/// What one run of a handler does.
pub(super) struct Reaction {
    pub node: NodeIx,
    pub local: LocalId,
    pub deeds: Vec<Deed>,
    /// Whether the handler has left its state as it was, and given no command.
    pub is_idle: bool,
    pub restarts: Vec<Duty>,
    pub winds: Vec<Dial>,
}

impl Reaction {
    fn new(node: NodeIx, local: LocalId) -> Self {
        Self {
            node,
            local,
            deeds: Vec::new(),
            is_idle: false,
            restarts: Vec::new(),
            winds: Vec::new(),
        }
    }

    pub fn sends(&self) -> impl Iterator<Item = (Id, MessageId)> {
        self.deeds.iter().filter_map(|deed| match *deed {
            Deed::Send(to, message) => Some((to, message)),
            Deed::Save(_) => None,
        })
    }
}

impl Rules {
    pub(super) fn add_delivery(&mut self, before: LocalId, from: NodeIx, message: MessageId) {
        let mut local = self.locals[before].clone();
        let channel = Channel { from, to: local.node };
        let state = match &local.status {
            Status::Up(running) if !running.is_paused => running.state,
            Status::Down
                if self.scenario.keeps_mail_for_the_dead() && !self.semantics.hoards_messages() =>
            {
                for take in self.takes(channel, message) {
                    self.add_move(Cause::Miss(channel, message), before, local.clone(), vec![take]);
                }
                return;
            }
            _ => return,
        };
        // Hearing from a peer restarts the watch on it.
        for armed in local.timers_mut().iter_mut().filter(|it| it.waits == Waits::Watch(from)) {
            armed.excused.clear();
        }
        let (pulses, mut winds) = (local.pulses.clone(), Vec::new());
        for (timer, watch) in local.watches_mut().filter(|(_, watch)| watch.peer == from) {
            watch.restart(&pulses);
            winds.extend([Dial::Timer(timer), Dial::Silence(timer)]);
        }
        let mut reaction = self.react(local, Call::Message { state, from, message });
        reaction.winds.extend(winds);
        for take in self.takes(channel, message) {
            self.add_handler(Cause::Deliver(channel, message), before, &reaction, vec![take], &[]);
        }
        // Besides the move that goes nowhere, it only takes the message.
        let is_ignored =
            |step: &mut Step| reaction.is_idle && reaction.local == before && step.ops.len() == 2;
        self.seen.ignores_messages |= self.steps.last_mut().is_some_and(is_ignored);
        self.steps.pop_if(|step| self.semantics.hoards_messages() && is_ignored(step));
    }

    pub(super) fn add_choices(&mut self, before: LocalId) {
        let Some(running) = self.locals[before].running().filter(|it| !it.is_paused) else {
            return;
        };
        let (node, state, mut choices) =
            (self.locals[before].node, running.state, running.choices.clone());
        choices.sort_by_key(|&(key, _)| self.handlers.rank(Value::Key(key)));
        for (key, options) in choices {
            for choice in options {
                let local = self
                    .edited(before, |running| running.choices.retain(|(other, _)| *other != key));
                let reaction = self.react(local, Call::Random { state, choice });
                self.add_handler(
                    Cause::Choose { node, key, choice },
                    before,
                    &reaction,
                    Vec::new(),
                    &[],
                );
            }
        }
    }

    pub(super) fn edited(&self, local: LocalId, edit: impl FnOnce(&mut Running)) -> Local {
        let mut local = self.locals[local].clone();
        if let Status::Up(running) = &mut local.status {
            edit(running);
        }
        local
    }

    /// Runs a handler and carries out its commands. A node that is down starts afresh.
    pub(super) fn react(&mut self, mut local: Local, call: Call) -> Reaction {
        let node = local.node;
        let mut reaction = Reaction::new(node, LocalId::BEYOND_BOUND);
        let effects = match self.audit.run(&mut *self.handlers, node, call) {
            Ok(effects) if self.handlers.is_within_bound(node, effects.state) => effects,
            Ok(effects) => {
                (self.seen.meets_bound, local.is_past_bound) = (true, true);
                if !self.handlers.is_within_allowance(effects.state) {
                    return reaction;
                }
                effects
            }
            Err(panic) => {
                self.seen.may_panic = true;
                return self.moved(Local { status: Status::Panicked(panic.into()), ..local });
            }
        };
        let mut running =
            if let Status::Up(running) = local.status { running } else { Running::default() };
        reaction.is_idle = running.state == effects.state && effects.commands.is_empty();
        running.state = effects.state;
        for command in effects.commands {
            match command {
                Command::Send(to, message) => {
                    self.seen.strays.extend(self.index(to).is_none().then_some(to));
                    reaction.deeds.push(Deed::Send(to, message));
                }
                Command::SetTimer(timer, asked) => {
                    self.arm(node, &local.pulses, &mut running, timer, asked);
                    reaction.restarts.push(Duty::Fire(node, timer));
                    reaction.winds.extend([Dial::Timer(timer), Dial::Silence(timer)]);
                }
                Command::CancelTimer(timer) => running.timers.retain(|armed| armed.timer != timer),
                Command::Offer { key, options } => {
                    running.choices.retain(|(other, _)| *other != key);
                    running.choices.extend((!options.is_empty()).then_some((key, options)));
                    reaction.restarts.push(Duty::Choose(node, key));
                    reaction.winds.push(Dial::Choice(key));
                }
                Command::Save(storage) => {
                    local.storage = Some(storage);
                    reaction.deeds.push(Deed::Save(storage));
                }
            }
        }
        running.timers.sort_unstable_by_key(|armed| armed.timer);
        running.choices.sort_unstable();
        local.status = Status::Up(running);
        Reaction { local: self.locals.intern(local), ..reaction }
    }

    /// A change to `local` in which no handler has a part.
    pub(super) fn moved(&mut self, local: Local) -> Reaction {
        Reaction::new(local.node, self.locals.intern(local))
    }

    pub(super) fn index(&self, id: Id) -> Option<NodeIx> {
        (usize::from(id) < self.scenario.nodes).then(|| usize::from(id) as NodeIx)
    }

    /// What `reaction` sends to ids that some node has.
    pub(super) fn posted(&self, reaction: &Reaction) -> impl Iterator<Item = (Channel, MessageId)> {
        reaction.sends().filter_map(|(to, message)| {
            Some((Channel { from: reaction.node, to: self.index(to)? }, message))
        })
    }

    pub(super) fn take(&self, channel: Channel, message: MessageId, leaves: Leaves) -> (Slot, Op) {
        (Slot::Channel(channel), Op::Take { message, next: self.wire.next, leaves })
    }

    /// Each way in which one copy of `message` can leave its channel.
    pub(super) fn takes(&self, channel: Channel, message: MessageId) -> Ops {
        let ways = [
            (Leaves::Nothing, self.semantics.channels != Channels::Set),
            (Leaves::Rest, self.wire.folds),
            (Leaves::Remnant, self.wire.folds && self.wire.next != Next::Any),
        ];
        let ways = ways.into_iter().filter(|&(_, is_possible)| is_possible);
        ways.map(|(leaves, _)| self.take(channel, message, leaves)).collect()
    }

    /// Adds the step in which a handler runs to its end, and those in which its node dies on the way.
    pub(super) fn add_handler(
        &mut self,
        cause: Cause,
        before: LocalId,
        reaction: &Reaction,
        ops: Ops,
        ripe: &[Dial],
    ) {
        // To die before the first deed is to crash beforehand, unless a monitor has seen a message arrive.
        let is_seen = matches!(cause, Cause::Deliver(..)) && !self.locals.monitors.is_empty();
        let torn = self.tears(before, reaction, usize::from(!is_seen));
        self.add_reaction(cause, before, reaction, ops.clone(), ripe);
        for (tear, reaction) in torn {
            let mut ops: Ops = ops.iter().copied().chain(self.spend(Fault::Crash)).collect();
            if let Cause::Recover(node) = cause {
                ops.extend(self.tell_of_brief_life(node));
            }
            self.add_reaction(cause, before, &reaction, ops, ripe).tear = Some(tear);
        }
    }

    pub(super) fn add_move(
        &mut self,
        cause: Cause,
        before: LocalId,
        after: Local,
        ops: Ops,
    ) -> &mut Step {
        let reaction = self.moved(after);
        self.add_reaction(cause, before, &reaction, ops, &[])
    }

    /// Adds the step that does `ops` and then `reaction`, once the `ripe` clocks allow.
    pub(super) fn add_reaction(
        &mut self,
        cause: Cause,
        before: LocalId,
        reaction: &Reaction,
        mut ops: Ops,
        ripe: &[Dial],
    ) -> &mut Step {
        let node = reaction.node;
        ops.push((Slot::Node(node), Op::Move { from: before, to: reaction.local }));
        self.count_down(before, reaction, ripe, &mut ops);
        if reaction.local != LocalId::BEYOND_BOUND {
            self.reflag_links(node, before, reaction.local, &mut ops);
        }
        self.observe(Some((cause, before)), reaction, &mut ops);
        let wire = self.wire.for_step(&ops, before == reaction.local);
        ops.extend(
            self.posted(reaction)
                .map(|(channel, message)| (Slot::Channel(channel), Op::Push { message, wire })),
        );
        let sends_traffic = reaction.sends().any(|(_, message)| self.handlers.is_traffic(message));
        let has_zones = self.zones.is_some();
        let of_node = |dials: &[Dial]| -> Vec<_> {
            dials.iter().filter(|_| has_zones).map(|&dial| (node, dial)).collect()
        };
        let step = self.add_step(cause, ops);
        step.sends_traffic = sends_traffic;
        step.restarts = reaction.restarts.as_slice().into();
        step.winds = [&step.winds[..], &of_node(&reaction.winds)].concat().into();
        step.ripe = of_node(ripe).into();
        step
    }

    pub(super) fn add_step(&mut self, cause: Cause, mut ops: Ops) -> &mut Step {
        let winds = self.wind_pulses(&mut ops);
        ops.sort_by_key(|&(slot, _)| slot);
        self.ops += ops.len();
        let mut firsts = ops.chunk_by(|a, b| a.0 == b.0).map(|on_slot| on_slot[0]);
        let gate = firsts.find(|(_, op)| op.is_condition());
        self.steps.push_mut(Step {
            cause,
            gate,
            ops: ops.into(),
            sweep: None,
            tear: None,
            sends_traffic: false,
            restarts: Box::default(),
            winds,
            ripe: Box::default(),
        })
    }
}
