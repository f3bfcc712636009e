//! A trace as the contents of a file.

use super::{markdown, picture};
use crate::{Error, Trace};
use std::path::Path;

/// The kinds of file that a trace can be saved as.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum TraceFormat {
    /// What `replay` and `explore` read.
    Json,
    /// A sequence diagram.
    Svg,
    /// A Mermaid diagram and the steps in words.
    Markdown,
}

impl TraceFormat {
    /// The format that the extension of `path` names.
    pub fn of(path: &Path) -> Result<Self, Error> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("json") => Ok(Self::Json),
            Some("svg") => Ok(Self::Svg),
            Some("md" | "markdown") => Ok(Self::Markdown),
            Some("dot" | "gv") => Err(Error::new("DOT is for the whole graph: use --save-graph")),
            _ => Err(Error::new("the name of a trace file must end in .json, .svg or .md")),
        }
    }

    /// The whole file. `meaning` is that of the trace's property.
    pub fn render(self, trace: &Trace, meaning: Option<&str>) -> String {
        match self {
            Self::Json => trace.events().into_json(),
            Self::Svg => picture::run(trace, meaning).svg(),
            Self::Markdown => markdown::run(trace, meaning),
        }
    }
}
