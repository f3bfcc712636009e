//! What is known of a site's anchors and noise, and how surveyed nodes reveal it.

use super::globe::Place;
use super::noise::SavedNoise;
use super::survey::terrain;
use super::{Error, Measurements, Noise, PathLoss, Positions, Quantity, SignalSample};
use super::{distance, median};
use serde::{Deserialize, Deserializer, Serialize, de};
use std::collections::BTreeMap;

const FORMAT: u32 = 1;
/// The ratio of a Gaussian's standard deviation to its median absolute deviation.
const SIGMA_PER_DEVIATION: f64 = 1.4826;

/// Each anchor's range offset or path loss, and perhaps the noise. It can be stored with serde.
///
/// ```
/// use hustings::position::{Calibration, Solver, Survey};
/// use hustings::table::Table;
///
/// let table = |text: &str| Table::from_reader("a table", text.as_bytes());
/// let anchors = table("anchor,x,y\na,0,0\nb,8,0\nc,0,6\n")?.anchors()?.positions;
/// let log = table("node,a,b,c\npost,5.5,5,4.8\ntag,10.5,6,7.8\n")?.measurements(Some(&anchors))?;
/// let known = table("node,x,y\npost,4,3\n")?.positions()?;
///
/// let calibration = Calibration::fit(&log, &known, None, None)?;
/// let fixes = Survey::calibrated(&log, Solver::new(), &calibration)?.solve(1..2)?;
/// assert!((fixes[0].estimate().unwrap()[0] - 8.0).abs() < 1e-6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    #[serde(deserialize_with = "known_format")]
    format: u32,
    quantity: Quantity,
    noise: Option<SavedNoise>,
    anchors: BTreeMap<String, Correction>,
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        FORMAT => Ok(FORMAT),
        other => {
            Err(de::Error::custom(format!("this is format {other}, but only {FORMAT} can be read")))
        }
    }
}

/// How one anchor's readings give distances.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Correction {
    /// By how much its ranges are too long.
    Offset(f64),
    PathLoss(PathLoss),
}

impl Calibration {
    pub(super) fn new(
        table: &Measurements,
        corrections: &[Correction],
        noise: Option<Noise>,
    ) -> Self {
        Self {
            format: FORMAT,
            quantity: table.quantity,
            noise: noise.map(|noise| SavedNoise::new(noise, table.sigmas.is_some())),
            anchors: table
                .anchors
                .iter()
                .map(str::to_owned)
                .zip(corrections.iter().copied())
                .collect(),
        }
    }

    /// Fits each anchor's offset, or its [path loss](PathLoss::calibrate) with perhaps a given
    /// `exponent`, to the nodes that are `known`. `height` stands in where their positions lack the
    /// anchors' last coordinate.
    pub fn fit(
        table: &Measurements,
        known: &Positions,
        height: Option<f64>,
        exponent: Option<f64>,
    ) -> Result<Self, Error> {
        let links = links(table, known, height)?;
        if links.is_empty() {
            return Err(Error::NothingKnown);
        }
        let corrections: Vec<_> = if table.quantity == Quantity::Rssi {
            let samples: Vec<_> = links.iter().map(Link::as_signal).collect();
            let models = PathLoss::calibrate(table.anchors.len(), &samples, exponent);
            models.ok_or(Error::NoFall)?.into_iter().map(Correction::PathLoss).collect()
        } else {
            offsets(table, &links).into_iter().map(Correction::Offset).collect()
        };
        Ok(Self::new(table, &corrections, None))
    }

    /// Whether an anchor of this name is calibrated. Any other is taken to be a typical one.
    pub fn has_anchor(&self, name: &str) -> bool {
        self.anchors.contains_key(name)
    }

    /// Each of the table's anchors' corrections, and the noise.
    pub(super) fn apply_to(
        &self,
        table: &Measurements,
    ) -> Result<(Vec<Correction>, Option<Noise>), Error> {
        let is_signal = table.quantity == Quantity::Rssi;
        let fits =
            |correction: &Correction| matches!(correction, Correction::PathLoss(_)) == is_signal;
        let mut all: Vec<_> = self.anchors.values().copied().collect();
        if self.quantity != table.quantity
            || self.noise.is_some_and(|noise| noise.has_stated_sigmas != table.sigmas.is_some())
            || all.is_empty()
            || !all.iter().all(fits)
        {
            return Err(Error::OtherCalibration);
        }
        all.sort_by(|a, b| a.level().total_cmp(&b.level()));
        let of = |name| *self.anchors.get(name).unwrap_or(&all[all.len() / 2]);
        Ok((
            table.anchors.iter().map(of).collect(),
            self.noise.map(SavedNoise::restore).transpose()?,
        ))
    }
}

impl std::fmt::Display for Calibration {
    /// The span of the anchors' offsets or powers.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let levels = || self.anchors.values().map(Correction::level);
        let (low, high) = (levels().fold(f64::MAX, f64::min), levels().fold(f64::MIN, f64::max));
        match self.anchors.values().next() {
            Some(Correction::PathLoss(PathLoss { exponent, .. })) => {
                write!(f, "path loss exponent {exponent:.2}, power {low:.1} to {high:.1} dBm")
            }
            _ => write!(f, "range offsets {low:.3} to {high:.3}"),
        }
    }
}

impl Correction {
    fn level(&self) -> f64 {
        match *self {
            Self::Offset(level) | Self::PathLoss(PathLoss { power: level, .. }) => level,
        }
    }
}

/// A measurement over a known distance.
struct Link {
    node: usize,
    fix: usize,
    anchor: usize,
    distance: f64,
    value: f64,
}

impl Link {
    fn as_signal(&self) -> SignalSample {
        SignalSample { anchor: self.anchor, distance: self.distance, dbm: self.value }
    }
}

fn links(table: &Measurements, known: &Positions, height: Option<f64>) -> Result<Vec<Link>, Error> {
    let (wanted, given) = (table.axes.names(), known.axes.names());
    let missing = wanted.len().saturating_sub(given.len());
    if wanted.iter().zip(&given).any(|(a, b)| a != b) || missing > usize::from(height.is_some()) {
        return Err(Error::OtherAxes);
    }
    let mut links = Vec::new();
    for (index, name) in known.names.iter().enumerate() {
        let Some(node) = table.nodes.find(name) else { continue };
        let point: Vec<_> =
            known.point(index).iter().copied().chain(height).take(wanted.len()).collect();
        for (fix, row) in
            table.fixes_of(node).flat_map(|fix| table.rows_of(fix).map(move |row| (fix, row)))
        {
            let at = table.anchor_point(row);
            let distance = match terrain(&table.axes, None) {
                None => distance(&point, at),
                Some(terrain) => {
                    terrain.distance(&Place::from_degrees(&point), &Place::from_degrees(at))
                }
            };
            let anchor = table.anchor_of_row[row] as usize;
            links.push(Link { node, fix, anchor, distance, value: table.values[row] });
        }
    }
    Ok(links)
}

/// Each anchor's offset. Pseudoranges also have one for each fix, which is fitted in turns.
fn offsets(table: &Measurements, links: &[Link]) -> Vec<f64> {
    let has_clock = table.quantity == Quantity::Pseudorange;
    let mut offsets = vec![0.0; table.anchors.len()];
    for _ in 0..if has_clock { 5 } else { 1 } {
        let mut errors: Vec<BTreeMap<usize, Vec<f64>>> = vec![BTreeMap::new(); offsets.len()];
        for fix in links.chunk_by(|a, b| a.fix == b.fix) {
            let excess = fix.iter().map(|link| link.value - link.distance - offsets[link.anchor]);
            let clock = if has_clock { excess.sum::<f64>() / fix.len() as f64 } else { 0.0 };
            for link in fix {
                errors[link.anchor]
                    .entry(link.node)
                    .or_default()
                    .push(link.value - link.distance - clock);
            }
        }
        // All the readings of one node share the bias of its link, and count once.
        let by_node =
            |nodes: BTreeMap<_, Vec<f64>>| nodes.into_values().filter_map(middle).collect();
        offsets = drawn_together(&errors.into_iter().map(by_node).collect::<Vec<_>>());
    }
    offsets
}

/// The median, halfway between the two middle values if there are two.
fn middle(values: impl IntoIterator<Item = f64, IntoIter: Clone>) -> Option<f64> {
    let values = values.into_iter();
    Some(median(values.clone())?.midpoint(-median(values.map(|value| -value))?))
}

/// The median of each group, drawn towards the common one as far as its scatter leaves doubt.
fn drawn_together(groups: &[Vec<f64>]) -> Vec<f64> {
    let medians: Vec<_> = groups.iter().map(|group| middle(group.iter().copied())).collect();
    let common = middle(medians.iter().flatten().copied()).unwrap_or(0.0);
    let gaps =
        groups.iter().flat_map(|group| group.windows(2).map(|pair| (pair[0] - pair[1]).abs()));
    let noise = median(gaps).map_or(0.0, |gap| (gap * SIGMA_PER_DEVIATION).powi(2) / 2.0);
    let heard = || {
        medians
            .iter()
            .zip(groups)
            .filter_map(|(own, group)| Some(((*own)?, noise / group.len() as f64)))
    };
    let excess: f64 = heard().map(|(own, doubt)| (own - common).powi(2) - doubt).sum();
    let real = excess / heard().count() as f64;
    let drawn = |(own, group): (&Option<f64>, &Vec<f64>)| match own {
        Some(own) if real > 0.0 => {
            common + (own - common) * real / (real + noise / group.len() as f64)
        }
        _ => common,
    };
    medians.iter().zip(groups).map(drawn).collect()
}

impl SignalSample {
    /// The rows of `table` whose nodes are `known`, for [`PathLoss::calibrate`]. `height` stands
    /// in where the known positions lack the anchors' last coordinate.
    pub fn gather(
        table: &Measurements,
        known: &Positions,
        height: Option<f64>,
    ) -> Result<Vec<Self>, Error> {
        Ok(links(table, known, height)?.iter().map(Link::as_signal).collect())
    }
}
