//! A trace as it is kept on disk.

use crate::{Ending, Envelope, Error, Event, Scenario, Trace};
use serde::{Deserialize, Serialize};

/// The format that this release writes, and the newest that it reads.
const FORMAT: u64 = 1;

#[derive(Deserialize, Serialize)]
struct File {
    format: u64,
    protocol: String,
    scenario: Scenario,
    property: String,
    /// What happens after the start.
    steps: Vec<Event>,
    ending: Ending,
}

impl Trace {
    /// What is saved of this trace.
    pub(crate) fn events(&self) -> Trace<Event> {
        let Self { protocol, scenario, property, moments, ending } = self.clone();
        let moments = moments.into_iter().map(|moment| moment.event).collect();
        Trace { protocol, scenario, property, moments, ending }
    }
}

impl Trace<Event> {
    pub(crate) fn into_json(self) -> String {
        let Self { protocol, scenario, property, mut moments, ending } = self;
        let steps = moments.split_off(1);
        let file = File { format: FORMAT, protocol, scenario, property, steps, ending };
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
        let File { protocol, scenario, property, steps, ending, .. } =
            serde_json::from_str(text).map_err(damaged)?;
        let moments = [Event::Start].into_iter().chain(steps).collect();
        let saved = Self { protocol, scenario, property, moments, ending };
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
        self.moments[1..].iter().zip(1..).find_map(|(event, step)| match highest_node(event) {
            None => Some(format!("step {step} names no node")),
            Some(node) if node >= nodes => {
                Some(format!("step {step} names node {node}, but there are {nodes} nodes"))
            }
            Some(_) => None,
        })
    }
}

fn highest_node(event: &Event) -> Option<usize> {
    match event {
        Event::Deliver(Envelope { from, to, .. })
        | Event::Lose(Envelope { from, to, .. })
        | Event::Duplicate(Envelope { from, to, .. })
        | Event::Heal { nodes: [from, to] } => Some(*from.max(to)),
        Event::Cut { links } => links.as_flattened().iter().max().copied(),
        _ => event.node(),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("this is damaged, or is not a JSON trace from --save-trace: {cause}"))
}
