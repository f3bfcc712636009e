//! Finding the scenarios of a suite.

use super::file::{Plan, plans};
use crate::Error;
use include_dir::{Dir, DirEntry, include_dir};
use std::fs::File;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// One check to run, or a file that could not be read.
pub(crate) struct Case {
    /// The file's path, and the number of nodes if the file sweeps several.
    pub name: String,
    /// The file, unless it is built in.
    pub file: Option<PathBuf>,
    pub plan: Result<Plan, Error>,
}

/// The suite in `models/`, as it was when this binary was built.
pub(crate) fn built_in() -> Vec<Case> {
    static MODELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/models");
    cases_in(&MODELS)
}

fn cases_in(folder: &Dir) -> Vec<Case> {
    let cases = folder.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(folder) => cases_in(folder),
        DirEntry::File(file) if is_scenario(file.path()) => {
            let cases = cases(file.path(), plans(file.contents()));
            cases.into_iter().map(|case| Case { file: None, ..case }).collect()
        }
        DirEntry::File(_) => Vec::new(),
    });
    cases.collect()
}

/// The file at `path`, or every `.toml` file under it in order of name. Hidden files and
/// folders, which editors, git and macOS leave behind, are passed over.
pub(crate) fn found_under(path: &Path) -> Vec<Case> {
    let is_hidden = |depth: usize, path: &Path| {
        depth > 0 && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name();
    let mut found = Vec::new();
    for entry in entries.into_iter().filter_entry(|it| !is_hidden(it.depth(), it.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.depth() > 0 && !is_scenario(entry.path()) => {}
            // Opening a pipe can wait for ever. One with another name, as from `<(...)`, is meant.
            Ok(entry) if is_scenario(entry.path()) && !entry.file_type().is_file() => {
                found.extend(cases(entry.path(), Err(Error::new("this is not a regular file"))));
            }
            Ok(entry) => {
                let file = File::open(entry.path()).map_err(|error| Error::new(error.to_string()));
                found.extend(cases(entry.path(), file.and_then(plans)));
            }
            Err(error) if error.path().is_some_and(|path| is_hidden(error.depth(), path)) => {}
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                found.extend(cases(error.path().unwrap_or(path), Err(Error::new(cause))));
            }
        }
    }
    if found.is_empty() {
        return cases(path, Err(Error::new("the folder has no .toml scenario file")));
    }
    found
}

fn is_scenario(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

fn cases(path: &Path, plans: Result<Vec<Plan>, Error>) -> Vec<Case> {
    let name = path.display().to_string();
    let sized = |plan: Plan| Case {
        name: format!("{name} ({} nodes)", plan.scenario.nodes),
        file: Some(path.into()),
        plan: Ok(plan),
    };
    match plans {
        Ok(sweep) if sweep.len() > 1 => sweep.into_iter().map(sized).collect(),
        one => {
            vec![Case { name, file: Some(path.into()), plan: one.map(|mut plans| plans.remove(0)) }]
        }
    }
}
