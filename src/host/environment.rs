//! Environment variables, ours and other programs'.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

/// A variable that is set and not empty. Use it at once: the program may change it later.
/// Unlike `std::env`, this takes no lock and allocates nothing.
pub fn variable(name: &CStr) -> Option<&OsStr> {
    // SAFETY: `getenv` gives null or a C string.
    let value = unsafe { CStr::from_ptr(libc::getenv(name.as_ptr()).as_ref()?) };
    (!value.is_empty()).then(|| OsStr::from_bytes(value.to_bytes()))
}

pub fn text_in(name: &CStr) -> Option<&str> {
    variable(name)?.to_str()
}

/// A variable that holds one whole number, which may be zero.
pub fn number_in(name: &CStr) -> Option<usize> {
    text_in(name)?.trim().parse().ok()
}

/// The first count in another program's variable, such as `4` in `OMP_NUM_THREADS=4,2`.
pub fn count_in(name: &CStr) -> Option<usize> {
    leading_count(text_in(name)?)
}

/// A count, or the largest in a Slurm list such as `4(x3),2`.
pub fn largest_count_in(name: &CStr) -> Option<usize> {
    largest_count(text_in(name)?)
}

fn leading_count(text: &str) -> Option<usize> {
    let count = text.split([',', '(']).next()?.trim().parse().ok();
    count.filter(|&count| count > 0)
}

fn largest_count(text: &str) -> Option<usize> {
    text.split(',').filter_map(leading_count).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_launchers_counts() {
        assert_eq!(largest_count("4(x3),12,2"), Some(12));
        assert_eq!(leading_count(" 4,2"), Some(4));
        assert_eq!(["", "0", "-1"].map(largest_count), [None; 3]);
    }
}
