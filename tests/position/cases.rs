//! Small inputs of the kinds that break multilateration.

use crate::synthetic::distance;
use hustings::position::{
    Batch, Error, Fix, Measurement, PathLoss, Side, SignalSample, Solver, Status,
};

const PLANE: [[f64; 3]; 3] = [[0.0, 0.0, 2.5], [6.0, 0.0, 2.5], [0.0, 4.0, 2.5]];
const PLANE_RANGES: [f64; 3] = [2.692582, 4.387482, 3.905125];
const SQUARE: [[f64; 2]; 4] = [[0.0, 0.0], [10.0, 0.0], [0.0, 10.0], [10.0, 10.0]];

/// Solves as `locate` does for a lone node, and checks that the bare solver has the same status.
fn solve<const D: usize>(solver: Solver, anchors: &[[f64; D]], ranges: &[f64]) -> Fix {
    let measurements: Vec<_> =
        anchors.iter().zip(ranges).map(|(a, &r)| Measurement::range(a, r)).collect();
    let mut batch = Batch::new();
    batch.push(measurements.iter().copied()).unwrap();
    let fix = solver.with_noise(solver.learn_noise(&batch).unwrap()).solve(&measurements).unwrap();
    assert_eq!(solver.solve(&measurements).unwrap().status(), fix.status());
    fix
}

#[track_caller]
fn assert_at(fix: &Fix, truth: &[f64]) {
    assert!(fix.position().is_some_and(|position| distance(position, truth) < 1e-4), "{fix:?}");
}

#[track_caller]
fn assert_either(fix: &Fix, a: &[f64], b: &[f64]) {
    assert_eq!((fix.status(), fix.position()), (Status::Ambiguous, None));
    let both = [fix.estimate().unwrap(), fix.alternative().unwrap()];
    for truth in [a, b] {
        assert!(both.iter().any(|answer| distance(answer, truth) < 1e-4), "{fix:?}");
    }
}

#[test]
fn a_second_local_minimum_is_passed_over() {
    let anchors = [[0.0, 0.0], [20.0, 0.0], [-15.0, -8.0]];
    assert_at(&solve(Solver::new(), &anchors, &[14.212670, 15.556349, 30.610456]), &[9.0, 11.0]);
}

#[test]
fn anchors_in_one_plane_give_both_mirror_images() {
    assert_either(&solve(Solver::new(), &PLANE, &PLANE_RANGES), &[2.0, 1.0, 1.0], &[2.0, 1.0, 4.0]);
}

#[test]
fn a_height_or_a_side_chooses_a_mirror_image() {
    for (solver, z) in [
        (Solver::new().with_height(1.0), 1.0),
        (Solver::new().with_side(Side::Below), 1.0),
        (Solver::new().with_side(Side::Above), 4.0),
    ] {
        assert_at(&solve(solver, &PLANE, &PLANE_RANGES), &[2.0, 1.0, z]);
    }
}

#[test]
fn anchors_on_one_line_give_both_mirror_images() {
    let fix =
        solve(Solver::new(), &[[0.0, 0.0], [4.0, 0.0], [9.0, 0.0]], &[5.0, 4.123106, 7.211103]);
    assert_either(&fix, &[3.0, 4.0], &[3.0, -4.0]);
}

#[test]
fn a_side_does_not_choose_across_an_upright_line() {
    let fix = solve(Solver::new().with_side(Side::Below), &[[0.0, 0.0], [0.0, 8.0]], &[5.0, 5.0]);
    assert_either(&fix, &[3.0, 4.0], &[-3.0, 4.0]);
}

#[test]
fn map_grid_offsets_lose_no_precision() {
    let anchors =
        [[0.0, 0.0], [8.0, 0.0], [0.0, 6.0], [8.0, 6.0]].map(|[x, y]| [x + 5e5, y + 5.4e6]);
    let fix = solve(Solver::new(), &anchors, &[3.605551, 5.385165, 5.0, 6.403124]);
    assert_at(&fix, &[500_003.0, 5_400_002.0]);
    let ellipse = fix.ellipse().unwrap();
    assert!(0.0 < ellipse.minor && ellipse.major < 1.0, "{ellipse:?}");
}

#[test]
fn a_node_on_an_anchor_has_finite_quality() {
    let fix = solve(Solver::new(), &[[0.0, 0.0], [3.0, 0.0], [0.0, 4.0]], &[0.0, 3.0, 4.0]);
    assert_at(&fix, &[0.0, 0.0]);
    let ellipse = fix.ellipse().unwrap();
    let numbers = [fix.residual().unwrap(), fix.dilution().unwrap(), ellipse.major, ellipse.angle];
    assert!(numbers.iter().all(|number| number.is_finite()), "{fix:?}");
}

#[test]
fn one_reflected_signal_is_rejected() {
    let anchors = [&SQUARE[..], &[[5.0, 12.0]]].concat();
    let ranges = [5.0, 8.062258, 6.708204, 17.0, 8.246211];
    let fix = solve(Solver::new(), &anchors, &ranges);
    assert_at(&fix, &[3.0, 4.0]);
    assert_eq!(fix.rejected(), [3]);
    assert!(solve(Solver::new().least_squares(), &anchors, &ranges).rejected().is_empty());
}

#[test]
fn circles_that_do_not_meet_are_inconsistent() {
    for solver in [Solver::new(), Solver::new().least_squares()] {
        let fix = solve(solver, &[[0.0, 0.0], [100.0, 0.0], [0.0, 100.0]], &[2.0, 3.0, 2.0]);
        assert_eq!(fix.status(), Status::Inconsistent);
        assert!(fix.ellipse().unwrap().minor > 10.0);
    }
}

#[test]
fn too_few_anchors_says_how_many_are_needed() {
    let fix = solve(Solver::new(), &[[0.0, 0.0, 0.0], [5.0, 0.0, 0.0]], &[3.0, 4.0]);
    assert_eq!((fix.status(), fix.estimate()), (Status::TooFewAnchors { needed: 4 }, None));
}

#[test]
fn a_negative_range_puts_the_node_near_that_anchor() {
    let fix = solve(Solver::new(), &SQUARE, &[-0.3, 9.9, 10.1, 14.0]);
    assert!(distance(fix.position().unwrap(), &SQUARE[0]) < 0.3, "{fix:?}");
}

#[test]
fn anchors_on_a_line_in_space_or_at_one_point_are_degenerate() {
    let line = [0.0, 1.0, 2.0, 5.0].map(|t| [t, 2.0 * t, -t]);
    let fix = solve(Solver::new(), &line, &line.map(|anchor| distance(&anchor, &[3.0, 0.0, 2.0])));
    assert_eq!((fix.status(), fix.ellipse(), fix.dilution()), (Status::Degenerate, None, None));
    for range in [0.0, 5.0] {
        assert_eq!(
            solve(Solver::new(), &[[1.0, 1.0]; 4], &[range; 4]).status(),
            Status::Degenerate
        );
    }
}

#[test]
fn a_small_sigma_outweighs_a_large_one() {
    let measurements = [0, 1, 2, 3].map(|i| {
        let (error, sigma) = if i == 3 { (2.0, 100.0) } else { (0.0, 0.01) };
        Measurement::range(&SQUARE[i], distance(&SQUARE[i], &[3.0, 4.0]) + error).with_sigma(sigma)
    });
    let fix = Solver::new().solve(&measurements).unwrap();
    assert_at(&fix, &[3.0, 4.0]);
    assert!(fix.rejected().is_empty());
}

#[test]
fn covariance_and_dilution_at_the_centre_of_a_square_are_the_textbook_ones() {
    let measurements =
        [0, 1, 2, 3].map(|i| Measurement::range(&SQUARE[i], 50f64.sqrt()).with_sigma(0.2));
    let fix = Solver::new().solve(&measurements).unwrap();
    assert!((fix.dilution().unwrap() - 1.0).abs() < 1e-9);
    assert!((fix.covariance().unwrap() - nalgebra::Matrix2::identity() * 0.02).norm() < 1e-9);
}

#[test]
fn four_satellites_give_a_position_and_a_clock_offset() {
    let receiver = [3_785_108.0, 899_901.0, 5_037_234.0];
    let satellites =
        [[14.6, 2.8, 21.9], [18.1, 11.5, 13.7], [21.0, -9.0, 13.0], [-2.0, 14.0, 22.0]];
    let satellites = satellites.map(|satellite| satellite.map(|megametres| megametres * 1e6));
    let measurements = [0, 1, 2, 3].map(|i| {
        Measurement::pseudorange(&satellites[i], distance(&satellites[i], &receiver) - 9e4)
    });
    let fix = Solver::new().solve(&measurements).unwrap();
    assert_at(&fix, &receiver);
    assert!((fix.clock_offset().unwrap() + 9e4).abs() < 1e-4);
}

#[test]
fn calibration_recovers_each_anchors_power() {
    let truth = [-40.0, -52.0].map(|power| PathLoss { power, exponent: 2.2 });
    let sample = |anchor: usize, distance| SignalSample {
        anchor,
        distance,
        dbm: truth[anchor].strength(distance),
    };
    let samples = [sample(0, 2.0), sample(0, 9.0), sample(1, 3.0), sample(1, 20.0)];
    let models = PathLoss::calibrate(3, &samples, None).unwrap();
    for (model, truth) in models.iter().zip(truth) {
        assert!(
            (model.power - truth.power).abs() + (model.exponent - 2.2).abs() < 1e-9,
            "{model:?}"
        );
    }
    assert!((models[2].power + 46.0).abs() < 1e-9);
    assert_eq!(PathLoss::calibrate(3, &samples[..1], None), None);
}

#[test]
fn wrong_input_is_an_error() {
    let good = Measurement::range(&[0.0, 0.0], 1.0);
    for (measurements, error) in [
        (&[][..], Error::Empty),
        (&[good, Measurement::range(&[0.0], 1.0)], Error::Mixed),
        (&[good, good.with_sigma(1.0)], Error::Mixed),
        (&[Measurement::range(&[0.0, f64::NAN], 1.0)], Error::NotFinite),
        (&[good.with_sigma(0.0)], Error::NotPositive),
        (&[Measurement::range(&[0.0; 17], 1.0)], Error::Dimension(17)),
    ] {
        assert_eq!(Solver::new().solve(measurements).err(), Some(error));
    }
}
