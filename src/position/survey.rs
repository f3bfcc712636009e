//! Finding every fix of a table of measurements.

use super::calibration::Correction;
use super::globe::{Place, Terrain};
use super::site::Site;
use super::{Axes, Calibration, Measurements, Mistake, Quantity};
use super::{Batch, Error, Fix, Measurement, Noise, PathLoss, Solver, Status};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The fixes from which noise is learned.
const SAMPLE: usize = 4096;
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
#[derive(Clone, Debug)]
pub struct Survey<'a> {
    pub(super) table: &'a Measurements,
    pub(super) solver: Solver,
    /// For each anchor.
    pub(super) corrections: Vec<Correction>,
    /// A mistake to undo, to see whether the measurements then fit.
    pub(super) undone: Option<Mistake>,
    mistake: Option<Mistake>,
}

impl<'a> Survey<'a> {
    /// Prepares to solve `table`, and [learns its noise](Solver::learn_noise). Signal strengths
    /// need the `path_loss` of each anchor.
    pub fn new(
        table: &'a Measurements,
        solver: Solver,
        path_loss: Vec<PathLoss>,
    ) -> Result<Self, Error> {
        let corrections = match table.quantity {
            Quantity::Rssi if path_loss.len() != table.anchors.len() => {
                return Err(Error::NoPathLoss);
            }
            Quantity::Rssi => path_loss.into_iter().map(Correction::PathLoss).collect(),
            _ => vec![Correction::Offset(0.0); table.anchors.len()],
        };
        Self::prepare(table, solver, corrections, None)
    }

    /// Prepares to solve `table` with what is already known of its anchors, and of its noise.
    pub fn calibrated(
        table: &'a Measurements,
        solver: Solver,
        calibration: &Calibration,
    ) -> Result<Self, Error> {
        let (corrections, noise) = calibration.apply_to(table)?;
        Self::prepare(table, solver, corrections, noise)
    }

    fn prepare(
        table: &'a Measurements,
        solver: Solver,
        corrections: Vec<Correction>,
        noise: Option<Noise>,
    ) -> Result<Self, Error> {
        if solver.height.is_some() && table.axes.dimension() < 3 {
            return Err(Error::NoHeights);
        }
        let mut survey = Self { table, solver, corrections, undone: None, mistake: None };
        let sample = survey.sample();
        survey.mistake = survey.find_mistake(&sample)?;
        survey.solver = match (survey.mistake, noise, survey.terrain()) {
            (Some(_), ..) => solver.least_squares(),
            (None, Some(noise), _) => solver.with_noise(noise),
            (None, None, None) => solver.with_noise(solver.learn_noise(&survey.batch(&sample)?)?),
            (None, None, Some(terrain)) => {
                let batch = survey.flat_batch(&survey.settle(&sample, terrain)?.0)?;
                solver.with_noise(survey.flat_solver(terrain).learn_noise(&batch)?)
            }
        };
        Ok(survey)
    }

    /// The noise that was learned.
    pub fn noise(&self) -> Noise {
        self.solver.noise
    }

    /// What seems to be wrong with the table as a whole. If anything is, no fix is consistent.
    pub fn mistake(&self) -> Option<Mistake> {
        self.mistake
    }

    /// The anchors' models and the noise, to use for later measurements.
    pub fn calibration(&self) -> Calibration {
        Calibration::new(self.table, &self.corrections, Some(self.noise()))
    }

    /// Each of these [fixes](Measurements::fixes). Its rejected measurements count from its first
    /// row.
    ///
    /// # Panics
    ///
    /// If the table does not have that many fixes.
    pub fn solve(&self, fixes: impl IntoIterator<Item = usize>) -> Result<Vec<Fix>, Error> {
        let wanted: Vec<_> = fixes.into_iter().collect();
        let is_measured = |fix: &usize| !self.table.rows_of(*fix).is_empty();
        let measured: Vec<_> = wanted.iter().copied().filter(is_measured).collect();
        let mut fixes = match self.terrain() {
            None => self.solver.solve_batch(&self.batch(&measured)?)?,
            Some(terrain) => {
                let (sites, mut fixes) = self.settle(&measured, terrain)?;
                let restore = |(site, fix): (&Site, _)| site.restore(fix, self.solver.bounds);
                sites.iter().zip(&mut fixes).for_each(restore);
                fixes
            }
        };
        if self.mistake.is_some() {
            let solved = fixes.iter_mut().filter(|fix| fix.estimate().is_some());
            solved.for_each(|fix| fix.status = Status::Inconsistent);
        }
        if measured.len() == wanted.len() {
            return Ok(fixes);
        }
        let none = Fix::without_position(Status::TooFewAnchors { needed: self.axes() as u16 + 1 });
        let mut fixes = fixes.into_iter();
        let next =
            |fix| is_measured(fix).then(|| fixes.next()).flatten().unwrap_or_else(|| none.clone());
        Ok(wanted.iter().map(next).collect())
    }

    /// The number of unknown coordinates.
    pub(super) fn axes(&self) -> usize {
        self.table.axes.dimension() - usize::from(self.solver.height.is_some())
    }

    pub(super) fn terrain(&self) -> Option<Terrain> {
        terrain(&self.table.axes, self.solver.height)
    }

    /// Fixes picked by their measurements, so that neither names nor the order of rows matter.
    fn sample(&self) -> Vec<usize> {
        let key = |fix| {
            let values = self.table.values[self.table.rows_of(fix)].iter();
            values.map(|value| FxBuildHasher.hash_one(value.to_bits())).fold(0, u64::wrapping_add)
        };
        let count = self.table.fixes();
        let limit = u64::MAX / count.div_ceil(SAMPLE) as u64;
        let measured = (0..count).filter(|&fix| !self.table.rows_of(fix).is_empty());
        let keyed = measured.map(|fix| (key(fix), fix));
        let mut chosen: Vec<_> = keyed.clone().filter(|&(key, _)| key <= limit).collect();
        if chosen.is_empty() {
            chosen.extend(keyed.min());
        }
        chosen.sort_unstable();
        chosen.into_iter().map(|(_, fix)| fix).take(2 * SAMPLE).collect()
    }

    /// The measurement in a row, as it would be if the distance were `flat` in place of `round`.
    #[inline(always)]
    fn measurement<'p>(
        &self,
        row: usize,
        anchor: &'p [f64],
        [flat, round]: [f64; 2],
    ) -> Measurement<'p> {
        let (table, value) = (self.table, self.table.values[row]);
        let measurement = match self.corrections[table.anchor_of_row[row] as usize] {
            Correction::PathLoss(model) => {
                Measurement::signal(anchor, value + model.gain() * (round / flat).ln(), model)
            }
            Correction::Offset(offset) => {
                let length = match self.undone {
                    Some(Mistake::Scale(factor)) => value / factor,
                    _ => value - offset,
                };
                match table.quantity {
                    Quantity::Pseudorange => {
                        Measurement::pseudorange(anchor, length + (flat - round))
                    }
                    _ => Measurement::range(anchor, length + (flat - round)),
                }
            }
        };
        table.sigmas.as_ref().map_or(measurement, |sigmas| measurement.with_sigma(sigmas[row]))
    }

    pub(super) fn batch(&self, fixes: &[usize]) -> Result<Batch, Error> {
        let mut batch = Batch::new();
        self.add_to(&mut batch, fixes)?;
        Ok(batch)
    }

    pub(super) fn add_to(&self, batch: &mut Batch, fixes: &[usize]) -> Result<(), Error> {
        let measurement = |row| self.measurement(row, self.table.anchor_point(row), [1.0; 2]);
        fixes.iter().try_for_each(|&fix| batch.push(self.table.rows_of(fix).map(measurement)))
    }

    pub(super) fn flat_batch<'s>(
        &self,
        sites: impl IntoIterator<Item = &'s Site>,
    ) -> Result<Batch, Error> {
        let (dimension, mut batch) = (self.table.axes.dimension(), Batch::new());
        for site in sites {
            batch.push(site.sights.iter().map(|sight| {
                self.measurement(sight.row, &sight.local[..dimension], [sight.flat, sight.round])
            }))?;
        }
        Ok(batch)
    }

    pub(super) fn flat_solver(&self, terrain: Terrain) -> Solver {
        let flattened = self.solver.bounds.map(|bounds| bounds.flattened(terrain));
        flattened.map_or(self.solver, |bounds| self.solver.with_bounds(bounds))
    }

    /// The anchors of a fix on the globe. Bounds need all fixes in one frame, around their centre.
    pub(super) fn site(&self, fix: usize, terrain: Terrain, centre: Option<Place>) -> Site {
        let anchor = |row| match (self.table.anchor_point(row), self.undone) {
            ([lat, lon, rest @ ..], Some(Mistake::SwappedDegrees)) => {
                (row, Place::from_degrees(&[&[*lon, *lat], rest].concat()))
            }
            (point, _) => (row, Place::from_degrees(point)),
        };
        let of_bounds = self.solver.bounds.map(|bounds| Place::from_degrees(&bounds.centre()));
        Site::new(self.table.rows_of(fix).map(anchor), terrain, of_bounds.or(centre))
    }

    /// Solves fixes in flat frames, again and again with each range corrected by what the frame
    /// distorts at the last fix. On a small site the first fix is already final.
    fn settle(&self, fixes: &[usize], terrain: Terrain) -> Result<(Vec<Site>, Vec<Fix>), Error> {
        let mut sites: Vec<_> = fixes.iter().map(|&fix| self.site(fix, terrain, None)).collect();
        let solver = self.flat_solver(terrain);
        let mut fixes = solver.solve_batch(&self.flat_batch(&sites)?)?;
        let mut moving: Vec<_> = (0..sites.len()).collect();
        for _ in 0..MAX_ROUNDS {
            moving.retain(|&at| {
                fixes[at].estimate().is_some_and(|local| sites[at].correct(local, terrain))
            });
            let better =
                solver.solve_batch(&self.flat_batch(moving.iter().map(|&at| &sites[at]))?)?;
            moving.iter().zip(better).for_each(|(&at, fix)| fixes[at] = fix);
        }
        Ok((sites, fixes))
    }
}

pub(super) fn terrain(axes: &Axes, height: Option<f64>) -> Option<Terrain> {
    match axes {
        Axes::Cartesian(_) => None,
        Axes::Geographic { altitude: false } => Some(Terrain::Surface),
        Axes::Geographic { altitude: true } => Some(Terrain::Space(height)),
    }
}
