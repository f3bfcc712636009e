//! The command line. Nothing outside this module prints or exits.

mod assign;
mod check;
mod embed;
mod explore;
mod flags;
mod input;
mod kind;
mod locate;
mod model;
mod output;
mod replay;
mod run;
mod save;
mod simulate;
mod surprises;
mod verify;

use crate::error::abridged;
use crate::suite::{self, Case};
use crate::{Catalog, Verdict};
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser, Subcommand};
use std::io::Write;
use std::process::ExitCode;

/// Model-check coordination protocols, locate nodes and choose super-peers.
#[derive(Parser)]
#[command(name = "hustings", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Model(Box<ModelCommand>),
    /// Run one node of an election as a process, over UDP
    Run(run::Args),
    /// Choose super-peers and assign every other node to one
    Assign(assign::Args),
    /// Find the positions of nodes from their ranges, pseudoranges or signal strengths
    Locate(locate::Args),
    /// Give every node network coordinates, from which any latency can be estimated
    Embed(embed::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  hustings completions bash > hustings.bash")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

/// The commands of a program with protocols of its own.
#[derive(Parser)]
#[command(about = "Model-check protocols under faults", long_about = None)]
enum OwnCommand {
    #[command(flatten)]
    Model(Box<ModelCommand>),
    /// Run one node of a protocol as a process, over UDP
    Run(run::Args),
}

/// The commands that work on the models of any catalog of protocols.
#[derive(Subcommand)]
enum ModelCommand {
    /// Prove a protocol's safety and liveness under faults, or show a run that violates them
    Check(Box<check::Args>),
    /// Check a suite of scenario files against the verdicts that they expect
    Verify(verify::Args),
    /// Run a protocol against a clock, at any size, and report what it costs
    Simulate(Box<simulate::Args>),
    /// Check a protocol, then browse its states and counterexamples in stateright's Explorer
    Explore(explore::Args),
    /// Run a saved counterexample against today's code
    Replay(replay::Args),
}

impl ModelCommand {
    fn run(&self, catalog: &Catalog, default_suite: fn() -> Vec<Case>) -> anyhow::Result<Exit> {
        match self {
            Self::Check(args) => check::run(args, catalog),
            Self::Verify(args) => verify::run(args, catalog, default_suite),
            Self::Simulate(args) => simulate::run(args, catalog),
            Self::Explore(args) => explore::run(args, catalog),
            Self::Replay(args) => replay::run(args, catalog),
        }
    }
}

/// How a command ended. The numbers are exit codes that outside scripts rely on.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Exit {
    /// Every property holds, every expectation is met, or the job is done.
    Success = 0,
    /// A property is violated, an expectation is not met, or no feasible answer exists.
    Failure = 1,
    /// Bad arguments or bad input.
    BadInput = 2,
    /// A limit was reached first.
    Inconclusive = 3,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Holds => Self::Success,
            Verdict::Violated => Self::Failure,
            Verdict::Inconclusive => Self::Inconclusive,
        }
    }
}

/// Runs the `hustings` command on the arguments of this process.
pub fn main() -> ExitCode {
    let catalog = suite::catalog();
    finish(match parse::<Cli>(&catalog).command {
        Command::Model(command) => command.run(&catalog, suite::built_in),
        Command::Run(args) => run::run(&args, |process| process.run()),
        Command::Assign(args) => assign::run(&args),
        Command::Locate(args) => locate::run(&args),
        Command::Embed(args) => embed::run(&args),
        Command::Completions { shell } => completions(shell),
    })
}

/// Runs the model-checking commands of `hustings`, and `run`, on your own protocols.
pub fn main_with(catalog: &Catalog) -> ExitCode {
    finish(match parse::<OwnCommand>(catalog) {
        OwnCommand::Model(it) => it.run(catalog, || suite::found_under("models".as_ref())),
        OwnCommand::Run(args) => run::run(&args, |process| catalog.run(process)),
    })
}

/// The commands that take a protocol list those of `catalog` in their help.
fn parse<P: Parser>(catalog: &Catalog) -> P {
    let command = ["check", "simulate", "explore"].iter().fold(P::command(), |command, name| {
        command.mut_subcommand(name, |command| {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            command.after_help(format!("Protocols: {}\n\n{examples}", catalog.listing()))
        })
    });
    let parsed = command.try_get_matches().and_then(|matches| P::from_arg_matches(&matches));
    parsed.unwrap_or_else(|mut error| {
        if let Some(value) = error.get(ContextKind::InvalidValue).map(ToString::to_string) {
            error.insert(ContextKind::InvalidValue, ContextValue::String(abridged(&value, 200)));
        }
        error.exit()
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hustings", &mut script);
    output::stdout().write_all(&script)?;
    Ok(Exit::Success)
}

fn finish(result: anyhow::Result<Exit>) -> ExitCode {
    let exit = result.unwrap_or_else(|error| {
        output::note(format_args!("error: {error:#}"));
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
