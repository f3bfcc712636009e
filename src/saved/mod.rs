//! A trace as it is kept on disk, and what today's code makes of it.

mod replay;

pub(crate) use replay::{Outcome, Replay};

use crate::{Ending, Envelope, Error, Event, Scenario, Trace};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};
use std::io::Read;

/// The format that this release writes, and the newest that it reads.
const FORMAT: u64 = 1;
const MAX_BYTES: u64 = 256 << 20;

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

    pub fn read(bytes: impl Read) -> Result<Self, Error> {
        /// All that every format is sure to have.
        #[derive(Deserialize)]
        #[serde(expecting = "a saved trace")]
        struct Version {
            format: Option<u64>,
        }

        let mut text = Vec::new();
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
        let read = decoded.take(MAX_BYTES + 1).read_to_end(&mut text);
        if read.map_err(|error| Error::new(error.to_string()))? as u64 > MAX_BYTES {
            return Err(Error::new(format!("a trace can have at most {} MiB", MAX_BYTES >> 20)));
        }
        match serde_json::from_slice::<Version>(&text).map_err(damaged)?.format {
            Some(FORMAT) => {}
            Some(newer @ FORMAT..) => {
                return Err(Error::new(format!(
                    "the trace is in format {newer}, and this release reads up to format {FORMAT}; \
                     a newer release can open it"
                )));
            }
            _ => return Err(damaged("it names no `format`")),
        }
        let saved: Self = serde_json::from_slice(&text).map_err(damaged)?;
        saved.flaw().map_or(Ok(saved), |flaw| Err(damaged(flaw)))
    }

    /// What no release could have written.
    fn flaw(&self) -> Option<String> {
        let (nodes, steps) = (self.scenario.nodes, self.steps.len());
        if let Ending::Loop { from } = self.ending
            && from >= steps
        {
            return Some(format!("its loop starts after step {from}, but it has {steps} steps"));
        }
        self.steps.iter().zip(1..).find_map(|(event, step)| match highest_node(event) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocols;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    #[test]
    fn a_damaged_trace_is_refused_or_replayed_but_never_panics() {
        let intact = include_bytes!("../../tests/explore/format-1.json");
        let (catalog, mut rng) = (protocols::catalog(), Pcg64::seed_from_u64(1));
        let (mut refused, mut replayed) = (0, 0);
        for _ in 0..2000 {
            let mut bytes = intact.to_vec();
            let at = rng.random_range(0..bytes.len());
            match rng.random_range(0..4) {
                0 => bytes.truncate(at),
                1 => bytes[at] = rng.random(),
                2 => drop(bytes.drain(at..intact.len().min(at + rng.random_range(1..200)))),
                _ => {
                    let digit = bytes[at..].iter_mut().find(|byte| byte.is_ascii_digit());
                    digit.into_iter().for_each(|digit| *digit = rng.random_range(b'0'..=b'9'));
                }
            }
            let replay = SavedTrace::read(&bytes[..]).and_then(|saved| {
                saved.replay(&mut saved.system(&catalog, &saved.scenario)?.rules())
            });
            *(if replay.is_ok() { &mut replayed } else { &mut refused }) += 1;
        }
        assert!(refused > 500 && replayed > 100, "{refused} refused, {replayed} replayed");
    }
}
