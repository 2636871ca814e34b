//! Memory for one statement's temporary. Blocks are kept, so that a loop pays neither for `malloc` nor
//! for fresh pages in every turn.

use super::linker::at_unload;
use super::pages::{ALWAYS_MAPPED, advise_huge, allow_reclaiming};
use super::process::has_address_space_limit;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::*};

/// Before the data: the block's capacity, and padding that keeps `malloc`'s alignment.
const HEADER: usize = 16;
/// Up to this size a block waits for the thread that used it, whose cache still holds it.
const CACHED_BYTES: usize = 256 << 10;

/// Idle blocks. A statement seldom has more than two temporaries.
#[repr(align(128))]
struct Shelf([AtomicPtr<u8>; 2]);

/// The first is for large blocks. Threads share the others by their identity, so none is lost with a thread.
static SHELVES: [Shelf; 1 + 61] =
    [const { Shelf([const { AtomicPtr::new(ptr::null_mut()) }; 2]) }; _];

/// `malloc` reuses the sizes in between without faults, and in no time that shows.
fn shelf_for(bytes: usize) -> &'static [AtomicPtr<u8>] {
    match bytes {
        ALWAYS_MAPPED.. => &SHELVES[0].0,
        ..=CACHED_BYTES => {
            // SAFETY: always succeeds.
            let thread = unsafe { libc::pthread_self() } as usize;
            &SHELVES[1 + thread % (SHELVES.len() - 1)].0
        }
        _ => &[],
    }
}

pub struct Temporary(NonNull<u8>);

impl Temporary {
    /// `None` if the system has no memory to give.
    pub fn new(bytes: usize) -> Option<Self> {
        for slot in shelf_for(bytes)
            .iter()
            .filter(|slot| !slot.load(Relaxed).is_null())
        {
            let fits = bytes..=bytes.saturating_mul(2).max(CACHED_BYTES);
            match NonNull::new(slot.swap(ptr::null_mut(), Acquire)).map(Self) {
                Some(idle) if fits.contains(&idle.capacity()) => return Some(idle),
                // It makes room for the new one.
                Some(idle) => idle.free(),
                None => {}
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
        let (block, none, capacity) = (self.0.as_ptr(), ptr::null_mut(), self.capacity());
        if capacity >= ALWAYS_MAPPED {
            // Under a limit, an idle block could make the program's own allocations fail.
            if has_address_space_limit() {
                return Self(self.0).free();
            }
            // SAFETY: the contents are no longer needed.
            unsafe { allow_reclaiming(self.as_ptr(), capacity) };
        }
        let keep =
            |slot: &AtomicPtr<u8>| slot.compare_exchange(none, block, Release, Relaxed).is_ok();
        if !shelf_for(capacity).iter().any(keep) {
            Self(self.0).free();
        }
    }
}

extern "C" fn free_idle() {
    let idle = SHELVES
        .iter()
        .flat_map(|shelf| &shelf.0)
        .map(|slot| slot.swap(ptr::null_mut(), Acquire));
    idle.filter_map(NonNull::new)
        .for_each(|block| Temporary(block).free());
}
at_unload!(free_idle);

#[cfg(test)]
mod tests {
    use super::*;

    fn page_faults() -> i64 {
        // SAFETY: fills the plain struct.
        unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage.ru_minflt
        }
    }

    #[test]
    fn a_large_block_is_faulted_in_once() {
        let bytes = ALWAYS_MAPPED + (8 << 20);
        let faults = [bytes, bytes - 4096].map(|bytes| {
            let (before, block) = (page_faults(), Temporary::new(bytes).unwrap());
            // SAFETY: the block has these bytes.
            unsafe { std::hint::black_box(block.as_ptr()).write_bytes(1, bytes) };
            page_faults() - before
        });
        assert!(faults[0] >= 20 && faults[1] < 5, "{faults:?}");
    }

    #[test]
    fn a_small_block_serves_the_next_that_it_can_hold() {
        drop(Temporary::new(9000));
        let [reused, fresh] = [5000; 2].map(|bytes| Temporary::new(bytes).unwrap());
        assert_eq!([reused.capacity(), fresh.capacity()], [9000, 5000]);
        drop((reused, fresh));
        assert_eq!(Temporary::new(9001).unwrap().capacity(), 9001);
        assert!(Temporary::new(usize::MAX - 3).is_none());
    }
}
