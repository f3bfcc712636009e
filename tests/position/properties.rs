//! What holds of every fix, and of many together.

use crate::synthetic::{
    CLOCK_OFFSET, Kind, Layout, Problem, Scene, batch, distance, gaussian, quantile,
};
use hustings::position::{Error, Fix, Instructions, Measurement, Noise, Solver, Status};
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn kinds() -> impl Strategy<Value = Kind> {
    prop::sample::select(&[Kind::Range, Kind::Pseudorange, Kind::Signal][..])
}

fn knowing(sigma: f64) -> Solver {
    Solver::new().with_noise(Noise::gaussian(sigma).unwrap())
}

/// Solves as `locate` does.
fn learn_and_solve(problems: &[Problem]) -> (Noise, Vec<Fix>) {
    let batch = batch(problems);
    let noise = Solver::new().learn_noise(&batch).unwrap();
    (noise, Solver::new().with_noise(noise).solve_batch(&batch).unwrap())
}

/// Whether `point` is the estimate or, of two that fit alike, the other.
fn offers(fix: &Fix, point: &[f64]) -> bool {
    [fix.estimate(), fix.alternative()]
        .iter()
        .flatten()
        .any(|answer| distance(answer, point) < 1e-4)
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn exact_measurements_give_the_truth(kind in kinds(), dimension in 1..=16usize, spare in 2..6usize, seed: u64) {
        let problem = &Scene { kind, ..Scene::new(dimension, dimension + spare + 1, 0.0) }.problems(1, seed)[0];
        let fix = Solver::new().solve(&problem.measurements())?;
        // Beyond the last anchor on a line, a longer distance is the same as a larger offset.
        prop_assume!(kind != Kind::Pseudorange || dimension > 1);
        prop_assert_eq!(fix.status(), Status::Ok);
        prop_assert!(distance(fix.position().unwrap(), &problem.truth) < 1e-6);
        prop_assert_eq!(fix.clock_offset().map(|offset| (offset - CLOCK_OFFSET).abs() < 1e-6), (kind == Kind::Pseudorange).then_some(true));
    }

    #[test]
    fn a_fix_moves_with_its_anchors_in_any_order(kind in kinds(), dimension in 2..=5usize, spare in 4..9usize, seed: u64) {
        let scene = Scene { kind, blunders: 0.5, ..Scene::new(dimension, dimension + spare, 0.1) };
        let problem = &scene.problems(1, seed)[0];
        let mut random = Pcg64::seed_from_u64(!seed);
        let rotation = DMatrix::from_fn(dimension, dimension, |_, _| gaussian(&mut random)).qr().q();
        let shift = DVector::from_fn(dimension, |_, _| random.random_range(-1e6..1e6));
        let moved = |point: &[f64]| (&rotation * DVector::from_column_slice(point) + &shift).as_slice().to_vec();
        let mut order: Vec<_> = (0..problem.values.len()).collect();
        order.shuffle(&mut random);
        let other = Problem {
            anchors: order.iter().map(|&i| moved(&problem.anchors[i])).collect(),
            values: order.iter().map(|&i| problem.values[i]).collect(),
            ..problem.clone()
        };

        let (fix, other) = (knowing(0.1).solve(&problem.measurements())?, knowing(0.1).solve(&other.measurements())?);
        prop_assert_eq!(fix.status(), other.status());
        prop_assert!(offers(&other, &moved(fix.estimate().unwrap())));
        let rejected: Vec<_> = other.rejected().iter().map(|&i| order[i]).collect();
        prop_assert!(rejected.len() == fix.rejected().len() && rejected.iter().all(|i| fix.rejected().contains(i)));
    }
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn every_simd_width_agrees_with_the_single_fix(kind in kinds(), dimension in 2..=4usize, robust: bool, seed: u64) {
        let scene = Scene { kind, anchors: 1..=dimension + 6, blunders: 0.2, ..Scene::new(dimension, 0, 0.1) };
        let problems = scene.problems(100, seed);
        let solver = if robust { knowing(0.1) } else { Solver::new().least_squares() };
        for instructions in Instructions::available() {
            let fixes = solver.with_instructions(instructions).solve_batch(&batch(&problems))?;
            for (problem, fix) in problems.iter().zip(fixes) {
                let single = solver.solve(&problem.measurements())?;
                prop_assert_eq!((fix.status(), fix.rejected()), (single.status(), single.rejected()));
                if let (Status::Ok | Status::Ambiguous, Some(estimate)) = (fix.status(), fix.estimate()) {
                    prop_assert!(offers(&single, estimate), "{:?}: {:?} {:?}", instructions, fix, single);
                }
                if let (Status::Ok, Some(a), Some(b)) = (fix.status(), fix.covariance(), single.covariance()) {
                    // Each is measured one short step before its position.
prop_assert!((a - &b).norm() <= 1e-2 * b.norm());
                }
            }
        }
    }
}

/// Asserts that two solutions of one problem differ only by rounding.
fn assert_alike(fix: &Fix, scalar: &Fix) {
    assert_eq!((fix.status(), fix.rejected()), (scalar.status(), scalar.rejected()));
    if let Some(position) = fix.position() {
        assert!(distance(position, scalar.position().unwrap()) < 1e-5, "{fix:?} {scalar:?}");
        let figures = |fix: &Fix| [fix.residual(), fix.dilution(), fix.standard_deviation(0)];
        for (ours, theirs) in figures(fix).into_iter().flatten().zip(figures(scalar)) {
            assert!((ours - theirs.unwrap()).abs() <= 1e-2 * ours + 1e-9, "{fix:?} {scalar:?}");
        }
    }
}

#[test]
fn a_lone_fix_is_the_same_without_vectors_whatever_its_number_of_anchors() {
    for (dimension, solver) in [2, 3].into_iter().flat_map(|dimension| {
        [Solver::new(), Solver::new().least_squares(), knowing(0.1), knowing(0.01).least_squares()]
            .map(|solver| (dimension, solver))
    }) {
        let scene = Scene { anchors: 1..=18, blunders: 0.1, ..Scene::new(dimension, 0, 0.1) };
        let scalar = solver.with_instructions(Instructions::Scalar);
        for problem in scene.problems(300, 1) {
            let measurements = problem.measurements();
            assert_alike(
                &solver.solve(&measurements).unwrap(),
                &scalar.solve(&measurements).unwrap(),
            );
        }
    }
}

#[test]
fn a_bad_measurement_is_refused_wherever_it_stands_in_a_lone_fix() {
    for problem in (3..=17).flat_map(|count| Scene::new(2, count, 0.1).problems(1, 1)) {
        for row in 0..problem.anchors.len() {
            for (bad, error) in [
                (Measurement::range(&[0.0, 0.0], f64::NAN), Error::NotFinite),
                (Measurement::range(&[0.0, 1e31], 1.0), Error::NotFinite),
                (Measurement::range(&[0.0, 0.0, 0.0], 1.0), Error::Mixed),
            ] {
                let mut measurements = problem.measurements();
                measurements[row] = bad;
                assert_eq!(Solver::new().solve(&measurements).err(), Some(error));
            }
        }
    }
}

#[test]
fn fixes_that_need_more_steps_than_their_neighbours_end_as_they_do_alone() {
    for sigma in [0.1, 1.0] {
        let (problems, solver) = (Scene::new(2, 4, sigma).problems(2000, 1), knowing(sigma));
        let scalar = solver.with_instructions(Instructions::Scalar);
        for instructions in Instructions::available() {
            let fixes =
                solver.with_instructions(instructions).solve_batch(&batch(&problems)).unwrap();
            for (problem, fix) in problems.iter().zip(&fixes) {
                assert_alike(fix, &scalar.solve(&problem.measurements()).unwrap());
            }
        }
    }
}

#[test]
fn slow_fixes_under_a_ceiling_end_as_they_do_alone_even_in_reused_memory() {
    let ceiling = Scene { layout: Layout::Ceiling, ..Scene::new(3, 8, 0.1) };
    let (problems, solver) = (ceiling.problems(1000, 1), knowing(0.1));
    let earlier = Scene { blunders: 0.5, ..ceiling }.problems(1000, 2);
    for instructions in Instructions::available() {
        let mut fixes = solver.solve_batch(&batch(&earlier)).unwrap();
        solver
            .with_instructions(instructions)
            .solve_batch_into(&batch(&problems), &mut fixes)
            .unwrap();
        for (problem, fix) in problems.iter().zip(&fixes) {
            let single = solver.solve(&problem.measurements()).unwrap();
            assert_eq!((fix.status(), fix.rejected()), (single.status(), single.rejected()));
            let mut answers = fix.estimate().into_iter().chain(fix.alternative());
            assert!(answers.all(|answer| offers(&single, answer)), "{fix:?} {single:?}");
        }
    }
}

#[test]
fn a_dense_multi_start_finds_no_better_minimum() {
    let ceiling =
        |anchors, sigma| Scene { layout: Layout::Ceiling, ..Scene::new(3, anchors, sigma) };
    for scene in [Scene::new(2, 4, 1.0), Scene::new(3, 4, 1.0), ceiling(4, 1.0), ceiling(8, 0.1)] {
        for problem in scene.problems(100, 1) {
            let fix = Solver::new().least_squares().solve(&problem.measurements()).unwrap();
            assert!(
                !problem.is_worse(fix.estimate().unwrap(), &problem.best_minimum(scene.layout)),
                "{problem:?}"
            );
        }
    }
}

#[test]
fn the_ellipse_holds_the_truth_95_times_in_100() {
    let problems = Scene::new(2, 5, 0.3).problems(4000, 1);
    let solve = |solver: Solver| solver.solve_batch(&batch(&problems)).unwrap();
    for fixes in [solve(knowing(0.3)), solve(Solver::new()), learn_and_solve(&problems).1] {
        let holds = |(problem, fix): &(&Problem, &Fix)| {
            let (at, truth) = (fix.estimate().unwrap(), &problem.truth);
            fix.ellipse().unwrap().contains(truth[0] - at[0], truth[1] - at[1])
        };
        let share = problems.iter().zip(&fixes).filter(holds).count() as f64 / 4000.0;
        assert!((0.93..0.97).contains(&share), "{share}");
    }
}

#[test]
fn blunders_neither_skew_the_learned_noise_nor_survive() {
    let problems = Scene { blunders: 0.3, ..Scene::new(2, 7, 0.2) }.problems(1000, 1);
    let (noise, fixes) = learn_and_solve(&problems);
    assert!(
        ["Gaussian, sigma 0.19", "Gaussian, sigma 0.20"]
            .iter()
            .any(|start| noise.to_string().starts_with(start)),
        "{noise}"
    );
    let is_right = |(problem, fix): &(&Problem, &Fix)| {
        fix.rejected() == &[0][..usize::from(problem.has_blunder)]
    };
    assert!(problems.iter().zip(&fixes).filter(is_right).count() >= 990);
}

#[test]
fn a_fix_of_thousands_of_measurements_is_solved_like_any_other() {
    let mut problems = Scene::new(2, 3000, 0.1).problems(2, 1);
    problems[1].values[7] += 30.0;
    let fixes = learn_and_solve(&problems).1;
    for (problem, fix) in problems.iter().zip(&fixes) {
        assert!(distance(fix.position().unwrap(), &problem.truth) < 0.02);
    }
    assert!(fixes[1].rejected().contains(&7));
}

#[test]
fn multipath_is_recognised_and_beats_least_squares() {
    let mut problems = Scene::new(2, 8, 0.1).problems(300, 1);
    let mut random = Pcg64::seed_from_u64(2);
    for value in problems.iter_mut().flat_map(|problem| &mut problem.values) {
        *value *= 1.0 + 0.05 * gaussian(&mut random).powi(2);
    }
    let error = |fixes: &[Fix]| {
        quantile(
            problems.iter().zip(fixes).map(|(p, fix)| distance(fix.estimate().unwrap(), &p.truth)),
            0.5,
        )
    };
    let (noise, fixes) = learn_and_solve(&problems);
    assert!(noise.to_string().starts_with("multipath"), "{noise}");
    assert!(
        error(&fixes)
            < 0.5 * error(&Solver::new().least_squares().solve_batch(&batch(&problems)).unwrap())
    );
}

#[test]
fn extreme_numbers_give_no_nan() {
    let numbers = [0.0, 0.0, 1.0, 1.0, -1.0, 2.0, 1e-300, 1e-20, 1e9, 1e30, -1e30];
    let mut random = Pcg64::seed_from_u64(1);
    for round in 0..6000 {
        let mut pick = |_| *numbers.choose(&mut random).unwrap();
        let anchors: Vec<Vec<_>> =
            (0..2 + round % 5).map(|_| (0..2 + round % 2).map(&mut pick).collect()).collect();
        let values = (0..anchors.len()).map(&mut pick).collect();
        let kind = [Kind::Range, Kind::Pseudorange, Kind::Signal][round % 3];
        let problem = Problem { kind, anchors, values, truth: Vec::new(), has_blunder: false };
        let weighted = |measurement| Measurement::with_sigma(measurement, pick(0).abs().max(1e-30));
        let weighted: Vec<_> = problem.measurements().into_iter().map(weighted).collect();
        for measurements in [problem.measurements(), weighted] {
            let fix = Solver::new().solve(&measurements).unwrap();
            let ellipse = fix.ellipse().into_iter().flat_map(|e| [e.major, e.minor, e.angle]);
            let points =
                [fix.estimate(), fix.alternative()].into_iter().flatten().flatten().copied();
            assert!(
                points.chain(ellipse).chain(fix.dilution()).all(f64::is_finite),
                "{problem:?} {fix:?}"
            );
        }
    }
}
