//! The part of a state graph that has been looked at.

use super::book::Book;
use super::row::Row;
use super::rules::Rules;
use super::step::StepId;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// States are numbered as they are met.
pub(crate) type StateId = usize;

/// A choice is a position among the steps that are enabled in a state and stay within the bounds.
pub(crate) struct StateGraph {
    states: IndexMap<Row, Option<Vec<Edge>>, FxBuildHasher>,
    bytes: usize,
}

struct Edge {
    step: StepId,
    to: Option<StateId>,
}

impl StateGraph {
    /// The first states are those that a run can start from.
    pub fn new(rules: &Rules) -> Self {
        Self { states: rules.starts.keys().map(|row| (row.clone(), None)).collect(), bytes: 0 }
    }

    pub fn states(&self) -> usize {
        self.states.len()
    }

    /// Roughly how much memory the graph takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn row(&self, state: StateId) -> &Row {
        self.states.get_index(state).expect("the state has been met").0
    }

    /// The step of each choice in `state`.
    pub fn steps(&mut self, rules: &mut Rules, state: StateId) -> Vec<StepId> {
        self.edges(rules, state).iter().map(|edge| edge.step).collect()
    }

    /// The step that `choice` takes from `state`, and where it leads.
    pub fn follow(
        &mut self,
        rules: &mut Rules,
        state: StateId,
        choice: usize,
    ) -> Option<(StepId, StateId)> {
        let &Edge { step, to } = self.edges(rules, state).get(choice)?;
        let to = to.unwrap_or_else(|| {
            let mut next = Row::default();
            rules.apply(self.row(state), step, &mut next);
            self.bytes += size_of_val(&next.0[..]);
            let entry = self.states.entry(next);
            let to = entry.index();
            entry.or_default();
            to
        });
        self.edges(rules, state)[choice].to = Some(to);
        Some((step, to))
    }

    fn edges(&mut self, rules: &mut Rules, state: StateId) -> &mut [Edge] {
        let (row, edges) = self.states.get_index_mut(state).expect("the state has been met");
        edges.get_or_insert_with(|| {
            let successors = rules.successors(row).into_iter();
            let admitted = successors.filter(|(_, next)| rules.admits(next));
            let edges: Vec<_> = admitted.map(|(step, _)| Edge { step, to: None }).collect();
            self.bytes += size_of_val(&edges[..]);
            edges
        })
    }
}
