//! `hustings check`.

use super::kind::Kind;
use super::model::{
    ModelArgs, SearchArgs, check_with_progress, ensure_sound_conditions, with_progress,
};
use super::save::SaveArgs;
use super::{Exit, output};
use crate::render::state_graph;
use crate::{Catalog, Options, Unknown, Until};
use serde::Serialize;
use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  hustings check bully --nodes 5 --crashes 2
  hustings check bully --nodes 4 --crashes 1 --max-delay 20ms
  hustings check bully --crashes 1 --max-delay 20ms --solve timeout
  hustings check bully --crashes 1 --recoveries 1 --save-trace bug.svg
  hustings check bully --crashes 1 --save-graph states.dot")]
pub(super) struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Stop at the first violation, and leave the other properties inconclusive
    #[arg(long)]
    fail_fast: bool,
    /// Find the value of this setting at which the verdict turns, to the millisecond
    #[arg(long, value_name = "SETTING", ignore_case = true)]
    solve: Option<Unknown>,
    #[command(flatten)]
    save: SaveArgs,
    /// Save every state and step of a small model, in Graphviz's DOT language
    #[arg(long, value_name = "FILE")]
    save_graph: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    search: SearchArgs,
}

pub(super) fn run(args: &Args, catalog: &Catalog) -> anyhow::Result<Exit> {
    let outputs = args.save.outputs().chain([(args.save_graph.as_ref(), Kind::DOT)]);
    output::guard(args.model.file(catalog), outputs)?;
    let system = args.model.system(catalog)?;
    if let Some(path) = &args.save_graph {
        output::write_file(path, state_graph(&system)?)?;
    }
    if let Some(unknown) = args.solve {
        let solution =
            with_progress(args.search.options(), false, |options| system.solve(unknown, options))?;
        ensure_sound_conditions(&solution.report)?;
        args.print(&solution)?;
        args.save.save(
            solution.past_boundary.as_ref().unwrap_or(&solution.report).counterexamples().next(),
            catalog,
        )?;
        return Ok(solution.verdict().into());
    }
    let until = if args.fail_fast { Until::FirstViolation } else { Until::Decided };
    let report = check_with_progress(&system, Options { until, ..args.search.options() })?;
    args.print(&report)?;
    args.save.save(report.counterexamples().next(), catalog)?;
    Ok(report.verdict().into())
}

impl Args {
    fn print(&self, result: &(impl Display + Serialize)) -> anyhow::Result<()> {
        match self.json {
            true => writeln!(output::stdout(), "{}", serde_json::to_string(result)?)?,
            false => write!(output::stdout(), "{result}")?,
        }
        Ok(())
    }
}
