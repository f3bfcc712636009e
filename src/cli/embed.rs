//! `hustings embed`.

use super::{Exit, input, output};
use crate::position::Embedding;
use crate::table::{Axes, RoundTrips, Table, Writer};
use anyhow::{Result, ensure};
use std::io::{self, Write};
use std::path::PathBuf;

/// How many groups, and how many nodes of each, a report names.
const NAMED: usize = 5;

const EXAMPLES: &str = "\
The latency between two nodes is the distance between their coordinates plus both heights.

Examples:
  hustings embed rtt.csv > positions.csv
  hustings embed rtt.csv --complete > filled.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Round-trip times, as from,to,rtt or as a matrix with node names across the top and down the
    /// side, or - for standard input. An empty cell or a zero is unmeasured
    #[arg(value_name = "RTT.csv")]
    round_trips: PathBuf,
    /// Write the matrix with its empty cells estimated, in place of coordinates
    #[arg(long)]
    complete: bool,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let times = input::read(&args.round_trips, Table::round_trips)?;
    let progress = output::progress("embedding", None);
    let longest = times.pairs().map(|pair| pair.2).reduce(f64::max);
    ensure!(longest.is_some(), "{}: no pair of nodes is measured", args.round_trips.display());
    let embedding = Embedding::fit(times.names.len(), times.pairs());
    drop(progress);

    // About six digits of the longest time, whatever its unit.
    let decimals = (5.0 - longest.unwrap_or(1.0).log10().floor()).clamp(3.0, 15.0) as u8;
    let mut writer = Writer::new(output::stdout());
    let write = if args.complete { write_matrix } else { write_coordinates };
    write(&mut writer, &times, &embedding, decimals)?;
    writer.finish()?;

    let groups = embedding.groups();
    if groups.len() == 1 {
        return Ok(Exit::Success);
    }
    output::note(format_args!(
        "the nodes form {} unconnected groups, and no latency between groups can be estimated:",
        groups.len()
    ));
    for (number, group) in (1..).zip(groups).take(NAMED) {
        let names: Vec<_> = group.iter().take(NAMED).map(|&node| &times.names[node]).collect();
        let more =
            if group.len() > NAMED { &format!(" and {} more", group.len() - NAMED) } else { "" };
        output::note(format_args!("  group {number}: {names:?}{more}"));
    }
    Ok(Exit::Failure)
}

fn write_coordinates(
    writer: &mut Writer<impl Write>,
    times: &RoundTrips,
    embedding: &Embedding,
    decimals: u8,
) -> io::Result<()> {
    let axes = Axes::cartesian(Embedding::DIMENSION);
    writer.header([&["node"], &axes.names()[..], &["height", "group"]].concat())?;
    for (node, name) in times.names.iter().enumerate() {
        writer.text(name)?;
        for &coordinate in embedding.point(node).iter().chain([&embedding.height(node)]) {
            writer.rounded(Some(coordinate), decimals)?;
        }
        writer.number(embedding.group_of(node) as f64 + 1.0)?;
        writer.end_row()?;
    }
    Ok(())
}

/// A measured cell stays as it was. An empty one takes the opposite direction, or else an estimate.
fn write_matrix(
    writer: &mut Writer<impl Write>,
    times: &RoundTrips,
    embedding: &Embedding,
    decimals: u8,
) -> io::Result<()> {
    writer.header(["node"].into_iter().chain(times.names.iter().map(String::as_str)))?;
    for (from, name) in times.names.iter().enumerate() {
        writer.text(name)?;
        for to in 0..times.names.len() {
            match times.get(from, to).or_else(|| times.get(to, from)) {
                Some(time) => writer.number(time)?,
                None => writer.rounded(embedding.latency(from, to), decimals)?,
            }
        }
        writer.end_row()?;
    }
    Ok(())
}
