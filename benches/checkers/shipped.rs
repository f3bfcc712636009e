//! The shipped protocols under realistic faults, through the command line and by the clock.

use anyhow::{Context, ensure};
use serde_json::Value;
use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

const PROTOCOLS: [&str; 9] = [
    "bully",
    "bully-halt",
    "bully-lease",
    "ring",
    "ring-textbook",
    "chang-roberts",
    "fixed",
    "super-peer",
    "positioning",
];

/// Each with smaller budgets, whose runs are among its own.
const FAULTS: [(&str, &[&str]); 3] = [
    ("--crashes 2 --recoveries 2", &["--crashes 1 --recoveries 1", "--crashes 2"]),
    ("--partitions 1", &["--partitions 1 --cuts pair", "--partitions 1 --cuts one-way"]),
    ("--crashes 2 --network unordered", &["--crashes 1 --network unordered", "--crashes 2"]),
];

const AT_ONCE: Duration = Duration::from_secs(2);

struct Answer {
    report: Value,
    time: Duration,
}

impl Answer {
    fn of(command: &str) -> anyhow::Result<Self> {
        let (mut hustings, started) =
            (Command::new(env!("CARGO_BIN_EXE_hustings")), Instant::now());
        let output = hustings.args(command.split_whitespace()).arg("--json").output()?;
        let (time, complaint) = (started.elapsed(), String::from_utf8_lossy(&output.stderr));
        let report = serde_json::from_slice(&output.stdout);
        Ok(Self { report: report.with_context(|| format!("{command}: {complaint}"))?, time })
    }

    fn check(arguments: &str, limit: Duration) -> anyhow::Result<Self> {
        Self::of(&format!("check {arguments} --time-limit {}ms", limit.as_millis()))
    }

    /// The properties that have this verdict.
    fn with(&self, verdict: &str) -> BTreeSet<String> {
        let properties = self.report["properties"].as_array().into_iter().flatten();
        let properties = properties.filter(|property| property["verdict"] == verdict);
        properties.filter_map(|property| Some(property["name"].as_str()?.into())).collect()
    }

    fn is_decided(&self) -> bool {
        self.with("inconclusive").is_empty()
    }

    /// Fails if it proves a property that `other` refutes.
    fn heed(&self, other: &Self, model: &str) -> anyhow::Result<()> {
        let disputed = &self.with("holds") & &other.with("violated");
        ensure!(disputed.is_empty(), "on {model}, {disputed:?} both holds and is violated");
        Ok(())
    }

    fn cell(&self) -> String {
        format!("{:.2?}{}", self.time, if self.is_decided() { "" } else { ", undecided" })
    }
}

fn list(names: BTreeSet<String>) -> String {
    Vec::from_iter(names).join(" ")
}

/// Each protocol of which `wants` approves, under each kind of fault, and the same under the smaller ones.
fn models(nodes: usize, wants: &dyn Fn(&str) -> bool) -> Vec<(String, Vec<String>)> {
    let under = |protocol| {
        let model = move |faults: &str| format!("{protocol} --nodes {nodes} {faults}");
        FAULTS.map(|(faults, fewer)| (model(faults), fewer.iter().copied().map(model).collect()))
    };
    PROTOCOLS.into_iter().filter(|protocol| wants(protocol)).flat_map(under).collect()
}

pub fn faults(wants: &dyn Fn(&str) -> bool, limit: Duration) -> anyhow::Result<()> {
    println!("\n| Check | States | Time | Violated | Undecided |\n|---|--:|--:|---|---|");
    for (model, smaller) in models(4, wants) {
        let answer = Answer::check(&model, limit)?;
        answer.heed(&Answer::check(&smaller[0], AT_ONCE)?, &model)?;
        let states = answer.report["states"].as_str().unwrap_or_default();
        let [violated, undecided] = ["violated", "inconclusive"].map(|it| list(answer.with(it)));
        println!("| `{model}` | {states} | {:.2?} | {violated} | {undecided} |", answer.time);
    }
    Ok(())
}

pub fn bugs(wants: &dyn Fn(&str) -> bool) -> anyhow::Result<()> {
    println!("\n| Check | Found in {AT_ONCE:?} | Missed |\n|---|---|---|");
    for (model, smaller) in models(6, wants) {
        for timers in ["", " --timers free"] {
            let model = format!("{model}{timers}");
            let answer = Answer::check(&model, AT_ONCE)?;
            let mut known = Answer::of(&format!("simulate {model} --runs 300"))?.with("violated");
            for smaller in smaller.iter().filter(|_| !answer.is_decided()) {
                let smaller = Answer::check(&format!("{smaller}{timers}"), AT_ONCE)?;
                answer.heed(&smaller, &model)?;
                known.extend(smaller.with("violated"));
            }
            let found = answer.with("violated");
            let missed = list(&known - &found);
            println!("| `{model}` | {} | {missed} |", list(found));
        }
    }
    Ok(())
}

pub fn engines(wants: &dyn Fn(&str) -> bool, limit: Duration) -> anyhow::Result<()> {
    println!("\n| Check | Default | `--engine stateright` | Ratio |\n|---|--:|--:|--:|");
    let larger = [
        "chang-roberts --nodes 5 --partitions 1",
        "chang-roberts --nodes 6 --partitions 1",
        "ring --nodes 7 --crashes 2",
        "ring-textbook --nodes 4 --crashes 2",
    ];
    let small = models(3, wants).into_iter().map(|(model, _)| model);
    for model in small.chain(larger.into_iter().filter(|it| is_of(it, wants)).map(String::from)) {
        let ours = Answer::check(&model, limit)?;
        // Once it has taken longer than the default, the rest says nothing new.
        let patience = limit.min(AT_ONCE + 2 * ours.time);
        let theirs = Answer::check(&format!("{model} --engine stateright"), patience)?;
        ours.heed(&theirs, &model).and(theirs.heed(&ours, &model))?;
        let ratio = ours.time.div_duration_f64(theirs.time);
        println!("| `{model}` | {} | {} | {ratio:.2} |", ours.cell(), theirs.cell());
    }
    Ok(())
}

pub fn threads(wants: &dyn Fn(&str) -> bool, limit: Duration) -> anyhow::Result<()> {
    println!(
        "\n| Check | One thread | Two | Times faster | Two processes |\n|---|--:|--:|--:|--:|"
    );
    let long = [
        "ring --crashes 2 --recoveries 2",
        "ring-textbook --nodes 4 --crashes 2",
        "bully --nodes 6 --crashes 2 --max-delay 20ms",
        "super-peer --nodes 5 --crashes 2",
        "bully-halt --nodes 4 --crashes 2 --recoveries 1",
    ];
    for model in long.into_iter().filter(|model| is_of(model, wants)) {
        let on = |threads| Answer::check(&format!("{model} --threads {threads}"), limit);
        let (one, two) = (on(1)?, on(2)?);
        // What two checks that share nothing get out of this machine is the most to hope for.
        let (first, second) = rayon::join(|| on(1), || on(1));
        let ceiling = 2.0 * one.time.div_duration_f64(first?.time.max(second?.time));
        let is_same = one.report == two.report || !(one.is_decided() && two.is_decided());
        ensure!(is_same, "on {model}, two threads give another report");
        let ratio = one.time.div_duration_f64(two.time);
        println!("| `{model}` | {} | {} | {ratio:.2} | {ceiling:.2} |", one.cell(), two.cell());
    }
    Ok(())
}

fn is_of(model: &str, wants: &dyn Fn(&str) -> bool) -> bool {
    model.split(' ').next().is_some_and(wants)
}
