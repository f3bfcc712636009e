//! What is due to happen, earliest first.

use super::Micros;
use std::collections::VecDeque;

const DIGIT_BITS: u32 = 6;
const SLOTS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = Micros::BITS.div_ceil(DIGIT_BITS) as usize;

/// A hierarchical timing wheel (Varghese and Lauck, 1987). Unlike a heap's, its cost per item does
/// not grow with the number waiting. Items due at the same time leave in the order they came.
///
/// An item waits on the level of the highest digit in which its time differs from the present.
pub(super) struct Agenda<T> {
    now: Micros,
    /// One bit for each slot that holds anything.
    occupied: [u64; LEVELS],
    slots: Vec<VecDeque<(Micros, T)>>,
}

impl<T> Agenda<T> {
    pub fn new() -> Self {
        let slots = std::iter::repeat_with(VecDeque::new).take(LEVELS * SLOTS).collect();
        Self { now: 0, occupied: [0; LEVELS], slots }
    }

    /// `at` is no earlier than the last item taken.
    pub fn push(&mut self, at: Micros, item: T) {
        self.occupy(at).push_back((at, item));
    }

    /// Adds an item that comes before all others.
    pub fn push_next(&mut self, item: T) {
        let now = self.now;
        self.occupy(now).push_front((now, item));
    }

    fn occupy(&mut self, at: Micros) -> &mut VecDeque<(Micros, T)> {
        debug_assert!(at >= self.now);
        let level = ((at ^ self.now) | 1).ilog2() / DIGIT_BITS;
        let digit = (at >> (level * DIGIT_BITS)) as usize % SLOTS;
        self.occupied[level as usize] |= 1 << digit;
        &mut self.slots[level as usize * SLOTS + digit]
    }

    pub fn pop(&mut self) -> Option<(Micros, T)> {
        loop {
            let level = self.occupied.iter().position(|&slots| slots != 0)?;
            let digit = self.occupied[level].trailing_zeros() as usize;
            let index = level * SLOTS + digit;
            if level == 0 || self.slots[index].len() <= 1 {
                let first = self.slots[index].pop_front();
                if self.slots[index].is_empty() {
                    self.occupied[level] &= !(1 << digit);
                }
                let Some((at, item)) = first else { continue };
                self.now = at;
                return Some((at, item));
            }
            let mut slot = std::mem::take(&mut self.slots[index]);
            self.occupied[level] &= !(1 << digit);
            self.now = slot.iter().map(|&(at, _)| at).min().unwrap_or(self.now);
            slot.drain(..).for_each(|(at, item)| self.push(at, item));
            // A burst passes through every slot in turn, so none may keep the room that it took.
            if slot.capacity() <= 1024 {
                self.slots[index] = slot;
            }
        }
    }

    /// The other items that are due at the same time as the last one taken.
    pub fn due_now(&self) -> impl Iterator<Item = &T> {
        self.slots[self.now as usize % SLOTS].iter().map(|(_, item)| item)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        self.slots.iter_mut().for_each(|slot| slot.retain(|(_, item)| keep(item)));
    }

    /// In no order, except among items that are due at the same time.
    pub fn iter(&self) -> impl Iterator<Item = &(Micros, T)> {
        self.slots.iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};
    use std::collections::BTreeSet;

    #[test]
    fn items_leave_as_from_a_sorted_set() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let (mut agenda, mut twin, mut now) = (Agenda::new(), BTreeSet::new(), 0);
        for item in 1..100_000_i64 {
            match rng.random_range(0..1000) {
                0 => {
                    agenda.retain(|item| item % 3 != 0);
                    twin.retain(|(_, item)| item % 3 != 0);
                }
                1..20 => {
                    agenda.push_next(-item);
                    twin.insert((now, -item));
                }
                20..520 => {
                    let bits = rng.random_range(0..40);
                    let at = now + rng.random_range(0..1 << bits);
                    agenda.push(at, item);
                    twin.insert((at, item));
                }
                _ => {
                    let first = twin.pop_first();
                    assert_eq!(agenda.pop(), first);
                    now = first.map_or(now, |(at, _)| at);
                }
            }
        }
        assert!(std::iter::from_fn(|| agenda.pop()).eq(twin));
    }
}
