//! Checks the safety and liveness of a benchmark workload through the public library, and prints
//! the object that `hustings check --json` does.
//!
//! ```sh
//! cargo run --release --example workloads -- bully 7
//! cargo run --release --example workloads -- tbully 5 200 500 300
//! ```

mod bully;
mod cr;
mod tbully;

use clap::{Parser, ValueEnum};
use hustings::{Engine, Options, Scenario, Verdict};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    Cr,
    Bully,
    Tbully,
}

#[derive(Parser)]
struct Args {
    workload: Workload,
    #[arg(value_parser = clap::value_parser!(u8).range(2..=250))]
    n: u8,
    /// D, T and F of TBULLY, in milliseconds
    #[arg(num_args = 3, default_values = ["2", "5", "3"])]
    times: Vec<u64>,
    #[arg(long, default_value = "symbolic")]
    engine: Engine,
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    #[arg(long)]
    time_limit: Option<humantime::Duration>,
    #[arg(long)]
    memory_limit: Option<bytesize::ByteSize>,
}

fn main() -> anyhow::Result<ExitCode> {
    let args = Args::parse();
    let with = |nodes: u8| Scenario { nodes: nodes.into(), ..Scenario::default() };
    let system = match args.workload {
        Workload::Cr => cr::protocol().system(&with(args.n))?,
        Workload::Bully => bully::protocol().system(&with(args.n - 1))?,
        Workload::Tbully => {
            let [delay, timeout, notice] =
                [0, 1, 2].map(|it| Duration::from_millis(args.times[it]));
            tbully::protocol(timeout, notice)
                .system(&Scenario { max_delay: Some(delay), ..with(args.n - 1) })?
        }
    };
    let report = system.check(&Options {
        engine: args.engine,
        threads: args.threads,
        time_limit: args.time_limit.map(Into::into),
        memory_limit: args.memory_limit.map(|size| size.as_u64()),
        ..Options::default()
    });
    println!("{}", serde_json::to_string(&report)?);
    Ok(ExitCode::from(match report.verdict() {
        Verdict::Holds => 0,
        Verdict::Violated => 1,
        Verdict::Inconclusive => 3,
    }))
}
