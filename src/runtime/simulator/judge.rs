//! Following the conditions and monitors of a run, as one thing changes at a time.

use super::{Channel, Micros, id};
use crate::spec::{
    Atom, Claim, Condition, Expectation, Formula, Hooks, Lookup, MemoryTest, MessageTest, Opaque,
    Passage, Tracker,
};
use crate::system::panics;
use crate::text::plain;
use crate::{Checkable, Node};
use stateright::actor::Envelope;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// What the conditions can see besides the nodes.
pub(super) struct Records<A: Checkable> {
    monitors: Vec<Arc<Hooks<A>>>,
    memories: Vec<Memory>,
    /// How many messages in flight pass each test.
    counts: Vec<(Arc<MessageTest<A>>, usize)>,
}

struct Memory {
    state: Opaque,
    /// Its last view of each node.
    views: Vec<Option<Opaque>>,
}

/// Follows one claim.
pub(super) struct Judge<A: Checkable> {
    condition: Option<Follower<A>>,
    premise: Option<Follower<A>>,
    expectation: Expectation,
    /// Since when each node's request has been waiting. That of a whole cluster stands as node 0's.
    pub waiting: BTreeMap<usize, Micros>,
    /// How many nodes there are, until it first looks at them all.
    unseen: Option<usize>,
    pub is_followed: bool,
    /// When the claim was last unmet, which is `Micros::MAX` while it is.
    pub unmet_at: Option<Micros>,
}

struct Follower<A: Checkable> {
    formula: Formula<Probe>,
    /// Each with what it last said.
    trackers: Vec<(Box<dyn Tracker<A>>, bool)>,
}

enum Probe {
    Nodes(usize),
    InFlight(usize),
    Monitor(usize, Arc<MemoryTest>),
}

impl<A: Checkable> Records<A> {
    /// With a judge for each claim.
    pub fn new(claims: &[Claim<A>], nodes: usize) -> (Self, Vec<Judge<A>>) {
        let mut this = Self { monitors: Vec::new(), memories: Vec::new(), counts: Vec::new() };
        let judges = claims.iter().map(|claim| {
            let [condition, premise] =
                [&claim.condition, &claim.premise].map(|it| Some(this.follower(it.as_ref()?)));
            // The others matter only towards the end of a run.
            let is_followed =
                matches!(claim.expectation, Expectation::Always | Expectation::LeadsTo { .. });
            let (expectation, waiting, unseen) = (claim.expectation, BTreeMap::new(), Some(nodes));
            Judge { condition, premise, expectation, waiting, unseen, is_followed, unmet_at: None }
        });
        let judges = judges.collect();
        let memory =
            |hooks: &Arc<Hooks<A>>| Memory { state: hooks.first.clone(), views: vec![None; nodes] };
        (Self { memories: this.monitors.iter().map(memory).collect(), ..this }, judges)
    }

    fn follower(&mut self, Condition(formula): &Condition<A>) -> Follower<A> {
        let mut trackers = Vec::new();
        let formula = formula.map(&mut |atom| match atom {
            Atom::Nodes(test) => {
                trackers.push((test.tracker(), false));
                Probe::Nodes(trackers.len() - 1)
            }
            Atom::InFlight(test) => {
                self.counts.push((test.clone(), 0));
                Probe::InFlight(self.counts.len() - 1)
            }
            Atom::Monitor(hooks, test) => {
                Probe::Monitor(hooks.place_in(&mut self.monitors), test.clone())
            }
        });
        Follower { formula, trackers }
    }

    pub fn has_monitors(&self) -> bool {
        !self.monitors.is_empty()
    }

    /// Notes that a message has entered the network, or with -1 that it has left.
    pub fn count(&mut self, channel: Channel, message: &A::Msg, change: isize) {
        for (test, count) in &mut self.counts {
            if judged(
                || format!("a condition panicked on {}", plain(message)),
                || test(envelope(channel, message)),
            ) {
                *count = count.saturating_add_signed(change);
            }
        }
    }

    pub fn show_message(&mut self, passage: Passage, envelope: Envelope<&A::Msg>) {
        for (hooks, Memory { state, .. }) in self.monitors.iter().zip(&mut self.memories) {
            let update = || hooks.on(passage, envelope)?(state, envelope);
            if let Some(next) = judged(|| panicked(state), update) {
                *state = next;
            }
        }
    }

    pub fn show_node(&mut self, node: &Node<A>) {
        for (hooks, Memory { state, views }) in self.monitors.iter().zip(&mut self.memories) {
            let Some((view, hook)) = &hooks.on_change else { continue };
            let update = || {
                let (view, last) = (Some(view(node)), &mut views[usize::from(node.id)]);
                (std::mem::replace(last, view) != *last)
                    .then(|| hook(state, node.id, last.as_ref()?))?
            };
            if let Some(next) = judged(|| panicked(state), update) {
                *state = next;
            }
        }
    }
}

/// Runs the user's `code`. If that panics, so does this, with what `culprit` says of it.
pub(super) fn judged<T>(culprit: impl FnOnce() -> String, code: impl FnOnce() -> T) -> T {
    panics::catch(code).unwrap_or_else(|panic| {
        std::panic::resume_unwind(Box::new(format!("{}: {panic}", culprit())))
    })
}

fn panicked(state: &Opaque) -> String {
    format!("a monitor panicked when it was {}", plain(state))
}

pub(super) fn envelope<M>(channel: Channel, msg: &M) -> Envelope<&M> {
    Envelope { src: id(channel.from), dst: id(channel.to), msg }
}

impl<A: Checkable> Follower<A> {
    fn holds(&mut self, changed: Range<usize>, node: Lookup<A>, records: &Records<A>) -> bool {
        for (tracker, holds) in self.trackers.iter_mut().filter(|_| !changed.is_empty()) {
            *holds = tracker.holds(changed.clone(), node);
        }
        self.formula.holds(&mut |probe| match probe {
            Probe::Nodes(tracker) => self.trackers[*tracker].1,
            Probe::InFlight(test) => records.counts[*test].1 > 0,
            Probe::Monitor(monitor, test) => test(&records.memories[*monitor].state),
        })
    }
}

impl<A: Checkable> Judge<A> {
    /// Whether the condition holds, or no request waits, now that only the `changed` nodes differ.
    pub fn is_met(
        &mut self,
        changed: Range<usize>,
        node: Lookup<A>,
        records: &Records<A>,
        now: Micros,
    ) -> bool {
        let changed = self.unseen.take().map_or(changed, |nodes| 0..nodes);
        let Self { condition: Some(condition), premise, waiting, .. } = self else { return true };
        let Some(premise) = premise else { return condition.holds(changed, node, records) };
        let mut follow =
            |who, changed: Range<usize>, node: Lookup<A>| match [&mut *premise, &mut *condition]
                .map(|it| it.holds(changed.clone(), node, records))
            {
                [_, true] => _ = waiting.remove(&who),
                [true, _] => _ = waiting.entry(who).or_insert(now),
                _ => {}
            };
        match self.expectation {
            Expectation::LeadsTo { is_for_each_node: true } => {
                changed.for_each(|who| follow(who, 0..1, &|_| node(who)))
            }
            _ => follow(0, changed, node),
        }
        self.waiting.is_empty()
    }
}
