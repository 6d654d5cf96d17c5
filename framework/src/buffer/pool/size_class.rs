//! Requests below 512 bytes round up to a multiple of 16, and others to a power of two.

const QUANTUM: usize = 16;
const TINY_CLASSES: usize = 32;
const LARGEST_TINY: usize = QUANTUM * (TINY_CLASSES - 1);
const SMALLEST_POWER: u32 = 9;

/// More than the classes of the largest chunk.
pub(super) const CLASSES: usize = 64;
/// The largest size that the arena keeps ready slots for.
pub(super) const LARGEST_CACHED: usize = 256 << 10;

#[inline]
pub(super) fn class_of(size: usize) -> usize {
    if size <= LARGEST_TINY {
        size.div_ceil(QUANTUM)
    } else {
        TINY_CLASSES + ((size - 1).ilog2() + 1 - SMALLEST_POWER) as usize
    }
}

pub(super) fn size_of(class: usize) -> usize {
    if class < TINY_CLASSES { class * QUANTUM } else { 1 << SMALLEST_POWER << (class - TINY_CLASSES) }
}

pub(super) fn rounded(size: usize) -> usize {
    size_of(class_of(size))
}

/// How many freed slots of this size the arena keeps ready.
pub(super) fn cache_limit(slot_size: usize) -> u32 {
    match slot_size {
        ..=LARGEST_TINY => 512,
        497..=4096 => 256,
        4097..=32768 => 64,
        32769..=LARGEST_CACHED => 8,
        _ => 0,
    }
}
