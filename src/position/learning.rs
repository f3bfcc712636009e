//! Learning the noise from the measurements themselves.

use super::fix::{RIVAL_ODDS, confidence_limit};
use super::kernel::{MULTIPATH_WIDENING, Plan};
use super::measurement::Model;
use super::noise::guess;
use super::{Batch, Error, Fix, Instructions, Noise, Solver, Status, median};
use rand::SeedableRng;
use rayon::prelude::*;

/// The measurements in the sample that chooses the form of the noise, and in the one that then
/// sets its level to about 1%.
const FORM_SAMPLE: usize = 2000;
const LEVEL_SAMPLE: usize = 16_000;
/// The most measurements that one fix adds to a sample.
const FIX_SAMPLE: usize = 256;
/// With fewer redundant measurements than this, the only forms are the plain one and the usual
/// multipath.
const FORM_FREEDOM: usize = 30;
/// The standard deviation, in octaves, of the level of multipath from site to site.
const MULTIPATH_SPREAD: f64 = 0.8;
/// Until Gaussian noise of a stated sigma leads multipath by this deviance, ellipses allow for both.
const DECISIVE_LEAD: f64 = 5.0;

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
        let trial = |form| {
            let octaves = start.octaves + sample.shift(form).round();
            sample.refine(sample.trial(form, octaves), &[1.0, 0.5])
        };
        let (mut best, widening) =
            sample.choose(sample.forms(plain).into_par_iter().map(trial).collect());

        let is_stated = sample.is_stated();
        let freedom = |sample: &Sample| match best.form.multipath {
            // The same walls stand in the way of fix after fix.
            true => sample.freedom as f64 / (sample.fixes.len() as f64).sqrt(),
            false => sample.freedom as f64,
        };
        if is_stated && !best.form.multipath {
            return Ok(Noise { multipath: false, widening, ..given });
        } else if is_stated && best.octaves >= 0.0 {
            return Ok(Noise { multipath: true, freedom: freedom(&sample), ..given });
        }
        // Unless rivals count, the better of two chance fits passes for precision.
        let plan = Plan { scores_rivals: true, ..plan };
        let sample = Sample { unit: sample.unit, ..Sample::new(self, plan, batch, LEVEL_SAMPLE) };
        let freedom = freedom(&sample);
        best = sample.refine(
            sample.trial(best.form, best.octaves),
            &[0.25, 0.125, 0.0625, 0.03125, 0.015625],
        );
        let octaves = if is_stated { best.octaves.min(0.0) } else { best.octaves };
        // Few measurements leave the level in doubt, though not beyond the generous guess.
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
    fixes: Batch,
    freedom: usize,
    median_range: f64,
    /// The level to expect before any measurement is seen.
    unit: f64,
}

impl Sample {
    fn new(solver: &Solver, plan: Plan, batch: &Batch, measurements: usize) -> Self {
        let (shape, stride) = (plan.shape, plan.shape.stride());
        let useful = batch.inputs().iter().filter(|records| records.len() > plan.unknowns * stride);
        let total: usize =
            useful.clone().map(|records| records.len().min(FIX_SAMPLE * stride)).sum();
        let thinned = |records| thinned(records, stride);
        let step = total.div_ceil(measurements * stride).max(1);
        let fixes = Batch::of_records(shape, useful.step_by(step).map(thinned));
        let inputs = fixes.inputs();

        let median_range = median(
            inputs
                .iter()
                .flat_map(|records| records.chunks(stride))
                .map(|record| record[shape.value()]),
        )
        .unwrap_or(0.0);
        let spread = |records: &[f64]| {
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
            fixes,
            median_range,
            unit: unit.max(1e-20),
        }
    }

    fn is_stated(&self) -> bool {
        self.plan.shape.has_sigma || self.plan.noise.sigma.is_some()
    }

    /// Whether multipath is to be expected until the measurements show otherwise. A sigma that is
    /// stated for a range is believed, but a satellite receiver's covers only its own noise.
    fn expects_multipath(&self) -> bool {
        match self.plan.shape.model {
            Model::Range => !self.is_stated(),
            Model::Pseudorange => true,
            Model::Signal => false,
        }
    }

    fn forms(&self, plain: Form) -> Vec<Form> {
        let mut growths = vec![0.0];
        if self.plan.shape.model == Model::Range && !self.is_stated() && self.median_range > 0.0 {
            growths.extend(
                [1.0, guess::MULTIPATH_KNEE].map(|knee| (knee * self.median_range).recip()),
            );
        }
        let form = |multipath| growths.iter().map(move |&growth| Form { growth, multipath });
        match self.plan.rejects {
            true if self.freedom >= FORM_FREEDOM => form(false).chain(form(true)).collect(),
            true if self.expects_multipath() => {
                [plain].into_iter().chain(form(true).next_back()).collect()
            }
            _ => vec![plain],
        }
    }

    /// The trial to believe, and a factor on its covariances.
    fn choose(&self, trials: Vec<Trial>) -> (Trial, f64) {
        let (walled, open): (Vec<_>, Vec<_>) =
            trials.iter().partition(|trial| trial.form.multipath);
        if walled.is_empty() || !self.expects_multipath() {
            return (cheapest(trials), 1.0);
        }
        let (walled, open) = (cheapest(walled), cheapest(open));
        // The fixes of a short log are from much the same place, and say much the same.
        let lead = (walled.deviance - open.deviance) / (self.fixes.len().min(10) as f64).sqrt();
        match self.is_stated() {
            false if lead < guess::GAUSSIAN_LEAD => (walled, 1.0),
            true if lead < 0.0 => (walled, 1.0),
            true if lead < DECISIVE_LEAD => (open, MULTIPATH_WIDENING),
            _ => (open, 1.0),
        }
    }

    /// About how many octaves a form's level lies above the plain one's for the same errors.
    fn shift(&self, form: Form) -> f64 {
        let growth = (form.growth * self.median_range).hypot(1.0);
        -growth.log2() - f64::from(u8::from(form.multipath))
    }

    fn noise(&self, form: Form, octaves: f64) -> Noise {
        let level = self.unit * octaves.exp2();
        let (sigma, trust) =
            if self.plan.shape.has_sigma { (None, level) } else { (Some(level), 1.0) };
        Noise { sigma, trust, growth: form.growth, multipath: form.multipath, ..Noise::default() }
    }

    fn trial(&self, form: Form, octaves: f64) -> Trial {
        let plan = Plan { noise: self.noise(form, octaves), ..self.plan };
        let mut fixes = vec![Fix::without_position(Status::Degenerate); self.fixes.len()];
        plan.solve_many(self.instructions, self.fixes.inputs(), &mut fixes);
        // A prior, which only a few measurements do not outweigh.
        let typical = octaves - self.shift(form);
        let prior = match form.multipath {
            true => ((typical - guess::MULTIPATH_OCTAVES) / MULTIPATH_SPREAD).powi(2),
            false => guess::gaussian_surprise(typical),
        };
        // The likelihood is approximate, so in a large sample any other form must beat the plain
        // one noticeably. In a middling one, growth is favoured, since radio ranging mostly shows it.
        let is_plain = form.growth == 0.0 && !form.multipath;
        let handicap = if is_plain { 0.0 } else { 0.02 * self.freedom as f64 };
        let handicap =
            handicap - if form.growth > 0.0 && self.freedom >= FORM_FREEDOM { 4.0 } else { 0.0 };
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
