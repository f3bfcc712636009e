//! Results as SVG pictures.

mod fixes;
mod map;
mod sweep;

pub(crate) use fixes::fixes;
pub(crate) use map::{Map, text};
pub(crate) use sweep::sweep;
