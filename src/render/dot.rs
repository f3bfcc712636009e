//! A whole state graph in Graphviz's DOT language.

use crate::run::Run;
use crate::system::browse::StateGraph;
use crate::text::printable;
use crate::{Error, System};
use petgraph::dot::Dot;
use petgraph::graph::{DiGraph, NodeIndex};

/// Far more than Graphviz can lay out, or anyone read.
const MAX_STATES: usize = 10_000;
/// Graphviz refuses a line of over 16,384 bytes, and cannot lay out one that is nearly as long.
const COLUMNS: usize = 120;

/// Every reachable state, in words. A start has a double border, and a state that breaks an
/// invariant, or ends a run with a liveness condition unmet, is red.
pub(crate) fn state_graph(system: &System) -> Result<String, Error> {
    let rules = &mut *system.rules();
    let mut states = StateGraph::new(rules);
    let mut edges = Vec::new();
    let mut from = 0;
    while from < states.states() {
        edges.extend(
            (0..).map_while(|choice| states.follow(rules, from, choice)).map(|it| (from, it)),
        );
        if states.states() > MAX_STATES {
            return Err(Error::new(format!(
                "the model has more than {MAX_STATES} states, too many for a graph; \
                 use fewer nodes or faults, or browse it with `explore`"
            )));
        }
        from += 1;
    }

    let (mut graph, mut is_violating) = (DiGraph::new(), Vec::new());
    for row in (0..states.states()).map(|state| states.row(state)) {
        let violated = Run::at(row.clone()).violations(rules, system);
        is_violating.push(!violated.is_empty());
        let moment = rules.moment(None, row);
        let nodes = moment.nodes.iter().enumerate().map(|(node, it)| format!("{node}: {it}"));
        let lines = nodes
            .chain(moment.in_flight.iter().map(ToString::to_string))
            .chain(moment.cuts.iter().map(|[from, to]| format!("cut from {from} to {to}")))
            .chain(violated.iter().map(|(property, _)| format!("violates {property}")));
        graph.add_node(lines.map(|line| label(&line) + "\n").collect::<String>());
    }
    for (from, (step, to)) in edges {
        graph.add_edge(
            NodeIndex::new(from),
            NodeIndex::new(to),
            label(&rules.event(step).to_string()),
        );
    }
    let style = |_, (state, _): (NodeIndex, _)| {
        let start = if state.index() < rules.starts.len() { "peripheries = 2 " } else { "" };
        let red = "color = red style = filled fillcolor = mistyrose ";
        format!("shape = box {start}{}", if is_violating[state.index()] { red } else { "" })
    };
    Ok(Dot::with_attr_getters(&graph, &[], &|_, _| String::new(), &style).to_string())
}

/// Graphviz reads entities even in a quoted label. petgraph escapes the rest.
fn label(text: &str) -> String {
    textwrap::fill(&printable(text), COLUMNS).replace('&', "&amp;")
}
