//! Following nodes through time.
//!
//! The fixes that the epochs give alone make an [`Outline`]. From there the whole track is fitted
//! to the measurements themselves, so that an epoch counts even if it has too few for a fix.

mod outline;
mod smoother;

use super::fix::triangle;
use super::globe::Place;
use super::kernel::Linearised;
use super::site::Site;
use super::{Error, Fix, Solver, Status, Survey, median};
use nalgebra::{Matrix3, Vector3};
use outline::{Outline, padded};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smoother::{Belief, Observation};

const MAX_STEPS: usize = 30;
/// The fit is final once no point moves by more than this share of its sigma.
const LAST_STEP: f64 = 0.02;

impl Survey<'_> {
    /// Every fix of the table, each in the light of its node's earlier and later measurements. How
    /// agile each node is, is learned from them.
    ///
    /// ```
    /// use hustings::position::{Solver, Status, Survey};
    /// use hustings::table::Table;
    ///
    /// let table = |text: &str| Table::from_reader("a table", text.as_bytes());
    /// let anchors = table("anchor,x,y\na,0,0\nb,10,0\nc,0,8\n")?.anchors()?.positions;
    /// let log = "time,a,b,c\n0,5,8.06,5\n1,5.66,7.21,5.66\n2,6.4,6.4,\n3,7.21,5.66,7.21\n";
    /// let log = table(log)?.measurements(Some(&anchors))?;
    /// let survey = Survey::new(&log, Solver::new(), Vec::new())?;
    /// assert_eq!(survey.solve([2])?[0].status(), Status::Ambiguous);
    /// assert!((survey.track()?[2].position().unwrap()[1] - 4.0).abs() < 0.01);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn track(&self) -> Result<Vec<Fix>, Error> {
        self.table.time_of(0).ok_or(Error::NoTimes)?;
        if self.axes() > 3 {
            return Err(Error::TrackDimension(self.axes()));
        }
        let mut fixes = self.solve(0..self.table.fixes())?;
        if self.mistake().is_none() {
            let mut rest = &mut fixes[..];
            let split = |node| {
                let numbers = self.table.fixes_of(node);
                Some((numbers.start, rest.split_off_mut(..numbers.len())?))
            };
            let nodes: Vec<_> = (0..self.table.nodes.len()).filter_map(split).collect();
            nodes.into_par_iter().try_for_each(|(first, fixes)| self.follow(first, fixes))?;
        }
        Ok(fixes)
    }

    /// Improves the fixes of one node, which are numbered from `first`.
    fn follow(&self, first: usize, fixes: &mut [Fix]) -> Result<(), Error> {
        let Some(mut track) = Track::new(self, first, fixes) else { return Ok(()) };
        let Some(mut outline) = Outline::new(&track.times, &track.alone, self.axes()) else {
            return Ok(());
        };
        let is_unique = spread_to_gaps(outline.settle());
        let (points, fits) = track.fit(&outline)?;
        let spreads = track.spreads(&outline, &points, &fits);
        for (at, fit) in fits.iter().enumerate() {
            if let Some(mut fix) = track.verdict(at, points[at], spreads[at], fit, is_unique[at]) {
                if let Some(site) = track.sites.get(at) {
                    site.restore(&mut fix, self.solver.bounds);
                }
                fixes[track.numbers[at] - first] = fix;
            }
        }
        Ok(())
    }
}

/// An epoch with no position of its own is as sure of its side as the nearest on each hand.
fn spread_to_gaps(is_unique: Vec<Option<bool>>) -> Vec<bool> {
    let carry = |last: &mut bool, own: &Option<bool>| {
        *last = own.unwrap_or(*last);
        Some(*last)
    };
    let after: Vec<_> = is_unique.iter().rev().scan(true, carry).collect();
    is_unique.iter().scan(true, carry).zip(after.into_iter().rev()).map(|(a, b)| a && b).collect()
}

/// The epochs of one node that have measurements, in a flat frame.
struct Track<'a> {
    survey: &'a Survey<'a>,
    solver: Solver,
    numbers: Vec<usize>,
    /// In units of the usual step.
    times: Vec<f64>,
    /// The fix that each epoch gives alone.
    alone: Vec<Fix>,
    /// Empty unless the anchors are on the globe.
    sites: Vec<Site>,
}

impl<'a> Track<'a> {
    fn new(survey: &'a Survey, first: usize, fixes: &[Fix]) -> Option<Self> {
        let table = survey.table;
        let numbers = (first..first + fixes.len()).filter(|&fix| !table.rows_of(fix).is_empty());
        let numbers: Vec<_> = numbers.collect();
        let seconds: Vec<_> =
            numbers.iter().filter_map(|&fix| Some(table.time_of(fix)?.1)).collect();
        let step = median(seconds.windows(2).map(|pair| pair[1] - pair[0]))?;
        let times = seconds.iter().map(|time| (time - seconds[0]) / step).collect();
        let mut alone: Vec<_> = numbers.iter().map(|&fix| fixes[fix - first].clone()).collect();
        let (mut solver, mut sites) = (survey.solver, Vec::new());
        if let Some(terrain) = survey.terrain() {
            let centre = Place::from_degrees(&alone.iter().find_map(Fix::estimate)?[..2]);
            sites.extend(numbers.iter().map(|&fix| survey.site(fix, terrain, Some(centre))));
            sites.iter().zip(&mut alone).for_each(|(site, fix)| site.flatten(fix));
            solver = survey.flat_solver(terrain);
        }
        Some(Self { survey, solver, numbers, times, alone, sites })
    }

    /// All the coordinates of a point.
    fn coordinates(&self, point: &Vector3<f64>) -> Vec<f64> {
        point.iter().copied().take(self.survey.axes()).chain(self.solver.height).collect()
    }

    /// Keeps `points` within any bounds, and says what each epoch's measurements make of them.
    fn linearise(&mut self, points: &mut [Vector3<f64>]) -> Result<Vec<Linearised>, Error> {
        if let Some(bounds) = self.solver.bounds {
            points.iter_mut().for_each(|point| bounds.confine(point.as_mut_slice()));
        }
        let batch = match self.survey.terrain() {
            None => self.survey.batch(&self.numbers)?,
            Some(terrain) => {
                for (at, point) in points.iter().enumerate() {
                    let local = self.coordinates(point);
                    self.sites[at].correct(&local, terrain);
                }
                self.survey.flat_batch(&self.sites)?
            }
        };
        let plan = self.solver.plan(batch.shape.ok_or(Error::Empty)?)?;
        Ok(batch
            .inputs()
            .iter()
            .zip(&*points)
            .map(|(numbers, at)| plan.linearise(numbers, at))
            .collect())
    }

    /// Smooths the costs that `cost` takes from each fit, as a gradient and a Hessian.
    fn smooth(
        &self,
        outline: &Outline,
        points: &[Vector3<f64>],
        fits: &[Linearised],
        cost: impl Fn(&Linearised) -> (Vector3<f64>, Matrix3<f64>),
    ) -> Vec<Belief> {
        let observation = |at: usize| {
            let (gradient, information) = cost(&fits[at]);
            outline.softened(Observation {
                time: self.times[at],
                point: points[at],
                gradient,
                information,
            })
        };
        outline.motion.smooth(&(0..fits.len()).map(observation).collect::<Vec<_>>())
    }

    /// Gauss-Newton on the whole track, in which each step is a pass of the smoother.
    fn fit(&mut self, outline: &Outline) -> Result<(Vec<Vector3<f64>>, Vec<Linearised>), Error> {
        let mut points = outline.points();
        let mut fits = self.linearise(&mut points)?;
        for _ in 0..MAX_STEPS {
            let beliefs = self.smooth(outline, &points, &fits, |fit| (fit.gradient, fit.stiffness));
            let before =
                std::mem::replace(&mut points, beliefs.iter().map(Belief::point).collect());
            fits = self.linearise(&mut points)?;
            let is_still = |at: usize| {
                let step = points[at] - before[at];
                step.dot(&(fits[at].stiffness * step)) < LAST_STEP * LAST_STEP
            };
            if (0..points.len()).all(is_still) {
                break;
            }
        }
        Ok((points, fits))
    }

    /// The covariance at each epoch. The share of the errors that lasts from one epoch to the next
    /// does not average out, so that share of the smoother's gain is taken back.
    fn spreads(
        &self,
        outline: &Outline,
        points: &[Vector3<f64>],
        fits: &[Linearised],
    ) -> Vec<Matrix3<f64>> {
        let beliefs = self.smooth(outline, points, fits, |fit| (Vector3::zeros(), fit.information));
        let leverages = beliefs
            .iter()
            .zip(fits)
            .map(|(belief, fit)| (belief.spread() * fit.information).trace());
        let averaged = (self.survey.axes() * fits.len()) as f64 / leverages.sum::<f64>();
        let factor = (1.0 + self.persistence(fits) * (averaged - 1.0)) * self.solver.noise.widening;
        beliefs.iter().map(|belief| belief.spread() * factor).collect()
    }

    /// The share of the errors that lasts: twice the correlation between successive errors of one
    /// link, because the track has absorbed much of what lasts.
    fn persistence(&self, fits: &[Linearised]) -> f64 {
        let (table, mut last) = (self.survey.table, FxHashMap::default());
        let (mut products, mut squares) = (0.0, f64::MIN_POSITIVE);
        for (&number, fit) in self.numbers.iter().zip(fits) {
            for (row, &error) in table.rows_of(number).zip(&fit.errors) {
                if let Some(error) = error
                    && let Some(before) = last.insert(table.anchor_of_row[row], error)
                {
                    products += before * error;
                    squares += (before * before).midpoint(error * error);
                }
            }
        }
        (2.0 * products / squares).clamp(0.0, 1.0)
    }

    /// The fix at one epoch, or `None` if the one that it gives alone should stand.
    fn verdict(
        &self,
        at: usize,
        point: Vector3<f64>,
        spread: Matrix3<f64>,
        fit: &Linearised,
        is_unique: bool,
    ) -> Option<Fix> {
        let (alone, axes) = (&self.alone[at], self.survey.axes());
        let rejected: Vec<_> =
            (0..fit.errors.len()).filter(|&row| fit.errors[row].is_none()).collect();
        let is_sound = (0..axes)
            .all(|k| point[k].is_finite() && spread[(k, k)] > 0.0 && spread[(k, k)].is_finite());
        // Where most measurements disagree with the track, the node has outrun it.
        if !is_sound || 2 * rejected.len() >= fit.errors.len() {
            return None;
        }
        let gap = |other: &&[f64]| (padded(other, axes) - point).norm();
        let alternative = match is_unique {
            true => None,
            false => Some(std::cmp::max_by(alone.alternative()?, alone.estimate()?, |a, b| {
                gap(a).total_cmp(&gap(b))
            })),
        };

        let mut fix = Fix::without_position(if is_unique { Status::Ok } else { Status::Ambiguous });
        let coordinates = self.coordinates(&point);
        let (position, covariance) = fix.reset(coordinates.len(), axes);
        position[..coordinates.len()].copy_from_slice(&coordinates);
        (0..axes).for_each(|i| (0..=i).for_each(|j| covariance[triangle(i) + j] = spread[(i, j)]));
        (fix.squared_residual, fix.clock_offset) = (fit.squared_residual, fit.clock_offset);
        fix.squared_dilution = alone.dilution().map_or(f64::NAN, |dilution| dilution * dilution);
        fix.noise_freedom = self.solver.noise.freedom as f32;
        if alternative.is_some() || !rejected.is_empty() {
            let extras = fix.extras();
            (extras.alternative, extras.rejected) =
                (alternative.unwrap_or_default().into(), rejected);
        }
        Some(fix)
    }
}
