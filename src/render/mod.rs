//! Reports and traces as text, pictures and data.

mod file;
mod json;
mod text;

pub(crate) use file::TraceFormat;
pub(crate) use text::grouped;
