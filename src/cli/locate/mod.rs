//! `hustings locate`.

mod rows;

use super::kind::Kind;
use super::{Exit, output};
use crate::position::{Fix, Noise, PathLoss, Side, SignalSample, Solver, Status, Survey};
use crate::render::plot;
use crate::table::{Anchors, Measurements, Quantity, Table};
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use rows::Rows;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The nodes that one thread solves and formats at a time.
const CHUNK: usize = 2048;
/// A plot of more nodes shows an even sample of this many.
const MAX_PLOTTED: usize = 2000;

const EXAMPLES: &str = "\
Measurements have the columns node, anchor, one of range, pseudorange and rssi, and perhaps sigma.
Anchors have anchor and x,y[,z,...] or lat,lon[,alt].

Examples:
  hustings locate ranges.csv --anchors anchors.csv --plot fixes.svg
  hustings locate rssi.csv --anchors anchors.csv --height 1.2 --known surveyed.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(super) struct Args {
    /// The measurements, or - for standard input
    #[arg(value_name = "MEASUREMENTS.csv")]
    measurements: PathBuf,
    /// Where the anchors are, unless each measurement gives its anchor's coordinates
    #[arg(long, value_name = "ANCHORS.csv")]
    anchors: Option<PathBuf>,
    /// The last coordinate of every node, if it is known
    #[arg(long, value_name = "Z", value_parser = finite)]
    height: Option<f64>,
    /// Which side of level anchors the nodes are on
    #[arg(long, conflicts_with = "height")]
    side: Option<SideName>,
    /// The standard deviation of a measurement [default: the sigma column, or learned]
    #[arg(long, value_name = "S", value_parser = positive)]
    sigma: Option<f64>,
    /// Fit every measurement, and reject no outliers
    #[arg(long)]
    least_squares: bool,
    /// Write a JSON array, with covariances, in place of CSV
    #[arg(long)]
    json: bool,
    /// Also draw the anchors, fixes and error ellipses
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Surveyed positions of some nodes, from which the path loss is fitted
    #[arg(long, value_name = "POSITIONS.csv", help_heading = "Signal strengths")]
    known: Option<PathBuf>,
    /// The strength at one metre [default: the anchors' power column]
    #[arg(long, value_name = "DBM", value_parser = finite, conflicts_with = "known", help_heading = "Signal strengths")]
    power: Option<f64>,
    /// The path-loss exponent, 2 in free space [default: the anchors' exponent column]
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Signal strengths")]
    exponent: Option<f64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SideName {
    Below,
    Above,
}

fn finite(text: &str) -> Result<f64> {
    Some(text.parse::<f64>()?).filter(|number| number.abs() <= 1e30).context("it must be finite")
}

fn positive(text: &str) -> Result<f64> {
    Some(finite(text)?).filter(|&number| number > 0.0).context("it must be positive")
}

impl Args {
    fn solver(&self, table: &Measurements) -> Result<Solver> {
        let mut solver = match (self.height, self.side) {
            (Some(height), _) => Solver::new().with_height(height),
            (_, Some(SideName::Below)) => Solver::new().with_side(Side::Below),
            (_, Some(SideName::Above)) => Solver::new().with_side(Side::Above),
            (None, None) => Solver::new(),
        };
        if let Some(sigma) = self.sigma {
            ensure!(table.sigmas.is_none(), "give either --sigma or a sigma column, not both");
            solver = solver.with_noise(Noise::gaussian(sigma)?);
        }
        Ok(if self.least_squares { solver.least_squares() } else { solver })
    }

    fn path_loss(&self, table: &Measurements, anchors: Option<&Anchors>) -> Result<Vec<PathLoss>> {
        if table.quantity != Quantity::Rssi {
            let is_given = self.known.is_some() || self.power.or(self.exponent).is_some();
            ensure!(!is_given, "--known, --power and --exponent are only for an rssi column");
            return Ok(Vec::new());
        }
        if let Some(path) = &self.known {
            return self
                .calibrate(table, path)
                .with_context(|| format!("cannot fit the path loss to {}", path.display()));
        }
        let model = |anchor: usize| {
            let power = self.power.or_else(|| Some(anchors?.powers.as_ref()?[anchor]))?;
            let exponent = self.exponent.or_else(|| Some(anchors?.exponents.as_ref()?[anchor]))?;
            Some(PathLoss { power, exponent })
        };
        (0..table.anchors.len()).map(model).collect::<Option<_>>().context(
            "signal strengths need a path-loss model: give --known POSITIONS.csv, or --power and \
             --exponent, or power and exponent columns for the anchors",
        )
    }

    fn calibrate(&self, table: &Measurements, known: &Path) -> Result<Vec<PathLoss>> {
        let samples = SignalSample::gather(table, &Table::read(known)?.positions()?, self.height)?;
        ensure!(!samples.is_empty(), "none of its nodes has a measurement");
        let Some(models) = PathLoss::calibrate(table.anchors.len(), &samples, self.exponent) else {
            bail!(
                "strength does not fall with distance there; survey more nodes, or give --exponent"
            );
        };
        let powers = || models.iter().map(|model| model.power);
        output::note(format_args!(
            "path loss from {} measurements: exponent {:.2}, power {:.1} to {:.1} dBm",
            samples.len(),
            models[0].exponent,
            powers().fold(f64::MAX, f64::min),
            powers().fold(f64::MIN, f64::max),
        ));
        Ok(models)
    }
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let inputs = args.anchors.iter().chain(&args.known).chain([&args.measurements]);
    output::guard(inputs, [(args.plot.as_ref(), Kind::SVG)])?;
    let reading = output::progress("reading", None);
    let anchors = args.anchors.as_ref().map(|path| Table::read(path)?.anchors()).transpose()?;
    let table = Table::read(&args.measurements)?
        .measurements(anchors.as_ref().map(|anchors| &anchors.positions))?;
    drop(reading);
    if let Some(Anchors { unused_columns: unused, .. }) = &anchors
        && !unused.is_empty()
    {
        output::note(format_args!("these columns of the anchors are not used: {unused:?}"));
    }
    let survey =
        Survey::new(&table, args.solver(&table)?, args.path_loss(&table, anchors.as_ref())?)?;

    // The plot comes first, so that a path that cannot be written stops the command early.
    if let Some(path) = &args.plot {
        let nodes = (0..table.nodes.len()).step_by(table.nodes.len().div_ceil(MAX_PLOTTED));
        let fixes: Vec<_> = nodes.clone().zip(survey.solve(nodes)?).collect();
        output::write_file(path, plot::fixes(&table, &fixes))?;
    }
    let counts = write_fixes(
        &survey,
        &Rows::new(&table, args.height.is_some(), args.json),
        table.nodes.len(),
    )?;
    let counts: Vec<_> =
        counts.iter().map(|(status, count)| format!("{count} {}", status.name())).collect();
    output::note(format_args!("{}; noise: {}", counts.join(", "), survey.noise()));
    Ok(Exit::Success)
}

/// Solves and writes a few chunks at a time, and counts the statuses.
fn write_fixes(survey: &Survey, rows: &Rows, nodes: usize) -> Result<BTreeMap<Status, usize>> {
    let (mut stdout, mut counts) = (output::stdout(), BTreeMap::new());
    let progress = output::progress("locating", Some(nodes as u64));
    let starts: Vec<_> = (0..nodes).step_by(CHUNK).collect();
    for starts in starts.chunks(16 * rayon::current_num_threads()) {
        let chunks = starts.par_iter().with_max_len(1).map(|&start| {
            let fixes = survey.solve(start..nodes.min(start + CHUNK))?;
            Ok((rows.format(start, &fixes)?, fixes.iter().map(Fix::status).collect()))
        });
        for (text, statuses) in chunks.collect::<Result<Vec<(_, Vec<_>)>>>()? {
            progress.suspend(|| stdout.write_all(&text))?;
            progress.inc(statuses.len() as u64);
            for alike in statuses.chunk_by(Status::eq) {
                *counts.entry(alike[0]).or_default() += alike.len();
            }
        }
    }
    stdout.flush()?;
    Ok(counts)
}
