//! Comparing what a check finds with what its file expects.

use super::file::Plan;
use super::sources::Case;
use crate::system::panics;
use crate::text::grouped;
use crate::{Catalog, Error, Limit, Options, Report, Trace, Until, Verdict};
use serde::Serialize;
use std::fmt;
use std::time::Duration;

/// How a case ended. Later variants outweigh earlier ones.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    /// Everything is as the file expects.
    #[default]
    Passed,
    /// A limit was reached first.
    Inconclusive,
    /// Something is not as the file expects.
    Failed,
    /// The file makes no sense.
    Invalid,
}

#[derive(Default)]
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
        let mut outcome = Checked { name: self.name.clone(), ..Checked::default() };
        let check = || {
            let plan = self.plan.as_ref().map_err(Error::clone)?;
            let system = catalog.system(&plan.protocol, &plan.with_expected(catalog)?)?;
            let until = if plan.states.is_some() { Until::Counted } else { Until::Decided };
            Ok((plan, system.check(&Options { until, ..options.clone() })))
        };
        let panicked = |panic| Err(Error::new(format!("the check panicked: {panic}")));
        match panics::catch(check).unwrap_or_else(panicked) {
            Ok((plan, report)) => {
                outcome.compare(plan, &report);
                outcome.report = Some(report);
            }
            Err(error) => outcome.note(Status::Invalid, error.to_string()),
        }
        outcome
    }
}

impl Checked {
    fn note(&mut self, status: Status, problem: String) {
        self.status = self.status.max(status);
        self.problems.push(problem);
    }

    fn fail(&mut self, problem: String) {
        self.note(Status::Failed, problem);
    }

    fn compare(&mut self, plan: &Plan, report: &Report) {
        if let Some(Limit::Condition(words)) = &report.limit {
            return self.note(Status::Invalid, words.clone());
        }
        let mut is_undecided = report.verdict() == Verdict::Inconclusive;
        for property in &report.properties {
            let name = &property.name;
            match (property.verdict, plan.expect.get(name).copied().unwrap_or(Verdict::Holds)) {
                (Verdict::Inconclusive, _) => is_undecided = true,
                (Verdict::Violated, Verdict::Holds) => {
                    self.fail(format!("{name} should hold, but is violated"));
                    self.surprises.extend(property.trace.clone());
                }
                (Verdict::Holds, Verdict::Violated) => {
                    self.fail(format!("{name} should be violated, but holds"))
                }
                _ => {}
            }
        }
        for witness in report.witnesses.iter().filter(|it| it.verdict() == Verdict::Violated) {
            self.fail(format!("the witness {} should be reachable, but is not", witness.name));
        }
        if let Some(pinned) = &plan.states {
            is_undecided |= !report.is_exhaustive;
            if report.is_exhaustive && *pinned != report.states {
                self.fail(format!(
                    "there should be {pinned} states, but there are {}",
                    report.states
                ));
            }
        }
        if is_undecided {
            let limit = report.limit.as_ref().map(ToString::to_string);
            self.note(Status::Inconclusive, limit.unwrap_or("the search did not finish".into()));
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
        let named = |verdict| {
            let properties = report.properties.iter().filter(|it| it.verdict == verdict);
            Vec::from_iter(properties.map(|it| it.name.as_str())).join(", ")
        };
        let bounded = if report.is_bounded { " (bounded)" } else { "" };
        match named(Verdict::Violated) {
            violated if !violated.is_empty() => format!("violated as expected: {violated}"),
            _ if report.scenario.properties.is_empty() => format!("holds{bounded}"),
            _ => format!("holds{bounded}: {}", named(Verdict::Holds)),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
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
