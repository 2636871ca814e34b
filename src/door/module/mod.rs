//! The door for the Fortran module, `fortran/src/fmatmul.F90`.

mod array;
mod device;
mod exports;
mod ranks;
mod terms;
