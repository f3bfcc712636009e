//! Comparing what a check finds with what its file expects.

use super::sources::{Case, Plan};
use crate::system::panics;
use crate::text::grouped;
use crate::{Catalog, Options, Report, Trace, Until, Verdict};
use serde::Serialize;
use std::fmt;
use std::time::Duration;

/// How a case ended. Later variants outweigh earlier ones.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    /// Everything is as the file expects.
    Passed,
    /// A limit was reached first.
    Inconclusive,
    /// Something is not as the file expects.
    Failed,
    /// The file makes no sense.
    Invalid,
}

pub(crate) struct Checked {
    pub name: String,
    pub status: Status,
    /// Why it did not pass, one sentence each.
    pub problems: Vec<String>,
    /// The counterexamples to properties that should hold.
    pub surprises: Vec<Trace>,
    pub report: Option<Report>,
}

impl Case {
    pub fn run(&self, catalog: &Catalog, options: &Options) -> Checked {
        let mut outcome = Checked {
            name: self.name.clone(),
            status: Status::Passed,
            problems: Vec::new(),
            surprises: Vec::new(),
            report: None,
        };
        let check = || {
            let plan = self.plan.as_ref().map_err(ToString::to_string)?;
            let system = catalog
                .system(&plan.protocol, &plan.scenario)
                .map_err(|error| error.to_string())?;
            let until = if plan.states.is_some() { Until::Counted } else { Until::Decided };
            Ok((plan, system.check(&Options { until, ..options.clone() })))
        };
        match panics::catch(check)
            .unwrap_or_else(|panic| Err(format!("the check panicked: {panic}")))
        {
            Ok((plan, report)) => {
                outcome.compare(plan, &report);
                outcome.report = Some(report);
            }
            Err(error) => outcome.note(Status::Invalid, error),
        }
        outcome
    }
}

impl Checked {
    fn note(&mut self, status: Status, problem: String) {
        self.status = self.status.max(status);
        self.problems.push(problem);
    }

    fn compare(&mut self, plan: &Plan, report: &Report) {
        let mut is_undecided = report.verdict() == Verdict::Inconclusive;
        for property in &report.properties {
            let name = &property.name;
            match (property.verdict, plan.expect.get(name).copied().unwrap_or(Verdict::Holds)) {
                (Verdict::Inconclusive, _) => is_undecided = true,
                (Verdict::Violated, Verdict::Holds) => {
                    self.note(Status::Failed, format!("{name} should hold, but is violated"));
                    self.surprises.extend(property.trace.clone());
                }
                (Verdict::Holds, Verdict::Violated) => {
                    self.note(Status::Failed, format!("{name} should be violated, but holds"))
                }
                _ => {}
            }
        }
        for witness in
            report.witnesses.iter().filter(|witness| witness.verdict() == Verdict::Violated)
        {
            self.note(
                Status::Failed,
                format!("the witness {} should be reachable, but is not", witness.name),
            );
        }
        match &plan.states {
            Some(_) if !report.is_exhaustive => is_undecided = true,
            Some(pinned) if *pinned != report.states => {
                self.note(
                    Status::Failed,
                    format!("there should be {pinned} states, but there are {}", report.states),
                );
            }
            _ => {}
        }
        if is_undecided {
            let limit = report
                .limit
                .as_ref()
                .map_or_else(|| "the search did not finish".into(), ToString::to_string);
            self.note(Status::Inconclusive, limit);
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.report.as_ref().map_or(Duration::ZERO, |report| report.elapsed)
    }

    /// The number of states, with a sign if there are more.
    pub fn states(&self) -> String {
        let count = |report: &Report| {
            format!("{}{}", grouped(&report.states), if report.is_exhaustive { "" } else { "+" })
        };
        self.report.as_ref().map(count).unwrap_or_default()
    }

    /// The problems or, for a pass, what it confirms.
    pub fn finding(&self) -> String {
        let Some(report) = self.report.as_ref().filter(|_| self.status == Status::Passed) else {
            return self.problems.join("; ");
        };
        let violated =
            report.properties.iter().filter(|property| property.verdict == Verdict::Violated);
        match violated.map(|property| property.name.as_str()).collect::<Vec<_>>() {
            violated if !violated.is_empty() => {
                format!("violated as expected: {}", violated.join(", "))
            }
            _ => {
                let bounded = if report.is_bounded { " (bounded)" } else { "" };
                match &report.scenario.properties[..] {
                    [] => format!("holds{bounded}"),
                    _ => format!(
                        "holds{bounded}: {}",
                        report
                            .properties
                            .iter()
                            .map(|it| it.name.as_str())
                            .collect::<Vec<_>>()
                            .join(", ")
                    ),
                }
            }
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Inconclusive => "inconclusive",
            Self::Failed => "failed",
            Self::Invalid => "invalid",
        })
    }
}

/// The outcomes of a whole run. It prints as their counts.
pub(crate) struct Tally<'a>(pub &'a [Checked]);

impl Tally<'_> {
    /// The worst status. A shard with nothing to run passes.
    pub fn status(&self) -> Status {
        self.0.iter().map(|outcome| outcome.status).max().unwrap_or(Status::Passed)
    }

    pub fn count(&self, status: Status) -> usize {
        self.0.iter().filter(|outcome| outcome.status == status).count()
    }
}

impl fmt::Display for Tally<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.count(Status::Passed), self.count(Status::Failed))?;
        let mut others = [Status::Inconclusive, Status::Invalid]
            .into_iter()
            .filter(|&status| self.count(status) > 0);
        others.try_for_each(|status| write!(f, ", {} {status}", self.count(status)))
    }
}
