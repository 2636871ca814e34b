//! Dividing many equal items among threads.

use super::pool::{self, MAX_THREADS};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// In each thread's share. A late or slow thread then holds the others up by about this part of it.
const PIECES: usize = 16;

/// One of `parts` ranges that cover `0..items`, and differ in length by at most one.
pub fn share(items: usize, parts: usize, index: usize) -> Range<usize> {
    let edge = |index: usize| index * (items / parts) + index.min(items % parts);
    edge(index)..edge(index + 1)
}

/// Gives `work` ranges that cover `0..items` once. Each thread goes through a share of its own, which
/// its cache may hold from the last call, and then helps with the others.
pub fn run(threads: usize, items: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    let threads = threads.min(items).min(MAX_THREADS);
    if threads <= 1 {
        return work(0..items);
    }
    let begun = [const { AtomicUsize::new(0) }; MAX_THREADS];
    pool::run(threads, threads, &|own| {
        for turn in (own..threads).chain(0..own) {
            let whole = share(items, threads, turn);
            let pieces = PIECES.min(whole.len());
            // Looking first keeps a finished share's counter in every cache.
            while begun[turn].load(Relaxed) < pieces
                && let index = begun[turn].fetch_add(1, Relaxed)
                && index < pieces
            {
                let piece = share(whole.len(), pieces, index);
                work(whole.start + piece.start..whole.start + piece.end);
            }
        }
    });
}
