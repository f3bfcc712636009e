//! How one dive chooses its steps.

use crate::system::step::{Cause, Step};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::ops::Range;

/// A step that is this much rarer happens only if nothing else can.
const LAST_RESORT: f64 = 1e12;

/// A deep bug mostly needs a fault to last, or some link or node to lag for a while. Steps of equal
/// chance hardly ever bring that about.
pub(super) struct Temper {
    pub steps: usize,
    is_calm: bool,
    /// How much rarer than a delivery these are.
    faults: f64,
    timeouts: f64,
    laggards: f64,
    /// Decides which channels, and which nodes' timers, are laggards.
    lot: u64,
    /// About how many steps a lot lasts.
    spell: u32,
    /// For so many steps, a fault begins or ends only if nothing else can happen.
    lull: u32,
}

fn power_of_two(rng: &mut Pcg64Mcg, bits: Range<u32>) -> u32 {
    1 << rng.random_range(bits)
}

fn lull(rng: &mut Pcg64Mcg) -> u32 {
    let longest = power_of_two(rng, 0..8);
    rng.random_range(0..longest)
}

impl Temper {
    /// No more faults, and timers wait their turn, so that a run soon ends or comes round again.
    pub const CALM: Self = Self {
        steps: 256,
        is_calm: true,
        faults: 1.0,
        timeouts: LAST_RESORT,
        laggards: 1.0,
        lot: 0,
        spell: 1,
        lull: 0,
    };

    pub fn new(rng: &mut Pcg64Mcg, nodes: usize) -> Self {
        Self {
            steps: power_of_two(rng, 5..9) as usize,
            is_calm: false,
            faults: f64::from(power_of_two(rng, 0..6)) * nodes as f64,
            timeouts: power_of_two(rng, 0..6).into(),
            laggards: f64::from(power_of_two(rng, 0..4)).powi(3),
            lot: rng.random(),
            spell: power_of_two(rng, 3..7),
            lull: lull(rng),
        }
    }

    pub fn allows(&self, step: &Step) -> bool {
        !(self.is_calm && step.is_fault())
    }

    /// When `step` would be taken. The earliest that is enabled wins.
    pub fn turn(&self, step: &Step, rng: &mut Pcg64Mcg) -> u64 {
        let lag = |source| {
            let mut rng = Pcg64Mcg::seed_from_u64(self.lot ^ FxBuildHasher.hash_one(source));
            if rng.random_ratio(1, 3) { self.laggards } else { 1.0 }
        };
        let rarity = match step.cause {
            _ if step.is_disturbance() && self.lull > 0 => self.faults * LAST_RESORT,
            _ if step.is_disturbance() => self.faults,
            Cause::Timeout { node, .. } => self.timeouts * lag((node, None)),
            Cause::Deliver(channel, _) => lag((channel.from, Some(channel.to))),
            _ => 1.0,
        };
        (-rng.random::<f64>().ln() * rarity).to_bits()
    }

    pub fn note(&mut self, taken: &Step, rng: &mut Pcg64Mcg) {
        let lulls = taken.is_disturbance() && !self.is_calm;
        self.lull = if lulls { lull(rng) } else { self.lull.saturating_sub(1) };
        if rng.random_ratio(1, self.spell) {
            self.lot = rng.random();
        }
    }
}
