//! `hustings replay`.

use super::save::SaveArgs;
use super::{Exit, output};
use crate::render::printable;
use crate::saved::{Outcome, Replay, SavedTrace};
use crate::system::goal::Kind;
use crate::{Catalog, Ending, System};
use anyhow::Context;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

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

pub(super) fn read(path: &Path) -> anyhow::Result<SavedTrace> {
    let read = || anyhow::Ok(SavedTrace::read(File::open(path)?)?);
    read().with_context(|| path.display().to_string())
}

pub(super) fn run(args: &Args, catalog: &Catalog) -> anyhow::Result<Exit> {
    let saved = read(&args.trace)?;
    let context = || format!("cannot replay {}", args.trace.display());
    let system = saved.system(catalog, &saved.scenario).with_context(context)?;
    let replay = saved.replay(&mut system.rules()).with_context(context)?;

    let (property, ending, exit) = match &replay.outcome {
        Outcome::Reaches(goal, ending) => {
            let is_witness = matches!(goal.kind, Kind::Witness { .. });
            (&goal.name, *ending, if is_witness { Exit::Success } else { Exit::Failure })
        }
        Outcome::Gone => (&saved.property, Ending::State, Exit::Success),
        Outcome::Unfinished | Outcome::Departs { .. } => {
            (&saved.property, Ending::State, Exit::Inconclusive)
        }
    };
    let trace = replay.walk.trace(&system.rules(), system.protocol(), property, ending);
    let mut text = format!("{}: {}\n\n{trace}\n", trace.protocol, trace.scenario.summary());
    text += &format!("{}\n", verdict(&saved, &replay));
    if exit == Exit::Inconclusive {
        text += &possibilities(&system, &replay);
    }
    if exit != Exit::Failure {
        text += "This is one run; `check` decides all of them.\n";
    }
    output::stdout().write_all(text.as_bytes())?;
    args.save.save(Some(&trace).filter(|_| exit == Exit::Failure))?;
    Ok(exit)
}

/// What became of the saved run, in one line.
pub(super) fn verdict(saved: &SavedTrace, Replay { walk, outcome }: &Replay) -> String {
    let (property, taken, all) = (&saved.property, walk.steps.len(), saved.steps.len());
    printable(&match outcome {
        Outcome::Reaches(goal, _) if goal.name != *property => {
            format!("violated: a handler now panics, at step {taken} of {all}")
        }
        Outcome::Reaches(goal, _) if matches!(goal.kind, Kind::Witness { .. }) => {
            format!("still reached: {property}, at step {taken} of {all}")
        }
        Outcome::Reaches(..) => format!("still violated: {property}, at step {taken} of {all}"),
        Outcome::Gone => {
            format!(
                "no longer occurs: every step can be taken, and the run does not violate {property}"
            )
        }
        Outcome::Unfinished => format!(
            "departs after step {taken}, the last: {property} is still unmet, \
             but the run neither ends nor loops there"
        ),
        Outcome::Departs { is_out_of_bounds } => format!(
            "departs at step {} of {all}: \"{}\" {}",
            taken + 1,
            saved.steps[taken],
            if *is_out_of_bounds {
                "passes the protocol's bound or the queue limit"
            } else {
                "cannot happen there"
            }
        ),
    })
}

/// What can happen at the end of the walk, faults aside.
fn possibilities(system: &System, replay: &Replay) -> String {
    const MOST: usize = 10;
    let mut rules = system.rules();
    let steps = rules.successors(replay.walk.end()).into_iter().map(|(step, _)| step);
    let due: Vec<_> = steps.filter(|&step| rules.step(step).duty().is_some()).collect();
    if due.is_empty() {
        return "Nothing more has to happen there.\n".into();
    }
    let lines = due.iter().take(MOST).map(|&step| format!("  {}\n", rules.event(step)));
    let rest = (due.len() > MOST).then(|| format!("  and {} more\n", due.len() - MOST));
    format!("What can happen there, faults aside:\n{}", lines.chain(rest).collect::<String>())
}
