//! A trace as the contents of a file.

use crate::saved::SavedTrace;
use crate::{Error, Trace};
use std::path::Path;

/// The kinds of file that a trace can be saved as.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum TraceFormat {
    /// What `replay` and `explore` read.
    Json,
}

impl TraceFormat {
    /// The format that the extension of `path` names.
    pub fn of(path: &Path) -> Result<Self, Error> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("json") => Ok(Self::Json),
            _ => Err(Error::new("the name of a trace file must end in .json")),
        }
    }

    /// The whole file.
    pub fn render(self, trace: &Trace) -> String {
        match self {
            Self::Json => SavedTrace::from(trace).to_json(),
        }
    }
}
