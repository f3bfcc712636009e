//! `hustings verify`.

use super::kind::Kind;
use super::model::SearchArgs;
use super::{Exit, output, surprises};
use crate::suite::{self, Case, Checked, Status, Tally};
use crate::{Catalog, Options};
use anyhow::ensure;
use rayon::prelude::*;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  hustings verify
  hustings verify models --junit results.xml --shard 1/2")]
pub(super) struct Args {
    /// Scenario files, or folders of them [default: the built-in suite, or models/ for your own binary]
    #[arg(value_name = "DIR | FILE")]
    paths: Vec<PathBuf>,
    /// Print one JSON object in place of the table
    #[arg(long)]
    json: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write Markdown, such as to "$GITHUB_STEP_SUMMARY"
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Where to save each counterexample that was not expected
    #[arg(long, value_name = "DIR", default_value = "hustings-traces")]
    traces: PathBuf,
    /// Run only the I-th of N parts of the suite, counting from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: Shard,
    #[command(flatten)]
    search: SearchArgs,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    count: usize,
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers: Vec<_> = text.split('/').map(|number| number.trim().parse()).collect();
    match numbers[..] {
        [Ok(index), Ok(count)] if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => Err("it must be I/N with I from 1 to N, such as 2/4"),
    }
}

/// `default_suite` is what runs when no path is given.
pub(super) fn run(
    args: &Args,
    catalog: &Catalog,
    default_suite: fn() -> Vec<Case>,
) -> anyhow::Result<Exit> {
    let suite = match &args.paths[..] {
        [] => default_suite(),
        paths => paths.iter().flat_map(|path| suite::found_under(path)).collect(),
    };
    let outputs = [(args.junit.as_ref(), Kind::JUNIT), (args.summary.as_ref(), Kind::SUMMARY)];
    output::guard(suite.iter().filter_map(|case| case.file.as_ref()), outputs)?;
    surprises::guard(&args.traces)?;
    let Shard { index, count } = args.shard;
    ensure!(
        index <= suite.len() || suite.iter().any(|case| case.plan.is_ok()),
        "shard {index}/{count} is empty, and the suite has no scenario that can be read"
    );
    let cases: Vec<_> = suite.iter().skip(index - 1).step_by(count).collect();
    let outcomes = run_all(&cases, catalog, args.search.options())?;

    let tally = Tally(&outcomes);
    let printed = if args.json { format!("{}\n", tally.json()) } else { tally.text() };
    output::stdout().write_all(printed.as_bytes())?;
    // One file that cannot be written must not cost the others.
    let written = [
        args.junit.as_ref().map(|path| output::write_file(path, tally.junit()?)),
        args.summary.as_ref().map(|path| output::write_file(path, tally.markdown())),
        Some(surprises::update(&args.traces, &outcomes)),
    ];
    written.into_iter().flatten().collect::<anyhow::Result<()>>()?;
    Ok(match tally.status() {
        Status::Passed => Exit::Success,
        Status::Inconclusive => Exit::Inconclusive,
        Status::Failed => Exit::Failure,
        Status::Invalid => Exit::BadInput,
    })
}

fn run_all(cases: &[&Case], catalog: &Catalog, options: Options) -> anyhow::Result<Vec<Checked>> {
    let threads = options.threads.map_or(0, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let options = Options { threads: NonZeroUsize::new(1), ..options };
    let bar = output::progress("verifying", Some(cases.len() as u64));
    let outcomes = cases.par_iter().with_max_len(1).map(|case| case.run(catalog, &options));
    Ok(pool.install(|| outcomes.inspect(|_| bar.inc(1)).collect()))
}
