//! Saving, replaying, drawing and serving runs, through the command line.

mod geometry;
mod manual;
mod pictures;
mod plots;
mod replaying;
mod saving;
mod serving;

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

const TWO_COORDINATORS: &str = "bully --crashes 1 --recoveries 1";
const ENDLESS_RING: &str = "ring-textbook --crashes 2 --property terminates";
/// A run with every kind of fault, in the first format.
const FORMAT_1: &str = include_str!("format-1.json");

/// A run that is timed, and has long messages.
const LATE_ANSWER: &str =
    "bully-lease/counts-from-answer --start settled --property one-coordinator";

/// The program in `specimens.rs`. Cargo builds examples only when it runs every test, so ask.
static SPECIMENS: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--example", "specimens", "--message-format", "json"]);
    let output = cargo.args((!cfg!(debug_assertions)).then_some("--release")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    messages.find_map(|message| Some(message.ok()?["executable"].as_str()?.into())).unwrap()
});

/// A program, and an empty folder to run it in.
struct Desk {
    program: PathBuf,
    folder: TempDir,
}

struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Desk {
    fn hustings() -> Self {
        Self { program: env!("CARGO_BIN_EXE_hustings").into(), folder: TempDir::new().unwrap() }
    }

    fn specimens() -> Self {
        Self { program: SPECIMENS.clone(), folder: TempDir::new().unwrap() }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(line.split_whitespace()).current_dir(&self.folder);
        command
    }

    fn run(&self, line: &str) -> Outcome {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Outcome { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The counterexample of `model`, saved as `name`.
    fn save(&self, model: &str, name: &str) -> String {
        self.run(&format!("check {model} --save-trace {name}")).is(1, "violated");
        self.read(name)
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }
}

impl Outcome {
    /// Asserts the exit code, and that `words` are printed: for bad input, on standard error.
    #[track_caller]
    fn is(&self, code: i32, words: &str) -> &Self {
        let Self { stdout, stderr, .. } = self;
        let text = if code == 2 { stderr } else { stdout };
        assert!(self.code == code && text.contains(words), "exit {}\n{stdout}{stderr}", self.code);
        self
    }
}

/// The tip of each group of `class` in a picture.
fn tips(svg: &str, class: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let groups = document.descendants().filter(|node| node.attribute("class") == Some(class));
    groups.map(|group| group.first_element_child().unwrap().text().unwrap().to_owned()).collect()
}
