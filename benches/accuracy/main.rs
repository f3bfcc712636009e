//! How right the answers are, against known truth. A missed target fails the run.
//!
//! ```text
//! cargo bench --bench accuracy -- [DATA_FOLDER]
//! ```
//!
//! Without an argument the problems are synthetic. With one they are the data sets in that folder.

mod recorded;
mod sets;
mod simulated;
#[path = "../../tests/position/synthetic.rs"]
mod synthetic;

fn main() -> anyhow::Result<()> {
    // Cargo adds a flag of its own.
    match std::env::args_os().skip(1).find(|argument| argument != "--bench") {
        Some(data) => recorded::run(data.as_ref()),
        None => simulated::run(),
    }
}
