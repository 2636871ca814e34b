//! Fetching ahead for a loop that multiplies one slice of a large array after another by a vector, and would
//! wait for each new page. The library and the wrapper's kernels both do it.
//!
//! On Zen 4 it gains 10 to 25% from memory, and costs 2% from L1. On Zen 3 any hint loses 10% or more.

/// 8 to 32 KiB tie.
const AHEAD: usize = 16 << 10;
/// Asking for every line, or into L1, loses.
const STEP: usize = 1 << 10;
/// The matrices that it serves. Longer ones start their own streams.
pub const LEAST_BYTES: usize = 2 << 10;
pub const MOST_BYTES: usize = 64 << 10;

/// The lines to ask for, in bytes from the start of a matrix of this size.
#[inline(always)]
pub fn hints(bytes: usize) -> impl Iterator<Item = usize> {
    (0..bytes.div_ceil(STEP)).map(|step| AHEAD + step * STEP)
}
