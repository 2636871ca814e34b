//! Where a product was called from.

use std::ffi::{CStr, c_char};

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub file: File<'a>,
    pub line: i64,
}

#[derive(Clone, Copy)]
pub enum File<'a> {
    Rust(&'a str),
    /// The first byte of a C string, which is measured only if someone needs it.
    C(Option<&'a c_char>),
}

impl Site<'_> {
    pub const UNKNOWN: Self = Self {
        file: File::C(None),
        line: 0,
    };

    pub(super) fn file(&self) -> &[u8] {
        match self.file {
            File::Rust(name) => name.as_bytes(),
            // SAFETY: as `File::C` promises.
            File::C(Some(first)) => unsafe { CStr::from_ptr(first) }.to_bytes(),
            File::C(None) => b"(unknown)",
        }
    }
}
