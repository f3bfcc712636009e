//! Results as SVG pictures.

mod fixes;
mod map;
mod super_peers;
mod sweep;

pub(crate) use fixes::fixes;
pub(crate) use map::{Map, text};
pub(crate) use super_peers::super_peers;
pub(crate) use sweep::sweep;
