//! Locating every node of a table of measurements.

use super::globe::{Frame, Place, Terrain};
use super::{Axes, Measurements, Positions, Quantity};
use super::{Batch, Error, Fix, Measurement, Noise, PathLoss, SignalSample, Solver};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The nodes from which noise is learned.
const SAMPLE: usize = 4096;
/// A fix on the globe is final once its ranges' corrections change by less than this, in metres.
const SETTLED: f64 = 1e-4;
const MAX_ROUNDS: usize = 30;

/// A table of measurements and the means to solve it, as `hustings locate` does.
///
/// Where anchors have latitudes and longitudes, so do the fixes, and their covariances are in
/// metres east, north and up. Ranges then run along the ellipsoid, or straight if the anchors have
/// altitudes.
///
/// ```
/// use hustings::position::{Solver, Survey};
/// use hustings::table::Table;
///
/// let text = "node,anchor,x,y,range\ntag,a,0,0,5\ntag,b,8,0,5\ntag,c,0,6,5\n";
/// let measurements = Table::from_reader("ranges.csv", text.as_bytes())?.measurements(None)?;
/// let fixes = Survey::new(&measurements, Solver::new(), Vec::new())?.solve(0..1)?;
/// assert!((fixes[0].position().unwrap()[0] - 4.0).abs() < 1e-9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Survey<'a> {
    table: &'a Measurements,
    solver: Solver,
    path_loss: Vec<PathLoss>,
}

impl<'a> Survey<'a> {
    /// Prepares to solve `table`, and [learns its noise](Solver::learn_noise). Signal strengths
    /// need the `path_loss` of each anchor.
    pub fn new(
        table: &'a Measurements,
        solver: Solver,
        path_loss: Vec<PathLoss>,
    ) -> Result<Self, Error> {
        if table.quantity == Quantity::Rssi && path_loss.len() != table.anchors.len() {
            return Err(Error::NoPathLoss);
        }
        if solver.height().is_some() && table.axes.dimension() < 3 {
            return Err(Error::NoHeights);
        }
        let survey = Self { table, solver, path_loss };
        let nodes = survey.sample();
        let batch = match terrain(&table.axes, solver.height()) {
            None => survey.batch(nodes)?,
            Some(terrain) => survey.flat_batch(&survey.settle(nodes, terrain)?.0)?,
        };
        Ok(Self { solver: solver.with_noise(solver.learn_noise(&batch)?), ..survey })
    }

    /// The noise that was learned.
    pub fn noise(&self) -> Noise {
        self.solver.noise()
    }

    /// The fix of each of these nodes. Its rejected measurements count from the node's first row.
    ///
    /// # Panics
    ///
    /// If the table does not have that many nodes.
    pub fn solve(&self, nodes: impl IntoIterator<Item = usize>) -> Result<Vec<Fix>, Error> {
        let Some(terrain) = terrain(&self.table.axes, self.solver.height()) else {
            return self.solver.solve_batch(&self.batch(nodes)?);
        };
        let (sites, mut fixes) = self.settle(nodes, terrain)?;
        for (site, fix) in sites.iter().zip(&mut fixes) {
            if let (Some(estimate), Some(covariance)) = (fix.estimate(), fix.covariance()) {
                fix.set_covariance(&site.frame.turn(&covariance, &site.frame.place(estimate)));
            }
            fix.move_points(|point| {
                point.copy_from_slice(&site.frame.place(point).degrees()[..point.len()])
            });
        }
        Ok(fixes)
    }

    /// Nodes picked by their measurements, so that neither names nor the order of rows matter.
    fn sample(&self) -> Vec<usize> {
        let key = |node| {
            let values = self.table.values[self.table.rows_of(node)].iter();
            values.map(|value| FxBuildHasher.hash_one(value.to_bits())).fold(0, u64::wrapping_add)
        };
        let count = self.table.nodes.len();
        let limit = u64::MAX / count.div_ceil(SAMPLE) as u64;
        let keyed = (0..count).map(|node| (key(node), node));
        let mut chosen: Vec<_> = keyed.clone().filter(|&(key, _)| key <= limit).collect();
        if chosen.is_empty() {
            chosen.extend(keyed.min());
        }
        chosen.sort_unstable();
        chosen.into_iter().map(|(_, node)| node).take(2 * SAMPLE).collect()
    }

    #[inline]
    fn measurement<'p>(&self, row: usize, anchor: &'p [f64], value: f64) -> Measurement<'p> {
        let measurement = match self.table.quantity {
            Quantity::Range => Measurement::range(anchor, value),
            Quantity::Pseudorange => Measurement::pseudorange(anchor, value),
            Quantity::Rssi => Measurement::signal(anchor, value, self.path_loss_of(row)),
        };
        self.table.sigmas.as_ref().map_or(measurement, |sigmas| measurement.with_sigma(sigmas[row]))
    }

    fn path_loss_of(&self, row: usize) -> PathLoss {
        self.path_loss[self.table.anchor_of_row[row] as usize]
    }

    fn batch(&self, nodes: impl IntoIterator<Item = usize>) -> Result<Batch, Error> {
        let (table, mut batch) = (self.table, Batch::new());
        for node in nodes {
            batch.push(
                table
                    .rows_of(node)
                    .map(|row| self.measurement(row, table.anchor_point(row), table.values[row])),
            )?;
        }
        Ok(batch)
    }

    fn flat_batch<'s>(&self, sites: impl IntoIterator<Item = &'s Site>) -> Result<Batch, Error> {
        let (dimension, mut batch) = (self.table.axes.dimension(), Batch::new());
        for site in sites {
            batch.push(site.sights.iter().map(|sight| {
                let mut value = self.table.values[sight.row];
                value += match self.table.quantity {
                    Quantity::Rssi => {
                        self.path_loss_of(sight.row).gain() * (sight.round / sight.flat).ln()
                    }
                    Quantity::Range | Quantity::Pseudorange => sight.flat - sight.round,
                };
                self.measurement(sight.row, &sight.local[..dimension], value)
            }))?;
        }
        Ok(batch)
    }

    /// Solves nodes in flat frames, again and again with each range corrected by what the frame
    /// distorts at the last fix. On a small site the first fix is already final.
    fn settle(
        &self,
        nodes: impl IntoIterator<Item = usize>,
        terrain: Terrain,
    ) -> Result<(Vec<Site>, Vec<Fix>), Error> {
        let mut sites: Vec<_> =
            nodes.into_iter().map(|node| Site::new(self.table, node, terrain)).collect();
        let mut fixes = self.solver.solve_batch(&self.flat_batch(&sites)?)?;
        let mut moving: Vec<_> = (0..sites.len()).collect();
        for _ in 0..MAX_ROUNDS {
            moving.retain(|&at| {
                fixes[at].estimate().is_some_and(|local| sites[at].correct(local, terrain))
            });
            let better =
                self.solver.solve_batch(&self.flat_batch(moving.iter().map(|&at| &sites[at]))?)?;
            moving.iter().zip(better).for_each(|(&at, fix)| fixes[at] = fix);
        }
        Ok((sites, fixes))
    }
}

fn terrain(axes: &Axes, height: Option<f64>) -> Option<Terrain> {
    match axes {
        Axes::Cartesian(_) => None,
        Axes::Geographic { altitude: false } => Some(Terrain::Surface),
        Axes::Geographic { altitude: true } => Some(Terrain::Space(height)),
    }
}

fn straight(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

/// One node's anchors on the globe.
struct Site {
    frame: Frame,
    sights: Vec<Sight>,
}

struct Sight {
    row: usize,
    anchor: Place,
    local: [f64; 3],
    /// The distance from the last fix in the frame, and on the globe.
    flat: f64,
    round: f64,
}

impl Site {
    fn new(table: &Measurements, node: usize, terrain: Terrain) -> Self {
        let anchors: Vec<_> =
            table.rows_of(node).map(|row| Place::from_degrees(table.anchor_point(row))).collect();
        let frame = Frame::around(&anchors, terrain);
        let sight = |(row, anchor)| Sight {
            row,
            anchor,
            local: frame.flatten(&anchor),
            flat: 1.0,
            round: 1.0,
        };
        Self { sights: table.rows_of(node).zip(anchors).map(sight).collect(), frame }
    }

    /// Measures the frame's distortion from `local`, and says whether it has changed.
    fn correct(&mut self, local: &[f64], terrain: Terrain) -> bool {
        let (place, mut has_changed) = (self.frame.place(local), false);
        for sight in &mut self.sights {
            let flat = straight(local, &sight.local).max(SETTLED);
            let round = terrain.distance(&place, &sight.anchor).max(SETTLED);
            has_changed |= (flat - round - (sight.flat - sight.round)).abs() > SETTLED;
            (sight.flat, sight.round) = (flat, round);
        }
        has_changed
    }
}

impl SignalSample {
    /// The rows of `table` whose nodes are `known`, for [`PathLoss::calibrate`]. `height` stands
    /// in where the known positions lack the anchors' last coordinate.
    pub fn gather(
        table: &Measurements,
        known: &Positions,
        height: Option<f64>,
    ) -> Result<Vec<Self>, Error> {
        let (wanted, given) = (table.axes.names(), known.axes.names());
        let missing = wanted.len().saturating_sub(given.len());
        if wanted.iter().zip(&given).any(|(a, b)| a != b) || missing > usize::from(height.is_some())
        {
            return Err(Error::OtherAxes);
        }
        let mut samples = Vec::new();
        for (index, name) in known.names.iter().enumerate() {
            let point: Vec<_> =
                known.point(index).iter().copied().chain(height).take(wanted.len()).collect();
            for row in table.nodes.find(name).map_or(0..0, |node| table.rows_of(node)) {
                let anchor = table.anchor_point(row);
                let distance = match terrain(&table.axes, None) {
                    None => straight(&point, anchor),
                    Some(terrain) => {
                        terrain.distance(&Place::from_degrees(&point), &Place::from_degrees(anchor))
                    }
                };
                samples.push(Self {
                    anchor: table.anchor_of_row[row] as usize,
                    distance,
                    dbm: table.values[row],
                });
            }
        }
        Ok(samples)
    }
}
