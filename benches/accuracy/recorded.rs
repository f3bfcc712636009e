//! Fixes and network coordinates from recorded data, with the defaults of the commands.
//!
//! A set of fixes is a folder with `measurements.csv`, `truth.csv` and perhaps `anchors.csv`.
//! Signal strengths are calibrated on the nodes named `cal-*`, and scored on the others. A set of
//! round-trip times is a folder with a full `rtt.csv`.

use crate::synthetic::quantile;
use anyhow::{Result, ensure};
use hustings::position::{Embedding, PathLoss, SignalSample, Solver, Status, Survey};
use hustings::table::{Positions, Quantity, RoundTrips, Table};
use nalgebra::Vector3;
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
const PLANETLAB_TARGET: f64 = 0.055;
const PROBES: usize = 32;
const SEEDS: u64 = 5;

pub fn run(data: &Path) -> Result<()> {
    let mut sets: Vec<_> =
        data.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    sets.sort();
    let name = |set: &Path| set.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut misses = Vec::new();
    println!("Horizontal error in metres.");
    println!("{:22} baseline   median      95%  status ok  in ellipse  noise", "");
    for set in sets.iter().filter(|set| set.join("truth.csv").exists()) {
        let baseline = BASELINES.iter().find(|baseline| baseline.0 == name(set));
        print!("{:22} {:8.2}", name(set), baseline.map_or(f64::NAN, |baseline| baseline.1));
        let median = locate(set, baseline.and_then(|baseline| baseline.2))?;
        misses.extend(baseline.filter(|baseline| median > 1.1 * baseline.1).map(|_| name(set)));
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

fn is_calibration(name: &str) -> bool {
    name.starts_with("cal-")
}

/// The error across the ground. Satellite positions are measured from the centre of the Earth.
fn horizontal_error(estimate: &[f64], truth: &[f64]) -> f64 {
    match *truth {
        [x, y, z] if Vector3::new(x, y, z).norm() > 6e6 => {
            let up = Vector3::new(x, y, z / (1.0 - 6.694_379_990_14e-3)).normalize();
            (Vector3::from_row_slice(estimate) - Vector3::new(x, y, z)).cross(&up).norm()
        }
        _ => (estimate[0] - truth[0]).hypot(estimate[1] - truth[1]),
    }
}

/// Prints the rest of a set's line, and returns its median error.
fn locate(set: &Path, height: Option<f64>) -> Result<f64> {
    let anchors = Some(set.join("anchors.csv")).filter(|path| path.exists());
    let anchors = anchors
        .map(|path| Table::read(path)?.anchors())
        .transpose()?
        .map(|anchors| anchors.positions);
    let table = Table::read(set.join("measurements.csv"))?.measurements(anchors.as_ref())?;
    let truth = Table::read(set.join("truth.csv"))?.positions()?;
    let (known, scored): (Vec<_>, Vec<_>) =
        (0..truth.names.len()).partition(|&at| is_calibration(&truth.names[at]));

    let mut path_loss = Vec::new();
    if table.quantity == Quantity::Rssi {
        let known = Positions {
            names: known.iter().map(|&at| truth.names[at].clone()).collect(),
            coordinates: known.iter().flat_map(|&at| truth.point(at)).copied().collect(),
            ..truth.clone()
        };
        let samples = SignalSample::gather(&table, &known, height)?;
        path_loss = PathLoss::calibrate(table.anchors.len(), &samples, None).unwrap_or_default();
    }
    let solver = height.map_or(Solver::new(), |height| Solver::new().with_height(height));
    let survey = Survey::new(&table, solver, path_loss)?;
    let fixes = survey.solve(0..table.nodes.len())?;

    // Like the baselines, leave out only the nodes with too few measurements for a unique fix.
    let (mut errors, mut ok, mut covered) = (Vec::new(), 0.0, 0.0);
    for at in scored {
        let node = table.nodes.find(&truth.names[at]);
        let Some(node) = node.filter(|&node| table.rows_of(node).len() > table.axes.dimension())
        else {
            continue;
        };
        let (fix, truth) = (&fixes[node], truth.point(at));
        errors.push(
            fix.estimate().map_or(f64::INFINITY, |estimate| horizontal_error(estimate, truth)),
        );
        if let (Status::Ok, Some(estimate), Some(ellipse)) =
            (fix.status(), fix.estimate(), fix.ellipse())
        {
            ok += 1.0;
            covered += f64::from(ellipse.contains(truth[0] - estimate[0], truth[1] - estimate[1]));
        }
    }
    let (median, tail) = (quantile(errors.clone(), 0.5), quantile(errors.clone(), 0.95));
    let (ok, covered) = (100.0 * ok / errors.len() as f64, 100.0 * covered / ok);
    println!(" {median:8.3} {tail:8.2} {ok:9.0}% {covered:10.0}%  {}", survey.noise());
    Ok(median)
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
