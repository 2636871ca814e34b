//! Working memory on the stack.

use std::mem::MaybeUninit;

/// The most that a plan or a small product takes.
pub const STACK_BYTES: usize = 16 << 10;
pub const CACHE_LINE: usize = 64;

/// Lends `BYTES` of aligned memory. Apart, so that other products do not pay for the frame.
#[inline(never)]
pub fn on_stack<const BYTES: usize>(work: impl FnOnce(*mut u8)) {
    #[repr(C, align(64))]
    struct Aligned<const BYTES: usize>([u8; BYTES]);
    work(MaybeUninit::<Aligned<BYTES>>::uninit().as_mut_ptr().cast());
}
