//! Everything in one state, and what has changed in it, in words.

use crate::run::changes::{self, Change};
use crate::system::handlers::Value;
use crate::system::local::Local;
use crate::system::row::Row;
use crate::system::rules::Rules;
use crate::system::slot::Slot;
use crate::text::list;

/// One line for each node, message in flight and cut link, with a node's own values indented under
/// it, and a line for the faults so far.
pub(crate) fn details(rules: &Rules, row: &Row) -> Vec<String> {
    let moment = rules.moment(None, row);
    let mut lines = Vec::new();
    for (node, (standing, local)) in moment.nodes.iter().zip(row.locals()).enumerate() {
        let local = &rules.locals[local];
        let words = standing.to_string();
        let pause = if local.is_paused() { " (paused)" } else { "" };
        let past = if local.has_crashed && local.running().is_some() { " (recovered)" } else { "" };
        lines.push(format!("Node {node} is {words}{past}{pause}"));

        let values = values(rules, local).into_iter().filter(|(_, it)| it.as_ref() != Some(&words));
        lines.extend(values.filter_map(|(key, value)| Some(format!("  {key}: {}", value?))));
    }
    lines.extend(moment.in_flight.iter().map(|envelope| format!("In flight: {envelope}")));
    lines.extend(moment.cuts.iter().map(|[from, to]| format!("Cut: the link from {from} to {to}")));

    lines.extend(
        (0..rules.locals.monitors.len())
            .map(|monitor| format!("Monitor: {}", rules.memory(monitor, row))),
    );

    let spent = row.0.iter().filter_map(|token| match token.slot() {
        Slot::Spent(fault) => {
            Some(format!("{} {} of {}", fault.key(), token.symbol, rules.scenario.budget(fault)))
        }
        _ => None,
    });
    lines.extend(Some(list(spent)).filter(|it| !it.is_empty()).map(|it| format!("Used: {it}")));
    lines
}

/// One line for each part of a node's own values that differs between two rows.
pub(super) fn changes(rules: &Rules, before: &Row, after: &Row) -> Vec<String> {
    let mut lines = Vec::new();
    for (node, (was, now)) in before.locals().zip(after.locals()).enumerate() {
        let [was, now] = [was, now].map(|local| values(rules, &rules.locals[local]));
        for ((key, was), (_, now)) in was.iter().zip(&now) {
            let parts = changes::changes(key.to_string(), was.as_deref(), now.as_deref());
            lines.extend(parts.into_iter().map(|Change { path, was, now }| match was.zip(now) {
                Some((was, now)) => format!("Node {node} {path}: {was} → {now}"),
                None => format!("Node {node} {path}: {}", now.unwrap_or("gone")),
            }));
        }
    }
    lines
}

fn values(rules: &Rules, local: &Local) -> [(&'static str, Option<String>); 3] {
    let state = rules.state_in_words(local);
    let storage = local.storage.map(|storage| rules.handlers.words(Value::Storage(storage)));
    let armed = local.running().into_iter().flat_map(|running| &running.timers);
    let mut timers: Vec<_> = armed.map(|it| rules.handlers.words(Value::Timer(it.timer))).collect();
    timers.sort();
    [
        ("state", state),
        ("storage", storage),
        ("timers", (!timers.is_empty()).then(|| timers.join(", "))),
    ]
}
