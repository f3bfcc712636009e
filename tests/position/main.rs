//! Tables, multilateration, network coordinates, and the commands built on them.

mod cases;
mod embed;
mod globe;
mod locate;
mod properties;
mod synthetic;
mod tables;

use assert_cmd::cargo::cargo_bin_cmd;
use proptest::test_runner::{Config, RngSeed};
use std::collections::HashMap;

/// The same `cases` on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// What a run of `hustings` left behind.
struct Run {
    code: i32,
    stdout: String,
    stderr: String,
    folder: tempfile::TempDir,
}

/// Runs a command line in a new folder of `files`. A file named `-` is its standard input.
fn hustings(line: &str, files: &[(&str, &str)]) -> Run {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), cargo_bin_cmd!());
    for &(name, text) in files {
        match name {
            "-" => drop(command.write_stdin(text)),
            _ => std::fs::write(folder.path().join(name), text).unwrap(),
        }
    }
    let output = command.args(line.split(' ')).current_dir(&folder).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code().unwrap(), stdout, stderr, folder }
}

impl Run {
    /// The cells of each row of the output, by column name.
    fn rows(&self) -> Vec<HashMap<String, String>> {
        csv::Reader::from_reader(self.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
    }
}

/// The numbers in some columns of a row.
fn numbers<const N: usize>(row: &HashMap<String, String>, columns: [&str; N]) -> [f64; N] {
    columns.map(|column| row[column].parse().unwrap())
}
