//! Working memory that is certain before a product begins, so that none stops half-way.

use crate::host::scratch::Scratch;
use std::sync::{Mutex, PoisonError};

/// One block, which the tasks of a product take turns with if they can get no others.
pub struct Reserve(Mutex<Scratch>);

// SAFETY: a block belongs to no thread, and the lock lends it to one at a time.
unsafe impl Sync for Reserve {}

impl Reserve {
    /// `None` if the system has no memory to give.
    pub fn take() -> Option<Self> {
        Scratch::take().map(Mutex::new).map(Self)
    }

    /// Runs `work` with a block of [`Scratch::BYTES`] to itself.
    pub fn lend(&self, work: impl FnOnce(*mut u8)) {
        let (reserved, spare);
        let block = if let Ok(free) = self.0.try_lock() {
            reserved = free;
            &*reserved
        } else if let Some(taken) = Scratch::take() {
            spare = taken;
            &spare
        } else {
            reserved = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            &*reserved
        };
        work(block.as_ptr());
    }
}
