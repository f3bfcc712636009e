//! Monitors, each in a slot of its own. A step that one can see has an operation on that slot, which
//! is worked out for each state of the monitor that it meets.

use super::handlers::id;
use super::local::{LocalId, Status, ValueId};
use super::numbering::{Numbering, Sameness};
use super::op::Op;
use super::panics;
use super::reactions::{Ops, Reaction};
use super::row::Row;
use super::rules::Rules;
use super::slot::{MessageId, NodeIx, Slot, Symbol};
use super::step::Cause;
use crate::spec::{Opaque, Passage};
use crate::text::plain;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stateright::actor::Id;

/// What a monitor can see.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum Sight {
    /// From one id to another.
    Message(Passage, [Id; 2], MessageId),
    View(NodeIx, ValueId),
}

pub(crate) type Update = Box<dyn Fn(&Opaque) -> Option<Opaque> + Send>;

pub(crate) struct Memories {
    /// The states met so far. Number 0 is the first.
    pub states: Numbering<Opaque>,
    /// All that some step shows it, in order.
    scenes: IndexMap<Vec<Sight>, Vec<Update>, FxBuildHasher>,
    pub(super) after: FxHashMap<(Symbol, u32), Symbol>,
}

impl Memories {
    pub fn new(first: Opaque) -> Self {
        let mut states = Numbering::new();
        states.number(first, Sameness::Whole(0), false);
        Self { states, scenes: IndexMap::default(), after: FxHashMap::default() }
    }

    pub fn bytes(&self) -> usize {
        self.states.bytes + self.scenes.len() * 160 + self.after.capacity() * 13
    }

    /// See [`Op::Observe`].
    #[inline(never)]
    pub fn observe(&mut self, state: Symbol, scene: u32) -> Symbol {
        *self.after.entry((state, scene)).or_insert_with(|| {
            let (before, updates) = (self.states.get(state), &self.scenes[scene as usize]);
            let update = |so_far: Option<Opaque>, update: &Update| {
                let before = so_far.as_ref().unwrap_or(before);
                if before.breakage().is_some() {
                    return so_far;
                }
                let broken = |panic| {
                    let words =
                        format!("a monitor panicked when it was {}: {panic}", plain(before));
                    Some(Opaque::broken(words))
                };
                panics::catch(|| update(before)).unwrap_or_else(broken).or(so_far)
            };
            let after = updates.iter().fold(None, update);
            after.map_or(state, |after| self.states.number(after, Sameness::Whole(0), false))
        })
    }
}

impl Rules {
    /// The state of a monitor in `row`, in words.
    pub fn memory(&self, monitor: usize, row: &Row) -> String {
        let states = &self.locals.monitors[monitor].states;
        row.word(Slot::Monitor(monitor as u16)).map(|state| plain(states.get(state))).collect()
    }

    /// Adds to `ops` what the monitors see of a `reaction`. The start has no cause.
    pub(super) fn observe(
        &mut self,
        cause: Option<(Cause, LocalId)>,
        reaction: &Reaction,
        ops: &mut Ops,
    ) {
        if self.locals.monitors.is_empty()
            || reaction.local == LocalId::BEYOND_BOUND
            || matches!(self.locals[reaction.local].status, Status::Panicked(_))
        {
            return;
        }
        let passage = if reaction.is_idle { Passage::Ignored } else { Passage::Received };
        let delivery = match cause {
            Some((Cause::Deliver(channel, message), _)) => {
                Some(Sight::Message(passage, [channel.from, channel.to].map(id), message))
            }
            _ => None,
        };
        let sends = reaction
            .sends()
            .map(|(to, message)| Sight::Message(Passage::Sent, [id(reaction.node), to], message));
        let messages: Vec<_> = delivery.into_iter().chain(sends).collect();
        for monitor in 0..self.locals.monitors.len() {
            let [before, after] = [cause.map(|(_, before)| before), Some(reaction.local)]
                .map(|local| self.handlers.view(monitor, &self.locals[local?]));
            let change =
                after.filter(|_| after != before).map(|view| Sight::View(reaction.node, view));
            let seen = messages.iter().copied().chain(change);
            let (sights, updates): (Vec<_>, Vec<_>) = seen
                .filter_map(|sight| Some((sight, self.handlers.update(monitor, sight)?)))
                .unzip();
            if !sights.is_empty() {
                let scene =
                    self.locals.monitors[monitor].scenes.insert_full(sights, updates).0 as u32;
                let monitor = monitor as u16;
                ops.push((Slot::Monitor(monitor), Op::Observe { monitor, scene }));
            }
        }
    }
}
