//! The latency between any two nodes, measured or computed from positions.

/// The mean radius of the Earth, in kilometres.
const EARTH_RADIUS: f64 = 6371.0088;

/// Sums of squares and penalised totals stay finite below this.
const LARGEST_VALUE: f64 = 1e100;

/// The latency between every pair of nodes, which are numbered from 0.
///
/// It is the same in both directions, and 0 from a node to itself.
///
/// ```
/// use hustings::placement::Latencies;
///
/// let latencies = Latencies::from_points(2, vec![0.0, 0.0, 3.0, 4.0])?;
/// assert_eq!(latencies.between(0, 1), 5.0);
/// # Ok::<(), hustings::placement::LatencyError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Latencies {
    nodes: usize,
    /// Of the space that `coordinates` are in; 0 for a matrix.
    dimension: usize,
    coordinates: Vec<f64>,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Matrix(Vec<f64>),
    Euclidean,
    WithHeights(Vec<f64>),
    /// The coordinates lie on the unit sphere.
    Globe,
}

/// Why some numbers do not describe latencies.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
pub enum LatencyError {
    /// There are no nodes, or the values do not divide evenly among them.
    #[error("expected one or more nodes, with the same number of values for each")]
    Shape,
    /// A value of this node is not a number, or is one that it cannot be.
    #[error("node {0} has a value out of range")]
    OutOfRange(usize),
    /// Nothing says how far apart these two nodes are.
    #[error("nodes {0} and {1} measured neither each other nor a common third node")]
    Unmeasured(usize, usize),
}

impl Latencies {
    /// Euclidean distances. `coordinates` holds `dimension` values for each node in turn.
    pub fn from_points(dimension: usize, coordinates: Vec<f64>) -> Result<Self, LatencyError> {
        if coordinates.is_empty() || !coordinates.len().is_multiple_of(dimension) {
            return Err(LatencyError::Shape);
        }
        if let Some(at) = coordinates.iter().position(|value| !is_length(value.abs())) {
            return Err(LatencyError::OutOfRange(at / dimension));
        }
        let nodes = coordinates.len() / dimension;
        Ok(Self { nodes, dimension, coordinates, kind: Kind::Euclidean })
    }

    /// Network coordinates: the Euclidean distance plus the heights of both nodes.
    pub fn from_points_with_heights(
        dimension: usize,
        coordinates: Vec<f64>,
        heights: Vec<f64>,
    ) -> Result<Self, LatencyError> {
        let points = Self::from_points(dimension, coordinates)?;
        if heights.len() != points.nodes {
            return Err(LatencyError::Shape);
        }
        match heights.iter().position(|&height| !is_length(height)) {
            Some(node) => Err(LatencyError::OutOfRange(node)),
            None => Ok(Self { kind: Kind::WithHeights(heights), ..points }),
        }
    }

    /// Great-circle distances in kilometres, from `[latitude, longitude]` in degrees.
    pub fn from_geographic(
        places: impl IntoIterator<Item = [f64; 2]>,
    ) -> Result<Self, LatencyError> {
        let mut coordinates = Vec::new();
        for (node, [latitude, longitude]) in places.into_iter().enumerate() {
            if !(-90.0..=90.0).contains(&latitude) {
                return Err(LatencyError::OutOfRange(node));
            }
            let (up, across) = latitude.to_radians().sin_cos();
            let (east, ahead) = longitude.to_radians().sin_cos();
            coordinates.extend([across * ahead, across * east, up]);
        }
        Ok(Self { kind: Kind::Globe, ..Self::from_points(3, coordinates)? })
    }

    /// Measured latencies, where `measured(from, to)` is `None` for a gap.
    ///
    /// A pair gets the mean of the directions measured. A pair measured in neither direction gets
    /// its fastest relay through one other node.
    pub fn from_matrix(
        nodes: usize,
        measured: impl Fn(usize, usize) -> Option<f64>,
    ) -> Result<Self, LatencyError> {
        if nodes == 0 {
            return Err(LatencyError::Shape);
        }
        let checked = |from, to| match measured(from, to) {
            Some(latency) if !is_length(latency) => Err(LatencyError::OutOfRange(from)),
            latency => Ok(latency),
        };
        let mut cells = vec![0.0; nodes * nodes];
        for a in 0..nodes {
            for b in 0..a {
                let latency = match (checked(a, b)?, checked(b, a)?) {
                    (Some(there), Some(back)) => there.midpoint(back),
                    (there, back) => there.or(back).unwrap_or(f64::INFINITY),
                };
                // Costs are ordered by their bits, which -0.0 would upset.
                cells[a * nodes + b] = latency.abs();
                cells[b * nodes + a] = latency.abs();
            }
        }
        relay_gaps(nodes, &mut cells)?;
        Ok(Self { nodes, dimension: 0, coordinates: Vec::new(), kind: Kind::Matrix(cells) })
    }

    /// How many nodes there are: at least one.
    pub fn nodes(&self) -> usize {
        self.nodes
    }

    /// The latency between two nodes.
    ///
    /// # Panics
    ///
    /// If either is not a node.
    #[inline]
    pub fn between(&self, a: usize, b: usize) -> f64 {
        assert!(a.max(b) < self.nodes, "there are only {} nodes", self.nodes);
        let mut between = 0.0;
        self.visit(a, [b], |_, latency| between = latency);
        between
    }

    /// Passes each of `nodes` and its latency from `origin` to `visit`. Deciding on the formula
    /// once, outside the loop, is what makes this quick.
    #[inline(always)]
    pub(super) fn visit(
        &self,
        origin: usize,
        nodes: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        let (nodes, from) = (nodes.into_iter(), self.point(origin));
        let distance = |node| squared_distance(from, self.point(node)).sqrt();
        match &self.kind {
            Kind::Matrix(cells) => {
                let row = &cells[origin * self.nodes..][..self.nodes];
                nodes.for_each(|node| visit(node, row[node]));
            }
            Kind::Euclidean if self.dimension == 2 => {
                let (points, _) = self.coordinates.as_chunks::<2>();
                let from = points[origin];
                nodes.for_each(|node| visit(node, squared_distance(&from, &points[node]).sqrt()));
            }
            Kind::Euclidean => nodes.for_each(|node| visit(node, distance(node))),
            Kind::WithHeights(heights) => nodes.for_each(|node| {
                let access = if node == origin { 0.0 } else { heights[origin] + heights[node] };
                visit(node, distance(node) + access);
            }),
            Kind::Globe => nodes.for_each(|node| visit(node, arc(distance(node)))),
        }
    }

    /// Whether the triangle inequality is sure to hold.
    pub(super) fn is_metric(&self) -> bool {
        self.dimension > 0
    }

    pub(super) fn dimension(&self) -> usize {
        self.dimension
    }

    #[inline]
    pub(super) fn point(&self, node: usize) -> &[f64] {
        &self.coordinates[node * self.dimension..][..self.dimension]
    }

    #[inline]
    pub(super) fn height(&self, node: usize) -> f64 {
        if let Kind::WithHeights(heights) = &self.kind { heights[node] } else { 0.0 }
    }

    /// No more than the latency, without heights, of points this far apart in a straight line.
    #[inline]
    pub(super) fn at_least(&self, distance: f64) -> f64 {
        if matches!(self.kind, Kind::Globe) { distance * EARTH_RADIUS } else { distance }
    }
}

fn is_length(value: f64) -> bool {
    (0.0..=LARGEST_VALUE).contains(&value)
}

fn arc(chord: f64) -> f64 {
    2.0 * EARTH_RADIUS * (chord / 2.0).min(1.0).asin()
}

#[inline]
pub(super) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b))
}

/// Replaces each infinite cell with the fastest path over two measured links.
fn relay_gaps(nodes: usize, cells: &mut [f64]) -> Result<(), LatencyError> {
    let mut filled = Vec::new();
    for (a, from_a) in cells.chunks(nodes).enumerate() {
        let gaps: Vec<usize> = (0..a).filter(|&b| from_a[b].is_infinite()).collect();
        if gaps.is_empty() {
            continue;
        }
        let links: Vec<_> = from_a.iter().enumerate().filter(|link| link.1.is_finite()).collect();
        for b in gaps {
            let from_b = &cells[b * nodes..][..nodes];
            let relays = links.iter().map(|&(relay, first)| first + from_b[relay]);
            match relays.fold(f64::INFINITY, f64::min) {
                f64::INFINITY => return Err(LatencyError::Unmeasured(b, a)),
                latency => filled.push((a, b, latency)),
            }
        }
    }
    for (a, b, latency) in filled {
        cells[a * nodes + b] = latency;
        cells[b * nodes + a] = latency;
    }
    Ok(())
}
