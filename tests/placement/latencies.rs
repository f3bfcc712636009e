//! What a latency is, for each kind of input.

use hustings::placement::{Latencies, LatencyError};

#[test]
fn a_matrix_is_averaged_and_its_gaps_are_relayed() {
    let cells = [[None, Some(10.0), None], [Some(20.0), Some(7.0), None], [None, Some(4.0), None]];
    let network = Latencies::from_matrix(3, |from, to| cells[from][to]).unwrap();
    let pairs = [(0, 1), (1, 0), (1, 2), (0, 2), (1, 1)];
    assert_eq!(pairs.map(|(a, b)| network.between(a, b)), [15.0, 15.0, 4.0, 19.0, 0.0]);
}

#[test]
fn a_gap_without_a_relay_is_named() {
    let chain = Latencies::from_matrix(4, |from, to| (from + 1 == to).then_some(1.0));
    assert_eq!(chain, Err(LatencyError::Unmeasured(0, 3)));
}

#[test]
fn heights_count_between_distinct_nodes() {
    let network = Latencies::from_points_with_heights(1, vec![0.0, 10.0], vec![1.0, 2.0]).unwrap();
    assert_eq!((network.between(0, 1), network.between(1, 1)), (13.0, 0.0));
}

#[test]
fn geographic_distance_is_in_kilometres_and_crosses_the_date_line() {
    let network = Latencies::from_geographic([[0.0, 179.5], [0.0, -179.5], [90.0, 0.0]]).unwrap();
    assert!((network.between(0, 1) - 111.195).abs() < 1e-3);
    assert!((network.between(0, 2) - 10_007.557).abs() < 1e-3);
}

#[test]
fn numbers_that_are_no_latencies_are_refused() {
    use LatencyError::{OutOfRange, Shape};
    assert_eq!(Latencies::from_points(2, vec![]), Err(Shape));
    assert_eq!(Latencies::from_points(0, vec![1.0]), Err(Shape));
    assert_eq!(Latencies::from_points(2, vec![1.0; 3]), Err(Shape));
    assert_eq!(Latencies::from_points(1, vec![0.0, f64::NAN]), Err(OutOfRange(1)));
    assert_eq!(Latencies::from_points(1, vec![1e200]), Err(OutOfRange(0)));
    assert_eq!(Latencies::from_points_with_heights(1, vec![0.0], vec![-1.0]), Err(OutOfRange(0)));
    assert_eq!(Latencies::from_geographic([[91.0, 0.0]]), Err(OutOfRange(0)));
    assert_eq!(Latencies::from_matrix(2, |_, _| Some(-1.0)), Err(OutOfRange(1)));
}
