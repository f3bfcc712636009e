//! `ok` means what it says, and what is not `ok` is still the best that can be had.

use crate::synthetic::{Layout, Problem, Scene, batch, distance, gaussian};
use crate::{ROOM, assert_ok_at, ellipse_holds, error, hustings, numbers};
use hustings::position::{Bounds, Fix, Instructions, Noise, Solver};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use std::fmt::Write;

/// The share of `ok` fixes whose ellipse holds the truth, and the share that are `ok`.
fn coverage(problems: &[Problem], solve: impl Fn(&Problem) -> Fix) -> (f64, f64) {
    let holds = |problem: &Problem| {
        let fix = solve(problem);
        let at = fix.position()?;
        Some(fix.ellipse()?.contains(problem.truth[0] - at[0], problem.truth[1] - at[1]))
    };
    let verdicts: Vec<_> = problems.iter().filter_map(holds).collect();
    let count = verdicts.len() as f64;
    (verdicts.iter().filter(|&&holds| holds).count() as f64 / count, count / problems.len() as f64)
}

fn alone(problem: &Problem) -> Fix {
    let noise = Solver::new().learn_noise(&batch(std::slice::from_ref(problem))).unwrap();
    Solver::new().with_noise(noise).solve(&problem.measurements()).unwrap()
}

fn bare(problem: &Problem) -> Fix {
    Solver::new().solve(&problem.measurements()).unwrap()
}

#[test]
fn a_lone_fix_behind_walls_is_not_put_at_a_chance_fit() {
    let row = &hustings("locate @walls.csv --anchors @office.csv", &[]).rows()[0];
    assert!(error(row, [30.4, 13.0]) < 1.5 && ellipse_holds(row, [30.4, 13.0]), "{row:?}");
}

#[test]
fn lone_fixes_are_honest_behind_walls_and_in_the_open() {
    let open = Scene::new(2, 7, 0.5).problems(500, 1);
    let (mut walled, mut random) = (open.clone(), Pcg64::seed_from_u64(2));
    for value in walled.iter_mut().flat_map(|problem| &mut problem.values) {
        *value *= 1.0 + f64::from(random.random_bool(0.6)) * 0.3 * gaussian(&mut random).abs();
    }
    for solve in [alone, bare] {
        let (holds, ok) = coverage(&walled, solve);
        assert!(holds > 0.85 && ok > 0.6, "{holds} of {ok}");
        let (holds, ok) = coverage(&open, solve);
        assert!((0.92..0.97).contains(&holds) && ok > 0.98, "{holds} of {ok}");
    }
}

#[test]
fn repeats_of_a_link_share_its_bias() {
    let row = &hustings("locate @repeats.csv --anchors @room.csv", &[]).rows()[0];
    assert!(row["status"] == "ok" && ellipse_holds(row, [4.0, 3.0]), "{row:?}");

    let (mut log, mut random) = ("node,anchor,range\n".to_owned(), Pcg64::seed_from_u64(1));
    let truth: Vec<[f64; 2]> =
        (0..200).map(|_| [0, 1].map(|_| random.random_range(1.0..7.0))).collect();
    for (node, place) in truth.iter().enumerate() {
        for (anchor, at) in ROOM {
            let biased = distance(place, &at) + 0.1 * gaussian(&mut random);
            for _ in 0..30 {
                writeln!(log, "n{node},{anchor},{}", biased + 0.03 * gaussian(&mut random))
                    .unwrap();
            }
        }
    }
    let rows = hustings("locate - --anchors @room.csv", &[("-", &log)]).rows();
    let held = rows.iter().zip(truth).filter(|(row, truth)| ellipse_holds(row, *truth)).count();
    assert!((180..=197).contains(&held), "{held}");
}

#[test]
fn an_anchor_that_has_moved_makes_a_new_link() {
    let log = "node,anchor,x,y,range\nn,drone,0,0,5\nn,drone,8,0,5\nn,drone,0,6,5\n";
    assert_ok_at(&hustings("locate -", &[("-", log)]).rows()[0], [4.0, 3.0], 1e-6);
}

#[test]
fn ranges_in_another_unit_are_named_and_not_ok() {
    let run = hustings("locate @feet.csv --anchors @room.csv", &[]);
    run.assert_says(0, "12 inconsistent; the ranges are about 3.28 times too long");
    assert!(run.rows().iter().all(|row| row["note"].ends_with("try --unit ft")));
    hustings("locate @feet.csv --anchors @room.csv --unit ft", &[]).assert_says(0, "12 ok;");
    hustings("locate @feet.csv --anchors @room.csv --unit cm", &[]).assert_says(0, "try --unit ft");
    hustings("locate @feet.csv --anchors @room.csv --save-calibration c.json", &[])
        .assert_says(2, "3.28");
    for (factor, message) in
        [(1000.0, "1000 times too long"), (0.001, "1000 times too short"), (2.0, "2.00 times")]
    {
        let ranges = ROOM.map(|(_, at)| format!(",{:.6}", factor * distance(&at, &[4.0, 3.0])));
        let log = format!("node,a,b,c,d\nn{}\n", ranges.concat());
        hustings("locate - --anchors @room.csv", &[("-", &log)]).assert_says(0, message);
    }
}

#[test]
fn swapped_latitude_and_longitude_are_named() {
    // The room, at 60 degrees north, where a degree is 111,412 m by 55,800 m.
    let anchors = ROOM
        .map(|(name, [x, y])| format!("{name},{},{}\n", 60.0 + y / 111_412.0, 10.0 + x / 55_800.0));
    let locate = |header: &str| {
        let anchors = format!("anchor,{header}\n{}", anchors.concat());
        hustings("locate @feet.csv --unit ft --anchors a.csv", &[("a.csv", &anchors)])
    };
    locate("lat,lon").assert_says(0, "12 ok;");
    locate("lon,lat").assert_says(0, "12 inconsistent; the anchors' latitudes and longitudes");
}

#[test]
fn level_anchors_leave_only_the_height_uncertain() {
    let row = &hustings("locate @level.csv --anchors @ceiling.csv", &[]).rows()[0];
    assert!(row["status"] == "ambiguous" && row["note"].contains("--height"), "{row:?}");
    let [sd_x, sd_z] = numbers(row, ["sd_x", "sd_z"]);
    assert!(error(row, [4.0, 3.0]) < 0.05 && ellipse_holds(row, [4.0, 3.0]) && sd_z > 5.0 * sd_x);
    let row = &hustings("locate @level.csv --anchors @ceiling.csv --side below", &[]).rows()[0];
    assert_ok_at(row, [4.0, 3.0], 0.05);
}

#[test]
fn ellipses_in_the_plane_of_the_anchors_hold_the_truth() {
    let (mut problems, mut random) =
        (Scene::new(3, 6, 0.0).problems(1000, 1), Pcg64::seed_from_u64(2));
    for Problem { anchors, values, truth, .. } in &mut problems {
        truth[2] = -1.0;
        anchors.iter_mut().for_each(|anchor| anchor[2] = 0.0);
        *values =
            anchors.iter().map(|at| distance(at, truth) + 0.2 * gaussian(&mut random)).collect();
    }
    let solver = Solver::new().with_noise(Noise::gaussian(0.2).unwrap());
    let holds = |(problem, fix): &(&Problem, Fix)| {
        let (at, truth) = (fix.estimate().unwrap(), &problem.truth);
        fix.ellipse().unwrap().contains(truth[0] - at[0], truth[1] - at[1])
    };
    let held =
        problems.iter().zip(solver.solve_batch(&batch(&problems)).unwrap()).filter(holds).count();
    assert!((930..=980).contains(&held), "{held}");
}

#[test]
fn bounds_keep_a_fix_in_the_room_and_settle_its_mirror_image() {
    let line = "locate @outside-walls.csv --anchors @room.csv --power -59 --exponent 2";
    let is_inside = |flags: &str| {
        let [x, y] = numbers(&hustings(&format!("{line}{flags}"), &[]).rows()[0], ["x", "y"]);
        (0.0..=10.0).contains(&x) && (0.0..=8.0).contains(&y)
    };
    assert!(!is_inside("") && is_inside(" --bounds 0,0,10,8"));
    let files = [("-", "node,a,b\nn,5,6.708204\n")];
    for (bounds, y) in [("0,0,10,8", 3.0), ("-1,-8,10,0", -3.0)] {
        let run = hustings(&format!("locate - --anchors @room.csv --bounds {bounds}"), &files);
        assert_ok_at(&run.rows()[0], [4.0, y], 1e-4);
    }
    let elsewhere = "locate @feet.csv --anchors @room.csv --unit ft --bounds 20,0,30,8";
    hustings(elsewhere, &[])
        .assert_says(0, "12 inconsistent; the measurements put the nodes outside");
}

#[test]
fn bounds_on_the_globe_are_west_south_east_north() {
    let log = "node,anchor,lat,lon,range\nn,a,60,10,1000\nn,b,60,10.02,1000\n";
    for (bounds, side) in [("9.9,60,10.1,60.1", 1.0), ("9.9,59.9,10.1,60", -1.0)] {
        let row = &hustings(&format!("locate - --bounds {bounds}"), &[("-", log)]).rows()[0];
        let gap = distance(&numbers(row, ["lat", "lon"]), &[60.0 + side * 0.007_448, 10.01]);
        assert!(row["status"] == "ok" && gap < 1e-5, "{row:?}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    #[test]
    fn an_inconsistent_fix_is_the_best_fit(dimension in 2..=3usize, octaves in -10.0..12.0f64, seed: u64) {
        let mut problem = Scene::new(dimension, dimension + 3, 0.1).problems(1, seed).remove(0);
        problem.values.iter_mut().for_each(|value| *value *= octaves.exp2());
        let fix = Solver::new().least_squares().solve(&problem.measurements())?;
        let (ours, best) = (problem.cost(fix.estimate().unwrap()), problem.cost(&problem.best_minimum(Layout::Spread)));
        prop_assert!(ours <= 1.001 * best, "{ours} against {best}");
    }

    #[test]
    fn no_point_of_a_grid_within_the_bounds_fits_better(low in [0.0..60.0, 0.0..60.0], seed: u64) {
        let problems = Scene::new(2, 5, 1.0).problems(4, seed);
        let solver = Solver::new().least_squares().with_bounds(Bounds::new(low, low.map(|it| it + 40.0))?);
        for instructions in Instructions::available() {
            for (problem, fix) in problems.iter().zip(solver.with_instructions(instructions).solve_batch(&batch(&problems))?) {
                let at = fix.estimate().unwrap();
                prop_assert!((0..2).all(|k| (low[k]..=low[k] + 40.0).contains(&at[k])));
                let cell = |cell: u32| problem.cost(&[low[0] + f64::from(cell % 21 * 2), low[1] + f64::from(cell / 21 * 2)]);
                let best = (0..21 * 21).map(cell).fold(f64::MAX, f64::min);
                prop_assert!(problem.cost(at) <= best * (1.0 + 1e-9), "{fix:?}");
            }
        }
    }
}
