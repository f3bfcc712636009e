//! Choosing a layout by trying several. The best can be a hundred times faster than its own reverse.
//!
//! One attempt leads, and the others repeat its rounds some way behind, so a small model is finished
//! before they have cost anything. One that finds clearly more states in the same rounds takes over.

use super::attempt::Attempt;
use super::forest::Stoppable;
use super::layout::{Order, Wiring};
use crate::Limit;
use crate::check::limits::Guard;
use crate::system::rules::Rules;
use indexmap::IndexSet;
use num_bigint::BigUint;

/// The leader stays this many times the effort ahead.
const HEAD_START: u64 = 4;
/// A rival takes over if it finds this many times more states, since the leader's work is then lost.
const CLEAR_LEAD: u8 = 2;
/// A rival that has not taken over after a round of this size is given up.
const LAST_ROUND: u64 = 1 << 17;
/// Before that, it is given up once the leader has found this many times more states.
const HOPELESS_LEAD: u8 = 3;

pub(super) struct Race {
    wiring: Wiring,
    /// The leader first.
    attempts: Vec<Attempt>,
    /// The effort of each round, down to one that no attempt has had yet.
    rounds: Vec<u64>,
    has_mirror: bool,
    collect_at: u64,
    guard: Guard,
}

impl Race {
    pub fn new(first_round: u64, collect_at: u64, guard: Guard) -> Self {
        let (wiring, attempts, rounds) = (Wiring::default(), Vec::new(), vec![first_round]);
        Self { wiring, attempts, rounds, has_mirror: false, collect_at, guard }
    }

    pub fn leader(&mut self) -> &mut Attempt {
        &mut self.attempts[0]
    }

    pub fn is_complete(&self) -> bool {
        self.attempts.first().is_some_and(Attempt::is_complete)
    }

    /// The effort of the leader's next round.
    pub fn effort(&self) -> u64 {
        self.rounds[self.attempts.first().map_or(0, |leader| leader.counts.len())]
    }

    /// Gives the leader a round, and before it the rivals those that they are owed. Returns the work done.
    pub fn round(&mut self, rules: &mut Rules) -> Stoppable<u64> {
        if self.is_complete() {
            return Ok(0);
        } else if self.wiring.update(rules) || self.attempts.is_empty() {
            if !self.wiring.fits_levels() {
                return Err(self.guard.stop(Limit::Values));
            }
            self.restart(rules);
        }
        let mut spent = 0;
        loop {
            if self.owed().is_none() {
                self.judge();
                self.enter_mirror(rules);
            }
            let index = self.owed().unwrap_or(0);
            let attempt = &mut self.attempts[index];
            let (before, effort) = (attempt.work(), self.rounds[attempt.counts.len()]);
            let is_over = attempt.advance(rules, effort)?;
            spent += attempt.work() - before;
            // A round after a new channel was found is repeated as it was.
            let growth = if is_over {
                1
            } else if attempt.work_per_state() == 0 {
                4
            } else {
                2
            };
            if attempt.counts.len() == self.rounds.len() {
                self.rounds.push(effort.saturating_mul(growth));
            }
            if is_over {
                // It has either finished, or found a channel that every layout lacks.
                self.attempts.swap(0, index);
                self.attempts.truncate(1);
            }
            if is_over || index == 0 {
                return Ok(spent);
            }
        }
    }

    fn enter(&mut self, rules: &Rules, order: Order) {
        self.attempts.push(Attempt::new(rules, &self.wiring, order, &self.guard, self.collect_at));
    }

    /// Begins again, with every channel that the steps have come to use.
    fn restart(&mut self, rules: &Rules) {
        self.rounds = vec![self.effort()];
        let mut orders: IndexSet<_> = self.attempts.drain(..).take(1).map(|it| it.order).collect();
        if orders.is_empty() || self.rounds[0] <= LAST_ROUND {
            orders.extend(self.wiring.orders(rules));
            self.has_mirror = false;
        }
        orders.into_iter().for_each(|order| self.enter(rules, order));
    }

    /// Once the order of the nodes is settled and the model has proved large, its mirror image has a try.
    fn enter_mirror(&mut self, rules: &Rules) {
        if let [leader] = &self.attempts[..]
            && self.spent_by(leader.counts.len()) >= HEAD_START * LAST_ROUND
            && !std::mem::replace(&mut self.has_mirror, true)
            && let Some(order) = self.wiring.mirror(&leader.order)
        {
            self.enter(rules, order);
        }
    }

    fn spent_by(&self, rounds: usize) -> u64 {
        self.rounds[..rounds].iter().fold(0, |sum, &it| sum.saturating_add(it))
    }

    /// A rival that has fallen more than the head start behind.
    fn owed(&self) -> Option<usize> {
        let lead = self.attempts[0].counts.len();
        self.attempts.iter().map(|attempt| attempt.counts.len()).position(|done| {
            done < lead && self.spent_by(done + 1) <= self.spent_by(lead) / HEAD_START
        })
    }

    fn judge(&mut self) {
        for rival in 1..self.attempts.len() {
            if let Some((_, [ours, theirs])) = self.compare(rival)
                && theirs > &(ours * CLEAR_LEAD)
            {
                self.attempts.swap(0, rival);
            }
        }
        for rival in (1..self.attempts.len()).rev() {
            // A former leader costs nothing while it is ahead, and its later rounds may yet prove better.
            if let Some((effort, [ours, theirs])) = self.compare(rival)
                && self.attempts[rival].counts.len() <= self.attempts[0].counts.len()
                && (effort >= LAST_ROUND || &(theirs * HOPELESS_LEAD) < ours)
            {
                self.attempts.remove(rival);
            }
        }
    }

    /// The last round that both the leader and `rival` have had, and how many states each had then.
    fn compare(&self, rival: usize) -> Option<(u64, [&BigUint; 2])> {
        let [ours, theirs] = [0, rival].map(|index| &self.attempts[index].counts);
        let round = ours.len().min(theirs.len()).checked_sub(1)?;
        Some((self.rounds[round], [&ours[round], &theirs[round]]))
    }
}
