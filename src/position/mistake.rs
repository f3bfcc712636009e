//! Mistakes of set-up, which learned noise would otherwise swallow.

use super::{Batch, Error, Fix, Noise, Quantity, Survey};
use std::fmt;

/// The measurements on which each mistake is tried.
const SAMPLE: usize = 240;
/// The most measurements that are solved together, to try many scales at once.
const TOGETHER: usize = 1 << 16;
/// Undoing a mistake must shrink the residuals this many times,
const LEAST_GAIN: f64 = 1.6;
/// and make the measurements this many times likelier.
const LEAST_ODDS: f64 = 300.0;
/// Walls alone can lengthen ranges by up to this factor.
const LEAST_FACTOR: f64 = 1.6;
/// Millimetres, centimetres, inches and feet for metres or the reverse, and there and back for one
/// way.
const USUAL_FACTORS: [f64; 5] = [1000.0, 100.0, 1.0 / 0.0254, 1.0 / 0.3048, 2.0];
/// Other factors are sought up to this many octaves away, in this many steps to the octave.
const OCTAVES: i32 = 14;
const STEPS: i32 = 5;

/// Why a whole table does not fit its anchors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Mistake {
    /// The ranges are this many times too long, as if in another unit than the coordinates.
    Scale(f64),
    /// The anchors' latitudes and longitudes have changed places.
    SwappedDegrees,
    /// The nodes are outside the bounds.
    Bounds,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Scale(factor) => {
                let (times, way) =
                    if factor > 1.0 { (factor, "long") } else { (1.0 / factor, "short") };
                let step = 10f64.powf(times.log10().floor() - 2.0);
                let decimals = (-step.log10()).round().max(0.0) as usize;
                let times = (times / step).round() * step;
                write!(f, "the ranges are about {times:.decimals$} times too {way} for the anchors")
            }
            Self::SwappedDegrees => {
                f.write_str("the anchors' latitudes and longitudes seem to be swapped")
            }
            Self::Bounds => f.write_str("the measurements put the nodes outside the bounds"),
        }
    }
}

/// Fixes that have more measurements than unknowns, each with how many more.
struct Witnesses<'a> {
    survey: Survey<'a>,
    fixes: Vec<usize>,
    redundancies: Vec<f64>,
}

impl Survey<'_> {
    pub(super) fn find_mistake(&self, sample: &[usize]) -> Result<Option<Mistake>, Error> {
        let witnesses = Witnesses::new(self, sample);
        let freedom: f64 = witnesses.redundancies.iter().sum();
        if freedom == 0.0 {
            return Ok(None);
        }
        // With bounds, a mistake of another kind would hide behind them.
        let unbounded = witnesses.misfit(Some(Mistake::Bounds))?;
        let is_shown =
            |gain: f64, freedom: f64| gain > LEAST_GAIN.ln() && gain * freedom > LEAST_ODDS.ln();
        let mut suspects = Vec::new();
        if self.table.quantity != Quantity::Rssi {
            let usual = USUAL_FACTORS.into_iter().flat_map(|factor| [factor, 1.0 / factor]);
            let (usual, at_usual) = witnesses.best_scale(usual);
            let (factor, misfit) = witnesses.any_scale(usual);
            // A factor that was fitted freely has used up one of the measurements.
            let is_scaled = is_shown(unbounded - at_usual, freedom)
                || is_shown(unbounded - misfit, (freedom - 1.0) / 2.0);
            if is_scaled && factor.ln().abs() > LEAST_FACTOR.ln() {
                suspects.push((Mistake::Scale(factor), misfit));
            }
        }
        let could_be_latitude = |row| self.table.anchor_point(row)[1].abs() <= 90.0;
        let mut rows = witnesses.fixes.iter().flat_map(|&fix| self.table.rows_of(fix));
        if self.terrain().is_some() && rows.all(could_be_latitude) {
            let misfit = witnesses.misfit(Some(Mistake::SwappedDegrees))?;
            suspects.extend(
                is_shown(unbounded - misfit, freedom).then_some((Mistake::SwappedDegrees, misfit)),
            );
        }
        let likeliest = suspects.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0);
        let is_outside =
            self.solver.bounds.is_some() && is_shown(witnesses.misfit(None)? - unbounded, freedom);
        Ok(likeliest.or(is_outside.then_some(Mistake::Bounds)))
    }
}

impl<'a> Witnesses<'a> {
    fn new(survey: &Survey<'a>, sample: &[usize]) -> Self {
        let unknowns = survey.axes() + usize::from(survey.table.quantity == Quantity::Pseudorange);
        let mut survey = survey.clone();
        survey.solver = survey.solver.least_squares().with_noise(Noise::default());
        let (mut fixes, mut redundancies, mut rows) = (Vec::new(), Vec::new(), 0);
        for &fix in sample {
            let count = survey.table.rows_of(fix).len();
            if count > unknowns && rows < SAMPLE {
                fixes.push(fix);
                redundancies.push((count - unknowns) as f64);
                rows += count;
            }
        }
        Self { survey, fixes, redundancies }
    }

    fn undoing(&self, undone: Option<Mistake>) -> Survey<'a> {
        let mut survey = self.survey.clone();
        survey.undone = undone;
        survey.solver.bounds = survey.solver.bounds.filter(|_| undone.is_none());
        survey
    }

    fn misfit(&self, undone: Option<Mistake>) -> Result<f64, Error> {
        Ok(self.misfit_of(&self.undoing(undone).solve(self.fixes.iter().copied())?, undone))
    }

    /// The mean logarithm of the residuals, in the unit of the measurements, with a mistake undone.
    fn misfit_of(&self, fixes: &[Fix], undone: Option<Mistake>) -> f64 {
        let unit = if let Some(Mistake::Scale(factor)) = undone { factor } else { 1.0 };
        let (table, mut sum) = (self.survey.table, 0.0);
        for ((fix, &number), redundancy) in fixes.iter().zip(&self.fixes).zip(&self.redundancies) {
            // Smaller residuals than this are rounding, and no evidence.
            let rounding = 1e-9 * table.values[table.rows_of(number)][0].abs() + 1e-30;
            sum += redundancy * fix.residual().map_or(f64::MAX, |it| it * unit).max(rounding).ln();
        }
        sum / self.redundancies.iter().sum::<f64>()
    }

    /// The misfit at each factor, unless that takes a range out of what the solver accepts. Off the
    /// globe they are solved as one batch, so that even a lone fix fills the vectors.
    fn scaled_misfits(&self, factors: &[f64]) -> Vec<Option<f64>> {
        let scales = factors.iter().map(|&factor| Some(Mistake::Scale(factor)));
        if self.survey.terrain().is_some() {
            return scales.map(|scale| self.misfit(scale).ok()).collect();
        }
        let (mut survey, mut batch) = (self.undoing(Some(Mistake::Bounds)), Batch::new());
        let add = |scale| {
            let start = batch.len();
            survey.undone = scale;
            survey.add_to(&mut batch, &self.fixes).ok().map(|()| (start..batch.len(), scale))
        };
        let stretches: Vec<_> = scales.map(add).collect();
        let fixes = survey.solver.solve_batch(&batch).unwrap_or_default();
        let misfit = |(stretch, scale)| Some(self.misfit_of(fixes.get(stretch)?, scale));
        stretches.into_iter().map(|stretch| stretch.and_then(misfit)).collect()
    }

    /// Of some factors, the one with the least misfit, and that misfit.
    fn best_scale(&self, factors: impl IntoIterator<Item = f64>) -> (f64, f64) {
        let factors: Vec<_> = factors.into_iter().collect();
        let rows = self.fixes.iter().map(|&fix| self.survey.table.rows_of(fix).len()).sum();
        let misfits =
            factors.chunks(TOGETHER.div_ceil(rows)).flat_map(|it| self.scaled_misfits(it));
        factors.iter().zip(misfits).fold((1.0, f64::INFINITY), |best, trial| match trial {
            (&factor, Some(misfit)) if misfit < best.1 => (factor, misfit),
            _ => best,
        })
    }

    fn any_scale(&self, likely: f64) -> (f64, f64) {
        let factor = |step| (f64::from(step) / f64::from(STEPS)).exp2();
        let mut best =
            self.best_scale((-OCTAVES * STEPS..=OCTAVES * STEPS).map(factor).chain([likely]));
        for halvings in 1..=8 {
            let step = factor(1).powf(0.5f64.powi(halvings));
            let nearby = self.best_scale([best.0 / step, best.0 * step]);
            best = if nearby.1 < best.1 { nearby } else { best };
        }
        best
    }
}
