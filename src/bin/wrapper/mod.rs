//! What `fmatmul-flang` and `fmatmul-gfortran` share: finding the compiler and the library, reading a
//! command line and a source, supplying the Fortran module, running jobs in a temporary folder, and
//! saying when MATMUL is left to the compiler.

pub mod arguments;
pub mod compiler;
pub mod library;
pub mod module;
pub mod report;
pub mod scratch;
pub mod screen;
