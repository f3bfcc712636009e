//! The protocols that ship with hustings, each a plain stateright actor with no I/O.
//!
//! In every election each node has a unique id and knows all the others, and the running node with
//! the highest id is to be coordinator.

pub mod bully;
pub mod bully_halt;
pub mod chang_roberts;
mod circle;
pub mod fixed;
mod mistakes;
pub mod positioning;
pub mod ring;
pub mod ring_textbook;
mod sites;
pub mod super_peer;
pub(crate) mod wrapping;

pub use circle::{Circle, Roll};

use crate::Catalog;
use stateright::actor::Id;
use std::ops::Range;
use std::time::Duration;

/// Every built-in protocol.
pub fn catalog() -> Catalog {
    let catalog = Catalog::default()
        .with(bully::protocol())
        .with(bully_halt::protocol())
        .with(ring::protocol())
        .with(ring_textbook::protocol())
        .with(chang_roberts::protocol())
        .with(fixed::protocol())
        .with(super_peer::protocol())
        .with(positioning::protocol());
    let catalog = mistakes::add_to(catalog);
    let catalog = super_peer::mistakes::all().into_iter().fold(catalog, Catalog::with);
    positioning::mistakes::all().into_iter().fold(catalog, Catalog::with)
}

/// How long every timer runs. The checker has no clock, and goes by each timer's [`Timeout`](crate::Timeout).
pub(crate) const TIMEOUT: Range<Duration> = Duration::from_millis(500)..Duration::from_millis(500);

fn ids(range: Range<usize>) -> impl DoubleEndedIterator<Item = Id> {
    range.map(Id::from)
}

fn above(id: Id, nodes: usize) -> impl DoubleEndedIterator<Item = Id> {
    ids(usize::from(id) + 1..nodes)
}

fn below(id: Id) -> impl DoubleEndedIterator<Item = Id> {
    ids(0..id.into())
}

fn highest(nodes: usize) -> Id {
    Id::from(nodes - 1)
}
