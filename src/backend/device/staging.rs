//! How the pinned memory is divided into buffers, and how many threads fill and empty them.

use super::tiling::MAX_SIDE;
use crate::element::Kind;

/// A buffer holds at least one column of any tile.
const MIN_BUFFER: usize = MAX_SIDE * Kind::Complex8.size();
/// The least pinned memory that serves any product: two buffers each way.
pub const MIN_PINNED: usize = 4 * MIN_BUFFER;

/// How the pinned memory and the threads are used for one product. It does not affect the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Staging {
    pub threads: usize,
    /// In each direction.
    pub buffers: usize,
    pub buffer_bytes: usize,
}

impl Staging {
    /// For `traffic` bytes in all, within `pinned` bytes of at least [`MIN_PINNED`].
    pub fn new(traffic: u128, threads: usize, pinned: usize) -> Self {
        /// More would only wait for the bus: each copies 2 to 5 GB/s, and PCIe 5 carries 50.
        const MAX_THREADS: usize = 32;
        /// With an H100 and 16 Xeon cores, buffers of 0.5, 1 and 2 MiB took 61, 68 and 81 ms at
        /// n = 8192. Larger ones fall out of the cache, and smaller ones need too many calls.
        const MAX_BUFFER: usize = 512 << 10;
        /// Enough for the threads to finish at about the same time.
        const TURNS_PER_THREAD: usize = 4;
        let traffic = usize::try_from(traffic).unwrap_or(usize::MAX);
        let threads = threads.min(MAX_THREADS).min(traffic / MIN_BUFFER).max(1);
        // One for each thread to work on, and one on the bus or waiting for its turn.
        let wanted = 2 * threads;
        let largest = (traffic / (TURNS_PER_THREAD * threads)).min(pinned / (2 * wanted));
        let buffer_bytes = 1 << largest.clamp(MIN_BUFFER, MAX_BUFFER).ilog2();
        let buffers = wanted.min(pinned / (2 * buffer_bytes));
        Self {
            threads: threads.min(2 * buffers),
            buffers,
            buffer_bytes,
        }
    }

    pub fn pinned_bytes(&self) -> usize {
        2 * self.buffers * self.buffer_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_keep_to_the_cap_and_threads_to_the_budget() {
        for traffic in (0..50).map(|power| 3 << power) {
            for threads in [1, 2, 7, 16, 256] {
                for pinned in [MIN_PINNED, 3 * MIN_PINNED + 1, 64 << 20, usize::MAX] {
                    let staging = Staging::new(traffic, threads, pinned);
                    assert!(staging.pinned_bytes() <= pinned, "{staging:?}");
                    assert!((1..=threads).contains(&staging.threads), "{staging:?}");
                    assert!(
                        staging.buffers >= 2 && staging.buffer_bytes >= MIN_BUFFER,
                        "{staging:?}"
                    );
                }
            }
        }
    }
}
