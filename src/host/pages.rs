//! Advice to the kernel about large blocks, where page faults would rival the arithmetic.

use std::ffi::c_int;

pub const HUGE_PAGE: usize = 2 << 20;
/// From this size glibc always maps fresh pages, which go back at `free` with their advice. Smaller
/// blocks are reused without faults.
pub const ALWAYS_MAPPED: usize = 32 << 20;

/// Asks for huge pages in memory that we allocated.
pub fn advise_huge(start: *mut u8, bytes: usize) {
    // SAFETY: this advice changes no contents.
    unsafe { advise(start, bytes, libc::MADV_HUGEPAGE) }
}

/// The same, for a result from `malloc`.
#[inline(always)]
pub fn advise_if_fresh(start: *mut u8, bytes: usize) {
    if bytes >= ALWAYS_MAPPED {
        advise_huge(start, bytes);
    }
}

/// Lets the kernel take these pages back if it runs short before they are written again.
///
/// # Safety
/// The memory must be ours, and its contents no longer needed.
pub unsafe fn allow_reclaiming(start: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { advise(start, bytes, libc::MADV_FREE) }
}

/// For the whole huge pages inside the range.
unsafe fn advise(start: *mut u8, bytes: usize, advice: c_int) {
    let skipped = start.align_offset(HUGE_PAGE);
    let length = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the caller's promise.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), length, advice) };
    }
}
