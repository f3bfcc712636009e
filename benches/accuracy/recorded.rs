//! Fixes and network coordinates from recorded data, with the defaults of the commands.
//!
//! A set of fixes is a [`Set`]. A set of round-trip times is a folder with a full `rtt.csv`.

use crate::sets::Set;
use crate::synthetic::quantile;
use anyhow::{Result, ensure};
use cpu_time::ProcessTime;
use hustings::position::{Embedding, Fix};
use hustings::table::{RoundTrips, Table};
use rand::SeedableRng;
use rand::seq::IteratorRandom;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

/// The median horizontal error of the best scipy fit chosen for each set, and the height that it
/// was given.
const BASELINES: [(&str, f64, Option<f64>); 6] = [
    ("ble-hall", 2.00, Some(1.82)),
    ("gnss-berlin-urban", 20.7, None),
    ("gnss-geonet-opensky", 0.44, None),
    ("rtt-intel-office", 1.32, Some(1.4)),
    ("rtt-larsson", 1.61, None),
    ("uwb-labyrinth", 0.15, None),
];
/// The seconds between epochs, and the median and 95th percentile of the horizontal error of a
/// constant-velocity Kalman smoother over single fixes.
const SMOOTHED: [(&str, f64, [f64; 2]); 3] = [
    ("ble-hall", 1.0, [1.35, 3.52]),
    ("rtt-intel-office", 0.4, [1.01, 5.21]),
    ("uwb-labyrinth", 0.5, [0.10, 0.25]),
];
const LEAST_COVERED: f64 = 85.0;
const PLANETLAB_TARGET: f64 = 0.055;
const PROBES: usize = 32;
const SEEDS: u64 = 5;

pub fn run(data: &Path) -> Result<()> {
    let mut sets: Vec<_> =
        data.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    sets.sort();
    let name = |set: &Path| set.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut misses = Vec::new();
    println!("Horizontal error in metres, and fixes in a second of processor time.");
    println!("{:27}   median     95%     ok  in ellipse    fixes/s", "");
    for set in sets.iter().filter(|set| set.join("truth.csv").exists()) {
        misses.extend((!locate(&name(set), set)?).then(|| name(set)));
    }
    println!(
        "\nRelative error on unmeasured pairs, with {PROBES} probes a node: the mean of {SEEDS} draws."
    );
    println!("{:22}   median      90%  seconds", "");
    for set in sets.iter().filter(|set| set.join("rtt.csv").exists()) {
        let times = Table::read(set.join("rtt.csv"))?.round_trips()?;
        let draws: Vec<_> = (0..SEEDS).map(|seed| embed(&times, seed)).collect();
        let [median, tail, seconds] =
            [0, 1, 2].map(|k| draws.iter().map(|draw| draw[k]).sum::<f64>() / SEEDS as f64);
        println!("{:22} {median:8.4} {tail:8.3} {seconds:8.2}", name(set));
        misses.extend((name(set) == "planetlab" && median > PLANETLAB_TARGET).then(|| name(set)));
    }
    ensure!(misses.is_empty(), "these sets miss their targets: {misses:?}");
    Ok(())
}

/// Prints a line for each way of solving a set, and says whether all meet their targets.
fn locate(name: &str, folder: &Path) -> Result<bool> {
    let baseline = BASELINES.iter().find(|baseline| baseline.0 == name);
    let set = Set::read(folder, baseline.and_then(|baseline| baseline.2))?;
    let judge = |way: &str, solve: &dyn Fn() -> Result<Vec<Fix>>, [median, tail]: [f64; 2]| {
        let (start, mut count, mut fixes) = (ProcessTime::now(), 0, Vec::new());
        while start.elapsed().as_secs_f64() < 0.3 {
            fixes = solve()?;
            count += fixes.len();
        }
        let (speed, score) = (count as f64 / start.elapsed().as_secs_f64(), set.score(&fixes)?);
        println!(
            "{name:20} {way:6} {:8.3} {:7.2} {:5.0}% {:10.1}% {speed:10.0}",
            score.median, score.tail, score.ok, score.covered
        );
        anyhow::Ok(score.median < median && score.tail < tail && score.covered >= LEAST_COVERED)
    };

    let (table, tables) = (set.whole()?, set.singly()?);
    let (survey, any) = (set.survey(&table)?, f64::INFINITY);
    let median = baseline.map_or(any, |baseline| 1.1 * baseline.1);
    let mut is_met = judge("table", &|| Ok(survey.solve(0..table.fixes())?), [median, any])?;
    let alone = |table| Ok(set.survey(table)?.solve(0..1)?.remove(0));
    is_met &= judge("alone", &|| tables.iter().map(alone).collect(), [any, any])?;
    if let Some(&(_, seconds, smoothed)) = SMOOTHED.iter().find(|track| track.0 == name) {
        let table = set.timed(seconds)?;
        let survey = set.survey(&table)?;
        is_met &= judge("track", &|| Ok(survey.track()?), smoothed)?;
    }
    Ok(is_met)
}

/// The median and 90th percentile of the relative error, and the seconds taken.
fn embed(times: &RoundTrips, seed: u64) -> [f64; 3] {
    let (nodes, mut random) = (times.names.len(), rand_pcg::Pcg64::seed_from_u64(seed));
    let mut probed = BTreeSet::new();
    for a in 0..nodes {
        let others = (0..nodes).filter(|&b| a != b && times.between(a, b).is_some());
        probed.extend(others.sample(&mut random, PROBES).into_iter().map(|b| (a.min(b), a.max(b))));
    }
    let (seen, unseen): (Vec<_>, Vec<_>) =
        times.pairs().partition(|&(a, b, _)| probed.contains(&(a.min(b), a.max(b))));
    let start = Instant::now();
    let embedding = Embedding::fit(nodes, seen);
    let seconds = start.elapsed().as_secs_f64();
    let errors = unseen.iter().map(|&(a, b, time)| {
        embedding.latency(a, b).map_or(f64::INFINITY, |guess| (guess - time).abs() / time)
    });
    [quantile(errors.clone(), 0.5), quantile(errors, 0.9), seconds]
}
