//! The front door for LLVM flang: its descriptors, its entry points and its fatal errors.

mod call;
mod descriptor;
mod exports;
mod fatal;

pub use call::{Call, Form};
pub use descriptor::{Descriptor, Dimension};
