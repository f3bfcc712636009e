//! `hustings simulate`.

use super::kind::Kind;
use super::model::{ModelArgs, duration, interrupt};
use super::save::SaveArgs;
use super::{Exit, output};
use crate::render::{Sweep, plot};
use crate::runtime::{Latency, ScriptedFault, Settings, Simulator, Summary};
use crate::system::panics;
use crate::table::Table;
use crate::{Catalog, Scenario, Verdict};
use anyhow::ensure;
use serde_json::json;
use std::collections::BTreeSet;
use std::io::Write;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  hustings simulate ring --nodes 1000 --fault 'crash coordinator at 2s'
  hustings simulate bully --nodes 5 --crashes 2 --recoveries 1 --runs 1000
  hustings simulate bully --versus ring --sweep 10,30,100 --fault 'crash coordinator at 2s' --plot cost.svg")]
pub(super) struct Args {
    /// The seed of the first run; each later run has the next
    #[arg(long, value_name = "S", default_value = "1")]
    seed: u64,
    /// How many runs there are [default: 100, or fewer if they are long]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    save: SaveArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    sweep: SweepArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Time")]
struct TimeArgs {
    /// The least time that a message takes [default: 5ms, or with --max-delay anything up to that]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    latency: Option<Duration>,
    /// Take latencies, and the default number of nodes, from a matrix of round-trip times in ms
    #[arg(long, value_name = "RTT.csv", conflicts_with = "latency")]
    rtt: Option<PathBuf>,
    /// Each message takes up to this fraction longer, at random
    #[arg(long, value_name = "FRACTION", default_value = "0.2")]
    jitter: f64,
    /// How long a node waits for a heartbeat [default: the timeout]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    watch_timeout: Option<Duration>,
    /// A fault at a set time, such as 'crash coordinator at 2s'; repeatable
    ///
    /// Before `at` comes one of: crash coordinator, crash N, recover N, pause N, resume N,
    /// cut A and B, cut A to B, isolate A,B,..., heal, lose, duplicate, time out N. It counts against the model's budgets,
    /// and raises one that is too low. The rest of each budget is spent at random.
    #[arg(long, value_name = "FAULT")]
    fault: Vec<ScriptedFault>,
    /// Spread the random faults this far apart on average, and over all nodes alike, as in churn
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    fault_gap: Option<Duration>,
    /// End each run at this simulated time [default: when nothing more is due]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    until: Option<Duration>,
    /// Give up, inconclusive, when one run has this many events
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_events)]
    max_events: u64,
    /// Give up, inconclusive, after this much real time, such as 60s or 5m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time_limit: Option<Duration>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sweep")]
struct SweepArgs {
    /// Simulate each of these numbers of nodes
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', conflicts_with = "nodes")]
    sweep: Vec<usize>,
    /// Simulate these protocols too, under the same scenario
    #[arg(long, value_name = "PROTOCOL,...", value_delimiter = ',')]
    versus: Vec<String>,
    /// Plot messages and time to a new coordinator against the number of nodes
    #[arg(long, value_name = "FILE.svg", requires = "sweep")]
    plot: Option<PathBuf>,
}

impl TimeArgs {
    fn limits(&self) -> Settings {
        let deadline = self.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        Settings {
            max_events: self.max_events,
            deadline,
            interrupt: interrupt(),
            ..Settings::default()
        }
    }

    fn settings(&self, limits: Settings) -> anyhow::Result<Settings> {
        let latency = match &self.rtt {
            Some(path) => Latency::Measured(super::input::read(path, Table::round_trips)?.into()),
            None => self.latency.map_or(Latency::Unstated, Latency::Uniform),
        };
        Ok(Settings {
            latency,
            jitter: self.jitter,
            watch_timeout: self.watch_timeout,
            script: self.fault.clone(),
            fault_gap: self.fault_gap,
            until: self.until,
            ..limits
        })
    }
}

impl Args {
    /// Does the `work` of setting up. That cannot be stopped, so a limit ends the process.
    fn within<T>(&self, limits: &Settings, work: impl FnOnce() -> T) -> T {
        let (working, end) = mpsc::channel::<()>();
        let is_json = self.json;
        thread::scope(|scope| {
            scope.spawn(move || {
                let Err(limit) = limits.wait_for(&end) else { return };
                let json = json!({ "verdict": Verdict::Inconclusive, "properties": [], "limit": limit.to_string() });
                let line = if is_json { json.to_string() } else { format!("inconclusive: {limit}") };
                let _ = writeln!(output::stdout(), "{line}");
                std::process::exit(Exit::Inconclusive as i32);
            });
            let _working = working;
            work()
        })
    }

    /// For each protocol, one simulator of each size, smallest first.
    fn simulators(
        &self,
        catalog: &Catalog,
        limits: Settings,
    ) -> anyhow::Result<Vec<Vec<Simulator>>> {
        let settings = self.time.settings(limits)?;
        let (protocol, mut scenario) = self.model.scenario(catalog)?;
        if let Latency::Measured(matrix) = &settings.latency
            && self.model.nodes.is_none()
            && protocol == self.model.model
        {
            scenario.nodes = matrix.names.len();
        }
        let sizes = match &self.sweep.sweep[..] {
            [] => BTreeSet::from([scenario.nodes]),
            sizes => sizes.iter().copied().collect(),
        };
        let of_each_size = |protocol: &String| {
            let sized = sizes.iter().map(|&nodes| Scenario { nodes, ..scenario.clone() });
            sized.map(|scenario| catalog.simulator(protocol, &scenario, &settings)).collect()
        };
        let protocols = [&protocol].into_iter().chain(&self.sweep.versus);
        Ok(protocols.map(of_each_size).collect::<Result<_, _>>()?)
    }

    fn summary(&self, simulator: &Simulator) -> anyhow::Result<Summary> {
        let message = format!("simulating {}", simulator.scenario().summary());
        let bar = output::progress(&message, self.runs.map(NonZeroU64::get));
        panics::catch(|| simulator.summary(self.seed, self.runs, &|| bar.inc(1)))
            .map_err(anyhow::Error::msg)
    }
}

pub(super) fn run(args: &Args, catalog: &Catalog) -> anyhow::Result<Exit> {
    if let Some(path) = &args.sweep.plot {
        let is_svg = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("svg"));
        ensure!(is_svg, "the plot is SVG, so its name must end in .svg");
    }
    let inputs = args.model.file(catalog).into_iter().chain(args.time.rtt.as_deref());
    output::guard(inputs, args.save.outputs().chain([(args.sweep.plot.as_ref(), Kind::SVG)]))?;
    let limits = args.time.limits();
    let mut summaries = Vec::new();
    for sizes in args.within(&limits, || args.simulators(catalog, limits.clone()))? {
        for simulator in sizes {
            // What a limit ends at one size, it would end at any larger.
            if summaries.push_mut(args.summary(&simulator)?).cut_off.is_some() {
                break;
            }
        }
    }

    let sweep = Sweep(&summaries);
    let mut stdout = output::stdout();
    match (args.sweep.sweep.is_empty() && args.sweep.versus.is_empty(), args.json) {
        (true, true) => writeln!(stdout, "{}", serde_json::to_string(&summaries[0])?),
        (true, false) => write!(stdout, "{}", summaries[0]),
        (false, true) => writeln!(stdout, "{}", sweep.to_json()),
        (false, false) => write!(stdout, "{sweep}"),
    }?;
    if let Some(path) = &args.sweep.plot {
        output::write_file(path, plot::sweep(&summaries))?;
    }
    let failures = || summaries.iter().flat_map(|summary| &summary.failures);
    match failures().find(|failure| failure.omitted == 0) {
        None if failures().next().is_some() && args.save.is_wanted() => {
            output::note("the violating run is too long to save; try fewer nodes");
        }
        whole => args.save.save(whole.map(|failure| &failure.trace), catalog)?,
    }
    Ok(sweep.verdict().into())
}
