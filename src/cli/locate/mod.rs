//! `hustings locate`.

mod args;
mod rows;
mod sample;

use super::kind::Kind;
use super::{Exit, input, output};
use crate::position::{Bounds, Calibration, Fix, Mistake, Noise, PathLoss, Solver, Status, Survey};
use crate::render::plot;
use crate::table::{Anchors, Axes, LogFormat, Measurements, Quantity, Table, Unit};
use anyhow::{Context, Result, bail, ensure};
pub(super) use args::Args;
use rayon::prelude::*;
use rows::Rows;
use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

/// The fixes that one thread solves and formats at a time.
const CHUNK: usize = 2048;

/// How many names a note lists.
const NAMED: usize = 5;

impl Args {
    fn solver(&self, table: &Measurements) -> Result<Solver> {
        let mut solver = match (self.height, self.side) {
            (Some(height), _) => Solver::new().with_height(height),
            (_, Some(side)) => Solver::new().with_side(side),
            (None, None) => Solver::new(),
        };
        if let Some(mut corners) = self.bounds {
            if let Axes::Geographic { .. } = table.axes {
                corners = corners.map(|[longitude, latitude]| [latitude, longitude]);
                let is_site = corners.iter().all(|corner| corner[0].abs() <= 90.0)
                    && corners[1][1] - corners[0][1] <= 180.0;
                ensure!(
                    is_site,
                    "--bounds on the globe is WEST,SOUTH,EAST,NORTH, at most 180 degrees wide"
                );
            }
            solver = solver.with_bounds(Bounds::new(corners[0], corners[1])?);
        }
        if let Some(sigma) = self.sigma {
            ensure!(table.sigmas.is_none(), "give either --sigma or a sigma column, not both");
            solver = solver.with_noise(Noise::gaussian(sigma * self.metres())?);
        }
        Ok(if self.least_squares { solver.least_squares() } else { solver })
    }

    /// The length of the unit of the ranges.
    fn metres(&self) -> f64 {
        self.unit.map_or(1.0, Unit::metres)
    }

    fn survey<'a>(&self, table: &'a Measurements, anchors: Option<&Anchors>) -> Result<Survey<'a>> {
        let (solver, is_signal) = (self.solver(table)?, table.quantity == Quantity::Rssi);
        ensure!(
            is_signal || self.power.or(self.exponent).is_none(),
            "--power and --exponent are only for an rssi column; --quantity rssi chooses one"
        );
        if let Some(path) = &self.calibration {
            let survey = || anyhow::Ok(Survey::calibrated(table, solver, &load(path, table)?)?);
            return survey()
                .with_context(|| format!("cannot use the calibration {}", path.display()));
        } else if let Some(path) = &self.known {
            return Ok(Survey::calibrated(table, solver, &self.calibrate(table, path)?)?);
        }
        let model = |anchor: usize| {
            let power = self.power.or_else(|| Some(anchors?.powers.as_ref()?[anchor]))?;
            let exponent = self.exponent.or_else(|| Some(anchors?.exponents.as_ref()?[anchor]))?;
            Some(PathLoss { power, exponent })
        };
        let path_loss = (0..table.anchors.len()).filter(|_| is_signal).map(model);
        let path_loss = path_loss.collect::<Option<_>>().context(
            "signal strengths need a path-loss model: give --known POSITIONS.csv, or --power and \
             --exponent, or power and exponent columns for the anchors",
        )?;
        Ok(Survey::new(table, solver, path_loss)?)
    }

    fn calibrate(&self, table: &Measurements, path: &Path) -> Result<Calibration> {
        let known = input::read(path, Table::positions)?;
        let strangers = known.names.iter().filter(|name| table.nodes.find(name).is_none());
        note_names(path, "these nodes have no measurements", strangers.map(String::as_str));
        let calibration = Calibration::fit(table, &known, self.height, self.exponent)
            .with_context(|| format!("cannot calibrate with {}", path.display()))?;
        output::note(format_args!("{}: {calibration}", path.display()));
        Ok(calibration)
    }

    /// A mistake, and what to try.
    fn explain(&self, mistake: Mistake) -> String {
        let Mistake::Scale(factor) = mistake else { return mistake.to_string() };
        // Walls lengthen ranges, so the factor is seldom exactly that of the unit.
        let is_near =
            |(_, unit): &(_, Unit)| (0.8..1.4).contains(&(factor * unit.metres() / self.metres()));
        match Unit::ALL.into_iter().find(is_near) {
            Some((symbol, _)) => format!("{mistake}; try --unit {symbol}"),
            None => format!("{mistake}; check the units of both"),
        }
    }
}

fn load(path: &Path, table: &Measurements) -> Result<Calibration> {
    let calibration: Calibration = serde_json::from_slice(&std::fs::read(path)?)?;
    let strangers = table.anchors.iter().filter(|name| !calibration.has_anchor(name));
    note_names(path, "these anchors are not in it, and are taken to be typical", strangers);
    Ok(calibration)
}

fn note_names<'a>(path: &Path, what: &str, mut names: impl Iterator<Item = &'a str>) {
    let (first, more) = (names.by_ref().take(NAMED).collect::<Vec<_>>(), names.count());
    if !first.is_empty() {
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        output::note(format_args!("{}: {what}: {first:?}{more}", path.display()));
    }
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let inputs = [&args.anchors, &args.known, &args.calibration].into_iter().flatten();
    let outputs =
        [(args.plot.as_ref(), Kind::SVG), (args.save_calibration.as_ref(), Kind::CALIBRATION)];
    output::guard(inputs.chain([&args.measurements]), outputs)?;
    let anchors =
        args.anchors.as_ref().map(|path| input::read(path, Table::anchors)).transpose()?;
    let format = LogFormat { quantity: args.quantity, unit: args.unit, epoch: args.epoch };
    let table = input::read(&args.measurements, |table| {
        table.measurements_as(anchors.as_ref().map(|anchors| &anchors.positions), format)
    })?;
    let survey = args.survey(&table, anchors.as_ref())?;
    let mistake = survey.mistake().map(|mistake| args.explain(mistake));
    let tracks = args.track.then(|| survey.track()).transpose()?;
    let solve = |fixes: &mut dyn Iterator<Item = usize>| match &tracks {
        Some(tracks) => Ok(fixes.map(|fix| tracks[fix].clone()).collect()),
        None => survey.solve(fixes),
    };

    // Files come first, so that a path that cannot be written stops the command early.
    if let Some(path) = &args.save_calibration {
        if let Some(mistake) = mistake {
            bail!("cannot calibrate: {mistake}");
        }
        output::write_file(path, serde_json::to_string_pretty(&survey.calibration())? + "\n")?;
    }
    if let Some(path) = &args.plot {
        let chunks = (0..table.fixes())
            .into_par_iter()
            .chunks(CHUNK)
            .map(|numbers| Ok(solve(&mut numbers.into_iter())?.iter().map(Fix::status).collect()));
        let statuses = chunks.collect::<Result<Vec<Vec<_>>>>()?.concat();
        let (numbers, mut counts) = (sample::to_plot(&table, &statuses), BTreeMap::new());
        statuses.iter().for_each(|&status| *counts.entry(status).or_default() += 1);
        let fixes: Vec<_> =
            numbers.iter().copied().zip(solve(&mut numbers.iter().copied())?).collect();
        output::write_file(path, plot::fixes(&table, &fixes, &counts))?;
    }
    let rows = Rows::new(&table, args.height.is_some(), args.json, mistake.as_deref());
    let counts = write_fixes(|mut fixes| Ok(solve(&mut fixes)?), &rows, table.fixes())?;
    let counts: Vec<_> =
        counts.iter().map(|(status, count)| format!("{count} {}", status.name())).collect();
    let cause = mistake.unwrap_or_else(|| format!("noise: {}", survey.noise()));
    output::note(format_args!("{}; {cause}", counts.join(", ")));
    Ok(Exit::Success)
}

/// Solves and writes a few chunks at a time, and counts the statuses.
fn write_fixes(
    solve: impl Fn(Range<usize>) -> Result<Vec<Fix>> + Sync,
    rows: &Rows,
    total: usize,
) -> Result<BTreeMap<Status, usize>> {
    let (mut stdout, mut counts) = (output::stdout(), BTreeMap::new());
    let progress = output::progress("locating", Some(total as u64));
    let starts: Vec<_> = (0..total).step_by(CHUNK).collect();
    for starts in starts.chunks(16 * rayon::current_num_threads()) {
        let chunks = starts.par_iter().with_max_len(1).map(|&start| {
            let fixes = solve(start..total.min(start + CHUNK))?;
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
