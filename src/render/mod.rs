//! Reports and traces as text, pictures and data.

mod json;
mod text;

pub(crate) use text::grouped;
