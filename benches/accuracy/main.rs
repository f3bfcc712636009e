//! How right the answers are, against known truth. A missed target fails the run.
//!
//! ```text
//! cargo bench --bench accuracy -- [DATA_FOLDER]
//! ```
//!
//! Without an argument the problems are synthetic. With one they are the data sets in that folder.

mod simulated;
#[path = "../../tests/position/synthetic.rs"]
mod synthetic;

fn main() -> anyhow::Result<()> {
    simulated::run()
}
