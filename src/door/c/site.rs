//! Who called an entry point, for the profile.

use crate::dispatch::Site;
use crate::host::settings::{Profile, Settings};
use std::ptr;

/// How far above an entry point the user's code is.
#[derive(Clone, Copy)]
pub enum User {
    CallsDirectly = 0,
    CallsThroughModule = 1,
}

/// Call this from the entry point itself, not from a closure or a helper. Without a profile it walks no stack.
#[inline(never)]
pub fn site_of(user: User) -> Site<'static> {
    /// This function's and the entry point's.
    const OWN_FRAMES: usize = 2;
    if Settings::of_process().profile == Profile::Off {
        return Site::UNKNOWN;
    }
    let mut frames = [ptr::null_mut(); OWN_FRAMES + 2];
    let wanted = OWN_FRAMES + user as usize;
    // SAFETY: it writes no more addresses than it is asked for, and the array holds that many.
    unsafe { libc::backtrace(frames.as_mut_ptr(), wanted as i32 + 1) };
    match frames[wanted].addr() {
        0 => Site::UNKNOWN,
        address => Site::returning_to(address),
    }
}
