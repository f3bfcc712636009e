//! Undamped scalar Gauss-Newton on nalgebra, from a linear start to a relative step of 1e-9.
//! `../main.rs` describes the arguments and the files.

use nalgebra::{SMatrix, SVector};
use std::hint::black_box;
use std::time::Instant;

type Vector<const D: usize> = SVector<f64, D>;

#[inline]
fn solve<const D: usize, const M: usize>(
    anchors: &[Vector<D>; M],
    ranges: &Vector<M>,
) -> Vector<D> {
    let mean = anchors.iter().sum::<Vector<D>>() / M as f64;
    let arms = SMatrix::<f64, D, M>::from_fn(|axis, i| anchors[i][axis] - mean[axis]);
    // Without the black box, rustc 1.95 can miscompile this inverse under link-time optimisation.
    let inverse = black_box(arms * arms.transpose()).try_inverse().unwrap_or_else(SMatrix::zeros);
    let excess = Vector::<M>::from_fn(|i, _| arms.column(i).norm_squared() - ranges[i] * ranges[i]);
    let mut point = mean + inverse * (arms * excess) * 0.5;
    for _ in 0..50 {
        let (mut normal, mut gradient) = (SMatrix::<f64, D, D>::zeros(), Vector::<D>::zeros());
        for (anchor, range) in anchors.iter().zip(ranges) {
            let offset = point - anchor;
            let distance = offset.norm();
            let direction = offset * (1.0 / distance);
            normal += direction * direction.transpose();
            gradient += direction * (distance - range);
        }
        let Some(inverse) = normal.try_inverse() else { break };
        let step = inverse * gradient;
        point -= step;
        if step.norm_squared() <= 1e-18 * point.norm_squared() {
            break;
        }
    }
    point
}

fn run<const D: usize, const M: usize>(numbers: &[f64], passes: usize) -> (f64, Vec<f64>) {
    let problems: Vec<([Vector<D>; M], Vector<M>)> = (numbers.chunks(M * D + M))
        .map(|problem| {
            let anchors = std::array::from_fn(|i| Vector::from_row_slice(&problem[i * D..][..D]));
            (anchors, Vector::from_row_slice(&problem[M * D..]))
        })
        .collect();
    let (mut best, mut answers) = (f64::INFINITY, Vec::new());
    for _ in 0..passes {
        answers.clear();
        let start = Instant::now();
        answers.extend(black_box(&problems).iter().map(|(anchors, ranges)| solve(anchors, ranges)));
        black_box(&answers);
        best = best.min(start.elapsed().as_secs_f64());
    }
    (best, answers.iter().flatten().copied().collect())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, dimension, passes, problems, answers] = &arguments[..] else {
        return Err("usage: gauss-newton DIMENSION PASSES PROBLEMS ANSWERS".into());
    };
    let bytes = std::fs::read(problems)?;
    let numbers: Vec<_> = bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
    let run = if dimension == "2" { run::<2, 4> } else { run::<3, 8> };
    let (seconds, points) = run(&numbers, passes.parse()?);
    std::fs::write(answers, points.into_iter().flat_map(f64::to_ne_bytes).collect::<Vec<_>>())?;
    println!("{seconds}");
    Ok(())
}
