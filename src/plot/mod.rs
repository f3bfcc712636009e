//! Results as SVG pictures.

mod sweep;

pub(crate) use sweep::sweep;
