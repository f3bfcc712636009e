//! Saturation (Ciardo, Lüttgen and Siminiceanu, 2001).
//!
//! Each node is closed under the steps that start on its level before any node above uses it. The
//! diagrams on the way then stay close to the final one in size, where those of a breadth-first
//! search do not.
//!
//! The same goes inside a queue. A step that starts by appending does not care what is queued ahead,
//! so the rest of every queue is closed under such steps first, once for all that can come before it.

use super::Engine;
use super::cache::{Key, Tag};
use super::forest::{Closure, Edge, Level, Set, Stoppable};
use super::relation::Relation;
use crate::system::slot::Slot;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The edges of a node that is being closed, which fire in sweeps.
///
/// Symbols are numbered as they are found, so most steps lead to a later edge. That gathers all that the
/// earlier ones bring, and fires once for it.
#[derive(Default)]
struct Agenda {
    /// In order of symbol, each with what has joined it since it last fired.
    edges: SmallVec<[(Edge, Set); 16]>,
    /// Where the sweep goes on.
    next: usize,
    needs_another_sweep: bool,
}

impl Agenda {
    /// A sweep turns back by up to so many edges, so that a short loop comes to rest before what follows it
    /// fires. To turn back further would run through a counter again for each value that it is reset from.
    const SHORT_LOOP: usize = 8;

    /// The next edge that is due, with only what has joined it.
    fn pop(&mut self) -> Option<Edge> {
        loop {
            if self.next == self.edges.len() && std::mem::take(&mut self.needs_another_sweep) {
                self.next = 0;
            }
            let (edge, due) = self.edges.get_mut(self.next)?;
            self.next += 1;
            if *due != Set::EMPTY {
                return Some(Edge { child: std::mem::replace(due, Set::EMPTY), ..*edge });
            }
        }
    }

    fn note_due(&mut self, place: usize) {
        if place + Self::SHORT_LOOP < self.next {
            self.needs_another_sweep = true;
        } else {
            self.next = self.next.min(place);
        }
    }
}

impl Engine<'_> {
    /// Everything that can be reached from `set`. After a pause, it is only part of that.
    pub fn reach(&mut self, set: Set) -> Stoppable {
        self.saturate_bottom_up(set, false, &mut FxHashMap::default())
    }

    /// Runs `search` with saturation closing under the `kept` steps, and no longer under the `dropped` ones.
    pub fn saturating_under<T>(
        &mut self,
        [kept, dropped]: [Relation; 2],
        search: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let all = std::mem::replace(&mut self.known.all, kept);
        self.known.narrowed_levels = self.relations.deepest_start(dropped).map_or(0, |it| it + 1);
        let found = search(self);
        (self.known.all, self.known.narrowed_levels) = (all, 0);
        found
    }

    /// Results under fewer steps are kept apart, except on the levels below all that were dropped.
    #[inline(always)]
    pub fn saturation_key(&self, tag: Tag, set: Set, operand: u32) -> Key {
        let is_narrowed = self.forest.level(set) < self.known.narrowed_levels;
        Key::new(tag, set, if is_narrowed { Set::END } else { Set::EMPTY }, operand)
    }

    fn saturate_bottom_up(
        &mut self,
        set: Set,
        is_mid_queue: bool,
        memo: &mut FxHashMap<(Set, bool), Set>,
    ) -> Stoppable {
        if self.forest.is(set, Closure::Saturated) || self.is_paused() {
            return Ok(set);
        } else if let Some(&known) = memo.get(&(set, is_mid_queue)) {
            return Ok(known);
        }
        let node = self.map(set, |engine, level, Edge { symbol, child }| {
            engine.saturate_bottom_up(child, engine.forest.stays(level, symbol), memo)
        })?;
        let node = if is_mid_queue { node } else { self.saturate(node)? };
        memo.insert((set, is_mid_queue), node);
        Ok(node)
    }

    /// Closes a node, whose lower levels are closed already, under the steps that start on its level.
    pub fn saturate(&mut self, set: Set) -> Stoppable {
        if self.forest.is(set, Closure::Saturated) {
            return Ok(set);
        }
        let key = self.saturation_key(Tag::Saturate, set, 0);
        if let Some(known) = self.forest.cache.get(key) {
            return Ok(known);
        }
        let result = self.close(set, self.queue_limit, Closure::Saturated)?;
        if !self.is_paused() {
            self.forest.mark(result, Closure::Saturated);
            if result != set {
                self.forest.cache.put(key, result);
            }
        }
        Ok(result)
    }

    /// Closes the rest of a queue, which has `room` for that many messages, under appending.
    ///
    /// Say that the sender, on a lower level, can append C once, and the queues are AB and B. Both
    /// end in the same node, the empty rest. Closing that node gives {empty, C}, and so ABC and BC
    /// at once. Firing at the front would have had to walk down each queue in turn.
    fn saturate_rest(&mut self, set: Set, room: u32) -> Stoppable {
        let has_appends = self
            .relations
            .group(self.known.all, self.forest.level(set))
            .is_some_and(|it| it.has_appends());
        if !has_appends || self.forest.is(set, Closure::Appended) || self.is_paused() {
            return self.within(set, room);
        }
        // Only a result that ran out of room depends on how much there was.
        let [unlimited, limited] =
            [0, room + 1].map(|room| self.saturation_key(Tag::SaturateRest, set, room));
        let known = self.forest.cache.get(unlimited);
        if let Some(known) = known.filter(|&known| self.forest.longest_queue(known) <= room) {
            return Ok(known);
        } else if let Some(known) =
            (self.known.overflows > 0).then(|| self.forest.cache.get(limited)).flatten()
        {
            self.known.overflows += 1;
            return Ok(known);
        }
        let overflows = self.known.overflows;
        let result = self.close(set, room, Closure::Appended)?;
        if !self.is_paused() {
            let had_room = self.known.overflows == overflows;
            if had_room {
                self.forest.mark(result, Closure::Appended);
            }
            if !had_room || result != set {
                self.forest.cache.put(if had_room { unlimited } else { limited }, result);
            }
        }
        Ok(result)
    }

    /// Fires steps on the edges of `set` until they bring nothing new.
    fn close(&mut self, set: Set, room: u32, closure: Closure) -> Stoppable {
        let level = self.forest.level(set);
        let mut agenda = Agenda::default();
        for position in self.forest.span(set) {
            let edge = self.admit(level, self.forest.edge(position), room)?;
            agenda.edges.extend((edge.child != Set::EMPTY).then_some((edge, edge.child)));
        }
        while let Some(edge) = agenda.pop().filter(|_| !self.is_paused()) {
            self.fire(level, edge, room, closure, &mut agenda)?;
        }
        if agenda.edges.iter().map(|(edge, _)| edge).eq(self.forest.edges(set)) {
            return Ok(set);
        }
        let base = self.forest.stack.len();
        self.forest.stack.extend(agenda.edges.iter().map(|&(edge, _)| edge));
        self.forest.make(level, base)
    }

    fn fire(
        &mut self,
        level: Level,
        edge: Edge,
        room: u32,
        closure: Closure,
        agenda: &mut Agenda,
    ) -> Stoppable<()> {
        let (is_front, is_last) =
            (closure == Closure::Saturated, !self.forest.stays(level, edge.symbol));
        if is_front && !self.known.is_complete {
            self.discover_at(level, edge)?;
        } else if !is_front && !is_last {
            return Ok(());
        }
        let group = self.relations.group(self.known.all, level);
        let mut choices = self.relations.choices(group, edge.symbol).only(is_front, is_last);
        while let Some(choice) = self.relations.next(&mut choices) {
            let base = self.forest.stack.len();
            self.choose::<true>(level, edge, choice)?;
            for position in base..self.forest.stack.len() {
                let found = self.admit(level, self.forest.stack[position], room)?;
                self.enter(agenda, found)?;
            }
            self.forest.stack.truncate(base);
        }
        Ok(())
    }

    /// Closes the rest of the queue behind `edge`, if it has one.
    #[inline]
    fn admit(&mut self, level: Level, Edge { symbol, child }: Edge, room: u32) -> Stoppable<Edge> {
        let child = match room.checked_sub(1) {
            _ if !self.forest.stays(level, symbol) => child,
            Some(room) => self.saturate_rest(child, room)?,
            None => {
                self.overflow(level);
                Set::EMPTY
            }
        };
        Ok(Edge { symbol, child })
    }

    fn enter(&mut self, agenda: &mut Agenda, found: Edge) -> Stoppable<()> {
        let place = agenda.edges.binary_search_by_key(&found.symbol, |(edge, _)| edge.symbol);
        match place {
            _ if found.child == Set::EMPTY => return Ok(()),
            Ok(place) => {
                let (edge, due) = &mut agenda.edges[place];
                let grown = self.forest.union(edge.child, found.child)?;
                if std::mem::replace(&mut edge.child, grown) == grown {
                    return Ok(());
                }
                *due = self.forest.union(*due, found.child)?;
            }
            Err(place) => agenda.edges.insert(place, (found, found.child)),
        }
        let (Ok(place) | Err(place)) = place;
        agenda.note_due(place);
        Ok(())
    }

    /// Drops the rows whose first queue has more than `room` messages.
    #[inline]
    pub fn within(&mut self, set: Set, room: u32) -> Stoppable {
        if self.forest.longest_queue(set) <= room {
            return Ok(set);
        }
        self.overflow(self.forest.level(set));
        self.forest.truncate(set, room)
    }

    #[cold]
    fn overflow(&mut self, level: Level) {
        self.known.overflows += 1;
        if let Slot::Channel(channel) = self.layout.slot(level) {
            self.rules.seen.overflowing = Some(channel);
        }
    }
}
