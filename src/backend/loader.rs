//! Opening other people's libraries without harm to the program that we are in.

use crate::host::cpus::CpuSet;
use crate::host::loaded::find_loaded;
use crate::host::thread::without_signals;
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL, RTLD_NOW};
use std::error::Error;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{mem, slice};

/// Why a program linked with `-static` gets no library.
pub const STATIC_PROGRAM: &str = "a static program cannot load libraries";

/// Whether the program was linked with `-static` or `-static-pie`. There `dlopen` brings in a
/// second C library, which crashes as soon as it starts a thread.
pub fn is_static_program() -> bool {
    // SAFETY: these are the program's own headers, which stay mapped.
    let headers = unsafe {
        slice::from_raw_parts(
            libc::getauxval(libc::AT_PHDR) as *const libc::Elf64_Phdr,
            libc::getauxval(libc::AT_PHNUM) as usize,
        )
    };
    !headers.iter().any(|part| part.p_type == libc::PT_INTERP)
}

/// Loads a library and keeps its names from the program. The error is one printable line.
///
/// # Safety
/// The library's start-up code runs.
pub unsafe fn open(name: &OsStr) -> Result<Library, String> {
    if is_static_program() {
        return Err(STATIC_PROGRAM.into());
    }
    // SAFETY: the caller's promise.
    let load = || unsafe { Library::open(Some(name), RTLD_NOW | RTLD_LOCAL) };
    keeping_affinity(|| without_signals(load))
        .map_err(|error| printable(error.source().unwrap_or(&error).to_string()))
}

/// A library that the process has loaded already.
pub fn already_open(name: &OsStr) -> Option<Library> {
    let flags = RTLD_LAZY | RTLD_LOCAL | libc::RTLD_NOLOAD;
    // SAFETY: with these flags nothing is loaded, so no start-up code runs.
    (!is_static_program()).then(|| unsafe { Library::open(Some(name), flags) }.ok())?
}

/// The files in the process, in the order of their loading. The executable's name is empty.
pub fn loaded_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    find_loaded(|file| {
        files.push(path(file.path));
        None::<()>
    });
    files
}

/// The file that an address belongs to.
pub fn file_at(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: the address is only looked up, and the name is copied at once.
    unsafe {
        let mut place: libc::Dl_info = mem::zeroed();
        libc::dladdr(address, &mut place);
        (!place.dli_fname.is_null()).then(|| path(CStr::from_ptr(place.dli_fname)))
    }
}

fn path(name: &CStr) -> PathBuf {
    OsStr::from_bytes(name.to_bytes()).into()
}

/// Runs `work`, and gives this thread its CPUs back. Under `OMP_PROC_BIND` an OpenMP runtime binds
/// the thread that loads it, or first calls it, to one place for good.
pub fn keeping_affinity<T>(work: impl FnOnce() -> T) -> T {
    let before = CpuSet::of_this_thread();
    let result = work();
    if CpuSet::of_this_thread() != before {
        // SAFETY: this thread is running.
        unsafe { before.confine(libc::pthread_self()) };
    }
    result
}

/// A file name or a loader's message, on one line.
pub fn printable(text: impl AsRef<OsStr>) -> String {
    text.as_ref().to_string_lossy().escape_debug().to_string()
}
