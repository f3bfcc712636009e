//! The outcomes of `verify`, for a terminal, a job summary, a CI server and a script.

use super::markdown::prose;
use crate::Trace;
use crate::suite::{Checked, Status, Tally};
use crate::text::printable;
use comfy_table::{CellAlignment, Table, presets};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

const HEADINGS: [&str; 5] = ["Scenario", "Result", "States", "Seconds", "Finding"];

/// A job summary may have at most a mebibyte, so only this many failures are told in full.
const MOST_DETAILS: usize = 20;

impl Checked {
    fn cells(&self) -> [String; 5] {
        let status = self.status.to_string();
        let result = if self.status == Status::Passed { status } else { status.to_uppercase() };
        let seconds = format!("{:.2}", self.elapsed().as_secs_f64());
        [self.name.clone(), result, self.states(), seconds, self.finding()]
    }

    /// Each problem, and each counterexample that was not expected.
    fn details(&self) -> String {
        let run = |trace: &Trace| format!("\nA run that violates {}:\n{trace}", trace.property);
        let runs = self.surprises.iter().map(run);
        let text: String = self.problems.iter().map(|it| format!("{it}\n")).chain(runs).collect();
        text.lines().map(|line| printable(line) + "\n").collect()
    }
}

impl Tally<'_> {
    pub fn text(&self) -> String {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(HEADINGS);
        table.add_rows(self.0.iter().map(Checked::cells));
        for figures in table.column_iter_mut().skip(2).take(2) {
            figures.set_cell_alignment(CellAlignment::Right);
        }
        let surprised = self.0.iter().filter(|outcome| !outcome.surprises.is_empty());
        let details: String =
            surprised.map(|outcome| format!("\n{}: {}", outcome.name, outcome.details())).collect();
        format!("{}\n{details}\n{self}\n", table.trim_fmt())
    }

    pub fn markdown(&self) -> String {
        let row = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
        let table = |outcomes: &[&Checked]| {
            let rows =
                outcomes.iter().map(|outcome| row(&outcome.cells().map(|cell| prose(&cell))));
            row(&HEADINGS.map(String::from)) + "|---|---|--:|--:|---|\n" + &String::from_iter(rows)
        };
        let (passed, others): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|outcome| outcome.status == Status::Passed);
        let mut page = format!("## hustings: {self}\n");
        if !others.is_empty() {
            page += &format!("\n{}", table(&others));
        }
        for outcome in others.iter().filter(|it| !it.surprises.is_empty()).take(MOST_DETAILS) {
            // An indented block cannot be closed by anything inside it.
            let block = outcome.details().replace('\n', "\n    ");
            page += &format!("\n### {}\n\n    {}\n", prose(&outcome.name), block.trim_end());
        }
        if !passed.is_empty() {
            let (count, table) = (passed.len(), table(&passed));
            page +=
                &format!("\n<details><summary>{count} passed</summary>\n\n{table}\n</details>\n");
        }
        page
    }

    pub fn junit(&self) -> Result<String, quick_junit::SerializeError> {
        let mut suite = TestSuite::new("hustings");
        for outcome in self.0 {
            let mut status = match outcome.status {
                Status::Passed => TestCaseStatus::success(),
                Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
                // Never "skipped", which CI servers show as green.
                Status::Inconclusive | Status::Invalid => {
                    TestCaseStatus::non_success(NonSuccessKind::Error)
                }
            };
            status
                .set_type(outcome.status.to_string())
                .set_message(printable(&outcome.finding()))
                .set_description(outcome.details());
            let mut case = TestCase::new(printable(&outcome.name), status);
            let protocol = outcome.report.as_ref().map_or("hustings", |report| &report.protocol);
            case.set_classname(printable(protocol)).set_time(outcome.elapsed());
            suite.add_test_case(case);
        }
        quick_junit::Report::new("hustings").add_test_suite(suite).to_string()
    }

    pub fn json(&self) -> serde_json::Value {
        let scenario = |it: &Checked| json!({ "name": it.name, "status": it.status, "problems": it.problems, "seconds": it.elapsed().as_secs_f64(), "report": it.report });
        json!({
            "status": self.status(),
            "passed": self.count(Status::Passed),
            "failed": self.count(Status::Failed),
            "inconclusive": self.count(Status::Inconclusive),
            "invalid": self.count(Status::Invalid),
            "scenarios": self.0.iter().map(scenario).collect::<Vec<_>>(),
        })
    }
}
