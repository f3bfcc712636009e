//! What the check found, with a link to each run.

use super::{Session, link};
use crate::run::{Replay, Replayed, Run};
use crate::{Ending, Report, Trace, Verdict};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Overview {
    /// The protocol and its faults.
    pub model: String,
    /// What serves this page.
    command: String,
    /// The part of every address that names the model.
    query: String,
    /// The link at which the page opens, if not at the start.
    opening: Option<String>,
    pub verdict: Verdict,
    /// The verdict, the number of states, and the limit that was reached.
    pub summary: String,
    pub entries: Vec<Entry>,
    assumptions: Vec<String>,
}

/// A property, a witness or a saved run.
#[derive(Default, Serialize)]
pub(crate) struct Entry {
    pub status: String,
    pub name: String,
    /// What the status counts as, if it counts.
    verdict: Option<Verdict>,
    meaning: Option<&'static str>,
    /// The address, relative to the page, at which it shows the run.
    pub link: Option<String>,
    pub note: Option<String>,
}

impl Entry {
    fn new(status: &str, name: &str) -> Self {
        Self { status: status.into(), name: name.into(), ..Self::default() }
    }
}

impl Session {
    /// `report` is of the protocol and scenario that are being browsed.
    pub fn overview(&self, program: &str, report: &Report, saved: Option<Entry>) -> Overview {
        let properties = report.properties.iter().map(|property| {
            let mut entry = Entry::new(&property.verdict.to_string(), &property.name);
            entry.verdict = Some(property.verdict);
            if property.worst_case.is_some() {
                entry.note = report.note_on(property);
            } else if property.verdict == Verdict::Holds && report.is_bounded {
                entry.note = Some("within the protocol's bound".into());
            } else if property.verdict == Verdict::Violated {
                self.link_trace(&mut entry, property.trace.as_ref());
            }
            entry
        });
        let witnesses = report.witnesses.iter().map(|witness| {
            let mut entry = Entry::new(witness.status(), &witness.name);
            entry.verdict = witness.expected.then(|| witness.verdict());
            entry.note = Some(witness.role().into());
            if witness.reached == Some(true) {
                self.link_trace(&mut entry, witness.trace.as_ref());
            }
            entry
        });
        let explained = |entry: Entry| Entry { meaning: self.meaning(&entry.name), ..entry };
        let arguments = link::arguments(&self.system);
        Overview {
            command: format!("{program} explore {arguments}"),
            query: link::query(&arguments),
            opening: saved.as_ref().and_then(|entry| entry.link.clone()),
            model: format!("{}: {}", report.protocol, report.scenario.summary()),
            verdict: report.verdict(),
            summary: report.last_line(),
            entries: saved.into_iter().chain(properties.chain(witnesses).map(explained)).collect(),
            assumptions: report.assumptions(),
        }
    }

    /// The entry for a saved run, which `outcome` describes.
    pub fn saved_entry(&self, outcome: &str, run: &Run) -> Entry {
        let mut entry = Entry::new("saved run", outcome);
        self.link_run(&mut entry, run);
        entry
    }

    /// Gives `entry` a link to `run`, or a note that says why it has none.
    fn link_run(&self, entry: &mut Entry, run: &Run) {
        match self.link(run) {
            Ok(fragment) => {
                entry.link = Some(link::query(&link::arguments(&self.system)) + &fragment)
            }
            Err(error) => entry.note = Some(error.to_string()),
        }
    }

    fn link_trace(&self, entry: &mut Entry, trace: Option<&Trace>) {
        // A replay may not look far enough to see again that there is no way back.
        let is_stranded = trace.is_some_and(|trace| trace.ending == Ending::NoWayBack);
        match trace.map(|trace| self.replay(&trace.events())) {
            Some(Ok(Replay { run, outcome: Replayed::Reaches(_), .. })) => {
                self.link_run(entry, &run)
            }
            Some(Ok(Replay { run, outcome: Replayed::Unfinished, .. })) if is_stranded => {
                self.link_run(entry, &run)
            }
            Some(Ok(_)) => entry.note = Some("the run cannot be taken again".into()),
            Some(Err(error)) => entry.note = Some(error.to_string()),
            None => entry.note = Some("no trace was found within the limit".into()),
        }
    }
}
