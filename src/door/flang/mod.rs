//! The door for LLVM flang and its wrapper: descriptors, entry points and fatal errors.

mod call;
mod descriptor;
mod exports;
pub(super) mod fatal;
mod run;
mod shortcut;

pub use call::{Call, Form, Terms};
pub use descriptor::{Descriptor, Dimension};
pub(super) use run::sums_in_double;
