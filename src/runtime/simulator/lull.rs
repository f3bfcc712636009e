//! Ending a run in which only heartbeats go on.

use super::Micros;
use super::world::{Due, World};
use crate::Checkable;

/// How many of its longest timers a protocol has, to turn its heartbeats into a repair.
const PATIENCE: Micros = 4;

impl<A: Checkable> World<'_, A> {
    /// Gives the run a horizon once it has long had no traffic, and has no fault to come. From then on
    /// the liveness conditions are followed, since they must keep holding until the end.
    pub fn heed_lull(&mut self, next: &Due<A>, at: Micros) {
        let lull = at - self.stirred_at - PATIENCE * self.longest_timer;
        if lull <= 2 * self.cast.longest_delay
            || self.horizon.is_some()
            || self.cast.protocol.traffic.is_none()
        {
            return;
        }
        let is_fault = |due: &Due<A>| due.is_fault() && !self.is_stale(due);
        if is_fault(next) || self.agenda.iter().any(|(_, due)| is_fault(due)) {
            self.stirred_at = at;
            return;
        }
        self.horizon = Some(at + 2 * self.longest_timer);
        self.judges.iter_mut().for_each(|judge| judge.is_followed = true);
        self.judge(0..0);
    }
}
