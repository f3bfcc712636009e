//! From the rows of a log to one run of measurements for each fix.

use super::Table;
use super::epochs::{Reading, epoch_sizes};
use super::measurements::Log;
use crate::position::Epochs;
use std::ops::Range;

impl Log {
    /// Brings each fix's rows together, one for each link. Returns where each fix's rows start and
    /// the last one's end, and the node and time of each fix if the log has times.
    pub(super) fn group(
        &mut self,
        table: &Table,
        epoch: Option<f64>,
    ) -> (Vec<u32>, Option<Epochs>) {
        let mut starts = self.sort();
        let has_times = !self.time_of_row.is_empty();
        let epochs = has_times.then(|| self.split_into_epochs(table, &mut starts, epoch));
        if self.missing > 0 || self.has_repeats(&starts) {
            let hint = if has_times { "" } else { "; a node that moves needs a time column" };
            table.note_count(
                self.merge_repeats(&mut starts),
                &format!("reading repeats a link, and is averaged with it{hint}"),
                &format!("readings repeat a link, and are averaged with it{hint}"),
            );
        }
        (starts, epochs)
    }

    fn seconds(&self, row: usize) -> f64 {
        self.times.seconds[self.time_of_row[row] as usize]
    }

    /// Sorts the rows by node and then time, and says where each node's start.
    fn sort(&mut self) -> Vec<u32> {
        let mut starts = vec![0; self.nodes.len() + 1];
        self.node_of_row.iter().for_each(|&node| starts[node as usize + 1] += 1);
        (0..self.nodes.len()).for_each(|node| starts[node + 1] += starts[node]);
        if self.time_of_row.is_empty() && self.node_of_row.is_sorted() {
            return starts;
        }
        let (mut next, mut order) = (starts.clone(), vec![0; self.values.len()]);
        for (row, &node) in self.node_of_row.iter().enumerate() {
            order[next[node as usize] as usize] = row as u32;
            next[node as usize] += 1;
        }
        if !self.time_of_row.is_empty() {
            let seconds = |&row: &u32| self.seconds(row as usize);
            runs(&starts)
                .for_each(|rows| order[rows].sort_by(|a, b| seconds(a).total_cmp(&seconds(b))));
        }
        self.keep(&order);
        starts
    }

    /// Keeps these rows, in this order.
    fn keep(&mut self, order: &[u32]) {
        fn pick<T: Copy>(cells: &mut Vec<T>, rows: usize, order: &[u32]) {
            let width = cells.len() / rows;
            let picked = order.iter().flat_map(|&row| &cells[row as usize * width..][..width]);
            *cells = picked.copied().collect();
        }
        let rows = self.values.len();
        pick(&mut self.anchor_of_row, rows, order);
        pick(&mut self.time_of_row, rows, order);
        pick(&mut self.values, rows, order);
        pick(&mut self.sigmas, rows, order);
        pick(&mut self.coordinates, rows, order);
    }

    fn split_into_epochs(
        &mut self,
        table: &Table,
        starts: &mut Vec<u32>,
        length: Option<f64>,
    ) -> Epochs {
        let (mut fix_starts, mut node_of_fix, mut time_of_fix) = (vec![0], Vec::new(), Vec::new());
        let mut spans = Vec::new();
        for (node, rows) in runs(starts).enumerate() {
            let reading =
                |row| Reading { seconds: self.seconds(row), anchor: self.anchor_of_row[row] };
            let mut first = rows.start;
            for size in epoch_sizes(&rows.map(reading).collect::<Vec<_>>(), length) {
                node_of_fix.push(node as u32);
                time_of_fix.push(self.time_of_row[first]);
                spans.push(self.seconds(first + size - 1) - self.seconds(first));
                first += size;
                fix_starts.push(first as u32);
            }
        }
        spans.retain(|&span| span > 0.0);
        if let Some(longest) = spans.iter().copied().reduce(f64::max) {
            let rule = if length.is_some() { "" } else { ", each one round of the anchors" };
            table.note(format_args!(
                "readings at different times are grouped into {} epochs{rule}; the longest spans {}",
                spans.len(),
                (longest * 1e3).round() / 1e3,
            ));
        }
        *starts = fix_starts;
        let times = std::mem::take(&mut self.times);
        Epochs { node_of_fix, time_of_fix, labels: times.labels, seconds: times.seconds }
    }

    fn has_repeats(&self, starts: &[u32]) -> bool {
        let mut last_fix = vec![usize::MAX; self.anchors.len()];
        runs(starts).enumerate().any(|(fix, rows)| {
            let mut anchors = self.anchor_of_row[rows].iter();
            anchors.any(|&anchor| std::mem::replace(&mut last_fix[anchor as usize], fix) == fix)
        })
    }

    /// Drops missing readings, leaves one row for each link of a fix, and counts the others. An
    /// anchor that has moved makes a new link.
    fn merge_repeats(&mut self, starts: &mut [u32]) -> usize {
        let width = self.coordinates.len() / self.values.len();
        let link =
            |&row: &usize| (self.anchor_of_row[row], &self.coordinates[row * width..][..width]);
        let (mut kept, mut readings, mut rows, mut first) = (Vec::new(), 0, Vec::new(), 0);
        for end in &mut starts[1..] {
            rows.clear();
            rows.extend((first..*end as usize).filter(|&row| !self.values[row].is_nan()));
            rows.sort_by(|a, b| {
                let order = (link(a), self.values[*a]).partial_cmp(&(link(b), self.values[*b]));
                order.expect("readings and their coordinates are finite")
            });
            for repeats in rows.chunk_by(|a, b| link(a) == link(b)) {
                if repeats.len() > 1 {
                    average(repeats, &mut self.values, &mut self.sigmas);
                }
                kept.push(repeats[0] as u32);
            }
            readings += rows.len();
            first = std::mem::replace(end, kept.len() as u32) as usize;
        }
        self.keep(&kept);
        readings - kept.len()
    }
}

/// Puts the mean of the middle half of `rows`, which ascend in value, in the first. Repeats share
/// the bias of their link, so their mean is given the sigma of one reading.
fn average(rows: &[usize], values: &mut [f64], sigmas: &mut [f64]) {
    let trim = (rows.len() + 1) / 4;
    let middle = &rows[trim..rows.len() - trim];
    let weight = |row: usize| sigmas.get(row).map_or(1.0, |sigma| sigma.powi(-2));
    let total: f64 = middle.iter().map(|&row| weight(row)).sum();
    values[rows[0]] = middle.iter().map(|&row| weight(row) / total * values[row]).sum();
    if let Some(sigma) = sigmas.get_mut(rows[0]) {
        *sigma = (middle.len() as f64 / total).sqrt();
    }
}

fn runs(starts: &[u32]) -> impl Iterator<Item = Range<usize>> {
    starts.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
}
