//! Sums that threads add to without waiting. Integers only: the caller's IEEE flags must not change.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// `(m, k, n)`, and how many such products one call computes.
pub type Shape = ((usize, usize, usize), usize);

/// One call that was timed, and stands for `weight` calls.
#[derive(Clone, Copy)]
pub struct Timing {
    pub weight: u64,
    pub nanoseconds: u64,
    /// Multiply-adds.
    pub work: u64,
    pub shape: Shape,
}

#[derive(Default)]
pub struct Tally {
    calls: AtomicU64,
    nanoseconds: AtomicU64,
    work: AtomicU64,
}

/// What a [`Tally`] held.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub calls: u64,
    pub nanoseconds: u64,
    pub work: u64,
}

impl Tally {
    pub fn add(&self, timing: &Timing) {
        let weight = timing.weight;
        self.calls.fetch_add(weight, Relaxed);
        self.nanoseconds
            .fetch_add(weight * timing.nanoseconds, Relaxed);
        self.work.fetch_add(weight * timing.work, Relaxed);
    }

    pub fn sums(&self) -> Sums {
        Sums {
            calls: self.calls.load(Relaxed),
            nanoseconds: self.nanoseconds.load(Relaxed),
            work: self.work.load(Relaxed),
        }
    }
}

impl Sums {
    /// The sums of `calls` calls, of which these are a sample.
    pub fn scaled_to(self, calls: u64) -> Self {
        let scale =
            |sum| (u128::from(sum) * u128::from(calls) / u128::from(self.calls.max(1))) as u64;
        Self {
            calls,
            nanoseconds: scale(self.nanoseconds),
            work: scale(self.work),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            nanoseconds: self.nanoseconds + other.nanoseconds,
            work: self.work.saturating_add(other.work),
        }
    }

    pub fn seconds(self) -> f64 {
        self.nanoseconds as f64 / 1e9
    }

    pub fn gflops(self) -> f64 {
        2.0 * self.work as f64 / self.nanoseconds.max(1) as f64
    }
}

/// A shape, and the time by which it leads the others. One with most of the time always wins.
#[derive(Default)]
pub struct TypicalShape(Mutex<(Shape, u64)>);

impl TypicalShape {
    pub fn vote(&self, timing: &Timing) {
        let time = timing.weight * timing.nanoseconds;
        if let Ok(mut typical) = self.0.try_lock() {
            let (shape, lead) = *typical;
            *typical = match lead.checked_sub(time) {
                _ if shape == timing.shape => (shape, lead + time),
                Some(lead @ 1..) => (shape, lead),
                _ => (timing.shape, time - lead),
            };
        }
    }

    pub fn winner(&self) -> Shape {
        self.0
            .try_lock()
            .map_or(Shape::default(), |typical| typical.0)
    }
}
