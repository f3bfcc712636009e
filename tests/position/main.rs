//! Tables, multilateration, network coordinates, and the commands built on them.

mod calibration;
mod cases;
mod embed;
mod globe;
mod locate;
mod logs;
mod properties;
mod synthetic;
mod tables;
mod tracks;
mod trust;

use assert_cmd::cargo::cargo_bin_cmd;
use hustings::position::Ellipse;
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

/// Runs a command line in a new folder of `files`. A file named `-` is its standard input, and
/// `@name` stands for one of the samples in `data`.
fn hustings(line: &str, files: &[(&str, &str)]) -> Run {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), cargo_bin_cmd!());
    for &(name, text) in files {
        match name {
            "-" => drop(command.write_stdin(text)),
            _ => std::fs::write(folder.path().join(name), text).unwrap(),
        }
    }
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/position/data/");
    let words = line.split(' ').map(|word| word.replace('@', data));
    let output = command.args(words).current_dir(&folder).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code().unwrap(), stdout, stderr, folder }
}

impl Run {
    #[track_caller]
    fn assert_says(&self, code: i32, message: &str) {
        assert!(
            self.code == code && self.stderr.contains(message),
            "{}: {}",
            self.code,
            self.stderr
        );
    }

    /// The cells of each row of the output, by column name.
    fn rows(&self) -> Vec<Row> {
        csv::Reader::from_reader(self.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
    }
}

/// The numbers in some columns of a row.
fn numbers<const N: usize>(row: &Row, columns: [&str; N]) -> [f64; N] {
    columns.map(|column| row[column].parse().unwrap())
}

type Row = HashMap<String, String>;

/// The anchors of `room.csv`.
const ROOM: [(&str, [f64; 2]); 4] =
    [("a", [0.0, 0.0]), ("b", [10.0, 0.0]), ("c", [10.0, 8.0]), ("d", [0.0, 8.0])];

/// How far a fix is from `truth`.
fn error(row: &Row, truth: [f64; 2]) -> f64 {
    synthetic::distance(&numbers(row, ["x", "y"]), &truth)
}

#[track_caller]
fn assert_ok_at(row: &Row, truth: [f64; 2], tolerance: f64) {
    assert!(row["status"] == "ok" && error(row, truth) < tolerance, "{truth:?}: {row:?}");
}

fn ellipse_holds(row: &Row, truth: [f64; 2]) -> bool {
    let [x, y, major, minor, degrees] =
        numbers(row, ["x", "y", "ellipse_major", "ellipse_minor", "ellipse_angle"]);
    Ellipse { major, minor, angle: degrees.to_radians() }.contains(truth[0] - x, truth[1] - y)
}
