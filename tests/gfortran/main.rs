//! Programs built by gfortran, with fmatmul preloaded, linked, or put in by the wrapper.

#[path = "../support/mod.rs"]
mod support;

mod backends;
mod build;
mod cases;
mod check;
mod errors;
mod folder;
mod pairs;
mod run;
