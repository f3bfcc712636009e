//! Tables, multilateration, network coordinates, and the commands built on them.

mod cases;
mod properties;
mod synthetic;
mod tables;

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
