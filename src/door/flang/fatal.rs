//! Stopping the program as flang's runtime does, in its words where it has them.

use super::call::{Call, Failure, Form, Misfit};
use super::descriptor::Array;
use crate::element::Category;
use crate::host::linker::weak_function;
use crate::host::report;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fmt;
use std::os::unix::ffi::OsStrExt;

/// `CFI_ERROR_MEM_ALLOCATION`.
const STAT_NO_MEMORY: c_int = 19;

weak_function!(
    /// Flushes Fortran's units, prints and aborts. A C program does not have it.
    fn flang_reporter() -> unsafe extern "C" fn(*const c_char, *const c_char, c_int) = "_FortranAReportFatalUserError"
);

#[cold]
pub fn stop(call: &Call, failure: Failure) -> ! {
    // The reporter takes this as a printf format, so it holds nothing that the user wrote.
    let message = Message { call, failure };
    // SAFETY: both strings are null or end in NUL, and `fflush(NULL)` flushes every C stream.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        if let Some(report) = flang_reporter() {
            let mut buffer = [0; 512];
            let text = report::format_into(&mut buffer, format_args!("{message}"), 0);
            report(text.as_ptr().cast(), call.file, call.line);
        }
        match call
            .file
            .as_ref()
            .map(|file| OsStr::from_bytes(CStr::from_ptr(file).to_bytes()).display())
        {
            Some(file) if call.line != 0 => {
                report::line(format_args!("\n{FATAL}({file}:{}): {message}", call.line))
            }
            Some(file) => report::line(format_args!("\n{FATAL}({file}): {message}")),
            None => report::line(format_args!("\n{FATAL}: {message}")),
        }
    }
    std::process::abort()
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
            Failure::Flags => write!(
                f,
                "MATMUL: this program was compiled for a later fmatmul (flags {})",
                form.0
            ),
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
            Failure::Allocation => write!(
                f,
                "{name}: could not allocate memory for result; STAT={STAT_NO_MEMORY}"
            ),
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
