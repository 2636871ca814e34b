//! A temporary folder that goes away even when the build is interrupted.

use libc::c_int;
use std::io;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use tempfile::TempDir;

const STOP_SIGNALS: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];
static CAUGHT_SIGNAL: AtomicI32 = AtomicI32::new(0);
static RUNNING_CHILD: AtomicI32 = AtomicI32::new(0);

/// While it lives, a stop signal ends the running job, and ends us only once the folder is gone.
pub struct Scratch {
    folder: TempDir,
    // Declared last, so that it is dropped last.
    _signals: DeferredSignals,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let _signals = DeferredSignals::new();
        let folder = TempDir::with_prefix("fmatmul-")
            .map_err(|error| io::Error::other(format!("no temporary folder: {error}")))?;
        Ok(Self { folder, _signals })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn is_interrupted(&self) -> bool {
        CAUGHT_SIGNAL.load(SeqCst) != 0
    }

    pub fn run(&self, command: &mut Command) -> io::Result<Output> {
        if self.is_interrupted() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let child = command.spawn()?;
        RUNNING_CHILD.store(child.id().cast_signed(), SeqCst);
        if self.is_interrupted() {
            pass_on(CAUGHT_SIGNAL.load(SeqCst));
        }
        let output = child.wait_with_output();
        RUNNING_CHILD.store(0, SeqCst);
        output
    }
}

extern "C" fn pass_on(signal: c_int) {
    CAUGHT_SIGNAL.store(signal, SeqCst);
    let child = RUNNING_CHILD.load(SeqCst);
    if child != 0 {
        // SAFETY: `kill` touches no memory and may be called from a signal handler.
        unsafe { libc::kill(child, signal) };
    }
}

struct DeferredSignals([libc::sighandler_t; STOP_SIGNALS.len()]);

impl DeferredSignals {
    fn new() -> Self {
        Self(STOP_SIGNALS.map(|signal| {
            let handler = pass_on as extern "C" fn(c_int) as libc::sighandler_t;
            // SAFETY: the handler uses only atomics and `kill`.
            unsafe {
                let previous = libc::signal(signal, handler);
                // Under nohup, an ignored signal stays ignored.
                if previous == libc::SIG_IGN {
                    libc::signal(signal, previous);
                }
                previous
            }
        }))
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        for (signal, previous) in STOP_SIGNALS.into_iter().zip(self.0) {
            // SAFETY: this is the disposition that `signal` returned.
            unsafe { libc::signal(signal, previous) };
        }
        let caught = CAUGHT_SIGNAL.load(SeqCst);
        if caught != 0 {
            // SAFETY: `raise` touches no memory.
            unsafe { libc::raise(caught) };
        }
    }
}
