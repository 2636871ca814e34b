//! Helpers for tests that use fmatmul as its users do: installed, and from real processes.
//!
//! Include with `#[path = "../support/mod.rs"] mod support;`.

// Each test binary uses its own part.
#![allow(dead_code, unused_imports)]

mod blas;
pub mod cases;
mod flang;
mod gfortran;
pub mod pairs;
mod prefix;
mod profile;
mod program;
mod run;

pub use blas::Blas;
pub use flang::Flang;
pub use gfortran::Gfortran;
pub use prefix::{installed, prefix, repository, scratch};
pub use profile::{Profile, Site};
pub use program::{Build, Link, OPENMP, Program, c_compiler, c_program, compile_testing_module};
pub use run::{Outcome, Run};
