//! What errors to expect, and how to learn that from the measurements themselves.

use super::fix::{RIVAL_ODDS, confidence_limit};
use super::kernel::Plan;
use super::measurement::{Model, positive};
use super::{Batch, Error, Fix, Instructions, Solver, Status, median};
use rand::SeedableRng;
use rayon::prelude::*;
use std::fmt;

/// The standard deviation to assume when nothing is known. It is generous, so that only gross
/// errors count as outliers.
pub(super) mod guess {
    /// For ranges, this share of their mean. For pseudoranges, of the anchors' spread,
    pub const SHARE: f64 = 0.05;
    /// up to what a satellite receiver manages.
    pub const METRES: f64 = 10.0;
    /// For signal strengths, the usual shadowing indoors.
    pub const DECIBELS: f64 = 6.0;
}

/// The measurements in the sample that chooses the form of the noise, and in the one that then
/// sets its level to about 1%.
const FORM_SAMPLE: usize = 2000;
const LEVEL_SAMPLE: usize = 16_000;
/// The most measurements that one fix adds to a sample.
const FIX_SAMPLE: usize = 256;
/// With fewer redundant measurements than this, only the level is learned.
const FORM_FREEDOM: usize = 30;

/// The errors that measurements have. The default is to guess for each fix on its own: a
/// generous sigma decides what is an outlier, and the residuals size the error ellipse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    /// The standard deviation, at no distance, of measurements that state none.
    pub(super) sigma: Option<f64>,
    /// The inverse of the range at which the variance has doubled.
    pub(super) growth: f64,
    /// A factor on the standard deviations that measurements state.
    pub(super) trust: f64,
    /// Whether errors are heavy-tailed and mostly too long, and not Gaussian with rare blunders.
    pub(super) multipath: bool,
    /// The degrees of freedom from which the level was estimated.
    pub(super) freedom: f64,
    /// A factor on the margin that dismisses a second minimum, in case that estimate is too low.
    pub(super) leeway: f64,
}

impl Default for Noise {
    fn default() -> Self {
        Self {
            sigma: None,
            growth: 0.0,
            trust: 1.0,
            multipath: false,
            freedom: f64::INFINITY,
            leeway: 1.0,
        }
    }
}

impl Noise {
    /// Gaussian errors of this standard deviation, for measurements that state none.
    pub fn gaussian(sigma: f64) -> Result<Self, Error> {
        Ok(Self { sigma: Some(positive(sigma)?), ..Self::default() })
    }
}

impl fmt::Display for Noise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.multipath { "multipath" } else { "Gaussian" })?;
        let Some(sigma) = self.sigma else { return Ok(()) };
        let decimals = (2.0 - sigma.log10().floor()).clamp(0.0, 12.0) as usize;
        write!(f, ", sigma {sigma:.decimals$}")?;
        if self.growth > 0.0 {
            write!(f, " and {:.2}% of the range", 100.0 * sigma * self.growth)?;
        }
        Ok(())
    }
}

impl Solver {
    /// Learns from many fixes how large their errors are, whether they grow with range, and
    /// whether they show multipath, by restricted maximum likelihood. No true position is needed.
    ///
    /// Sigmas that measurements state, or that this solver was given, are never enlarged.
    ///
    /// ```
    /// use hustings::position::{Batch, Measurement, Solver};
    ///
    /// let anchors = [[0.0, 0.0], [8.0, 0.0], [0.0, 6.0], [8.0, 6.0]];
    /// let mut batch = Batch::new();
    /// for ranges in [[5.01, 4.98, 5.0, 5.02], [4.99, 5.0, 5.02, 4.97], [5.0, 5.01, 5.0, 5.5]] {
    ///     batch.push(anchors.iter().zip(ranges).map(|(a, r)| Measurement::range(a, r)))?;
    /// }
    /// let solver = Solver::new();
    /// assert!(solver.solve_batch(&batch)?[2].rejected().is_empty());
    /// let solver = solver.with_noise(solver.learn_noise(&batch)?);
    /// assert_eq!(solver.solve_batch(&batch)?[2].rejected(), [3]);
    /// # Ok::<(), hustings::position::Error>(())
    /// ```
    pub fn learn_noise(&self, batch: &Batch) -> Result<Noise, Error> {
        let plan = self.plan(batch.shape.ok_or(Error::Empty)?)?;
        let given = plan.noise;
        let sample = Sample::new(self, plan, batch, FORM_SAMPLE);
        if sample.freedom == 0 {
            return Ok(given);
        }
        // Far too little noise explains everything as blunders, equally badly at any level, so
        // the first search is a scan.
        let plain = Form { growth: 0.0, multipath: false };
        let scan = (-5..=1).into_par_iter().map(|step| sample.trial(plain, f64::from(2 * step)));
        let start = cheapest(scan.collect());
        let mut best = cheapest(
            (sample.forms(plain).into_par_iter())
                .map(|form| {
                    sample
                        .refine(sample.trial(form, start.octaves + sample.shift(form)), &[1.0, 0.5])
                })
                .collect(),
        );

        let is_stated = plan.shape.has_sigma || given.sigma.is_some();
        if is_stated && (!best.form.multipath || best.octaves >= 0.0) {
            return Ok(Noise { multipath: best.form.multipath, ..given });
        }
        // Unless rivals count, the better of two chance fits passes for precision.
        let plan = Plan { scores_rivals: true, ..plan };
        let sample = Sample { unit: sample.unit, ..Sample::new(self, plan, batch, LEVEL_SAMPLE) };
        best = sample.refine(
            sample.trial(best.form, best.octaves),
            &[0.25, 0.125, 0.0625, 0.03125, 0.015625],
        );
        let octaves = if is_stated { best.octaves.min(0.0) } else { best.octaves };
        // Few measurements leave the level in doubt, though not beyond the generous guess.
        let freedom = sample.freedom as f64;
        let doubt =
            confidence_limit(RIVAL_ODDS, freedom) / confidence_limit(RIVAL_ODDS, f64::INFINITY);
        let leeway = doubt.min((-2.0 * octaves).exp2()).max(1.0);
        Ok(Noise { freedom, leeway, ..sample.noise(best.form, octaves) })
    }
}

/// Noise, but for its level.
#[derive(Clone, Copy)]
struct Form {
    growth: f64,
    multipath: bool,
}

/// Noise, and how badly it explains a sample.
#[derive(Clone, Copy)]
struct Trial {
    form: Form,
    /// The binary logarithm of the level over [`Sample::unit`].
    octaves: f64,
    deviance: f64,
}

fn cheapest(trials: Vec<Trial>) -> Trial {
    trials.into_iter().min_by(|a, b| a.deviance.total_cmp(&b.deviance)).expect("there is a trial")
}

/// Evenly spaced fixes that have more measurements than unknowns.
struct Sample {
    plan: Plan,
    instructions: Instructions,
    inputs: Vec<Vec<f64>>,
    freedom: usize,
    median_range: f64,
    /// The level to expect before any measurement is seen.
    unit: f64,
}

impl Sample {
    fn new(solver: &Solver, plan: Plan, batch: &Batch, measurements: usize) -> Self {
        let (shape, stride) = (plan.shape, plan.shape.stride());
        let useful =
            batch.records(0..batch.len()).filter(|records| records.len() > plan.unknowns * stride);
        let total: usize =
            useful.clone().map(|records| records.len().min(FIX_SAMPLE * stride)).sum();
        let thinned = |records| thinned(records, stride);
        let inputs: Vec<_> =
            useful.step_by(total.div_ceil(measurements * stride).max(1)).map(thinned).collect();

        let median_range = median(
            inputs
                .iter()
                .flat_map(|records| records.chunks(stride))
                .map(|record| record[shape.value()]),
        )
        .unwrap_or(0.0);
        let spread = |records: &Vec<f64>| {
            let along = |axis: usize| records.iter().skip(axis).step_by(stride).copied();
            let extent =
                |axis| along(axis).fold(f64::MIN, f64::max) - along(axis).fold(f64::MAX, f64::min);
            (0..shape.dimension).map(extent).fold(0.0, f64::hypot)
        };
        let spread = median(inputs.iter().map(spread)).unwrap_or(0.0);
        let unit = match (plan.noise.sigma, shape.model) {
            _ if shape.has_sigma => 1.0,
            (Some(sigma), _) => sigma,
            (None, Model::Range) => guess::SHARE * median_range.max(spread * 1e-3),
            (None, Model::Pseudorange) => (guess::SHARE * spread).min(guess::METRES),
            (None, Model::Signal) => guess::DECIBELS,
        };
        Self {
            plan: Plan { scores: true, side: None, ..plan },
            instructions: solver.instructions(),
            freedom: inputs.iter().map(|records| records.len() / stride - plan.unknowns).sum(),
            inputs,
            median_range,
            unit: unit.max(1e-20),
        }
    }

    fn forms(&self, plain: Form) -> Vec<Form> {
        let mut forms = vec![plain];
        if self.freedom >= FORM_FREEDOM && self.plan.rejects {
            let Plan { shape, noise, .. } = self.plan;
            if shape.model == Model::Range
                && !shape.has_sigma
                && noise.sigma.is_none()
                && self.median_range > 0.0
            {
                forms.extend(
                    [1.0, 4.0].map(|times| Form { growth: times / self.median_range, ..plain }),
                );
            }
            forms.extend(forms.clone().into_iter().map(|form| Form { multipath: true, ..form }));
        }
        forms
    }

    /// About how many octaves a form's level lies above the plain one's for the same errors.
    fn shift(&self, form: Form) -> f64 {
        let growth = (form.growth * self.median_range).hypot(1.0);
        (-growth.log2() - f64::from(u8::from(form.multipath))).round()
    }

    fn noise(&self, form: Form, octaves: f64) -> Noise {
        let level = self.unit * octaves.exp2();
        let (sigma, trust) =
            if self.plan.shape.has_sigma { (None, level) } else { (Some(level), 1.0) };
        Noise { sigma, trust, growth: form.growth, multipath: form.multipath, ..Noise::default() }
    }

    fn trial(&self, form: Form, octaves: f64) -> Trial {
        let plan = Plan { noise: self.noise(form, octaves), ..self.plan };
        let mut fixes = vec![Fix::without_position(Status::Degenerate); self.inputs.len()];
        let inputs: Vec<_> = self.inputs.iter().map(Vec::as_slice).collect();
        plan.solve_many(self.instructions, &inputs, &mut fixes);
        // A prior, which only a few measurements do not outweigh: noise may well be far below the
        // guess, but not far above, or nothing would count as a contradiction.
        let typical = octaves - self.shift(form);
        let prior =
            if typical > 0.0 { typical.exp2().powi(2) - 1.0 } else { typical * typical / 8.0 };
        // The likelihood is approximate, so in a large sample any other form must beat the plain
        // one noticeably. In a small one, growth is favoured, since radio ranging mostly shows it.
        let is_plain = form.growth == 0.0 && !form.multipath;
        let handicap = if is_plain { 0.0 } else { 0.02 * self.freedom as f64 };
        let handicap = handicap - if form.growth > 0.0 { 4.0 } else { 0.0 };
        let deviance = prior + handicap + fixes.iter().map(|fix| fix.deviance).sum::<f64>();

        Trial { form, octaves, deviance }
    }

    /// Walks the level downhill in each size of step.
    fn refine(&self, mut best: Trial, steps: &[f64]) -> Trial {
        for &step in steps {
            for step in [-step, step] {
                let before = best.octaves;
                while (-14.0..=8.0).contains(&(best.octaves + step))
                    && let trial = self.trial(best.form, best.octaves + step)
                    && trial.deviance < best.deviance
                {
                    best = trial;
                }
                if best.octaves != before {
                    break;
                }
            }
        }
        best
    }
}

/// At most [`FIX_SAMPLE`] of a fix's records. An even stride could keep hitting one anchor.
fn thinned(records: &[f64], stride: usize) -> Vec<f64> {
    let count = records.len() / stride;
    if count <= FIX_SAMPLE {
        return records.to_vec();
    }
    let chosen =
        rand::seq::index::sample(&mut rand_pcg::Pcg64::seed_from_u64(0), count, FIX_SAMPLE);
    chosen.iter().flat_map(|index| &records[index * stride..][..stride]).copied().collect()
}
