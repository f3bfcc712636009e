//! A node that stands still, while what is due at it piles up.

use super::NodeIx;
use super::world::{Due, World};
use crate::{Checkable, Event, Timeout};
use rand::RngExt;

impl<A: Checkable> World<'_, A> {
    pub fn pause(&mut self, node: NodeIx) {
        self.begin_fault(|| Event::Pause { node: node as usize });
        self.network.pauses[node as usize].begin(self.now);
        self.wake_watches();
        self.end_step(0..0);
    }

    pub fn resume(&mut self, node: NodeIx) {
        self.begin_step(|| Event::Resume { node: node as usize });
        let since = self.network.pauses[node as usize].last_start();
        self.end_pause(node);
        self.resume_watches(node, since);
        self.end_step(0..0);
    }

    /// Makes all that has waited for `node` due at once: its messages in order, and the rest anywhere
    /// among them.
    pub fn end_pause(&mut self, node: NodeIx) {
        self.network.pauses[node as usize].end(self.now, self.step);
        let waiting = self.backlog.extract_if(.., |(at, _)| *at == node).map(|(_, due)| due);
        let (mut order, others): (Vec<_>, Vec<_>) =
            waiting.partition(|due| matches!(due, Due::Message { .. }));
        others
            .into_iter()
            .for_each(|due| order.insert(self.rng.random_range(0..=order.len()), due));
        order.into_iter().rev().for_each(|due| self.agenda.push_next(due));
    }

    /// The paused node for which `due` has to wait, if any.
    pub fn holder(&self, due: &Due<A>) -> Option<NodeIx> {
        let is_deadline = |node: NodeIx, timer: &A::Timer| {
            self.hosts[node as usize].timers[timer].timeout == Timeout::Deadline
        };
        match *due {
            _ if self.cast.scenario.pauses == 0 => None,
            Due::Message { channel, .. } => Some(channel.to),
            Due::Timer { node, ref timer, .. } if !is_deadline(node, timer) => Some(node),
            Due::Choice { node, .. } => Some(node),
            _ => None,
        }
        .filter(|&node| self.network.is_paused(node))
    }
}
