//! Simulated runs as text and as JSON.

use crate::Verdict;
use crate::runtime::{Failure, Run, Spread, Summary};
use crate::text::grouped;
use comfy_table::{CellAlignment, Table, presets};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

/// Runs prove nothing, so the word is never "holds".
fn word(verdict: Verdict) -> String {
    if verdict == Verdict::Holds { "passed".into() } else { verdict.to_string() }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(&count.into()), if count == 1 { "" } else { "s" })
}

/// Whole numbers in full, and others to about four digits.
pub(crate) fn figure(value: f64) -> String {
    match value {
        _ if value >= 1000.0 || (value >= 0.0 && value.fract() == 0.0) => {
            grouped(&(value.round() as u64).into())
        }
        10.0.. => format!("{value:.1}"),
        _ => format!("{value:.3}"),
    }
}

fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

/// `text` with the middle of each long run of numbers left out, as in "0, 1, ..., 998 and 999".
fn abridged(text: &str) -> String {
    let pieces: Vec<_> = text.split(", ").collect();
    let counts_up = |a: &&str, b: &&str| matches!([a, b].map(|it| it.parse::<u32>()), [Ok(a), Ok(b)] if a.checked_add(1) == Some(b));
    let runs = pieces.chunk_by(counts_up).map(|run| match run {
        [first, _, _, .., last] => format!("{first}, ..., {last}"),
        short => short.join(", "),
    });
    runs.collect::<Vec<_>>().join(", ")
}

/// Writes the first `left` columns flush left, and the others flush right.
fn columns<const N: usize>(
    f: &mut Formatter<'_>,
    left: usize,
    rows: Vec<[String; N]>,
) -> fmt::Result {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        let alignment = if index < left { CellAlignment::Left } else { CellAlignment::Right };
        column.set_padding((2, 0)).set_cell_alignment(alignment);
    }
    writeln!(f, "{}", table.trim_fmt())
}

impl Summary {
    fn write_spreads(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(messages) = &self.messages else { return Ok(()) };
        let row = |name: &str, &Spread { min, median, p90, p99, max, .. }: &Spread| {
            [name.into(), figure(min), figure(median), figure(p90), figure(p99), figure(max)]
        };
        let mut rows = vec![["", "min", "median", "90%", "99%", "max"].map(String::from)];
        rows.push(row("messages", messages));
        rows.extend(self.kinds.iter().map(|(kind, spread)| row(&format!("  {kind}"), spread)));
        rows.extend(self.undeliverable.iter().map(|spread| row("of which undeliverable", spread)));
        rows.extend(self.new_coordinator.iter().map(|it| row("ms to a new coordinator", it)));
        rows.extend(self.measures.iter().map(|(name, spread)| row(name, spread)));
        writeln!(f)?;
        columns(f, 1, rows)
    }

    fn write_timing(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.runs_with_early_timeouts {
            0 => write!(f, "No wait for a peer ran out too early.")?,
            runs => {
                write!(f, "A wait for a peer ran out too early in {runs} of {}.", self.run_count())?
            }
        }
        let slowest = figure(millis(self.slowest_round_trip).ceil());
        writeln!(f, " A timeout over {slowest} ms outlasts every round trip.")?;
        match self.runs_with_timeouts_amid_traffic {
            0 => Ok(()),
            runs => writeln!(
                f,
                "In {}, a timer that the checker holds back until the network is quiet fired amid traffic.",
                counted(runs, "run")
            ),
        }
    }

    fn run_count(&self) -> String {
        counted(self.runs, "run")
    }

    /// Why the last run was given up, if it was.
    fn limit(&self) -> Option<String> {
        let Run { seed, cutoff, duration, sent, in_flight, .. } = self.cut_off.as_ref()?;
        let commonest = sent.iter().max_by_key(|(_, count)| **count);
        let commonest = commonest.map(|(kind, _)| format!(", {kind} most often,"));
        Some(format!(
            "{} at {} ms with seed {seed}: the nodes had sent {}{} and {} still in flight",
            (*cutoff)?,
            figure(millis(*duration)),
            counted(sent.values().sum(), "message"),
            commonest.unwrap_or_default(),
            match in_flight {
                1 => "1 was".into(),
                &many => format!("{} were", grouped(&many.into())),
            }
        ))
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { protocol, scenario, seed, .. } = self;
        writeln!(f, "{protocol}: {}; {} from seed {seed}\n", scenario.summary(), self.run_count())?;
        for (name, tally) in &self.properties {
            write!(f, "  {:<13} {name}", word(tally.verdict()))?;
            match tally.verdict() {
                Verdict::Holds => writeln!(f),
                Verdict::Inconclusive => writeln!(f, " (in {})", counted(tally.undecided, "run")),
                Verdict::Violated => writeln!(f, " (in {})", counted(tally.violated, "run")),
            }?;
        }
        self.write_spreads(f)?;
        for failure in &self.failures {
            write!(f, "\n{failure}")?;
        }
        writeln!(f)?;
        self.write_timing(f)?;
        for (words, &runs) in &self.skipped {
            writeln!(f, "`{words}` could not happen in {}.", counted(runs, "run"))?;
        }
        let (verdict, events) = (word(self.verdict()), counted(self.events, "event"));
        write!(f, "\n{verdict}: {}, {events}", self.run_count())?;
        self.limit().map_or(Ok(()), |limit| write!(f, "; {limit}"))?;
        writeln!(f)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { seed, time, omitted, earlier_faults, trace } = self;
        let time = figure(millis(*time));
        writeln!(f, "With seed {seed}, a run of {time} ms violates {}:", trace.property)?;
        if *omitted == 0 {
            return write!(f, "{trace}");
        }
        for (step, fault) in earlier_faults {
            writeln!(f, "{step:>4}. {}", abridged(&fault.to_string()))?;
        }
        writeln!(f, "      -- the other steps up to {omitted} are left out --")?;
        for index in 1..=trace.steps() {
            writeln!(f, "{:>4}. {}", omitted + index as u64, abridged(&trace.sentence(index)))?;
        }
        writeln!(f, "      {}", abridged(&trace.conclusion()))
    }
}

/// The object that `hustings simulate --json` prints.
impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let properties = self.properties.iter().map(|(name, tally)| {
            let mut object = json!({
                "name": name,
                "verdict": word(tally.verdict()),
                "passed": tally.passed,
                "undecided": tally.undecided,
                "violated": tally.violated,
            });
            if let Some(failure) = self.failures.iter().find(|it| it.trace.property == *name) {
                object["seed"] = failure.seed.into();
                object["omitted_steps"] = failure.omitted.into();
                object["trace"] = failure.trace.story();
            }
            object
        });
        let object = |spreads: &mut dyn Iterator<Item = (&str, &Spread)>| -> Map<_, _> {
            spreads.map(|(name, spread)| (name.into(), json!(spread))).collect()
        };
        json!({
            "verdict": word(self.verdict()),
            "properties": properties.collect::<Value>(),
            "seed": self.seed,
            "runs": self.runs,
            "events": self.events,
            "messages": self.messages,
            "messages_by_kind": object(&mut self.kinds.iter().map(|(kind, it)| (&**kind, it))),
            "undeliverable": self.undeliverable,
            "new_coordinator_ms": self.new_coordinator,
            "measures": object(&mut self.measures.iter().map(|(name, it)| (*name, it))),
            "runs_with_early_timeouts": self.runs_with_early_timeouts,
            "runs_with_timeouts_amid_traffic": self.runs_with_timeouts_amid_traffic,
            "slowest_round_trip_ms": millis(self.slowest_round_trip),
            "skipped_faults": self.skipped.keys().collect::<Vec<_>>(),
            "limit": self.limit(),
            "protocol": self.protocol,
            "scenario": self.scenario,
        })
        .serialize(serializer)
    }
}

/// Several protocols or sizes, side by side.
pub(crate) struct Sweep<'a>(pub &'a [Summary]);

impl Sweep<'_> {
    pub fn verdict(&self) -> Verdict {
        self.0.iter().map(Summary::verdict).max().unwrap_or(Verdict::Holds)
    }

    pub fn to_json(&self) -> Value {
        json!({ "verdict": word(self.verdict()), "sweep": self.0 })
    }
}

impl Display for Sweep<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let header = [
            "protocol",
            "verdict",
            "nodes",
            "runs",
            "messages",
            "99%",
            "ms to a new coordinator",
            "99%",
        ];
        let row = |summary: &Summary| {
            let cell = |spread: Option<Spread>, part: fn(Spread) -> f64| {
                spread.map_or("-".into(), |spread| figure(part(spread)))
            };
            [
                summary.protocol.clone(),
                word(summary.verdict()),
                summary.scenario.nodes.to_string(),
                summary.runs.to_string(),
                cell(summary.messages, |it| it.median),
                cell(summary.messages, |it| it.p99),
                cell(summary.new_coordinator, |it| it.median),
                cell(summary.new_coordinator, |it| it.p99),
            ]
        };
        let rows = [header.map(String::from)].into_iter().chain(self.0.iter().map(row));
        columns(f, 2, rows.collect())?;
        let mut told = Vec::new();
        for summary @ Summary { protocol, scenario, .. } in self.0 {
            let title = format!("\n{protocol}: {}", scenario.summary());
            if let Some(failure) = summary.failures.first().filter(|_| !told.contains(&protocol)) {
                told.push(protocol);
                write!(f, "{title}\n{failure}")?;
            }
            if summary.runs_with_early_timeouts > 0 {
                writeln!(f, "{title}")?;
                summary.write_timing(f)?;
            }
            summary.limit().map_or(Ok(()), |limit| writeln!(f, "{title}: {limit}"))?;
        }
        Ok(())
    }
}
