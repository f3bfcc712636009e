//! Fixes per second in each mode of the solver, on one thread. Each case first checks its answers.

#[path = "../tests/position/synthetic.rs"]
mod synthetic;

use criterion::{Criterion, Throughput};
use hustings::position::{Noise, Solver};
use std::hint::black_box;
use std::time::Duration;
use synthetic::{Kind, Layout, Problem, Scene, batch, distance, quantile};

const FIXES: usize = 10_000;

/// `bound` is the median horizontal error, in metres, that the answers must stay under.
fn case(criterion: &mut Criterion, name: &str, scene: &Scene, solver: Solver, bound: f64) {
    let solver = solver.with_noise(Noise::gaussian(scene.sigma).unwrap());
    let problems = scene.problems(FIXES, 1);
    let (batch, inputs) =
        (batch(&problems), problems.iter().map(Problem::measurements).collect::<Vec<_>>());
    let mut fixes = solver.solve_batch(&batch).unwrap();
    let alone = inputs.iter().map(|measurements| solver.solve(measurements).unwrap()).collect();
    for fixes in [&fixes, &alone] {
        let errors = fixes
            .iter()
            .zip(&problems)
            .map(|(fix, problem)| distance(&fix.estimate().unwrap()[..2], &problem.truth[..2]));
        let median = quantile(errors, 0.5);
        assert!(median < bound, "{name}: the median error is {median} m");
    }

    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(FIXES as u64));
    group.bench_function("batch", |bencher| {
        bencher.iter(|| solver.solve_batch_into(black_box(&batch), &mut fixes))
    });
    group.bench_function("single", |bencher| {
        bencher.iter(|| {
            inputs.iter().for_each(|measurements| drop(black_box(solver.solve(measurements))))
        });
    });
    group.finish();
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let criterion = &mut Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let (robust, squares) = (Solver::new(), Solver::new().least_squares());
    let (plane, space) = (Scene::new(2, 4, 0.1), Scene::new(3, 8, 0.1));
    for (name, scene, solver, bound) in [
        ("least squares, 2D, 4", plane.clone(), squares, 0.12),
        ("least squares, 3D, 8", space.clone(), squares, 0.1),
        ("robust, 2D, 4", plane.clone(), robust, 0.12),
        ("robust, 3D, 8", space.clone(), robust, 0.1),
        (
            "robust, 3D, 8, 10% with a blunder",
            Scene { blunders: 0.1, ..space.clone() },
            robust,
            0.1,
        ),
        ("robust, 3D, 4 to 12", Scene { anchors: 4..=12, ..space.clone() }, robust, 0.1),
        (
            "robust, 3D, 8 on a ceiling",
            Scene { layout: Layout::Ceiling, ..space.clone() },
            robust,
            0.1,
        ),
        ("robust, 8D, 16", Scene::new(8, 16, 0.1), robust, 0.15),
        ("pseudoranges, 3D, 8", Scene { kind: Kind::Pseudorange, ..space }, robust, 0.2),
        (
            "signal strengths, 2D, 8",
            Scene { kind: Kind::Signal, ..Scene::new(2, 8, 4.0) },
            robust,
            12.0,
        ),
    ] {
        case(criterion, name, &scene, solver, bound);
    }
    criterion.final_summary();
}
