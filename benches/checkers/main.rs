//! hustings beside SPIN, stock stateright and TLC, on the same models in the same run.
//!
//! ```sh
//! cargo bench --bench checkers                      # needs spin and gcc
//! cargo bench --bench checkers -- speed awkward     # only these parts
//! cargo bench --bench checkers -- --tlc tla2tools.jar
//! cargo bench --bench checkers -- large --earlier OTHER_BUILD_OF_THIS_BENCHMARK
//! ```
//!
//! It fails if any two tools disagree on a verdict or a state count.

mod awkward;
#[path = "../../examples/workloads/bully.rs"]
mod bully;
#[path = "../../examples/workloads/cr.rs"]
mod cr;
mod gossip;
mod shipped;
mod tools;
mod worker;

use anyhow::{Context, ensure};
use awkward::Shape;
use clap::{Parser, ValueEnum};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use tools::{MEMORY_LIMIT, Measure, SpinMode, Tool};
use worker::Workload;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Time and memory at sizes that the other tools finish
    Speed,
    /// The same at sizes that only an earlier build finishes
    Large,
    /// Against stock stateright, on models that suit diagrams badly
    Awkward,
    /// The largest size that each tool finishes
    Largest,
    /// Against stock stateright, on its own Paxos and registers, all of them and to the end
    Examples,
    /// What is decided of each shipped protocol with 4 nodes
    Faults,
    /// Which of their violations are found at once with 6
    Bugs,
    /// The default engine against `--engine stateright`
    Engines,
    /// Two threads against one
    Threads,
}

#[derive(Parser)]
struct Args {
    /// By default, all
    parts: Vec<Part>,
    /// The time for each check
    #[arg(long, default_value = "60s")]
    limit: humantime::Duration,
    /// Only the model of this name
    #[arg(long)]
    model: Option<String>,
    /// The path of tla2tools.jar, to include TLC
    #[arg(long)]
    tlc: Option<PathBuf>,
    /// The path of this benchmark's program as built from another commit, to include that
    #[arg(long)]
    earlier: Option<PathBuf>,
    #[arg(long, hide = true, num_args = 3)]
    worker: Vec<String>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    if let [tool, workload, n] = &args.worker[..] {
        let (workload, n) = (Workload::named(workload).context("no such workload")?, n.parse()?);
        let (holds, states) = match tool.as_str() {
            "hustings" => workload.by_hustings(n, MEMORY_LIMIT)?,
            _ => workload.by_stateright(n).context("stateright cannot state this model")?,
        };
        println!("{holds} {states}");
        return Ok(());
    }
    let (wants, limit) =
        (&|name: &str| args.model.as_ref().is_none_or(|it| it == name), *args.limit);
    for part in if args.parts.is_empty() { Part::value_variants() } else { &args.parts } {
        match part {
            Part::Speed => args.compare(
                Args::rivals,
                &[
                    (Workload::Bully, 6),
                    (Workload::Cr, 10),
                    (Workload::Cr, 16),
                    (Workload::Crashes, 5),
                    (Workload::Gossip, 6),
                    (Workload::Gossip, 8),
                ],
            )?,
            Part::Large => args.compare(
                |_, _| Vec::new(),
                &[
                    (Workload::Bully, 12),
                    (Workload::Cr, 100),
                    (Workload::Crashes, 6),
                    (Workload::Gossip, 25),
                ],
            )?,
            Part::Awkward => args.compare(
                Args::rivals,
                &[
                    (Shape::LargeStates, 2),
                    (Shape::LargeStates, 7),
                    (Shape::ManyMessages, 2),
                    (Shape::ManyMessages, 7),
                    (Shape::Unordered, 1),
                    (Shape::LongChain, 100_000),
                    (Shape::ShallowBug, 1),
                ]
                .map(|(shape, hops)| (Workload::Awkward(shape), hops)),
            )?,
            Part::Largest => args.largest()?,
            Part::Examples => examples()?,
            Part::Faults => shipped::faults(wants, limit)?,
            Part::Bugs => shipped::bugs(wants)?,
            Part::Engines => shipped::engines(wants, limit)?,
            Part::Threads => shipped::threads(wants, limit)?,
        }
    }
    Ok(())
}

/// They are a package of their own, which takes its actors from stateright's.
fn examples() -> anyhow::Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/crates"));
    let status = cargo.args(["run", "--quiet", "--release", "-p", "hustings-stock"]).status()?;
    ensure!(status.success(), "the race on stateright's examples failed");
    Ok(())
}

impl Args {
    fn wants(&self, workload: Workload) -> bool {
        self.model.as_ref().is_none_or(|name| *name == workload.name())
    }

    fn rivals(&self, workload: Workload) -> Vec<Tool> {
        let [full, reduced, collapsed, fair] =
            [SpinMode::Full, SpinMode::Reduced, SpinMode::Collapsed, SpinMode::Fair]
                .map(Tool::Spin);
        match workload {
            Workload::Cr | Workload::Bully => [full, reduced, collapsed, Tool::Stateright]
                .into_iter()
                .chain(self.tlc.clone().map(Tool::Tlc))
                .collect(),
            // Their processes share variables, which leaves nothing to reduce.
            Workload::Crashes => vec![full],
            Workload::Gossip => vec![full, fair, Tool::Stateright],
            Workload::Awkward(_) => vec![Tool::Stateright],
        }
    }

    fn compare(
        &self,
        rivals: fn(&Self, Workload) -> Vec<Tool>,
        models: &[(Workload, usize)],
    ) -> anyhow::Result<()> {
        println!(
            "\n| Model | Tool | States | Time | Peak memory | Time ratio | Memory ratio |\n|---|---|--:|--:|--:|--:|--:|"
        );
        for &(workload, n) in models.iter().filter(|(workload, _)| self.wants(*workload)) {
            let model = format!("{}({n})", workload.name());
            let ours = Tool::Hustings
                .run(workload, n, *self.limit)?
                .with_context(|| format!("hustings did not finish {model}"))?;
            let row = |tool: &Tool, it: &Measure| {
                let (states, peak) =
                    (it.states.as_deref().unwrap_or(""), it.peak_bytes as f64 / 1e6);
                let ratios = [
                    it.cpu.div_duration_f64(ours.cpu),
                    it.peak_bytes as f64 / ours.peak_bytes as f64,
                ];
                println!(
                    "| {model} | {} | {states} | {:.3?} | {peak:.0} MB | {:.1} | {:.1} |",
                    tool.name(),
                    it.cpu,
                    ratios[0],
                    ratios[1]
                );
            };
            row(&Tool::Hustings, &ours);
            let is_listable = ours.states.as_ref().is_none_or(|states| states.len() < 10);
            let rivals =
                rivals(self, workload).into_iter().filter(|it| is_listable || it.reduces());
            for tool in
                &Vec::from_iter(self.earlier.clone().map(Tool::Earlier).into_iter().chain(rivals))
            {
                match tool.run(workload, n, *self.limit)? {
                    Some(theirs) => row(tool, agreeing(&model, tool, &theirs, &ours)?),
                    None => println!("| {model} | {} | | over the limit | | | |", tool.name()),
                }
            }
        }
        Ok(())
    }

    fn largest(&self) -> anyhow::Result<()> {
        println!(
            "\n| Model | Tool | Largest finished | Time | Peak memory | Not finished |\n|---|---|--:|--:|--:|--:|"
        );
        for workload in Workload::SHARED.into_iter().filter(|&workload| self.wants(workload)) {
            for tool in [Tool::Hustings].into_iter().chain(self.rivals(workload)) {
                let (mut finished, mut unfinished) = (String::from("| |"), String::new());
                for n in sizes(workload, &tool) {
                    let Some(it) = tool.run(workload, n, *self.limit)? else {
                        unfinished = n.to_string();
                        break;
                    };
                    if tool != Tool::Hustings {
                        let ours = Tool::Hustings
                            .run(workload, n, Duration::from_secs(60))?
                            .context("hustings did not finish")?;
                        agreeing(&workload.name(), &tool, &it, &ours)?;
                    }
                    ensure!(it.holds, "{} finds {}({n}) violated", tool.name(), workload.name());
                    finished =
                        format!("{n} | {:.1?} | {:.0} MB", it.cpu, it.peak_bytes as f64 / 1e6);
                }
                println!("| {} | {} | {finished} | {unfinished} |", workload.name(), tool.name());
            }
        }
        Ok(())
    }
}

/// The sizes to try, in order, until one does not finish.
fn sizes(workload: Workload, tool: &Tool) -> Vec<usize> {
    match (workload, tool) {
        (Workload::Cr, Tool::Hustings) => vec![100, 200, 250, 300, 350, 400, 500, 1000],
        (Workload::Gossip, Tool::Hustings) => vec![10, 20, 30, 40, 50, 60, 80, 100],
        (Workload::Cr, _) if tool.reduces() => (16..30).collect(),
        (Workload::Cr, _) => (10..30).collect(),
        (Workload::Gossip, _) => (6..30).collect(),
        _ => (5..30).collect(),
    }
}

fn agreeing<'a>(
    model: &str,
    tool: &Tool,
    theirs: &'a Measure,
    ours: &Measure,
) -> anyhow::Result<&'a Measure> {
    let counts_differ = theirs.states.is_some() && theirs.states != ours.states;
    ensure!(
        theirs.holds == ours.holds && !counts_differ,
        "on {model}, {} finds holds = {} and {:?} states, but hustings {} and {:?}",
        tool.name(),
        theirs.holds,
        theirs.states,
        ours.holds,
        ours.states
    );
    Ok(theirs)
}
