//! The library that a wrapper adds to link steps.

use std::env::consts::{ARCH, OS};
use std::io;
use std::path::PathBuf;

/// The archive, unlike `fmatmul.o`, adds nothing to a program that has no MATMUL or has the library already.
pub fn find() -> io::Result<PathBuf> {
    let path = installed("lib/libfmatmul.a")?;
    if path.is_file() {
        return Ok(path);
    }
    Err(io::Error::other(format!(
        "{} is missing (scripts/install puts the library beside this command)",
        path.display()
    )))
}

/// Where a file is, if it was installed under the same prefix as this command.
pub fn installed(relative: &str) -> io::Result<PathBuf> {
    let mut path = std::env::current_exe()?;
    path.pop();
    path.set_file_name(relative);
    Ok(path)
}

/// The library was built for the same machine as this command.
pub fn require_native(target: &str) -> io::Result<()> {
    if target.split('-').next() == Some(ARCH) && target.contains(OS) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "the library is built for {ARCH} {OS}, not for the target '{target}'"
    )))
}
