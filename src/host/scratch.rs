//! Reusable working memory. Blocks belong to the process, not to threads, so a thread that ends
//! leaves nothing behind; and there is no lock for a forked child to inherit.

use super::linker::at_unload;
use super::pages::{HUGE_PAGE, advise_huge};
use super::pool::MAX_THREADS;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};

/// Idle blocks. Only the first `KEPT` slots are used; blocks beyond them go back to the system.
static IDLE: [AtomicPtr<u8>; SLOTS] = [const { AtomicPtr::new(ptr::null_mut()) }; SLOTS];
static KEPT: AtomicUsize = AtomicUsize::new(0);
const SLOTS: usize = BLOCKS_PER_CPU * MAX_THREADS;
/// The sliced kinds hold blocks of their own while they call the engine.
const BLOCKS_PER_CPU: usize = 4;

fn slots() -> &'static [AtomicPtr<u8>] {
    if KEPT.load(Relaxed) == 0 {
        // SAFETY: `sysconf` only reads.
        let cpus = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize;
        KEPT.store(SLOTS.min(BLOCKS_PER_CPU * cpus), Relaxed);
    }
    &IDLE[..KEPT.load(Relaxed)]
}

/// [`Scratch::BYTES`] of page-aligned memory with any contents. Only touched pages are resident.
pub struct Scratch {
    block: NonNull<u8>,
    /// It goes back to this slot if it can. A product's threads then get the blocks that are still in their caches.
    home: usize,
}

impl Scratch {
    pub const BYTES: usize = 3 * HUGE_PAGE;

    /// `None` if the system has no memory to give.
    pub fn take() -> Option<Self> {
        let idle = |(home, slot): (usize, &AtomicPtr<u8>)| {
            NonNull::new(slot.load(Relaxed))?;
            let block = NonNull::new(slot.swap(ptr::null_mut(), Acquire))?;
            Some(Self { block, home })
        };
        let fresh = || map_block().map(|block| Self { block, home: 0 });
        slots().iter().enumerate().find_map(idle).or_else(fresh)
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.block.as_ptr()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let (block, none) = (self.as_ptr(), ptr::null_mut());
        let (before, from_home) = slots().split_at(self.home.min(slots().len()));
        let mut empty =
            (from_home.iter().chain(before)).filter(|slot| slot.load(Relaxed).is_null());
        if !empty.any(|slot| slot.compare_exchange(none, block, Release, Relaxed).is_ok()) {
            // SAFETY: the block is ours, and nothing refers to it any more.
            unsafe { libc::munmap(block.cast(), Self::BYTES) };
        }
    }
}

/// A library that is unloaded must leave no block behind.
extern "C" fn unmap_idle() {
    for slot in &IDLE[..KEPT.load(Relaxed)] {
        if let Some(block) = NonNull::new(slot.swap(ptr::null_mut(), Acquire)) {
            // SAFETY: an idle block, which the swap has made ours.
            unsafe { libc::munmap(block.as_ptr().cast(), Scratch::BYTES) };
        }
    }
}
at_unload!(unmap_idle);

/// Aligned to a huge page: a packed block is then physically contiguous, and free of conflicts in L2.
#[cold]
fn map_block() -> Option<NonNull<u8>> {
    let length = Scratch::BYTES + HUGE_PAGE;
    let (access, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
    );
    // SAFETY: maps fresh memory, and unmaps only the ends of that mapping.
    unsafe {
        let mapping = libc::mmap(ptr::null_mut(), length, access, flags, -1, 0);
        if mapping == libc::MAP_FAILED {
            return None;
        }
        let head = mapping.addr().next_multiple_of(HUGE_PAGE) - mapping.addr();
        let block = mapping.cast::<u8>().add(head);
        if head > 0 {
            libc::munmap(mapping, head);
        }
        libc::munmap(block.add(Scratch::BYTES).cast(), HUGE_PAGE - head);
        advise_huge(block, Scratch::BYTES);
        NonNull::new(block)
    }
}
