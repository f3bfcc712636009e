//! The solver's speed beside Ceres TinySolver and scalar Gauss-Newton, in one run.
//!
//! Needs `c++`, `pkg-config`, and the headers of Ceres and Eigen. The peers are built for this
//! very processor, and this crate is not.
//!
//! A peer takes `DIMENSION PASSES PROBLEMS ANSWERS`, and prints the seconds of its fastest pass.
//! Both files hold native `f64`: each problem's anchors and then its ranges, and each answer's
//! coordinates.

#[path = "../../tests/position/synthetic.rs"]
mod synthetic;

use anyhow::{Context, Result, ensure};
use hustings::position::{Batch, Fix, Instructions, Noise, Solver};
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use synthetic::{Problem, Scene, batch, distance};

const FIXES: usize = 20_000;
const SIGMA: f64 = 0.1;
/// Every solver takes its turn in each round, so that all meet the same load on the machine.
const ROUNDS: usize = 10;
const PASSES: usize = 10;

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn build_peers(folder: &Path) -> Result<[PathBuf; 2]> {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/multilateration_peers");
    let eigen = output(Command::new("pkg-config").args(["--cflags", "eigen3"]))?;
    output(
        Command::new("c++")
            .args(["-std=c++17", "-O3", "-march=native", "-DNDEBUG"])
            .args(eigen.split_whitespace())
            .arg(sources.join("ceres.cc"))
            .arg("-o")
            .arg(folder.join("ceres")),
    )?;
    output(
        Command::new(env!("CARGO"))
            .args(["build", "--release", "--locked", "--examples", "--target-dir"])
            .arg(folder)
            .env("RUSTFLAGS", "-Ctarget-cpu=native")
            .current_dir(sources.join("gauss_newton")),
    )?;
    Ok([folder.join("release/examples/gauss-newton"), folder.join("ceres")])
}

fn fastest(mut pass: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        pass();
        start.elapsed().as_secs_f64()
    };
    (0..PASSES).map(timed).fold(f64::INFINITY, f64::min)
}

/// The seconds of the fastest pass, and every answer's coordinates.
type Outcome = (f64, Vec<f64>);
type Contender<'a> = (String, Box<dyn Fn() -> Result<Outcome> + 'a>);

fn coordinates(fixes: &[Fix]) -> Vec<f64> {
    fixes
        .iter()
        .flat_map(|fix| fix.estimate().expect("there are enough anchors"))
        .copied()
        .collect()
}

fn run_peer(program: &Path, dimension: usize, problems: &Path) -> Result<Outcome> {
    let answers = problems.with_extension("answers");
    let sizes = [dimension.to_string(), PASSES.to_string()];
    let seconds = output(Command::new(program).args(sizes).arg(problems).arg(&answers))?;
    let bytes = std::fs::read(answers)?;
    Ok((
        seconds.trim().parse()?,
        bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect(),
    ))
}

fn run_batch(solver: Solver, batch: &Batch, threads: usize) -> Result<Outcome> {
    let (pool, mut fixes) =
        (rayon::ThreadPoolBuilder::new().num_threads(threads).build()?, Vec::new());
    let seconds = pool.install(|| fastest(|| solver.solve_batch_into(batch, &mut fixes).unwrap()));
    Ok((seconds, coordinates(&fixes)))
}

fn run_singly(solver: Solver, problems: &[Problem]) -> Result<Outcome> {
    let inputs: Vec<_> = problems.iter().map(Problem::measurements).collect();
    let mut points = Vec::new();
    let seconds = fastest(|| {
        points.clear();
        for measurements in black_box(&inputs) {
            points.extend_from_slice(solver.solve(measurements).unwrap().estimate().unwrap());
        }
    });
    Ok((seconds, points))
}

fn compare(dimension: usize, anchors: usize, folder: &Path, peers: &[PathBuf; 2]) -> Result<()> {
    let problems = &Scene::new(dimension, anchors, SIGMA).problems(FIXES, 1);
    let (batch, file) = (&batch(problems), &folder.join("problems"));
    let numbers = problems.iter().flat_map(|p| p.anchors.iter().flatten().chain(&p.values));
    std::fs::write(file, numbers.flat_map(|number| number.to_ne_bytes()).collect::<Vec<_>>())?;

    let unaided = Solver::new().least_squares();
    let solver = unaided.with_noise(Noise::gaussian(SIGMA)?);
    let mut contenders: Vec<Contender> = vec![
        ("Gauss-Newton".into(), Box::new(|| run_peer(&peers[0], dimension, file))),
        ("Ceres TinySolver".into(), Box::new(|| run_peer(&peers[1], dimension, file))),
        ("one fix at a time".into(), Box::new(move || run_singly(solver, problems))),
        (
            "one fix at a time, sigma unknown".into(),
            Box::new(move || run_singly(unaided, problems)),
        ),
        ("batch".into(), Box::new(move || run_batch(solver, batch, 1))),
        ("batch, sigma unknown".into(), Box::new(move || run_batch(unaided, batch, 1))),
        ("batch, two threads".into(), Box::new(move || run_batch(solver, batch, 2))),
    ];
    for instructions in Instructions::available().skip(1) {
        let run = move || run_batch(solver.with_instructions(instructions), batch, 1);
        contenders.push((format!("batch, {instructions:?}"), Box::new(run)));
    }

    let mut outcomes = vec![(f64::INFINITY, Vec::new()); contenders.len()];
    for _ in 0..ROUNDS {
        for ((_, run), outcome) in contenders.iter().zip(&mut outcomes) {
            let (seconds, points) = run()?;
            *outcome = (seconds.min(outcome.0), points);
        }
    }

    println!(
        "\n{dimension}D, {anchors} anchors {:18}   ns/fix  vs G-N  vs Ceres  worse  median gap to G-N",
        ""
    );
    let answer =
        |outcome: &'_ Outcome, fix: usize| outcome.1[fix * dimension..][..dimension].to_vec();
    let cost = |outcome, fix: usize| problems[fix].cost(&answer(outcome, fix));
    for (index, ((name, _), outcome)) in contenders.iter().zip(&outcomes).enumerate() {
        let is_beaten = |&fix: &usize| {
            outcomes.iter().any(|other| cost(other, fix) + 1e-6 < cost(outcome, fix))
        };
        let worse = (0..FIXES).filter(is_beaten).count();
        let gaps =
            (0..FIXES).map(|fix| distance(&answer(outcome, fix), &answer(&outcomes[0], fix)));
        let gap = synthetic::quantile(gaps, 0.5);
        let (seconds, nanoseconds) = (outcome.0, outcome.0 * 1e9 / FIXES as f64);
        let (gauss_newton, ceres) = (outcomes[0].0 / seconds, outcomes[1].0 / seconds);
        println!(
            "{name:33} {nanoseconds:7.1} {gauss_newton:7.2} {ceres:9.2} {worse:6} {gap:10.0e} m"
        );
        ensure!(gap < 1e-6 && (index < peers.len() || worse <= FIXES / 1000), "{name} is wrong");
    }
    Ok(())
}

fn main() -> Result<()> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("multilateration-peers");
    std::fs::create_dir_all(&folder)?;
    let peers = build_peers(&folder)?;
    println!(
        "Least squares on {FIXES} fixes. \"worse\" counts those on which another solver found a lower cost."
    );
    compare(2, 4, &folder, &peers)?;
    compare(3, 8, &folder, &peers)
}
