//! Results as SVG charts.

mod chart;
mod fixes;
mod map;
mod super_peers;
mod sweep;

pub(crate) use fixes::fixes;
pub(crate) use super_peers::super_peers;
pub(crate) use sweep::sweep;
