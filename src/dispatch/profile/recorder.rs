//! Counting and timing calls. Reading the clock twice takes longer than a tiny product, so of those
//! only a sample is timed.

use super::table::{Class, Slot, Table};
use super::tally::Timing;
use crate::dispatch::site::Site;
use crate::view::Product;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// A thread times its first calls at a site, this many, and from then on one in this many.
const PERIOD: u64 = 64;

#[derive(Clone, Copy)]
pub struct ProfiledCall<'a> {
    pub site: &'a Site<'a>,
    pub product: &'a Product,
    /// How many such products the call computes.
    pub members: usize,
    /// Whether `product` is the transpose of what the program wrote.
    pub is_transposed: bool,
    /// As far as it is known beforehand.
    pub class: Class,
}

/// A call that has been counted.
#[derive(Clone, Copy)]
pub struct Ticket {
    slot: Slot,
    /// For how many calls its time stands.
    weight: u64,
}

impl Ticket {
    pub fn is_timed(self) -> bool {
        self.weight > 0
    }
}

/// The profile of one process.
pub struct Recorder {
    pub table: Table,
    pub first_product: Instant,
    /// That have called.
    pub threads: AtomicUsize,
    /// The most nanoseconds that one thread has spent in products.
    pub busiest: AtomicU64,
    /// Nanoseconds between two readings of the clock with nothing between them.
    clock_cost: u64,
}

thread_local! {
    /// From 1, in the order of first calls; 0 before.
    static THREAD_NUMBER: Cell<usize> = const { Cell::new(0) };
    static THREAD_NANOSECONDS: Cell<u64> = const { Cell::new(0) };
}

/// For the one thread of a forked child.
pub fn forget_thread() {
    THREAD_NUMBER.set(0);
    THREAD_NANOSECONDS.set(0);
}

impl Recorder {
    /// `None` if there is no memory for it.
    pub fn new() -> Option<Self> {
        // SAFETY: `sysconf` only reads.
        let cpus = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize;
        let idle = (0..32).map(|_| Instant::now().elapsed().as_nanos() as u64);
        Some(Self {
            table: Table::new(2 * cpus)?,
            first_product: Instant::now(),
            threads: AtomicUsize::new(0),
            busiest: AtomicU64::new(0),
            clock_cost: idle.min()?,
        })
    }

    /// Runs a product and times it. `run` gives its class, if that turned out to be another.
    pub fn time(&self, call: ProfiledCall, run: impl FnOnce() -> Option<Class>) {
        self.thread_number();
        let start = Instant::now();
        let class = run().unwrap_or(call.class);
        let timing = self.timing(call, start, 1);
        self.table
            .add_call(self.table.slot(call.site, class), &timing);
    }

    /// Counts a call, of those of which only a sample is timed.
    #[inline(always)]
    pub fn count(&self, site: &Site, class: Class) -> Ticket {
        let slot = self.table.slot(site, class);
        let weight = weight_of_call(self.table.count(slot, self.thread_number(), 1));
        Ticket { slot, weight }
    }

    /// Runs a counted product, and times it if its ticket says so. `run` is as for [`Self::time`].
    pub fn sample(&self, call: ProfiledCall, ticket: Ticket, run: impl FnOnce() -> Option<Class>) {
        let start = ticket.is_timed().then(Instant::now);
        let other = run();
        let timing = || self.timing(call, start.unwrap_or_else(Instant::now), ticket.weight);
        match other {
            Some(class) => self.recount(call, ticket.slot, class, timing()),
            None if ticket.is_timed() => self.table.add_sample(ticket.slot, &timing()),
            None => {}
        }
    }

    /// Moves a call from the entry where it was counted to that of its real class.
    #[cold]
    fn recount(&self, call: ProfiledCall, counted: Slot, class: Class, timing: Timing) {
        self.table.count(counted, self.thread_number(), -1);
        let timing = Timing {
            weight: 1,
            ..timing
        };
        self.table
            .add_call(self.table.slot(call.site, class), &timing);
    }

    #[inline]
    fn thread_number(&self) -> usize {
        THREAD_NUMBER.with(|number| {
            if number.get() == 0 {
                number.set(self.threads.fetch_add(1, Relaxed) + 1);
            }
            number.get()
        })
    }

    fn timing(&self, call: ProfiledCall, start: Instant, weight: u64) -> Timing {
        let elapsed = start.elapsed().as_nanos() as u64;
        let nanoseconds = elapsed.saturating_sub(self.clock_cost).max(1);
        let of_thread = THREAD_NANOSECONDS.get() + weight * nanoseconds;
        THREAD_NANOSECONDS.set(of_thread);
        if of_thread > self.busiest.load(Relaxed) {
            self.busiest.fetch_max(of_thread, Relaxed);
        }
        let (m, k, n) = call.product.shape();
        let shape = if call.is_transposed {
            (n, k, m)
        } else {
            (m, k, n)
        };
        Timing {
            weight,
            nanoseconds,
            work: call.product.work().saturating_mul(call.members) as u64,
            shape: (shape, call.members),
        }
    }
}

/// For how many calls the one after `earlier` others stands; 0 if it is not to be timed.
#[inline]
fn weight_of_call(earlier: u64) -> u64 {
    /// 2⁶⁴ divided by the golden ratio. Its multiples move the timed call about within its period,
    /// so that a loop over shapes cannot keep step with it.
    const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
    let (period, place) = (earlier / PERIOD, earlier % PERIOD);
    match period {
        0 => 1,
        _ if place == period.wrapping_mul(SCATTER) >> (64 - PERIOD.ilog2()) => PERIOD,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phase_of_a_loop_gets_its_share_of_the_weight() {
        const CALLS: u64 = 4096 * PERIOD;
        for phases in [1, 2, 3, 8, 21, PERIOD] {
            for phase in 0..phases {
                let calls = (phase..CALLS).step_by(phases as usize);
                let weight: u64 = calls.map(weight_of_call).sum();
                assert!(
                    (weight * phases).abs_diff(CALLS) <= CALLS / 5,
                    "{phase} of {phases}"
                );
            }
        }
    }
}
