//! The steps in which something goes wrong, or is put right.

use super::handlers::Call;
use super::local::{Local, LocalId, News, Status};
use super::op::Op;
use super::reactions::{Ops, Reaction};
use super::rules::Rules;
use super::slot::{Channel, MessageId, NodeIx, Slot, link};
use super::step::{Cause, Deed, Tear};
use super::wire::Leaves;
use crate::spec::Fault;
use crate::{Cuts, Handlers, Scenario};

/// The ways to split a cluster in two double with each node.
pub(super) const MAX_NODES_IN_GROUPS: usize = 14;

impl Rules {
    /// The operation that spends one `fault`, if the model has any.
    pub(super) fn spend(&self, fault: Fault) -> Option<(Slot, Op)> {
        let budget = self.semantics.budgets[fault];
        (budget > 0).then_some((Slot::Spent(fault), Op::Spend { budget }))
    }

    /// Crashes, recoveries and pauses, and the end of slow delays.
    pub(super) fn add_outages(&mut self, before: LocalId) {
        let local = self.locals[before].clone();
        let node = local.node;
        let can_fail = local.running().is_some() && self.scenario.may_fail(node.into());
        if let Some(spend) = self.spend(Fault::Crash).filter(|_| can_fail) {
            self.add_move(Cause::Crash(node), before, local.crashed(), vec![spend]);
        }
        if let Some(spend) = self.spend(Fault::Recovery).filter(|_| local.status == Status::Down) {
            let reaction = self.react(local.clone(), Call::Start { storage: local.storage });
            self.add_handler(Cause::Recover(node), before, &reaction, vec![spend], &[]);
        }
        if local.is_paused() {
            // Whatever a timer waits for, the pause may have outlasted it.
            let mut after = self.edited(before, |running| running.is_paused = false);
            self.nodes().for_each(|peer| after.excuse(peer, News::Outage));
            self.add_move(Cause::Resume(node), before, after, Vec::new());
        } else if let Some(spend) = self.spend(Fault::Pause).filter(|_| can_fail) {
            let mut after = self.edited(before, |running| running.is_paused = true);
            after.watches_mut().for_each(|(_, watch)| watch.pause());
            self.add_move(Cause::Pause(node), before, after, vec![spend]);
        }
        if local.is_slow && !local.is_paused() {
            self.add_move(Cause::Calm(node), before, Local { is_slow: false, ..local }, Vec::new());
        }
    }

    /// What is left of `reaction` if its node dies after `first` or more of its deeds, but not all.
    /// To die after all of them is to crash in the next step.
    pub(super) fn tears(
        &mut self,
        before: LocalId,
        reaction: &Reaction,
        first: usize,
    ) -> Vec<(Tear, Reaction)> {
        if self.semantics.budgets[Fault::Crash] == 0
            || self.scenario.handlers == Handlers::Atomic
            || !self.scenario.may_fail(reaction.node.into())
        {
            return Vec::new();
        }
        let tear = |(done, &next): (usize, &Deed)| {
            let (mut dead, deeds) =
                (self.locals[before].crashed(), reaction.deeds[..done].to_vec());
            dead.is_past_bound = self.locals[reaction.local].is_past_bound;
            for deed in &deeds {
                if let Deed::Save(storage) = *deed {
                    dead.storage = Some(storage);
                }
            }
            (Tear { done: done as u32, next }, Reaction { deeds, ..self.moved(dead) })
        };
        reaction.deeds.iter().enumerate().skip(first).map(tear).collect()
    }

    /// Adds to `ops` what it means for its links and its peers that a node goes from `before` to `after`.
    pub(super) fn reflag_links(
        &self,
        node: NodeIx,
        before: LocalId,
        after: LocalId,
        ops: &mut Ops,
    ) {
        let [was, is] = [before, after].map(|local| local.as_sender() | local.as_receiver());
        let (raised, lowered) = (is & !was, was & !is);
        if was == is {
            return;
        }
        let mut incoming = Vec::new();
        if (was ^ is) & link::HELD != 0 {
            // Only an exact channel keeps the age of a message through a pause.
            let restarts = self.wire.folds || lowered & link::SLOW != 0;
            let ticks = restarts.then_some(if is & link::HELD == 0 { self.wire.ticks } else { 0 });
            incoming.push(Op::Hold { flags: is & link::HELD, ticks });
        }
        let stop = if self.scenario.keeps_mail_for_the_dead() { Op::Raise } else { Op::Close };
        let changes = |flags, raise: fn(link::Flags) -> Op| {
            let raise = (raised & flags != 0).then(|| raise(raised & flags));
            raise.into_iter().chain((lowered & flags != 0).then_some(Op::Lower(lowered & flags)))
        };
        incoming.extend(changes(link::RECEIVER_DOWN, stop));
        let [stopped, restarted] = [raised, lowered].map(|flags| (flags & link::SILENT) as u8);
        for peer in self.nodes() {
            let outgoing = Channel { from: node, to: peer };
            ops.extend(changes(link::SILENT, Op::Raise).map(|op| (Slot::Channel(outgoing), op)));
            ops.extend(incoming.iter().map(|&op| (Slot::Channel(outgoing.reverse()), op)));
            if peer != node {
                ops.extend(
                    (stopped != 0).then(|| self.tell(peer, node, News::Stop(stopped))).flatten(),
                );
                ops.extend(
                    (restarted != 0)
                        .then(|| self.tell(peer, node, News::Restart(restarted)))
                        .flatten(),
                );
            }
        }
    }

    /// A node that dies again as it recovers has come back all the same, and excuses its peers' timers.
    pub(super) fn tell_of_brief_life(&self, node: NodeIx) -> Ops {
        let peers = self.nodes().filter(|&peer| peer != node && self.scenario.max_delay.is_none());
        peers.filter_map(|peer| self.tell(peer, node, News::Outage)).collect()
    }

    /// The operation by which `node` learns `news` of `peer`, if that can matter to its timers.
    fn tell(&self, node: NodeIx, peer: NodeIx, news: News) -> Option<(Slot, Op)> {
        let news = match (news, self.scenario.max_delay) {
            _ if !self.handlers.has_declarations() => return None,
            (News::Stop(_), None) | (News::Loss, Some(_)) => return None,
            (News::Restart(_), None) => News::Outage,
            _ => news,
        };
        Some((Slot::Node(node), Op::Tell { peer, news }))
    }

    fn tell_both_ends(
        &self,
        channel: Channel,
        news: News,
    ) -> impl Iterator<Item = (Slot, Op)> + use<> {
        [channel, channel.reverse()]
            .map(|way| self.tell(way.to, way.from, news))
            .into_iter()
            .flatten()
    }

    /// On a first-in, first-out channel only the oldest message is lost or doubled. That leaves out
    /// nothing, since every message becomes the oldest before it could arrive.
    pub(super) fn add_mishaps(&mut self, channel: Channel, message: MessageId) {
        let is_counted = |&(_, op): &(Slot, Op)| op != Op::Spend { budget: Scenario::UNLIMITED };
        if let Some(spend) = self.spend(Fault::Loss) {
            for take in self.takes(channel, message) {
                let ops = self.tell_both_ends(channel, News::Loss).chain([spend, take]);
                self.add_step(Cause::Lose(channel, message), ops.filter(is_counted).collect());
            }
        }
        if let Some(spend) = self.spend(Fault::Duplication) {
            let leaves =
                if self.wire.folds && !is_counted(&spend) { Leaves::Many } else { Leaves::Two };
            let ops = [spend, self.take(channel, message, leaves)];
            self.add_step(
                Cause::Duplicate(channel, message),
                ops.into_iter().filter(is_counted).collect(),
            );
        }
    }

    /// Each pair of nodes heals on its own, which covers cuts that overlap or heal in stages.
    pub(super) fn add_link_steps(&mut self) {
        const CUT: u8 = link::CUT as u8;
        let Some(spend) = self.spend(Fault::Partition) else { return };
        let pairs: Vec<_> =
            self.nodes().flat_map(|to| (0..to).map(move |from| Channel { from, to })).collect();
        for cut in self.cuts(&pairs) {
            let sever = |channel: Channel| {
                let flags = [
                    (Slot::Channel(channel), Op::Close(link::CUT)),
                    (Slot::Channel(channel.reverse()), Op::Raise(link::REVERSE_CUT)),
                ];
                flags.into_iter().chain(self.tell(channel.to, channel.from, News::Stop(CUT)))
            };
            self.add_step(Cause::Cut, cut.into_iter().flat_map(sever).chain([spend]).collect());
        }
        if !self.scenario.heals {
            return;
        }
        for pair in pairs {
            let mend = [
                (Slot::Channel(pair), Op::Require(link::SEVERED)),
                (Slot::Channel(pair), Op::Lower(link::SEVERED)),
                (Slot::Channel(pair.reverse()), Op::Lower(link::SEVERED)),
            ];
            self.add_step(
                Cause::Heal(pair),
                self.tell_both_ends(pair, News::Restart(CUT)).chain(mend).collect(),
            );
        }
    }

    /// The channels of each partition that the scenario allows, simplest first.
    fn cuts(&self, pairs: &[Channel]) -> Vec<Vec<Channel>> {
        let allows = |kind| self.scenario.cuts == kind || self.scenario.cuts == Cuts::Any;
        let both_ways = |pair: &Channel| [*pair, pair.reverse()];
        let mut cuts = indexmap::IndexSet::new();
        if allows(Cuts::Pair) {
            cuts.extend(pairs.iter().map(|pair| both_ways(pair).to_vec()));
        }
        if allows(Cuts::Groups) {
            // The highest node is never in `group`, so that each split is listed once.
            cuts.extend((1..1_u32 << (self.scenario.nodes - 1)).map(|group| {
                let crosses = |pair: &&Channel| (group >> pair.from ^ group >> pair.to) & 1 == 1;
                pairs.iter().filter(crosses).flat_map(both_ways).collect()
            }));
        }
        if allows(Cuts::OneWay) {
            cuts.extend(pairs.iter().flat_map(both_ways).map(|channel| vec![channel]));
        }
        cuts.into_iter().collect()
    }
}
