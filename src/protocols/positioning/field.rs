//! The space that the nodes stand in, and how well they can measure it.

use super::Length;
use crate::position::MAX_DIMENSION;
use crate::protocols::ids;
use crate::protocols::sites::{Rows, Sites, bad_param, length};
use crate::{Error, Scenario};
use nalgebra::DVectorView;
use ordered_float::OrderedFloat;
use serde::Deserialize;
use stateright::actor::Id;
use std::sync::OnceLock;

/// Round-trip times fit no space exactly, so a fix from them wants many landmarks.
const RTT_LANDMARKS: usize = 16;
/// Detours make a round-trip time differ from the distance by about this share of it.
const RTT_DETOUR: f64 = 0.2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Params {
    positions: Option<Rows>,
    rtt: Option<Rows>,
    dimension: Option<usize>,
    landmarks: Option<usize>,
    reach: Option<f64>,
    max_hops: Option<u8>,
    noise: Option<Vec<f64>>,
    resolution: Option<f64>,
    tolerance: Option<f64>,
}

/// The settings that all nodes share.
#[derive(Debug)]
pub(super) struct Field {
    pub sites: Sites,
    pub dimension: usize,
    /// The position of each landmark. They are the first nodes.
    pub survey: Rows,
    /// Nodes that are farther apart do not hear each other.
    pub reach: Option<f64>,
    pub max_hops: u8,
    /// Each measurement is off by one of these.
    pub noise: Vec<Length>,
    /// Infinite if there is none.
    pub tolerance: f64,
    /// A node takes no fix that may be off by more than this. Round-trip times allow no such promise.
    pub precision: Option<f64>,
    pub resolution: f64,
    /// The error to expect of a distance to a landmark.
    pub sigma: f64,
    /// The error to expect as a share of the distance, where that is larger.
    pub detour: f64,
    /// The fewest readings that a node tries to solve.
    pub least_readings: usize,
    /// How many nodes may crash.
    pub crashes: u32,
    pub landmarks_suffice: OnceLock<bool>,
}

/// Round-trip times come with no true positions, and so with no default tolerance.
pub(super) fn has_tolerance(scenario: &Scenario) -> bool {
    scenario.params.contains_key("tolerance") || !scenario.params.contains_key("rtt")
}

/// The default map: a circle, stepped round by the golden angle so that any few nodes are well
/// apart and no three are in line.
fn on_circle(node: usize, dimension: usize) -> Vec<f64> {
    let (sin, cos) = (137.507_764 * node as f64).to_radians().sin_cos();
    [cos, sin].iter().take(dimension).map(|share| (1000.0 * share).round() + 0.0).collect()
}

impl Field {
    pub fn new(scenario: &Scenario) -> Result<Self, Error> {
        let params: Params = scenario.params()?;
        let nodes = scenario.nodes;
        let given = params.positions.as_ref().and_then(|rows| rows.first()).map(Vec::len);
        // Fewer than four nodes cannot find anything in a plane.
        let dimension = params.dimension.or(given).unwrap_or(if nodes < 4 { 1 } else { 2 });
        if !(1..=MAX_DIMENSION).contains(&dimension) {
            return Err(bad_param(format!(
                "positions have {dimension} coordinates, but must have 1 to {MAX_DIMENSION}"
            )));
        }
        let is_rtt = params.rtt.is_some();
        let default = |node| on_circle(node, dimension);
        let sites = Sites::from_params(nodes, params.positions, params.rtt, default)?;
        let axes = sites.position(Id::from(0)).map(<[f64]>::len);
        if let Some(axes) = axes.filter(|&axes| axes != dimension) {
            return Err(bad_param(format!(
                "`dimension` is {dimension}, but the positions have {axes} coordinates"
            )));
        }

        // By default the landmarks outlast the faults, so no node has to rely on another's fix.
        let misses = [scenario.crashes, scenario.losses, scenario.early_timeouts];
        let misses: usize = misses.into_iter().map(|budget| nodes.min(budget as usize)).sum();
        let enough =
            if is_rtt { RTT_LANDMARKS.max(dimension + 2) } else { dimension + 1 + misses.max(1) };
        let landmarks = params.landmarks.unwrap_or(enough.min(nodes - 1).max(1));
        if !(1..=nodes).contains(&landmarks) {
            return Err(bad_param(format!(
                "`landmarks` is {landmarks}, but must be from 1 to the number of nodes, {nodes}"
            )));
        }
        let (survey, misfit) = survey(&sites, landmarks, dimension)?;
        let least_readings = if is_rtt { landmarks * 3 / 4 } else { 1 };

        let noise = params.noise.unwrap_or(if is_rtt { vec![0.0] } else { vec![-1.0, 1.0] });
        if noise.is_empty() || !noise.iter().all(|error| error.abs() <= 1e15) {
            return Err(bad_param("`noise` must list one or more errors, none beyond 1e15"));
        }
        let loudest = noise.iter().fold(0.0, |loudest, error| error.abs().max(loudest));
        let resolution = length("resolution", params.resolution)?.unwrap_or(1.0);
        if resolution < 1e-9 {
            return Err(bad_param("`resolution` must be at least 1e-9"));
        }
        let precision = 10.0 * (loudest + resolution);
        let tolerance = if has_tolerance(scenario) {
            length("tolerance", params.tolerance)?.unwrap_or(precision)
        } else if scenario.properties.iter().any(|asked| asked == "accurate") {
            return Err(bad_param("with `rtt`, the property `accurate` needs `tolerance`"));
        } else {
            f64::INFINITY
        };
        if params.max_hops == Some(0) {
            return Err(bad_param("`max-hops` must be at least 1"));
        }
        Ok(Self {
            sites,
            dimension,
            survey,
            reach: length("reach", params.reach)?,
            max_hops: params.max_hops.unwrap_or(2),
            noise: noise.into_iter().map(OrderedFloat).collect(),
            tolerance,
            precision: (!is_rtt).then_some(precision),
            resolution,
            sigma: (loudest + misfit).max(resolution),
            detour: if is_rtt { RTT_DETOUR } else { 0.0 },
            least_readings,
            crashes: scenario.crashes,
            landmarks_suffice: OnceLock::new(),
        })
    }

    pub fn hears(&self, a: Id, b: Id) -> bool {
        a != b && self.reach.is_none_or(|reach| self.sites.between(a, b) <= reach)
    }

    /// The nodes that `id` can probe, from id `first` up.
    pub fn in_reach(&self, id: Id, first: usize) -> impl Iterator<Item = Id> {
        ids(first..self.sites.nodes()).filter(move |&peer| self.hears(id, peer))
    }

    /// Whether there are `dimension + 1` among `anchors` that really lie in no one hyperplane.
    pub fn are_independent(&self, anchors: &[Id]) -> bool {
        anchors.len() > self.dimension && self.sites.layout(anchors).ncols() >= self.dimension
    }

    /// How far `position` is from where `id` really is. If only round-trip times are known, that is
    /// the root mean square of the errors in the times that it implies to the landmarks.
    pub fn error(&self, id: Id, position: &[f64]) -> f64 {
        if let Some(truth) = self.sites.position(id) {
            return distance(position, truth);
        }
        misfit(&self.sites, &self.survey, id, position)
    }
}

/// The landmarks' positions, and the root mean square error of the distances between them.
fn survey(sites: &Sites, landmarks: usize, dimension: usize) -> Result<(Rows, f64), Error> {
    let ids: Vec<_> = ids(0..landmarks).collect();
    if let Some(survey) = ids.iter().map(|&id| Some(sites.position(id)?.to_vec())).collect() {
        return Ok((survey, 0.0));
    }
    let layout = sites.layout(&ids);
    if layout.ncols() < dimension {
        return Err(bad_param(format!(
            "`dimension` is {dimension}, but the times between the {landmarks} landmarks span only {}",
            layout.ncols()
        )));
    }
    let rounded = layout.columns(0, dimension).map(|coordinate| (coordinate * 1e3).round() / 1e3);
    let survey: Rows = rounded.row_iter().map(|row| row.iter().copied().collect()).collect();
    let errors =
        ids.iter().zip(&survey).map(|(&id, position)| misfit(sites, &survey, id, position));
    let error = root_mean_square(errors);
    Ok((survey, error))
}

fn misfit(sites: &Sites, survey: &Rows, id: Id, position: &[f64]) -> f64 {
    let landmarks = survey.iter().enumerate();
    root_mean_square(
        landmarks.map(|(other, at)| distance(position, at) - sites.between(id, other.into())),
    )
}

fn root_mean_square(errors: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = errors.len() as f64;
    (errors.map(|error| error * error).sum::<f64>() / count).sqrt()
}

pub(super) fn distance(a: &[f64], b: &[f64]) -> f64 {
    DVectorView::from(a).metric_distance(&DVectorView::from(b))
}
