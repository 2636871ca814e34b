//! The ways in. A door knows its caller and no kernel.

mod c;
pub mod flang;
mod gfortran;
mod module;
mod result;
pub mod rust;
pub mod typed;
