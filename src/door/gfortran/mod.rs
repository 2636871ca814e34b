//! The door for gfortran 8 and later: its descriptors, its entry points and its run-time errors.

mod call;
mod descriptor;
mod exports;
mod fatal;
mod threads;

pub use descriptor::{Descriptor, Dimension};
