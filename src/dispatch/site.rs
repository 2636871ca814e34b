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
    /// The compiler passes none. The profile looks the call up in the program's debug information.
    Unnamed {
        return_address: usize,
    },
}

impl Site<'_> {
    pub const UNKNOWN: Self = Self {
        file: File::C(None),
        line: 0,
    };

    /// The call that will return to this address.
    #[inline(always)]
    pub fn returning_to(return_address: usize) -> Self {
        Self {
            file: File::Unnamed { return_address },
            line: 0,
        }
    }

    #[inline]
    pub(super) fn origin(&self) -> Origin<'_> {
        let file = match self.file {
            File::Rust(name) => name.as_bytes(),
            // SAFETY: as `File::C` promises.
            File::C(Some(first)) => unsafe { CStr::from_ptr(first) }.to_bytes(),
            File::C(None) => b"(unknown)",
            File::Unnamed { return_address } => return Origin::Code { return_address },
        };
        Origin::Source {
            file,
            line: self.line,
        }
    }
}

/// A [`Site`] as the profile needs it.
pub(super) enum Origin<'a> {
    Source { file: &'a [u8], line: i64 },
    Code { return_address: usize },
}
