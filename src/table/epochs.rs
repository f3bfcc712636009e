//! Which readings of one node belong to one fix.

use rustc_hash::{FxHashMap, FxHashSet};

/// An instant with this many anchors was meant as a fix.
const SIMULTANEOUS: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) seconds: f64,
    pub(super) anchor: u32,
}

/// The number of readings in each epoch. `readings` ascend in time. An epoch lasts for `length`
/// if that is given, or else is one instant or one round of the anchors, as the readings suggest.
pub(super) fn epoch_sizes(readings: &[Reading], length: Option<f64>) -> Vec<usize> {
    let instants = || readings.chunk_by(|a, b| a.seconds == b.seconds);
    let is_fix = |instant: &&[Reading]| {
        instant.len() >= SIMULTANEOUS && instant.iter().any(|it| it.anchor != instant[0].anchor)
    };
    let in_fixes: usize = instants().filter(is_fix).map(<[_]>::len).sum();
    if length.is_none() && 2 * in_fixes >= readings.len() {
        return instants().map(<[_]>::len).collect();
    }

    let (round, gap) = (round(readings), median_gap(readings));
    let (mut sizes, mut heard) = (Vec::new(), FxHashSet::default());
    let (mut start, mut last) = (readings[0].seconds, readings[0]);
    for instant in instants() {
        let now = instant[0].seconds;
        let is_repeat = |it: &Reading| it.anchor != last.anchor && heard.contains(&it.anchor);
        let is_over = match length {
            // Times that are exactly a length apart on paper may be a little less in binary.
            Some(length) => now - start >= length * (1.0 - 1e-4),
            None => {
                now - start >= round / 2.0 && instant.iter().any(is_repeat)
                    || now - last.seconds > (round / 2.0).max(1.5 * gap)
                    || now - start > 1.5 * round
            }
        };
        match sizes.last_mut() {
            Some(size) if !is_over => *size += instant.len(),
            _ => {
                sizes.push(instant.len());
                heard.clear();
                start = now;
            }
        }
        heard.extend(instant.iter().map(|reading| reading.anchor));
        last = instant[instant.len() - 1];
    }
    sizes
}

/// The usual time until an anchor has its turn again. Readings in a row are one turn.
fn round(readings: &[Reading]) -> f64 {
    let mut turns = FxHashMap::default();
    let waits = readings
        .chunk_by(|a, b| a.anchor == b.anchor)
        .filter_map(|turn| Some(turn[0].seconds - turns.insert(turn[0].anchor, turn[0].seconds)?));
    typical(waits)
}

fn median_gap(readings: &[Reading]) -> f64 {
    typical(readings.windows(2).map(|pair| pair[1].seconds - pair[0].seconds))
}

/// The median of the positive spans, or for ever if there are none.
fn typical(spans: impl Iterator<Item = f64>) -> f64 {
    let mut spans: Vec<_> = spans.filter(|&span| span > 0.0).collect();
    spans.sort_unstable_by(f64::total_cmp);
    spans.get(spans.len().saturating_sub(1) / 2).copied().unwrap_or(f64::INFINITY)
}
