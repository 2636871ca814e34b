//! `FMATMUL_PROFILE`: time by call site, written as the program ends.

mod path;
mod recorder;
mod report;
mod rows;
mod table;
mod tally;

pub use recorder::{ProfiledCall, Recorder, Ticket};
pub use table::Class;

use crate::host::float_env::shielded;
use crate::host::linker::at_unload;
use crate::host::once::{Once, PerProcess, ThisProcess};
use crate::host::report::warn;
use crate::host::settings::{Profile, Settings};
use crate::host::{launcher, process};
use report::Report;
use std::sync::atomic::{AtomicPtr, Ordering::*};
use std::time::Duration;
use std::{fs, ptr};

static RECORDER: PerProcess<Started> = PerProcess::new();
/// The same, with no system call to learn which process this is. A forked child clears it.
static KNOWN: AtomicPtr<Recorder> = AtomicPtr::new(ptr::null_mut());

struct Started(Option<Recorder>);

impl Default for Started {
    fn default() -> Self {
        Self(Recorder::new())
    }
}

/// `None` if there is no memory for a profile.
#[inline]
pub fn recorder() -> Option<&'static Recorder> {
    // SAFETY: null, or a recorder that is never freed.
    unsafe { KNOWN.load(Acquire).as_ref() }.or_else(start)
}

#[cold]
fn start() -> Option<&'static Recorder> {
    extern "C" fn in_child() {
        KNOWN.store(ptr::null_mut(), Relaxed);
        recorder::forget_thread();
    }
    static WATCHING_FORKS: Once<()> = Once::new();
    WATCHING_FORKS.get_or_init(|| {
        // SAFETY: the handler only clears variables of ours.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    });
    let recorder = RECORDER.get_or_default(ThisProcess::ask())?.0.as_ref()?;
    KNOWN.store(ptr::from_ref(recorder).cast_mut(), Release);
    Some(recorder)
}

extern "C" fn finish() {
    if let Some(Started(Some(recorder))) = RECORDER.get() {
        shielded(|| write(&report_of(recorder)));
    }
}
at_unload!(finish);

fn report_of(recorder: &Recorder) -> Report {
    Report {
        process: std::process::id(),
        rank: launcher::rank(),
        run: (process::age().unwrap_or_default()).max(recorder.first_product.elapsed()),
        threads: recorder.threads.load(Relaxed),
        busiest: Duration::from_nanos(recorder.busiest.load(Relaxed)),
        rows: rows::rows(&Vec::from_iter(recorder.table.readings())),
    }
}

fn write(report: &Report) {
    if let Profile::Json(pattern) = Settings::of_process().profile {
        let path = path::for_process(pattern, report.process, report.rank.unwrap_or(0));
        match fs::write(&path, report.to_json()) {
            Ok(()) => return,
            Err(error) => warn!("cannot write FMATMUL_PROFILE={path:?}: {error}"),
        }
    }
    report.print();
}
