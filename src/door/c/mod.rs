//! The door for C and C++, `include/fmatmul.h`. The Fortran module's door shares its errors and handles.

mod exports;
pub mod handles;
mod matrix;
pub mod site;
pub mod status;
pub mod types;
pub mod update;
