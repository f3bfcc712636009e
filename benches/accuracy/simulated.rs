//! Local minima and error ellipses, on synthetic problems.

use crate::synthetic::{Kind, Layout, Problem, Scene, batch};
use anyhow::{Result, ensure};
use hustings::position::{Fix, Noise, Side, Solver, Status};
use rayon::prelude::*;

const FIXES: usize = 100_000;

fn scenes() -> Vec<Scene> {
    let mut scenes = Vec::new();
    for (layout, dimension, anchors) in [
        (Layout::Spread, 2, 3),
        (Layout::Spread, 2, 4),
        (Layout::Spread, 3, 4),
        (Layout::Spread, 3, 8),
        (Layout::Ceiling, 3, 4),
        (Layout::Ceiling, 3, 8),
    ] {
        scenes.extend(
            [0.1, 1.0].map(|sigma| Scene { layout, ..Scene::new(dimension, anchors, sigma) }),
        );
    }
    scenes.push(Scene { kind: Kind::Pseudorange, ..Scene::new(3, 8, 1.0) });
    scenes.extend([2.0, 4.0].map(|sigma| Scene { kind: Kind::Signal, ..Scene::new(2, 8, sigma) }));
    scenes
}

fn percent(count: usize, total: usize) -> f64 {
    100.0 * count as f64 / total as f64
}

/// The share of `ok` fixes whose ellipse holds the truth.
fn coverage(problems: &[Problem], fixes: &[Fix]) -> f64 {
    let holds = |(problem, fix): (&Problem, &Fix)| {
        let (at, truth) = (fix.position()?, &problem.truth);
        Some(fix.ellipse()?.contains(truth[0] - at[0], truth[1] - at[1]))
    };
    let verdicts: Vec<_> = problems.iter().zip(fixes).filter_map(holds).collect();
    percent(verdicts.iter().filter(|&&holds| holds).count(), verdicts.len())
}

pub fn run() -> Result<()> {
    println!(
        "Percent of {FIXES} fixes. Three figures: sigma given, guessed for each fix, learned from all."
    );
    println!("{:36} {:>20} {:>20} {:>20}", "", "worse minimum", "status ok", "truth in ellipse");
    let mut misses = 0;
    for scene in scenes() {
        let problems = scene.problems(FIXES, 1);
        let batch = batch(&problems);
        let minima: Vec<_> =
            problems.par_iter().map(|problem| problem.best_minimum(scene.layout)).collect();
        let (mut worse, mut ok, mut covered) = (Vec::new(), Vec::new(), Vec::new());
        for noise in
            [Noise::gaussian(scene.sigma)?, Noise::default(), Solver::new().learn_noise(&batch)?]
        {
            let solver = Solver::new().with_noise(noise);
            let fixes = solver.least_squares().solve_batch(&batch)?;
            let is_worse =
                |&i: &usize| problems[i].is_worse(fixes[i].estimate().unwrap(), &minima[i]);
            worse.push(percent((0..FIXES).filter(is_worse).count(), FIXES));
            let solver = if scene.layout == Layout::Ceiling {
                solver.with_side(Side::Below)
            } else {
                solver
            };
            let fixes = solver.solve_batch(&batch)?;
            ok.push(percent(fixes.iter().filter(|fix| fix.status() == Status::Ok).count(), FIXES));
            covered.push(coverage(&problems, &fixes));
        }
        let Scene { kind, layout, dimension, anchors, sigma, .. } = scene;
        let name =
            format!("{kind:?}, {layout:?}, {dimension}D, {}, sigma {sigma}", anchors.start());
        let cells =
            |values: &[f64]| values.iter().map(|value| format!("{value:7.2}")).collect::<String>();
        println!("{name:36}{}{}{}", cells(&worse), cells(&ok), cells(&covered));
        if kind == Kind::Range {
            misses += worse.iter().filter(|&&share| share > 0.1).count();
            misses += covered.iter().filter(|share| !(93.0..=97.0).contains(*share)).count();
        }
    }
    ensure!(misses == 0, "{misses} figures for ranges miss their targets");
    Ok(())
}
