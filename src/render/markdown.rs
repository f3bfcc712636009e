//! A run as Markdown with a Mermaid diagram, for a pull request.

use super::flights::{Fate, Flight, flights};
use crate::text::{printable, time};
use crate::{Ending, Event, Trace};

/// Mermaid refuses a longer diagram.
const MAX_DIAGRAM_BYTES: usize = 50_000;

pub(super) fn run(trace: &Trace, meaning: Option<&str>) -> String {
    let (protocol, property) = (prose(&trace.protocol), prose(&trace.property));
    let mut text = match property.is_empty() {
        true => format!("### A run of {protocol}\n\n"),
        false => format!("### {protocol} violates {property}\n\n"),
    };
    text.extend(meaning.map(|meaning| format!("The property: {}\n\n", prose(meaning))));
    text += &format!("With {}. {}\n\n", trace.scenario.summary(), prose(&trace.brief_conclusion()));
    text += &match diagram(trace) {
        diagram if diagram.len() <= MAX_DIAGRAM_BYTES => format!("```mermaid\n{diagram}```\n\n"),
        _ => "The run is too large for a Mermaid diagram. It can be saved as SVG.\n\n".into(),
    };
    for step in 0..=trace.steps() {
        let starts_loop = matches!(trace.ending, Ending::Loop { from } if from + 1 == step);
        let mark = if starts_loop { "**The loop starts here:** " } else { "" };
        text += &format!("{step}. {mark}{}\n", prose(&trace.sentence(step)));
    }
    text
}

/// Mermaid's arrows are level, so each is drawn at the step that ends it and says when it was sent.
fn diagram(trace: &Trace) -> String {
    let nodes = trace.moments[0].nodes.len();
    let flights = flights(&trace.moments);
    let everyone = format!("n0,n{}", nodes - 1);
    let mut lines: Vec<_> =
        (0..nodes).map(|it| format!("participant n{it} as node {it}")).collect();
    for (step, moment) in trace.moments.iter().enumerate() {
        let note = match &moment.event {
            Event::Start | Event::Deliver(_) | Event::Lose(_) | Event::Miss(_) => None,
            Event::Duplicate(envelope) => Some(format!("n{},n{}", envelope.from, envelope.to)),
            event => Some(event.node().map_or(everyone.clone(), |node| format!("n{node}"))),
        };
        let when = moment.time.map(|at| format!("at {} ", time(at))).unwrap_or_default();
        let event = entities(&format!("{when}{}", moment.event));
        lines.extend(note.map(|lanes| format!("Note over {lanes}: {step}. {event}")));
        lines.extend(flights[step].iter().map(arrow));
        for (node, standing) in moment.nodes.iter().enumerate() {
            let words = match trace.before(step, node) {
                Some(before) if moment.event.victim().is_none() => standing.since(before),
                None if step == 0 => standing.to_string(),
                _ => continue,
            };
            lines.push(format!("Note over n{node}: is {}", entities(&words)));
        }
        if trace.ending == (Ending::Loop { from: step }) {
            lines.push("loop for ever".into());
        }
    }
    if let Ending::Loop { .. } = trace.ending {
        lines.push("end".into());
    }
    lines.extend(flights[trace.moments.len()].iter().map(arrow));
    if !trace.property.is_empty() {
        lines.push(format!("Note over {everyone}: violates {}", entities(&trace.property)));
    }
    lines.iter().fold("sequenceDiagram\n".into(), |text, line| text + "    " + line + "\n")
}

fn arrow(Flight { envelope, sent, ended, fate }: &Flight) -> String {
    let message = entities(&envelope.message);
    let (arrow, words) = match fate {
        Fate::Delivered => ("->>", format!("{ended}. {message} (sent in {sent})")),
        Fate::Undeliverable => ("--x", format!("{ended}. {message} (unreachable)")),
        Fate::Lost => ("--x", format!("{ended}. {message} (sent in {sent}, lost)")),
        Fate::InFlight => ("--)", format!("in flight, {message} (sent in {sent})")),
    };
    format!("n{}{arrow}n{}: {words}", envelope.from, envelope.to)
}

/// Text that Mermaid shows as it is.
fn entities(text: &str) -> String {
    escape(text, "(),.-'", |mark| format!("#{};", u32::from(mark)))
}

/// Text that Markdown shows as it is.
pub(super) fn prose(text: &str) -> String {
    escape(text, "(),.-';{}", |mark| format!("\\{mark}"))
}

fn escape(text: &str, harmless: &str, escaped: fn(char) -> String) -> String {
    let text = printable(text);
    let is_special =
        |character: char| character.is_ascii_punctuation() && !harmless.contains(character);
    text.chars().map(|it| if is_special(it) { escaped(it) } else { it.into() }).collect()
}
