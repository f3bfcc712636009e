//! `hustings locate` on a million fixes, beside merely parsing the same file with the `csv` crate.

#[path = "../tests/position/synthetic.rs"]
mod synthetic;

use anyhow::{Result, ensure};
use hustings::table::Table;
use rand::{RngExt, SeedableRng};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use synthetic::{distance, gaussian, quantile};

const FIXES: usize = 1_000_000;
const ROUNDS: usize = 5;

/// Writes ranges with 0.1 m of noise to the corners of a cube of 100 m, and returns the truth. The
/// anchors' coordinates go in each row, or else in a table of their own.
fn write_tables(folder: &Path, dimension: usize, is_inline: bool) -> Result<Vec<Vec<f64>>> {
    let corner =
        |number: usize| (0..dimension).map(|axis| (number >> axis & 1) as f64 * 100.0).collect();
    let anchors: Vec<Vec<f64>> = (0..1 << dimension).map(corner).collect();
    let cells: Vec<String> =
        anchors.iter().map(|anchor| anchor.iter().map(|x| format!(",{x:.3}")).collect()).collect();
    let axes = &",x,y,z"[..2 * dimension];
    let rows: String =
        cells.iter().enumerate().map(|(number, cells)| format!("a{number}{cells}\n")).collect();
    std::fs::write(folder.join("anchors.csv"), format!("anchor{axes}\n{rows}"))?;

    let mut file = BufWriter::new(File::create(folder.join("ranges.csv"))?);
    writeln!(file, "node,anchor,range{}", if is_inline { axes } else { "" })?;
    let (mut random, mut truth) = (rand_pcg::Pcg64::seed_from_u64(1), Vec::new());
    for node in 0..FIXES {
        truth.push((0..dimension).map(|_| random.random_range(0.0..100.0)).collect::<Vec<_>>());
        for (number, anchor) in anchors.iter().enumerate() {
            let range = distance(anchor, &truth[node]) + 0.1 * gaussian(&mut random);
            writeln!(
                file,
                "n{node},a{number},{range:.3}{}",
                if is_inline { &cells[number] } else { "" }
            )?;
        }
    }
    file.flush()?;
    Ok(truth)
}

/// Splits every row and converts every number, and keeps nothing.
fn parse(path: &Path) -> Result<()> {
    let (mut reader, mut row, mut sum) =
        (csv::Reader::from_path(path)?, csv::StringRecord::new(), 0.0);
    while reader.read_record(&mut row)? {
        sum += row.iter().skip(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    }
    ensure!(sum > 0.0, "the file has no ranges");
    Ok(())
}

fn locate(folder: &Path, is_inline: bool, threads: &str, output: Stdio) -> Result<()> {
    let status = Command::new(env!("CARGO_BIN_EXE_hustings"))
        .args(["locate", "ranges.csv"])
        .args(if is_inline { &[][..] } else { &["--anchors", "anchors.csv"] })
        .env("RAYON_NUM_THREADS", threads)
        .current_dir(folder)
        .stdout(output)
        .stderr(Stdio::null())
        .status()?;
    ensure!(status.success(), "locate ended with {status}");
    Ok(())
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (folder, ranges) = (folder.path(), &folder.path().join("ranges.csv"));
    println!(
        "Seconds for {FIXES} fixes, the best of {ROUNDS}, and the speed as a share of parsing."
    );
    println!("{:28} parsing   two threads    one thread  median error", "");
    for (dimension, is_inline) in [(2, false), (2, true), (3, false)] {
        let truth = write_tables(folder, dimension, is_inline)?;
        locate(folder, is_inline, "2", File::create(folder.join("fixes.csv"))?.into())?;
        let fixes = Table::read(folder.join("fixes.csv"))?.positions()?;
        let error = quantile((0..FIXES).map(|node| distance(fixes.point(node), &truth[node])), 0.5);
        ensure!(error < 0.11, "the median error is {error} m");

        let mut best = [f64::INFINITY; 3];
        for turn in (0..3).cycle().take(3 * ROUNDS) {
            let start = Instant::now();
            match turn {
                0 => parse(ranges)?,
                _ => locate(folder, is_inline, if turn == 1 { "2" } else { "1" }, Stdio::null())?,
            }
            best[turn] = best[turn].min(start.elapsed().as_secs_f64());
        }
        let name = format!(
            "{dimension}D, {} anchors{}",
            1 << dimension,
            if is_inline { " in each row" } else { "" }
        );
        let [two, one] =
            [1, 2].map(|turn| format!("{:8.2} {:4.2}", best[turn], best[0] / best[turn]));
        println!("{name:28} {:7.2} {two} {one} {error:11.3} m", best[0]);
    }
    Ok(())
}
