//! The ways in. A door knows its caller and no kernel.

pub mod flang;
mod result;
pub mod rust;
