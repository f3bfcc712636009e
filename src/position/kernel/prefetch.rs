//! Asking for memory before it is needed.
//!
//! A vector's fixes are read in one burst between long stretches of arithmetic, which the
//! processor's own prefetcher does not see through. Without help, a batch waits for memory, and for
//! how long depends on what else is using the shared cache.

use fearless_simd::Level;

/// Starts to load `items` into the cache. It does nothing on other processors than x86.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn prefetch<T>(level: Level, items: &[T]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = level.as_avx2() {
        prefetch_bytes(simd, items.as_ptr().cast(), size_of_val(items));
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline]
    fn prefetch_bytes(_simd: Avx2, start: *const i8, length: usize) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        for offset in (0..length).step_by(64) {
            _mm_prefetch::<_MM_HINT_T1>(start.wrapping_add(offset));
        }
    }
);
