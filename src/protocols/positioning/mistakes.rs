//! Broken variations, each with one rule swapped, that show that the properties can fail.

use super::{Positioning, Rules, variation};
use crate::Protocol;
use crate::position::Fix;

pub(crate) fn all() -> [Protocol<Positioning>; 2] {
    [
        // It takes the best fit whatever the status, though a mirror image may fit as well.
        ("positioning/ignores-mirror-image", Rules { believes: Fix::estimate, ..Rules::SOUND }),
        // It probes a silent node again and again.
        ("positioning/never-turns", Rules { turn_from: usize::from, ..Rules::SOUND }),
    ]
    .map(|(name, rules)| variation(name, rules))
}
