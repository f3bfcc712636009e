//! The kinds of file that commands write, and how to tell that an existing file is of one.

use crate::render::TraceFormat;
use serde::de::IgnoredAny;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// How much of a file is looked at.
const HEAD_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) struct Kind {
    pub name: &'static str,
    extensions: &'static [&'static str],
    /// What our own files of this kind start with, and something that they contain.
    opening: &'static str,
    mark: Option<&'static str>,
}

impl Kind {
    pub const DOT: Self = Self::text("a DOT graph", &["dot", "gv"], "digraph");
    pub const SVG: Self = Self::text("an SVG picture", &["svg"], "<svg");
    /// These go by their contents alone, since most Markdown is somebody's writing.
    pub const SUMMARY: Self = Self::text("a summary from `verify`", &[], "## hustings: ");
    const STORY: Self =
        Self { mark: Some("\n0. at the start "), ..Self::text("a run in Markdown", &[], "### ") };
    pub const JUNIT: Self =
        Self { mark: Some("<testsuite"), ..Self::text("a JUnit report", &["xml"], "<") };
    pub const TRACE: Self = Self::json("a saved trace", "\"scenario\":");
    pub const CALIBRATION: Self = Self::json("a calibration", "\"quantity\":");
    pub const NODE_STATE: Self = Self::json("a node's state", "\"storage\":");
    pub const PLAN_SUMMARY: Self = Self::json("a plan's summary", "\"mean_latency\":");

    const fn text(
        name: &'static str,
        extensions: &'static [&'static str],
        opening: &'static str,
    ) -> Self {
        Self { name, extensions, opening, mark: None }
    }

    const fn json(name: &'static str, key: &'static str) -> Self {
        Self { mark: Some(key), ..Self::text(name, &["json"], "{") }
    }

    /// Whether the file at `path` is blank or of this kind, by its contents or else by its name.
    pub fn fits(self, path: &Path) -> io::Result<bool> {
        let mut bytes = Vec::new();
        File::open(path)?.take(HEAD_BYTES as u64).read_to_end(&mut bytes)?;
        let head = String::from_utf8_lossy(&bytes);
        let head = head.trim_start_matches('\u{feff}').trim_start();
        let is_ours =
            head.starts_with(self.opening) && self.mark.is_none_or(|it| head.contains(it));

        // `package.json` is no trace and `pom.xml` no report, but a file that is cut short may be.
        let is_cut_short = bytes.len() < HEAD_BYTES
            && serde_json::from_str::<IgnoredAny>(head).is_err_and(|error| error.is_eof());
        let is_foreign = self.mark.is_some() && head.starts_with(['{', '[', '<']) && !is_cut_short;
        let extension = path.extension().unwrap_or_default();
        let is_named_so = self.extensions.iter().any(|it| extension.eq_ignore_ascii_case(it));
        Ok(head.is_empty() || is_ours || (is_named_so && !is_foreign))
    }
}

impl From<TraceFormat> for Kind {
    fn from(format: TraceFormat) -> Self {
        match format {
            TraceFormat::Json => Self::TRACE,
            TraceFormat::Svg => Self::SVG,
            TraceFormat::Markdown => Self::STORY,
        }
    }
}
