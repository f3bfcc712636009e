//! A trace as it is kept on disk.

use crate::{Ending, Event, Scenario, Trace};
use serde::{Deserialize, Serialize};

/// The format that this release writes, and the newest that it reads.
const FORMAT: u64 = 1;

/// A run as a list of events. It holds no states: a replay works them out from today's code.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct SavedTrace {
    format: u64,
    pub protocol: String,
    pub scenario: Scenario,
    pub property: String,
    /// What happens after the start.
    pub steps: Vec<Event>,
    pub ending: Ending,
}

impl From<&Trace> for SavedTrace {
    fn from(trace: &Trace) -> Self {
        Self {
            format: FORMAT,
            protocol: trace.protocol.clone(),
            scenario: trace.scenario.clone(),
            property: trace.property.clone(),
            steps: trace.moments.iter().skip(1).map(|moment| moment.event.clone()).collect(),
            ending: trace.ending,
        }
    }
}

impl SavedTrace {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }
}
