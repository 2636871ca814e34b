//! Calling a driver that behaves as if the process were its own.
//!
//! PoCL, and any driver that contains LLVM, installs handlers for a dozen signals and a signal stack
//! when it starts or first compiles. PoCL's handler would even step over the program's own divisions
//! by zero. Our kernels need none of them, so what was there before is put back.

use crate::backend::loader::{file_at, keeping_affinity, loaded_files};
use crate::host::once::Once;
use crate::host::thread::without_signals;
use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::{mem, ptr};

/// Runs calls that may start a driver, its threads or its compiler.
pub fn leaving_no_trace<T>(work: impl FnOnce() -> T) -> T {
    static PROGRAMS_FILES: Once<Vec<PathBuf>> = Once::new();
    let programs_files = PROGRAMS_FILES.get_or_init(loaded_files);
    // The signals stay blocked until their handlers are back.
    without_signals(|| {
        let before = SignalState::current();
        let result = keeping_affinity(work);
        before.restore(programs_files);
        result
    })
}

struct SignalState {
    /// From signal 1.
    actions: Vec<libc::sigaction>,
    stack: libc::stack_t,
}

impl SignalState {
    fn current() -> Self {
        // SAFETY: these calls change nothing. A signal that the C library keeps for itself stays zeros.
        unsafe {
            let action = |signal| {
                let mut action = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut action);
                action
            };
            let mut stack = mem::zeroed();
            libc::sigaltstack(ptr::null(), &mut stack);
            Self {
                actions: (1..=libc::SIGRTMAX()).map(action).collect(),
                stack,
            }
        }
    }

    fn restore(&self, programs_files: &[PathBuf]) {
        let now = Self::current();
        for (index, (old, new)) in self.actions.iter().zip(&now.actions).enumerate() {
            let has_changed = (old.sa_sigaction, old.sa_flags) != (new.sa_sigaction, new.sa_flags);
            if has_changed && !is_programs_handler(new.sa_sigaction, programs_files) {
                // SAFETY: the program had installed this action.
                unsafe { libc::sigaction(index as c_int + 1, old, ptr::null_mut()) };
            }
        }
        if now.stack.ss_sp != self.stack.ss_sp {
            // SAFETY: this thread had that stack, or none.
            unsafe { libc::sigaltstack(&self.stack, ptr::null_mut()) };
        }
    }
}

/// Whether another thread of the program, and not a driver, has installed this handler meanwhile.
fn is_programs_handler(handler: usize, programs_files: &[PathBuf]) -> bool {
    let Some(file) = file_at(handler as *const c_void) else {
        return false;
    };
    // The executable has a name here, and none in the list.
    if !loaded_files().contains(&file) {
        return true;
    }
    // The program may have loaded these itself, and not have started them.
    let name = file.file_name().unwrap_or_default().as_encoded_bytes();
    let is_driver = name.starts_with(b"libpocl") || name.starts_with(b"libLLVM");
    programs_files.contains(&file) && !is_driver
}
