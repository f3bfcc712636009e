//! The arguments that name a model, and those that say how to check it.

use super::flags::Budgets;
use super::output;
use crate::suite;
use crate::text::{grouped, printable};
use crate::{
    Catalog, Cuts, Engine, Handlers, Limit, Network, Options, Progress, Report, Scenario, Start,
    System, Timers, text_file,
};
use anyhow::{Context, ensure};
use bytesize::ByteSize;
use std::collections::BTreeSet;
use std::fs::File;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

/// A protocol or a scenario file, and the flags that override it.
#[derive(clap::Args)]
#[command(next_help_heading = "Model", allow_negative_numbers = true)]
pub(super) struct ModelArgs {
    /// A protocol's name, or a scenario file
    #[arg(value_name = "PROTOCOL | SCENARIO.toml")]
    pub model: String,
    /// How many nodes there are [default: 3]
    #[arg(long, value_name = "N")]
    pub nodes: Option<usize>,
    #[command(flatten)]
    budgets: Budgets,
    /// The only nodes that may crash or pause, such as 0,1,2 [default: all]
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    faulty: Option<Vec<usize>>,
    /// The order in which messages arrive [default: fifo]
    #[arg(long, ignore_case = true)]
    network: Option<Network>,
    /// How a run starts [default: settled, if the protocol can and a fault is given]
    #[arg(long, ignore_case = true)]
    start: Option<Start>,
    /// Which links a partition may cut [default: any]
    #[arg(long, ignore_case = true)]
    cuts: Option<Cuts>,
    /// Whether cut links heal in the end [default: true]
    #[arg(long, value_name = "BOOL")]
    heals: Option<bool>,
    /// When timers may fire [default: accurate]
    #[arg(long, ignore_case = true)]
    timers: Option<Timers>,
    /// Whether a crash can come in the middle of a handler [default: torn]
    #[arg(long, ignore_case = true)]
    handlers: Option<Handlers>,
    /// The longest that a message takes, such as 20ms; every timer then goes by the clock [default: no limit]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    max_delay: Option<Duration>,
    /// Without --max-delay, the longest that liveness assumes in the end [default: a tenth of the shortest timer]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    eventual_delay: Option<Duration>,
    /// The fraction by which a timer may run short or long, such as 0.01 [default: 0]
    #[arg(long, value_name = "FRACTION")]
    drift: Option<f64>,
    /// How long every timer runs [default: what the actor asks for; 500ms in the built-in ones]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// The most messages in one channel before the verdict is inconclusive [default: 2N + 16]
    #[arg(long, value_name = "LENGTH")]
    queue_limit: Option<u32>,
    /// A property to check; repeatable [default: all that the protocol promises]
    #[arg(long, value_name = "NAME")]
    property: Vec<String>,
    /// A setting of the protocol itself, in TOML, such as 'order=[0,2,1]'; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = text_file::toml::<toml::Table>)]
    param: Vec<toml::Table>,
}

impl ModelArgs {
    pub fn system(&self, catalog: &Catalog) -> anyhow::Result<System> {
        let (protocol, scenario) = self.scenario(catalog)?;
        Ok(catalog.system(&protocol, &scenario)?)
    }

    /// The scenario file, unless the model is a protocol's name.
    pub fn file(&self, catalog: &Catalog) -> Option<&Path> {
        let path = Path::new(&self.model);
        let is_file = path.is_file() || path.extension().is_some();
        (is_file && catalog.entry(&self.model).is_err()).then_some(path)
    }

    /// The protocol's name, and the scenario with the flags applied.
    pub fn scenario(&self, catalog: &Catalog) -> anyhow::Result<(String, Scenario)> {
        let Some(path) = self.file(catalog) else {
            return Ok((self.model.clone(), self.applied_to(Scenario::default())));
        };
        let read = || anyhow::Ok(suite::plans(File::open(path)?)?);
        let plans = read().with_context(|| self.model.clone())?.into_iter();
        let mut plan = plans.max_by_key(|plan| plan.scenario.nodes).expect("a file has a plan");
        plan.scenario = self.applied_to(plan.scenario);
        if !self.property.is_empty() {
            plan.expect.clear();
        }
        let scenario = plan.with_expected(catalog)?;
        Ok((plan.protocol, scenario))
    }

    pub fn applied_to(&self, mut base: Scenario) -> Scenario {
        self.budgets.0.iter().for_each(|&(fault, budget)| *base.budget_mut(fault) = budget);
        base.params.extend(self.param.iter().flat_map(Clone::clone));
        if !self.property.is_empty() {
            base.properties.clone_from(&self.property);
        }
        Scenario {
            nodes: self.nodes.unwrap_or(base.nodes),
            faulty: self.faulty.clone().or(base.faulty),
            network: self.network.unwrap_or(base.network),
            start: self.start.or(base.start),
            cuts: self.cuts.unwrap_or(base.cuts),
            heals: self.heals.unwrap_or(base.heals),
            timers: self.timers.unwrap_or(base.timers),
            handlers: self.handlers.unwrap_or(base.handlers),
            max_delay: self.max_delay.or(base.max_delay),
            eventual_delay: self.eventual_delay.or(base.eventual_delay),
            drift: self.drift.unwrap_or(base.drift),
            timeout: self.timeout.or(base.timeout),
            queue_limit: self.queue_limit.or(base.queue_limit),
            ..base
        }
    }
}

/// The engine and its limits.
#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
pub(super) struct SearchArgs {
    /// Which search decides
    #[arg(long, ignore_case = true, default_value = "symbolic")]
    engine: Engine,
    /// Give up, inconclusive, after this long, such as 60s or 5m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time_limit: Option<Duration>,
    /// Give up, inconclusive, at this much memory, such as 4GiB [default: half of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    memory_limit: Option<u64>,
    /// How many threads to use [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl SearchArgs {
    pub fn options(&self) -> Options {
        Options {
            engine: self.engine,
            threads: self.threads.and_then(|threads| NonZeroUsize::new(threads.into())),
            time_limit: self.time_limit,
            memory_limit: self.memory_limit,
            interrupt: interrupt(),
            ..Options::default()
        }
    }
}

/// A bare number is seconds.
pub(super) fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    ensure!(!duration.is_zero(), "it must be more than zero");
    Ok(duration)
}

fn memory(text: &str) -> anyhow::Result<u64> {
    let size: ByteSize = text.parse().map_err(anyhow::Error::msg)?;
    ensure!(size >= ByteSize::mib(1), "that is only {size}; give a unit, as in 4GiB");
    Ok(size.as_u64())
}

/// A flag that Ctrl-C or a termination signal sets. A second signal ends the process at once, in
/// case a handler never returns.
pub(super) fn interrupt() -> Arc<AtomicBool> {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
        let flag = Arc::new(AtomicBool::new(false));
        let signalled = Arc::clone(&flag);
        // This fails only in a program that has a handler of its own, which then stays in charge.
        let _ = ctrlc::set_handler(move || {
            if signalled.swap(true, Ordering::Relaxed) {
                std::process::exit(super::Exit::Inconclusive as i32);
            }
        });
        flag
    });
    Arc::clone(&FLAG)
}

/// Checks `system`. A condition that panics is an error.
pub(super) fn check_with_progress(system: &System, options: Options) -> anyhow::Result<Report> {
    let report = with_progress(options, true, |options| system.check(options));
    ensure_sound_conditions(&report).map(|()| report)
}

pub(super) fn ensure_sound_conditions(report: &Report) -> anyhow::Result<()> {
    match &report.limit {
        Some(Limit::Condition(words)) => Err(anyhow::Error::msg(printable(words))),
        _ => Ok(()),
    }
}

/// Runs a `search`, showing what is known so far if standard error is a terminal. One that `tells_runs` and
/// goes on for long gives each counterexample there as it is found.
pub(super) fn with_progress<T>(
    options: Options,
    tells_runs: bool,
    search: impl FnOnce(&Options) -> T,
) -> T {
    const PROMPT: Duration = Duration::from_millis(500);
    let spinner = output::progress("checking", None);
    let shown = spinner.clone();
    let (started, told) = (Instant::now(), Mutex::new(BTreeSet::new()));
    let show = move |Progress { states, violated, counterexamples }: &Progress| {
        for trace in counterexamples.iter().filter(|_| tells_runs && started.elapsed() > PROMPT) {
            if told.lock().is_ok_and(|mut told| told.insert(trace.property.clone())) {
                shown.suspend(|| {
                    output::note(format_args!(
                        "Found so far, a run that violates {}:\n{trace}",
                        trace.property
                    ))
                });
            }
        }
        let lead = if violated.is_empty() { "" } else { ", violated: " };
        let (states, violated) = (grouped(states), violated.join(", "));
        shown.set_message(format!("checking: {states} states{lead}{violated}"));
    };
    let found = search(&Options { progress: Some(Arc::new(show)), ..options });
    spinner.finish_and_clear();
    found
}
