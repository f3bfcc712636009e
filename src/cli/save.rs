//! The `--save-trace` flag.

use super::kind::Kind;
use super::output;
use crate::render::TraceFormat;
use crate::{Catalog, Error, Trace};
use clap::builder::{PathBufValueParser, TypedValueParser};
use std::path::PathBuf;

/// Where a run is to be saved. A wrong extension is refused before any work is done.
#[derive(clap::Args)]
pub(super) struct SaveArgs {
    /// Save the violating run: as .json to replay, .svg to look at, or .md for a pull request;
    /// repeatable
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(with_format))]
    save_trace: Vec<(PathBuf, TraceFormat)>,
}

fn with_format(path: PathBuf) -> Result<(PathBuf, TraceFormat), Error> {
    TraceFormat::of(&path).map(|format| (path, format))
}

impl SaveArgs {
    pub fn is_wanted(&self) -> bool {
        !self.save_trace.is_empty()
    }

    /// The files, for [`output::guard`].
    pub fn outputs(&self) -> impl Iterator<Item = (Option<&PathBuf>, Kind)> {
        self.save_trace.iter().map(|(path, format)| (Some(path), Kind::from(*format)))
    }

    /// Writes `trace` to each file, and says on standard error what became of it.
    pub fn save(&self, trace: Option<&Trace>, catalog: &Catalog) -> anyhow::Result<()> {
        for (path, format) in &self.save_trace {
            let name = path.display();
            if let Some(trace) = trace {
                let meaning = catalog.meanings(&trace.protocol).get(&trace.property).copied();
                output::write_file(path, format.render(trace, meaning))?;
                output::note(format_args!("saved the run for {} as {name}", trace.property));
            } else {
                output::note(format_args!("there is no violating run, so {name} was not written"));
            }
        }
        Ok(())
    }
}
