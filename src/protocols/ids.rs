//! Ranges of ids.

use crate::Scenario;
use stateright::actor::Id;
use std::ops::Range;

pub fn ids(range: Range<usize>) -> impl DoubleEndedIterator<Item = Id> {
    range.map(Id::from)
}

pub fn above(id: Id, nodes: usize) -> impl DoubleEndedIterator<Item = Id> {
    ids(usize::from(id) + 1..nodes)
}

pub fn below(id: Id) -> impl DoubleEndedIterator<Item = Id> {
    ids(0..id.into())
}

pub fn highest(nodes: usize) -> Id {
    Id::from(nodes - 1)
}

pub fn can_lose_highest(scenario: &Scenario) -> bool {
    scenario.crashes > 0 && scenario.may_fail(scenario.nodes - 1)
}
