//! How good the positions are, from the nodes as they stand.

use super::Positioning;
use super::field::distance;
use crate::Node;
use serde::Serialize;

/// A larger cluster has its pairs sampled, so that there are about this many.
const MAX_PAIRS: usize = 1_000_000;

/// The errors of the live nodes that are not landmarks. Each is `None` while none has a position.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measures {
    /// How many such nodes there are.
    pub live: usize,
    /// How many of them have a position.
    pub positioned: usize,
    /// The median of the errors that the property `accurate` bounds.
    pub median_error: Option<f64>,
    /// The largest of them.
    pub max_error: Option<f64>,
    /// Over pairs of nodes, the median error of the distance between their positions, as a share
    /// of the true distance.
    pub median_relative_error: Option<f64>,
}

impl Measures {
    /// Measures `nodes`. It looks at up to a million pairs of them, so it is not for every step of a run.
    pub fn of(nodes: &[Node<Positioning>]) -> Self {
        let is_seeker = |node: &&Node<Positioning>| {
            node.state.is_some() && usize::from(node.id) >= node.actor.field.survey.len()
        };
        let live = nodes.iter().filter(is_seeker);
        let positioned: Vec<_> =
            live.clone().filter_map(|node| Some((node, node.state?.position()?))).collect();
        let (mut errors, mut relative_errors) = (Vec::new(), Vec::new());
        let stride = (positioned.len().pow(2) / 2).div_ceil(MAX_PAIRS).max(1);
        for (index, (node, position)) in positioned.iter().enumerate() {
            let field = &node.actor.field;
            errors.push(field.error(node.id, position));
            let others = positioned[..index].iter().rev().skip(index % stride).step_by(stride);
            relative_errors.extend(others.filter_map(|(other, elsewhere)| {
                let truth = field.sites.between(node.id, other.id);
                (truth > 0.0).then(|| (distance(position, elsewhere) - truth).abs() / truth)
            }));
        }
        Self {
            live: live.count(),
            positioned: positioned.len(),
            max_error: errors.iter().copied().reduce(f64::max),
            median_error: median(errors),
            median_relative_error: median(relative_errors),
        }
    }

    /// As a simulation reports them.
    pub(super) fn named(&self) -> Vec<(&'static str, f64)> {
        let measures = [
            ("nodes without a position", Some((self.live - self.positioned) as f64)),
            ("median error", self.median_error),
            ("highest error", self.max_error),
            ("median relative error of a pair", self.median_relative_error),
        ];
        measures.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
