//! The coordinator's record of who is up, and what each was told.

use super::overlay::Overlay;
use super::{Census, Msg, SuperPeer, Timer};
use crate::Elector;
use crate::protocols::{TIMEOUT, ids};
use stateright::actor::{Id, Out};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Hash, PartialEq)]
pub(super) struct Roster {
    /// The nodes that have neither reported nor gone silent since the coordinator took office.
    awaited: BTreeSet<Id>,
    /// The nodes that are up, with their assignments.
    present: BTreeMap<Id, Option<Id>>,
    /// Whether a node has come or gone since the last plan.
    pub needs_plan: bool,
}

impl Roster {
    /// Takes office: asks every other node to report, and watches it.
    pub fn call<E: Elector>(
        overlay: &Overlay,
        id: Id,
        assigned: Option<Id>,
        o: &mut Out<SuperPeer<E>>,
    ) -> Self {
        let awaited: BTreeSet<_> = overlay.ids().filter(|&node| node != id).collect();
        for &node in &awaited {
            o.send(node, Msg::RollCall);
            o.set_timer(Timer::NodeSilent(node), TIMEOUT);
        }
        Self { awaited, present: [(id, assigned)].into(), needs_plan: true }
    }

    pub fn settled<E: Elector>(plan: &[Id], id: Id, o: &mut Out<SuperPeer<E>>) -> Self {
        let others = ids(0..plan.len()).filter(|&node| node != id);
        others.for_each(|node| o.set_timer(Timer::NodeSilent(node), TIMEOUT));
        let present = ids(0..plan.len()).zip(plan.iter().copied().map(Some)).collect();
        Self { awaited: BTreeSet::new(), present, needs_plan: false }
    }

    /// Leaves office.
    pub fn close<E: Elector>(self, o: &mut Out<SuperPeer<E>>) {
        let watched = self.awaited.into_iter().chain(self.present.into_keys());
        watched.for_each(|node| o.cancel_timer(Timer::NodeSilent(node)));
    }

    pub fn enrol<E: Elector>(&mut self, node: Id, reported: Option<Id>, o: &mut Out<SuperPeer<E>>) {
        match self.present.get(&node) {
            // It has restarted, or obeyed another coordinator for a while.
            Some(&Some(assigned)) if reported != Some(assigned) => {
                o.send(node, Msg::Assign(assigned));
            }
            Some(&known) if known == reported => {}
            _ => {
                self.awaited.remove(&node);
                self.present.insert(node, reported);
                self.needs_plan = true;
                o.set_timer(Timer::NodeSilent(node), TIMEOUT);
            }
        }
    }

    pub fn strike_off(&mut self, node: Id) {
        self.awaited.remove(&node);
        self.present.remove(&node);
        self.needs_plan = true;
    }

    /// Plans if that is due, tells the nodes that must move, and returns `id`'s own assignment.
    pub fn update_plan<E: Elector>(
        &mut self,
        plan: impl FnOnce(&Census) -> Vec<Id>,
        id: Id,
        o: &mut Out<SuperPeer<E>>,
    ) -> Option<Id> {
        if self.needs_plan && self.awaited.is_empty() {
            self.needs_plan = false;
            let census: Vec<_> = self.present.iter().map(|(&node, &host)| (node, host)).collect();
            for ((&node, assigned), host) in self.present.iter_mut().zip(plan(&census)) {
                if assigned.replace(host) != Some(host) && node != id {
                    o.send(node, Msg::Assign(host));
                }
            }
        }
        self.present[&id]
    }
}
