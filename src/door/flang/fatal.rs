//! Stopping the program as flang's runtime does, in its words where it has them.

use super::call::{Call, Failure, Form, Misfit};
use super::descriptor::Array;
use crate::element::Category;
use crate::host::linker::weak_function;
use crate::host::report;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fmt;
use std::os::unix::ffi::OsStrExt;

/// The number is `CFI_ERROR_MEM_ALLOCATION`.
const NO_MEMORY: &str = "could not allocate memory for result; STAT=19";

weak_function!(
    /// Flushes Fortran's units, prints and aborts. A C program does not have it.
    fn flang_reporter() -> unsafe extern "C" fn(*const c_char, *const c_char, c_int) = "_FortranAReportFatalUserError"
);

#[cold]
pub(super) fn stop(call: &Call, failure: Failure) -> ! {
    // SAFETY: the promise of `Call::new`.
    unsafe { stop_at(call.file, call.line, &Message { call, failure }) }
}

/// The reporter takes `message` as a printf format, so it must hold nothing that the user wrote.
///
/// # Safety
/// `file` must be null or a C string.
#[cold]
pub unsafe fn stop_at(file: *const c_char, line: c_int, message: &dyn fmt::Display) -> ! {
    // SAFETY: both strings are null or end in NUL, and `fflush(NULL)` flushes every C stream.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        if let Some(report) = flang_reporter() {
            let mut buffer = [0; 512];
            let text = report::format_into(&mut buffer, format_args!("{message}"), 0);
            report(text.as_ptr().cast(), file, line);
        }
        match file
            .as_ref()
            .map(|file| OsStr::from_bytes(CStr::from_ptr(file).to_bytes()).display())
        {
            Some(file) if line != 0 => {
                report::line(format_args!("\n{FATAL}({file}:{line}): {message}"))
            }
            Some(file) => report::line(format_args!("\n{FATAL}({file}): {message}")),
            None => report::line(format_args!("\n{FATAL}: {message}")),
        }
    }
    std::process::abort()
}

/// Why a call cannot run, although its shapes conform.
pub enum Unfit {
    Flags(usize),
    NoStorage,
    NoMemory,
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MATMUL: ")?;
        match self {
            Self::Flags(flags) => write!(
                f,
                "this program was compiled for a later fmatmul (flags {flags})"
            ),
            Self::NoStorage => f.write_str("the result has no storage"),
            Self::NoMemory => f.write_str(NO_MEMORY),
        }
    }
}

const FATAL: &str = "fatal Fortran runtime error";

struct Message<'a> {
    call: &'a Call,
    failure: Failure,
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Call { x, y, form, .. } = *self.call;
        let transposes_x = form.has(Form::TRANSPOSE_X);
        let name = if transposes_x {
            "MATMUL-TRANSPOSE"
        } else {
            "MATMUL"
        };
        match self.failure {
            Failure::Flags => Unfit::Flags(form.0 as usize).fmt(f),
            Failure::Types => match (category_and_kind(x), category_and_kind(y)) {
                (Some(x), Some(y)) => write!(
                    f,
                    "{name}: bad operand types ({}({}), {}({}))",
                    x.0, x.1, y.0, y.1
                ),
                _ => write!(
                    f,
                    "{name}: bad operand types (codes {} and {})",
                    x.header().type_code as i8,
                    y.header().type_code as i8
                ),
            },
            Failure::Ranks => write!(
                f,
                "{name}: bad argument ranks ({} * {})",
                x.rank(),
                y.rank()
            ),
            Failure::Shapes(a, b) => {
                let stored = if transposes_x || x.rank() == 1 {
                    a.transposed()
                } else {
                    a
                };
                let (x, y) = (
                    Shape(x.rank(), (stored.rows, stored.cols)),
                    Shape(y.rank(), (b.rows, b.cols)),
                );
                write!(f, "{name}: unacceptable operand shapes ({x}, {y})")
            }
            Failure::Allocation => write!(f, "{name}: {NO_MEMORY}"),
            // flang calls these internal errors, and names a line of its own source.
            Failure::Misfit(array, ref misfit) => {
                write!(f, "MATMUL: the {array} ")?;
                match *misfit {
                    Misfit::Rank { found, wanted } => {
                        write!(f, "has rank {found}, but the product has rank {wanted}")
                    }
                    Misfit::Type { wanted } => write!(f, "is not {wanted}, as the product is"),
                    Misfit::Shape {
                        rank,
                        found,
                        wanted,
                    } => {
                        let [found, wanted] = [found, wanted].map(|shape| Shape(rank, shape));
                        write!(f, "has shape {found}, but the product has shape {wanted}")
                    }
                    Misfit::NoStorage => write!(f, "has no storage"),
                }
            }
        }
    }
}

struct Shape(u8, (usize, usize));

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Shape(1, (length, _)) => write!(f, "{length}"),
            Shape(_, (rows, cols)) => write!(f, "{rows}x{cols}"),
        }
    }
}

/// flang 20 numbered its type categories anew, with `unsigned` second, and brought this descriptor version.
const VERSION_WITH_UNSIGNED: c_int = 20240719;

/// The numbers by which the flang that made this descriptor names its type.
fn category_and_kind(array: Array) -> Option<(u8, u8)> {
    let (category, kind) = match (array.kind(), array.header().type_code) {
        (Some(kind), _) => match kind.category() {
            Category::Integer => return Some((0, kind.number())),
            Category::Unsigned => return Some((1, kind.number())),
            Category::Real => (1, kind.number()),
            Category::Complex => (2, kind.number()),
            Category::Logical => (4, kind.number()),
        },
        // Characters of kinds 1, 2 and 4, and derived types.
        (None, 40) => (3, 1),
        (None, 43) => (3, 2),
        (None, 44) => (3, 4),
        (None, 42) => (5, 0),
        (None, _) => return None,
    };
    let shift = u8::from(array.header().version >= VERSION_WITH_UNSIGNED);
    Some((category + shift, kind))
}
