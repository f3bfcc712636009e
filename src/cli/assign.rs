//! `hustings assign`: choose super-peers and say whom each serves.

use super::kind::Kind;
use super::{Exit, input, output};
use crate::placement::{Latencies, LatencyError, Plan, PlanError, Planner, Quota, Summary};
use crate::render::plot;
use crate::table::{Axes, Network, Positions, Writer};
use anyhow::{Context, anyhow, ensure};
use std::io::{self, Write};
use std::path::PathBuf;

/// A matrix is held whole, even if few of its cells were measured: 3.2 GB at this size.
const MAX_MATRIX_NODES: usize = 20_000;
const PROGRESS_STEPS: u64 = 1_000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  hustings assign examples/data/overlay.csv --fraction 0.1 --capacity 11 --svg map.svg > plan.csv
  hustings assign examples/data/overlay.csv --count 7 --capacity 11 --previous plan.csv")]
#[command(group = clap::ArgGroup::new("quota").required(true), allow_negative_numbers = true)]
pub(super) struct Args {
    /// Positions (node,x,y,... or node,lat,lon) or round-trip times (from,to,rtt or a matrix); - reads
    /// standard input
    network: PathBuf,
    /// The share of nodes that become super-peers, rounded up
    #[arg(long, value_name = "F", group = "quota")]
    fraction: Option<f64>,
    /// The number of super-peers
    #[arg(long, value_name = "P", group = "quota")]
    count: Option<usize>,
    /// The most ordinary nodes that one super-peer may serve; a capacity column can lower it
    #[arg(long, value_name = "C")]
    capacity: Option<usize>,
    /// The share of mean latency to give up, at most, to bring the farthest node nearer
    #[arg(long, value_name = "F", default_value_t = 0.05)]
    spread_budget: f64,
    /// The highest latency allowed to a super-peer, in the input's unit (kilometres for lat,lon)
    #[arg(long, value_name = "L")]
    max_latency: Option<f64>,
    /// An earlier output of this command, to repair with few moves
    #[arg(long, value_name = "PLAN.csv")]
    previous: Option<PathBuf>,
    /// The latency that moving a node must save [default: the mean of the surviving links]
    #[arg(long, value_name = "L", requires = "previous")]
    move_cost: Option<f64>,
    /// Scales how long the search runs
    #[arg(long, value_name = "E", default_value_t = 1.0)]
    effort: f64,
    /// The same seed gives the same plan
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Draw the plan on a map (needs positions)
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Also write the summary as JSON
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let outputs = [(args.svg.as_ref(), Kind::SVG), (args.summary.as_ref(), Kind::PLAN_SUMMARY)];
    output::guard(args.previous.iter().chain([&args.network]), outputs)?;
    let (network, capacities) = input::read(&args.network, |table| {
        let network = table.network()?;
        let capacities = table.capacities(network.names())?;
        Ok((network, capacities.unwrap_or_default()))
    })?;
    let names = network.names();
    let positions = match &network {
        Network::Positions(positions) => Some(positions),
        Network::RoundTrips(_) => None,
    };
    let capacity = args.capacity.or(capacities.iter().flatten().copied().max());
    let capacity = capacity.filter(|&capacity| args.capacity.is_some() || capacity < usize::MAX);
    let capacity = capacity.context("give --capacity, or a capacity for every eligible node")?;
    if capacities.iter().flatten().any(|&own| capacity < own && own < usize::MAX) {
        output::note(format_args!("--capacity limits larger capacities to {capacity}"));
    }
    ensure!(
        args.svg.is_none() || positions.is_some(),
        "a map needs positions; `hustings embed` turns round-trip times into them"
    );
    let latencies = latencies(&network, names)?;
    let previous = args.previous.as_ref().map(|path| input::read(path, |it| it.assignment(names)));
    let previous = previous.transpose()?;

    let (plan, summary) = match plan(args, &latencies, (capacity, &capacities), previous.as_deref())
    {
        Ok(result) => result,
        Err(error @ PlanError::Invalid(_)) => return Err(error.into()),
        Err(error) => {
            output::note(format_args!("error: {error}"));
            return Ok(Exit::Failure);
        }
    };
    if let Some((path, positions)) = args.svg.as_ref().zip(positions) {
        output::write_file(path, plot::super_peers(positions, &plan))?;
    }
    if let Some(path) = &args.summary {
        output::write_file(path, serde_json::to_string_pretty(&summary)? + "\n")?;
    }
    write_plan(&plan, &latencies, names)?;
    let mut report = describe(&summary, capacity);
    if let Some(previous) = &previous {
        let placed = previous.iter().filter(|head| head.is_none()).count();
        let moved = plan.moves_from(previous);
        report +=
            &format!("repair      {placed} new or orphaned nodes placed, {moved} others moved\n");
    }
    // The plan is out, so a closed standard error is no failure.
    let _ = io::stderr().write_all(report.as_bytes());
    Ok(Exit::Success)
}

fn latencies(network: &Network, names: &[String]) -> anyhow::Result<Latencies> {
    let latencies = match network {
        Network::RoundTrips(matrix) => {
            ensure!(
                names.len() <= MAX_MATRIX_NODES,
                "a matrix may have at most {MAX_MATRIX_NODES} nodes; \
                 `hustings embed` turns a larger one into positions"
            );
            Latencies::from_matrix(names.len(), |from, to| matrix.get(from, to))
        }
        Network::Positions(Positions { axes, coordinates, heights, .. }) => match (axes, heights) {
            (Axes::Geographic { .. }, _) => {
                let places = coordinates.chunks(axes.dimension());
                Latencies::from_geographic(places.map(|place| [place[0], place[1]]))
            }
            (_, None) => Latencies::from_points(axes.dimension(), coordinates.clone()),
            (_, Some(heights)) => Latencies::from_points_with_heights(
                axes.dimension(),
                coordinates.clone(),
                heights.clone(),
            ),
        },
    };
    latencies.map_err(|error| match error {
        LatencyError::Shape => error.into(),
        LatencyError::OutOfRange(node) => anyhow!("{:?} has a value out of range", names[node]),
        LatencyError::Unmeasured(a, b) => anyhow!(
            "{:?} and {:?} measured neither each other nor a common third node; \
             `hustings embed --complete` estimates such gaps",
            names[a],
            names[b]
        ),
    })
}

fn plan(
    args: &Args,
    latencies: &Latencies,
    (capacity, capacities): (usize, &[Option<usize>]),
    previous: Option<&[Option<usize>]>,
) -> Result<(Plan, Summary), PlanError> {
    let quota = args.count.map(Quota::Count).or(args.fraction.map(Quota::Fraction));
    let bar = output::progress("choosing super-peers", Some(PROGRESS_STEPS));
    let show = |done: f64| bar.set_position((done * PROGRESS_STEPS as f64) as u64);
    let planner = Planner::new(quota.expect("clap requires one of the two"), capacity)
        .capacities(capacities)
        .spread_budget(args.spread_budget)
        .max_latency(args.max_latency.unwrap_or(f64::INFINITY))
        .seed(args.seed)
        .effort(args.effort)
        .on_progress(&show);
    let planner = args.move_cost.map_or(planner, |cost| planner.move_cost(cost));
    let plan = match previous {
        Some(previous) => planner.repair(latencies, previous)?,
        None => planner.plan(latencies)?,
    };
    let summary = plan.summary(latencies);
    Ok((plan, summary))
}

fn write_plan(plan: &Plan, latencies: &Latencies, names: &[String]) -> io::Result<()> {
    let mut table = Writer::new(output::stdout());
    table.header(["node", "super_peer", "latency"])?;
    for (node, &head) in plan.assignment().iter().enumerate() {
        table.text(&names[node])?;
        table.text(&names[head])?;
        table.number(latencies.between(node, head))?;
        table.end_row()?;
    }
    table.finish()?.flush()
}

/// One line for each of the four requirements.
fn describe(summary: &Summary, capacity: usize) -> String {
    let &Summary { nodes, super_peers, min_load, max_load, load_deviation, .. } = summary;
    let [mean, max, farthest] =
        [summary.mean_latency, summary.max_latency, summary.farthest].map(rounded);
    let bound = match summary.lower_bound {
        _ if summary.is_optimal => " (optimal)".to_owned(),
        Some(bound) => format!(" (lower bound {})", rounded(bound)),
        None => String::new(),
    };
    let best = match [summary.best_farthest_at_least, summary.best_farthest_at_most].map(rounded) {
        [low, high] if low == high => low,
        [low, high] => format!("{low} to {high}"),
    };
    let share = 100.0 * super_peers as f64 / nodes as f64;
    let mean_load = (nodes - super_peers) as f64 / super_peers as f64;
    format!(
        "latency     mean {mean}{bound}, highest {max}\n\
         spread      farthest node {farthest} (best achievable {best}), \
         load {mean_load:.1} ± {load_deviation:.1}\n\
         proportion  {super_peers} of {nodes} nodes ({share:.2}%)\n\
         capacity    loads from {min_load} to {max_load}, of {capacity} allowed\n"
    )
}

/// Four significant digits, since the unit is the user's.
fn rounded(latency: f64) -> String {
    let decimals = if latency > 0.0 { (3.0 - latency.log10().floor()).max(0.0) } else { 0.0 };
    format!("{latency:.*}", decimals as usize)
}
