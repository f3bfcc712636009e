//! The arguments of `hustings locate`.

use crate::position::{Bounds, Quantity, Side};
use crate::table::Unit;
use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Measurements have the columns node, anchor and one of range, pseudorange and rssi, or else node and
a column for each anchor. They may have time and sigma too.
Anchors have anchor and x,y[,z,...] or lat,lon[,alt].

Examples:
  hustings locate ranges.csv --anchors anchors.csv --plot fixes.svg
  hustings locate walk.csv --anchors anchors.csv --unit mm --track --bounds 0,0,20,15
  hustings locate rssi.csv --anchors anchors.csv --height 1.2 --known surveyed.csv";

const SIDES: [(&str, Side); 2] = [("below", Side::Below), ("above", Side::Above)];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(in crate::cli) struct Args {
    /// The measurements, or - for standard input
    #[arg(value_name = "MEASUREMENTS.csv")]
    pub measurements: PathBuf,
    /// Where the anchors are, unless each measurement gives its anchor's coordinates
    #[arg(long, value_name = "ANCHORS.csv")]
    pub anchors: Option<PathBuf>,
    /// The last coordinate of every node, if it is known
    #[arg(long, value_name = "Z", value_parser = finite)]
    pub height: Option<f64>,
    /// Which side of level anchors the nodes are on
    #[arg(long, conflicts_with = "height", value_parser = one_of(SIDES))]
    pub side: Option<Side>,
    /// The site that nodes cannot leave; on the globe, X is longitude
    #[arg(long, value_name = "XMIN,YMIN,XMAX,YMAX", value_parser = corners, allow_hyphen_values = true)]
    pub bounds: Option<[[f64; 2]; 2]>,
    /// Follow each node through time, and smooth its fixes
    #[arg(long)]
    pub track: bool,
    /// The standard deviation of a measurement [default: the sigma column, or learned]
    #[arg(long, value_name = "S", value_parser = positive)]
    pub sigma: Option<f64>,
    /// Fit every measurement, and reject no outliers
    #[arg(long)]
    pub least_squares: bool,
    /// Write a JSON array, with covariances, in place of CSV
    #[arg(long)]
    pub json: bool,
    /// Also draw the anchors, fixes and error ellipses
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// The unit of the ranges and their sigmas, where coordinates are metres
    #[arg(long, value_parser = one_of(Unit::ALL), help_heading = "Reading the log")]
    pub unit: Option<Unit>,
    /// What to read from a log of several quantities, or with a column for each anchor
    #[arg(long, value_parser = one_of(Quantity::ALL.map(|it| (it.name(), it))), help_heading = "Reading the log")]
    pub quantity: Option<Quantity>,
    /// How long the readings of one fix take [default: one round of the anchors]
    #[arg(long, value_name = "SECONDS", value_parser = positive, help_heading = "Reading the log")]
    pub epoch: Option<f64>,
    /// Surveyed positions of some nodes, which give each anchor's range offset or path loss
    #[arg(long, value_name = "POSITIONS.csv", help_heading = "Calibration")]
    pub known: Option<PathBuf>,
    /// The strength at one metre [default: the anchors' power column]
    #[arg(long, value_name = "DBM", value_parser = finite, conflicts_with = "known", help_heading = "Calibration")]
    pub power: Option<f64>,
    /// The path-loss exponent, 2 in free space [default: the anchors' exponent column]
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Calibration")]
    pub exponent: Option<f64>,
    /// Save the noise and each anchor's offset or path loss
    #[arg(long, value_name = "FILE.json", help_heading = "Calibration")]
    pub save_calibration: Option<PathBuf>,
    /// Use a saved calibration, and learn nothing from these measurements
    #[arg(long, value_name = "FILE.json", conflicts_with_all = ["known", "power", "exponent", "sigma"], help_heading = "Calibration")]
    pub calibration: Option<PathBuf>,
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.map(|choice| choice.0)).map(move |name| {
        choices.iter().find(|choice| choice.0 == name).expect("clap has checked the name").1
    })
}

fn finite(text: &str) -> Result<f64> {
    Some(text.parse::<f64>()?).filter(|number| number.abs() <= 1e30).context("it must be finite")
}

fn positive(text: &str) -> Result<f64> {
    Some(finite(text)?).filter(|&number| number > 0.0).context("it must be positive")
}

fn corners(text: &str) -> Result<[[f64; 2]; 2]> {
    let numbers: Vec<_> =
        text.split(',').map(|number| finite(number.trim())).collect::<Result<_>>()?;
    let [west, south, east, north] = numbers.try_into().ok().context("it takes four numbers")?;
    Bounds::new([west, south], [east, north])?;
    Ok([[west, south], [east, north]])
}
