//! The simulator's time per event as the cluster grows tenfold: `cargo bench --bench simulator`.

use cpu_time::ThreadTime;
use hustings::runtime::{Outcome, Settings};
use hustings::{Scenario, Start, protocols};
use std::ops::RangeInclusive;
use std::time::Duration;

/// Each protocol and start, its smaller size, and the messages that it must send with `n` nodes.
type Case = (&'static str, Start, u64, fn(u64) -> RangeInclusive<u64>);

fn exactly(messages: u64) -> RangeInclusive<u64> {
    messages..=messages
}

const CASES: [Case; 7] = [
    ("bully", Start::Settled, 20, |n| n - 2..=n * n * n),
    ("bully-halt", Start::Settled, 20, |n| exactly((n - 1) * (n - 1) + 5 * (n - 2))),
    ("bully-halt", Start::Settled, 100, |n| exactly((n - 1) * (n - 1) + 5 * (n - 2))),
    ("ring", Start::Settled, 100, |n| exactly(2 * (n - 1))),
    ("ring", Start::Cold, 100, |n| exactly(2 * n * n)),
    ("chang-roberts", Start::Settled, 100, |n| exactly(2 * (n - 1))),
    ("chang-roberts", Start::Settled, 10_000, |n| exactly(2 * (n - 1))),
];

/// The events of a run, and the nanoseconds of processor time for each over a second of such runs.
/// That takes in setting up the nodes, judging the properties and clearing away.
fn measure(&(protocol, start, _, messages): &Case, nodes: u64) -> anyhow::Result<(u64, f64)> {
    let crash = (start == Start::Settled).then_some("crash coordinator at 2s");
    let script = crash.into_iter().map(str::parse).collect::<Result<_, _>>()?;
    let scenario = Scenario { nodes: nodes as usize, start: Some(start), ..Scenario::default() };
    let settings = Settings { script, ..Settings::default() };
    let simulator = protocols::catalog().simulator(protocol, &scenario, &settings)?;
    let (began, mut runs, mut events) = (ThreadTime::now(), 0, 0);
    while began.elapsed() < Duration::from_secs(1) {
        let run = simulator.run(runs);
        assert!(messages(nodes).contains(&run.messages()), "{protocol}, {nodes}: {:?}", run.sent);
        assert!(run.properties.values().all(|&outcome| outcome == Outcome::Passed));
        (runs, events) = (runs + 1, events + run.events);
    }
    Ok((events / runs, began.elapsed().as_nanos() as f64 / events as f64))
}

fn main() -> anyhow::Result<()> {
    println!(
        "| Protocol | Start | Nodes | Events | ns per event | Growth |\n|---|---|--:|--:|--:|--:|"
    );
    for case @ &(protocol, start, nodes, _) in &CASES {
        let ((few, small), (many, large)) = (measure(case, nodes)?, measure(case, 10 * nodes)?);
        println!(
            "| `{protocol}` | {start:?} | {nodes}, {} | {few}, {many} | {small:.0}, {large:.0} | {:.2} |",
            10 * nodes,
            large / small
        );
    }
    Ok(())
}
