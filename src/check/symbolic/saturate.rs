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
use crate::system::slot::Slot;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The edges of a node that is being closed, each with whether it has grown since it last fired.
type Agenda = SmallVec<[(Edge, bool); 16]>;

impl Engine<'_> {
    /// Everything that can be reached from `set`. After a pause, it is only part of that.
    pub fn reach(&mut self, set: Set) -> Stoppable {
        self.saturate_bottom_up(set, false, &mut FxHashMap::default())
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
        let key = Key::new(Tag::Saturate, set, Set::EMPTY, 0);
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
            [0, room + 1].map(|room| Key::new(Tag::SaturateRest, set, Set::EMPTY, room));
        if let Some(known) = self
            .forest
            .cache
            .get(unlimited)
            .filter(|&known| self.forest.longest_queue(known) <= room)
        {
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
        let mut agenda = Agenda::new();
        for position in self.forest.span(set) {
            let edge = self.admit(level, self.forest.edge(position), room)?;
            agenda.extend((edge.child != Set::EMPTY).then_some((edge, true)));
        }
        // Whole sweeps let an edge gather several changes before it fires again.
        while agenda.iter().any(|&(_, is_due)| is_due) && !self.is_paused() {
            let mut at = 0;
            while let Some((edge, is_due)) = agenda.get_mut(at).filter(|_| !self.is_paused()) {
                at += 1;
                if std::mem::take(is_due) {
                    self.fire(level, *edge, room, closure, &mut agenda)?;
                }
            }
        }
        if agenda.iter().map(|(edge, _)| edge).eq(self.forest.edges(set)) {
            return Ok(set);
        }
        let base = self.forest.stack.len();
        self.forest.stack.extend(agenda.iter().map(|&(edge, _)| edge));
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
        match agenda.binary_search_by_key(&found.symbol, |(edge, _)| edge.symbol) {
            _ if found.child == Set::EMPTY => {}
            Ok(place) => {
                let (edge, is_due) = &mut agenda[place];
                let grown = self.forest.union(edge.child, found.child)?;
                *is_due |= std::mem::replace(&mut edge.child, grown) != grown;
            }
            Err(place) => agenda.insert(place, (found, true)),
        }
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
