//! Status codes, and each thread's line on its last error.

use crate::dispatch::resident::ResidentError;
use crate::host::report::format_into;
use crate::update::BatchError;
use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::fmt::Display;

/// `fmatmul_status`, without `FMATMUL_OK`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    BadArgument = 1,
    BadShape,
    BadType,
    BadCount,
    NoMatrix,
    HostFull,
    DeviceFull,
    DeviceUnavailable,
}

/// A status whose message has been recorded.
#[derive(Debug)]
pub struct Failure(Status);

pub type Result<T> = std::result::Result<T, Failure>;

const MESSAGE_BYTES: usize = 256;

thread_local! {
    /// A C string. Recording it allocates nothing, since the error may be a lack of memory.
    static MESSAGE: Cell<[u8; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
}

impl Status {
    #[cold]
    pub fn because(self, reason: impl Display) -> Failure {
        let mut message = [0; MESSAGE_BYTES];
        format_into(&mut message, format_args!("{reason}"), 0);
        MESSAGE.set(message);
        Failure(self)
    }
}

/// Runs the body of an entry point, and gives its status.
#[inline(always)]
pub fn status_of(body: impl FnOnce() -> Result<()>) -> c_int {
    body().map_or_else(|Failure(status)| status as c_int, |()| 0)
}

/// Valid until this thread ends.
pub fn last_message() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast_const().cast())
}

impl From<BatchError> for Failure {
    fn from(error: BatchError) -> Self {
        use BatchError::*;
        let status = match error {
            OperandShapes { .. } | ResultShape { .. } => Status::BadShape,
            ResultType { .. } => Status::BadType,
            Count { .. } => Status::BadCount,
            ResultsOverlap => Status::BadArgument,
            NoMemory => Status::HostFull,
        };
        status.because(error)
    }
}

impl From<ResidentError> for Failure {
    fn from(error: ResidentError) -> Self {
        use ResidentError::*;
        let status = match error {
            OperandShapes { .. } | ResultShape { .. } | TooLarge => Status::BadShape,
            Types { .. } | UnsupportedType(_) | Storage { .. } | ComplexFactor => Status::BadType,
            Counts { .. } => Status::BadCount,
            NoSuchMember { .. } | ResultsOverlap => Status::BadArgument,
            HostFull => Status::HostFull,
            DeviceFull => Status::DeviceFull,
            Unavailable(_) => Status::DeviceUnavailable,
        };
        status.because(error)
    }
}
