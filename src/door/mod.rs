//! The ways in. A door knows its caller and no kernel.

pub mod flang;
mod gfortran;
mod result;
pub mod rust;
