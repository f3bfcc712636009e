//! Reports and traces as text, pictures and data.

mod file;
mod json;
mod suite;
mod text;

pub(crate) use file::TraceFormat;
pub(crate) use text::grouped;
