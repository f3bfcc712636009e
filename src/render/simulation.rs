//! Simulated runs as text and as JSON.

use crate::runtime::{Cutoff, Failure, Run, Spread, Summary};
use crate::text::{grouped, millis};
use crate::{Limit, Verdict};
use comfy_table::{CellAlignment, Row, Table, presets};
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use std::fmt::{self, Display, Formatter};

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
fn columns(
    f: &mut Formatter<'_>,
    left: usize,
    header: &[&str],
    rows: impl IntoIterator<Item: Into<Row>>,
) -> fmt::Result {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_row(header).add_rows(rows);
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
        let mut rows = vec![row("messages", messages)];
        rows.extend(self.kinds.iter().map(|(kind, spread)| row(&format!("  {kind}"), spread)));
        rows.extend(self.undeliverable.iter().map(|spread| row("of which undeliverable", spread)));
        rows.extend(self.new_coordinator.iter().map(|it| row("ms to a new coordinator", it)));
        rows.extend(self.measures.iter().map(|(name, spread)| row(name, spread)));
        writeln!(f)?;
        columns(f, 1, &["", "min", "median", "90%", "99%", "max"], rows)
    }

    fn write_timing(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.runs_with_early_timeouts, self.run_count()) {
            (0, _) => write!(f, "No wait for a peer ran out too early."),
            (runs, all) => write!(f, "A wait for a peer ran out too early in {runs} of {all}."),
        }?;
        let slowest = figure(millis(self.slowest_round_trip).ceil());
        writeln!(f, " A timeout over {slowest} ms outlasts every round trip.")?;
        if self.runs_with_timeouts_amid_traffic > 0 {
            let runs = counted(self.runs_with_timeouts_amid_traffic, "run");
            let timer = "a timer that the checker holds back until the network is quiet";
            writeln!(f, "In {runs}, {timer} fired amid traffic.")?;
        }
        Ok(())
    }

    fn run_count(&self) -> String {
        counted(self.runs, "run")
    }

    /// Why the last run was given up, if it was.
    fn limit(&self) -> Option<String> {
        let run @ Run { seed, .. } = self.cut_off.as_ref()?;
        let (cutoff, time) = (run.cutoff?, figure(millis(run.duration)));
        if let Cutoff::Unheeded(_) = cutoff {
            return Some(format!("{cutoff}, with seed {seed}"));
        }
        let commonest = run.sent.iter().max_by_key(|(_, count)| **count);
        let commonest = commonest.map(|(kind, _)| format!(", {kind} most often,"));
        let sent = counted(run.messages(), "message") + &commonest.unwrap_or_default();
        let verb = if run.in_flight == 1 { "was" } else { "were" };
        let left = format!("{} {verb} still in flight", grouped(&run.in_flight.into()));
        Some(format!(
            "{cutoff} at {time} ms with seed {seed}: the nodes had sent {sent} and {left}"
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
        if self.events == 0 && self.cut_off.is_none() {
            write!(f, "; {}", Limit::Idle)?;
        }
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
        json!({
            "verdict": word(self.verdict()),
            "properties": properties.collect::<Value>(),
            "seed": self.seed,
            "runs": self.runs,
            "events": self.events,
            "messages": self.messages,
            "messages_by_kind": object(&self.kinds),
            "undeliverable": self.undeliverable,
            "new_coordinator_ms": self.new_coordinator,
            "measures": object(&self.measures),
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

fn object(spreads: &IndexMap<impl AsRef<str>, Spread>) -> Value {
    spreads.iter().map(|(name, spread)| (name.as_ref(), json!(spread))).collect()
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
        let median_and_tail = |spread: Option<Spread>| {
            spread.map_or(["-"; 2].map(String::from), |it| [it.median, it.p99].map(figure))
        };
        let row = |summary @ Summary { protocol, scenario, runs, .. }: &Summary| {
            let (nodes, verdict) = (scenario.nodes.to_string(), word(summary.verdict()));
            let costs = [summary.messages, summary.new_coordinator].map(median_and_tail);
            [&[protocol.clone(), verdict, nodes, runs.to_string()], costs.as_flattened()].concat()
        };
        let costs = ["messages", "99%", "ms to a new coordinator", "99%"];
        let header = [["protocol", "verdict", "nodes", "runs"], costs].concat();
        columns(f, 2, &header, self.0.iter().map(row))?;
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
