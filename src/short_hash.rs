//! Tables of millions of entries keep 32 bits of each entry's hash beside it, so that they can grow
//! without reading the entries. Equality is always decided by the entries themselves.

const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

pub(crate) fn shorten(hash: u64) -> u32 {
    ((hash ^ hash >> 32).wrapping_mul(GOLDEN_RATIO) >> 32) as u32
}

/// hashbrown reads both ends of a 64-bit hash.
pub(crate) fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(GOLDEN_RATIO)
}
