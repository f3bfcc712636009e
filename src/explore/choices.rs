//! How the steps on offer are named and grouped.

use crate::Event;

/// Names the timer too, since two of a node's timers can wait for the same peer.
pub(super) fn label(event: &Event) -> String {
    match event.whole() {
        Event::Timeout { timer, peers, .. } if !peers.is_empty() => format!("{event} [{timer}]"),
        _ => event.to_string(),
    }
}

/// The page lists the groups in the order of these headings.
pub(super) fn heading(event: &Event) -> String {
    let kind = match event {
        Event::Deliver(_) => "messages",
        Event::Timeout { .. } => "timers",
        Event::Choose { .. } => "random choices",
        Event::Crash { .. } | Event::Recover { .. } => "stopping and starting",
        Event::Pause { .. } | Event::Resume { .. } => "stopping and starting",
        Event::Torn { .. } | Event::TornStart { .. } | Event::Start => "stopping in a handler",
        Event::Cut { links } if links.len() > 2 => "partitions",
        Event::Cut { links } if links.len() == 2 => "cuts both ways",
        Event::Cut { .. } => "cuts one way",
        Event::Heal { .. } => "healing",
        Event::Lose(_) | Event::Miss(_) => "losses",
        Event::Duplicate(_) => "duplications",
        Event::Silent { .. } => "timing",
    };
    event.node().map_or(format!("The network: {kind}"), |node| format!("Node {node}: {kind}"))
}
