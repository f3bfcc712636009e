//! The rows that an explicit search has found, and the steps between them.

use crate::run::Run;
use crate::short_hash::{shorten, spread};
use crate::system::book::Book;
use crate::system::goal::Target;
use crate::system::row::{Row, Token};
use crate::system::slot::{Channel, MessageId};
use crate::system::step::StepId;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

/// Rows are numbered in the order found.
pub(super) type RowId = u32;
pub(super) type Envelopes = FxHashSet<(Channel, MessageId)>;

/// Many short lists in one allocation, since there are millions and they are freed together.
pub(super) struct Lists<T> {
    pub items: Vec<T>,
    /// Where each list starts, and then where the open one does.
    starts: Vec<usize>,
}

impl<T> Lists<T> {
    pub fn new() -> Self {
        Self { items: Vec::new(), starts: vec![0] }
    }

    pub fn close(&mut self) {
        self.starts.push(self.items.len());
    }

    pub fn get(&self, id: RowId) -> &[T] {
        &self.items[self.starts[id as usize]..self.starts[id as usize + 1]]
    }

    pub fn len(&self) -> RowId {
        self.starts.len() as RowId - 1
    }
}

/// A row with its hash.
#[derive(Clone, Copy)]
pub(super) struct Hashed<'a>(pub &'a [Token], pub u32);

impl<'a> Hashed<'a> {
    pub fn new(row: &'a Row) -> Self {
        Self(&row.0, shorten(FxBuildHasher.hash_one(row)))
    }
}

/// Distinct rows, by number.
pub(super) struct Rows {
    pub tokens: Lists<Token>,
    ids: HashTable<(RowId, u32)>,
}

impl Rows {
    pub fn new() -> Self {
        Self { tokens: Lists::new(), ids: HashTable::new() }
    }

    #[inline]
    pub fn find(&self, Hashed(row, hash): Hashed) -> Option<RowId> {
        self.ids
            .find(spread(hash), |&(id, other)| other == hash && self.tokens.get(id) == row)
            .map(|&(id, _)| id)
    }

    /// The number of `row`, and whether it is new.
    #[inline]
    pub fn insert(&mut self, row: Hashed) -> (RowId, bool) {
        if let Some(known) = self.find(row) {
            return (known, false);
        }
        let (id, Hashed(tokens, hash)) = (self.tokens.len(), row);
        self.ids.insert_unique(spread(hash), (id, hash), |&(_, hash)| spread(hash));
        self.tokens.items.extend_from_slice(tokens);
        self.tokens.close();
        (id, true)
    }
}

pub(super) struct Graph {
    pub rows: Rows,
    /// The row and step that first led to each row.
    parents: Vec<Option<(RowId, StepId)>>,
    edges: Lists<(RowId, StepId)>,
    /// The premises that were met on the way to the first row, and have not been answered.
    pub already_asked: Vec<Target>,
    /// If its rows [forget](super::forget) the messages that are ignored, those that they keep all the same.
    pub kept: Option<Envelopes>,
}

impl Graph {
    /// Its parent, and where its two lists start.
    const BYTES_PER_ROW: usize = 28;

    pub fn new<'a>(starts: impl Iterator<Item = &'a Row>) -> Self {
        let mut graph = Self {
            rows: Rows::new(),
            parents: Vec::new(),
            edges: Lists::new(),
            already_asked: Vec::new(),
            kept: None,
        };
        starts.for_each(|row| _ = graph.insert(Hashed::new(row), None));
        graph
    }

    pub fn found(&self) -> RowId {
        self.rows.tokens.len()
    }

    /// The rows before this one have all their edges.
    pub fn expanded(&self) -> RowId {
        self.edges.len()
    }

    pub fn row(&self, id: RowId) -> Row {
        Row(self.rows.tokens.get(id).to_vec())
    }

    pub fn id(&self, row: &Row) -> Option<RowId> {
        self.rows.find(Hashed::new(row))
    }

    /// The number of `row`, and whether it is new.
    pub fn insert(&mut self, row: Hashed, parent: Option<(RowId, StepId)>) -> (RowId, bool) {
        let (id, is_new) = self.rows.insert(row);
        self.parents.extend(is_new.then_some(parent));
        (id, is_new)
    }

    /// Like [`Book::apply`], with `next` as this graph would hold it.
    #[inline]
    pub fn apply(&self, book: &mut impl Book, row: &Row, step: StepId, next: &mut Row) -> bool {
        let is_enabled = book.apply(row, step, next);
        if let Some(kept) = self.kept.as_ref().filter(|_| is_enabled && !next.is_beyond_bound()) {
            next.drop_messages(|receiver, channel, message| {
                book.delivery(receiver, channel.from, message).is_empty()
                    && !kept.contains(&(channel, message))
            });
        }
        is_enabled
    }

    /// Adds an edge from the row that is being expanded.
    pub fn add_edge(&mut self, to: RowId, step: StepId) {
        self.edges.items.push((to, step));
    }

    pub fn finish_expanding(&mut self) {
        self.edges.close();
    }

    /// The edges from an expanded row to others.
    pub fn edges(&self, from: RowId) -> impl Iterator<Item = (RowId, StepId)> {
        self.edges.get(from).iter().copied().filter(|&(to, _)| to < self.expanded())
    }

    /// Each step that first led to row `id`, with the row before it, the last first.
    pub fn way_back(&self, id: RowId) -> impl Iterator<Item = (RowId, StepId)> {
        std::iter::successors(self.parents[id as usize], |&(id, _)| self.parents[id as usize])
    }

    pub fn run_to(&self, mut id: RowId) -> Run {
        let way = self.way_back(id);
        let way = way.map(|(parent, step)| (step, self.row(std::mem::replace(&mut id, parent))));
        let way = way.collect();
        Run::backwards(self.row(id), way)
    }

    pub fn bytes(&self) -> usize {
        let lists = size_of_val(&self.rows.tokens.items[..]) + size_of_val(&self.edges.items[..]);
        lists + self.rows.ids.allocation_size() + self.parents.len() * Self::BYTES_PER_ROW
    }
}
