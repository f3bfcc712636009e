//! What fits values to a picture.

use super::canvas::Point;

/// The lowest and highest corners of the box around `points`.
pub(super) fn bounds(points: impl Iterator<Item = Point>) -> Option<(Point, Point)> {
    points.map(|it| (it, it)).reduce(|all, one| (all.0.inf(&one.0), all.1.sup(&one.1)))
}

/// 1, 2 and 5 times each power of ten, upwards from the power at or below `value`.
pub(super) fn round_numbers(value: f64) -> impl Iterator<Item = f64> {
    let powers = (value.log10().floor() as i32).max(f64::MIN_10_EXP)..=f64::MAX_10_EXP;
    powers.flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)))
}
