//! What `fmatmul-flang` and `fmatmul-gfortran` share: finding the compiler and the library, reading a
//! command line, running jobs in a temporary folder, and saying when MATMUL is left to the compiler.

pub mod arguments;
pub mod compiler;
pub mod library;
pub mod report;
pub mod scratch;
