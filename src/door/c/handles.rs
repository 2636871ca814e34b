//! The device matrices that C and Fortran programs hold, by number. No number is given twice, so using
//! one after its release is an error like any other.

use super::status::{Failure, Result, Status};
use crate::dispatch::resident::Resident;
use crate::host::once::Once;
use foldhash::fast::FixedState;
use std::cell::Cell;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Zero names no matrix.
pub type Handle = u64;

#[derive(Clone)]
pub struct Held {
    pub matrix: Resident,
    /// In Fortran, 1 to 3. A vector is one column.
    pub rank: u8,
    /// The address of the Fortran variable that may release it; zero for C.
    pub holder: usize,
}

impl From<Resident> for Held {
    fn from(matrix: Resident) -> Self {
        Self {
            matrix,
            rank: 0,
            holder: 0,
        }
    }
}

struct Table {
    held: HashMap<Handle, Held, FixedState>,
    issued: u64,
}

/// No matrix is computed or dropped under this lock.
static TABLE: Mutex<Table> = Mutex::new(Table {
    held: HashMap::with_hasher(FixedState::with_seed(0)),
    issued: 0,
});

type Guard = MutexGuard<'static, Table>;

fn table() -> Guard {
    thread_local! {
        static FOR_FORK: Cell<Option<ManuallyDrop<Guard>>> = const { Cell::new(None) };
    }
    fn lock() -> Guard {
        TABLE.lock().unwrap_or_else(PoisonError::into_inner)
    }
    extern "C" fn before_fork() {
        FOR_FORK.set(Some(ManuallyDrop::new(lock())));
    }
    extern "C" fn after_fork() {
        drop(FOR_FORK.take().map(ManuallyDrop::into_inner));
    }
    // A child must not inherit the lock from a thread that it lacks.
    static FORKS_WAIT: Once<()> = Once::new();
    FORKS_WAIT.get_or_init(|| {
        // SAFETY: the handlers touch only statics.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork)) };
    });
    lock()
}

pub fn insert(held: Held) -> Result<Handle> {
    let mut table = table();
    if table.held.try_reserve(1).is_err() {
        return Err(Status::HostFull.because("not enough memory"));
    }
    let handle = table.next_handle();
    table.held.insert(handle, held);
    Ok(handle)
}

/// A copy, which shares the matrix's memory.
pub fn get(handle: Handle) -> Result<Held> {
    table().held.get(&handle).cloned().ok_or_else(no_matrix)
}

/// Takes the matrix out, if `holder` may.
pub fn remove(handle: Handle, holder: usize) -> Option<Held> {
    let mut table = table();
    table
        .held
        .get(&handle)
        .filter(|held| held.holder == holder)?;
    table.held.remove(&handle)
}

/// Puts back what [`remove`] took, which cannot be refused.
pub fn restore(handle: Handle, held: Held) {
    table().held.insert(handle, held);
}

/// The same under a new number, which makes every other copy of the old one stale.
pub fn restore_renumbered(held: Held) -> Handle {
    let mut table = table();
    let handle = table.next_handle();
    table.held.insert(handle, held);
    handle
}

impl Table {
    /// Each copy of the library in a process counts from its own start, and so refuses the others' handles.
    fn next_handle(&mut self) -> Handle {
        let start = FixedState::with_seed(0).hash_one((&raw const TABLE).addr()) >> 1;
        self.issued += 1;
        start + self.issued
    }
}

pub fn no_matrix() -> Failure {
    Status::NoMatrix.because("the device matrix was released, or never made")
}
