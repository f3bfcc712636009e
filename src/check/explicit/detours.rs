//! Passing over the steps that can only lead where the search has been.
//!
//! A breadth-first search comes to each row by the first of its shortest ways. If a step could have
//! been swapped with the last few on that way, and would then have come first, the row after it has
//! an earlier way too (Anisimov and Knuth, 1979). So the same rows are found in the same order, and
//! only the edges are missing.

use super::graph::{Graph, RowId};
use crate::system::slot::Channel;
use crate::system::step::{Cause, Step, StepId};
use smallvec::SmallVec;

/// Any number is sound. Each step back is one more read of the graph for every row.
const STEPS_BACK: usize = 4;

impl Graph {
    /// Drops such steps from the `candidates` of `row`. The model must have no zones.
    pub fn drop_detours(&self, steps: &[Step], row: RowId, candidates: &mut Vec<StepId>) {
        let way = self.way_back(row).take(STEPS_BACK).map(|(_, step)| &steps[step as usize]);
        let way: SmallVec<[_; STEPS_BACK]> = way.collect();
        candidates.retain(|&step| {
            let step = &steps[step as usize];
            let Some(channel) = delivers_on(step) else { return true };
            // Candidates begin with the deliveries, by channel.
            let mut swappable = way.iter().take_while(|earlier| commute(earlier, step));
            swappable.all(|earlier| delivers_on(earlier).is_some_and(|theirs| theirs < channel))
        });
    }
}

fn delivers_on(step: &Step) -> Option<Channel> {
    let (Cause::Deliver(channel, _) | Cause::Miss(channel, _)) = step.cause else { return None };
    Some(channel)
}

fn commute(a: &Step, b: &Step) -> bool {
    a.sweep.or(b.sweep).is_none() && a.ops.iter().all(|a| b.ops.iter().all(|b| a.0 != b.0))
}
