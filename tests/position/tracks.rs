//! `hustings locate --track`.

use crate::synthetic::{distance, gaussian, quantile};
use crate::{ROOM, Row, assert_ok_at, ellipse_holds, error, hustings, numbers};
use rand::SeedableRng;
use rand_pcg::Pcg64;

/// A log with a row for each point of `path`, in which `hears` says which anchors answer.
fn log(path: &[[f64; 2]], sigma: f64, hears: impl Fn(usize, usize) -> bool) -> String {
    let (mut log, mut random) = ("time,a,b,c,d".to_owned(), Pcg64::seed_from_u64(1));
    for (step, place) in path.iter().enumerate() {
        log += &format!("\n{}", step as f64 / 5.0);
        for (anchor, (_, at)) in ROOM.iter().enumerate() {
            let range = distance(at, place) + sigma * gaussian(&mut random);
            log += &if hears(step, anchor) { format!(",{range}") } else { ",".into() };
        }
    }
    log
}

fn locate(log: &str, flags: &str) -> Vec<Row> {
    let run = hustings(format!("locate - --anchors @room.csv {flags}").trim(), &[("-", log)]);
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.rows()
}

fn path(steps: u32, place: impl Fn(f64) -> [f64; 2]) -> Vec<[f64; 2]> {
    (0..steps).map(|step| place(step.into())).collect()
}

fn circling(steps: u32) -> Vec<[f64; 2]> {
    path(steps, |t| [5.0 + 3.0 * (t / 20.0).cos(), 4.0 + 2.0 * (t / 20.0).sin()])
}

fn error_quantile(rows: &[Row], path: &[[f64; 2]], share: f64) -> f64 {
    quantile(rows.iter().zip(path).map(|(row, &truth)| error(row, truth)), share)
}

#[test]
fn a_track_beats_its_fixes_at_any_pace_and_its_ellipses_hold() {
    let corners = |t: f64| {
        [2.0 + (t % 60.0 - 30.0).abs() / 5.0, 1.0 + ((t + 15.0) % 60.0 - 30.0).abs() / 5.0]
    };
    for (path, gain) in
        [(path(400, |_| [4.0, 3.0]), 0.3), (circling(400), 0.5), (path(400, corners), 0.7)]
    {
        for (flags, track) in
            [("", "--track"), ("--quantity pseudorange", "--quantity pseudorange --track")]
        {
            let log = log(&path, 0.2, |_, _| true);
            let (alone, tracked) = (locate(&log, flags), locate(&log, track));
            for share in [0.5, 0.95] {
                let ratio =
                    error_quantile(&tracked, &path, share) / error_quantile(&alone, &path, share);
                assert!(ratio < gain, "{track}: {ratio} at {share}, where {gain} is expected");
            }
            let held = tracked.iter().zip(&path).filter(|(row, truth)| ellipse_holds(row, **truth));
            assert!(held.count() >= 360);
        }
    }
}

#[test]
fn history_settles_mirror_images_and_bridges_epochs_with_too_few_anchors() {
    let path = circling(150);
    let hears = |step, anchor| match step {
        0..10 | 40..90 => anchor < 2,
        110..113 => anchor == 3,
        _ => true,
    };
    let log = log(&path, 0.05, hears);
    let alone = locate(&log, "");
    assert_eq!(
        [&alone[5]["status"], &alone[60]["status"], &alone[111]["status"]],
        ["ambiguous", "ambiguous", "too-few-anchors"]
    );
    locate(&log, "--track").iter().zip(path).for_each(|(row, truth)| assert_ok_at(row, truth, 0.2));
}

#[test]
fn a_track_that_is_mirrored_throughout_stays_ambiguous() {
    let path = circling(100);
    let log = log(&path, 0.05, |_, anchor| anchor < 2);
    for (row, truth) in locate(&log, "--track --sigma 0.05").iter().zip(&path) {
        let [y, other] = numbers(row, ["y", "other_y"]);
        assert!(
            row["status"] == "ambiguous" && y * other < 0.0 && (y.abs() - truth[1]).abs() < 0.2
        );
    }
    let rows = locate(&log, "--track --sigma 0.05 --bounds 0,0,10,8");
    rows.iter().zip(path).for_each(|(row, truth)| assert_ok_at(row, truth, 0.2));
}

#[test]
fn a_jump_is_followed_and_exact_ranges_stay_exact() {
    let path = path(200, |t| if t < 100.0 { [2.0, 2.0] } else { [8.0, 6.0] });
    for (sigma, tolerance) in [(0.05, 0.25), (0.0, 1e-3)] {
        let rows = locate(&log(&path, sigma, |_, _| true), "--track");
        rows.iter().zip(&path).for_each(|(row, &truth)| assert_ok_at(row, truth, tolerance));
    }
}

#[test]
fn a_track_too_short_to_show_motion_is_its_fixes() {
    for steps in 1..=2 {
        let log = log(&circling(steps), 0.1, |_, _| true);
        assert_eq!(locate(&log, "--track"), locate(&log, ""));
    }
}

#[test]
fn a_track_on_the_globe_is_the_one_on_the_map() {
    // At 60 degrees north, a degree is 111,412 m by 55,800 m.
    let degrees = |[x, y]: [f64; 2]| [60.0 + y / 111_412.0, 10.0 + x / 55_800.0];
    let anchors = ROOM.map(|(name, at)| format!("{name},{},{}\n", degrees(at)[0], degrees(at)[1]));
    let log = log(&circling(100), 0.2, |_, _| true);
    let files = [("-", &*log), ("a.csv", &format!("anchor,lat,lon\n{}", anchors.concat()))];
    let rows = hustings("locate - --anchors a.csv --track", &files).rows();
    assert_eq!(rows.len(), 100);
    for (round, flat) in rows.iter().zip(locate(&log, "--track")) {
        assert!(
            distance(&numbers(round, ["lat", "lon"]), &degrees(numbers(&flat, ["x", "y"]))) < 2e-7
        );
    }
}
