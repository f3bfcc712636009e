//! How far apart the nodes really are: the ground truth of the protocols that have a map.

use crate::placement::Latencies;
use crate::{Error, Scenario};
use nalgebra::DMatrix;
use stateright::actor::Id;

/// Rows of numbers, as the params `positions` and `rtt` give them.
pub(super) type Rows = Vec<Vec<f64>>;

/// A direction with less than this share of the largest variance is only rounding.
const FLAT: f64 = 1e-12;

/// The distances between all nodes, and their true positions if they have any.
#[derive(Debug)]
pub(super) struct Sites {
    latencies: Latencies,
    positions: Option<Rows>,
}

impl Sites {
    /// Reads the params `positions` and `rtt`. With neither, node `i` stands at `default(i)`.
    pub fn from_params(
        nodes: usize,
        positions: Option<Rows>,
        rtt: Option<Rows>,
        default: impl FnMut(usize) -> Vec<f64>,
    ) -> Result<Self, Error> {
        match (positions, rtt) {
            (Some(_), Some(_)) => Err(bad_param("give `positions` or `rtt`, but not both")),
            (None, Some(rtt)) => {
                check_shape("rtt", &rtt, nodes, nodes)?;
                let measured = |a: usize, b: usize| Some(rtt[a][b]).filter(|cell| !cell.is_nan());
                let latencies = Latencies::from_matrix(nodes, measured)
                    .map_err(|error| bad_param(format!("in `rtt`, {error}")))?;
                Ok(Self { latencies, positions: None })
            }
            (positions, None) => {
                let positions = positions.unwrap_or_else(|| (0..nodes).map(default).collect());
                let dimension = positions.first().map_or(0, Vec::len).max(1);
                check_shape("positions", &positions, nodes, dimension)?;
                let latencies = Latencies::from_points(dimension, positions.concat())
                    .map_err(|error| bad_param(format!("in `positions`, {error}")))?;
                Ok(Self { latencies, positions: Some(positions) })
            }
        }
    }

    pub fn nodes(&self) -> usize {
        self.latencies.nodes()
    }

    pub fn between(&self, a: Id, b: Id) -> f64 {
        self.latencies.between(a.into(), b.into())
    }

    /// `None` if only round-trip times are known.
    pub fn position(&self, id: Id) -> Option<&[f64]> {
        Some(&self.positions.as_ref()?[usize::from(id)])
    }

    /// The distances among `ids`, which are numbered from 0 in their order. There must be some.
    pub fn among(&self, ids: &[Id]) -> Latencies {
        let positions: Option<Vec<_>> = ids.iter().map(|&id| self.position(id)).collect();
        match positions {
            Some(positions) => Latencies::from_points(positions[0].len(), positions.concat()),
            None => Latencies::from_matrix(ids.len(), |a, b| Some(self.between(ids[a], ids[b]))),
        }
        .expect("a part of valid latencies is valid")
    }

    /// Coordinates that reproduce the distances among `ids`, by classical multidimensional scaling.
    /// There is a row for each node and a column for each direction that they span, widest first.
    pub fn layout(&self, ids: &[Id]) -> DMatrix<f64> {
        let count = ids.len();
        let squares = DMatrix::from_fn(count, count, |a, b| self.between(ids[a], ids[b]).powi(2));
        let (means, mean) = (squares.column_mean(), squares.mean());
        let products =
            squares.map_with_location(|a, b, it| (means[a] + means[b] - mean - it) / 2.0);
        let eigen = products.symmetric_eigen();
        let (variances, floor) = (&eigen.eigenvalues, FLAT * eigen.eigenvalues.max());
        let mut axes: Vec<_> = (0..count).filter(|&axis| variances[axis] > floor).collect();
        axes.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
        DMatrix::from_fn(count, axes.len(), |node, axis| {
            eigen.eigenvectors[(node, axes[axis])] * variances[axes[axis]].sqrt()
        })
    }
}

/// Takes a simulation's round-trip times for the map, unless the params give another.
pub(super) fn map_from_round_trips(scenario: &mut Scenario, round_trips: &dyn Fn() -> Rows) {
    if !scenario.params.contains_key("positions") {
        scenario.params.entry("rtt").or_insert_with(|| round_trips().into());
    }
}

/// Where a position is drawn: at its first two coordinates.
pub(super) fn on_map(position: &[f64]) -> [f64; 2] {
    [0, 1].map(|axis| position.get(axis).copied().unwrap_or(0.0))
}

pub(super) fn bad_param(problem: impl std::fmt::Display) -> Error {
    Error::new(format!("in params: {problem}"))
}

/// Checks a param that is a length, if it was given.
pub(super) fn length(key: &str, value: Option<f64>) -> Result<Option<f64>, Error> {
    match value {
        Some(value) if !(0.0..=1e15).contains(&value) => {
            Err(bad_param(format!("`{key}` is {value}, but must be from 0 to 1e15")))
        }
        _ => Ok(value),
    }
}

fn check_shape(key: &str, rows: &Rows, nodes: usize, width: usize) -> Result<(), Error> {
    if rows.len() != nodes {
        return Err(bad_param(format!("`{key}` has {} rows, but nodes is {nodes}", rows.len())));
    }
    match rows.iter().map(Vec::len).enumerate().find(|&(_, numbers)| numbers != width) {
        Some((node, numbers)) => Err(bad_param(format!(
            "in `{key}`, node {node} has {numbers} numbers, but must have {width}"
        ))),
        None => Ok(()),
    }
}
