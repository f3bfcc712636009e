//! Whether there is a way back from a state, once faults stop.

use crate::system::goal::Target;
use crate::system::row::Row;
use crate::system::rules::Rules;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// What can follow some rows without a fault.
pub(crate) struct Outlook {
    pub rows: IndexSet<Row, FxBuildHasher>,
    /// For each row that has been looked at, those that lead to it.
    predecessors: Vec<Vec<u32>>,
    /// For each of those, whether some step from it is not followed.
    is_at_edge: Vec<bool>,
    has_overflowed: bool,
    pub bytes: usize,
}

impl Outlook {
    pub fn new(rows: impl IntoIterator<Item = Row>) -> Self {
        let rows = IndexSet::from_iter(rows);
        let predecessors = vec![Vec::new(); rows.len()];
        Self { rows, predecessors, is_at_edge: Vec::new(), has_overflowed: false, bytes: 0 }
    }

    /// Looks at one more row, unless there is none.
    pub fn widen(&mut self, rules: &mut Rules) -> bool {
        let from = self.is_at_edge.len();
        let Some(row) = self.rows.get_index(from) else { return false };
        let (mut is_at_edge, successors) = (false, rules.successors(row));
        self.bytes += size_of_val(&row.0[..]) + 4 * successors.len() + 64;
        for (_, next) in successors.into_iter().filter(|&(step, _)| !rules.step(step).is_fault()) {
            if rules.admits(&next) {
                let to = self.rows.insert_full(next).0;
                self.predecessors.resize(self.rows.len(), Vec::new());
                self.predecessors[to].push(from as u32);
            } else {
                is_at_edge = true;
                self.has_overflowed |= !next.is_beyond_bound();
            }
        }
        self.is_at_edge.push(is_at_edge);
        true
    }

    /// For each row, whether it is known to lead to `target`, or for good to a row that cannot leave it.
    pub fn ways_back(&self, rules: &Rules, target: Target, is_for_good: bool) -> Vec<bool> {
        let meets = self.rows.iter().map(|row| rules.meets(target, row));
        if !is_for_good {
            return self.leading_to(meets.collect());
        }
        let is_unsafe =
            |(row, meets): (usize, bool)| !meets || self.is_at_edge.get(row) != Some(&false);
        let can_leave = self.leading_to(meets.enumerate().map(is_unsafe).collect());
        self.leading_to(can_leave.into_iter().map(|it| !it).collect())
    }

    fn leading_to(&self, mut marks: Vec<bool>) -> Vec<bool> {
        let mut ahead: Vec<_> = (0..marks.len()).filter(|&row| marks[row]).collect();
        while let Some(row) = ahead.pop() {
            let before = self.predecessors[row].iter().map(|&row| row as usize);
            ahead.extend(before.filter(|&row| !std::mem::replace(&mut marks[row], true)));
        }
        marks
    }
}

/// Whether there is a way back from `row`, if looking at the `most` rows after it can tell.
pub(crate) fn has_way_back(
    rules: &mut Rules,
    row: &Row,
    target: Target,
    is_for_good: bool,
    most: usize,
) -> Option<bool> {
    let (mut outlook, mut looked_at) = (Outlook::new([row.clone()]), 0);
    loop {
        let round = (looked_at / 2).max(16);
        let is_whole = !(0..round).all(|_| outlook.widen(rules));
        looked_at += round;
        if outlook.ways_back(rules, target, is_for_good)[0] {
            return Some(true);
        } else if is_whole || looked_at >= most {
            return (is_whole && !outlook.has_overflowed).then_some(false);
        }
    }
}
