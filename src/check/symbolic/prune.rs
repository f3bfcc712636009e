//! Ruling out the steps that lie on no cycle, without looking at any diagram.
//!
//! Round a cycle, no fault happens, every node comes back to where it was, and every channel gets
//! back what was taken from it. In most protocols that leaves no step at all.

use crate::system::local::LocalId;
use crate::system::op::Op;
use crate::system::rules::Rules;
use crate::system::slot::{NodeIx, Slot};
use crate::system::step::{Cause, Step, StepId};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// Those of `steps` that might lie on a cycle while exactly the nodes in `down` are down, or with
/// `None` whichever are. Ticks are left out.
pub(super) fn cycle_steps(rules: &Rules, steps: &[StepId], down: Option<&[NodeIx]>) -> Vec<StepId> {
    let is_down = |node| down.is_some_and(|down| down.contains(&node));
    let is_in_touch = |node| {
        rules.scenario.partitions == 0
            && (rules.scenario.crashes == 0 || down.is_some())
            && !is_down(node)
    };
    let is_possible = |step: &Step| {
        let watches_live_peer = |&(slot, op): &(Slot, Op)| match (slot, op) {
            (Slot::Channel(channel), Op::RequireSilent) => is_in_touch(channel.from),
            _ => false,
        };
        let fits_outage =
            |(node, from, _): (_, LocalId, _)| down.is_none() || from.is_down() == is_down(node);
        step.can_recur()
            && !step.crosses_bound()
            && step.movement().is_some_and(fits_outage)
            && !step.ops.iter().any(watches_live_peer)
    };
    let mut steps: Vec<_> =
        steps.iter().copied().filter(|&id| is_possible(rules.step(id))).collect();
    loop {
        let before = steps.len();
        keep_supplied(rules, &mut steps);
        keep_reversible(rules, &mut steps);
        // A send that nothing takes piles up, unless the channel is closed.
        let taken: FxHashSet<_> = steps.iter().map(|&id| rules.step(id).cause).collect();
        steps.retain(|&id| {
            rules.step(id).sends().all(|(channel, message)| {
                !is_in_touch(channel.to) || taken.contains(&Cause::Deliver(channel, message))
            })
        });
        if steps.len() == before {
            return steps;
        }
    }
}

/// Some of `steps`, in order, such that every cycle of `steps` has one of them. They are those that take
/// no message, and the deliveries to as few nodes as will do.
pub(super) fn lap_steps(rules: &Rules, steps: &[StepId]) -> Vec<StepId> {
    let receiver = |&id: &StepId| match rules.step(id).cause {
        Cause::Deliver(channel, _) => Some(channel.to),
        _ => None,
    };
    let (mut laps, mut left, mut node) = (Vec::new(), steps.to_vec(), Some(None));
    while let Some(chosen) = node {
        laps.extend(left.extract_if(.., |step| receiver(step) == chosen));
        left = cycle_steps(rules, &left, None);
        node = left.iter().map(receiver).min();
    }
    laps.sort_unstable();
    laps
}

/// Drops the deliveries of messages that no remaining step sends, and so on down the chain.
fn keep_supplied(rules: &Rules, steps: &mut Vec<StepId>) {
    let sent_by =
        |id| rules.step(id).sends().map(|(channel, message)| Cause::Deliver(channel, message));
    let mut senders: FxHashMap<Cause, u32> = FxHashMap::default();
    let mut receivers: FxHashMap<Cause, Vec<StepId>> = FxHashMap::default();
    for &id in steps.iter() {
        sent_by(id).for_each(|delivery| *senders.entry(delivery).or_default() += 1);
        if let delivery @ Cause::Deliver(..) = rules.step(id).cause {
            receivers.entry(delivery).or_default().push(id);
        }
    }
    let mut dry: Vec<_> =
        receivers.keys().copied().filter(|delivery| !senders.contains_key(delivery)).collect();
    while let Some(delivery) = dry.pop() {
        for next in receivers.remove(&delivery).into_iter().flatten().flat_map(sent_by) {
            let left = senders.get_mut(&next).expect("every send was counted");
            *left -= 1;
            if *left == 0 {
                dry.push(next);
            }
        }
    }
    steps.retain(|&id| {
        let cause = rules.step(id).cause;
        !matches!(cause, Cause::Deliver(..)) || receivers.contains_key(&cause)
    });
}

/// Drops the steps after which the node cannot get back to where it was.
fn keep_reversible(rules: &Rules, steps: &mut Vec<StepId>) {
    let movement = |&id: &StepId| rules.step(id).movement().map(|(_, from, to)| (from, to));
    let moves: DiGraphMap<LocalId, (), FxBuildHasher> = steps.iter().filter_map(movement).collect();
    let components = petgraph::algo::kosaraju_scc(&moves).into_iter().enumerate();
    let component: FxHashMap<_, _> = components
        .flat_map(|(index, locals)| locals.into_iter().map(move |local| (local, index)))
        .collect();
    steps.retain(|id| movement(id).is_some_and(|(from, to)| component[&from] == component[&to]));
}
