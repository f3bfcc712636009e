//! A recorded set of fixes: a folder with `measurements.csv`, `truth.csv` and perhaps `anchors.csv`.
//!
//! Signal strengths are calibrated on the nodes named `cal-*`, and scored on the others. A node's
//! name is that of its track, and then the number of its epoch.

use crate::synthetic::quantile;
use anyhow::{Context, Result};
use hustings::position::{Calibration, Fix, Solver, Survey};
use hustings::table::{Measurements, Positions, Quantity, Table};
use nalgebra::Vector3;
use std::collections::HashMap;
use std::path::Path;

pub struct Set {
    header: String,
    /// The name of each node that is scored, and its lines without that name.
    nodes: Vec<(String, Vec<String>)>,
    anchors: Option<Positions>,
    truth: HashMap<String, Vec<f64>>,
    solver: Solver,
    path_loss: Option<Calibration>,
}

/// Horizontal errors in metres, and percentages.
pub struct Score {
    pub median: f64,
    pub tail: f64,
    pub ok: f64,
    /// Of the `ok` fixes, those whose ellipse holds the truth.
    pub covered: f64,
}

impl Set {
    pub fn read(folder: &Path, height: Option<f64>) -> Result<Self> {
        let anchors = Some(folder.join("anchors.csv")).filter(|path| path.exists());
        let anchors = anchors.map(|path| Table::read(path)?.anchors()).transpose()?;
        let anchors = anchors.map(|anchors| anchors.positions);
        let table = Table::read(folder.join("measurements.csv"))?.measurements(anchors.as_ref())?;
        let text = std::fs::read_to_string(folder.join("truth.csv"))?;
        let known =
            text.lines().filter(|line| line.starts_with("cal-") || line.starts_with("node,"));
        let path_loss = (table.quantity == Quantity::Rssi).then(|| {
            let known = parse(&known.collect::<Vec<_>>().join("\n"))?.positions()?;
            anyhow::Ok(Calibration::fit(&table, &known, height, None)?)
        });
        let path_loss = path_loss.transpose()?;
        let truth = parse(&text)?.positions()?;

        let text = std::fs::read_to_string(folder.join("measurements.csv"))?;
        let lines: Vec<_> = text.lines().filter_map(|line| line.split_once(',')).collect();
        // Like the baselines, leave out only the nodes with too few measurements for a unique fix.
        let nodes = (lines[1..].chunk_by(|a, b| a.0 == b.0))
            .filter(|lines| !lines[0].0.starts_with("cal-") && lines.len() > table.axes.dimension())
            .map(|lines| {
                (lines[0].0.to_owned(), lines.iter().map(|line| line.1.to_owned()).collect())
            });
        Ok(Self {
            header: lines[0].1.to_owned(),
            nodes: nodes.collect(),
            anchors,
            truth: (0..truth.names.len())
                .map(|at| (truth.names[at].clone(), truth.point(at).to_vec()))
                .collect(),
            solver: height.map_or(Solver::new(), |height| Solver::new().with_height(height)),
            path_loss,
        })
    }

    /// A table in which each node's lines start with the cells that `label` gives for its name.
    fn table(
        &self,
        nodes: &[(String, Vec<String>)],
        columns: &str,
        label: impl Fn(&str) -> String,
    ) -> Result<Measurements> {
        let mut text = format!("{columns},{}", self.header);
        for (name, lines) in nodes {
            text.extend(lines.iter().map(|line| format!("\n{},{line}", label(name))));
        }
        Ok(parse(&text)?.measurements(self.anchors.as_ref())?)
    }

    pub fn whole(&self) -> Result<Measurements> {
        self.table(&self.nodes, "node", str::to_owned)
    }

    /// A table for each node.
    pub fn singly(&self) -> Result<Vec<Measurements>> {
        self.nodes.chunks(1).map(|node| self.table(node, "node", str::to_owned)).collect()
    }

    /// A table of tracks, whose epochs are `seconds` apart.
    pub fn timed(&self, seconds: f64) -> Result<Measurements> {
        self.table(&self.nodes, "node,time", |name| {
            let track = name.trim_end_matches(|last: char| last.is_ascii_digit());
            format!("{track},{}", seconds * name[track.len()..].parse().unwrap_or(f64::NAN))
        })
    }

    pub fn survey<'a>(&self, table: &'a Measurements) -> Result<Survey<'a>> {
        Ok(match &self.path_loss {
            Some(calibration) => Survey::calibrated(table, self.solver, calibration)?,
            None => Survey::new(table, self.solver, Vec::new())?,
        })
    }

    /// Scores a fix for each node, in order.
    pub fn score(&self, fixes: &[Fix]) -> Result<Score> {
        let (mut errors, mut ok, mut covered) = (Vec::new(), 0.0, 0.0);
        for ((name, _), fix) in self.nodes.iter().zip(fixes) {
            let truth = self.truth.get(name).with_context(|| format!("{name} has no truth"))?;
            errors.push(fix.estimate().map_or(f64::INFINITY, |at| horizontal_error(at, truth)));
            if let (Some(at), Some(ellipse)) = (fix.position(), fix.ellipse()) {
                ok += 1.0;
                covered += f64::from(ellipse.contains(truth[0] - at[0], truth[1] - at[1]));
            }
        }
        let (median, tail) = (quantile(errors.clone(), 0.5), quantile(errors, 0.95));
        Ok(Score {
            median,
            tail,
            ok: 100.0 * ok / fixes.len() as f64,
            covered: 100.0 * covered / ok,
        })
    }
}

fn parse(text: &str) -> Result<Table> {
    Ok(Table::from_reader("a recorded set", text.as_bytes())?)
}

/// The error across the ground. Satellite positions are measured from the centre of the Earth.
fn horizontal_error(estimate: &[f64], truth: &[f64]) -> f64 {
    match *truth {
        [x, y, z] if Vector3::new(x, y, z).norm() > 6e6 => {
            let up = Vector3::new(x, y, z / (1.0 - 6.694_379_990_14e-3)).normalize();
            (Vector3::from_row_slice(estimate) - Vector3::new(x, y, z)).cross(&up).norm()
        }
        _ => (estimate[0] - truth[0]).hypot(estimate[1] - truth[1]),
    }
}
