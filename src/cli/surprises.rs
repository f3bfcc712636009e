//! The folder in which `verify` saves the counterexamples that were not expected.

use super::output;
use crate::render::TraceFormat;
use crate::suite::{Checked, Status};
use crate::{Trace, Verdict};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use walkdir::WalkDir;

/// What `verify` adds to a trace. It replaces or removes only a file that has this under the name
/// that it was given, so a copy is safe.
#[derive(Deserialize, Serialize)]
struct Origin {
    scenario: String,
    file: String,
}

#[derive(Deserialize)]
struct Saved {
    property: String,
    verify: Origin,
}

impl Saved {
    /// `None` unless `verify` wrote the file at `path`.
    fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        let saved: Self = serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()?;
        (path.file_name()? == saved.verify.file.as_str()).then_some(saved)
    }

    fn is_of(&self, outcome: &Checked) -> bool {
        self.verify.scenario == scenario(outcome)
    }

    /// A limit or a bad file says nothing of whether the counterexample is gone.
    fn is_outdated_by(&self, outcome: &Checked) -> bool {
        let report = outcome.report.as_ref().and_then(|report| report.property(&self.property));
        let holds = report.is_some_and(|property| property.verdict == Verdict::Holds);
        self.is_of(outcome) && (holds || outcome.status == Status::Passed)
    }
}

fn scenario(outcome: &Checked) -> &str {
    outcome.name.trim_start_matches("./")
}

/// Refuses a `folder` that is something else.
pub(super) fn guard(folder: &Path) -> anyhow::Result<()> {
    let name = folder.display();
    ensure!(
        folder.is_dir() || !folder.exists(),
        "cannot save traces in {name}: it is not a folder"
    );
    Ok(())
}

/// Saves each surprise, and removes the earlier ones that `outcomes` show to be gone.
pub(super) fn update(folder: &Path, outcomes: &[Checked]) -> anyhow::Result<()> {
    let mut written = HashSet::new();
    for outcome in outcomes {
        for trace in &outcome.surprises {
            let is_free = |file: &String| {
                let path = folder.join(file);
                let is_same = |it: Saved| it.is_of(outcome) && it.property == trace.property;
                !written.contains(file)
                    && (path.symlink_metadata().is_err() || Saved::at(&path).is_some_and(is_same))
            };
            let file = file_names(outcome, trace).find(is_free).expect("the names do not end");
            written.insert(file.clone());
            save(folder, trace, Origin { scenario: scenario(outcome).into(), file })?;
        }
    }
    for entry in WalkDir::new(folder).max_depth(1).into_iter().flatten() {
        let is_outdated = |saved: Saved| outcomes.iter().any(|it| saved.is_outdated_by(it));
        let path = entry.path();
        if Saved::at(path).is_some_and(is_outdated) {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
            output::note(format_args!("removed {}, which is out of date", path.display()));
        }
    }
    Ok(())
}

fn file_names(outcome: &Checked, trace: &Trace) -> impl Iterator<Item = String> {
    let words = format!("{} {}", outcome.name.replace(".toml", ""), trace.property);
    let words = words.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    // The end of a long path says the most, and file names have a length limit.
    let stem = words[words.len().saturating_sub(12)..].join("-");
    (0..).map(move |clashes| format!("{stem}{}.json", "_".repeat(clashes)))
}

fn save(folder: &Path, trace: &Trace, origin: Origin) -> anyhow::Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let path = folder.join(&origin.file);
    let mut json: serde_json::Value = TraceFormat::Json.render(trace, None).parse()?;
    json["verify"] = serde_json::to_value(origin)?;
    output::write_file(&path, format!("{json:#}\n"))?;
    output::note(format_args!("saved {}", path.display()));
    Ok(())
}
