//! The transportation problem: put each row in one of the slots it is offered, at the least total
//! cost, with no slot over capacity.
//!
//! Each slot has a price, and each row always sits where cost plus price is least. Rows shift
//! along shortest paths until no slot overflows and only full slots have a price, which proves
//! the result optimal. Paths run over slots rather than rows, and prices from a similar problem
//! leave few rows to shift.

use super::problem::TOLERANCE;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A slot that a row may take, and what it costs there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    pub slot: usize,
    pub cost: f64,
}

/// The offers of every row.
#[derive(Default)]
pub(super) struct Offers {
    ends: Vec<usize>,
    offers: Vec<Offer>,
}

impl Offers {
    /// Offers every slot to every row, at no cost yet.
    pub fn complete(rows: usize, slots: usize) -> Self {
        let mut offers = Vec::with_capacity(rows * slots);
        (0..rows).for_each(|_| offers.extend((0..slots).map(|slot| Offer { slot, cost: 0.0 })));
        Self { ends: (1..=rows).map(|row| row * slots).collect(), offers }
    }

    /// Each row's cost for `slot`, among the `slots` of a complete table.
    pub fn column_mut(&mut self, slot: usize, slots: usize) -> impl Iterator<Item = &mut f64> {
        self.offers.chunks_exact_mut(slots).map(move |row| &mut row[slot].cost)
    }

    /// Adds a row, whose offers must be for distinct slots.
    pub fn push(&mut self, offers: impl IntoIterator<Item = Offer>) {
        self.offers.extend(offers);
        self.ends.push(self.offers.len());
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[Offer] {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.offers[start..self.ends[row]]
    }

    pub fn len(&self) -> usize {
        self.offers.len()
    }

    #[inline]
    pub fn cost(&self, row: usize, slot: usize) -> Option<f64> {
        find(self.row(row), slot, |offer| offer.slot).map(|at| self.row(row)[at].cost)
    }

    /// The cost of `row` in the slot that it holds.
    #[inline]
    pub fn held(&self, row: usize, slot: usize) -> f64 {
        self.cost(row, slot).expect("a row is offered the slot that it holds")
    }
}

/// Finds the item for `slot`, at once if every slot has an item and they are in order.
#[inline]
fn find<T>(items: &[T], slot: usize, slot_of: impl Fn(&T) -> usize) -> Option<usize> {
    if items.get(slot).is_some_and(|item| slot_of(item) == slot) {
        return Some(slot);
    }
    items.iter().position(|item| slot_of(item) == slot)
}

/// An index with a value, ordered so that a [`BinaryHeap`] yields the least value first.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct Ranked(Reverse<(i64, usize)>);

impl Ranked {
    fn new(value: f64, index: usize) -> Self {
        Self(Reverse((Self::flip(value.to_bits() as i64), index)))
    }

    fn get(self) -> (f64, usize) {
        let Reverse((bits, index)) = self.0;
        (f64::from_bits(Self::flip(bits) as u64), index)
    }

    /// Maps the bits of floats to integers in the same order, and back.
    fn flip(bits: i64) -> i64 {
        if bits < 0 { bits ^ i64::MAX } else { bits }
    }
}

/// The cheapest way to shift one row from some slot to the slot `to`.
struct Exit {
    to: usize,
    /// What the shift adds to the cost. If `row` has left, this is only a lower bound.
    extra: f64,
    row: usize,
    /// Every row that could shift, listed the first time that a second one is needed.
    queue: Option<BinaryHeap<Ranked>>,
}

/// The last step of a shortest path.
#[derive(Clone, Copy)]
struct Step {
    from: usize,
    row: usize,
}

#[derive(Default)]
struct Slot {
    load: usize,
    /// The rows here, and some that have left.
    rows: Vec<usize>,
    /// Listed when a path first passes through.
    exits: Option<Vec<Exit>>,
}

struct Solver<'a> {
    offers: &'a Offers,
    capacities: &'a [usize],
    slot_of: &'a mut [usize],
    prices: &'a mut [f64],
    slots: Vec<Slot>,
    /// The state of Dijkstra's algorithm.
    distances: Vec<f64>,
    steps: Vec<Option<Step>>,
    reached: Vec<usize>,
    frontier: BinaryHeap<Ranked>,
    /// Scratch space of `list_exits`, all infinite between calls.
    cheapest: Vec<(f64, usize)>,
    work: usize,
}

/// Turns `slot_of` from any assignment within the capacity into the cheapest, and `prices` from
/// any guess into the proof. Each row must be offered the slot that it starts in, and stays there
/// on a tie. Returns roughly how many offers were read.
pub(super) fn solve(
    offers: &Offers,
    capacities: &[usize],
    slot_of: &mut [usize],
    prices: &mut [f64],
) -> usize {
    let count = prices.len();
    let mut slots: Vec<Slot> = std::iter::repeat_with(Slot::default).take(count).collect();
    for (row, slot) in slot_of.iter_mut().enumerate() {
        let mut least = (offers.held(row, *slot) + prices[*slot]) * (1.0 - TOLERANCE);
        for offer in offers.row(row) {
            if offer.cost + prices[offer.slot] < least {
                (least, *slot) = (offer.cost + prices[offer.slot], offer.slot);
            }
        }
        slots[*slot].load += 1;
    }
    slots.iter_mut().for_each(|slot| slot.rows.reserve(slot.load));
    slot_of.iter().enumerate().for_each(|(row, &slot)| slots[slot].rows.push(row));
    let mut solver = Solver {
        offers,
        capacities,
        slot_of,
        prices,
        slots,
        distances: vec![f64::INFINITY; count],
        steps: vec![None; count],
        reached: Vec::new(),
        frontier: BinaryHeap::new(),
        cheapest: vec![(f64::INFINITY, 0); count],
        work: offers.len(),
    };
    for (slot, &capacity) in capacities.iter().enumerate() {
        while solver.slots[slot].load > capacity {
            solver.relieve(slot);
        }
    }
    while (0..count).any(|slot| solver.is_overpriced(slot)) {
        solver.fill_overpriced();
    }
    solver.work
}

impl Solver<'_> {
    fn has_room(&self, slot: usize) -> bool {
        self.slots[slot].load < self.capacities[slot]
    }

    fn is_overpriced(&self, slot: usize) -> bool {
        self.prices[slot] > 0.0 && self.has_room(slot)
    }

    /// Passes one row's worth of load from `crowded` to the nearest slot with room.
    fn relieve(&mut self, crowded: usize) {
        self.reach(crowded, 0.0, None);
        let (mut nearest, mut target) = (f64::INFINITY, None);
        while let Some(slot) = self.next_within(nearest) {
            self.scan(slot, &mut nearest, |solver, to| {
                solver.has_room(to).then(|| target = Some(to)).is_some()
            });
        }
        for &slot in &self.reached {
            self.prices[slot] += (nearest - self.distances[slot]).max(0.0);
        }
        self.shift_towards(target.expect("the first assignment shows that there is room"));
        self.forget_paths();
    }

    /// Lowers every price as far as the assignment allows, then draws a row into each slot that
    /// still has both room and a price.
    fn fill_overpriced(&mut self) {
        let count = self.slots.len();
        for slot in 0..count {
            self.reach(slot, self.prices[slot], None);
        }
        // Distances only fall from here, so no path beyond the highest price matters.
        let mut highest = self.prices.iter().copied().fold(0.0, f64::max);
        while let Some(slot) = self.next_within(highest) {
            self.scan(slot, &mut highest, |_, _| false);
        }
        for (price, distance) in self.prices.iter_mut().zip(&self.distances) {
            *price -= distance;
        }
        for slot in 0..count {
            // An earlier shift may have taken a row that this path counts on.
            let mut path = std::iter::successors(self.steps[slot], |step| self.steps[step.from]);
            if self.is_overpriced(slot) && path.all(|step| self.slot_of[step.row] == step.from) {
                self.shift_towards(slot);
            }
        }
        self.forget_paths();
    }

    fn reach(&mut self, slot: usize, distance: f64, step: Option<Step>) {
        if self.distances[slot] == f64::INFINITY {
            self.reached.push(slot);
        }
        (self.distances[slot], self.steps[slot]) = (distance, step);
        self.frontier.push(Ranked::new(distance, slot));
        self.work += 4;
    }

    /// The nearest slot not yet scanned, if it is nearer than `limit`.
    fn next_within(&mut self, limit: f64) -> Option<usize> {
        loop {
            let (distance, slot) = self.frontier.pop()?.get();
            if distance == self.distances[slot] {
                return (distance < limit).then_some(slot);
            }
        }
    }

    fn forget_paths(&mut self) {
        self.frontier.clear();
        self.reached.drain(..).for_each(|slot| self.distances[slot] = f64::INFINITY);
    }

    /// Follows the exits of `from` that stay below `limit`, which falls to each goal reached.
    fn scan(
        &mut self,
        from: usize,
        limit: &mut f64,
        mut is_goal: impl FnMut(&Self, usize) -> bool,
    ) {
        let mut exits = self.slots[from].exits.take().unwrap_or_else(|| self.list_exits(from));
        let (start, price) = (self.distances[from], self.prices[from]);
        for exit in &mut exits {
            let bound = self.distances[exit.to].min(*limit);
            let markup = self.prices[exit.to] - price;
            // Only rounding can make a step negative.
            let distance = |exit: &Exit| start + (exit.extra + markup).max(0.0);
            if distance(exit) < bound && self.slot_of[exit.row] != from {
                self.renew(from, exit);
            }
            if distance(exit) < bound {
                self.reach(exit.to, distance(exit), Some(Step { from, row: exit.row }));
                if is_goal(self, exit.to) {
                    *limit = distance(exit);
                }
            }
        }
        self.work += exits.len();
        self.slots[from].exits = Some(exits);
    }

    fn list_exits(&mut self, from: usize) -> Vec<Exit> {
        let mut targets = Vec::new();
        for &row in self.slots[from].rows.iter().filter(|&&row| self.slot_of[row] == from) {
            let here = self.offers.held(row, from);
            for offer in self.offers.row(row) {
                let cheapest = &mut self.cheapest[offer.slot];
                if offer.cost - here < cheapest.0 {
                    if cheapest.0 == f64::INFINITY {
                        targets.push(offer.slot);
                    }
                    *cheapest = (offer.cost - here, row);
                }
            }
            self.work += self.offers.row(row).len();
        }
        let exit = |to: usize| {
            let (extra, row) = std::mem::replace(&mut self.cheapest[to], (f64::INFINITY, 0));
            Exit { to, extra, row, queue: None }
        };
        targets.into_iter().map(exit).collect()
    }

    /// Finds the cheapest row for an exit whose row has left.
    fn renew(&mut self, from: usize, exit: &mut Exit) {
        let queue = exit.queue.get_or_insert_with(|| {
            let rows = &self.slots[from].rows;
            self.work += rows.len();
            let ranked = |&row: &usize| {
                let extra = self.offers.cost(row, exit.to)? - self.offers.held(row, from);
                Some(Ranked::new(extra, row))
            };
            let mut queue = Vec::with_capacity(rows.len());
            queue.extend(rows.iter().filter(|&&row| self.slot_of[row] == from).filter_map(ranked));
            queue.into()
        });
        while queue.peek().is_some_and(|first| self.slot_of[first.get().1] != from) {
            queue.pop();
        }
        (exit.extra, exit.row) = queue.peek().map_or((f64::INFINITY, 0), |first| first.get());
    }

    /// Shifts one row over each step of the shortest path that ends at `slot`.
    fn shift_towards(&mut self, mut slot: usize) {
        while let Some(Step { from, row }) = self.steps[slot] {
            self.slots[from].load -= 1;
            self.admit(row, slot);
            slot = from;
        }
    }

    fn admit(&mut self, row: usize, slot: usize) {
        self.slot_of[row] = slot;
        let Slot { load, rows, exits } = &mut self.slots[slot];
        *load += 1;
        rows.push(row);
        let Some(exits) = exits else { return };
        let here = self.offers.held(row, slot);
        for offer in self.offers.row(row) {
            let extra = offer.cost - here;
            let Some(at) = find(exits, offer.slot, |exit| exit.to) else {
                exits.push(Exit { to: offer.slot, extra, row, queue: None });
                continue;
            };
            let exit = &mut exits[at];
            if let Some(queue) = &mut exit.queue {
                queue.push(Ranked::new(extra, row));
            }
            if extra < exit.extra {
                (exit.extra, exit.row) = (extra, row);
            }
        }
        self.work += 4 * self.offers.row(row).len();
    }
}
