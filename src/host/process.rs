//! Facts about this process and thread that decide whether a foreign library is safe to call.

use super::once::Once;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::time::Duration;
use std::{fs, hint, process};

/// Whether this process came from `fork` with no `exec`, even before our first product. Threads
/// and GPU contexts that its libraries remember do not exist in it.
pub fn is_forked_child() -> bool {
    /// The kernel's task flag PF_FORKNOEXEC.
    const FORKED_WITHOUT_EXEC: u64 = 0x40;
    const FLAGS_FIELD: usize = 9;
    static FIRST_SEEN: Once<(u32, bool)> = Once::new();
    let &(id, forked) = FIRST_SEEN.get_or_init(|| {
        let stat = fs::read("/proc/self/stat").unwrap_or_default();
        let flags = stat_field(&stat, FLAGS_FIELD);
        (
            process::id(),
            flags.is_some_and(|flags| flags & FORKED_WITHOUT_EXEC != 0),
        )
    });
    forked || id != process::id()
}

/// A number in a process's `stat` file. Fields count from 1, as in proc(5).
pub fn stat_field(stat: &[u8], field: usize) -> Option<u64> {
    // The second field is the command, in brackets, which may hold any byte.
    let from_third = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    from_third.split_whitespace().nth(field - 3)?.parse().ok()
}

/// The time since this process started. It may be too long by one tick of the kernel, usually 10 ms.
pub fn age() -> Option<Duration> {
    const START_FIELD: usize = 22;
    let ticks = stat_field(&fs::read("/proc/self/stat").ok()?, START_FIELD)?;
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: fills `now`, and `sysconf` only reads.
    let ticks_per_second = unsafe {
        libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut now);
        libc::sysconf(libc::_SC_CLK_TCK)
    };
    let start = Duration::from_secs(ticks).checked_div(ticks_per_second as u32)?;
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32).checked_sub(start)
}

pub fn on_main_thread() -> bool {
    // SAFETY: always succeeds.
    unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(process::id()) }
}

pub fn has_other_threads() -> bool {
    fs::read_dir("/proc/self/task").map_or(true, |mut threads| threads.nth(1).is_some())
}

/// Whether `ulimit -v` or `ulimit -d` is in force.
pub fn has_address_space_limit() -> bool {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA]
        .into_iter()
        .any(|resource| {
            let mut limit = libc::rlimit {
                rlim_cur: 0,
                rlim_max: 0,
            };
            // SAFETY: fills `limit`.
            unsafe { libc::getrlimit(resource, &mut limit) };
            limit.rlim_cur != libc::RLIM_INFINITY
        })
}

/// Whether the heap can serve the few small allocations of start-up code, which Rust would answer
/// with an abort if they failed.
pub fn has_spare_heap() -> bool {
    const START_UP_BYTES: usize = 64 << 10;
    let mut probe = Vec::<u8>::new();
    let granted = probe.try_reserve_exact(START_UP_BYTES).is_ok();
    hint::black_box(&probe);
    granted
}

/// Bytes left on this thread's stack; zero on a stack that the C library does not know.
pub fn stack_room() -> usize {
    // For the main thread the C library parses /proc/self/maps, so ask once.
    static MAIN: Once<(libc::pthread_t, Range<usize>)> = Once::new();
    // SAFETY: always succeeds.
    let thread = unsafe { libc::pthread_self() };
    let stack = if MAIN.get().is_some_and(|main| main.0 == thread) || on_main_thread() {
        MAIN.get_or_init(|| (thread, stack())).1.clone()
    } else {
        stack()
    };
    let here = (&raw const stack).addr();
    if stack.contains(&here) {
        here - stack.start
    } else {
        0
    }
}

fn stack() -> Range<usize> {
    let mut attributes = MaybeUninit::uninit();
    let (mut bottom, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only after they were filled.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    bottom.addr()..bottom.addr() + size
}
