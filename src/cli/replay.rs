//! `hustings replay`.

use super::save::SaveArgs;
use super::{Exit, output};
use crate::run::{Entry, Replayed};
use crate::system::goal::Kind;
use crate::{Catalog, Trace, text_file};
use anyhow::Context;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

const MAX_MEBIBYTES: u64 = 256;

#[derive(clap::Args)]
#[command(after_help = "Exit code:
  1  the violation still occurs
  0  every step can be taken, and it no longer occurs
  3  the run departs from the saved one, so it decides nothing

Examples:
  hustings check bully --crashes 1 --recoveries 1 --save-trace bug.json
  hustings replay bug.json
  hustings replay bug.json --save-trace bug.svg")]
pub(super) struct Args {
    /// A run that --save-trace wrote
    #[arg(value_name = "TRACE.json")]
    trace: PathBuf,
    #[command(flatten)]
    save: SaveArgs,
}

pub(super) fn read(path: &Path) -> anyhow::Result<Trace<Entry>> {
    let read =
        || anyhow::Ok(Trace::from_json(&text_file::read(File::open(path)?, MAX_MEBIBYTES)?)?);
    read().with_context(|| path.display().to_string())
}

pub(super) fn run(args: &Args, catalog: &Catalog) -> anyhow::Result<Exit> {
    output::guard([&args.trace], args.save.outputs())?;
    let saved = read(&args.trace)?;
    let context = || format!("cannot replay {}", args.trace.display());
    let system = catalog.system_for(&saved, &saved.scenario).with_context(context)?;
    let replay = saved.replay(&mut system.rules(), &system).with_context(context)?;

    let (property, exit) = match &replay.outcome {
        Replayed::Reaches(goal) => {
            let is_witness = matches!(goal.kind, Kind::Witness { .. });
            (&goal.name, if is_witness { Exit::Success } else { Exit::Failure })
        }
        Replayed::Gone => (&saved.property, Exit::Success),
        Replayed::Unfinished | Replayed::Departs { .. } => (&saved.property, Exit::Inconclusive),
    };
    let times = saved.moments[1..].iter().filter_map(|entry| entry.time);
    let schedule = replay.run.schedule_like(&system.rules(), times);
    let mut trace = replay
        .run
        .timed_trace(&system.rules(), system.protocol(), property, schedule)
        .without_silence();
    if let Replayed::Reaches(goal) = &replay.outcome {
        trace.remarks = replay.run.remarks(&system.rules(), goal);
    }
    let mut text = format!("{}: {}\n\n{trace}\n", trace.protocol, trace.scenario.summary());
    text += &format!("{}\n", replay.verdict(&saved));
    if exit == Exit::Inconclusive {
        text += &replay.possibilities(&mut system.rules());
    }
    if exit != Exit::Failure {
        text += "This is one run; `check` decides all of them.\n";
    }
    output::stdout().write_all(text.as_bytes())?;
    args.save.save(Some(&trace).filter(|_| exit == Exit::Failure), catalog)?;
    Ok(exit)
}
