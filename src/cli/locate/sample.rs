//! Which fixes a plot shows.

use crate::position::Status;
use crate::table::Measurements;
use indexmap::IndexMap;

const MAX_PLOTTED: usize = 2000;

/// The numbers of an even sample of the fixes that have these `statuses`. It has some of each status
/// of each node or, where the nodes are too many for that, some of each status.
pub(super) fn to_plot(table: &Measurements, statuses: &[Status]) -> Vec<usize> {
    let grouped = |by_node: bool| {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for (number, status) in statuses.iter().enumerate() {
            groups
                .entry((status, by_node.then(|| table.node_of(number))))
                .or_default()
                .push(number);
        }
        groups
    };
    let groups = grouped(table.nodes.len() <= MAX_PLOTTED).into_values();
    let stride = statuses.len().div_ceil(MAX_PLOTTED);
    groups.flat_map(|group| group.into_iter().step_by(stride)).collect()
}
