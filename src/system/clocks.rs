//! All the clocks of a row, and what a step does to its zone.

use super::local::{Local, LocalId};
use super::row::{Row, Token};
use super::rules::Rules;
use super::slot::{Channel, MessageId, NodeIx, Slot, Symbol, link};
use super::step::{Cause, Step};
use super::time::{Clock, Clocks, Dial};
use super::zone::Zone;
use crate::spec::{Micros, Span};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// What one of a row's clocks measures.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Subject {
    Stopwatch,
    Node(NodeIx, Dial),
    /// One copy of a message. The oldest comes first.
    Message(Channel, MessageId),
}

pub(crate) type RowClock = Clock<Subject>;

/// The zones met so far, by number. Number 0 has no clocks.
pub(crate) struct Zones {
    all: IndexSet<Zone, FxBuildHasher>,
    /// Whether each value behaves just like a real one. Otherwise some can do less, which matters only
    /// to a way back.
    are_exact: bool,
    pub bytes: usize,
    /// The effort spent on them.
    pub work: u64,
}

impl Zones {
    pub fn new(are_exact: bool) -> Self {
        Self { all: IndexSet::from_iter([Zone::without_clocks()]), are_exact, bytes: 0, work: 0 }
    }

    pub fn get(&self, number: Symbol) -> &Zone {
        &self.all[number as usize]
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Forgets all but the first so many.
    pub fn truncate(&mut self, len: usize) {
        self.bytes -= self.all.drain(len..).map(|zone| zone.bytes()).sum::<usize>();
    }

    fn number(&mut self, zone: Zone) -> Symbol {
        self.work += zone.work();
        let (bytes, (number, is_new)) = (zone.bytes(), self.all.insert_full(zone));
        self.bytes += if is_new { bytes } else { 0 };
        number as Symbol
    }
}

/// For each clock `after` `step`, which of those `before` it goes on from. The others start at zero.
pub(crate) fn origins(step: &Step, before: &[RowClock], after: &[RowClock]) -> Vec<Option<usize>> {
    let origin = |(index, clock): (usize, &RowClock)| {
        let nth = after[..index].iter().rev().take_while(|it| it.name == clock.name).count();
        let nth = match (clock.name, step.cause) {
            (Subject::Stopwatch, _) if step.is_disturbance() => return None,
            (Subject::Node(node, dial), _) if step.winds.contains(&(node, dial)) => return None,
            (
                it,
                Cause::Deliver(channel, message)
                | Cause::Miss(channel, message)
                | Cause::Lose(channel, message),
            ) if it == Subject::Message(channel, message) => nth + 1,
            (it, Cause::Duplicate(channel, message))
                if it == Subject::Message(channel, message) =>
            {
                nth.saturating_sub(1)
            }
            _ => nth,
        };
        let old = before.partition_point(|old| old.name < clock.name) + nth;
        before.get(old).filter(|old| old.name == clock.name).map(|_| old)
    };
    after.iter().enumerate().map(origin).collect()
}

impl Rules {
    /// The clocks that run in `row`, in order.
    pub fn clocks(&self, row: &Row) -> Vec<RowClock> {
        let mut clocks = self
            .clocks_within(row, |local| self.semantics.delay.bound().filter(|_| !local.is_slow));
        if let Clocks::Zones { stopwatch: Some(min) } = self.semantics.clocks {
            clocks
                .insert(0, Clock::new(Subject::Stopwatch, Span { min, max: Span::ENDLESS }, false));
        }
        clocks
    }

    /// Among others, a clock for each message and choice in `row`, however long it may take.
    pub fn waiting(&self, row: &Row) -> Vec<RowClock> {
        self.clocks_within(row, |_| Some(Span::ENDLESS))
    }

    fn clocks_within(&self, row: &Row, delay: impl Fn(&Local) -> Option<Micros>) -> Vec<RowClock> {
        let mut clocks = Vec::new();
        for local in row.locals().map(|local| &self.locals[local]) {
            let of_node = |it: Clock<Dial>| {
                Clock::new(Subject::Node(local.node, it.name), it.span, it.is_held)
            };
            clocks.extend(local.clocks(delay(local)).into_iter().map(of_node));
        }
        let of_nodes = clocks.len();
        clocks.extend(row.in_flight().filter_map(|(channel, message)| {
            let receiver = &self.locals[row.local(channel.to)];
            let span = Span::up_to(delay(receiver)?);
            Some(Clock::new(Subject::Message(channel, message), span, receiver.is_paused()))
        }));
        clocks[of_nodes..].sort_unstable_by_key(|clock| clock.name);
        clocks
    }

    pub(super) fn start_zone(&mut self, row: &mut Row) {
        if self.zones.is_some() {
            let clocks = self.clocks(row);
            let zone = Zone::without_clocks().renumbered(&vec![None; clocks.len()]);
            self.settle_zone(zone, &clocks, row).expect("no clock starts overdue");
        }
    }

    /// The values of `clocks` in `row` at which `step` can be taken.
    fn zone_at(&self, row: &Row, clocks: &[RowClock], step: Option<&Step>) -> Option<Zone> {
        let mut zone = self.zones.as_ref()?.get(row.split_zone().0).clone();
        if !zone.is_frozen {
            zone.confine(clocks)?;
        }
        for &(node, dial) in step.iter().flat_map(|step| &step.ripe) {
            let clock = clocks.partition_point(|clock| clock.name < Subject::Node(node, dial));
            zone.require(clock, clocks[clock].span.min)?;
        }
        Some(zone)
    }

    /// The values that the clocks can have in `row`.
    pub fn clock_values(&self, row: &Row) -> Option<Zone> {
        match self.zones {
            None => Some(Zone::without_clocks()),
            Some(_) => self.zone_at(row, &self.clocks(row), None),
        }
    }

    /// The values in `row` from which `step` can be taken, at once or later, and then lead `into` some
    /// values of the next row.
    pub fn clock_values_before(
        &self,
        row: &Row,
        step: &Step,
        into: Option<(&Row, &Zone)>,
    ) -> Option<Zone> {
        let before = self.clocks(row);
        let mut zone = self.zone_at(row, &before, Some(step))?;
        if let Some((next, values)) = into {
            zone.require_next(&origins(step, &before, &self.clocks(next)), values)?;
        }
        zone.rewind();
        Some(zone)
    }

    /// The most that the stopwatch can read in `row`, when `step` is taken if one is given.
    pub fn stopwatch(&self, row: &Row, step: Option<&Step>) -> Option<Micros> {
        Some(self.zone_at(row, &self.clocks(row), step)?.latest(0))
    }

    /// Gives `next`, to which step number `id` leads from `row`, its zone, if time allows the step.
    pub(super) fn advance_zone(&mut self, row: &Row, id: usize, next: &mut Row) -> Option<()> {
        let (step, before) = (&self.steps[id], self.clocks(row));
        let mut zone = self.zone_at(row, &before, Some(step))?;
        if step.cause == Cause::Wait {
            std::mem::take(&mut zone.is_frozen).then_some(())?;
        }
        if next.is_beyond_bound() {
            return Some(());
        }
        let after = self.clocks(next);
        let mut zone = zone.renumbered(&origins(step, &before, &after));
        zone.is_frozen = !after.is_empty() && (zone.is_frozen || releases_clocks(step));
        self.settle_zone(zone, &after, next)
    }

    fn settle_zone(&mut self, mut zone: Zone, clocks: &[RowClock], row: &mut Row) -> Option<()> {
        if !zone.is_frozen {
            zone.elapse();
            zone.confine(clocks)?;
        }
        let zones = self.zones.as_mut()?;
        match zones.are_exact {
            true => zone.extrapolate(&Vec::from_iter(clocks.iter().map(Clock::compared_both_ways))),
            false => zone.extrapolate(clocks),
        }
        row.set_zone(zones.number(zone));
        Some(())
    }

    /// Whether no fault in `row` has yet to end, so that the stopwatch counts.
    pub fn is_calm(&self, row: &Row) -> bool {
        let is_severed = |token: &Token| matches!(token.slot(), Slot::Channel(it) if row.link_has(it, link::SEVERED));
        let must_heal = self.scenario.heals && self.scenario.partitions > 0;
        row.locals().all(|local| local.as_receiver() & link::HELD == 0)
            && !(must_heal && row.0.iter().any(is_severed))
    }

    /// Whether time stands still in `row`.
    pub fn is_frozen(&self, row: &Row) -> bool {
        self.zones.as_ref().is_some_and(|zones| zones.get(row.split_zone().0).is_frozen)
    }
}

/// Whether `step` ends a pause, by which a timer or a message may be overdue.
fn releases_clocks(step: &Step) -> bool {
    let is_paused = |local: LocalId| local.as_receiver() & link::RECEIVER_PAUSED != 0;
    step.movement().is_some_and(|(_, from, to)| is_paused(from) && !is_paused(to))
}
