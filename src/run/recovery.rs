//! Whether there is a way back from a state, once faults stop.
//!
//! That can depend on the clocks. So the search goes backwards, and notes for each row which values
//! of its zone are yet to be shown to lead anywhere.

use crate::system::goal::Target;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::step::StepId;
use crate::system::widest::Widest;
use crate::system::zone::Zone;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::collections::VecDeque;
use std::convert::Infallible;

/// What can follow some rows without a fault.
#[derive(Default)]
pub(crate) struct Outlook {
    pub rows: IndexSet<Row, FxBuildHasher>,
    widest: Widest,
    /// For each row, the rows and steps that lead into it.
    predecessors: Vec<Vec<(u32, StepId)>>,
    /// The rows and steps that are not followed.
    exits: Vec<(u32, StepId)>,
    looked_at: usize,
    has_overflowed: bool,
    bytes: usize,
}

/// Some of the values that the clocks can have in a row.
#[derive(Clone)]
pub(crate) enum Share {
    All,
    Part(Vec<Zone>),
}

impl Share {
    const NONE: Self = Self::Part(Vec::new());

    pub fn is_all(&self) -> bool {
        matches!(self, Self::All)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Part(zones) if zones.is_empty())
    }
}

impl Outlook {
    pub fn new(rules: &Rules, rows: impl IntoIterator<Item = Row>) -> Self {
        let mut outlook = Self::default();
        rows.into_iter().for_each(|row| _ = outlook.number(rules, row));
        outlook
    }

    pub fn bytes(&self) -> usize {
        self.bytes + self.widest.bytes
    }

    /// The number of `row`, or of one that is wider.
    fn number(&mut self, rules: &Rules, row: Row) -> usize {
        let new = self.rows.len() as u32;
        let id = match rules.zones.as_ref().map(|it| self.widest.find_or_add(it, &row, new)) {
            Some(wider) if wider != new => wider as usize,
            _ => self.rows.insert_full(row).0,
        };
        self.predecessors.resize(self.rows.len(), Vec::new());
        id
    }

    /// Looks at one more row, unless there is none.
    pub fn widen(&mut self, rules: &mut Rules) -> bool {
        let Some(row) = self.rows.get_index(self.looked_at) else { return false };
        let (from, successors) = (self.looked_at as u32, rules.successors(row));
        self.bytes += size_of_val(&row.0[..]) + 8 * successors.len() + 96;
        self.looked_at += 1;
        for (step, next) in successors.into_iter().filter(|it| !rules.step(it.0).is_fault()) {
            if rules.admits(&next) {
                let to = self.number(rules, next);
                self.predecessors[to].push((from, step));
            } else {
                self.exits.push((from, step));
                self.has_overflowed |= !next.is_beyond_bound();
            }
        }
        true
    }

    /// For each row, the values that are not known to lead to `target`, or for good to some that cannot
    /// leave it.
    pub fn lost<Stop>(
        &self,
        rules: &Rules,
        target: Target,
        is_for_good: bool,
        poll: &dyn Fn() -> Result<(), Stop>,
    ) -> Result<Vec<Share>, Stop> {
        let meets = self.rows.iter().map(|row| rules.meets(target, row));
        let mut good: Vec<_> = meets.map(|is| if is { Share::All } else { Share::NONE }).collect();
        if is_for_good {
            let mut leaving = Backwards::new(self, rules);
            let is_unsafe = |&row: &usize| good[row].is_empty() || row >= self.looked_at;
            (0..good.len()).filter(is_unsafe).for_each(|row| leaving.reach(row, None));
            self.exits.iter().for_each(|&(row, step)| leaving.step_back(row as usize, step, None));
            good = leaving.finish(poll)?;
        }
        let mut returning = Backwards::new(self, rules);
        for (row, good) in good.into_iter().enumerate() {
            let Share::Part(zones) = good else {
                returning.reach(row, None);
                continue;
            };
            for mut zone in zones {
                zone.rewind();
                returning.reach(row, Some(zone));
            }
        }
        returning.finish(poll)
    }

    /// Whether the share of the first row that is lost `counts`, if looking at `most` rows can tell.
    pub(super) fn strands(
        mut self,
        rules: &mut Rules,
        (target, is_for_good): (Target, bool),
        counts: fn(&Share) -> bool,
        most: usize,
    ) -> Option<bool> {
        loop {
            let is_whole = !(0..(self.looked_at / 2).max(16)).all(|_| self.widen(rules));
            let Ok(lost) = self.lost::<Infallible>(rules, target, is_for_good, &|| Ok(()));
            if !counts(&lost[0]) {
                return Some(false);
            } else if is_whole || self.looked_at >= most {
                return (is_whole && !self.has_overflowed).then_some(true);
            }
        }
    }
}

/// A search for all that leads to some values. `None` stands for all those of a row.
struct Backwards<'a> {
    outlook: &'a Outlook,
    rules: &'a Rules,
    unreached: Vec<Share>,
    /// Whole rows come first, since they spare most of the work on parts.
    ahead: VecDeque<(usize, Option<Zone>)>,
}

impl<'a> Backwards<'a> {
    fn new(outlook: &'a Outlook, rules: &'a Rules) -> Self {
        let unreached = vec![Share::All; outlook.rows.len()];
        Self { outlook, rules, unreached, ahead: VecDeque::new() }
    }

    fn reach(&mut self, row: usize, values: Option<Zone>) {
        let (mut left, mut is_news) = (Vec::new(), values.is_none());
        if let Some(values) = &values {
            let unreached = match &self.unreached[row] {
                Share::All => &Vec::from_iter(self.rules.clock_values(&self.outlook.rows[row])),
                Share::Part(zones) => zones,
            };
            for zone in unreached {
                let outside = zone.outside(values);
                is_news |= outside.is_some();
                left.extend(outside.unwrap_or_else(|| vec![zone.clone()]));
            }
        }
        if is_news && !self.unreached[row].is_empty() {
            match left.is_empty() {
                true => self.ahead.push_front((row, None)),
                false => self.ahead.push_back((row, values)),
            }
            self.unreached[row] = Share::Part(left);
        }
    }

    /// Reaches the values of `row` from which `step` leads `into` those of another.
    fn step_back(&mut self, row: usize, step: StepId, into: Option<(&Row, &Zone)>) {
        let (rules, from) = (self.rules, &self.outlook.rows[row]);
        if rules.zones.is_none() {
            self.reach(row, None);
        } else if !self.unreached[row].is_empty()
            && let Some(values) = rules.clock_values_before(from, rules.step(step), into)
        {
            self.reach(row, Some(values));
        }
    }

    /// What leads to nothing that has been reached.
    fn finish<Stop>(mut self, poll: &dyn Fn() -> Result<(), Stop>) -> Result<Vec<Share>, Stop> {
        let Outlook { rows, predecessors, .. } = self.outlook;
        while let Some((to, values)) = self.ahead.pop_front() {
            poll()?;
            let values = match values {
                None => self.rules.clock_values(&rows[to]),
                part => part.filter(|_| !self.unreached[to].is_empty()),
            };
            let Some(values) = values else { continue };
            for &(from, step) in &predecessors[to] {
                self.step_back(from as usize, step, Some((&rows[to], &values)));
            }
        }
        Ok(self.unreached)
    }
}
