//! Everything in one state, in words.

use crate::system::handlers::Value;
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

        let [state, storage] = rules.handlers.internals(local);
        let armed = local.running().into_iter().flat_map(|running| &running.timers);
        let mut timers: Vec<_> =
            armed.map(|armed| rules.handlers.words(Value::Timer(armed.timer))).collect();
        timers.sort();
        let values = [
            ("state", state.filter(|state| *state != words)),
            ("storage", storage),
            ("timers", (!timers.is_empty()).then(|| timers.join(", "))),
        ];
        lines.extend(values.into_iter().filter_map(|(key, it)| Some(format!("  {key}: {}", it?))));
    }
    lines.extend(moment.in_flight.iter().map(|envelope| format!("In flight: {envelope}")));
    lines.extend(moment.cuts.iter().map(|[from, to]| format!("Cut: the link from {from} to {to}")));

    let spent = row.0.iter().filter_map(|token| match token.slot {
        Slot::Spent(fault) => {
            Some(format!("{} {} of {}", fault.key(), token.symbol, rules.scenario.budget(fault)))
        }
        _ => None,
    });
    lines.extend(Some(list(spent)).filter(|it| !it.is_empty()).map(|it| format!("Used: {it}")));
    lines
}
