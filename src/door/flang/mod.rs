//! The door for LLVM flang and its wrapper: descriptors, entry points and fatal errors.

mod call;
mod descriptor;
mod exports;
mod fatal;
mod run;
mod shortcut;

pub use call::{Call, Form, Terms};
pub use descriptor::{Descriptor, Dimension};
