//! Finding a byte that is likely to be near.

/// Where `needle` first is. The search may give up after `within` bytes.
///
/// A line is usually short and of a length that cannot be predicted, so the first 64 bytes are compared
/// inline and with no branch. That takes half the time of a call to `memchr`.
#[inline(always)]
pub(in crate::buffer) fn find_near(needle: u8, bytes: &[u8], within: usize) -> Option<usize> {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    if let Some(block) = bytes.first_chunk::<64>() {
        use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};

        let mut matches = 0u64;
        for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
            // SAFETY: the target has SSE2, and the load, which needs no alignment, reads exactly `lane`.
            let mask = unsafe {
                _mm_movemask_epi8(_mm_cmpeq_epi8(
                    _mm_loadu_si128(lane.as_ptr().cast()),
                    _mm_set1_epi8(needle as i8),
                ))
            };
            matches |= u64::from(mask as u16) << (16 * index);
        }
        if matches != 0 {
            return Some(matches.trailing_zeros() as usize);
        }
    }
    memchr::memchr(needle, &bytes[..bytes.len().min(within)])
}
