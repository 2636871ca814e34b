//! Sharing the steps of one block's loop nest, so that a thread that is done can help a slower one.
//!
//! Every thread walks the same nest, and performs the steps that it is the first to claim. The steps
//! of one pass write different rows, and the next pass adds to them.

use crate::host::pool::wait_until;
use std::mem;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};

/// How far all threads together have come in one block.
pub struct Progress {
    claimed: AtomicUsize,
    finished: AtomicUsize,
    /// Only saves latecomers the walk.
    exhausted: AtomicBool,
}

impl Progress {
    pub const fn new() -> Self {
        Self {
            claimed: AtomicUsize::new(0),
            finished: AtomicUsize::new(0),
            exhausted: AtomicBool::new(false),
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.exhausted.load(Relaxed)
    }

    /// Waits for the earlier passes first. A thread that waited with a step in hand would hold up
    /// the others in turn: with more threads than CPUs, that cost 40%.
    fn claim(&self, step: usize, first_of_pass: usize) -> bool {
        let is_taken = || self.claimed.load(Relaxed) > step;
        wait_until(|| is_taken() || self.finished.load(Acquire) >= first_of_pass);
        !is_taken() && self.advance(step, step + 1)
    }

    fn advance(&self, from: usize, to: usize) -> bool {
        self.claimed
            .compare_exchange(from, to, Relaxed, Relaxed)
            .is_ok()
    }
}

/// Dropped by a step that panics. It claims all later steps, so that nobody waits for its pass.
struct Abandon<'a>(&'a Progress);

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        self.0.claimed.store(usize::MAX, Relaxed);
    }
}

/// One thread's place in the nest. Without a [`Progress`], every step is its own.
pub struct Walk<'a> {
    progress: Option<&'a Progress>,
    step: usize,
    first_of_pass: usize,
}

impl<'a> Walk<'a> {
    pub fn new(progress: Option<&'a Progress>) -> Self {
        Self {
            progress,
            step: 0,
            first_of_pass: 0,
        }
    }

    pub fn begin_pass(&mut self) {
        self.first_of_pass = self.step;
    }

    /// Moves on by one step, and performs it unless another thread does.
    #[inline(always)]
    pub fn step(&mut self, perform: impl FnOnce()) {
        let (step, first_of_pass) = (self.step, self.first_of_pass);
        self.step += 1;
        if self
            .progress
            .is_none_or(|progress| progress.claim(step, first_of_pass))
        {
            let on_panic = self.progress.map(Abandon);
            perform();
            mem::forget(on_panic);
            if let Some(progress) = self.progress {
                progress.finished.fetch_add(1, Release);
            }
        }
    }

    pub fn end(self) {
        if let Some(progress) = self.progress {
            progress.exhausted.store(true, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicPtr;
    use std::sync::{Barrier, Mutex};
    use std::thread;

    const PASSES: usize = 50;
    const STEPS: usize = 3;

    #[test]
    fn each_step_runs_once_and_after_the_pass_before() {
        let (progress, log) = (Progress::new(), Mutex::new(Vec::new()));
        // Each step of a pass then has a thread of its own, and one more thread is free to run ahead.
        let all_under_way = Barrier::new(STEPS);
        let walker = || {
            let mut walk = Walk::new(Some(&progress));
            for pass in 0..PASSES {
                walk.begin_pass();
                for step in 0..STEPS {
                    walk.step(|| {
                        log.lock().unwrap().push((pass, "begun", step));
                        all_under_way.wait();
                        log.lock().unwrap().push((pass, "ended", step));
                    });
                }
            }
            walk.end();
        };
        thread::scope(|scope| (0..=STEPS).for_each(|_| drop(scope.spawn(walker))));
        let mut log = log.into_inner().unwrap();
        assert!(log.is_sorted_by_key(|&(pass, ..)| pass));
        log.sort();
        let events =
            |pass| ["begun", "ended"].map(|event| (0..STEPS).map(move |step| (pass, event, step)));
        assert!(log.into_iter().eq((0..PASSES).flat_map(events).flatten()));
        assert!(progress.is_exhausted());
    }

    /// The sums have no lock of their own, so that a checker sees any gap in the ordering.
    #[test]
    fn a_pass_sees_what_the_pass_before_wrote() {
        let mut sums = [0; 2];
        let (progress, shared) = (Progress::new(), AtomicPtr::new(sums.as_mut_ptr()));
        let begun = AtomicUsize::new(0);
        // Each thread gets one step of a pass, and adds to what the other wrote in the pass before.
        let perform = |walker: usize, pass: usize| {
            begun.fetch_add(1, Relaxed);
            wait_until(|| begun.load(Relaxed) >= 2 * (pass + 1));
            // SAFETY: the steps of a pass have different sums, and passes do not overlap.
            unsafe { *shared.load(Relaxed).add((walker + pass) % 2) += 1 };
        };
        let walk_as = |walker| {
            let mut walk = Walk::new(Some(&progress));
            for pass in 0..PASSES {
                walk.begin_pass();
                (0..2).for_each(|_| walk.step(|| perform(walker, pass)));
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| walk_as(0));
            walk_as(1);
        });
        assert_eq!(sums, [PASSES; 2]);
    }

    #[test]
    fn a_step_that_panics_leaves_nobody_waiting_for_its_pass() {
        let (progress, under_way) = (Progress::new(), Barrier::new(2));
        let first_step = || {
            under_way.wait();
            panic!("in a step");
        };
        thread::scope(|scope| {
            let failing = scope.spawn(|| Walk::new(Some(&progress)).step(first_step));
            under_way.wait();
            let mut walk = Walk::new(Some(&progress));
            walk.step(|| panic!("a step ran twice"));
            walk.begin_pass();
            walk.step(|| panic!("a pass began before the one before it ended"));
            assert!(failing.join().is_err());
        });
    }
}
