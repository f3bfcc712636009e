//! Checks with clocks, each held to its known answer.
//!
//! ```sh
//! cargo bench --bench timed
//! ```

#[expect(dead_code, reason = "only its timed form is used here")]
#[path = "../examples/workloads/bully.rs"]
mod bully;
#[path = "../examples/workloads/tbully.rs"]
mod tbully;

use anyhow::{Context, ensure};
use hustings::{Cuts, Limit, Options, Report, Scenario, Unknown, Verdict, protocols};
use std::time::{Duration, Instant};

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn main() -> anyhow::Result<()> {
    let options = Options { time_limit: Some(Duration::from_secs(600)), ..Options::default() };
    let timed = |nodes, crashes, delay| Scenario {
        nodes,
        crashes,
        max_delay: Some(ms(delay)),
        ..Scenario::default()
    };
    println!("| Model | Answer | Time |\n|---|--:|--:|");
    for (n, d, t, f) in [(5, 200, 500, 300), (5, 199, 1000, 301), (6, 2, 5, 3), (7, 2, 5, 3)] {
        row(&format!("TBULLY({n}; {d}, {t}, {f})"), || {
            let system = tbully::protocol(ms(t), ms(f)).system(&timed(n - 1, 0, d))?;
            let worst = worst_case(&system.check(&options))?;
            ensure!(worst.is_none_or(|it| it == ms(f + t + d)), "the worst case is not {worst:?}");
            Ok(worst)
        })?;
    }
    let bully = protocols::bully::protocol();
    row("`bully`, 4 nodes, 1 crash, 20 ms: `--solve timeout`", || {
        let solution = bully.system(&timed(4, 1, 20))?.solve(Unknown::Timeout, &options)?;
        ensure!(
            solution.boundary == Some(ms(41)),
            "a timeout must outlast a round trip: {solution}"
        );
        Ok(Some(ms(41)))
    })?;
    for nodes in 4..=6 {
        row(&format!("`bully`, {nodes} nodes, 2 crashes, 20 ms"), || {
            worst_case(&bully.system(&timed(nodes, 2, 20))?.check(&options))
        })?;
    }
    let converges = Scenario { properties: vec!["converges".into()], ..timed(3, 0, 20) };
    for (fault, scenario) in [
        ("a pause", Scenario { pauses: 1, ..converges.clone() }),
        ("a partition", Scenario { partitions: 1, ..converges }),
    ] {
        for system in [
            protocols::bully_halt::protocol().system(&scenario)?,
            protocols::ring::protocol().system(&scenario)?,
        ] {
            let model = format!("`{}`, 3 nodes, {fault}, 20 ms: `converges`", system.protocol());
            row(&model, || worst_case(&system.check(&options)))?;
        }
    }
    for cuts in [Cuts::OneWay, Cuts::Pair, Cuts::Any] {
        row(&format!("`super-peer`, 3 nodes, a partition ({cuts:?}), 20 ms"), || {
            let scenario = Scenario { partitions: 1, cuts, ..timed(3, 0, 20) };
            worst_case(&protocols::super_peer::protocol().system(&scenario)?.check(&options))
        })?;
    }
    Ok(())
}

/// The longest worst case of a check that holds, which a run has to attain. `None` if time ran out.
fn worst_case(report: &Report) -> anyhow::Result<Option<Duration>> {
    if matches!(report.limit, Some(Limit::Time(_))) && report.verdict() != Verdict::Violated {
        return Ok(None);
    }
    ensure!(report.verdict() == Verdict::Holds, "{report}");
    let all = report.properties.iter().filter_map(|property| property.worst_case.as_ref());
    let worst = all.max_by_key(|worst| worst.at_most).context("no worst case was found")?;
    ensure!(worst.is_exact(), "{report}");
    Ok(Some(worst.at_most))
}

fn row(
    model: &str,
    check: impl FnOnce() -> anyhow::Result<Option<Duration>>,
) -> anyhow::Result<()> {
    let started = Instant::now();
    let answer = check().context(model.to_owned())?;
    let answer = answer.map_or("none in time".into(), |it| format!("{it:?}"));
    println!("| {model} | {answer} | {:.3?} |", started.elapsed());
    Ok(())
}
