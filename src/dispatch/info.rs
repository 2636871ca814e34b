//! What `fmatmul info` says.

use super::{blas, device};
use crate::host::{budget, settings::Settings};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The text of `fmatmul info`. It opens the BLAS, and OpenCL's drivers.
pub fn info() -> String {
    let settings = Settings::of_process();
    let mut lines = vec![
        format!("version: {VERSION}"),
        format!("instruction set: {}", settings.isa),
        format!("threads: {}", budget::threads(settings.threads)),
        format!("back end: {}", settings.backend.name()),
    ];
    lines.extend(blas::describe(settings));
    lines.extend(device::describe(settings));
    lines.join("\n") + "\n"
}
