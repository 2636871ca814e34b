//! Lazy values that survive `fork`. With `std::sync::OnceLock`, a child forked during another
//! thread's initialisation would wait for ever.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*};
use std::{process, ptr, thread, time::Duration};

/// A value made on first use, which a forked child inherits.
pub struct Once<T> {
    /// Zero, `READY`, or the id of the process that is making the value.
    state: AtomicU32,
    value: UnsafeCell<MaybeUninit<T>>,
}

const READY: u32 = u32::MAX;

// SAFETY: one thread writes the value, and publishes it through `state`.
unsafe impl<T: Send + Sync> Sync for Once<T> {}

impl<T> Default for Once<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Once<T> {
    pub const fn new() -> Self {
        Self {
            state: AtomicU32::new(0),
            value: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: `READY` is stored after the value, which never changes again.
        (self.state.load(Acquire) == READY)
            .then(|| unsafe { (*self.value.get()).assume_init_ref() })
    }

    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.initialise(make))
    }

    #[cold]
    #[inline(never)]
    fn initialise(&self, make: impl FnOnce() -> T) -> &T {
        let me = process::id();
        // Another process's id is that of a parent, whose thread does not exist here.
        let claim = |state| (state != me && state != READY).then_some(me);
        while let Err(state) = self.state.fetch_update(Acquire, Acquire, claim) {
            if state == READY {
                // SAFETY: as in `get`.
                return unsafe { (*self.value.get()).assume_init_ref() };
            }
            thread::sleep(Duration::from_micros(50));
        }
        let mut claim = Claim {
            state: &self.state,
            outcome: 0,
        };
        let value = make();
        // SAFETY: this thread holds the claim, and nobody reads before `READY`.
        let value = unsafe {
            (*self.value.get()).write(value);
            (*self.value.get()).assume_init_ref()
        };
        claim.outcome = READY;
        value
    }
}

/// The right to make a value. If its holder panics, the next thread tries.
struct Claim<'a> {
    state: &'a AtomicU32,
    outcome: u32,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.state.store(self.outcome, Release);
    }
}

/// The calling process. Asking takes a system call: over a microsecond where the kernel guards against Meltdown.
#[derive(Clone, Copy, PartialEq)]
pub struct ThisProcess(u32);

impl ThisProcess {
    pub fn ask() -> Self {
        Self(process::id())
    }
}

/// A value of which each process makes its own; a forked child leaves its parent's untouched.
pub struct PerProcess<T>(AtomicPtr<(ThisProcess, T)>);

impl<T: Default + Send + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    pub fn get(&self) -> Option<&'static T> {
        Self::if_ours(self.0.load(Acquire), ThisProcess::ask())
    }

    /// `None` if there is no memory for the value.
    pub fn get_or_default(&self, process: ThisProcess) -> Option<&'static T> {
        let seen = self.0.load(Acquire);
        if let Some(value) = Self::if_ours(seen, process) {
            return Some(value);
        }
        let mut storage = Vec::new();
        storage.try_reserve_exact(1).ok()?;
        storage.push((process, T::default()));
        if self
            .0
            .compare_exchange(seen, storage.as_mut_ptr(), AcqRel, Acquire)
            .is_ok()
        {
            storage.leak();
        }
        self.get()
    }

    fn if_ours(entry: *mut (ThisProcess, T), process: ThisProcess) -> Option<&'static T> {
        // SAFETY: published entries are never freed.
        let (owner, value) = unsafe { entry.as_ref() }?;
        (*owner == process).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn threads_that_race_get_one_value() {
        for _ in 0..if cfg!(miri) { 2 } else { 50 } {
            let (once, own) = (Once::new(), PerProcess::<AtomicU32>::new());
            let (made, ready) = (AtomicU32::new(0), Barrier::new(3));
            let race = || {
                ready.wait();
                own.get_or_default(ThisProcess::ask())
                    .unwrap()
                    .fetch_add(1, Relaxed);
                assert_eq!(
                    *once.get_or_init(|| [made.fetch_add(1, Relaxed), 7]),
                    [0, 7]
                );
            };
            thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(race))));
            assert_eq!(
                (made.into_inner(), own.get().unwrap().load(Relaxed)),
                (1, 3)
            );
        }
    }

    #[test]
    fn a_panic_reaches_its_thread_and_a_waiting_one_makes_the_value() {
        let (once, under_way) = (Once::new(), Barrier::new(2));
        let fail = || {
            under_way.wait();
            thread::sleep(Duration::from_millis(5));
            panic!("while making a value")
        };
        thread::scope(|scope| {
            let failing = scope.spawn(|| once.get_or_init(fail));
            under_way.wait();
            assert_eq!(*once.get_or_init(|| 7), 7);
            assert!(failing.join().is_err());
        });
    }
}
