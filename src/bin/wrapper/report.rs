//! What a wrapper says on standard error. Every fall-back goes through [`fall_back`].

use std::env;
use std::error::Error;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a shell returns for a command that it cannot find.
const NOT_FOUND: u8 = 127;

static FALL_BACKS: AtomicUsize = AtomicUsize::new(0);

fn warn(message: impl Display) {
    let _ = writeln!(io::stderr(), "fmatmul: warning: {message}");
}

pub fn show_error(message: impl Display) {
    let _ = writeln!(io::stderr(), "fmatmul: error: {message}");
}

/// Announces that for `reason` the wrapper does `instead`, such as "running plain flang".
///
/// Under `FMATMUL_STRICT` it says nothing and gives an error, which the caller must pass up.
pub fn fall_back(reason: impl Display, instead: impl Display) -> io::Result<()> {
    if is_on("FMATMUL_STRICT") {
        let message = format!("{reason}; FMATMUL_STRICT forbids {instead}");
        return Err(io::Error::other(Forbidden(message)));
    }
    warn(format_args!("{reason}; {instead}"));
    FALL_BACKS.fetch_add(1, Relaxed);
    Ok(())
}

pub fn fall_back_count() -> usize {
    FALL_BACKS.load(Relaxed)
}

/// Whether the error comes from [`fall_back`].
pub fn is_forbidden(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| inner.is::<Forbidden>())
}

/// The exit code of a wrapper, with its error shown.
pub fn conclude(result: io::Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        show_error(&error);
        match error.kind() {
            io::ErrorKind::NotFound => ExitCode::from(NOT_FOUND),
            _ => ExitCode::FAILURE,
        }
    })
}

/// A misspelt value counts as yes: whoever set the variable wanted its effect.
pub fn is_on(variable: &str) -> bool {
    let is_off = |value: &str| {
        let mut words = ["", "0", "false", "no", "off"].iter();
        words.any(|word| value.trim().eq_ignore_ascii_case(word))
    };
    env::var_os(variable).is_some_and(|value| !is_off(&value.to_string_lossy()))
}

#[derive(Debug)]
struct Forbidden(String);

impl Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Forbidden {}
