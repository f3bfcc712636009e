//! Expanding rows ahead of the search, on several threads.
//!
//! A thread only reads the graph and the rules, and writes a sheet. The search then takes the rows in
//! their order, so it builds the graph that it would have built alone.

use super::graph::{Graph, Hashed, Lists, RowId, Rows};
use crate::system::book::{Book, Reprint};
use crate::system::row::Row;
use crate::system::step::StepId;
use std::ops::Range;
use std::thread;

/// A sheet ends early at this size, since one row of a large cluster can have gigabytes of successors.
const MOST_TOKENS: usize = 1 << 20;

/// Where the steps from some rows lead.
pub(super) struct Sheet {
    first: RowId,
    /// How many candidates each row has, unless the rules have yet to work out some step of it.
    candidates: Vec<Option<usize>>,
    /// The enabled steps of each row, with the number of the successor on this sheet.
    steps: Lists<(StepId, RowId)>,
    successors: Rows,
    /// The hash of each successor, and its number in the graph once it has one.
    entries: Vec<(u32, Option<RowId>)>,
}

impl Sheet {
    /// One sheet for each of `shares`, the first of them on this thread.
    pub fn fill_each(
        graph: &Graph,
        reprint: &Reprint,
        shares: &[Range<RowId>],
        keeps_edges: bool,
    ) -> Vec<Self> {
        let fill = |rows: &Range<_>| Self::fill(graph, reprint.clone(), rows.clone(), keeps_edges);
        thread::scope(|scope| {
            let spawn = |rows| thread::Builder::new().spawn_scoped(scope, move || fill(rows)).ok();
            let others = Vec::from_iter(shares[1..].iter().map_while(spawn));
            let others = others.into_iter().map(|it| it.join().expect("it runs no user's code"));
            std::iter::once(fill(&shares[0])).chain(others).collect()
        })
    }

    fn fill(graph: &Graph, mut reprint: Reprint, rows: Range<RowId>, keeps_edges: bool) -> Self {
        let (mut candidates, mut next) = (Vec::new(), Row::default());
        let mut sheet = Self {
            first: rows.start,
            candidates: Vec::new(),
            steps: Lists::new(),
            successors: Rows::new(),
            entries: Vec::new(),
        };
        'rows: for id in rows {
            let row = graph.row(id);
            reprint.candidates(&row, &mut candidates);
            if !keeps_edges {
                graph.drop_detours(reprint.steps, id, &mut candidates);
            }
            for &step in &candidates {
                if sheet.successors.tokens.items.len() > MOST_TOKENS {
                    break 'rows;
                } else if graph.apply(&mut reprint, &row, step, &mut next) {
                    let next = Hashed::new(&next);
                    let (number, is_new) = sheet.successors.insert(next);
                    sheet.entries.extend(is_new.then_some((next.1, None)));
                    sheet.steps.items.push((step, number));
                }
            }
            sheet.steps.close();
            sheet.candidates.push(reprint.has_known_all().then_some(candidates.len()));
        }
        // With nothing in between, the processor waits for several of these at once.
        for (number, (hash, id)) in (0..).zip(&mut sheet.entries) {
            *id = graph.rows.find(Hashed(sheet.successors.tokens.get(number), *hash));
        }
        sheet
    }

    pub fn is_past(&self, row: RowId) -> bool {
        row >= self.first + self.candidates.len() as RowId
    }

    /// How many candidates `row` has, if this sheet has its steps.
    pub fn candidates(&self, row: RowId) -> Option<usize> {
        self.candidates[row.checked_sub(self.first)? as usize]
    }

    /// Shows `arrive` each step of `row` with its successor: the number of that if it is known, and
    /// otherwise the row itself. `arrive` answers with the number, if it has come to have one.
    pub fn follow<E>(
        &mut self,
        row: RowId,
        mut arrive: impl FnMut(StepId, Result<RowId, Hashed>) -> Result<Option<RowId>, E>,
    ) -> Result<(), E> {
        for &(step, number) in self.steps.get(row - self.first) {
            let (hash, id) = &mut self.entries[number as usize];
            *id = arrive(step, id.ok_or(Hashed(self.successors.tokens.get(number), *hash)))?;
        }
        Ok(())
    }
}
