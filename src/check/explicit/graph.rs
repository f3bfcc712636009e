//! The rows that an explicit search has found, and the steps between them.

use crate::run::Run;
use crate::short_hash::{shorten, spread};
use crate::system::goal::Target;
use crate::system::row::{Row, Token};
use crate::system::step::StepId;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// Rows are numbered in the order found.
pub(super) type RowId = u32;

/// Many short lists in one allocation, since there are millions and they are freed together.
struct Lists<T> {
    items: Vec<T>,
    /// Where each list starts, and then where the open one does.
    starts: Vec<usize>,
}

impl<T> Lists<T> {
    fn new() -> Self {
        Self { items: Vec::new(), starts: vec![0] }
    }

    fn close(&mut self) {
        self.starts.push(self.items.len());
    }

    fn get(&self, id: RowId) -> &[T] {
        &self.items[self.starts[id as usize]..self.starts[id as usize + 1]]
    }

    fn len(&self) -> RowId {
        self.starts.len() as RowId - 1
    }
}

pub(super) struct Graph {
    rows: Lists<Token>,
    ids: HashTable<(RowId, u32)>,
    /// The row and step that first led to each row.
    parents: Vec<Option<(RowId, StepId)>>,
    edges: Lists<(RowId, StepId)>,
    /// The premises that were met on the way to the first row, and have not been answered.
    pub already_asked: Vec<Target>,
}

impl Graph {
    /// Its parent, and where its two lists start.
    const BYTES_PER_ROW: usize = 28;

    pub fn new<'a>(starts: impl Iterator<Item = &'a Row>) -> Self {
        let mut graph = Self {
            rows: Lists::new(),
            ids: HashTable::new(),
            parents: Vec::new(),
            edges: Lists::new(),
            already_asked: Vec::new(),
        };
        starts.for_each(|row| _ = graph.insert(row, None));
        graph
    }

    pub fn found(&self) -> RowId {
        self.rows.len()
    }

    /// The rows before this one have all their edges.
    pub fn expanded(&self) -> RowId {
        self.edges.len()
    }

    pub fn row(&self, id: RowId) -> Row {
        Row(self.rows.get(id).to_vec())
    }

    pub fn id(&self, row: &Row) -> Option<RowId> {
        self.find(row, hash(row))
    }

    fn find(&self, row: &Row, hash: u32) -> Option<RowId> {
        self.ids
            .find(spread(hash), |&(id, other)| other == hash && self.rows.get(id) == row.0)
            .map(|&(id, _)| id)
    }

    /// The number of `row`, and whether it is new.
    pub fn insert(&mut self, row: &Row, parent: Option<(RowId, StepId)>) -> (RowId, bool) {
        let (id, hash) = (self.found(), hash(row));
        if let Some(known) = self.find(row, hash) {
            return (known, false);
        }
        self.ids.insert_unique(spread(hash), (id, hash), |&(_, hash)| spread(hash));
        self.rows.items.extend_from_slice(&row.0);
        self.rows.close();
        self.parents.push(parent);
        (id, true)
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
        let lists = size_of_val(&self.rows.items[..]) + size_of_val(&self.edges.items[..]);
        lists + self.ids.allocation_size() + self.parents.len() * Self::BYTES_PER_ROW
    }
}

fn hash(row: &Row) -> u32 {
    shorten(FxBuildHasher.hash_one(row))
}
