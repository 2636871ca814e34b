//! Memory for one statement's temporary. Large blocks are kept, so that a loop does not pay for fresh
//! pages in every turn.

use super::linker::at_unload;
use super::pages::{ALWAYS_MAPPED, advise_huge, allow_reclaiming};
use super::process::has_address_space_limit;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::*};

/// Before the data: the block's capacity, and padding that keeps `malloc`'s alignment.
const HEADER: usize = 16;
/// Idle large blocks. A statement seldom has more than two large temporaries.
static IDLE: [AtomicPtr<u8>; 2] = [const { AtomicPtr::new(ptr::null_mut()) }; 2];

pub struct Temporary(NonNull<u8>);

impl Temporary {
    /// `None` if the system has no memory to give.
    pub fn new(bytes: usize) -> Option<Self> {
        if bytes >= ALWAYS_MAPPED {
            for slot in &IDLE {
                match NonNull::new(slot.swap(ptr::null_mut(), Acquire)).map(Self) {
                    Some(idle) if (bytes..=bytes.saturating_mul(2)).contains(&idle.capacity()) => {
                        return Some(idle);
                    }
                    // It makes room for the new one.
                    Some(idle) => idle.free(),
                    None => {}
                }
            }
        }
        let total = isize::try_from(bytes.checked_add(HEADER)?).ok()?;
        // SAFETY: `malloc` has no preconditions, and the block starts with room for its capacity.
        let block = unsafe {
            let block = NonNull::new(libc::malloc(total as usize))?;
            block.cast::<usize>().write(bytes);
            Self(block.cast())
        };
        if bytes >= ALWAYS_MAPPED {
            advise_huge(block.as_ptr(), bytes);
        }
        Some(block)
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(HEADER)
    }

    pub fn into_raw(self) -> *mut u8 {
        std::mem::ManuallyDrop::new(self).as_ptr()
    }

    /// # Safety
    /// `data` must come from [`Self::into_raw`], and not be used again.
    pub unsafe fn from_raw(data: NonNull<u8>) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { data.sub(HEADER) })
    }

    fn capacity(&self) -> usize {
        // SAFETY: `new` wrote it.
        unsafe { self.0.cast::<usize>().read() }
    }

    fn free(self) {
        // SAFETY: from `malloc`, and forgotten.
        unsafe { libc::free(self.into_raw().sub(HEADER).cast()) }
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let (block, none) = (self.0.as_ptr(), ptr::null_mut());
        // Under a limit, an idle block could make the program's own allocations fail.
        if self.capacity() >= ALWAYS_MAPPED && !has_address_space_limit() {
            // SAFETY: the contents are no longer needed.
            unsafe { allow_reclaiming(self.as_ptr(), self.capacity()) };
            let keep =
                |slot: &AtomicPtr<u8>| slot.compare_exchange(none, block, Release, Relaxed).is_ok();
            if IDLE.iter().any(keep) {
                return;
            }
        }
        Self(self.0).free();
    }
}

extern "C" fn free_idle() {
    let idle = IDLE.iter().map(|slot| slot.swap(ptr::null_mut(), Acquire));
    idle.filter_map(NonNull::new)
        .for_each(|block| Temporary(block).free());
}
at_unload!(free_idle);
