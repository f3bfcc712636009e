//! The steps in which something goes wrong, or is put right.

use super::handlers::Call;
use super::local::{Local, LocalId, Status};
use super::rules::Rules;
use super::slot::{Channel, MessageId, NodeIx, Op, Slot, link};
use super::step::Cause;
use crate::Cuts;
use crate::spec::Fault;

/// The ways to split a cluster in two double with each node.
pub(super) const MAX_NODES_IN_GROUPS: usize = 14;

impl Rules {
    /// The operation that spends one `fault`, if the scenario has any.
    pub(super) fn spend(&self, fault: Fault) -> Option<(Slot, Op)> {
        let budget = self.scenario.budget(fault);
        (budget > 0).then_some((Slot::Spent(fault), Op::Spend { budget }))
    }

    pub(super) fn add_crash_or_recovery(&mut self, before: LocalId) {
        let Local { node, storage, .. } = self.locals[before];
        let down = Local { node, status: Status::Down, storage, has_crashed: true };
        match (&self.locals[before].status, self.spend(Fault::Crash), self.spend(Fault::Recovery)) {
            (Status::Up(_), Some(spend), _) => {
                let stop = Op::Move { from: before, to: self.locals.intern(down) };
                let ops =
                    self.flag_links_of(node, Op::Raise).chain([spend, (Slot::Node(node), stop)]);
                self.add_step(Cause::Crash(node), ops.collect());
            }
            (Status::Down, _, Some(spend)) => {
                let others = self.nodes().filter(|&other| other != node);
                let excuses = others.map(|other| excuse(other, node, true));
                let ops =
                    self.flag_links_of(node, Op::Lower).chain(excuses).chain([spend]).collect();
                let reaction = self.react(down, Call::Start { storage });
                self.add_reaction(Cause::Recover(node), before, &reaction, ops);
            }
            _ => {}
        }
    }

    fn flag_links_of(
        &self,
        node: NodeIx,
        change: fn(u8) -> Op,
    ) -> impl Iterator<Item = (Slot, Op)> + use<> {
        self.nodes().flat_map(move |peer| {
            let outgoing = Channel { from: node, to: peer };
            [
                (Slot::Channel(outgoing), change(link::SENDER_DOWN)),
                (Slot::Channel(outgoing.reverse()), change(link::RECEIVER_DOWN)),
            ]
        })
    }

    /// On a first-in, first-out channel only the oldest message is lost or doubled. That leaves out
    /// nothing, since every message becomes the oldest before it could arrive.
    pub(super) fn add_mishaps(&mut self, channel: Channel, message: MessageId) {
        let unordered = self.is_unordered();
        let take = |double| (Slot::Channel(channel), Op::Take { message, unordered, double });
        if let Some(spend) = self.spend(Fault::Loss) {
            let ops = excuse_both_ends(channel, false).chain([spend, take(false)]);
            self.add_step(Cause::Lose(channel, message), ops.collect());
        }
        if let Some(spend) = self.spend(Fault::Duplication) {
            self.add_step(Cause::Duplicate(channel, message), vec![spend, take(true)]);
        }
    }

    /// Each pair of nodes heals on its own, which covers cuts that overlap or heal in stages.
    pub(super) fn add_link_steps(&mut self) {
        let Some(spend) = self.spend(Fault::Partition) else { return };
        let pairs: Vec<_> =
            self.nodes().flat_map(|to| (0..to).map(move |from| Channel { from, to })).collect();
        for cut in self.cuts(&pairs) {
            let sever = |channel: Channel| {
                [
                    (Slot::Channel(channel), Op::Raise(link::CUT)),
                    (Slot::Channel(channel.reverse()), Op::Raise(link::REVERSE_CUT)),
                ]
            };
            self.add_step(Cause::Cut, cut.into_iter().flat_map(sever).chain([spend]).collect());
        }
        if self.scenario.heals {
            for pair in pairs {
                let mend = [
                    (Slot::Channel(pair), Op::RequireSevered),
                    (Slot::Channel(pair), Op::Lower(link::SEVERED)),
                    (Slot::Channel(pair.reverse()), Op::Lower(link::SEVERED)),
                ];
                self.add_step(
                    Cause::Heal(pair),
                    excuse_both_ends(pair, true).chain(mend).collect(),
                );
            }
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

fn excuse(node: NodeIx, peer: NodeIx, outage: bool) -> (Slot, Op) {
    (Slot::Node(node), Op::Excuse { peer, outage })
}

fn excuse_both_ends(channel: Channel, outage: bool) -> impl Iterator<Item = (Slot, Op)> {
    [excuse(channel.from, channel.to, outage), excuse(channel.to, channel.from, outage)].into_iter()
}
