//! A first track, through the fixes that each epoch gives alone: how agile the node is, and which
//! of two mirror images it is at.

use super::smoother::{Motion, Observation};
use crate::position::fix::RIVAL_ODDS;
use crate::position::{Fix, Status, median};
use nalgebra::{Matrix3, Vector3};

/// The epochs from which the agility is learned.
const SAMPLE: usize = 4000;
/// Errors that last from fix to fix pass for motion. So the likeliest agility is lowered, by up to
/// this many octaves, for as long as the fixes stay as near their predictions as their ellipses say.
const CALMING_OCTAVES: f64 = 3.5;
/// An ambiguous fix says nothing along the line between its positions: its sigma there is this
/// many times their distance.
const BLUR: f64 = 5.0;
/// No observation is taken to be sharper than this share of the extent, which rounding would spoil.
const SHARPEST: f64 = 1e-5;

/// What one epoch's own fix says.
#[derive(Clone, Copy)]
struct Sighting {
    time: f64,
    point: Vector3<f64>,
    covariance: Matrix3<f64>,
    /// Until one of the two is chosen.
    other: Option<Vector3<f64>>,
}

pub(super) struct Outline {
    pub(super) motion: Motion,
    axes: usize,
    times: Vec<f64>,
    sightings: Vec<Option<Sighting>>,
}

/// The first `axes` coordinates, and then zeros.
pub(super) fn padded(point: &[f64], axes: usize) -> Vector3<f64> {
    Vector3::from_fn(|k, _| if k < axes { point[k] } else { 0.0 })
}

impl Outline {
    /// Gives `None` if too few fixes have a position to show any motion.
    pub(super) fn new(times: &[f64], fixes: &[Fix], axes: usize) -> Option<Self> {
        let sighting = |(&time, fix): (&f64, &Fix)| {
            let (point, own) = (padded(fix.estimate()?, axes), fix.covariance()?);
            let covariance = Matrix3::from_fn(|i, j| own.get((i, j)).copied().unwrap_or(0.0));
            let other = fix.alternative().map(|other| padded(other, axes));
            (fix.status() != Status::Degenerate).then_some(Sighting {
                time,
                point,
                covariance,
                other,
            })
        };
        let sightings: Vec<_> = times.iter().zip(fixes).map(sighting).collect();
        let seen = || sightings.iter().flatten();
        let first = seen().next().filter(|_| seen().count() >= 3)?.point;
        let reach = |it: &Sighting| {
            (it.other.unwrap_or(it.point) - first).norm().max((it.point - first).norm())
        };
        let sigma = median(seen().map(|it| it.covariance.trace().sqrt()))?;
        let extent = (seen().map(reach).fold(0.0, f64::max) + 10.0 * sigma).max(1e-30);
        let motion = Motion { agility: 0.0, extent };
        let mut outline = Self { motion, axes, times: times.to_vec(), sightings };
        outline.motion.agility = outline.learn_agility(sigma.max(SHARPEST * extent));
        Some(outline)
    }

    /// An observation that is no sharper than the filter can take.
    pub(super) fn softened(&self, observation: Observation) -> Observation {
        let excess =
            (observation.information.trace() * (SHARPEST * self.motion.extent).powi(2)).max(1.0);
        let (gradient, information) =
            (observation.gradient / excess, observation.information / excess);
        Observation { gradient, information, ..observation }
    }

    fn observe(&self, sighting: &Sighting) -> Observation {
        let gap = sighting.other.map_or(Vector3::zeros(), |other| other - sighting.point);
        let floor = Matrix3::identity() * (SHARPEST * self.motion.extent).powi(2);
        let covariance = sighting.covariance + gap * gap.transpose() * (BLUR * BLUR) + floor;
        let mut information =
            covariance.cholesky().map_or(Matrix3::zeros(), |factors| factors.inverse());
        (self.axes..3).for_each(|k| information[(k, k)] = 0.0);
        let point = sighting.point + gap / 2.0;
        Observation { time: sighting.time, point, gradient: Vector3::zeros(), information }
    }

    fn learn_agility(&self, sigma: f64) -> f64 {
        let seen: Vec<_> = self.sightings.iter().flatten().map(|it| self.observe(it)).collect();
        // Stretches from all along a long track, since a node may rest for most of it.
        let stretches = || seen.chunks(SAMPLE / 8).step_by(seen.len().div_ceil(SAMPLE));
        // The deviance, and by how much the distances from the predictions exceed what is expected.
        let judge = |octaves: f64| {
            let (motion, mut sums) =
                (Motion { agility: octaves.exp2(), ..self.motion }, (0.0, 0.0));
            for stretch in stretches() {
                let mut belief = motion.start(&stretch[0]);
                for (at, observation) in stretch.iter().enumerate() {
                    let surprise;
                    (belief, surprise) =
                        motion.predict(&belief, observation.time).update(observation);
                    // It takes two fixes to have a velocity.
                    if at >= 2 {
                        sums = (
                            sums.0 + surprise.deviance,
                            sums.1 + surprise.distance - self.axes as f64,
                        );
                    }
                }
            }
            sums
        };
        let likeliest = |candidates: &mut dyn Iterator<Item = f64>| {
            let judged = candidates.map(|octaves| (judge(octaves).0, octaves));
            judged.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are candidates").1
        };
        let (least, most) = (2.0 * sigma.log2() - 24.0, 2.0 * self.motion.extent.log2() + 2.0);
        let rough = likeliest(
            &mut (0..).map(|step| most - f64::from(3 * step)).take_while(|&it| it > least),
        );
        let best = likeliest(&mut (-4..=4).map(|step| rough + f64::from(step) / 2.0));
        let calmer =
            (1..).map(|step| f64::from(step) / 2.0).take_while(|&by| by <= CALMING_OCTAVES);
        (best - calmer.take_while(|by| judge(best - by).1 < 0.0).last().unwrap_or(0.0)).exp2()
    }

    /// Chooses between mirror images where the fixes before, or those after, leave no doubt.
    /// Returns whether each epoch now has a unique position of its own, if it has any.
    pub(super) fn settle(&mut self) -> Vec<Option<bool>> {
        let decisive = 2.0 * RIVAL_ODDS.ln();
        self.choose(0..self.times.len(), decisive);
        self.choose((0..self.times.len()).rev(), decisive);
        let is_unique = self.sightings.iter().map(|it| it.map(|it| it.other.is_none())).collect();
        // What stays in doubt should at least keep to one side.
        self.choose(0..self.times.len(), 0.0);
        is_unique
    }

    /// Filters in this order, and takes each position whose deviance is lower by `margin`.
    fn choose(&mut self, order: impl Iterator<Item = usize>, margin: f64) {
        let mut belief = None;
        for at in order {
            let Some(mut sighting) = self.sightings[at] else { continue };
            let known = belief.unwrap_or_else(|| self.motion.start(&self.observe(&sighting)));
            let predicted = self.motion.predict(&known, sighting.time);
            if let Some(other) = sighting.other {
                let both = [sighting.point, other].map(|point| Sighting {
                    point,
                    other: None,
                    ..sighting
                });
                let [own, other] = both.map(|it| predicted.update(&self.observe(&it)).1.deviance);
                if (own - other).abs() >= margin {
                    sighting = both[usize::from(other < own - 1e-6)];
                    self.sightings[at] = Some(sighting);
                }
            }
            belief = Some(predicted.update(&self.observe(&sighting)).0);
        }
    }

    /// The smoothed position at every epoch.
    pub(super) fn points(&self) -> Vec<Vector3<f64>> {
        let first = self.observe(self.sightings.iter().flatten().next().expect("there are three"));
        let observation = |(&time, sighting): (&f64, &Option<Sighting>)| match sighting {
            Some(sighting) => self.observe(sighting),
            None => Observation { time, information: Matrix3::zeros(), ..first },
        };
        let observations: Vec<_> =
            self.times.iter().zip(&self.sightings).map(observation).collect();
        self.motion.smooth(&observations).iter().map(|belief| belief.point()).collect()
    }
}
