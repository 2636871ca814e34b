//! Noticing that the last thread to have used something has ended.
//!
//! After `pthread_exit` in the main thread, a process lasts as long as any thread does. So threads
//! that work for the program's threads must end with the last of those.

use super::once::{Once, PerProcess, ThisProcess};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::*};

/// Something that keeps threads of its own.
pub trait KeepsThreads {
    /// Called by the last user as it ends. A new user may have arrived meanwhile.
    fn end_threads();
}

/// The living threads that have used a `T`.
pub struct Users<T> {
    /// Its value is the count that includes the thread.
    key: Once<Option<libc::pthread_key_t>>,
    count: PerProcess<AtomicUsize>,
    used: PhantomData<fn() -> T>,
}

impl<T: KeepsThreads> Users<T> {
    pub const fn new() -> Self {
        Self {
            key: Once::new(),
            count: PerProcess::new(),
            used: PhantomData,
        }
    }

    /// Counts the calling thread until it ends. `None` if the system has no room for that.
    pub fn join(&self, process: ThisProcess) -> Option<()> {
        let key = (*self.key.get_or_init(Self::new_key))?;
        let count = self.count.get_or_default(process)?;
        let mark = ptr::from_ref(count).cast::<c_void>();
        // SAFETY: the key is never deleted, and counts are never freed.
        unsafe {
            if libc::pthread_getspecific(key).cast_const() != mark {
                (libc::pthread_setspecific(key, mark) == 0).then_some(())?;
                count.fetch_add(1, Relaxed);
            }
        }
        Some(())
    }

    fn new_key() -> Option<libc::pthread_key_t> {
        let mut key = 0;
        // SAFETY: fills `key`.
        (unsafe { libc::pthread_key_create(&mut key, Some(Self::leave)) } == 0).then_some(key)
    }

    unsafe extern "C" fn leave(count: *mut c_void) {
        // SAFETY: the value that `join` gave the key.
        if unsafe { &*count.cast::<AtomicUsize>() }.fetch_sub(1, AcqRel) == 1 {
            T::end_threads();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::thread;

    #[test]
    fn only_the_last_user_to_end_is_told() {
        static TOLD: AtomicUsize = AtomicUsize::new(0);
        static USERS: Users<Counted> = Users::new();
        struct Counted;
        impl KeepsThreads for Counted {
            fn end_threads() {
                TOLD.fetch_add(1, Relaxed);
            }
        }
        fn join() -> Option<()> {
            USERS.join(ThisProcess::ask())
        }
        let as_user = |work: fn()| {
            let user = move || {
                join().and(join()).unwrap();
                work();
            };
            thread::spawn(user).join().unwrap();
        };
        as_user(|| {
            thread::spawn(join).join().unwrap();
            assert_eq!(TOLD.load(Relaxed), 0);
        });
        assert_eq!(TOLD.load(Relaxed), 1);
        as_user(|| ());
        assert_eq!(TOLD.load(Relaxed), 2);
    }
}
