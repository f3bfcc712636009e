//! A trace as it is kept on disk.

use crate::system::goal::Goal;
use crate::text::millis;
use crate::{Ending, Envelope, Error, Event, Scenario, Trace};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// The format that this release writes, and the newest that it reads.
const FORMAT: u64 = 1;

#[derive(Deserialize, Serialize)]
struct File {
    format: u64,
    protocol: String,
    scenario: Scenario,
    /// Empty for a run that was built by hand and ends in no violation.
    property: String,
    /// Left out if every node simply starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<Event>,
    /// What happens after the start.
    steps: Vec<Event>,
    /// When each step happens, if the run goes by the clock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    times_ms: Vec<f64>,
    ending: Ending,
}

/// What is saved of a moment.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub event: Event,
    pub time: Option<Duration>,
}

impl Trace {
    /// What is saved of this trace.
    pub(crate) fn events(&self) -> Trace<Entry> {
        let entries =
            self.moments.iter().map(|it| Entry { event: it.event.clone(), time: it.time });
        let saved =
            Trace::new(&self.protocol, self.scenario.clone(), &self.property, entries.collect());
        Trace { ending: self.ending, ..saved }
    }
}

impl Trace<Entry> {
    /// Whether a replay judges `goal`. A run that names no property is judged by all.
    pub(crate) fn is_about(&self, goal: &Goal) -> bool {
        goal.name == self.property || (self.property.is_empty() && goal.is_property())
    }

    pub(crate) fn into_json(self) -> String {
        let Self { protocol, scenario, property, moments, ending, .. } = self;
        let times_ms = moments[1..].iter().filter_map(|entry| entry.time.map(millis)).collect();
        let mut events = moments.into_iter().map(|entry| entry.event);
        let (start, steps) =
            (events.next().filter(|start| *start != Event::Start), events.collect());
        let file =
            File { format: FORMAT, protocol, scenario, property, start, steps, times_ms, ending };
        serde_json::to_string_pretty(&file).expect("every key is a string") + "\n"
    }

    pub(crate) fn from_json(text: &str) -> Result<Self, Error> {
        /// All that every format is sure to have.
        #[derive(Deserialize)]
        #[serde(expecting = "a saved trace")]
        struct Version {
            format: Option<u64>,
        }

        match serde_json::from_str::<Version>(text).map_err(damaged)?.format {
            Some(FORMAT) => {}
            Some(newer @ FORMAT..) => {
                return Err(Error::new(format!(
                    "the trace is in format {newer}, and this release reads up to format {FORMAT}; \
                     a newer release can open it"
                )));
            }
            _ => return Err(damaged("it names no `format`")),
        }
        let File { protocol, scenario, property, start, steps, times_ms, ending, .. } =
            serde_json::from_str(text).map_err(damaged)?;
        let time = |ms: &f64| Duration::try_from_secs_f64(ms / 1e3 + 1e-10).ok();
        let mut times = times_ms.first().map(|_| &0.0).into_iter().chain(&times_ms).map(time);
        let events = [start.unwrap_or(Event::Start)].into_iter().chain(steps);
        let moments = events.map(|event| Entry { event, time: times.next().flatten() }).collect();
        let saved = Self { ending, ..Self::new(&protocol, scenario, &property, moments) };
        saved.flaw().map_or(Ok(saved), |flaw| Err(damaged(flaw)))
    }

    /// What no release could have written.
    fn flaw(&self) -> Option<String> {
        let (nodes, steps) = (self.scenario.nodes, self.steps());
        if let Ending::Loop { from } = self.ending
            && from >= steps
        {
            return Some(format!("its loop starts after step {from}, but it has {steps} steps"));
        }
        self.moments[1..].iter().zip(1..).find_map(|(entry, step)| {
            match highest_node(&entry.event) {
                None => Some(format!("step {step} names no node")),
                Some(node) if node >= nodes => {
                    Some(format!("step {step} names node {node}, but there are {nodes} nodes"))
                }
                Some(_) => None,
            }
        })
    }
}

fn highest_node(event: &Event) -> Option<usize> {
    match event {
        Event::Deliver(Envelope { from, to, .. })
        | Event::Lose(Envelope { from, to, .. })
        | Event::Miss(Envelope { from, to, .. })
        | Event::Duplicate(Envelope { from, to, .. })
        | Event::Heal { nodes: [from, to] } => Some(*from.max(to)),
        Event::Cut { links } => links.as_flattened().iter().max().copied(),
        _ => event.node(),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("this is damaged, or is not a JSON trace from --save-trace: {cause}"))
}
