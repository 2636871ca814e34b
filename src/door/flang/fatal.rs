//! Stopping the program as flang's runtime does, in its words where it has them.

use super::call::{Call, Form};
use super::descriptor::Array;
use crate::element::{Category, Kind};
use crate::host::linker::weak_function;
use crate::host::report;
use crate::view::Matrix;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fmt;
use std::os::unix::ffi::OsStrExt;

pub enum Failure {
    Types,
    Ranks,
    /// The operands as they would be multiplied.
    Shapes(Matrix, Matrix),
    Allocation,
    ResultRank,
    ResultType(Kind),
    ResultShape {
        found: (usize, usize),
        wanted: (usize, usize),
    },
    ResultAddress,
}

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
        let Call {
            result, x, y, form, ..
        } = *self.call;
        let transposes_x = form.has(Form::TRANSPOSE_X);
        let name = if transposes_x {
            "MATMUL-TRANSPOSE"
        } else {
            "MATMUL"
        };
        // flang ends these with a place in its own source; we say what was wrong instead.
        let check = |f: &mut fmt::Formatter<'_>, condition: &str, detail: fmt::Arguments<'_>| {
            write!(
                f,
                "Internal error: RUNTIME_CHECK({condition}) failed at {name}: {detail}"
            )
        };
        match self.failure {
            Failure::Types => match (category_and_kind(x), category_and_kind(y)) {
                (Some(x), Some(y)) => write!(
                    f,
                    "{name}: bad operand types ({}({}), {}({}))",
                    x.0, x.1, y.0, y.1
                ),
                _ => check(
                    f,
                    "xCatKind.has_value() && yCatKind.has_value()",
                    format_args!(
                        "bad operand types (codes {} and {})",
                        x.header().type_code as i8,
                        y.header().type_code as i8
                    ),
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
            Failure::ResultRank => check(
                f,
                "resRank == result.rank()",
                format_args!("the result has rank {}", result.rank()),
            ),
            Failure::ResultType(kind) => check(
                f,
                "result.ElementBytes() == static_cast<std::size_t>(RKIND)",
                format_args!("the result is not {kind}"),
            ),
            Failure::ResultShape { found, wanted } => check(
                f,
                match found.0 == wanted.0 {
                    false => "result.GetDimension(0).Extent() == extent[0]",
                    true => "resRank == 1 || result.GetDimension(1).Extent() == extent[1]",
                },
                format_args!(
                    "the result has shape {}, not {}",
                    Shape(result.rank(), found),
                    Shape(result.rank(), wanted)
                ),
            ),
            Failure::ResultAddress => write!(f, "{name}: the result has no storage"),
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

/// The numbers of flang's `TypeCategory` up to version 19; `unsigned` came later, and follows them.
fn category_and_kind(array: Array) -> Option<(u8, u8)> {
    let Some(kind) = array.kind() else {
        return match array.header().type_code {
            40 => Some((3, 1)),
            43 => Some((3, 2)),
            44 => Some((3, 4)),
            42 => Some((5, 0)),
            _ => None,
        };
    };
    let category = match kind.category() {
        Category::Integer => 0,
        Category::Real => 1,
        Category::Complex => 2,
        Category::Logical => 4,
        Category::Unsigned => 6,
    };
    Some((category, kind.number()))
}
